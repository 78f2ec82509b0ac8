"""Tests of whether two measurements of one player differ significantly.

They avoid scipy.stats, which each of an audit's processes would be slow to import.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from sparring.evaluation.intervals import wilson
from sparring.evaluation.summary import Tally


@dataclass(frozen=True)
class Rate:
    """A win rate with its 95% interval. As in an evaluation, what does not apply is None."""

    wins: int
    matches: int  # Without those that failed.
    win_rate: float | None
    interval: list[float] | None
    mean_return: float | None

    @property
    def share(self) -> float:
        """The share won, for comparing; it is 0 in a game without winners."""
        return self.wins / max(self.matches, 1)

    @staticmethod
    def of(
        wins: int, matches: int, mean_return: float | None = None, like: "Rate | None" = None
    ) -> "Rate":
        """Return the rate of independent matches. What is None in `like` is None here too."""
        if like and like.interval is None:
            rate = None if like.win_rate is None else wins / matches
            return Rate(wins, matches, rate, None, mean_return)
        return Rate(wins, matches, wins / matches, list(wilson(wins, matches)), mean_return)

    @staticmethod
    def of_tally(tally: Tally) -> "Rate":
        finished = tally.matches - tally.errors
        return Rate(tally.wins, finished, tally.win_rate, tally.interval, tally.mean_return)


@dataclass(frozen=True)
class Sample:
    """Matches in one seat. No two share a deal, so they are independent."""

    wins: int
    matches: int
    returns: np.ndarray  # Of the finished ones.


def wins_p_value(first: Rate | Sample, second: Rate | Sample) -> float:
    """Return the two-sided p-value of Fisher's exact test for equal win rates."""
    wins, matches = first.wins + second.wins, first.matches + second.matches
    splits = np.arange(max(0, wins - second.matches), min(wins, first.matches) + 1)
    cells = (splits, first.matches - splits, wins - splits, matches - first.matches - wins + splits)
    logs = -sum(gammaln(cell + 1) for cell in cells)
    odds = np.exp(logs - np.max(logs))
    tail = min(odds[splits <= first.wins].sum(), odds[splits >= first.wins].sum())
    return min(1.0, 2 * float(tail / odds.sum()))


def returns_p_value(first: Sample, second: Sample) -> float:
    """Return an upper bound on the p-value of the Mann-Whitney test for equal returns.

    Returns tell players apart where win rates cannot: at 0%, at 100%, and in games without wins.
    """
    m, n = len(first.returns), len(second.returns)
    if not m or not n:
        return 1.0
    values = np.concatenate([first.returns, second.returns])
    # Returns that differ only by rounding, as when summed in another order, must tie.
    values = np.round(values / (np.abs(values).max() or 1), 5)
    _, ties, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[ties]
    deviation = math.sqrt(ranks.var() * m * n / (m + n - 1))
    lead = abs(ranks[:m].sum() - m * ranks.mean())
    # With many ties the normal approximation is poor, so this uses Bernstein's inequality.
    bound = np.abs(ranks - ranks.mean()).max() * max(m, n) / (m + n)
    return (
        min(1.0, 2 * math.exp(-(lead**2) / 2 / (deviation**2 + bound * lead / 3))) if lead else 1.0
    )


def difference(first: dict[int, Sample], second: dict[int, Sample], alpha: float) -> str | None:
    """Return in words how two sets of samples by seat differ, or None if chance explains it.

    The false-positive rate is at most `alpha`, over all seats and both tests (Bonferroni).
    """
    seats = sorted(first.keys() & second.keys())
    for seat in seats:
        one, other = first[seat], second[seat]
        where = f" in seat {seat}" if len(seats) > 1 else ""
        if wins_p_value(one, other) < alpha / (2 * len(seats)):
            rates = (f"{sample.wins / sample.matches:.1%}" for sample in (one, other))
            return f"win rates of {' and '.join(rates)}{where}"
        if returns_p_value(one, other) < alpha / (2 * len(seats)):
            means = (f"{sample.returns.mean():.4g}" for sample in (one, other))
            return f"mean returns of {' and '.join(means)}{where}"
    return None
