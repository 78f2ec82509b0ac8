"""The class that a user derives a game from."""

from collections.abc import Callable, Sequence
from typing import Any

PAID = "_sparring_paid"  # Where `pay` leaves its rewards until the step is over.


class SimpleGame:
    """One match in plain Python. Keep all of it in attributes: it is copied with `deepcopy`.

        reset(rng)         Begins a match, and sets `turn`. `rng` is a NumPy Generator.
        observe(seat)      Returns what that seat sees, as numbers of one shape.
        step(action)       Returns None, or each seat's payoff at the end. It may take `rng` too.
        legal()            Optional: returns True or False for each action. It may take `seat`.
        text(seat)         Optional: returns what that seat sees, in words.
        redraw(seat, rng)  Optional: draws afresh what that seat cannot see, for a search.

    Where `turn` is "both", the seats choose at once, and `step` gets the pair of their actions.
    """

    actions: int | Sequence[str]  # How many there are, or their names.
    turn: int | str
    seats: int = 2
    max_steps: int | None = None  # A match that lasts so long is cut off, as a draw.
    perfect_information: bool = False  # True lets a search read the whole state, unchecked.

    # Their parameters vary from game to game, so no signature is fixed here.
    reset: Callable[..., Any]
    observe: Callable[..., Any]
    step: Callable[..., Any]

    def pay(self, *rewards: float) -> None:
        """Give each seat a reward in the middle of a match, as in `self.pay(1, -1)`."""
        vars(self).setdefault(PAID, []).append(rewards[0] if len(rewards) == 1 else rewards)
