"""Whether two figures for one player differ by more than chance."""

import math
from dataclasses import dataclass

import numpy as np

from sparring.evaluation.intervals import wilson
from sparring.evaluation.summary import Tally


@dataclass(frozen=True)
class Rate:
    """A win rate with its 95% interval. Like an evaluation, it has only the figures that apply."""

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
        """Return the rate of independent matches, with no figure that `like` lacks for the game."""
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


def chance_of_wins(first: Rate | Sample, second: Rate | Sample) -> float:
    """Return how often equal players' wins are this far apart (Fisher's exact test)."""
    from scipy.special import gammaln

    wins, matches = first.wins + second.wins, first.matches + second.matches
    shares = np.arange(max(0, wins - second.matches), min(wins, first.matches) + 1)
    cells = (shares, first.matches - shares, wins - shares, matches - first.matches - wins + shares)
    logs = -sum(gammaln(cell + 1) for cell in cells)
    odds = np.exp(logs - np.max(logs))
    tail = min(odds[shares <= first.wins].sum(), odds[shares >= first.wins].sum())
    return min(1.0, 2 * float(tail / odds.sum()))


def chance_of_returns(first: Sample, second: Sample) -> float:
    """Return how often equal players' returns are this far apart (the Mann-Whitney test).

    Returns tell players apart where win rates cannot: at 0%, at 100%, and in games without wins.
    """
    m, n = len(first.returns), len(second.returns)
    if not m or not n:
        return 1.0
    values = np.concatenate([first.returns, second.returns])
    # One return can be summed in two orders, or in float32. Rounding must not rank them.
    values = np.round(values / (np.abs(values).max() or 1), 5)
    _, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[kinds]
    spread = math.sqrt(ranks.var() * m * n / (m + n - 1))
    lead = abs(ranks[:m].sum() - m * ranks.mean())
    # A few stray returns among equal ones are far from normal. Bernstein's bound allows for that.
    reach = np.abs(ranks - ranks.mean()).max() * max(m, n) / (m + n)
    return min(1.0, 2 * math.exp(-(lead**2) / 2 / (spread**2 + reach * lead / 3))) if lead else 1.0


def difference(first: dict[int, Sample], second: dict[int, Sample], level: float) -> str | None:
    """Return in words how two sets of samples by seat differ, or None if chance explains it.

    Equal players are told apart with a probability of at most `level`.
    """
    seats = sorted(first.keys() & second.keys())
    for seat in seats:
        one, other = first[seat], second[seat]
        where = f" in seat {seat}" if len(seats) > 1 else ""
        if chance_of_wins(one, other) < level / (2 * len(seats)):
            rates = (f"{sample.wins / sample.matches:.1%}" for sample in (one, other))
            return f"win rates of {' and '.join(rates)}{where}"
        if chance_of_returns(one, other) < level / (2 * len(seats)):
            means = (f"{sample.returns.mean():.4g}" for sample in (one, other))
            return f"mean returns of {' and '.join(means)}{where}"
    return None
