"""A trained agent as a poke-env `Player`, for any Showdown server."""

import contextlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from sparring import registry
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.features.encode import encoder_for
from sparring.games.pokemon.game import SPACE
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.dex import load as load_dex
from sparring.games.pokemon.showdown.formats import find_format, shipped_team
from sparring.games.pokemon.showdown.pools import read_team
from sparring.games.pokemon.simulator import reading
from sparring.games.pokemon.simulator.dex.names import FORMAT
from sparring.games.pokemon.simulator.observation import SPACE as TOKEN_SPACE
from sparring.players.agent import Agent
from sparring.players.search import FEWEST, MOST, SearchPlayer
from sparring.support.errors import InputError, require
from sparring.support.names import parse
from sparring.support.trust import takes_trust

if not TYPE_CHECKING:
    require("poke_env", "pokemon")

from poke_env.battle import AbstractBattle, Battle
from poke_env.player import BattleOrder, Player, SingleBattleOrder
from poke_env.teambuilder import Teambuilder

log = logging.getLogger(__name__)


@takes_trust
def to_poke_env(
    agent: str | os.PathLike[str] | Agent,
    battle_format: str | None = None,
    *,
    team: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    trust: bool = False,
    **options: Any,
) -> Player:
    """Return a poke-env `Player` that plays as `agent` does in sparring.

    The default format is the one that it was trained on. `team` is a team file, checked before
    anything connects. Other options, such as `server_configuration`, go to poke-env's `Player`.
    """
    name = None if isinstance(agent, Agent) else parse(agent, ["zoo"])
    searches = name is not None and "search" in name.options
    if not isinstance(agent, Agent):
        agent = registry.load(str(name.without("search")) if name and searches else agent)
    trained_on = str(agent.info.get("game"))
    if not {SPACE, TOKEN_SPACE} & agent.networks.keys():
        raise InputError(
            f"{agent.name} was trained on {trained_on}, and does not fit {SPACE}. "
            f"Give an agent that was trained on Pokémon, such as zoo:pokemon."
        )
    format = find_format(battle_format or parse(trained_on).variant)
    if format.random and team is not None:
        raise InputError(f"{format.name} deals its own teams. Leave the team out.")
    packed = None if format.random else read_team(Path(team or shipped_team(format)), format)
    search = None
    tokens = format.id == FORMAT and TOKEN_SPACE in agent.networks
    if not tokens and SPACE not in agent.networks:
        raise InputError(f"{agent.name} plays only {FORMAT}. Train one with engine=showdown.")
    if name and searches:
        simulations = name.integer("search", 0, FEWEST, MOST)
        search = SearchPlayer(agent, registry.make_game(f"pokemon:{format.id}"), simulations)
    if seed is not None:
        agent.seed(seed)
    policy = _Policy(agent, tokens, search, np.random.default_rng(seed))
    return AgentPlayer(
        policy, load_dex(format.mod), battle_format=format.id, team=packed, **options
    )


@dataclass(frozen=True)
class _Policy:
    agent: Agent
    tokens: bool  # Whether it reads the compiled engine's features.
    search: SearchPlayer | None
    random: np.random.Generator

    def observe(self, dex: Dex, viewpoints: list[Viewpoint]) -> np.ndarray:
        return reading.observe(viewpoints) if self.tokens else encoder_for(dex).observe(viewpoints)

    def act(self, viewpoint: Viewpoint, memory: np.ndarray | None) -> tuple[int, np.ndarray | None]:
        seen, legal = self.observe(viewpoint.dex, [viewpoint])[0], np.array(viewpoint.legal())
        if self.search:
            try:
                known = reading.knowledge([viewpoint])
            except InputError as refusal:  # To raise it here would leave the battle hanging.
                log.warning(f"Choosing without search. {refusal}")
            else:
                prior, key = self.agent.probabilities(seen, legal), self.random.integers(2**63)
                return self.search.choose(viewpoint.seat, known, prior, legal, int(key)), None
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
    def __init__(self, policy: _Policy, dex: Dex, team: str | None, **options: Any) -> None:
        self.agent, self._policy, self._dex, self._packed = policy.agent, policy, dex, team
        self._notes: WeakKeyDictionary[AbstractBattle, _Notes] = WeakKeyDictionary()
        # Compiling takes seconds, in which a connected player would miss the server's pings.
        policy.observe(dex, [])
        super().__init__(team=_PackedTeam(team) if team else None, **options)

    def choose_move(self, battle: AbstractBattle) -> BattleOrder:
        return SingleBattleOrder(f"/choose {self._decide(battle)}")

    def teampreview(self, battle: AbstractBattle) -> str:
        return f"/{self._decide(battle)}"

    def _decide(self, battle: AbstractBattle) -> str:
        if battle not in self._notes:
            self._notes[battle] = _Notes(Viewpoint(self._dex, self.format, self._packed))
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
