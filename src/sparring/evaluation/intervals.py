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
    if not paired:
        return wilson(int(successes.sum()), len(successes), confidence)
    whole = len(successes) // 2 * 2
    sums = successes[:whole].reshape(-1, 2).sum(axis=1)
    counts = np.bincount(sums, minlength=3).astype(np.float64)
    if whole < len(successes):
        counts[2 * int(successes[-1])] += 0.5  # A last match on its own is half a pair.
    none, one, both = counts.tolist()
    return tango(none, one, both, confidence)


def win_interval(wins: np.ndarray, failed: np.ndarray, paired: bool = False) -> tuple[float, float]:
    """Return the 95% interval for a win rate, whichever way the failed matches would have gone."""
    low, high = rate_interval(wins, paired)
    return low, rate_interval(wins | failed, paired)[1] if failed.any() else high


def mean_interval(values: np.ndarray, deals: np.ndarray) -> tuple[float, float] | None:
    """Return Student's 95% interval for the mean of matches, with each deal as one draw.

    NaN is a failed match, which may have gone as badly or as well as any other. Values that show
    no spread give no interval.
    """
    ends = []
    for sign, guess in ((-1, np.nanmin(values)), (1, np.nanmax(values))):
        filled = np.where(np.isnan(values), guess, values)
        means = by_deal(filled, deals)
        if len(means) < 2 or not np.ptp(values[~np.isnan(values)]):
            return None
        error = means.std(ddof=1) / math.sqrt(len(means))
        ends.append(float(filled.mean() + sign * _student(len(means) - 1) * error))
    return ends[0], ends[1]


def by_deal(values: np.ndarray, deals: np.ndarray) -> np.ndarray:
    """Return the mean of each deal. Deals are independent; the matches of one are not."""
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
