"""Noticing when many matches are only a few, played again and again."""

import numpy as np

from sparring.core.results import Results

_MIN_REPEATS = 10  # In a tiny game, fewer identical matches can be a coincidence.
_ENOUGH_DISTINCT = 100  # So many distinct matches are a real sample, however often each came up.
_LONG_MATCH = 6  # With this many decisions, a random match is unlikely to occur twice.
_MAX_PERIOD = 64  # Seats and a game's variants alternate by match number, so repeats are periodic.


def digests(results: Results, seats: np.ndarray) -> np.ndarray:
    """Return a hash of each match: the player's seat, the actions, the result and statistics."""
    columns = np.hstack([results.returns, results.outcomes, results.stats, seats[:, None]])
    digest = np.zeros(len(results), np.uint64)
    for column in (*results.fingerprints.T, *(columns + 0.0).view(np.uint64).T):
        digest = (digest ^ column) * np.uint64(0xBF58476D1CE4E5B9)
        digest ^= digest >> np.uint64(29)
    return digest


def is_deterministic(results: Results, digest: np.ndarray) -> bool:
    """Return whether nothing is random, so that the sequence of matches is periodic."""
    long = len(results) and results.decisions.sum() / len(results) >= _LONG_MATCH
    fewest = 1 if long else _MIN_REPEATS - 1
    periods = range(1, min(_MAX_PERIOD, len(digest) // 2) + 1)
    # Long periods need more repeats, or a rare random event could pass for part of the pattern.
    return any(
        len(digest) - period >= (fewest if period <= 2 else max(period, _MIN_REPEATS))
        and digest[0] == digest[period]
        and np.array_equal(digest[period:], digest[:-period])
        for period in periods
    )


def are_mostly_repeats(results: Results, distinct: int) -> bool:
    """Return whether there are fewer distinct matches than the game's size explains.

    One round of rock-paper-scissors has nine matches however it is played, and repeating them is
    how their frequencies are measured. But d decisions allow at least 2^d matches, so finding
    under 2^(d/2), each played twice or more, means that the players and the game hardly vary.
    """
    if not len(results) or 2 * distinct > len(results) or distinct >= _ENOUGH_DISTINCT:
        return False
    length = results.decisions.sum() / len(results)
    return bool(length >= _LONG_MATCH and np.log2(distinct) < length / 2)
