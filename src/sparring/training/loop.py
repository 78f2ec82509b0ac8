"""The training loop: request a batch, learn from it, and at intervals log, evaluate and save."""

import logging
import math
import shlex
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from sparring.core.trajectory import Trajectory
from sparring.evaluation.summary import Evaluation, is_measured, no_estimate
from sparring.learners.shaping import Shaper
from sparring.parallel.pool import capacity
from sparring.storage.run import Run
from sparring.support.errors import Failure
from sparring.support.settings import Settings, setting
from sparring.support.state import Arrays, numbered, prefixed, section, sections
from sparring.training.actor import Rollout, RolloutRequest
from sparring.training.actors import ActorPool
from sparring.training.callbacks import Callback, LiveRun
from sparring.training.evaluator import Evaluator
from sparring.training.matchmaking import Matchmaker
from sparring.training.metrics import MetricsWindow, single_matches
from sparring.training.process import Clock, Interrupted, stop_requests, torch_settings
from sparring.training.reward_check import RewardCheck
from sparring.training.rule import RuleError

BY_CALLBACK, AT_TARGET = "callback", "stop_at"
_ROWS, _EVALUATIONS = 200, 10  # In a whole run, unless a setting says otherwise.
# Told of each row of metrics as it is logged, with the share of the run that is done.
OnProgress = Callable[[Mapping[str, Any], float], None]

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LoopSettings(Settings):
    rollout: int = setting(32, "Decisions per slot in each batch.", 1, 2**20)
    queue: int = setting(0, "Batches that actors may play ahead of the learner.", 0, 64)
    refresh: int = setting(1, "Batches between updates of the actors' weights.", 1)
    threads: int = setting(1, "Threads that torch may use; more help large networks only.", 1, 1024)
    max_errors: int = setting(0, "Failed training matches to put up with.")
    max_matches: int = setting(0, "Stop after so many training matches; 0 for no limit.")
    log_every: int = setting(0, "Steps between rows of metrics; 0 gives 200 rows.")
    keep_matches: bool = setting(False, "Log each match's outcome, return and length.")


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    batches: int = 0
    matches: int = 0
    errors: int = 0
    seconds: float = 0.0  # Spent playing and learning.
    elapsed: float = 0.0  # The same, with evaluations and saving.
    evaluated: int = 0  # The step of the last closing evaluation.
    best: list[float] = field(default_factory=list)  # Its win rate, mean return and step.
    stopped: str = ""  # What ended the run before its budget did: a callback, or `stop_at`.


# The key of each of its fields in a checkpoint. Format 1 fixes these two.
_STORED = {f.name: f.name for f in fields(Position)}
_STORED |= {"batches": "orders", "evaluated": "examined"}


