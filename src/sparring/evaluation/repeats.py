"""Noticing when many matches are only a few, played again and again."""

import numpy as np

from sparring.core.results import Results

_MIN_REPEATS = 10  # In a tiny game, fewer identical matches can be a coincidence.
_ENOUGH_DISTINCT = 100  # So many distinct matches are a real sample, however often each came up.
_LONG_MATCH = 6  # With this many decisions, a random match is unlikely to occur twice.
_MAX_PERIOD = 64  # Seats and a game's variants alternate by match number, so repeats are periodic.


class Repeats:
    """Takes finished matches in the order of their numbers, and keeps a hash of each."""

    def __init__(self) -> None:
        self.matches = self._decisions = 0
        self._digests, self._latest = bytearray(), np.zeros(0, np.uint64)
        self._periods = list(range(1, _MAX_PERIOD + 1))  # Those that no match has broken so far.

    def add(self, results: Results, seats: np.ndarray) -> None:
        digests = _digests(results, seats)
        self._digests += digests.tobytes()
        self.matches += len(results)
        self._decisions += int(results.decisions.sum())
        series = np.append(self._latest, digests)
        self._periods = [p for p in self._periods if np.array_equal(series[p:], series[:-p])]
        self._latest = series[-_MAX_PERIOD:]

    def count_distinct(self) -> int:
        digests = np.frombuffer(self._digests, np.uint64)
        digests.sort()  # In place, where `np.unique` would take several times their memory.
        return int(np.count_nonzero(digests[1:] != digests[:-1])) + bool(self.matches)

    def are_periodic(self) -> bool:
        """Return whether the same matches keep coming round, as they do if nothing is random."""
        fewest = 1 if self._length >= _LONG_MATCH else _MIN_REPEATS - 1
        # Long periods need more repeats, or a rare random event could pass for part of the pattern.
        return any(
            self.matches - period >= max(period, fewest if period <= 2 else _MIN_REPEATS)
            for period in self._periods
        )

    def are_most(self, distinct: int) -> bool:
        """Return whether there are fewer distinct matches than the game's size explains.

        One round of rock-paper-scissors has nine matches however it is played, and repeating them
        is how their frequencies are measured. But d decisions allow at least 2^d matches, so
        finding under 2^(d/2), each played twice or more, means that players and game hardly vary.
        """
        if 2 * distinct > self.matches or distinct >= _ENOUGH_DISTINCT:
            return False
        return bool(self._length >= _LONG_MATCH and np.log2(distinct) < self._length / 2)

    @property
    def _length(self) -> float:
        return self._decisions / max(self.matches, 1)


def _digests(results: Results, seats: np.ndarray) -> np.ndarray:
    """Return a hash of each match: the player's seat, the actions, the result and statistics."""
    columns = np.hstack([results.returns, results.outcomes, results.stats, seats[:, None]])
    digest = np.zeros(len(results), np.uint64)
    for column in (*results.fingerprints.T, *(columns + 0.0).view(np.uint64).T):
        digest = (digest ^ column) * np.uint64(0xBF58476D1CE4E5B9)
        digest ^= digest >> np.uint64(29)
    return digest
