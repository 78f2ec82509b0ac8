"""From viewpoints to observations."""

import functools
import struct
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.games.pokemon.battle.sides import ActiveState, Seen, Side
from sparring.games.pokemon.battle.viewpoint import MOVES, TEAM, Viewpoint
from sparring.games.pokemon.features import records as r
from sparring.games.pokemon.features.kernel import describe_all
from sparring.games.pokemon.features.moves import move_table, type_chart, type_number
from sparring.games.pokemon.features.traits import NORMAL_BECOMES, traits
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.protocol import read_condition, read_details

MISMATCH = 0.01  # How much less likely a set becomes for each observation that contradicts it.
_CACHED_BUILDS = 2048
_SIZES = (
    *(r.width(r.FIELD), 2 * r.width(r.SIDE)),
    *(2 * MOVES * r.width(r.MOVE_FEATURES), 2 * TEAM * r.width(r.POKEMON_FEATURES)),
)
_BENCHED, _UNSEEN = ActiveState(since=-9), Seen("", "", 100)
_ABSENT = bytes(r.POKEMON.itemsize)
_STATUSES = {status: number for number, status in enumerate(r.STATUSES)}
_VOLATILES = {name: number for number, name in enumerate(r.VOLATILES)}
_TYPES = {name: number for number, name in enumerate(r.TYPES)}
_PARADOX_BOOSTS = {
    f"{ability}{stat}": number
    for ability in ("protosynthesis", "quarkdrive")
    for number, stat in enumerate(("atk", "def", "spa", "spd", "spe"))
}
_BROKEN = ("mimikyubusted", "eiscuenoice")  # Formes whose ability no longer absorbs a hit.


def _packer(dtype: np.dtype) -> Any:
    parts = (f"{dtype[n].itemsize // 4}{dtype[n].base.char}" for n in dtype.names or ())
    return struct.Struct("=" + "".join(parts)).pack


_pack_build, _pack_state, _pack_situation = map(_packer, (r.BUILD, r.STATE, r.SITUATION))


