"""Finds the equal rows of a batch. Small games have few situations, so each is computed once."""

import numpy as np

from sparring.support.compiled import jit

_SAMPLE = 64  # Unless a quarter of so many first rows are repeats, the search is given up.
_LONGEST = 256  # Wider observations hardly ever repeat.
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=_LONGEST, dtype=np.uint32) | 1


@jit
def distinct(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows and each row's place among them, or `inputs` and no places."""
    (count, width), unchanged = inputs.shape, (inputs, np.empty(0, np.int64))
    if count < 2 * _SAMPLE or width > _LONGEST:
        return unchanged
    words, bits = inputs.view(np.uint32), 8
    while 1 << bits < 2 * count:
        bits += 1
    table, places = np.zeros(1 << bits, np.int32), np.empty(count, np.int64)
    rows, found = np.empty((count, width), np.uint32), 0
    for row in range(count):
        if row == _SAMPLE and 4 * found > 3 * _SAMPLE:
            return unchanged
        own = words[row]
        cell = np.int64(_hash(own) >> np.uint64(64 - bits))
        while table[cell] and not _equal(own, rows[table[cell] - 1]):
            cell = (cell + 1) & (len(table) - 1)
        if not table[cell]:
            for column in range(width):
                rows[found, column] = own[column]
            found += 1
            table[cell] = found
        places[row] = table[cell] - 1
    return rows[:found].view(np.float32), places


@jit
def spread(outputs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """From a row for each distinct input to a row for each input."""
    if not len(places):
        return outputs
    rows = np.empty((len(places), outputs.shape[1]), np.float32)
    for row in range(len(places)):
        source, target = outputs[places[row]], rows[row]
        for column in range(len(source)):
            target[column] = source[column]
    return rows


@jit
def summed(gradient: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """From a row for each input to their sum for each of `count` distinct ones."""
    if not len(places):
        return gradient
    sums = np.zeros((count, gradient.shape[1]), np.float32)
    for row in range(len(places)):
        source, target = gradient[row], sums[places[row]]
        for column in range(len(source)):
            target[column] += source[column]
    return sums


@jit(inline="always")
def _hash(words: np.ndarray) -> np.uint64:
    total = np.uint32(0)
    for i in range(len(words)):  # Simple numbers have only their highest bits set.
        total = np.uint32(total + (words[i] ^ words[i] >> np.uint32(20)) * _MULTIPLIERS[i])
    return np.uint64(total) * np.uint64(0x9E3779B97F4A7C15)


@jit(inline="always")
def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    difference = np.uint32(0)
    for i in range(len(first)):
        difference = np.uint32(difference | first[i] ^ second[i])
    return difference == 0
