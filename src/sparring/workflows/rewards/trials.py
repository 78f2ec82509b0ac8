"""Trainings as jobs. Each leaves its score in its folder, and is not done a second time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparring.evaluation.identity import Stored
from sparring.learners.shaping import RewardError
from sparring.parallel.job import Job
from sparring.parallel.pool import run_jobs
from sparring.storage.outputs import move_aside
from sparring.storage.run import Run
from sparring.support.documents import damaged, read_json, write_json
from sparring.support.errors import Failure, InputError
from sparring.training.config import Request
from sparring.workflows.train import resume_run, start_run

POINTS = 10  # At which a curve is shown.
REMAKE = "Remove it to have it made again."
_COMPONENT = "reward."


@dataclass(frozen=True, kw_only=True)
class Score:
    """How an agent fared on fresh matches, and how its training went."""

    error: str | None = None  # Why the reward could not be trained on; the rest is then empty.
    win_rate: float = 0.0
    interval: list[float] | None = None  # None if nothing is random.
    matches: int = 0
    stats: dict[str, float | None] = field(default_factory=dict)
    steps: int = 0  # These two count from the start of the run.
    trained_matches: int = 0
    curves: dict[str, list[float | None]] = field(default_factory=dict)
    components: dict[str, list[float | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    folder: Path  # For its score and, unless it goes on with another `run`, for its run.
    training: Mapping[str, Any]
    reward: Path | None = None
    run: Path | None = None
    since: int = 0  # The step from which its curves are drawn.
    pause: float = math.inf
    expected: Stored | None = None


def run_trials(
    trials: Sequence[Trial], expected: Stored | None, workers: int, ray: str | None = None
) -> Iterator[tuple[int, Score]]:
    """Yield each trial's index and score: first those that are known, then as they finish."""
    open_ones, trials = [], [replace(trial, expected=expected) for trial in trials]
    for index, trial in enumerate(trials):
        if score := _known(trial.folder):
            yield index, score
        else:
            open_ones.append(index)
    if ray is None and min(workers, len(open_ones)) <= 1:
        yield from ((index, run_trial(trials[index], trials[index].folder)) for index in open_ones)
        return
    jobs = [
        Job(f"{__name__}:run_trial", {"trial": trial}, (trial.training, trial.reward), trial.folder)
        for trial in (trials[index] for index in open_ones)
    ]
    with closing(run_jobs(jobs, workers, ray)) as answers:
        yield from ((open_ones[number], score) for number, score in answers)


def run_trial(trial: Trial, folder: Path) -> Score:
    """The job of one trial. `folder` is where the trial's folder is on this machine."""
    if score := _known(folder):  # Its first node was lost between the score and the answer.
        return score
    run = Run(trial.run or folder / "run")
    if trial.run is None and run.agents() and not run.state_path.exists():
        move_aside(run.folder)  # It was finished, and its score has been removed.
    limits: dict[str, Any] = {"pause": trial.pause, "expected": trial.expected}
    try:
        if run.config_path.exists():
            changes = {"reward": trial.reward.absolute()} if trial.reward else {}
            training = resume_run(run.folder, None, changes, **limits)
        else:
            request = Request(**trial.training, reward=trial.reward)
            training = start_run(request, run.folder, warn=False, **limits)
    except RewardError as error:
        score = Score(error=f"in training, {error.reason}")
    except Failure as error:
        # A full disk is not the reward's fault, and neither is anything that stops the baseline.
        if trial.reward is None or isinstance(error.__cause__, OSError):
            raise
        score = Score(error=f"training failed: {error}")
    else:
        found, rows = training.evaluation, run.metrics("train")
        assert found
        found.require_measured()  # No reward is to blame, so this is not kept as its score.
        if found.win_rate is None:
            raise InputError(f"{found.game} has no winners, and a search judges by the win rate.")
        recent = [row for row in rows if row["step"] > trial.since]
        names = dict.fromkeys(key for row in recent for key in row if key.startswith(_COMPONENT))
        score = Score(
            win_rate=found.win_rate,
            interval=found.interval,
            matches=found.matches,
            stats=found.stats,
            steps=training.steps,
            trained_matches=sum(row["matches"] for row in rows),
            curves={
                key: _curve(recent, key, "matches")
                for key in ("win_rate", "mean_return", "mean_decisions")
            },
            components={key.removeprefix(_COMPONENT): _curve(recent, key) for key in names},
        )
    write_json(folder / "score.json", asdict(score))
    if trial.run is None:  # The agents stay. A replay buffer for each candidate would fill a disk.
        run.state_path.unlink(missing_ok=True)
    return score


def _known(folder: Path) -> Score | None:
    path = folder / "score.json"
    try:
        return Score(**read_json(path, REMAKE)) if path.exists() else None
    except TypeError as error:
        raise damaged(path, error, REMAKE) from error


def _curve(rows: Sequence[Mapping[str, Any]], key: str, by: str = "") -> list[float | None]:
    """Return the means of `key` in up to ten stretches of `rows`, weighted by the column `by`."""
    curve: list[float | None] = []
    for stretch in np.array_split(np.arange(len(rows)), max(1, min(POINTS, len(rows)))):
        known = [rows[index] for index in stretch if not by or rows[index].get(key) is not None]
        values, weights = [row.get(key) or 0 for row in known], [row.get(by, 1) for row in known]
        curve.append(float(np.average(values, weights=weights)) if known else None)
    return curve
