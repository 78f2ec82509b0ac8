"""A trained agent as a poke-env `Player`, for any Showdown server."""

import contextlib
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
from sparring.players.agent import Agent
from sparring.support.errors import InputError, require
from sparring.support.names import parse
from sparring.support.trust import takes_trust

if not TYPE_CHECKING:
    require("poke_env", "pokemon")

from poke_env.battle import AbstractBattle, Battle
from poke_env.player import BattleOrder, Player, SingleBattleOrder
from poke_env.teambuilder import Teambuilder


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
    agent = agent if isinstance(agent, Agent) else registry.load(agent)
    trained_on = str(agent.info.get("game"))
    if SPACE not in agent.networks:
        raise InputError(
            f"{agent.name} was trained on {trained_on}, and does not fit {SPACE}. "
            f"Give an agent that was trained on Pokémon, such as zoo:pokemon."
        )
    if seed is not None:
        agent.seed(seed)
    format = find_format(battle_format or parse(trained_on).variant)
    if format.random and team is not None:
        raise InputError(f"{format.name} deals its own teams. Leave the team out.")
    packed = None if format.random else read_team(Path(team or shipped_team(format)), format)
    return AgentPlayer(agent, load_dex(format.mod), battle_format=format.id, team=packed, **options)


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
    def __init__(self, agent: Agent, dex: Dex, team: str | None, **options: Any) -> None:
        self.agent, self._dex, self._packed = agent, dex, team
        self._notes: WeakKeyDictionary[AbstractBattle, _Notes] = WeakKeyDictionary()
        # Compiling takes seconds, in which a connected player would miss the server's pings.
        encoder_for(dex).observe([])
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
            observation = encoder_for(viewpoint.dex).observe([viewpoint])[0]
            action, notes.memory = self.agent.predict(observation, viewpoint.legal(), notes.memory)
            choice = viewpoint.choose(action)
        return choice

    async def _create_battle(self, split_message: list[str]) -> AbstractBattle:
        battle = await super()._create_battle(split_message)
        battle.__class__ = _ForgivingBattle
        return battle
