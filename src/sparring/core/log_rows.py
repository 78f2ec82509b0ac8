"""A recorder's per-row work, compiled. Its log has a row for each decision and each ending."""

import numpy as np

from sparring.core.game import ERROR, RUNNING
from sparring.support.compiled import jit
from sparring.support.memory import prefetch_row

_NONE = -1


@jit(inline="always")
def _links(slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each slot's first row, and for each row the next of its slot."""
    count = 0
    for slot in slots:
        count = max(count, slot + 1)
    firsts, nexts = np.full(count, _NONE), np.empty(len(slots), np.int64)
    for row in range(len(slots) - 1, -1, -1):
        nexts[row], firsts[slots[row]] = firsts[slots[row]], row
    return firsts, nexts


@jit
def sequences(slots: np.ndarray, status: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the complete decisions slot by slot, and the row that follows each.

    Also returns which of them end a sequence, and the decisions whose sequel is still to come.
    """
    firsts, nexts = _links(slots)
    steps, following, last, kept = np.empty((4, len(slots)), np.int64)
    count = ends = waiting = 0
    for row in firsts:
        while row != _NONE:
            after = nexts[row]
            # The decision before an error has no known consequence; it becomes a tail.
            if status[row] == RUNNING and after != _NONE and status[after] != ERROR:
                steps[count], following[count] = row, after
                count += 1
            elif count and following[count - 1] == row:
                last[ends] = count - 1
                ends += 1
            if status[row] == RUNNING and after == _NONE:
                kept[waiting] = row
                waiting += 1
            row = after
    return steps[:count], following[:count], last[:ends], kept[:waiting]


@jit
def successions(slots: np.ndarray, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that another of their match follows, and those others."""
    nexts = _links(slots)[1]
    before, count = np.empty(len(slots), np.int64), 0
    for row in range(len(slots)):
        before[count] = row
        count += nexts[row] != _NONE and matches[nexts[row]] == matches[row]
    return before[:count], nexts[before[:count]]


@jit
def places(first: np.ndarray, count: int) -> np.ndarray:
    """Return a place for each of `count` rows: the `first` in their order, then the others."""
    found, free = np.full(count, _NONE), len(first)
    for place in range(len(first)):
        found[first[place]] = place
    for row in range(count):
        if found[row] == _NONE:
            found[row] = free
            free += 1
    return found


@jit
def scatter(rows: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    assert rows.shape[1] == out.shape[1]
    for row in range(len(rows)):
        prefetch_row(out, places[min(row + 8, len(rows) - 1)], min(out.strides[0], 256))
        source, target = rows[row], out[places[row]]
        for column in range(len(source)):
            target[column] = source[column]
