"""The user's own game, by `py:MODULE:ATTR` or as an object."""

import copy
import functools
import sys
from typing import Any

import gymnasium

from sparring.core.game import Game
from sparring.games.adapters.chance import repeatable
from sparring.games.adapters.environments import (
    OLD_API,
    OWN_OPTIONS,
    build,
    keywords,
    name_of,
    timeout,
)
from sparring.games.adapters.guarded import GuardedGame
from sparring.games.adapters.gym import GymGame
from sparring.games.adapters.pettingzoo import PettingZooGame
from sparring.games.adapters.simple import SimpleGame
from sparring.games.adapters.simple.game import AdaptedGame
from sparring.support.errors import InputError, describe
from sparring.support.loading import load_object
from sparring.support.names import Name


def make(name: Name) -> Game:
    return _open(name, build(name, lambda: load_object(name)))


def from_object(given: Any) -> Game:
    """Return what `py:` would give for an environment, or for a class or function."""
    name = name_of(given)
    made = build(name, repeatable(given)) if callable(given) else given
    game: GuardedGame | AdaptedGame
    if isinstance(made, Game):
        game = GuardedGame(made)
    elif _is_simple(made):
        game = _open(name, made)
    else:
        _check_environment(name, made)
        # `lambda: env` gives one environment every time, so that is copied like any instance.
        fresh = callable(given) and _makes_new_ones(name, given, made)
        game = _open(name, given if fresh else made)
    game.made_from = given
    return game


def _makes_new_ones(name: Name, factory: Any, first: Any) -> bool:
    second = build(name, repeatable(factory))
    if second.unwrapped is first.unwrapped:
        return False
    first.close()
    second.close()
    return True


def _open(name: Name, found: Any) -> GuardedGame | AdaptedGame:
    """Return a `Game`, a `SimpleGame` or an environment, or what makes one, as a game."""
    if isinstance(found, Game) or not callable(found):
        name.allow(*OWN_OPTIONS)
        factory: Any = functools.partial(_copy, name, found)
        sample = found if isinstance(found, Game) or _is_simple(found) else build(name, factory)
    else:
        factory = repeatable(functools.partial(found, **keywords(name)))
        sample = build(name, factory)

    if isinstance(sample, Game):
        if "max_steps" in name.options:
            raise InputError("max_steps= is for environments; a Game sets its own time limit.")
        return GuardedGame(sample, str(name), timeout(name))
    if _is_simple(sample):
        return build(name, lambda: AdaptedGame(name, sample))
    _check_environment(name, sample)
    kind = GymGame if isinstance(sample, gymnasium.Env) else PettingZooGame
    return build(name, lambda: kind(name, factory, sample)).guarded()


def _copy(name: Name, environment: Any) -> Any:
    try:
        return copy.deepcopy(environment)
    except Exception as error:
        raise InputError(
            f"Each match needs an environment of its own, and {name} cannot be copied "
            f"({describe(error)}). Give a class or function that makes a new one."
        ) from error


def _is_environment(sample: Any) -> bool:
    pettingzoo = sys.modules.get("pettingzoo")
    theirs = (pettingzoo.AECEnv, pettingzoo.ParallelEnv) if pettingzoo else ()
    return isinstance(sample, (gymnasium.Env, *theirs))


def _is_old_gym(sample: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "gym" for kind in type(sample).__mro__)


def _is_simple(sample: Any) -> bool:
    """A plain class with `reset` and `step` is taken for a `SimpleGame`, and told what it lacks."""
    if isinstance(sample, SimpleGame):
        return True
    if _is_environment(sample) or _is_old_gym(sample) or hasattr(sample, "action_space"):
        return False
    return hasattr(sample, "reset") and hasattr(sample, "step")


def _check_environment(name: Name, sample: Any) -> None:
    if _is_environment(sample):
        return
    if _is_old_gym(sample):
        raise InputError(f"{name} {OLD_API}. Derive it from gymnasium.Env, and not gym.Env.")
    if hasattr(sample, "action_space") and hasattr(sample, "step"):
        raise InputError(
            f"{name} has an action_space, but is no Gymnasium or PettingZoo environment. Derive "
            f"it from gymnasium.Env, pettingzoo.AECEnv or pettingzoo.ParallelEnv."
        )
    raise InputError(
        f"{name} gives {repr(sample)[:80]}, which is not a game. Name a sparring.SimpleGame, a "
        f"sparring.Game or a Gymnasium or PettingZoo environment, or a class or function that "
        f"makes one."
    )
