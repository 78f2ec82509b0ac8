"""What a search returns: two setups on new seeds, and whether the first is shown to be better."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.display import plots
from sparring.display.results import Summarised, Summary, frame, with_columns
from sparring.display.tables import number, percent
from sparring.evaluation.aggregates import compare, estimate
from sparring.evaluation.curves import INTERVAL_COLUMNS, MEAN_RETURN, limits_of
from sparring.storage.tuning import Trial
from sparring.support.errors import Failure
from sparring.workflows.training_result import evaluations_of

ALPHA = 0.05


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Settings, and their last evaluations over seeds: interquartile means, with 95% intervals."""

    settings: dict[str, Any]
    runs: list[str]
    scores: list[float]  # Each run's, by the search's metric.
    score: float
    score_interval: list[float]
    win_rate: float | None
    interval: list[float] | None
    mean_return: float | None
    return_interval: list[float] | None

    @classmethod
    def of(cls, settings: dict[str, Any], runs: Sequence[Path], metric: str) -> "Setup":
        last = [evaluations_of(str(run))[-1] for run in runs]

        def over_seeds(name: str) -> tuple[Any, Any, list[float]]:
            scores = np.array([row.get(name) for row in last], float)
            if not np.isfinite(scores).all():
                return None, None, []
            value, *ends = astuple(estimate([scores], limits_of(name)))
            if ends[0] == ends[1] and name in INTERVAL_COLUMNS:  # Then that of their matches.
                own = np.mean(
                    [[row[key] for key in INTERVAL_COLUMNS[name]] for row in last], axis=0
                )
                ends = own.tolist() if np.isfinite(own).all() else ends
            return value, ends, scores.tolist()

        score, wins, returns = map(over_seeds, (metric, plots.WIN_RATE, MEAN_RETURN))
        if score[0] is None:
            raise Failure(f"A run in {runs[0].parent} has no {metric}; search by another metric.")
        return cls(
            settings=settings,
            runs=list(map(str, runs)),
            scores=score[2],
            score=score[0],
            score_interval=score[1],
            win_rate=wins[0],
            interval=wins[1],
            mean_return=returns[0],
            return_interval=returns[1],
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Tuning(Summarised, os.PathLike[str]):
    """A finished search. It also stands for its folder."""

    out: str
    metric: str
    evaluation: Setup  # The best trial's settings, on new seeds.
    baseline: Setup
    trials: list[Trial]

    @property
    def best(self) -> dict[str, Any]:
        return self.evaluation.settings

    @property
    def p(self) -> float:
        return compare(*([np.array(x.scores)] for x in (self.evaluation, self.baseline))).p

    @property
    def better(self) -> bool:
        return self.p <= ALPHA and self.evaluation.score > self.baseline.score

    def __fspath__(self) -> str:
        return self.out

    def as_json(self) -> dict[str, Any]:
        return {"best": self.best, "better": self.better, "p": self.p, **asdict(self)}

    def summary(self) -> Summary:
        text = percent if self.metric == plots.WIN_RATE else number
        rows = [
            (name, in_words(x.settings), text(x.score), " to ".join(map(text, x.score_interval)))
            for name, x in self._setups().items()
        ]
        header = ("", "settings", plots.metric_label(self.metric), "95% interval")
        return Summary(self._verdict(), header, rows, 2)

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each trial."""
        columns = ("number", "status", "score", "error")
        rows = ({key: getattr(trial, key) for key in columns} for trial in self.trials)
        both = zip(rows, self.trials, strict=True)
        return frame([with_columns(row, trial.settings, "settings") for row, trial in both])

    def plot(self) -> Any:
        """Return a figure of the two setups' scores on the new seeds."""
        rows = [
            plots.IntervalRow(
                name, plots.Estimate(x.score, *x.score_interval), i, np.array(x.scores)
            )
            for i, (name, x) in enumerate(self._setups().items())
        ]
        return plots.intervals("Trained again on new seeds", self.metric, rows)

    def _setups(self) -> dict[str, Setup]:
        same = self.best == self.baseline.settings
        return ({} if same else {"best trial": self.evaluation}) | {"baseline": self.baseline}

    def _verdict(self) -> str:
        if self.best == self.baseline.settings:
            return "No trial beat the baseline's settings. Keep them."
        start = f"On {len(self.baseline.runs)} new seeds, the best trial's settings"
        if self.better:
            flags = shlex.join(x for key in self.best for x in ("--set", f"{key}={self.best[key]}"))
            return f"{start} beat the baseline's (p = {self.p:.2g}). Train with: {flags}"
        if self.p <= ALPHA:
            return f"{start} do worse than the baseline's (p = {self.p:.2g}). Keep those."
        return f"{start} are not shown to beat the baseline's (p = {self.p:.2g}). Keep those."


def in_words(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())
