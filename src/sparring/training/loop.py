"""The training loop: order a batch, learn from it, and at intervals log, evaluate and save."""

import logging
import math
import shlex
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sparring.core.trajectory import Trajectory
from sparring.evaluation.summary import Evaluation, is_measured, no_estimate
from sparring.parallel.pool import capacity
from sparring.storage.run import Run
from sparring.support.errors import Failure
from sparring.support.state import Arrays, numbered, prefixed, section, sections
from sparring.training.actor import Harvest, Order
from sparring.training.actors import Team
from sparring.training.evaluator import Examiner
from sparring.training.matchmaking import Matchmaker
from sparring.training.process import Clock, Interrupted, stop_requests, torch_threads
from sparring.training.tally import Tally, single_matches

_ROWS, _EVALUATIONS = 200, 10  # In a whole run, unless the routine says otherwise.
# Told of each row of metrics as it is logged, with the share of the run that is done.
OnProgress = Callable[[Mapping[str, Any], float], None]

log = logging.getLogger(__name__)


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    orders: int = 0
    matches: int = 0
    errors: int = 0
    seconds: float = 0.0  # Spent playing and learning.
    elapsed: float = 0.0  # The same, with evaluations and saving.
    examined: int = 0  # The step of the last closing evaluation.
    best: list[float] = field(default_factory=list)  # Its win rate, mean return and step.


