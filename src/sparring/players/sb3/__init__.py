"""Stable-Baselines3's and sb3-contrib's models as players: `sb3:FILE.zip`, or the object."""

from typing import Any

from sparring.core.game import Game
from sparring.core.player import Player
from sparring.storage.sb3_files import STATISTICS
from sparring.support.errors import require
from sparring.support.names import Name

OPTIONS = ("greedy", "masks", STATISTICS)
PACKAGES = ("stable_baselines3", "sb3_contrib")


def is_model(thing: Any) -> bool:
    """Return whether this is one of the libraries' algorithms or policies, importing neither."""
    ours = (kind for kind in type(thing).__mro__ if kind.__module__.startswith(PACKAGES))
    return any(kind.__name__ in ("BaseAlgorithm", "BasePolicy") for kind in ours)


def make(name: Name, game: Game) -> Player:
    require("stable_baselines3", "sb3")
    from sparring.players.sb3 import loading, player

    name.allow(*OPTIONS)
    return player.ModelPlayer(name, loading.from_file(name), game)


def of_model(model: Any, game: Game, name: Name | None = None) -> Player:
    from sparring.players.sb3 import loading, player

    name = name or Name("sb3", type(model).__name__)
    return player.ModelPlayer(name, loading.from_object(model, name), game)
