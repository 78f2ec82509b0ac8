"""A trial is one training run of a search. Its score is saved, so resuming skips it."""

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
from sparring.support.documents import read_json, write_json
from sparring.support.errors import Failure, InputError
from sparring.training.config import Request
from sparring.workflows.rewards.config import SearchConfig
from sparring.workflows.train import resume_run, start_run

_POINTS = 10  # Of a learning curve, as the language model is shown it.
REMAKE = "Remove it to have it made again."
_COMPONENT = "reward."


@dataclass(frozen=True, kw_only=True)
class Score:
    """An agent's final evaluation, and its learning curves."""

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
    folder: Path  # Holds its score, and its run unless `run` is given.
    training: Mapping[str, Any]
    reward: Path | None = None
    run: Path | None = None  # An existing run to continue.
    since: int = 0  # The step from which its curves are drawn.
    pause: float = math.inf  # The number of training matches at which it stops early.
    expected: Stored | None = None  # The identity that the game and the players must still have.


def run_trials(trials: Sequence[Trial], config: SearchConfig) -> Iterator[tuple[int, Score]]:
    """Yield each trial's index and score: first the saved ones, then the others as they finish."""
    pending = {}
    for index, trial in enumerate(trials):
        if score := _saved_score(trial.folder):
            yield index, score
        else:
            pending[index] = replace(trial, expected=config.identity)
    if config.ray is None and min(config.at_once, len(pending)) <= 1:
        yield from ((index, run_trial(trial, trial.folder)) for index, trial in pending.items())
        return
    jobs = [
        Job(f"{__name__}:run_trial", {"trial": trial}, (trial.training, trial.reward), trial.folder)
        for trial in pending.values()
    ]
    with closing(run_jobs(jobs, config.at_once, config.ray)) as answers:
        yield from ((list(pending)[number], score) for number, score in answers)


def run_trial(trial: Trial, folder: Path) -> Score:
    """The job of one trial. `folder` is where the trial's folder is on this machine."""
    if score := _saved_score(folder):  # Also where a node saved it, but died before it replied.
        return score
    run = Run(trial.run or folder / "run")
    if trial.run is None and run.agents() and not run.state_path.exists():
        move_aside(run.folder)  # It was finished, and its score has been removed.
    limits: dict[str, Any] = {"pause": trial.pause, "expected": trial.expected}
    limits["baseline"] = trial.reward is None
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
        found.require_measured()  # Failed matches are not the reward's fault, so nothing is saved.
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
    if trial.run is None:  # Checkpoints hold replay buffers, which would fill a disk.
        run.remove_state()
    return score


def _saved_score(folder: Path) -> Score | None:
    path = folder / "score.json"
    return read_json(path, REMAKE, Score) if path.exists() else None


def _curve(rows: Sequence[Mapping[str, Any]], key: str, by: str = "") -> list[float | None]:
    """Return the means of `key` in up to ten bins of `rows`, weighted by the column `by`."""
    curve: list[float | None] = []
    for indices in np.array_split(np.arange(len(rows)), max(1, min(_POINTS, len(rows)))):
        known = [rows[index] for index in indices if not by or rows[index].get(key) is not None]
        values, weights = [row.get(key) or 0 for row in known], [row.get(by, 1) for row in known]
        curve.append(float(np.average(values, weights=weights)) if known else None)
    return curve
