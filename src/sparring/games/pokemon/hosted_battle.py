"""poke-env's battle state, without the faults that would cost its player a match.

Import this only once poke-env is known to be installed.
"""

import itertools
import logging
import math
from typing import Any

from poke_env.battle import Battle, Move, Pokemon, PokemonType, Status
from poke_env.data import GenData

from sparring.games.pokemon.battle.viewpoint import MOVES, Viewpoint
from sparring.games.pokemon.hosted_dex import extend_data, known_type
from sparring.support.errors import describe

_LOG = logging.getLogger("poke-env")
_NOT_EVENTS = frozenset({"error", "bigerror", "t:", "c:", "uhtmlchange"})
_QUIET = logging.Logger("poke-env", logging.ERROR)  # It warns of each line that it does not know.
_BATTLES = itertools.count(1)
_MULTIPLIERS: dict[tuple[int, ...], float] = {}


class _Recharge(Move):
    """Recharge, with the data that poke-env's own lacks."""

    @property
    def entry(self) -> dict[str, Any]:
        rest = {"priority": 0, "basePower": 0, "flags": {}, "target": "self", "name": "Recharge"}
        return rest | super().entry


class _CachedPokemon(Pokemon):
    """poke-env's `Pokemon`, but it skips unchanged requests and caches type multipliers."""

    mentioned = True  # Whether a protocol line has named it since the last request.

    def update_from_request(self, request_pokemon: dict[str, Any]) -> None:
        if self.mentioned or request_pokemon["active"] or request_pokemon != self._last_request:
            super().update_from_request(request_pokemon)
        self.mentioned = False

    def set_hp_status(self, hp_status: str, store: bool = False) -> None:
        health, _, status = hp_status.partition(" ")  # Fan-made formats add statuses.
        super().set_hp_status(hp_status if status.upper() in Status.__members__ else health, store)

    def damage_multiplier(self, type_or_move: PokemonType | Move) -> float:
        attack = type_or_move.type if isinstance(type_or_move, Move) else type_or_move
        key = (self.gen, id(attack), id(self.type_1), id(self.type_2))  # Enums hash slowly.
        if key not in _MULTIPLIERS:
            chart = GenData.from_gen(self.gen).type_chart  # It lacks `???` and later types.
            factors = (chart.get(kind.name, {}).get(attack.name, 1) for kind in self.types)
            _MULTIPLIERS[key] = math.prod(factors)
        return _MULTIPLIERS[key]

    def available_moves_from_request(self, request: dict[str, Any]) -> list[Move]:
        request = {"moves": request["moves"][:MOVES]}  # There are no actions for any more.
        try:
            return super().available_moves_from_request(request)
        except AssertionError:  # A move that it does not store, such as a Z-Move in a move slot.
            offered = [move["id"] for move in request["moves"] if not move.get("disabled")]
            return [self.moves.get(move) or Move(move, self.gen) for move in offered]


def _is_relevant(record: logging.LogRecord) -> bool:
    """poke-env warns each time it meets an effect that it lacks, which no user can act on."""
    return not str(record.msg).startswith("Unexpected ")


class HostedBattle(Battle):
    def parse_message(self, split_message: list[str]) -> None:
        retyped = split_message[1] == "-start" and split_message[3] == "typechange"
        if retyped and not split_message[4].startswith("["):
            split_message[4] = "/".join(map(known_type, split_message[4].split("/")))
        _LOG.addFilter(_is_relevant)
        try:
            super().parse_message(split_message)
        except Exception as error:  # The request that follows still says what may be chosen.
            if self.logger:
                line = "|".join(split_message)
                self.logger.warning("poke-env cannot read %s: %s", line, describe(error))
        finally:
            _LOG.removeFilter(_is_relevant)

    def get_pokemon(
        self,
        identifier: str,
        force_self_team: bool = False,
        details: str = "",
        request: dict[str, Any] | None = None,
    ) -> Pokemon:
        # poke-env would merge two Pokémon of one species, so each new name is added here first.
        if details:
            key = identifier[:2] + identifier[identifier.index(":") :]
            own = force_self_team or key[:2] == self.player_role
            team = self._team if own else self._opponent_team
            if key not in team:
                team[key] = _CachedPokemon(
                    self.gen, name=key[4:], details=details, request_pokemon=request
                )
        pokemon = super().get_pokemon(identifier, force_self_team, details, request)
        if isinstance(pokemon, _CachedPokemon):
            pokemon.mentioned = True
        return pokemon

    def parse_request(self, request: dict[str, Any], strict_battle_tracking: bool = False) -> None:
        super().parse_request(request, strict_battle_tracking)
        if self._available_moves and self._available_moves[0].id in ("recharge", "fight"):
            self._available_moves = [_Recharge(self._available_moves[0].id, self.gen)]


class Feed:
    """Keeps a battle up with what a side has been told, as a server's messages would."""

    def __init__(self, viewpoint: Viewpoint, tag: str, logger: logging.Logger) -> None:
        name = viewpoint.request["side"]["name"]
        self.battle = HostedBattle(tag, name, logger, viewpoint.dex.gen)
        self._received = 0
        self._request: dict[str, Any] | None = None

    def send_lines(self, viewpoint: Viewpoint) -> None:
        extend_data(viewpoint.dex)
        for line in "".join(viewpoint.messages[self._received :]).split("\n"):
            parts = line.split("|")
            if len(parts) < 2 or parts[1] in _NOT_EVENTS:
                continue
            if parts[1] == "win":
                self.battle.won_by(parts[2])
            elif parts[1] == "tie":
                self.battle.tied()
            else:
                self.battle.parse_message(parts)
        self._received = len(viewpoint.messages)

    def send_all(self, viewpoint: Viewpoint) -> None:
        self.send_lines(viewpoint)
        # A battle's end brings no request, and the one before would undo its last lines.
        if viewpoint.request is not self._request and not self.battle.finished:
            self._request = viewpoint.request
            self.battle.parse_request(viewpoint.request)


def battle_of(viewpoint: Viewpoint) -> HostedBattle:
    """Return the one battle that a side's own features and reward share, brought up to date."""
    if viewpoint.feed is None:
        tag = f"battle-{viewpoint.format_id}-{next(_BATTLES)}"
        viewpoint.feed = Feed(viewpoint, tag, _QUIET)
    feed: Feed = viewpoint.feed
    feed.send_all(viewpoint)
    return feed.battle
