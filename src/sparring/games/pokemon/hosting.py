"""Plays any poke-env `Player` on our table, by sending it the messages that a server would.

Import this only once poke-env is known to be installed.
"""

import asyncio
import inspect
import logging
import random
from collections import deque
from collections.abc import Mapping
from typing import Any
from unittest import mock

import numpy as np
from poke_env.concurrency import POKE_LOOP
from poke_env.ps_client import PSClient

from sparring.core.game import Game
from sparring.core.player import Forfeit, RowPlayer, Turn
from sparring.games.pokemon.battle.orders import TRIES, read_order, read_team_order
from sparring.games.pokemon.battle.viewpoint import FIRST_SWITCH, Viewpoint
from sparring.games.pokemon.hosted_battle import Feed, HostedBattle
from sparring.games.pokemon.hosted_history import note_finished
from sparring.games.pokemon.table import PokemonTable
from sparring.support.errors import InputError, describe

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
        self._arguments = (name, kind, format_id, options)
        options, parameters = dict(options or {}), inspect.signature(kind).parameters
        takes_any_keyword = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
        if "battle_format" in parameters or takes_any_keyword:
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
        self.player.random_teampreview, self._shuffled = self._shuffle, ""
        self._battles, self._whole = 0, deque[str]()

    def __reduce__(self) -> tuple[Any, ...]:
        return HostedPlayer, self._arguments  # A poke-env player holds an event loop.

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
            return FIRST_SWITCH + notes["order"][len(viewpoint.picks)]
        notes["feed"].send_all(viewpoint)
        random.seed(key)
        np.random.seed(key >> 32)
        if viewpoint.previewing:
            battle.teampreview_team = list(battle.team.values())
            notes["order"] = self._preview(battle, viewpoint)
            return FIRST_SWITCH + notes["order"][0]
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
            if outcome is None:  # A failed match is in nobody's record.
                self.player.battles.pop(battle.battle_tag, None)
            else:
                self._finish(notes, outcome)
        return {key: notes[key] for key in ("illegal_orders",) if key in notes}

    def _finish(self, notes: dict[str, Any], outcome: int) -> None:
        battle = notes["battle"]
        try:
            try:
                notes["feed"].send_lines(notes["viewpoint"])
            finally:  # No protocol line announces our turn limit, or a forfeit for illegal orders.
                if not battle.finished and outcome:
                    battle.won_by(battle.player_username if outcome > 0 else "its opponent")
                elif not battle.finished:
                    battle.tied()
            self.player._battle_finished_callback(battle)
        except Exception as error:
            log.warning("%s failed after a battle: %s", self.name, describe(error))
        note_finished(self.player.battles, self._whole, battle.battle_tag)

    def _preview(self, battle: HostedBattle, viewpoint: Viewpoint) -> list[int]:
        """Return the places that the player brings, in its order."""
        for _ in range(TRIES):
            order = _awaited(self.player.teampreview(battle))
            if (places := read_team_order(order, viewpoint)) is not None:
                return places
            if order is self._shuffled:  # poke-env's shuffle knows nothing of the format's rules.
                places = random.choice(viewpoint.selections)
                return random.sample(places, len(places))
        raise Forfeit(
            f"it gave {TRIES} team orders in a row that the format forbids, the last {order!r}"
        )

    def _shuffle(self, battle: HostedBattle) -> str:
        """Wraps poke-env's `random_teampreview`, so that `_preview` can recognise its result."""
        self._shuffled = type(self.player).random_teampreview(self.player, battle)
        return self._shuffled

    def _begin(self, notes: dict[str, Any], viewpoint: Viewpoint) -> None:
        self._battles += 1
        tag = f"battle-{self.player.format}-{self._battles}"
        feed = Feed(viewpoint, tag, self.player.logger)
        self.player.battles[tag] = feed.battle
        notes.update(viewpoint=viewpoint, feed=feed, battle=feed.battle)


def _awaited(answer: Any) -> Any:
    if not inspect.isawaitable(answer):
        return answer

    async def wait() -> Any:
        return await answer

    return asyncio.run_coroutine_threadsafe(wait(), POKE_LOOP).result()
