"""What a run keeps of its agent along the way: evaluations, replays and agent files."""

from dataclasses import dataclass

import numpy as np

from sparring.core import seeds
from sparring.evaluation.evaluate import MAX_MATCHES, evaluate
from sparring.evaluation.replays import record
from sparring.evaluation.schedules import seat_option
from sparring.evaluation.summary import Evaluation
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.agent_file import to_bytes
from sparring.registry import PlayerLike
from sparring.storage.run import Run
from sparring.support.files import write_atomically
from sparring.support.settings import Settings, setting
from sparring.support.state import Arrays
from sparring.training.config import TrainConfig
from sparring.training.inputs import Inputs


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(Settings):
    evaluate_every: int = setting(0, "Steps between evaluations; 0 gives 10.")
    checkpoint_every: int = setting(0, "Steps between checkpoints; 0 for one at each evaluation.")
    video_every: int = setting(0, "Steps between matches kept as replays, to watch; 0 for none.")
    evaluate_matches: int = setting(200, "Matches in each evaluation; 0 for none.", 0, MAX_MATCHES)
    final_matches: int = setting(500, "Matches in the last evaluation; 0 for none.", 0, MAX_MATCHES)
    stop_at: float = setting(0.0, "End once an evaluation's interval is above this win rate.", 0, 1)
    evaluate_against: str = setting("", "Opponent in evaluations, if not the one in training.")
    evaluate_on: str = setting("", "Game in evaluations, if not the one in training.")


class Evaluator:
    """Agent files wait here for the next checkpoint, and are part of its state.

    So after a kill, the folder has exactly the agents that the resumed run knows of.
    """

    def __init__(self, run: Run, config: TrainConfig, inputs: Inputs, agent: Agent) -> None:
        self.run, self.config, self.agent = run, config, agent
        self.game, self.seat = inputs.evaluation_game, seat_option(config.seats)
        self.settings = EvaluationSettings.pick(config.settings)
        against = config.against if inputs.opponent else None
        self.opponent: PlayerLike | None = self.settings.evaluate_against or against
        # Agents stay as they were read, although their files may change. Others are made afresh.
        opened = inputs.evaluation_opponent or inputs.opponent
        if opened and all(type(member) is AgentPlayer for _, member in opened.members()):
            self.opponent = opened
        self.unwritten: Arrays = {}  # Each agent file's bytes, by its stem.

    def evaluate(self, seed: int, matches: int, workers: int = 1) -> Evaluation:
        return evaluate(
            self.game if workers == 1 else self.settings.evaluate_on or self.config.game,
            self.agent,
            self.opponent,
            matches=matches,
            seed=seed,
            seat=self.seat,
            workers=workers,
            warn=False,
        )

    def save_replay(self, step: int) -> None:
        """Keep the first match of the evaluation at `step`, to be drawn later."""
        replay = record(self.game, self.agent, self.opponent, seed=self.seed(step), seat=self.seat)
        replay.save(self.run.replay_path(step))

    def keep_agent(self, step: int, best: bool = False) -> None:
        """Set the live agent aside as that of `step`, or as the best."""
        self.agent.info["step"] = step
        path = self.run.best_path if best else self.run.agent_path(step)
        self.unwritten[path.stem] = np.frombuffer(to_bytes(self.agent), np.uint8)

    def write_agents(self) -> None:
        for stem, data in self.unwritten.items():
            write_atomically(self.run.best_path.with_stem(stem), data.tobytes())
        self.unwritten = {}

    def seed(self, step: int, again: bool = False) -> int:
        """Return a seed for matches that neither training nor another evaluation had."""
        return seeds.derive(self.config.seed, seeds.EVALUATION, step, *[1] * again) % 2**31

    def meets_target(self, evaluation: Evaluation) -> bool:
        rate, target = evaluation.win_rate, self.settings.stop_at
        return bool(target and rate and (evaluation.interval or [rate])[0] > target)
