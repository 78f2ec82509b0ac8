"""Reading a `SimpleGame`'s attributes and signatures, and saying what it lacks."""

import copy
import inspect
from typing import Any

import numpy as np

from sparring.core.game import MAX_SEATS
from sparring.support.deadline import DEFAULT_SECONDS
from sparring.support.errors import InputError, describe
from sparring.support.names import Name

_REQUIRED = {
    "reset": "`def reset(self, rng)`, which begins a match and sets `self.turn`",
    "observe": "`def observe(self, seat)`, which returns what that seat sees, as a list of numbers",
    "step": "`def step(self, action)`, which returns None, or each seat's payoff at the end",
}
# Each method's parameters, and how many of them it must take.
_PARAMETERS = {
    "reset": (("rng",), 0),
    "observe": (("seat",), 0),
    "step": (("action", "rng"), 1),
    "legal": (("seat",), 0),
    "text": (("seat",), 0),
    "redraw": (("seat", "rng"), 2),
    "symmetries": (("seat",), 0),
}
_MEANINGS = {"rng": "rng", "seed": "seed", "seat": "seat", "player": "seat", "action": "action"}
_OTHER_NAMES_OF_LEGAL = ("legal_actions", "legal_moves", "action_mask", "action_masks")


class Rules:
    """A game before its `reset`. Each match begins with a copy of `template`."""

    def __init__(self, name: Name, given: Any) -> None:
        self.name = str(name)
        self._check_members(given)
        try:
            self.template = copy.deepcopy(given)
        except Exception as error:
            raise InputError(
                f"{name} cannot be copied ({describe(error)}), and each match is a copy. Keep "
                f"open files and the like outside its attributes."
            ) from error
        self.seats = getattr(given, "seats", MAX_SEATS)
        if not _is_count(self.seats) or self.seats > MAX_SEATS:
            raise InputError(f"{name} has seats = {self.seats!r}. Write 1 or 2.")
        self.action_names = self._action_names(given.actions)
        self.actions = len(self.action_names) or int(given.actions)
        self.max_steps = getattr(given, "max_steps", None)
        if "max_steps" in name.options:
            self.max_steps = name.integer("max_steps", 1, 1)
        if self.max_steps is not None and not _is_count(self.max_steps):
            raise InputError(f"{name} has max_steps = {self.max_steps!r}. Write a whole number.")
        self.timeout = name.number("timeout", getattr(given, "timeout", DEFAULT_SECONDS), 0)
        # How many arguments each of its methods takes.
        self.takes = {
            method: self._arguments(method, getattr(given, method))
            for method in _PARAMETERS
            if callable(getattr(given, method, None))
        }
        self.shapes: dict[int, tuple[int, ...]] = {}  # By seat: that of its first observation.

    def _check_members(self, given: Any) -> None:
        missing = [how for x, how in _REQUIRED.items() if not callable(getattr(given, x, None))]
        if not hasattr(given, "actions"):
            missing.insert(0, "`actions = N` in the class, the number of its actions")
        if missing:
            raise InputError(f"{self.name} is not yet a whole game. Add {'; and '.join(missing)}.")
        if callable(getattr(given, "legal", None)):
            return
        if other := next((x for x in ("legal", *_OTHER_NAMES_OF_LEGAL) if hasattr(given, x)), ""):
            raise InputError(
                f"{self.name} has `{other}` but no method legal(), so every action would be "
                f"allowed. Add `def legal(self)`, which returns True or False for each action."
            )

    def _action_names(self, actions: Any) -> tuple[str, ...]:
        if _is_count(actions):
            return ()
        if isinstance(actions, list | tuple) and {type(action) for action in actions} == {str}:
            return tuple(actions)
        raise InputError(
            f"{self.name} has actions = {repr(actions)[:80]}. Write their number, as in "
            f"`actions = 2`, or their names, as in `actions = ('pass', 'bet')`. Either way step() "
            f"gets a number from 0."
        )

    def _arguments(self, method: str, function: Any) -> int:
        names, fewest = _PARAMETERS[method]
        signature = inspect.signature(function)
        for count in range(len(names), fewest - 1, -1):
            try:
                bound = signature.bind(*names[:count])
            except TypeError:
                continue
            meant = (_is_for(signature.parameters[own], x) for own, x in bound.arguments.items())
            if all(meant):
                return count
        raise InputError(
            f"{self.name} has {method}{signature}, which sparring cannot call. Write "
            f"`def {method}(self, {', '.join(names)})`."
        )


def _is_for(parameter: inspect.Parameter, argument: str) -> bool:
    """A parameter such as `seed` or `verbose=False` is meant for something else."""
    if parameter.name in _MEANINGS:
        return _MEANINGS[parameter.name] == argument
    return parameter.default is parameter.empty or argument == "action"


def _is_count(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value > 0)
