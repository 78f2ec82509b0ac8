"""A trained agent as a poke-env `Player`, for any Showdown server."""

import contextlib
import functools
import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from sparring import registry
from sparring.games.pokemon.battle.viewpoint import ACTION_NAMES, Viewpoint
from sparring.games.pokemon.feature_probe import check_probe
from sparring.games.pokemon.features.encode import encoder_for
from sparring.games.pokemon.game import SPACE
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.dex import load as load_dex
from sparring.games.pokemon.showdown.formats import Format, find_format, shipped_team
from sparring.games.pokemon.showdown.pools import pack_team, read_team
from sparring.games.pokemon.simulator import reading
from sparring.games.pokemon.simulator.dex.names import FORMAT
from sparring.games.pokemon.simulator.observation import SPACE as TOKEN_SPACE
from sparring.games.pokemon.table import OWN
from sparring.players.agent import Agent
from sparring.players.search import MOST
from sparring.players.search.guide import Guide
from sparring.players.search.rollouts import RolloutSearch
from sparring.support.errors import Failure, InputError, require
from sparring.support.names import parse
from sparring.support.trust import stored_in, takes_trust

if not TYPE_CHECKING:
    require("poke_env", "pokemon")

from poke_env.battle import AbstractBattle, Battle
from poke_env.player import BattleOrder, ForfeitBattleOrder, Player, SingleBattleOrder
from poke_env.teambuilder import Teambuilder

from sparring.games.pokemon.own_functions import OwnFeatures

log = logging.getLogger(__name__)


@takes_trust
def to_poke_env(
    agent: str | os.PathLike[str] | Agent,
    battle_format: str | None = None,
    *,
    team: str | os.PathLike[str] | Teambuilder | None = None,
    seed: int | None = None,
    trust: bool = False,
    **options: Any,
) -> Player:
    """Return a poke-env `Player` that plays as `agent` does in sparring.

    The default format is the one that it was trained on. `team` is a `Teambuilder`, or a team's
    file or text, which is checked before anything connects. Other options, such as
    `server_configuration`, go to poke-env's `Player`.
    """
    name = None if isinstance(agent, Agent) else parse(agent, ["zoo"])
    searches = name is not None and "search" in name.options
    if not isinstance(agent, Agent):
        agent = registry.load(str(name.without("search")) if name and searches else agent)
    trained_on = str(agent.info.get("game"))
    if not any(space.action_names == ACTION_NAMES for space in agent.networks):
        raise InputError(
            f"{agent.name} was trained on {trained_on}, and does not fit {SPACE}. "
            f"Give an agent that was trained on Pokémon, such as zoo:pokemon."
        )
    format = find_format(battle_format or parse(trained_on).variant)
    if format.random and team is not None:
        raise InputError(f"{format.name} deals its own teams. Leave the team out.")
    builder = None if format.random else _LastTeam(_builder(team or shipped_team(format), format))
    search = None
    if name and searches:
        simulations = name.integer("search", 0, 1, MOST)
        guide = Guide(agent, registry.make_game(f"pokemon:{format.id}"))
        search = RolloutSearch(guide, simulations)
    if seed is not None:
        agent.seed(seed)
    dex = load_dex(format.mod)
    policy = _Policy(agent, _features(agent, format), search, np.random.default_rng(seed))
    return AgentPlayer(policy, dex, battle_format=format.id, team=builder, **options)


def _builder(team: str | os.PathLike[str] | Teambuilder, format: Format) -> Teambuilder:
    if isinstance(team, Teambuilder):
        return team
    is_text = isinstance(team, str) and re.search(r"[\n|]|^\s*\[\s*{", team)
    return _PackedTeam(pack_team(str(team), format) if is_text else read_team(Path(team), format))


def _features(agent: Agent, format: Format) -> Callable[[list[Viewpoint]], np.ndarray]:
    """Return what builds the observations that the agent reads in a format."""
    if format.id == FORMAT and TOKEN_SPACE in agent.networks:
        return reading.observe
    if SPACE in agent.networks:
        dex = load_dex(format.mod)
        return lambda views: encoder_for(views[0].dex if views else dex).observe(views)
    if not (space := next(iter(agent.networks))).features.startswith(OWN):
        raise InputError(f"{agent.name} plays only {FORMAT}. Train one with engine=showdown.")
    with stored_in(agent.name):
        features = OwnFeatures(space.features)
    check_probe(features, space, agent.name)
    return functools.partial(features.of, shape=space.shape)


