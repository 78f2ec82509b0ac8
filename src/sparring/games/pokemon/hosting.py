"""Plays any poke-env `Player` on our table, by telling it what a server would.

Import this only once poke-env is known to be installed.
"""

import asyncio
import inspect
import logging
import random
from collections.abc import Mapping
from typing import Any
from unittest import mock

import numpy as np
from poke_env.concurrency import POKE_LOOP
from poke_env.data import GenData
from poke_env.ps_client import PSClient

from sparring.core.errors import InputError, describe
from sparring.core.game import Game
from sparring.core.player import Forfeit, RowPlayer, Turn
from sparring.games.pokemon.hosted_battle import HostedBattle
from sparring.games.pokemon.knowledge import read_details, to_id
from sparring.games.pokemon.table import PokemonTable
from sparring.games.pokemon.viewpoint import FIRST_GIMMICK, FIRST_SWITCH, MOVES, Viewpoint

TRIES = 10  # A server asks again after an illegal order; in the end the player forfeits.
_NOT_EVENTS = frozenset({"error", "bigerror", "t:"})

log = logging.getLogger(__name__)


class _SilentClient(PSClient):
    """A client that never connects, even for a player that insists on listening."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["start_listening"] = False
        super().__init__(*arguments, **options)

    async def send_message(self, *arguments: Any, **options: Any) -> None:
        pass


class HostedPlayer(RowPlayer):
    """One instance of `kind` plays every match, as it would on a server."""

    def __init__(
        self, name: str, kind: type, format_id: str, options: Mapping[str, Any] | None = None
    ) -> None:
        self.name = name
        self._recipe = (name, kind, format_id, options)
        options, parameters = dict(options or {}), inspect.signature(kind).parameters
        if "battle_format" in parameters or any(
            p.kind == p.VAR_KEYWORD for p in parameters.values()
        ):
            options["battle_format"] = format_id
        try:
            with mock.patch("poke_env.player.player.PSClient", _SilentClient):
                self.player = kind(**options)
        except Exception as error:
            raise InputError(
                f"Cannot make {name}: {describe(error)}. "
                f"Give its arguments as options, as in poke-env:MODULE:CLASS,depth=2."
            ) from error
        self.player._format = format_id
        self._gen, self._battles = GenData.from_format(format_id).gen, 0

    def __reduce__(self) -> tuple[Any, ...]:
        return HostedPlayer, self._recipe  # A poke-env player holds an event loop.

    def check(self, game: Game, seat: int) -> None:
        if not game.name.startswith("pokemon:"):
            raise InputError(f"{self.name} plays only Pokémon, not {game.name}.")

    def act(self, turn: Turn) -> np.ndarray:
        # poke-env's players draw from the global generators, which `choose` seeds.
        states = random.getstate(), np.random.get_state()
        try:
            return super().act(turn)
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])

    def choose(self, turn: Turn, row: int) -> int:
        assert isinstance(turn.table, PokemonTable)
        notes, key = turn.notes(row), int(turn.keys[row])
        if "battle" not in notes:
            self._begin(notes, turn.table.viewpoint(turn.seat, turn.slots[row]))
        viewpoint, battle = notes["viewpoint"], notes["battle"]
        if viewpoint.picks:
            return next(pick for pick in notes["order"] if turn.legal[row, pick])
        self._tell(notes)
        battle.parse_request(viewpoint.request)
        random.seed(key)
        np.random.seed(key >> 32)
        if viewpoint.previewing:
            battle.teampreview_team = list(battle.team.values())
            places = self._preview(battle, turn.legal[row])
            notes["order"] = [FIRST_SWITCH + place - 1 for place in (*places, *range(1, 7))]
            return next(pick for pick in notes["order"] if turn.legal[row, pick])
        legal = viewpoint.legal()
        for _ in range(TRIES):
            order = _awaited(self.player.choose_move(battle)).message
            viewpoint.forfeits = order == "/forfeit"
            if viewpoint.forfeits or order == "/choose default":
                return legal.index(True)
            if (action := read_order(order, viewpoint)) is not None and legal[action]:
                return action
        notes["illegal_orders"] = 1
        raise Forfeit(f"it gave {TRIES} illegal orders in a row, the last {order!r}")

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        if battle := notes.get("battle"):
            try:
                if outcome is not None:
                    self._tell(notes)
                    if not battle.finished and outcome < 0:  # It has forfeited.
                        battle.won_by("its opponent")
                    elif not battle.finished:  # At the turn limit.
                        battle.tied()
                    self.player._battle_finished_callback(battle)
            except Exception as error:
                log.warning("%s failed after a battle: %s", self.name, describe(error))
            self.player.battles.pop(battle.battle_tag, None)  # Or memory would grow without end.
        return {key: notes[key] for key in ("illegal_orders",) if key in notes}

    def _preview(self, battle: HostedBattle, legal: np.ndarray) -> list[int]:
        """Return the places that the player names. As on a server, the rest follow in order."""
        for _ in range(TRIES):
            order = _awaited(self.player.teampreview(battle))
            places = [int(c) for c in order if c in "123456"]
            if "default" in order or any(legal[FIRST_SWITCH + place - 1] for place in places):
                return places
        raise Forfeit(f"it gave {TRIES} illegal team orders in a row, the last {order!r}")

    def _begin(self, notes: dict[str, Any], viewpoint: Viewpoint) -> None:
        self._battles += 1
        tag = f"battle-{self.player.format}-{self._battles}"
        battle = HostedBattle(tag, f"Player {viewpoint.seat + 1}", self.player.logger, self._gen)
        self.player.battles[tag] = battle
        notes.update(viewpoint=viewpoint, battle=battle, heard=0)

    def _tell(self, notes: dict[str, Any]) -> None:
        told, battle = notes["viewpoint"].told, notes["battle"]
        for line in "".join(told[notes["heard"] :]).split("\n"):
            parts = line.split("|")
            if len(parts) < 2 or parts[1] in _NOT_EVENTS:
                continue
            if parts[1] == "win":
                battle.won_by(parts[2])
            elif parts[1] == "tie":
                battle.tied()
            else:
                battle.parse_message(parts)
        notes["heard"] = len(told)


def read_order(order: str, viewpoint: Viewpoint) -> int | None:
    """Return the action that an order such as `/choose move surf dynamax` means, if any."""
    kind, _, what = order.removeprefix("/choose ").partition(" ")
    if kind == "switch":
        for place, member in enumerate(viewpoint.team):
            if what.lower() in (member["ident"][4:].lower(), str(place + 1)):
                return FIRST_SWITCH + place
        species = [read_details(member["details"])[0] for member in viewpoint.team]
        return FIRST_SWITCH + species.index(to_id(what)) if to_id(what) in species else None
    move, _, gimmick = what.partition(" ")
    move = "hiddenpower" if move.startswith("hiddenpower") else move
    for place, option in enumerate(viewpoint.options.get("moves", ())[:MOVES]):
        if kind == "move" and move in (option["id"], str(place + 1)):
            if not gimmick or (gimmick == "dynamax" and viewpoint.dynamaxed):
                return place
            return FIRST_GIMMICK + place if gimmick == viewpoint.gimmick else None
    return None


def _awaited(answer: Any) -> Any:
    if not inspect.isawaitable(answer):
        return answer

    async def wait() -> Any:
        return await answer

    return asyncio.run_coroutine_threadsafe(wait(), POKE_LOOP).result()
