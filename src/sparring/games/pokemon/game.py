"""The game: a format, its teams and its turn limit."""

import importlib
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import metadata
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.abilities import ForwardModel
from sparring.core.game import DEFAULT_VIEW, Game, Space
from sparring.core.player import Player
from sparring.core.seeds import uniforms
from sparring.core.trajectory import Extra
from sparring.games.pokemon import feature_probe, text
from sparring.games.pokemon.battle.viewpoint import ACTION_NAMES, ACTIONS
from sparring.games.pokemon.compiled_game import NETWORK, CompiledGame
from sparring.games.pokemon.features import details
from sparring.games.pokemon.features.facts import FACTS
from sparring.games.pokemon.features.records import BLOCKS, VERSION
from sparring.games.pokemon.replay_page import replay_page
from sparring.games.pokemon.showdown import dex, engine
from sparring.games.pokemon.showdown.formats import find_format, shipped_team
from sparring.games.pokemon.showdown.pools import Pool, read_pools
from sparring.games.pokemon.simulator import observation
from sparring.games.pokemon.simulator.dex.names import FORMAT
from sparring.games.pokemon.table import GENERAL, MOST_TURNS, OWN, TOKENS, PokemonTable
from sparring.support.errors import Failure, InputError, require, unknown
from sparring.support.names import Name
from sparring.support.privacy import without_home

if TYPE_CHECKING:
    from sparring.games.pokemon.own_functions import OwnFeatures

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
# The user's features are of any size and scale.
_OWN_NETWORK = {"network": "mlp", "hidden": (128, 128), "normalise": True}
_WHAT_AGENTS_SEE = (
    " The agent sees the field, each known Pokémon's HP, status, stats and match-ups, and each of "
    "its moves' type effect, estimated damage and speed order."
)
_SPACES: dict[tuple[Any, str, str], Space] = {}  # Of those, by function, its name and the game.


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


def _own_functions() -> Any:
    require("poke_env", "pokemon")
    return importlib.import_module("sparring.games.pokemon.own_functions")


class PokemonGame(Game):
    version = _version()
    stats = ("turns",)
    facts = MappingProxyType(FACTS)
    details = MappingProxyType(details.DETAILS)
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
        name.allow("team", "opponent_team", "turns", "shortcuts", "engine", "features", "detail")
        self.detail = name.choice("detail", text.DETAILS, text.NORMAL)
        self.turns = name.integer("turns", MOST_TURNS, 1, MOST_TURNS)
        self.format = find_format(name.variant or "gen9randombattle")
        self.shortcuts = name.flag("shortcuts", True) and self.format.official
        self.name = str(replace(name, variant=self.format.id))
        self._name = replace(name, variant=self.format.id)
        self.features = name.options.get("features", "")
        if not self.features.startswith(OWN):
            self.features = name.choice(
                "features", (GENERAL, TOKENS, f"{OWN}MODULE:FUNCTION"), GENERAL
            )
        built_in = (GENERAL, TOKENS) if self.format.id == FORMAT else (GENERAL,)
        if self.features == TOKENS and TOKENS not in built_in:
            raise InputError(f"features={TOKENS} is for {FORMAT} alone. Leave features= out.")
        self.views = (DEFAULT_VIEW, *(view for view in built_in if view != self.features))
        self._own: dict[str, tuple[OwnFeatures, Space]] = {}
        pools = self._read_pools(name.options)
        packed = [sorted(pool.values()) for pool in pools]
        self.player_seat = 0 if pools and packed[0] != packed[1] else None
        # A deal draws from each seat's pool, or else has `teams`, where None is a random team.
        self.pools = _told_apart(*pools) if any(len(pool) > 1 for pool in pools) else None
        self.teams: tuple[str | None, str | None] = (None, None)
        if pools and not self.pools:
            self.teams = (packed[0][0], packed[1][0])
        self.rules = text.rules(self.format, self.detail)
        # For a reward's author, who need not know how to read the text view.
        self.rules_for_rewards = self.rules.partition("\n")[0]
        if not self.features.startswith(OWN):
            self.rules_for_rewards += _WHAT_AGENTS_SEE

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
        if (features := self.features_in(view)).startswith(OWN):
            return self.own_features(features)[1]
        return observation.SPACE if features == TOKENS else SPACE

    def view_of(self, space: Space) -> str | None:
        own = space.features.startswith(OWN) and space.action_names == ACTION_NAMES
        return self.own_features(space.features)[1].features if own else None

    def check_features(self, space: Space, view: str, agent: str) -> None:
        if (name := self.features_in(view)).startswith(OWN):
            feature_probe.check_probe(self.own_features(name)[0], space, agent)

    def own_features(self, name: str) -> "tuple[OwnFeatures, Space]":
        """Return the user's features of this name, which become one of the game's views."""
        if name not in self._own:
            features = _own_functions().OwnFeatures(name)
            if (key := (features.function, name, self.name)) not in _SPACES:
                _SPACES[key] = self._own_space(features, name)
            self._own[name] = features, _SPACES[key]
            self.views = (*self.views, name)
        return self._own[name]

    def battle_reward(self, function: Callable[..., Any], name: str) -> Extra:
        reward: Extra = _own_functions().OwnReward(function, name)
        return reward

    def detail_column(self, names: Sequence[str]) -> Extra:
        return partial(details.column, names)

    def _own_space(self, features: "OwnFeatures", name: str) -> Space:
        mod, own = self.format.mod, self.format.id
        sent = feature_probe.opening(self, DEFAULT_VIEW if self.features == GENERAL else GENERAL)
        try:
            shape = features.shape(next(feature_probe.replayed(mod, own, sent)))
        except Failure as error:
            raise InputError(str(error)) from error
        probe = ""
        if not self.format.random:  # The agent is given the user's teams only if nothing else fits.
            public = PokemonGame(Name(self._name.kind, f"gen{self.dex.gen}randombattle"))
            battle = (
                public.format.mod,
                public.format.id,
                feature_probe.opening(public, DEFAULT_VIEW),
            )
            probe = feature_probe.make_probe(features, shape, *battle)
        probe = probe or feature_probe.make_probe(features, shape, mod, own, sent)
        return Space(without_home(name), shape, (ACTIONS,), action_names=ACTION_NAMES, probe=probe)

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
        kept = self._name.without("engine", "features", "shortcuts", "detail")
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
            | (_OWN_NETWORK if self.features.startswith(OWN) else {})
        )
