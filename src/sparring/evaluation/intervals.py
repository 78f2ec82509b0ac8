"""Confidence intervals for win rates and means. They avoid SciPy, which is slow to import."""

import math
from statistics import NormalDist

import numpy as np


def wilson(successes: float, trials: float, confidence: float = 0.95) -> tuple[float, float]:
    """Return Wilson's interval for the rate behind independent trials."""
    if not trials:
        return 0.0, 1.0
    z, rate = NormalDist().inv_cdf((1 + confidence) / 2), successes / trials
    shrink = 1 + z**2 / trials
    centre = (rate + z**2 / (2 * trials)) / shrink
    half = z * math.sqrt(rate * (1 - rate) / trials + (z / (2 * trials)) ** 2) / shrink
    return (centre - half if successes else 0.0), (centre + half if successes < trials else 1.0)


def tango(none: float, one: float, both: float, confidence: float = 0.95) -> tuple[float, float]:
    """Return the interval for a rate, from the numbers of pairs with no, one and two successes.

    The rate is (1 + P(both) - P(none)) / 2, so this is Tango's score interval for a difference
    of paired proportions. It narrows where the deal decides who wins, and widens to Wilson's
    over the pairs where a pair's two matches always agree.
    """
    pairs = none + one + both
    if not pairs:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + confidence) / 2)

    def plausible(lead: float) -> bool:
        # The maximum-likelihood P(none), given P(both) - P(none) = lead, is a quadratic's root.
        b = (2 * pairs - both + none) * lead - both - none
        root = math.sqrt(max(b**2 + 8 * pairs * none * lead * (1 - lead), 0))
        variance = (root - b) / (2 * pairs) + lead * (1 - lead)
        return (both - none - pairs * lead) ** 2 <= z**2 * pairs * variance

    def edge(outside: float) -> float:
        """Bisect between the estimate and an implausible value."""
        inside = (both - none) / pairs
        for _ in range(48):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if plausible(middle) else (inside, middle)
        return (1 + outside) / 2

    return edge(-1.0), edge(1.0)


def rate_interval(
    successes: np.ndarray, paired: bool = False, confidence: float = 0.95
) -> tuple[float, float]:
    """Return the interval for the mean of a bool [n]. If `paired`, 2k and 2k+1 share a deal."""
    return _interval_of(_count(successes, paired), confidence)


def _count(successes: np.ndarray, paired: bool) -> np.ndarray:
    """Return how many trials have 0 and 1 successes, or how many pairs have 0, 1 and 2."""
    if not paired:
        return np.bincount(successes, minlength=2).astype(np.float64)
    whole = len(successes) // 2 * 2
    sums = successes[:whole].reshape(-1, 2).sum(axis=1)
    counts = np.bincount(sums, minlength=3).astype(np.float64)
    if whole < len(successes):
        counts[2 * int(successes[-1])] += 0.5  # A last match on its own is half a pair.
    return counts


def _interval_of(counts: np.ndarray, confidence: float = 0.95) -> tuple[float, float]:
    none, one, *both = counts.tolist()
    return tango(none, one, both[0], confidence) if both else wilson(one, none + one, confidence)


class WinInterval:
    """The 95% interval for a win rate, whichever way the failed matches would have gone."""

    def __init__(self, paired: bool = False) -> None:
        self.paired, self._counts = paired, np.zeros((2, 3 if paired else 2))

    def add(self, wins: np.ndarray, failed: np.ndarray) -> None:
        """Take more matches. Only the last call may end with half a pair."""
        self._counts += [_count(wins, self.paired), _count(wins | failed, self.paired)]

    def ends(self) -> tuple[float, float]:
        return _interval_of(self._counts[0])[0], _interval_of(self._counts[1])[1]


class MeanInterval:
    """Student's 95% interval for the mean of matches, with each deal as one draw.

    NaN is a failed match, which may have gone as badly or as well as any other. The worst and the
    best are known only at the end. Until then it counts as a stand-in value, and the moments of
    each deal's mean and of its share of failed matches are kept, from which either end follows.
    """

    def __init__(self) -> None:
        self._matches = self._failed = self._deals = 0
        self._total, self._stand_in, self._low, self._high = 0.0, 0.0, math.inf, -math.inf
        self._means, self._products = np.zeros(2), np.zeros((2, 2))

    def add(self, values: np.ndarray, deals: np.ndarray) -> None:
        """Take one or more matches, of deals that no other call has."""
        failed = np.isnan(values)
        if len(known := values[~failed]):
            self._low, self._high = min(self._low, known.min()), max(self._high, known.max())
            if not self._failed:  # One near the other values keeps the rounding errors small.
                self._stand_in = known[0]
        filled = np.where(failed, self._stand_in, values)
        self._matches += len(values)
        self._failed += int(failed.sum())
        self._total += filled.sum()

        # Chan's rule for joining the central moments of two samples.
        draws = np.stack([by_deal(filled, deals), by_deal(failed, deals)])
        means, count = draws.mean(axis=1), draws.shape[1]
        centred, shift = draws - means[:, None], means - self._means
        share = count / (self._deals + count)
        self._products += (centred[:, None] * centred).sum(axis=2)
        self._products += np.outer(shift, shift) * self._deals * share
        self._means += shift * share
        self._deals += count

    def ends(self) -> tuple[float, float] | None:
        """Return the interval, or None if the values show no spread."""
        if self._deals < 2 or self._low >= self._high:
            return None
        ends = []
        for sign, guess in ((-1, self._low), (1, self._high)):
            weights = np.array([1, guess - self._stand_in])
            variance = max(weights @ self._products @ weights, 0) / (self._deals - 1)
            error = math.sqrt(variance) / math.sqrt(self._deals)
            mean = (self._total + self._failed * weights[1]) / self._matches
            ends.append(float(mean + sign * _student(self._deals - 1) * error))
        return ends[0], ends[1]


def mean_interval(values: np.ndarray, deals: np.ndarray) -> tuple[float, float] | None:
    """Return the `MeanInterval` of these matches alone."""
    (interval := MeanInterval()).add(values, deals)
    return interval.ends()


def by_deal(values: np.ndarray, deals: np.ndarray) -> np.ndarray:
    """Return the mean of each deal. Deals are independent; the matches of one are not."""
    deals = deals - deals.min() if len(deals) else deals
    counts = np.bincount(deals)
    return np.bincount(deals, values)[counts > 0] / counts[counts > 0]


def _student(freedom: int) -> float:
    """Return the 97.5% point of Student's t: from a table, then by Fisher's expansion."""
    if freedom <= 4:
        return (12.706, 4.303, 3.182, 2.776)[freedom - 1]
    return 1.95996 + 2.37227 / freedom + 2.82250 / freedom**2 + 2.55585 / freedom**3


def effective_trials(scores: np.ndarray) -> float:
    """Return the effective sample size of scores in [0, 1], in Bernoulli trials.

    Draws and pairs vary less than wins and losses do, so each is worth more than one trial. Two
    wins and two losses join the sample first, so that a few equal scores do not pass for certainty.
    """
    padded = np.append(scores, (0, 0, 1, 1))
    return float(len(scores) * padded.mean() * (1 - padded.mean()) / padded.var())


def score_interval(scores: np.ndarray) -> tuple[float, float]:
    """Return the 95% interval for the mean of independent scores in [0, 1]."""
    trials = effective_trials(scores)
    return wilson(float(scores.mean()) * trials if trials else 0, trials)
