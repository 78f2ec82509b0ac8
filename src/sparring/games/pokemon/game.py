"""The game: a format, its teams and its turn limit."""

import importlib
import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from importlib import metadata
from types import MappingProxyType
from typing import Any

import numpy as np

from sparring.core.abilities import ForwardModel
from sparring.core.game import DEFAULT_VIEW, Game, Space
from sparring.core.player import Player
from sparring.core.seeds import uniforms
from sparring.games.pokemon.battle.viewpoint import ACTION_NAMES, ACTIONS
from sparring.games.pokemon.compiled_game import NETWORK, CompiledGame
from sparring.games.pokemon.features.facts import FACTS
from sparring.games.pokemon.features.records import BLOCKS, VERSION
from sparring.games.pokemon.replay_page import replay_page
from sparring.games.pokemon.showdown import dex, engine
from sparring.games.pokemon.showdown.formats import find_format, shipped_team
from sparring.games.pokemon.showdown.pools import Pool, read_pools
from sparring.games.pokemon.simulator import observation
from sparring.games.pokemon.simulator.dex.names import FORMAT
from sparring.games.pokemon.table import GENERAL, MOST_TURNS, TOKENS, PokemonTable
from sparring.support.errors import InputError, require, unknown
from sparring.support.names import Name

SPACE = Space(
    VERSION,
    (sum(math.prod(shape) for _, shape in BLOCKS),),
    (ACTIONS,),
    BLOCKS,
    ACTION_NAMES,
)
_BOTS = {"max-damage": "MaxBasePowerPlayer", "heuristics": "SimpleHeuristicsPlayer"}
# A step costs far more to play than to learn from, and only a battle's end is rewarded.
_DEFAULTS: dict[str, Any] = {
    **{"network": "scorer", "hidden": (64, 128), "steps": 500_000},
    **{"slots": 128, "rollout": 32, "minibatch": 256, "discount": 0.99, "evaluate_matches": 100},
}
_DEFAULTS_BY_ALGO: dict[str, dict[str, Any]] = {
    "clone": {"steps": 50_000, "rollout": 16, "epochs": 3},
    "ppo": {"learning_rate": 1e-3, "epochs": 3, "lam": 0.8},
    "a2c": {"rollout": 8, "minibatch": 2**20},
    "dqn": {"steps": 100_000, "slots": 64, "rollout": 16, "buffer": 50_000, "n_step": 5},
}


def _version() -> str:
    """The bots change between poke-env's releases, so its version is part of every result."""
    try:
        return f"1, Showdown {engine.VERSION}, poke-env {metadata.version('poke-env')}"
    except metadata.PackageNotFoundError:
        return f"1, Showdown {engine.VERSION}"


def _told_apart(first: Pool, second: Pool) -> tuple[Pool, Pool]:
    """Rename different teams that share a name, so that their results are never added up."""
    clashes = {name for name in first if second.get(name, first[name]) != first[name]}
    first, second = (
        {f"{name} (seat {seat})" if name in clashes else name: pool[name] for name in pool}
        for seat, pool in enumerate((first, second))
    )
    return first, second