@dataclass(frozen=True)
class _Policy:
    agent: Agent
    observe: Callable[[list[Viewpoint]], np.ndarray]
    search: RolloutSearch | None
    random: np.random.Generator

    def act(self, viewpoint: Viewpoint, memory: np.ndarray | None) -> tuple[int, np.ndarray | None]:
        """It logs what goes wrong, since to raise it would leave the battle hanging."""
        try:
            seen, legal = self.observe([viewpoint])[0], np.array(viewpoint.legal())
        except Failure as failure:
            log.error(f"Forfeiting this battle. {failure}")
            viewpoint.forfeits = True
            return 0, memory
        if self.search:
            try:
                known = reading.knowledge([viewpoint])
            except InputError as refusal:
                log.warning(f"Choosing without search. {refusal}")
            else:
                priors = self.agent.probabilities(seen[None], legal)
                keys = self.random.integers(2**63, size=1)
                actions, _ = self.search.choose(viewpoint.seat, known, priors, legal[None], keys)
                return int(actions[0]), None
        return self.agent.predict(seen, legal, memory)


@dataclass
class _Notes:
    viewpoint: Viewpoint
    received: int = 0  # How many of the battle's lines have been passed to the viewpoint.
    memory: np.ndarray | None = None


class _PackedTeam(Teambuilder):
    """A team that is sent as it is. poke-env's own reader drops fields, such as Dynamax level."""

    def __init__(self, packed: str) -> None:
        self._packed = packed

    def yield_team(self) -> str:
        return self._packed


class _LastTeam(Teambuilder):
    """Remembers the team that was sent, from which team preview's legal picks are worked out."""

    def __init__(self, builder: Teambuilder) -> None:
        self._builder = builder
        self.packed = builder.yield_team() if isinstance(builder, _PackedTeam) else None

    def yield_team(self) -> str:
        self.packed = self._builder.yield_team()
        return self.packed


class _ForgivingBattle(Battle):
    """Ignores errors in poke-env's parser, as on Illusion, after which a player would hang.

    The agent needs only the raw lines and the request, which poke-env stores before parsing.
    """

    def parse_message(self, split_message: list[str]) -> None:
        with contextlib.suppress(Exception):
            super().parse_message(split_message)

    def parse_request(self, request: dict[str, Any], strict_battle_tracking: bool = False) -> None:
        with contextlib.suppress(Exception):
            super().parse_request(request, strict_battle_tracking)


class AgentPlayer(Player):
    def __init__(self, policy: _Policy, dex: Dex, team: _LastTeam | None, **options: Any) -> None:
        self.agent, self._policy, self._dex, self._teams = policy.agent, policy, dex, team
        self._notes: WeakKeyDictionary[AbstractBattle, _Notes] = WeakKeyDictionary()
        # Compiling takes seconds, in which a connected player would miss the server's pings.
        policy.observe([])
        super().__init__(team=team, **options)

    def choose_move(self, battle: AbstractBattle) -> BattleOrder:
        choice = self._decide(battle)
        return (
            ForfeitBattleOrder() if choice == "forfeit" else SingleBattleOrder(f"/choose {choice}")
        )

    def teampreview(self, battle: AbstractBattle) -> str:
        return f"/{self._decide(battle)}"

    def _decide(self, battle: AbstractBattle) -> str:
        if battle not in self._notes:
            packed = self._teams.packed if self._teams else None
            self._notes[battle] = _Notes(Viewpoint(self._dex, self.format, packed))
        notes, lines = self._notes[battle], battle._replay_data
        viewpoint, choice = notes.viewpoint, None
        viewpoint.receive("".join("|".join(line) + "\n" for line in lines[notes.received :]))
        viewpoint.set_request(battle.last_request)
        notes.received = len(lines)
        while choice is None:  # Team preview may take several picks.
            action, notes.memory = self._policy.act(viewpoint, notes.memory)
            choice = viewpoint.choose(action)
        return choice

    async def _create_battle(self, split_message: list[str]) -> AbstractBattle:
        battle = await super()._create_battle(split_message)
        battle.__class__ = _ForgivingBattle
        return battle
