"""poke-env's battle state, without the faults that would cost its player a match.

Import this only once poke-env is known to be installed.
"""

from typing import Any

from poke_env.battle import Battle, Move, Pokemon, PokemonType

_MULTIPLIERS: dict[tuple[int, ...], float] = {}


class _Pause(Move):
    """Recharge, with the data that poke-env's own lacks."""

    @property
    def entry(self) -> dict[str, Any]:
        rest = {"priority": 0, "basePower": 0, "flags": {}, "target": "self", "name": "Recharge"}
        return rest | super().entry


class _Member(Pokemon):
    """It gives the same answers as poke-env's own, and does not work them out twice."""

    mentioned = True  # By a line since the last request.

    def update_from_request(self, request_pokemon: dict[str, Any]) -> None:
        if self.mentioned or request_pokemon["active"] or request_pokemon != self._last_request:
            super().update_from_request(request_pokemon)
        self.mentioned = False

    def damage_multiplier(self, type_or_move: PokemonType | Move) -> float:
        attack = type_or_move.type if isinstance(type_or_move, Move) else type_or_move
        key = (self.gen, id(attack), id(self.type_1), id(self.type_2))  # Enums hash slowly.
        if key not in _MULTIPLIERS:
            _MULTIPLIERS[key] = super().damage_multiplier(attack)
        return _MULTIPLIERS[key]


class HostedBattle(Battle):
    def get_pokemon(
        self,
        identifier: str,
        force_self_team: bool = False,
        details: str = "",
        request: dict[str, Any] | None = None,
    ) -> Pokemon:
        # poke-env takes a new name for a known Pokémon's, if the two are of one species.
        if details:
            key = identifier[:2] + identifier[identifier.index(":") :]
            own = force_self_team or key[:2] == self.player_role
            team = self._team if own else self._opponent_team
            if key not in team:
                team[key] = _Member(
                    self.gen, name=key[4:], details=details, request_pokemon=request
                )
        pokemon = super().get_pokemon(identifier, force_self_team, details, request)
        if isinstance(pokemon, _Member):
            pokemon.mentioned = True
        return pokemon

    def parse_request(self, request: dict[str, Any], strict_battle_tracking: bool = False) -> None:
        super().parse_request(request, strict_battle_tracking)
        if self._available_moves and self._available_moves[0].id in ("recharge", "fight"):
            self._available_moves = [_Pause(self._available_moves[0].id, self.gen)]
