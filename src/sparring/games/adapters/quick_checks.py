"""A guard's checks at every step, compiled. They say only whether a closer look is needed."""

import numpy as np

from sparring.core.game import IDLE, OVER, RUNNING, TIME_LIMIT
from sparring.support.compiled import jit


@jit
def all_finite(values: np.ndarray) -> bool:
    flat, finite = values.ravel(), True
    for i in range(len(flat)):
        finite &= abs(flat[i]) < np.inf
    return finite


@jit
def count_decisions(slots: np.ndarray, decisions: np.ndarray, stalled_calls: np.ndarray) -> None:
    for slot in slots:
        decisions[slot] += 1
        stalled_calls[slot] = 0


@jit
def any_idle(slots: np.ndarray, status: np.ndarray) -> bool:
    idle = False
    for slot in slots:
        idle |= status[slot] == IDLE
    return idle


@jit
def in_order(
    status: np.ndarray,
    waiting: np.ndarray,
    returns: np.ndarray,
    outcomes: np.ndarray,
    decisions: np.ndarray,
    most: float,
    live: np.ndarray,
) -> bool:
    """Return whether every match waits for a seat or has ended well. If so, update `live`."""
    last, good = waiting.shape[1] - 1, all_finite(returns)
    for slot in range(len(status)):
        if status[slot] == RUNNING:
            good &= (waiting[slot, 0] | waiting[slot, last]) & (decisions[slot] <= most)
        elif live[slot]:
            good &= status[slot] == OVER or status[slot] == TIME_LIMIT
            good &= -1 <= outcomes[slot, 0] <= 1 and -1 <= outcomes[slot, last] <= 1
    for slot in range(len(status) if good else 0):
        live[slot] = status[slot] == RUNNING
    return good