class PokemonGame(Game):
    version = _version()
    stats = ("turns",)
    facts = MappingProxyType(FACTS)
    bots = MappingProxyType(
        {
            "max-damage": "poke-env's MaxBasePowerPlayer: the move with the highest base power.",
            "heuristics": "poke-env's SimpleHeuristicsPlayer: weighs types, stats and hazards.",
        }
    )
    slots, winnable = 128, True
    replay_page = staticmethod(replay_page)
    quick_learner = "dqn"  # For a reward search's short runs: it needs the fewest battles.

    def __init__(self, name: Name) -> None:
        name.allow("team", "opponent_team", "turns", "shortcuts", "engine", "features")
        self.turns = name.integer("turns", MOST_TURNS, 1, MOST_TURNS)
        self.format = find_format(name.variant or "gen9randombattle")
        self.shortcuts = name.flag("shortcuts", True) and self.format.official
        self.name = str(replace(name, variant=self.format.id))
        self._name = replace(name, variant=self.format.id)
        self.features = name.choice("features", (GENERAL, TOKENS), GENERAL)
        if self.format.id == FORMAT:
            self.views = (DEFAULT_VIEW, TOKENS if self.features == GENERAL else GENERAL)
        elif self.features == TOKENS:
            raise InputError(f"features={TOKENS} is for {FORMAT} alone. Leave features= out.")
        pools = self._read_pools(name.options)
        packed = [sorted(pool.values()) for pool in pools]
        self.player_seat = 0 if pools and packed[0] != packed[1] else None
        # A deal draws from each seat's pool, or else has `teams`, where None is a random team.
        self.pools = _told_apart(*pools) if any(len(pool) > 1 for pool in pools) else None
        self.teams: tuple[str | None, str | None] = (None, None)
        if pools and not self.pools:
            self.teams = (packed[0][0], packed[1][0])
        self.rules = (
            f"A Pokémon singles battle in the format {self.format.name}. Each turn both sides "
            f"choose at once: a move, or a switch to another Pokémon. Switches come first, then "
            f"moves by priority and speed. You win when all of the opponent's Pokémon have fainted."
        )

    @property
    def dex(self) -> dex.Dex:
        return dex.load(self.format.mod)

    def _read_pools(self, options: Mapping[str, str]) -> list[Pool]:
        if self.format.random:
            if "team" in options or "opponent_team" in options:
                raise InputError(
                    f"{self.format.name} deals its own teams. Leave the team out, "
                    f"or choose a format that takes one, such as gen9ou."
                )
            return []
        own = options["team"] if "team" in options else shipped_team(self.format)
        return read_pools([own, options.get("opponent_team", own)], self.format)

    def team_names(self, seeds: np.ndarray) -> np.ndarray | None:
        """Return the name of each seat's team in these deals, [n, 2], if teams are drawn."""
        if not self.pools:
            return None
        columns = [
            np.array([*pool], object)[(uniforms(seeds, seat) * len(pool)).astype(np.int64)]
            for seat, pool in enumerate(self.pools)
        ]
        return np.stack(columns, axis=1)

    def packed_teams(self, seeds: np.ndarray) -> list[tuple[str | None, str | None]]:
        """Return both seats' teams in each of these deals."""
        if not self.pools or (names := self.team_names(seeds)) is None:
            return [self.teams] * len(seeds)
        return [(self.pools[0][first], self.pools[1][second]) for first, second in names]

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return observation.SPACE if self.features_in(view) == TOKENS else SPACE

    def features_in(self, view: str) -> str:
        return self.features if view == DEFAULT_VIEW else view

    def training_variants(self) -> list[tuple[str, bool]]:
        if self.format.id != FORMAT or "features" in self._name.options:
            return []
        tokens = replace(self._name, options={**self._name.options, "features": TOKENS})
        compiled = [] if "engine" in self._name.options else [(str(self._compiled()), True)]
        return [*compiled, (str(tokens), False)]

    def forward_model(self) -> ForwardModel:
        if self.format.id != FORMAT:
            raise InputError(f"{self.name} has no forward model; of Pokémon, only {FORMAT} has.")
        return CompiledGame(self._compiled()).forward_model()

    def _compiled(self) -> Name:
        kept = self._name.without("engine", "features", "shortcuts")
        return replace(kept, options={"engine": "compiled", **kept.options})

    def open(self, slots: int) -> PokemonTable:
        return PokemonTable(self, slots)

    def bot(self, name: Name) -> Player:
        name.allow()
        if (word := name.variant.lower()) not in _BOTS:
            raise unknown("Pokémon bot", name.variant, _BOTS)
        kind = getattr(require("poke_env.player", "pokemon"), _BOTS[word])
        hosting = importlib.import_module("sparring.games.pokemon.hosting")
        # poke-env warns of each line that it does not know, which no user can act on.
        options = {"log_level": logging.ERROR}
        return hosting.HostedPlayer(f"bot:{word}", kind, self.format.id, options)

    def worst_return(self, seat: int) -> float:
        return -1.0

    def defaults(self, algo: str) -> Mapping[str, Any]:
        return (
            _DEFAULTS
            | _DEFAULTS_BY_ALGO.get(algo, {})
            | (NETWORK if self.features == TOKENS else {})
        )
