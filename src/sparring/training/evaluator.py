"""What a run keeps of its agent along the way: evaluations, replays and agent files."""

import numpy as np

from sparring.core import seeds
from sparring.evaluation.evaluate import evaluate
from sparring.evaluation.replays import record
from sparring.evaluation.schedules import seat_option
from sparring.evaluation.summary import Evaluation
from sparring.players.agent import AgentPlayer
from sparring.players.agent_file import to_bytes
from sparring.registry import PlayerLike
from sparring.storage.run import Run
from sparring.support.files import write_atomically
from sparring.support.state import Arrays
from sparring.training.config import Plan
from sparring.training.trainee import Trainee


class Examiner:
    """Agent files wait here for the next checkpoint, and are part of its state.

    So no kill leaves an agent that a resumed run knows nothing of, or loses one that it does.
    """

    def __init__(self, run: Run, plan: Plan, trainee: Trainee) -> None:
        self.run, self.plan, self.agent = run, plan, trainee.agent
        judge = plan.routine.evaluate_against
        self.opponent: PlayerLike | None = judge or (None if plan.self_play else plan.against)
        # Agents stay as they were read, although their files may change. Others start afresh.
        opened = plan.players.get("evaluate_against") or plan.players.get("the opponent")
        if opened and all(type(member) is AgentPlayer for _, member in opened.members()):
            self.opponent = opened
        self.seat = seat_option(trainee.seats)
        self.waiting: Arrays = {}  # Each file's bytes, by its stem.

    def evaluate(self, step: int, matches: int, workers: int = 1) -> Evaluation:
        """Measure the live agent on matches that neither training nor another evaluation had."""
        plan = self.plan
        return evaluate(
            plan.evaluation_rules if workers == 1 else plan.routine.evaluate_on or plan.game,
            self.agent,
            self.opponent,
            matches=matches,
            seed=self._seed(step),
            seat=self.seat,
            workers=workers,
            warn=False,
        )

    def film(self, step: int) -> None:
        """Keep the first match of the evaluation at `step`, to be drawn at leisure."""
        game = self.plan.evaluation_rules
        replay = record(game, self.agent, self.opponent, seed=self._seed(step), seat=self.seat)
        replay.save(self.run.replay_path(step))

    def keep(self, step: int, best: bool = False) -> None:
        """Set the live agent aside as that of `step`, or as the best."""
        self.agent.info["step"] = step
        path = self.run.best_path if best else self.run.agent_path(step)
        self.waiting[path.stem] = np.frombuffer(to_bytes(self.agent), np.uint8)

    def write_agents(self) -> None:
        for stem, data in self.waiting.items():
            write_atomically(self.run.best_path.with_stem(stem), data.tobytes())
        self.waiting = {}

    def _seed(self, step: int) -> int:
        return seeds.derive(self.plan.seed, seeds.EVALUATION, step) % 2**31