class Encoder:
    """Builds observations for one generation. Its only mutable state is bounded caches."""

    def __init__(self, dex: Dex) -> None:
        self.dex, self.chart = dex, type_chart(dex)
        self.moves, self.rows = move_table(dex)
        self.is_status = (self.moves["category"] == r.STATUS).tolist()
        self.known_build = functools.lru_cache(_CACHED_BUILDS)(self._known_build)
        self.guessed_build = functools.lru_cache(_CACHED_BUILDS)(self._guessed_build)
        self.sets = functools.cache(dex.sets)

    def observe(self, viewpoints: Sequence[Viewpoint]) -> np.ndarray:
        """Return float32 [n, size]: the blocks of `records.BLOCKS`, side by side."""
        count = len(viewpoints)
        pokemon, situations, sides, fields = self.records(viewpoints)
        moves = np.zeros((count, 2 * MOVES), r.MOVE_FEATURES)
        members = np.zeros((count, 2, TEAM), r.POKEMON_FEATURES)
        describe_all(self.chart, self.moves, situations, sides, pokemon, moves, members)
        blocks = zip((fields, sides, moves, members), _SIZES, strict=True)
        return np.hstack([block.view(np.float32).reshape(count, size) for block, size in blocks])

    def records(self, viewpoints: Sequence[Viewpoint]) -> tuple[np.ndarray, ...]:
        """Return `POKEMON` [n, 2, 6], `SITUATION` [n], `SIDE` [n, 2] and `FIELD` [n], own first."""
        pokemon, situations, sides, fields = bytearray(), bytearray(), [], []
        for viewpoint in viewpoints:
            knowledge, seat = viewpoint.knowledge, viewpoint.seat
            own, foe, turn = knowledge.sides[seat], knowledge.sides[1 - seat], knowledge.turn
            pokemon += self._own_team(viewpoint, own, turn) + self._foe_team(foe, turn)
            situation, field = self._situation(viewpoint)
            situations += situation
            fields += field
            sides += self._side(own, turn) + self._side(foe, turn)
        return (
            np.frombuffer(pokemon, r.POKEMON).reshape(-1, 2, TEAM),
            np.frombuffer(situations, r.SITUATION),
            np.array(sides, np.float32).view(r.SIDE).reshape(-1, 2),
            np.array(fields, np.float32).view(r.FIELD),
        )

    def _row(self, move: str) -> int:
        # Requests add the power to some ids, as in return102.
        return self.rows.get(move) or self.rows.get(move.rstrip("0123456789"), 0)

    def _own_team(self, viewpoint: Viewpoint, side: Side, turn: int) -> bytes:
        parts, public = [], {seen.name: seen for seen in side.team}
        for place, member in enumerate(viewpoint.team[:TEAM]):
            state = side.state if place == 0 and side.active else _BENCHED
            species, level = read_details(member["details"])
            hp, max_hp, status = read_condition(member["condition"])
            if "dynamax" in state.volatiles:
                max_hp //= 2
            stats = (max_hp, *member["stats"].values())
            if state.copied:
                species = state.copied.species
                stats = (max_hp, *self._usual_stats(species, state.copied.level)[1:])
            ability = member.get("ability", member["baseAbility"])
            moves = tuple(member["moves"])
            species = state.forme or species
            build = (species, level, stats, state.types, moves, ability, member["item"])
            parts.append(self.known_build(*build))
            tera = member.get("teraType", ""), bool(member.get("terastallized"))
            seen = public.get(member["ident"][4:], _UNSEEN)
            parts.append(self._state(hp, status, tera, seen, side, state, turn))
        return b"".join(parts) + _ABSENT * (TEAM - len(parts) // 2)

    def _foe_team(self, side: Side, turn: int) -> bytes:
        parts, bench = [], [seen for seen in side.team if seen is not side.active]
        for seen in ([side.active, *bench] if side.active else bench)[:TEAM]:
            state = side.state if seen is side.active else _BENCHED
            model = state.copied or seen
            ability = side.ability if seen is side.active else seen.ability
            species = state.forme or model.species
            build = (species, model.level, state.types, model.moves, ability, seen.item)
            parts.append(self.guessed_build(*build))
            tera = seen.tera, bool(seen.tera)
            parts.append(self._state(seen.hp, seen.status, tera, seen, side, state, turn))
        return b"".join(parts) + _ABSENT * (TEAM - len(parts) // 2)

    def _state(
        self,
        hp: float,
        status: str,
        tera: tuple[str, bool],
        seen: Seen,
        side: Side,
        state: ActiveState,
        turn: int,
    ) -> bytes:
        volatiles, conditions, surge = state.volatiles, side.conditions, -1
        for name in volatiles:
            surge = _PARADOX_BOOSTS.get(name, surge)
        veil = "auroraveil" in conditions
        return _pack_state(
            *(_STATUSES.get(status, r.HEALTHY), _TYPES.get(tera[0], r.TYPELESS), tera[1]),
            *(self.rows.get(state.last_move, 0), surge, 1, hp, seen.status_turns, seen.hits_taken),
            *(side.fainted, "tailwind" in conditions),
            *(veil or "reflect" in conditions, veil or "lightscreen" in conditions),
            *state.boosts.values(),
            *("dynamax" in volatiles, "substitute" in volatiles, "magnetrise" in volatiles),
            *("encore" in volatiles, state is _BENCHED or turn - state.since <= 1),
            *("itemlost" in volatiles, "slowstart" in volatiles),
        )

    def _usual_stats(self, species: str, level: int) -> tuple[int, ...]:
        """Return the stats that random battles give: 31 IVs, 85 EVs and a neutral nature."""
        hp, *rest = ((2 * base + 52) * level // 100 for base in self.dex.species(species)["stats"])
        return (1 if species == "shedinja" else hp + level + 10, *(stat + 5 for stat in rest))

    def _known_build(
        self,
        species: str,
        level: int,
        stats: tuple[int, ...],
        types: tuple[str, ...],
        moves: tuple[str, ...],
        ability: str,
        item: str,
    ) -> bytes:
        stats = (stats[0] or self._usual_stats(species, level)[0], *stats[1:])
        chances = [(self._row(move), 1.0) for move in moves]
        build = self._build(species, level, stats, types, chances, ability)
        return build + traits("" if species in _BROKEN else ability, item).tobytes()

    def _guessed_build(
        self,
        species: str,
        level: int,
        types: tuple[str, ...],
        moves: tuple[str, ...],
        ability: str | None,
        item: str | None,
    ) -> bytes:
        """Return the mean over the species' usual sets, weighted by their posterior probability."""
        ability_items: defaultdict[tuple[str, str], float] = defaultdict(float)
        move_weights: defaultdict[str, float] = defaultdict(float)
        for set_ability, set_item, set_moves, count in self.sets(species) or self._guess(species):
            mismatches = sum(move not in set_moves for move in moves)
            mismatches += (ability not in (None, set_ability)) + (item not in (None, "", set_item))
            weight = count * MISMATCH**mismatches
            ability_items[ability or set_ability, set_item if item is None else item] += weight
            for move in set_moves:
                move_weights[move] += weight
        total = sum(ability_items.values())
        chances = [(self._row(move), 1.0) for move in moves]
        if len(moves) < MOVES:
            ranked = sorted(move_weights, key=move_weights.__getitem__, reverse=True)
            chances += [(self._row(x), move_weights[x] / total) for x in ranked if x not in moves]
        vectors = [traits("" if species in _BROKEN else a, i) for a, i in ability_items]
        mean = (np.array(list(ability_items.values())) / total) @ np.array(vectors)
        likeliest, _ = max(ability_items, key=ability_items.__getitem__)
        stats = self._usual_stats(species, level)
        build = self._build(species, level, stats, types, chances, likeliest)
        return build + mean.astype(np.float32).tobytes()

    def _guess(self, species: str) -> list[tuple[str, str, list[str], int]]:
        data = self.dex.species(species)
        category = "Physical" if data["stats"][1] > data["stats"][3] else "Special"
        moves = [f"{kind} {category}" for kind in data["types"]]
        return [(ability, "unknown", moves, 1) for ability in data["abilities"]]

    def _build(
        self,
        species: str,
        level: int,
        stats: tuple[int, ...],
        types: tuple[str, ...],
        chances: list[tuple[int, float]],
        ability: str,
    ) -> bytes:
        data = self.dex.species(species)
        kinds = [*map(type_number, types or data["types"]), r.TYPELESS][:2]
        rows, weights = zip(*(chances + [(0, 0.0)] * r.CANDIDATES)[: r.CANDIDATES], strict=True)
        becomes = NORMAL_BECOMES.get(ability, r.NORMAL)
        return _pack_build(*kinds, becomes, *rows, level, *stats, data["weight"], *weights)

    def _situation(self, viewpoint: Viewpoint) -> tuple[bytes, list[float]]:
        knowledge, options, gimmick = viewpoint.knowledge, viewpoint.options, viewpoint.gimmick
        weather, terrain = r.WEATHERS.get(knowledge.weather, r.CLEAR), r.NO_TERRAIN
        for name in knowledge.fields:
            terrain = r.TERRAINS.index(name) if name in r.TERRAINS else terrain
        trick_room, switching = "trickroom" in knowledge.fields, "forceSwitch" in viewpoint.request
        foe = knowledge.sides[1 - viewpoint.seat]
        # After U-turn, a slower opponent still has its move to make.
        pivoting = switching and not viewpoint.team[0]["condition"].endswith("fnt")
        foe_to_move = pivoting and foe.acted < knowledge.turn
        rows, pp = [0] * MOVES, [99] * MOVES
        for i, move in enumerate(options.get("moves", ())[:MOVES]):
            hidden_power = move["id"] == "hiddenpower"
            name = move["move"].lower().replace(" ", "") if hidden_power else move["id"]
            rows[i], pp[i] = self._row(name), move.get("pp", 99)
        situation = _pack_situation(
            *(self.dex.gen, weather, terrain, trick_room, r.GIMMICKS.index(gimmick)),
            *(not options and not foe_to_move, *rows, *viewpoint.legal(), *pp),
        )
        field = [min(knowledge.turn / 50, 2), bool(options), switching, viewpoint.previewing]
        field += [viewpoint.reviving, foe_to_move, "trapped" in options, bool(gimmick)]
        field += [weather == i for i in range(4)]
        field.append(min(knowledge.turn - knowledge.weather_began, 8) / 8 * (weather != r.CLEAR))
        field += [*(terrain == i for i in range(4)), trick_room]
        return situation, field

    def _side(self, side: Side, turn: int) -> list[float]:
        state, conditions, began = side.state, side.conditions, side.began
        values = [0.0] * (len(r.HAZARDS) + len(r.SCREENS))
        if conditions:
            values = [conditions.get(name, 0) / most for name, most in r.HAZARDS.items()]
            values += [
                max(1 - (turn - began[x]) / 8, 0.1) if x in conditions else 0 for x in r.SCREENS
            ]
        values += [stages / 3 for stages in state.boosts.values()]
        volatiles = [0.0] * len(r.VOLATILES)
        for name, since in state.volatiles.items():
            if name in _VOLATILES:
                volatiles[_VOLATILES[name]] = max(1 - (turn - since) / 8, 0.5)
        unseen = max(side.size - len(side.team), 0)
        hp = unseen + sum([seen.hp for seen in side.team])
        values += [*volatiles, (side.size - side.fainted) / 3, unseen / 3, hp / 3]
        values += [side.used_gimmick, turn - state.since <= 1, min(state.protections, 2)]
        values += [turn - began.get("wish", -9) == 1, turn - began.get("futuresight", -9) <= 2]
        last_move = self.rows.get(state.last_move, 0)
        return [*values, last_move > 0 and self.is_status[last_move]]


@functools.cache
def encoder_for(dex: Dex) -> Encoder:
    return Encoder(dex)
