"""Running a search's trials, and then the best one and the baseline on new seeds."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.core import seeds
from sparring.display.tables import number, printable
from sparring.parallel.job import Job
from sparring.parallel.pool import run_jobs
from sparring.storage.study import is_finished
from sparring.storage.tuning import COMPLETE, FAILED, PRUNED, RUNNING, Record, Trial, write_record
from sparring.support.errors import Failure, require
from sparring.workflows.study.runner import GRACE_SECONDS
from sparring.workflows.training_result import evaluations_of
from sparring.workflows.tune import work
from sparring.workflows.tune.ranges import Range, plain
from sparring.workflows.tune.results import in_words

log = logging.getLogger(__name__)

OnProgress = Callable[[str, float, int], None]
_RANDOM_TRIALS = 6  # Before the sampler begins to follow the results.
_PATIENCE = 6  # A search ends if so many trials have failed before any has a score.


@dataclass
class Search:
    folder: Path
    record: Record
    arguments: Mapping[str, Any]  # Of the baseline's `Request`, but for the seed.
    ranges: Mapping[str, Range]
    metric: str
    seed: int
    workers: int
    ray: str | None
    tell: OnProgress

    @property
    def baseline(self) -> dict[str, Any]:
        return {key: plain(self.record.settings[key]) for key in self.ranges}

    def best_trial(self, count: int) -> Trial:
        """Carry out those of the first `count` trials that are missing, and return the best."""
        trials, begun = self.record.trials, list[Trial]()
        for trial in trials if not self._scored() else ():  # The cause may have been mended.
            trial.status, trial.error = RUNNING, None

        def jobs() -> Iterator[Job]:
            for place in range(count):
                if place == len(trials):
                    if sum(x.status == FAILED for x in trials) >= _PATIENCE and not self._scored():
                        return
                    trials.append(Trial(place, self._propose()))
                    write_record(self.folder, self.record)
                if trials[place].status == RUNNING:
                    begun.append(trial := trials[place])
                    curves = [x.curve for x in self._scored() if len(x.curve) > 1]
                    yield self._job(trial.settings, self.seed, trial.folder, curves)

        def done() -> int:
            return sum(trial.status != RUNNING for trial in trials[:count])

        self._carry_out(jobs(), "trials", done, count, lambda i, x: self._note(begun[i], x))
        if not (scored := self._scored()):
            raise Failure(f"No trial has a score. The first failed with: {trials[0].error}")
        return max(scored, key=lambda trial: trial.score or 0.0)

    def confirm(self, best: Trial, count: int) -> list[list[Path]]:
        """Return the finished runs of the best settings, and of the baseline's, on new seeds."""
        name = "baseline" if best.settings == self.baseline else f"trial-{best.number}"
        sides = {name: best.settings, "baseline": self.baseline}
        new = range(self.seed + 1, self.seed + 1 + count)
        runs = {f"confirmation/{x}/seed-{n}": (sides[x], n) for n in new for x in sides}
        self.record.confirmation = list(runs)
        write_record(self.folder, self.record)
        missing, errors = [run for run in runs if not is_finished(self.folder / run)], []

        def note(index: int, answer: Any) -> None:
            errors.extend([f"{missing[index]} failed: {answer}"] * isinstance(answer, Exception))

        def done() -> int:
            return sum(is_finished(self.folder / run) for run in runs)

        jobs = (self._job(*runs[run], run, ()) for run in missing)
        self._carry_out(jobs, "runs", done, len(runs), note)
        if errors:  # Without the seeds that failed, the others would flatter their settings.
            raise Failure(f"There is no result, as {errors[0]} The same command tries it again.")
        return [
            [self.folder / f"confirmation/{x}/seed-{n}" for n in new] for x in (name, "baseline")
        ]

    def _carry_out(
        self,
        jobs: Iterator[Job],
        unit: str,
        done: Callable[[], int],
        total: int,
        on_answer: Callable[[int, Any], None],
    ) -> None:
        answers = run_jobs(jobs, self.workers, self.ray, keep_going=True, grace=GRACE_SECONDS)
        with closing(answers):
            for index, answer in answers:
                if answer == RUNNING:  # Its worker was told to stop.
                    raise KeyboardInterrupt
                on_answer(index, answer)
                self.tell(unit, done(), total)

    def _job(
        self, varied: Mapping[str, Any], seed: int, folder: str, curves: Sequence[work.Curve]
    ) -> Job:
        arguments = {**self.arguments, "settings": {**self.arguments["settings"], **varied}}
        # A network's name is a part of the identity, and may be among the choices.
        expected = None if "network" in varied else self.record.identity
        own = {"arguments": arguments, "seed": seed, "expected": expected}
        own |= {"metric": self.metric, "curves": curves}
        return Job(f"{work.__name__}:run_trial", own, arguments, self.folder / folder)

    def _note(self, trial: Trial, answer: Any) -> None:
        if not isinstance(answer, Exception):
            rows = evaluations_of(str(self.folder / trial.folder))
            scores = [(row["step"] / rows[-1]["step"], row.get(self.metric)) for row in rows]
            trial.curve = [(at, x) for at, x in scores if x is not None and math.isfinite(x)]
            if not trial.curve or trial.curve[-1][0] < 1:
                answer = Failure(f"Its last evaluation has no {self.metric}.")
        if isinstance(answer, Exception):
            trial.status, trial.error = FAILED, str(answer)
            outcome = f"FAILED. {answer}"
        else:
            trial.status, trial.score = answer, trial.curve[-1][1]
            outcome = number(trial.score) + ", pruned" * (answer == PRUNED)
        write_record(self.folder, self.record)
        log.info(printable(f"Trial {trial.number}, {in_words(trial.settings)}: {outcome}"))

    def _scored(self) -> list[Trial]:
        return [trial for trial in self.record.trials if trial.status == COMPLETE]

    def _propose(self) -> dict[str, Any]:
        """Ask Optuna for a trial. Its study is made afresh, so the record is all the state."""
        optuna, trials = require("optuna", "tune"), self.record.trials
        if not trials and all(self.ranges[key].holds(x) for key, x in self.baseline.items()):
            return self.baseline
        space = {key: own.distribution(optuna) for key, own in self.ranges.items()}
        seed = seeds.derive(self.seed, len(trials)) % 2**32
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
            study = optuna.create_study(direction="maximize", sampler=sampler)
            for trial in trials:
                # To the sampler, a pruned trial is worse than any that is complete.
                state = {COMPLETE: "COMPLETE", RUNNING: "RUNNING"}.get(trial.status, "PRUNED")
                known: dict[str, Any] = {"value": trial.score} if trial.status == COMPLETE else {}
                known |= {"state": optuna.trial.TrialState[state], "params": trial.settings}
                study.add_trial(optuna.trial.create_trial(distributions=space, **known))
            # A repeated trial would repeat its score, so others are preferred.
            for _ in range(20):
                proposed = {key: self._short(key, x) for key, x in study.ask(space).params.items()}
                if proposed not in [trial.settings for trial in trials]:
                    break
                study.sampler = optuna.samplers.RandomSampler(seed := seed + 1)
            return proposed
        finally:
            optuna.logging.set_verbosity(verbosity)

    def _short(self, key: str, value: Any) -> Any:
        """Round to three digits, so that the settings which are shown are those that were run."""
        rounded = float(f"{value:.3g}") if isinstance(value, float) else value
        return rounded if self.ranges[key].holds(rounded) else value
