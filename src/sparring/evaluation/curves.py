"""Learning curves over seeds, from the evaluations that runs have logged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.display.plots import WIN_RATE, Band
from sparring.evaluation.aggregates import UNLIMITED, Limits, band
from sparring.support.errors import unknown

Rows = Sequence[Mapping[str, Any]]  # A run's evaluations, as `flat_row` gives them.
MEAN_RETURN = "mean_return"
# The columns that hold the ends of a metric's interval.
INTERVAL_COLUMNS = {WIN_RATE: ("low", "high"), MEAN_RETURN: ("return_low", "return_high")}


def limits_of(metric: str) -> Limits:
    return (0, 1) if metric == WIN_RATE else UNLIMITED


def over_seeds(
    curves: Sequence[tuple[np.ndarray, np.ndarray]], metric: str, end: float | None = None
) -> Band:
    """Aggregate (steps, values) curves, each as far as it goes, up to the step `end`."""
    longest = max((steps for steps, _ in curves), key=lambda steps: steps[-1])
    steps = np.unique(longest.clip(max(steps[0] for steps, _ in curves), end))
    values = np.array([np.interp(steps, *curve, right=np.nan) for curve in curves])
    return Band(steps, band(values, limits_of(metric)), np.isfinite(values).sum(axis=0))


def evaluation_band(runs: Sequence[Rows], metric: str) -> Band | None:
    """Return the runs' curve. That of a single run has the interval of its matches."""
    keys = ("step", metric, *INTERVAL_COLUMNS.get(metric, ("", "")))
    tables = [np.array([[*map(row.get, keys)] for row in rows], float) for rows in runs if rows]
    tables = [own.T for table in tables if len(own := table[np.isfinite(table[:, 1])])]
    if len(tables) == 1:
        return Band(tables[0][0], tables[0][1:], np.ones(tables[0].shape[1]))
    return over_seeds([(table[0], table[1]) for table in tables], metric) if tables else None


def choose_metric(metric: str | None, rows: Rows) -> str:
    """Check a metric's name. The default is the win rate, unless nobody won or lost."""
    if metric is None:
        return WIN_RATE if any(row["wins"] or row["losses"] for row in rows) else MEAN_RETURN
    if not any(metric in row for row in rows):
        raise unknown("metric", str(metric), (key for row in rows for key in row))
    return metric
