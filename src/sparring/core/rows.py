"""The arena's per-row bookkeeping, compiled so that it needs no Python loop over matches."""

import numpy as np

from sparring.core.game import RUNNING
from sparring.core.seeds import mix
from sparring.support.compiled import jit


@jit
def group(
    status: np.ndarray,
    waiting: np.ndarray,
    pending: np.ndarray,
    lineups: np.ndarray,
    keys: np.ndarray,
    decisions: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gather the rows that must be asked, by seat and player.

    Returns their slots, their keys, and a (seat, player, start, stop) row for each group.
    """
    count, seats = waiting.shape
    slots, row_keys = np.empty(count * seats, np.int64), np.empty(count * seats, np.uint64)
    groups, left = np.empty((count * seats, 4), np.int64), np.empty(count, np.int64)
    filled = found = 0
    for seat in range(seats):
        remaining = 0
        for slot in range(count):
            if status[slot] == RUNNING and waiting[slot, seat] and not pending[slot, seat]:
                left[remaining] = slot
                remaining += 1
        while remaining:
            player, start, others = lineups[left[0], seat], filled, 0
            for i in range(remaining):
                slot = left[i]
                if lineups[slot, seat] == player:
                    slots[filled] = slot
                    row_keys[filled] = mix(keys[slot, seat], decisions[slot, seat])
                    filled += 1
                else:
                    left[others] = slot
                    others += 1
            remaining = others
            groups[found, 0], groups[found, 1] = seat, player
            groups[found, 2], groups[found, 3] = start, filled
            found += 1
    return slots, row_keys, groups[:found]


@jit
def first_illegal(actions: np.ndarray, legal: np.ndarray, sizes: np.ndarray, start: int) -> int:
    """Return the first row from `start` on whose action its mask forbids, or -1."""
    for row in range(start, len(actions)):
        offset = 0
        for part in range(len(sizes)):
            action = actions[row, part]
            if not (0 <= action < sizes[part] and legal[row, offset + action]):
                return row
            offset += sizes[part]
    return -1


@jit
def commit(
    slots: np.ndarray,
    seat: int,
    actions: np.ndarray,
    waiting: np.ndarray,
    decisions: np.ndarray,
    fingerprints: np.ndarray,
) -> int:
    """Count these decisions as made, and return how many were a seat's first."""
    firsts = 0
    for row in range(len(slots)):
        slot = slots[row]
        waiting[slot, seat] = False
        firsts += decisions[slot, seat] == 0
        decisions[slot, seat] += 1
        for part in range(actions.shape[1]):
            fingerprints[slot, seat] = mix(fingerprints[slot, seat], actions[row, part])
    return firsts