class Driver:
    """Trainees take turns, a batch each. The first is the run's agent."""

    def __init__(
        self, run: Run, matchmaker: Matchmaker, on_progress: OnProgress | None, name: str
    ) -> None:
        self.run, self.matchmaker, self.on_progress = run, matchmaker, on_progress
        self.plan, self.trainees = plan, trainees = matchmaker.plan, matchmaker.trainees
        self.routine, self.agent = plan.routine, trainees[0].agent
        self.agent.name = name
        self.at, self.clock = Position(), Clock()
        self.examiner, self._due = Examiner(run, plan, trainees[0]), False
        briefs = [trainee.brief(matchmaker.fixed) for trainee in trainees]
        self.team = Team(briefs, plan.seed, plan.workers, plan.ray)
        self._tallies, self._logged = dict[int, Tally](), (0, 0.0)
        # For each batch on order: its trainee, its size and the update that its weights are from.
        self._pending: deque[tuple[int, int, int]] = deque()
        self._given: dict[int, tuple[int, int]] = {}  # By trainee: that update, and batches since.

    @property
    def progress(self) -> float:
        """The share of the budget that is spent: of steps, time or matches, whichever is most."""
        spent = (self.at.step, self.at.elapsed / 60, self.at.matches)
        limits = (self.plan.steps, self.plan.minutes, self.routine.max_matches)
        return min(1.0, max(x / limit for x, limit in zip(spent, limits, strict=True) if limit))

    def drive(
        self, state: tuple[dict[str, Any], Arrays] | None, pause: float = math.inf
    ) -> Evaluation | None:
        """Train until the budget is spent or `pause` matches are over, and evaluate."""
        try:
            with stop_requests() as stop, self.clock.running(), torch_threads(self.routine.threads):
                self._begin(state)
                began = self.clock.now() - self.at.elapsed
                judge = False
                while self.progress < 1 and self.at.matches < pause:
                    before = (self.at.step, self.progress)
                    # A checkpoint waits for the batches on order, so that it holds all there is.
                    self._train(ahead=not (judge or self._due or stop.is_set()))
                    self.at.elapsed = self.clock.now() - began
                    if not self.routine.evaluate_every:
                        judge |= self._crossed(before, 0, _EVALUATIONS)
                    if self._crossed(before, self.routine.log_every, _ROWS):
                        self._log_training()
                    stopping = stop.is_set()  # One that comes during the save waits for the next.
                    wanted = judge or self._due or stopping
                    if wanted and not self._pending and self.progress < 1:
                        if judge or stopping:
                            self.examiner.keep(self.at.step)
                        self._checkpoint(self.routine.evaluate_matches if judge else 0)
                        judge = False
                        if stopping:
                            raise Interrupted(
                                f"Stopped and saved at step {self.at.step:,}. Go on with: "
                                f"sparring resume {shlex.quote(self.agent.name)}"
                            )
                while self._pending:
                    self._pending.popleft()
                    self.team.gather()
                self.examiner.keep(self.at.step)
                self._checkpoint(0)
        finally:
            self.team.close()
            if self.plan.shaper:
                self.plan.shaper.close()
        return self._conclude() if self.routine.final_matches else None

    def _begin(self, state: tuple[dict[str, Any], Arrays] | None) -> None:
        self._team_state: tuple[dict[str, Any], Arrays] | None = None
        if state:
            header, arrays = state
            self.at = Position(**header["position"])
            if self.at.best and self._evaluations().get(int(self.at.best[-1])) is False:
                self.at.best = []  # Format 1 has runs whose best is a failed evaluation's.
            self._logged = (self.at.step, self.at.seconds)
            own = sections(arrays, "trainee", len(self.trainees))
            for trainee, *saved in zip(self.trainees, header["trainees"], own, strict=True):
                trainee.restore(*saved)
            self.matchmaker.restore(header["matchmaker"], section(arrays, "matchmaker"))
            self._team_state = (header["team"], section(arrays, "team"))
            self.examiner.waiting = section(arrays, "agent")
            self.examiner.write_agents()  # A kill may have come between the state and these.
        if self.progress < 1:
            self.team.start(self._team_state)

    def _train(self, ahead: bool) -> None:
        """Learn from one batch."""
        began, routine = self.clock.now(), self.routine
        left = (self.plan.steps or 2**62) - self.at.step
        while ahead and len(self._pending) <= routine.queue:
            if (wanted := left - sum(size for _, size, _ in self._pending)) <= 0:
                break
            self._order(min(wanted, routine.slots * routine.rollout))
        if not self._pending:
            return
        harvests = self.team.gather()
        index, _, update = self._pending.popleft()
        self._count(harvests)
        trainee, trajectories = self.trainees[index], _first(harvests, left)
        steps, paused = sum(map(len, trajectories)), self.clock.now()
        self._pass_marks(self.at.step + steps)
        began += self.clock.now() - paused
        figures: dict[str, float] = {}
        if routine.queue or routine.refresh > 1:
            figures["lag"] = trainee.updates - update
        if exploration := trainee.learners[0].exploration(self.progress):
            figures["exploration"] = exploration
        figures |= trainee.learn(trajectories, self.progress)
        self.matchmaker.review(trainee, harvests)
        if index not in self._tallies:
            self._tallies[index] = Tally(self.plan.rules, routine.keep_matches and not index)
        self._tallies[index].add(harvests, figures)
        self.at.step += steps
        self.at.seconds += self.clock.now() - began

    def _pass_marks(self, until: int) -> None:
        """Do what the schedule has for the steps of a batch that is played but not yet learnt from.

        The agent is then as it stood at each of those steps. So every run of a study is measured
        at the very same ones, and the schedule has no effect on what it learns.
        """
        routine, first = self.routine, max(self.at.step, self.at.examined + 1)

        def marks(every: int) -> range:
            return range(first + -first % every, until, every) if every else range(0)

        for step in marks(routine.evaluate_every) if routine.evaluate_matches else ():
            self._examine(step, routine.evaluate_matches)
        for step in marks(routine.video_every):
            self.examiner.film(step)
        for step in marks(routine.checkpoint_every or routine.evaluate_every):
            self.examiner.keep(step)
            self._due = True

    def _order(self, steps: int) -> None:
        index = self.at.orders % len(self.trainees)
        trainee = self.trainees[index]
        update, batches = self._given.get(index, (0, 0))
        fresh = batches % self.routine.refresh == 0
        self._given[index] = update, _ = trainee.updates if fresh else update, batches + 1
        order = Order(
            weights=trainee.agent.tensors() if fresh else None,
            steps=steps,
            opponents=self.matchmaker.opponents(trainee, self.at.orders),
            exploration=trainee.learners[0].exploration(self.progress),
            max_errors=self.routine.max_errors - self.at.errors,
        )
        self.team.order(index, order)
        self._pending.append((index, steps, update))
        self.at.orders += 1

    def _count(self, harvests: Sequence[Harvest]) -> None:
        for harvest in harvests:
            if (results := harvest.results) is None:
                continue
            self.at.matches += len(results)
            self.at.errors += int(results.failed.sum())
            if self.at.errors > self.routine.max_errors:
                row = int(results.failed.argmax())
                raise Failure(
                    f"Training stopped at step {self.at.step:,}, as match {results.numbers[row]} "
                    f"(seed {harvest.seed}) failed: {results.errors[row]}. Saved agents are "
                    f"untouched. Correct the fault, or put up with some by --set max_errors=N."
                )

    def _crossed(self, before: tuple[int, float], every: int, times: int) -> bool:
        """Return whether a mark has been passed: one of `every` so many steps, or of `times`."""
        if every:
            return before[0] // every < self.at.step // every
        return int(before[1] * times) < int(self.progress * times)

    def _log(self, kind: str, row: Mapping[str, Any]) -> None:
        row = {"kind": kind, "step": self.at.step, "seconds": self.at.seconds, **row}
        self.run.log(row)
        if self.on_progress:
            self.on_progress(row, self.progress)

    def _log_training(self) -> None:
        steps, seconds = self.at.step - self._logged[0], self.at.seconds - self._logged[1]
        for index, tally in sorted(self._tallies.items()):
            if index:
                self._log("member", {"member": self.trainees[index].agent.name, **tally.row()})
            else:
                self._log("train", {"steps_per_second": steps / seconds, **tally.row()})
            if tally.matches:
                self.run.log_matches({"kind": "train", "step": self.at.step, **tally.matches})
        self._tallies, self._logged = {}, (self.at.step, self.at.seconds)

    def _examine(self, step: int, matches: int) -> None:
        evaluation = self.examiner.evaluate(step, matches)
        if self.routine.keep_matches:
            self._log_matches(step, evaluation)
        self._record(step, evaluation)

    def _log_matches(self, step: int, evaluation: Evaluation) -> None:
        matches = single_matches(evaluation.results, evaluation.seats)
        self.run.log_matches({"kind": "evaluation", "step": step, **matches})

    def _record(self, step: int, evaluation: Evaluation) -> None:
        score = [evaluation.win_rate or 0.0, evaluation.mean_return or 0.0, step]
        if evaluation.measured and score > self.at.best:
            self.at.best = score
            self.examiner.keep(step, best=True)
        self._log("evaluation", row := {"step": step, **evaluation.as_json()})
        if not evaluation.measured:
            log.warning(f"The evaluation at step {step:,} has no score. {no_estimate(row)}")

    def _checkpoint(self, matches: int) -> None:
        self._log_training()
        if report := self.matchmaker.report():
            self._log("league", report)
        if matches:
            self._examine(self.at.step, matches)
        if self.team.hosts:
            self._team_state = self.team.save()
        self._given.clear()  # Actors that are resumed get the newest weights, so these do too.
        self._save()

    def _conclude(self) -> Evaluation:
        """Evaluate for the last time. The agent is safe by now, should this be cut short."""
        step, routine = self.at.step, self.routine
        workers = min(self.plan.workers, capacity())
        evaluation = self.examiner.evaluate(step, routine.final_matches, workers)
        measured = self._evaluations().get(step)  # None also if its row was lost from the log.
        if routine.keep_matches:
            logged = [row for row in self.run.matches("evaluation") if row["step"] == step]
            if not logged or (measured is False and evaluation.measured):
                self._log_matches(step, evaluation)
        if self.at.examined < step or measured is None or (not measured and evaluation.measured):
            self.at.examined = step
            if routine.video_every and step % routine.video_every == 0:
                self.examiner.film(step)
            if not measured:
                self._record(step, evaluation)
            self._save()
        return evaluation

    def _evaluations(self) -> dict[int, bool]:
        """Return whether the last evaluation that was logged at each step has a result."""
        return {row["step"]: is_measured(row) for row in self.run.metrics("evaluation")}

    def _save(self) -> None:
        assert self._team_state
        trainees = [trainee.save() for trainee in self.trainees]
        matchmaker, team = self.matchmaker.save(), self._team_state
        header = {
            "position": asdict(self.at),
            "trainees": [header for header, _ in trainees],
            "matchmaker": matchmaker[0],
            "team": team[0],
        }
        arrays = numbered("trainee", [arrays for _, arrays in trainees])
        arrays |= prefixed("matchmaker", matchmaker[1]) | prefixed("team", team[1])
        self.run.save_state(header, arrays | prefixed("agent", self.examiner.waiting))
        self.examiner.write_agents()
        self._due = False


def _first(harvests: Sequence[Harvest], steps: int) -> list[Trajectory]:
    """Return the harvests' trajectories, cut so that the run ends on its budget exactly."""
    kept = []
    for trajectory in (t for harvest in harvests for t in harvest.trajectories):
        if steps > 0:
            kept.append(trajectory.first(steps))
            steps -= len(trajectory)
    return kept
