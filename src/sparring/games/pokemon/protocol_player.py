"""`showdown:MODULE:CLASS`: the user's own bot, which reads Showdown's protocol itself."""

import copy
import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Forfeit, Player, RowPlayer, Turn, row_by_row
from sparring.games.adapters.environments import build, timeout
from sparring.games.pokemon.battle.orders import TRIES, bare_order, read_order, read_team_order
from sparring.games.pokemon.battle.viewpoint import FIRST_SWITCH, Viewpoint
from sparring.games.pokemon.compiled_game import CompiledGame, needs_showdown
from sparring.games.pokemon.game import PokemonGame
from sparring.games.pokemon.table import PokemonTable
from sparring.support import deadline, generators
from sparring.support.errors import InputError
from sparring.support.loading import load_object
from sparring.support.names import Name
from sparring.support.user_calls import located


def make(name: Name, game: Game) -> Player:
    """Options become the class's arguments, read as Python values where they can be."""
    if isinstance(game, CompiledGame):
        raise needs_showdown(name)
    if not isinstance(game, PokemonGame):
        raise InputError(f"{name} plays only Pokémon, not {game.name}; choose another player.")
    kind = build(name, lambda: load_object(name))
    if not (inspect.isclass(kind) and callable(getattr(kind, "choose", None))):
        raise InputError(
            f"{name.variant} is not a class with a method choose(lines, request). Name one that "
            f"is, or write poke-env:MODULE:CLASS for a subclass of poke-env's Player."
        )
    return ProtocolPlayer(name, kind)


class ProtocolPlayer(RowPlayer):
    """Each battle has its own instance of `kind`, which is told what a server would tell it."""

    def __init__(self, name: Name, kind: type) -> None:
        self.name = str(name)
        self._new_bot = partial(kind, **name.without("timeout").keywords())
        # Making the first now checks the options, and adds the files that it reads to the identity.
        watch = generators.Watch(generators.global_generators())
        first = build(name, self._new_bot)
        # One that drew random numbers cannot play: those must follow from its battle's seed.
        self._unused = [] if watch.used() else [first]
        own, given = getattr(first, "timeout", deadline.DEFAULT_SECONDS), timeout(name)
        self.timeout = own if given is None else given

    def act(self, turn: Turn) -> np.ndarray:
        with deadline.Deadline(self.timeout, self.name):
            return row_by_row(self, turn, located)

    def choose(self, turn: Turn, row: int) -> int:
        assert isinstance(turn.table, PokemonTable)
        notes, viewpoint = turn.notes(row), turn.table.viewpoint(turn.seat, turn.slots[row])
        if viewpoint.picks:
            return notes["actions"][len(viewpoint.picks)]
        with generators.globally_seeded(int(turn.keys[row])):
            if "bot" not in notes:
                notes.update(bot=self._unused.pop() if self._unused else self._new_bot(), read=0)
            # Not `splitlines`, which also splits at characters that a nickname may hold.
            lines = [*filter(None, "\n".join(viewpoint.messages[notes["read"] :]).split("\n"))]
            notes["read"] = len(viewpoint.messages)
            for _ in range(TRIES):
                order = notes["bot"].choose(lines, copy.deepcopy(viewpoint.request))
                if not isinstance(order, str):
                    raise TypeError(
                        f"choose returned {repr(order)[:80]}; return an order such as "
                        f"'/choose move 1'"
                    )
                if actions := _actions(bare_order(order), viewpoint):
                    notes["actions"] = actions
                    return actions[0]
                lines = [f"|error|[Invalid choice] The request does not allow {order!r}"]
                deadline.renew()
        notes["illegal_orders"] = 1
        raise Forfeit(f"it gave {TRIES} illegal orders in a row, the last {order!r}")

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        return {key: notes[key] for key in ("illegal_orders",) if key in notes}


def _actions(order: str, viewpoint: Viewpoint) -> list[int]:
    """Return an order's action, or its picks at team preview. An illegal order has none."""
    legal = viewpoint.legal()
    viewpoint.forfeits = order == "forfeit"
    if viewpoint.forfeits or (order == "default" and not viewpoint.previewing):
        return [legal.index(True)]
    if viewpoint.previewing:
        is_team = order == "default" or order.startswith("team ")
        places = read_team_order(order, viewpoint) if is_team else None
        return [FIRST_SWITCH + place for place in places or ()]
    action = read_order(order, viewpoint)
    return [action] if action is not None and legal[action] else []
