"""The user's own game, by `py:MODULE:ATTR` or as an object."""

import copy
import functools
import sys
from typing import Any

import gymnasium

from sparring.core.game import Game
from sparring.games.adapters.chance import repeatable
from sparring.games.adapters.environments import OLD_API, OWN_OPTIONS, build, keywords, timeout
from sparring.games.adapters.guarded import GuardedGame
from sparring.games.adapters.gym import GymGame
from sparring.games.adapters.pettingzoo import PettingZooGame
from sparring.support.errors import InputError
from sparring.support.loading import load_object
from sparring.support.names import Name


def make(name: Name) -> Game:
    """Return a `Game` or a Gymnasium or PettingZoo environment, or what makes one, as a game."""
    found = build(name, lambda: load_object(name))
    if isinstance(found, Game) or not callable(found):
        name.allow(*OWN_OPTIONS)
        # Each slot needs an environment of its own.
        factory: Any = functools.partial(copy.deepcopy, found)
        sample = found if isinstance(found, Game) else build(name, factory)
    else:
        factory = repeatable(functools.partial(found, **keywords(name)))
        sample = build(name, factory)

    if isinstance(sample, Game):
        if "max_steps" in name.options:
            raise InputError("max_steps= is for environments; a Game sets its own time limit.")
        return GuardedGame(sample, str(name), timeout(name))
    if isinstance(sample, gymnasium.Env):
        return build(name, lambda: GymGame(name, factory, sample)).guarded()
    pettingzoo = sys.modules.get("pettingzoo")
    if pettingzoo and isinstance(sample, pettingzoo.AECEnv | pettingzoo.ParallelEnv):
        return build(name, lambda: PettingZooGame(name, factory, sample)).guarded()
    if any(kind.__module__.partition(".")[0] == "gym" for kind in type(sample).__mro__):
        raise InputError(f"{name} {OLD_API}. Derive it from gymnasium.Env, and not gym.Env.")
    raise InputError(
        f"{name} gives {repr(sample)[:80]}, which is not a game. Name a sparring.Game or a "
        f"Gymnasium or PettingZoo environment, or a class or function that makes one."
    )


def guard(game: Game) -> Game:
    return GuardedGame(game)
