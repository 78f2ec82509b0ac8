"""The user's own features and rewards, written for poke-env's `Battle`.

Import this only once poke-env is known to be installed.
"""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from poke_env.environment import SinglesEnv

from sparring.core.game import ERROR
from sparring.core.trajectory import LARGEST_REWARD
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.hosted_battle import battle_of
from sparring.support.deadline import DEFAULT_SECONDS
from sparring.support.errors import Failure
from sparring.support.loading import load_object
from sparring.support.names import Name
from sparring.support.user_calls import call


class _OnBattles:
    """Calls a function, or a method of a poke-env environment without making that environment."""

    def __init__(self, function: Callable[..., Any], title: str) -> None:
        self.title = title
        if "self" in inspect.signature(function).parameters:
            function = functools.partial(function, _stand_in(function))
        self._function = function

    def __call__(self, viewpoints: Sequence[Viewpoint]) -> list[Any]:
        """Return None for a battle in team preview, where poke-env calls nothing either."""
        battles = [None if each.previewing else battle_of(each) for each in viewpoints]
        return [
            None if battle is None else (call(self.title, DEFAULT_SECONDS, self._function, battle),)
            for battle in battles
        ]


def _stand_in(method: Any) -> Any:
    """Return an instance of a method's class whose `__init__`, which would connect, has not run."""
    owner = method.__globals__.get(method.__qualname__.rpartition(".")[0])
    kind = type("StandIn", (owner if isinstance(owner, type) else SinglesEnv,), {})
    kind.__abstractmethods__ = frozenset()  # type: ignore[attr-defined]
    instance: Any = object.__new__(kind)
    instance._reward_buffer = WeakKeyDictionary()  # For `reward_computing_helper`.
    return instance


class OwnFeatures:
    def __init__(self, name: str) -> None:
        self.function = load_object(Name("py", name.removeprefix("py:")))
        self._call = _OnBattles(self.function, f"The feature function {name}")

    def of(self, viewpoints: Sequence[Viewpoint], shape: tuple[int, ...]) -> np.ndarray:
        """Return float32 [n, size] rows, which are zero in team preview."""
        rows = np.zeros((len(viewpoints), math.prod(shape)), np.float32)
        for row, answer in enumerate(self._call(viewpoints)):
            if answer is None:
                continue
            if (values := self._checked(answer[0], viewpoints[row])).shape != shape:
                raise Failure(
                    f"{self._call.title} gave the shape {values.shape} {_when(viewpoints[row])}, "
                    f"and {shape} before. Pad it, as for fewer than four moves or a forced switch."
                )
            rows[row] = values.ravel()
        return rows

    def shape(self, viewpoint: Viewpoint) -> tuple[int, ...]:
        [(answer,)] = self._call([viewpoint])
        return self._checked(answer, viewpoint).shape

    def _checked(self, answer: Any, viewpoint: Viewpoint) -> np.ndarray:
        try:
            with np.errstate(over="ignore"):
                values = np.asarray(answer, np.float32)
        except (TypeError, ValueError):
            values = np.zeros(0, np.float32)
        if not (values.ndim and values.size):
            raise Failure(
                f"{self._call.title} returned {repr(answer)[:80]}. Return one array of numbers; "
                f"the mask of legal actions is added for you."
            )
        if not np.isfinite(values).all():
            place = int(np.isfinite(values).argmin())
            raise Failure(
                f"{self._call.title} gave {values.flat[place]} at index {place} "
                f"{_when(viewpoint)}. Return finite numbers, with 0 for what is unknown."
            )
        return values


class OwnReward:
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._call = _OnBattles(function, f"The reward {name}")

    def __call__(self, table: Any, seat: int, slots: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(table.status[slots] != ERROR)
        viewpoints, rewards = [table.viewpoint(seat, x) for x in slots[rows]], np.zeros(len(slots))
        for row, viewpoint, answer in zip(rows, viewpoints, self._call(viewpoints), strict=True):
            (value,) = answer or (0,)
            if not (
                isinstance(value, int | float | np.number) and abs(float(value)) <= LARGEST_REWARD
            ):
                raise Failure(
                    f"{self._call.title} returned {repr(value)[:80]} {_when(viewpoint)}. "
                    f"Return one number within {LARGEST_REWARD:g}."
                )
            rewards[row] = value
        return rewards


def _when(viewpoint: Viewpoint) -> str:
    return f"in turn {battle_of(viewpoint).turn}"
