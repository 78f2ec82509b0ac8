"""Bradley-Terry ratings, and the cycles that no rating can show."""

import math

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.special import expit, log_expit

ELO = 400 / math.log(10)  # Points for each unit of log odds.
_DRAWS = 1000


def bradley_terry(
    count: int,
    pairs: np.ndarray,
    scores: np.ndarray,
    trials: np.ndarray,
    matches: np.ndarray,
    deterministic: np.ndarray | bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return `count` ratings in Elo points about a mean of 0, and their 95% intervals, [count, 2].

    Each of the int [n, 2] `pairs` has its first player's mean score, the number of independent
    trials that this is worth, and its number of matches. Every pair is credited with half a win
    for each side (Jeffreys' prior), which keeps a player who never lost at a finite rating. The
    intervals come from fitting again to draws from each pair's posterior, so they remain
    valid where the model is misspecified, as in a cycle. A `deterministic` pair adds no noise.
    """
    wins, losses = scores * trials + 0.5, (1 - scores) * trials + 0.5
    weights = matches + 1.0
    ratings = _fit(np.zeros(count), pairs, wins / (wins + losses), weights)
    draws = np.random.default_rng(0).beta(wins, losses, (_DRAWS, len(pairs)))
    draws = np.where(deterministic, wins / (wins + losses), draws)
    refits = [_fit(ratings, pairs, draw, weights) for draw in draws.clip(1e-9, 1 - 1e-9)]
    low, high = np.quantile(refits, [0.025, 0.975], axis=0)
    # With many unbeaten players the refits are biased, and can leave the estimate itself outside.
    spans = np.column_stack([np.minimum(low, ratings), np.maximum(high, ratings)])
    return ELO * ratings, ELO * spans * (np.nan if np.all(deterministic) else 1)


def _fit(
    ratings: np.ndarray, pairs: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Maximise the likelihood by Newton's method, from `ratings`, keeping their mean."""
    count, (first, second) = len(ratings), pairs.T

    def log_likelihood(ratings: np.ndarray) -> float:
        leads = ratings[first] - ratings[second]
        return float(weights @ (log_expit(leads) - (1 - scores) * leads))

    for _ in range(100):
        expected = expit(ratings[first] - ratings[second])
        residuals = weights * (scores - expected)
        gradient = np.bincount(first, residuals, count) - np.bincount(second, residuals, count)
        curvature = np.zeros((count, count))
        curvature[first, second] = curvature[second, first] = weights * expected * (1 - expected)
        # Adding 1 to the Hessian fixes the mean rating, which the likelihood leaves free.
        step = np.linalg.solve(np.diag(curvature.sum(axis=1) + 1e-12) - curvature + 1, gradient)
        while (size := np.abs(step).max()) > 0.5 and (
            size > 4 or log_likelihood(ratings + step) < log_likelihood(ratings)
        ):
            step /= 2
        ratings = ratings + step
        if size < 1e-4:
            break
    return ratings


def find_cycles(beats: np.ndarray) -> list[list[int]]:
    """Return the shortest cycle through each player, where `beats[i, j]` says that i beats j."""
    distances, previous = shortest_path(
        beats.astype(np.float64), unweighted=True, return_predecessors=True
    )
    cycles = set()
    for start in range(len(beats)):
        ways_back = np.where(beats[:, start], distances[start], np.inf)
        if np.isfinite(ways_back.min()):
            path = [int(ways_back.argmin())]
            while path[0] != start:
                path.insert(0, int(previous[start, path[0]]))
            lowest = path.index(min(path))
            cycles.add((*path[lowest:], *path[:lowest]))
    return [list(cycle) for cycle in sorted(cycles, key=lambda cycle: (len(cycle), cycle))]
