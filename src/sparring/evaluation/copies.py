"""Noticing when many matches are only a few, played again and again."""

import numpy as np

from sparring.core.results import Results

_FEWEST_REPEATS = 10  # Fewer identical matches of a tiny game can be chance.
_PLENTY = 100  # So many distinct matches are a real sample, however often each came up.
_LONG = 6  # Decisions in a match, from which on repeats are not in the game's nature.
_LONGEST_CYCLE = 64  # Of the seats and a game's variants, which take turns by the match's number.


def digests(results: Results, seats: np.ndarray) -> np.ndarray:
    """Return a hash of each match: the player's seat, the actions, the result and the figures."""
    figures = np.hstack([results.returns, results.outcomes, results.stats, seats[:, None]])
    digest = np.zeros(len(results), np.uint64)
    for column in (*results.fingerprints.T, *(figures + 0.0).view(np.uint64).T):
        digest = (digest ^ column) * np.uint64(0xBF58476D1CE4E5B9)
        digest ^= digest >> np.uint64(29)
    return digest


def is_fixed(results: Results, digest: np.ndarray) -> bool:
    """Return whether nothing is random: the same few matches come round again, in order."""
    long = len(results) and results.decisions.sum() / len(results) >= _LONG
    fewest = 1 if long else _FEWEST_REPEATS - 1
    cycles = range(1, min(_LONGEST_CYCLE, len(digest) // 2) + 1)
    # In a longer cycle, a rare event among equal matches could pass for a part of it.
    return any(
        len(digest) - cycle >= (fewest if cycle <= 2 else max(cycle, _FEWEST_REPEATS))
        and digest[0] == digest[cycle]
        and np.array_equal(digest[cycle:], digest[:-cycle])
        for cycle in cycles
    )


def are_copies(results: Results, distinct: int) -> bool:
    """Return whether there are fewer distinct matches than the game's size explains.

    One round of rock-paper-scissors has nine matches however it is played, and repeating them is
    how their frequencies are measured. But d decisions allow at least 2^d matches, so finding
    under 2^(d/2), each played twice or more, means that the players and the game hardly vary.
    """
    if not len(results) or 2 * distinct > len(results) or distinct >= _PLENTY:
        return False
    length = results.decisions.sum() / len(results)
    return bool(length >= _LONG and np.log2(distinct) < length / 2)