class TrainingLoop:
    """Trainees take turns, a batch each. The first is the run's agent."""

    def __init__(
        self,
        run: Run,
        matchmaker: Matchmaker,
        shaper: Shaper | None,
        on_progress: OnProgress | None,
        name: str,
        callbacks: Sequence[Callback] = (),
        baseline: bool = False,
    ) -> None:
        self.run, self.matchmaker, self.on_progress = run, matchmaker, on_progress
        self.config, self.trainees = config, trainees = matchmaker.config, matchmaker.trainees
        self.inputs, self.agent, self.shaper = trainees[0].inputs, trainees[0].agent, shaper
        self.agent.name = name
        self.at, self.clock = Position(), Clock()
        self.evaluator = Evaluator(run, config, self.inputs, self.agent)
        self.callbacks, self.live = callbacks, LiveRun(self.agent, self._log_figure)
        self._fault: Exception | None = None  # Of a callback or a rule, to raise once all is saved.
        self._checkpoint_due = False
        self._reward_check = RewardCheck(config, self.inputs, baseline)
        self.settings, self.schedule = LoopSettings.pick(config.settings), self.evaluator.settings
        configs = [trainee.actor_config(matchmaker.fixed) for trainee in trainees]
        self.actors = ActorPool(configs, config.seed, config.workers, config.ray)
        self._windows, self._logged = dict[int, MetricsWindow](), (0, 0.0)
        # For each requested batch: its trainee, its size and the update that its weights are from.
        self._pending: deque[tuple[int, int, int]] = deque()
        self._sent: dict[int, tuple[int, int]] = {}  # By trainee: that update, and batches since.

    @property
    def progress(self) -> float:
        """The share of the budget that is spent: of steps, time or matches, whichever is most."""
        spent = (self.at.step, self.at.elapsed / 60, self.at.matches)
        limits = (self.config.steps, self.config.minutes, self.settings.max_matches)
        return min(1.0, max(x / limit for x, limit in zip(spent, limits, strict=True) if limit))

    def run_until_done(
        self, state: tuple[dict[str, Any], Arrays] | None, pause: float = math.inf
    ) -> Evaluation | None:
        """Train until the budget is spent, a stop, or `pause` matches in all, and evaluate."""
        try:
            with (
                stop_requests() as stop,
                self.clock.running(),
                torch_settings(self.settings.threads),
            ):
                self._begin(state)
                began = self.clock.now() - self.at.elapsed
                evaluating = False
                while self._goes_on and self.at.matches < pause:
                    before = (self.at.step, self.progress)
                    # Read once, so that the agent, the checkpoint and the message all agree.
                    stopping = stop.is_set() or self._fault is not None
                    # A checkpoint waits for the requested batches, so that none is lost.
                    self._train(ahead=not (evaluating or self._checkpoint_due or stopping))
                    self.at.elapsed = self.clock.now() - began
                    if not self.schedule.evaluate_every:
                        evaluating |= self._crossed(before, 0, _EVALUATIONS)
                    if self._crossed(before, self.settings.log_every, _ROWS):
                        self._log_training()
                    wanted = evaluating or self._checkpoint_due or stopping
                    if wanted and not self._pending and self._goes_on:
                        if evaluating or stopping:
                            self.evaluator.keep_agent(self.at.step)
                        self._checkpoint(self.schedule.evaluate_matches if evaluating else 0)
                        evaluating = False
                        if stopping:
                            raise self._interruption()
                while self._pending:
                    self._pending.popleft()
                    self.actors.gather()
                for trainee in self.trainees if self.progress == 1 else ():
                    trainee.conclude()
                self.evaluator.keep_agent(self.at.step)
                self._checkpoint(0)
                if self._fault:
                    raise self._interruption()
        finally:
            self.actors.close()
        return self._evaluate_last() if self.schedule.final_matches else None

    @property
    def _goes_on(self) -> bool:
        return self.progress < 1 and not self.at.stopped

    @property
    def _expected_steps(self) -> float:
        """The whole run's steps, which for a budget of time or matches follow from its pace."""
        step, progress = self.at.step, self.progress
        return round(step / progress) if step and progress else math.inf

    def _interruption(self) -> BaseException:
        saved = (
            f"Stopped and saved at step {self.at.step:,}. Go on with: "
            f"sparring resume {shlex.quote(self.agent.name)}"
        )
        if self._fault is None:
            return Interrupted(saved)
        log.warning(saved)
        return self._fault

    def _begin(self, state: tuple[dict[str, Any], Arrays] | None) -> None:
        self._actor_state: tuple[dict[str, Any], Arrays] | None = None
        if state:
            header, arrays = state
            position = {"stopped": ""} | header["position"]
            self.at = Position(**{own: position[key] for own, key in _STORED.items()})
            if self.at.stopped == BY_CALLBACK:
                self.at.stopped = ""
            if self.at.best and self._evaluations().get(int(self.at.best[-1])) is False:
                self.at.best = []  # Format 1 has runs whose best is a failed evaluation's.
            self._logged = (self.at.step, self.at.seconds)
            own = sections(arrays, "trainee", len(self.trainees))
            for trainee, *saved in zip(self.trainees, header["trainees"], own, strict=True):
                trainee.restore(*saved)
            self.matchmaker.restore(header["matchmaker"], section(arrays, "matchmaker"))
            self._actor_state = (header["team"], section(arrays, "team"))
            self.evaluator.unwritten = section(arrays, "agent")
            self.evaluator.write_agents()  # A kill may have come between the state and these.
            arrays.clear()  # The caller holds `state` for the whole run, and it may be large.
        if self._goes_on:
            self.actors.start(self._actor_state)

    def _train(self, ahead: bool) -> None:
        """Learn from one batch. With `ahead`, first request as many as the queue takes."""
        began, settings = self.clock.now(), self.settings
        left = (self.config.steps or 2**62) - self.at.step
        while ahead and len(self._pending) <= settings.queue:
            if (wanted := left - sum(size for _, size, _ in self._pending)) <= 0:
                break
            try:
                self._request(min(wanted, self.config.settings["slots"] * settings.rollout))
            except RuleError as error:
                if not self.at.batches:
                    raise
                self._fault, ahead = error, False
        if not self._pending:
            return
        rollouts = self.actors.gather()
        index, _, update = self._pending.popleft()
        self._count(rollouts)
        self._reward_check.add(rollouts)
        trainee, trajectories = self.trainees[index], _first(rollouts, left)
        steps, paused = sum(map(len, trajectories)), self.clock.now()
        self._run_schedule(self.at.step + steps)
        began += self.clock.now() - paused
        if self.at.stopped:
            return
        metrics: dict[str, float] = {}
        if settings.queue or settings.refresh > 1:
            metrics["lag"] = trainee.updates - update
        if exploration := trainee.learners[0].exploration(self.progress):
            metrics["exploration"] = exploration
        metrics |= trainee.learn(trajectories, self.progress, self.shaper)
        promotion = self.matchmaker.record(trainee, rollouts, self._expected_steps)
        self._window(index).add(rollouts, metrics)
        self.at.step += steps
        self.at.seconds += self.clock.now() - began
        if promotion:
            self._log("promotion", promotion)
        if self.callbacks and not self._fault:
            self._call_back()

    def _call_back(self) -> None:
        live = self.live
        live.step = self.agent.info["step"] = self.at.step
        live.progress, live.stage = self.progress, self.matchmaker.stage
        try:
            for callback in self.callbacks:
                callback(live)
        except Exception as error:
            self._fault = error
        if live.stopped and self._goes_on:
            self.at.stopped = BY_CALLBACK

    def _log_figure(self, name: str, value: float) -> None:
        self._window(0).log(name, value)

    def _window(self, index: int) -> MetricsWindow:
        if index not in self._windows:
            keep = self.settings.keep_matches and index == 0
            self._windows[index] = MetricsWindow(self.inputs.game, self.matchmaker.label, keep)
        return self._windows[index]

    def _run_schedule(self, until: int) -> None:
        """Evaluate and save at the scheduled steps within a batch, before learning from it.

        The agent is then the one that played those steps. So all runs of a study are measured at
        the same steps, and the schedule has no effect on what is learnt.
        """
        schedule, first = self.schedule, max(self.at.step, self.at.evaluated + 1)

        def multiples(every: int) -> range:
            return range(first + -first % every, until, every) if every else range(0)

        for step in multiples(schedule.evaluate_every) if schedule.evaluate_matches else ():
            self._evaluate(step, schedule.evaluate_matches)
            if self.at.stopped:  # The run ends with the agent that was measured.
                self.at.step = until = step
                break
        for step in multiples(schedule.video_every):
            self.evaluator.save_replay(step)
        for step in multiples(schedule.checkpoint_every or schedule.evaluate_every):
            self.evaluator.keep_agent(step)
            self._checkpoint_due = True

    def _request(self, steps: int) -> None:
        index = self.matchmaker.turn(self.at.batches)
        trainee = self.trainees[index]
        opponents = self.matchmaker.opponents(trainee, self.at.batches)
        update, batches = self._sent.get(index, (0, 0))
        fresh = batches % self.settings.refresh == 0
        self._sent[index] = update, _ = trainee.updates if fresh else update, batches + 1
        request = RolloutRequest(
            weights=trainee.agent.tensors() if fresh else None,
            steps=steps,
            opponents=opponents,
            exploration=trainee.learners[0].exploration(self.progress),
            reward_scales=trainee.agent.info.get("reward_scales"),
            max_errors=self.settings.max_errors - self.at.errors,
        )
        self.actors.submit(index, request)
        self._pending.append((index, steps, update))
        self.at.batches += 1

    def _count(self, rollouts: Sequence[Rollout]) -> None:
        for rollout in rollouts:
            if (results := rollout.results) is None:
                continue
            self.at.matches += len(results)
            self.at.errors += int(results.failed.sum())
            if self.at.errors > self.settings.max_errors:
                row = int(results.failed.argmax())
                raise Failure(
                    f"Training stopped at step {self.at.step:,}, as match {results.numbers[row]} "
                    f"(seed {rollout.seed}) failed: {results.errors[row]}. Saved agents are "
                    f"untouched. Correct the fault, or put up with some by --set max_errors=N."
                )

    def _crossed(self, before: tuple[int, float], every: int, times: int) -> bool:
        """Return whether a multiple of `every` steps, or without that 1/`times`, was passed."""
        if every:
            return before[0] // every < self.at.step // every
        return int(before[1] * times) < int(self.progress * times)

    def _log(self, kind: str, row: Mapping[str, Any]) -> None:
        row = {"kind": kind, "step": self.at.step, "seconds": self.at.seconds, **row}
        self.run.log(row)
        if self.on_progress:
            self.on_progress(row, self.progress)

    def _log_training(self) -> None:
        steps, seconds = (self.at.step - self._logged[0], self.at.seconds - self._logged[1])
        for index, window in sorted(self._windows.items()):
            if index:
                self._log("member", {"member": self.trainees[index].agent.name, **window.row()})
            else:
                self._log("train", {"steps_per_second": steps / seconds, **window.row()})
            if window.matches:
                self.run.log_matches({"kind": "train", "step": self.at.step, **window.matches})
        self._windows, self._logged = {}, (self.at.step, self.at.seconds)

    def _evaluate(self, step: int, matches: int) -> None:
        evaluation = self.evaluator.evaluate(self.evaluator.seed(step), matches)
        self.live.evaluation = evaluation
        if self.evaluator.meets_target(evaluation):
            self.at.stopped = AT_TARGET
        if self.settings.keep_matches:
            self._log_matches(step, evaluation)
        self._log_evaluation(step, evaluation)

    def _log_matches(self, step: int, evaluation: Evaluation) -> None:
        matches = single_matches(evaluation.results, evaluation.seats)
        self.run.log_matches({"kind": "evaluation", "step": step, **matches})

    def _log_evaluation(self, step: int, evaluation: Evaluation) -> None:
        by_wins = self.inputs.game.zero_sum is not False
        score = [by_wins * (evaluation.win_rate or 0.0), evaluation.mean_return or 0.0, step]
        if evaluation.measured and score > self.at.best:
            self.at.best = score
            self.evaluator.keep_agent(step, best=True)
        self._log("evaluation", row := {"step": step, **evaluation.as_json()})
        if not evaluation.measured:
            log.warning(f"The evaluation at step {step:,} has no score. {no_estimate(row)}")

    def _checkpoint(self, matches: int) -> None:
        self._log_training()
        if report := self.matchmaker.report():
            self._log("league", report)
        if matches:
            self._evaluate(self.at.step, matches)
        if self.actors.hosts:
            self._actor_state = self.actors.save()
        self._sent.clear()  # Actors that are resumed get the newest weights, so these do too.
        self._save()

    def _evaluate_last(self) -> Evaluation:
        """Evaluate for the last time. The agent is safe by now, should this be cut short."""
        step, schedule = self.at.step, self.schedule
        workers = min(self.config.workers, capacity())
        # The evaluation that ended a run was chosen for being good, so its matches are not reused.
        seed = self.evaluator.seed(step, again=bool(self.at.stopped))
        evaluation = self.evaluator.evaluate(seed, schedule.final_matches, workers)
        measured = self._evaluations(seed).get(step)  # None also if its row was lost from the log.
        if self.settings.keep_matches:
            logged = [row for row in self.run.matches("evaluation") if row["step"] == step]
            anew = self.at.stopped and measured is None
            if not logged or anew or (measured is False and evaluation.measured):
                self._log_matches(step, evaluation)
        if self.at.evaluated < step or measured is None or (not measured and evaluation.measured):
            self.at.evaluated = step
            if schedule.video_every and step % schedule.video_every == 0:
                self.evaluator.save_replay(step)
            if not measured:
                self._log_evaluation(step, evaluation)
            self._save()
        return evaluation

    def _evaluations(self, seed: int | None = None) -> dict[int, bool]:
        """Return whether the last evaluation that was logged at each step has a result."""
        rows = self.run.metrics("evaluation")
        return {row["step"]: is_measured(row) for row in rows if seed in (None, row["seed"])}

    def _save(self) -> None:
        assert self._actor_state
        trainees = [trainee.save() for trainee in self.trainees]
        matchmaker, team = self.matchmaker.save(), self._actor_state
        header = {
            "position": {key: getattr(self.at, own) for own, key in _STORED.items()},
            "trainees": [header for header, _ in trainees],
            "matchmaker": matchmaker[0],
            "team": team[0],
        }
        arrays = numbered("trainee", [arrays for _, arrays in trainees])
        arrays |= prefixed("matchmaker", matchmaker[1]) | prefixed("team", team[1])
        self.run.save_state(header, arrays | prefixed("agent", self.evaluator.unwritten))
        self.evaluator.write_agents()
        self._checkpoint_due = False


def _first(rollouts: Sequence[Rollout], steps: int) -> list[Trajectory]:
    """Return the rollouts' trajectories, cut so that the run ends on its budget exactly."""
    kept = []
    for trajectory in (t for rollout in rollouts for t in rollout.trajectories):
        if steps > 0:
            kept.append(trajectory.first(steps))
            steps -= len(trajectory)
    return kept
