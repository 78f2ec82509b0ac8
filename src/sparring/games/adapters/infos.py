"""The numbers in an environment's `info`, as statistics and as facts for a reward."""

import keyword
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sparring.core.arena import Arena
from sparring.core.game import Game
from sparring.core.player import Player, Turn
from sparring.core.results import FixedSchedule, Matches

_TRIAL_MATCHES, _TRIAL_DECISIONS = 4, 1000
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_NOT_STATISTICS = ("outcome", "TimeLimit.truncated")  # These say how a match ended.


def numbers_in(info: Mapping[Any, Any]) -> dict[str, float]:
    return {
        key: float(value)
        for key, value in info.items()
        if isinstance(value, _NUMBERS) and isinstance(key, str) and key not in _NOT_STATISTICS
    }


class InfoFacts(Mapping[str, str]):
    """An environment does not declare its keys, so a few random matches find them, when asked."""

    def __init__(self, make_game: Callable[[], Game]) -> None:
        self._make_game = make_game

    def __getitem__(self, name: str) -> str:
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    @cached_property
    def _found(self) -> dict[str, str]:
        game, numbers = self._make_game(), np.arange(_TRIAL_MATCHES)
        matches = Matches(numbers, numbers, np.zeros((len(numbers), game.seats), np.int64))
        schedule = FixedSchedule([_Uniform()], matches)
        with Arena(game, schedule, seed=0, slots=1, max_steps=_TRIAL_DECISIONS) as arena:
            names = {name for info in arena.play().infos.flat for name in info or ()}
        return {
            name: f"The latest info[{name!r}], or 0 before the first."
            for name in sorted(names)
            if name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("_")
        }


class _Uniform(Player):
    def act(self, turn: Turn) -> np.ndarray:
        masks = np.split(turn.legal, np.cumsum(turn.space.actions)[:-1], axis=1)
        sums = [mask.cumsum(axis=1) for mask in masks]
        drawn = [x <= turn.uniform(part)[:, None] * x[:, -1:] for part, x in enumerate(sums)]
        return np.stack([part.sum(axis=1) for part in drawn], axis=1)
