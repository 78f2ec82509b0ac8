"""The forms in which a payoff table is written. `payoffs.py` reads a file with them.

Errors raised here continue a sentence that begins with the file's name.
"""

from dataclasses import dataclass

import numpy as np

from sparring.support.errors import InputError

MAX_ACTIONS = 256
Line = tuple[int, list[str]]  # A line's number, and its cells.


@dataclass(frozen=True)
class Payoffs:
    values: np.ndarray  # float64 [rows, columns, 2]: the row seat's payoff, then the column's.
    actions: tuple[tuple[str, ...], tuple[str, ...]]


def numbers(count: int, first: int = 0) -> list[str]:
    """Return the names of actions that have none."""
    return list(map(str, range(first, first + count)))


def check_size(rows: int, columns: int) -> None:
    if not (1 <= rows <= MAX_ACTIONS and 1 <= columns <= MAX_ACTIONS):
        raise InputError(
            f"has {rows} rows and {columns} columns of payoffs; "
            f"each seat needs 1 to {MAX_ACTIONS} actions."
        )


def too_large(what: str) -> InputError:
    return InputError(f"has too many {what}; a seat may have {MAX_ACTIONS} actions.")
