"""Connect Four on bitboards.

A board is two int64s, each with one seat's discs. The cell in column c and row r, counted from
the bottom, is bit 7c + r. The seventh bit of each column stays empty, so no line wraps round.
"""

import numpy as np

from sparring.core.game import OVER, RUNNING
from sparring.support.compiled import jit

COLUMNS, ROWS, PLANES = 7, 6, 8
STRIDE = ROWS + 1
_BOTTOM = sum(1 << STRIDE * column for column in range(COLUMNS))
_COLUMN = (1 << ROWS) - 1
_FULL = _BOTTOM * _COLUMN
_DIRECTIONS = (1, STRIDE - 1, STRIDE, STRIDE + 1)


@jit
def playable(taken: int) -> int:
    """Return the lowest empty cell of each column."""
    return (taken + _BOTTOM) & _FULL


@jit
def threats(discs: int, taken: int) -> int:
    """Return the empty cells that would give these discs a line of four."""
    cells = 0
    for step in _DIRECTIONS:
        before, after = discs << step, discs >> step
        cells |= before & (discs << 2 * step) & ((discs << 3 * step) | after)
        cells |= after & (discs >> 2 * step) & ((discs >> 3 * step) | before)
    return cells & _FULL & ~taken


@jit
def threes(discs: int, taken: int) -> int:
    """Return the empty cells of the lines that hold two of these discs and no others."""
    cells, empty = 0, _FULL & ~taken
    for step in _DIRECTIONS:
        free = discs | empty
        pairs = free & (free >> step)
        a, b, c, d = discs, discs >> step, discs >> 2 * step, discs >> 3 * step
        firsts = pairs & (pairs >> 2 * step) & ((a | b) & (c | d) | a & b | c & d)
        cells |= firsts | firsts << step | firsts << 2 * step | firsts << 3 * step
    return cells & empty


@jit
def lines(discs: int) -> int:
    """Return the discs that are in a line of four."""
    cells = 0
    for step in _DIRECTIONS:
        pairs = discs & (discs >> step)
        firsts = pairs & (pairs >> 2 * step)
        cells |= firsts | firsts << step | firsts << 2 * step | firsts << 3 * step
    return cells


@jit
def drop(boards: np.ndarray, slots: np.ndarray, seat: int, actions: np.ndarray) -> None:
    for row, slot in enumerate(slots):
        taken = boards[slot, 0] | boards[slot, 1]
        boards[slot, seat] |= playable(taken) & (_COLUMN << STRIDE * actions[row, 0])


@jit
def to_move(taken: int) -> int:
    for shift in (32, 16, 8, 4, 2, 1):
        taken ^= taken >> shift
    return taken & 1


@jit
def advance(
    boards: np.ndarray,
    status: np.ndarray,
    waiting: np.ndarray,
    returns: np.ndarray,
    outcomes: np.ndarray,
) -> None:
    for slot in range(len(status)):
        if status[slot] != RUNNING or waiting[slot, 0] or waiting[slot, 1]:
            continue
        taken = boards[slot, 0] | boards[slot, 1]
        seat = to_move(taken)
        if lines(boards[slot, 1 - seat]):
            status[slot] = OVER
            returns[slot, seat] = outcomes[slot, seat] = -1
            returns[slot, 1 - seat] = outcomes[slot, 1 - seat] = 1
        elif taken == _FULL:
            status[slot] = OVER
        else:
            waiting[slot, seat] = True


@jit
def legal(boards: np.ndarray, slots: np.ndarray, seat: int) -> np.ndarray:
    mask = np.empty((len(slots), COLUMNS), np.bool_)
    for row, slot in enumerate(slots):
        taken = boards[slot, 0] | boards[slot, 1]
        cells = playable(taken) if to_move(taken) == seat else 0
        for column in range(COLUMNS):
            mask[row, column] = (cells >> STRIDE * column) & _COLUMN != 0
    return mask


@jit
def observe(boards: np.ndarray, slots: np.ndarray, seat: int) -> np.ndarray:
    """Return planes of [COLUMNS, ROWS]: own discs and the other's, own threats and the other's,
    the playable cells (in the fifth plane for seat 0, and in the sixth for seat 1), and the cells
    that would make a threat for this seat and for the other.
    """
    planes = np.empty((len(slots), PLANES * COLUMNS * ROWS), np.float32)
    for row, slot in enumerate(slots):
        own, other = boards[slot, seat], boards[slot, 1 - seat]
        taken = own | other
        free = playable(taken)
        sets = (
            own,
            other,
            threats(own, taken),
            threats(other, taken),
            free * (1 - seat),
            free * seat,
            threes(own, taken),
            threes(other, taken),
        )
        place = np.uint64(0)
        for cells in sets:
            for column in range(COLUMNS):
                for height in range(ROWS):
                    planes[row, place] = (cells >> STRIDE * column + height) & 1
                    place += np.uint64(1)
    return planes


def grid(cells: int) -> np.ndarray:
    """Return a set of cells as bool [ROWS, COLUMNS], with the top row first."""
    return (cells >> STRIDE * np.arange(COLUMNS) + np.arange(ROWS)[::-1, None]) & 1 == 1
