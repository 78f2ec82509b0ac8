"""Scores over seeds: the interquartile mean, its interval, and whether one setup beats another.

A stratum is the scores of one setup's seeds on one game. The estimator and the stratified
bootstrap are those of Agarwal et al., "Deep Reinforcement Learning at the Edge of the Statistical
Precipice" (2021).
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from sparring.display.plots import Estimate as Estimate

RESAMPLES = 4_000
FEW_SEEDS = 5  # Up to this many, a bootstrap interval undercovers, and is widened to Student's t.
_TRIMMED_VARIANCE = 1.2  # The variance of an IQM of normal scores, relative to that of their mean.
Limits = tuple[float, float]  # The lowest and the highest possible score.
UNLIMITED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Comparison:
    """How one setup's seeds compare with another's on the same games."""

    improvement: float  # The probability that a run of the first beats one of the second.
    p: float  # Two-sided.
    min_p: float  # The smallest p-value that so many seeds could give.


def iqm(scores: np.ndarray) -> np.ndarray:
    """Return the mean along the last axis without the lowest and highest quarter, rounded down."""
    count = scores.shape[-1]
    return np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1)


def estimate(strata: Sequence[np.ndarray], limits: Limits = UNLIMITED) -> Estimate:
    """Return the IQM of all scores, with an interval from resampling seeds within each stratum.

    There is no interval if a stratum has one seed.
    """
    sizes = tuple(map(len, strata))
    scores = np.concatenate([np.sort(stratum) for stratum in strata])
    if min(sizes) < 2:
        return Estimate(float(iqm(scores)))
    ends = np.quantile(iqm(scores[_resamples(sizes)]), _tails(sizes))
    if min(sizes) <= FEW_SEEDS:
        ends = _widened(ends, iqm(scores), strata).clip(*limits)
    return Estimate(float(iqm(scores)), *ends.tolist())


def band(curves: np.ndarray, limits: Limits = UNLIMITED) -> np.ndarray:
    """Return `estimate` at each point of [seeds, T] curves, as [3, T]. NaN marks an absent seed."""
    ordered, counts = np.sort(curves, axis=0), np.isfinite(curves).sum(axis=0)
    found = np.full((3, curves.shape[1]), np.nan)
    for count in np.unique(counts[counts > 0]).tolist():
        points = counts == count
        scores = ordered[:count, points].T
        found[0, points] = iqm(scores)
        if count > 1:
            found[1:, points] = np.quantile(scores @ _weights(count), _tails((count,)), axis=1)
        if 1 < count <= FEW_SEEDS:
            ends = _widened(found[1:, points], found[0, points], [scores])
            found[1:, points] = ends.clip(*limits)
    return found


def compare(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> Comparison:
    """Compare two setups by ranks within each game, so that the games' scales do not matter.

    This is a permutation test, which keeps its error rate however few the seeds are. A bootstrap
    does not. With one game it is the Mann-Whitney test.
    """
    ways = math.prod(math.comb(len(a) + len(b), len(a)) for a, b in zip(first, second, strict=True))
    exact, rng = ways <= RESAMPLES, np.random.default_rng(0)
    lead, shuffled = 0.0, np.zeros(1)
    for own, other in zip(first, second, strict=True):
        both = np.concatenate([own, other])
        ordered = np.sort(both)
        # Centred ranks, scaled so that the first setup's sum to its `improvement` - 1/2.
        ranks = (ordered.searchsorted(both) + ordered.searchsorted(both, "right") - len(both)) / 2
        ranks /= len(own) * len(other) * len(first)
        lead += ranks[: len(own)].sum()
        if exact:
            sums = [sum(chosen) for chosen in itertools.combinations(ranks, len(own))]
            shuffled = np.add.outer(shuffled, sums).ravel()
        else:
            permuted = rng.permuted(np.tile(ranks, (10 * RESAMPLES, 1)), axis=1)
            shuffled = shuffled + permuted[:, : len(own)].sum(axis=1)
    as_large = int((np.abs(shuffled) >= abs(lead) - 1e-12).sum())
    p = as_large / ways if exact else (as_large + 1) / (len(shuffled) + 1)
    equal_sizes = all(len(a) == len(b) for a, b in zip(first, second, strict=True))
    return Comparison(0.5 + float(lead), p, max((1 + equal_sizes) / ways, 1 / (10 * RESAMPLES + 1)))


def _widened(ends: np.ndarray, centre: np.ndarray, strata: Sequence[np.ndarray]) -> np.ndarray:
    """Widen an interval to at least Student's t around `centre`. Seeds are the last axis."""
    sizes = [stratum.shape[-1] for stratum in strata]
    variance = sum(x.shape[-1] * x.var(axis=-1, ddof=1) for x in strata) / sum(sizes) ** 2
    variance *= _TRIMMED_VARIANCE if sum(sizes) >= 4 else 1
    half = special.stdtrit(sum(sizes) - len(sizes), 0.975) * np.sqrt(variance)
    return np.array([np.minimum(ends[0], centre - half), np.maximum(ends[1], centre + half)])


def _resamples(sizes: tuple[int, ...]) -> np.ndarray:
    """Return [RESAMPLES, scores] indices, each within its stratum, the same at every call."""
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    shape = (RESAMPLES, len(starts))
    return starts + np.random.default_rng(0).integers(np.repeat(sizes, sizes), size=shape)


@functools.lru_cache(maxsize=32)
def _weights(count: int) -> np.ndarray:
    """Return [count, RESAMPLES]: the weight of each order statistic in each resample's IQM."""
    kept = np.sort(_resamples((count,)))[:, count // 4 : count - count // 4]
    weights = np.zeros((count, RESAMPLES))
    np.add.at(weights, (kept, np.arange(RESAMPLES)[:, None]), 1 / kept.shape[1])
    return weights


def _tails(sizes: tuple[int, ...]) -> tuple[float, float]:
    """Return the percentiles for 95%, expanded as Hesterberg proposed.

    Resamples of few seeds vary less than new seeds would, and their spread is itself uncertain.
    The plain 2.5% and 97.5% allow for neither.
    """
    freedom = sum(sizes) - len(sizes)
    tail = special.ndtr(math.sqrt(sum(sizes) / freedom) * special.stdtrit(freedom, 0.025))
    return float(tail), float(1 - tail)
