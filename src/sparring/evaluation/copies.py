"""Noticing when many matches are only a few, played again and again."""

import numpy as np

from sparring.core.results import Results

_FEWEST_REPEATS = 10  # Fewer identical matches of a tiny game can be chance.
_PLENTY = 100  # So many distinct matches are a real sample, however often each came up.
_LONG = 6  # Decisions in a match, from which on repeats are not in the game's nature.


def count_distinct(results: Results, seats: np.ndarray) -> int:
    """Return how many matches differ in the player's seat, an action, a result or a figure."""
    figures = np.hstack([results.returns, results.outcomes, results.stats, seats[:, None]])
    digest = np.zeros(len(results), np.uint64)
    for column in (*results.fingerprints.T, *(figures + 0.0).view(np.uint64).T):
        digest = (digest ^ column) * np.uint64(0xBF58476D1CE4E5B9)
        digest ^= digest >> np.uint64(29)
    digest.sort()
    return int(np.count_nonzero(digest[1:] != digest[:-1])) + bool(len(digest))


def are_copies(results: Results, seats: np.ndarray, distinct: int) -> bool:
    """Return whether there are fewer distinct matches than the game's size explains.

    One round of rock-paper-scissors has nine matches however it is played, and repeating them is
    how their frequencies are measured. But d decisions allow at least 2^d matches, so finding
    under 2^(d/2), each played twice or more, means that the players and the game hardly vary.
    """
    if not len(results) or 2 * distinct > len(results) or distinct >= _PLENTY:
        return False
    length = results.decisions.sum() / len(results)
    if length >= _LONG and np.log2(distinct) < length / 2:
        return True
    one_a_seat = distinct == np.count_nonzero(np.bincount(seats))
    return bool(one_a_seat and len(results) >= _FEWEST_REPEATS)
