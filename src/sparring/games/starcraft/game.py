"""The game: a map, two races, and perhaps the built-in bot."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW, Game, Space
from sparring.core.player import Player, Turn
from sparring.games.starcraft import playback
from sparring.games.starcraft.builds import WORKERS
from sparring.games.starcraft.catalogue import VOCABULARY
from sparring.games.starcraft.describe import SEAT_STATS
from sparring.games.starcraft.features import make_space
from sparring.games.starcraft.library import DOWNLOADS, installation
from sparring.games.starcraft.options import DIFFICULTIES, RACES, Options, find_difficulty
from sparring.games.starcraft.strategies import winners
from sparring.games.starcraft.table import StarCraftTable
from sparring.games.strategy import Strategy
from sparring.support.errors import InputError, unknown
from sparring.support.names import Name

# Nothing here is tuned. A slot is a copy of the game, and a match takes minutes.
_DEFAULTS: dict[str, Any] = {
    **{"network": "rts", "hidden": (256, 256), "memory": 256, "channels": (16, 32)},
    **{"rollout": 128, "minibatch": 64, "learning_rate": 3e-4, "discount": 1.0},
    **{"evaluate_matches": 4, "final_matches": 10, "table_matches": 4, "table_players": 8},
}

OLDEST_BUILD = 70154  # That of version 4.7.1, and of 4.7.0.


class StarCraftGame(Game):
    facts = MappingProxyType({"game_loops": "Game loops so far, 22.4 to a second.", **SEAT_STATS})
    bots = MappingProxyType(
        {
            **dict.fromkeys(DIFFICULTIES, "The built-in bot at this difficulty, in seat 1."),
            "replay": "The recorded players in playback=, as a teacher for --algo clone.",
        }
    )
    views = (DEFAULT_VIEW, playback.VIEW, *DIFFICULTIES)
    slots = 2
    rules = (
        "StarCraft II, one against one. Gather minerals and gas, build a base and an army, and "
        "destroy all of the opponent's buildings. A match that reaches its time limit is a draw."
    )

    def __init__(self, name: Name) -> None:
        self.options = options = Options(name)
        self.name = str(replace(name, variant=str(options.map)))
        self.scored, self.winnable = options.solo, None if options.solo else True
        self.seats = 1 if options.solo or options.difficulty else 2
        suffixes = [""] if self.seats == 1 else ["_seat0", "_seat1"]
        self.stats = ("game_loops", *(stat + suffix for suffix in suffixes for stat in SEAT_STATS))
        self.strategies = self._strategies()
        self.bonuses = (
            *(VOCABULARY.bonuses if self.strategies and options.follow else ()),
            *(["score"] if options.score else []),
        )
        self._space = make_space(options.controls)

    def _strategies(self) -> Mapping[str, Sequence[Strategy]]:
        """Return the strategies that a seat may be given, by its race."""
        options = self.options
        if options.build_order is not None:
            units = [name for name in VOCABULARY.units if name not in WORKERS]
            return dict.fromkeys(RACES, (Strategy.parse(options.build_order, units),))
        if not options.replays:
            return {}
        found, races = winners(options.replays), set(options.races[: self.seats])
        if not found.keys() & (RACES if "random" in races else races):
            raise InputError(
                f"{options.replays} has no match that a {' or '.join(sorted(races))} player won, "
                f"and strategies come from winners. Add some, or choose another race."
            )
        return found

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return self._space

    def check(self) -> None:
        config, sc2_map = installation(), self.options.sc2_map
        if config.version.build_version < OLDEST_BUILD:
            raise InputError(
                f"The newest StarCraft II in {config.data_dir} has the build "
                f"{config.version.build_version}, which lacks the general Move, Patrol and Hold "
                f"commands. Install version 4.7.1 or later, from {DOWNLOADS}."
            )
        try:
            sc2_map.data(config)
        except (OSError, ValueError) as error:
            raise InputError(
                f"The map {sc2_map.name} is not installed. Get {sc2_map.path} from "
                f"{sc2_map.download or DOWNLOADS}, and put it in {config.data_dir}/Maps."
            ) from error

    def open(self, slots: int) -> StarCraftTable:
        self.check()
        return StarCraftTable(self, slots)

    def bot(self, name: Name) -> Player:
        name.allow()
        if name.variant.lower() != "replay":
            try:
                return BuiltIn(find_difficulty(name.variant))
            except InputError:
                raise unknown("StarCraft II bot", name.variant, self.bots) from None
        if not (self.options.playback and self.options.difficulty):
            raise InputError(
                f"bot:replay needs replays, and a built-in bot to measure the clone against. "
                f"Name the game as starcraft:{self.options.map},playback=FOLDER,difficulty=easy"
            )
        playback.playable(self.options)
        return playback.RecordedPlayer()

    def worst_return(self, seat: int) -> float | None:
        return None if self.scored else -1.0

    def defaults(self, algo: str) -> Mapping[str, Any]:
        return {**_DEFAULTS, "slots": self.slots}  # A learner's own default may be hundreds.


class BuiltIn(Player):
    """The game plays this seat by itself."""

    def __init__(self, difficulty: str) -> None:
        self.name, self.view = f"bot:{difficulty}", difficulty

    def check(self, game: Game, seat: int) -> None:
        super().check(game, seat)
        if seat != 1:
            raise InputError(
                f"{self.name} takes seat 1 only, opposite an agent or `random`: "
                f"pysc2 runs no match without one. Name such a player."
            )

    def act(self, turn: Turn) -> np.ndarray:
        raise AssertionError("the game never asks its own bot")
