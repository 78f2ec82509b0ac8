"""Damage and speed by the general features' formulas, for each set that a Pokémon may have."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from sparring.games.pokemon.battle.sides import ActiveState
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.features import damage as d
from sparring.games.pokemon.features import records as r
from sparring.games.pokemon.features.encode import encoder_for
from sparring.games.pokemon.text.members import Member

# The features give these a mean worth over many turns, which no single hit has.
_AVERAGED_ABILITIES = ("truant", "analytic", "stakeout")
_AVERAGED_MOVES = ("avalanche", "payback", "ficklebeam")
_UNKNOWN_DAMAGE = (
    *("counter", "mirrorcoat", "metalburst", "comeuppance", "beatup", "thousandarrows"),
    *("rollout", "iceball", "furycutter", "echoedvoice", "flail", "reversal"),
    "hiddenpower",  # The opponent's, whose type is not told.
)
_HITS = {"tripleaxel": 6, "triplekick": 6, "populationbomb": 10}  # In units of the first hit.
_RARE = 0.025  # A set that is less likely does not widen the range, nor show in a KO's chance.
_FIXED = (r.BY_LEVEL, r.FIXED, r.HALVES, r.LEVELS_HP)


@dataclass(frozen=True)
class Build:
    """One thing that a Pokémon may be."""

    chance: float
    ability: str
    item: str
    record: Any  # `POKEMON`.


@dataclass(frozen=True)
class Damage:
    """Shares of the target's full HP, if the move hits and is not critical."""

    low: float
    high: float
    ko: float
    stopped_by: tuple[str, ...]  # Abilities and items that some of its sets have, and are immune.


class Estimates:
    def __init__(self, viewpoint: Viewpoint, active: list[Member]) -> None:
        self.dex, self._encoder = viewpoint.dex, encoder_for(viewpoint.dex)
        pokemon, situations, _, _ = self._encoder.records([viewpoint])
        self._pokemon, self._now = pokemon[0], situations[0]
        if any(x.alive and x.seen.ability in ("airlock", "cloudnine") for x in active):
            self._now["weather"] = r.CLEAR
        self.trick_room = bool(self._now["trick_room"])

    def builds(self, member: Member, gimmick: str = "") -> list[Build]:
        """With `terastallize` or `dynamax`, return what it would be after that."""
        seen, state = member.seen, member.state
        now, found = self._pokemon[int(not member.own), member.place].tobytes(), []
        total = sum(member.guess.builds.values()) * len(member.stats)
        for ((ability, item), chance), stats in product(member.guess.builds.items(), member.stats):
            acting = "" if ability in _AVERAGED_ABILITIES else ability
            if member.own and state and "dynamax" in state.volatiles:
                stats = (stats[0] // 2, *stats[1:])
            types = state.types if state else ()
            head = self._encoder.known_build(
                member.species, seen.level, stats, types, (), acting, item
            )
            record = np.frombuffer(bytearray(head + now[len(head) :]), r.POKEMON)[0]
            record["terastallized"] |= gimmick == "terastallize"
            record["dynamaxed"] += gimmick == "dynamax"
            found.append(Build(chance / total, ability, item, record))
            self._refine(found[-1], state or ActiveState())
        return found

    def _refine(self, build: Build, state: ActiveState) -> None:
        """Add what the features leave out, where it changes a hit by much."""
        record, gen = build.record, self.dex.gen
        if gen == 1:  # Its screens stay with the Pokémon.
            record["screens"] = [x in state.volatiles for x in ("reflect", "lightscreen")]
        if "flashfire" in state.volatiles:
            record["deals"][r.FIRE] *= 1.5
        if "charge" in state.volatiles:
            record["deals"][r.ELECTRIC] *= 2
        if state.types and gen >= 9:  # Protean has acted, and acts once.
            record["protean"] = 0
        if build.ability == "defeatist" and record["hp"] <= 0.5:
            record["power"] /= 2
        if build.ability == "quickfeet" and record["status"] != r.HEALTHY:
            paralysis = (2 if gen >= 7 else 4) if record["status"] == r.PARALYSIS else 1
            record["stat"][r.SPE] *= 1.5 * paralysis
        if build.ability == "solarpower" and self._now["weather"] == r.SUN:
            record["stat"][r.SPA] *= 1.5
        if build.item == "souldew" and gen <= 6:
            record["deals"][[r.DRAGON, r.PSYCHIC]] /= 1.2
            record["stat"][[r.SPA, r.SPD]] *= 1.5

    def speed(self, build: Build) -> int:
        return int(d.speed(self._now, build.record))

    def first(self, own: list[Build], foe: list[Build]) -> float:
        """Return the chance of moving first at equal priority. A tie counts half."""
        lead = sum(
            a.chance * b.chance * np.sign(self.speed(a) - self.speed(b))
            for a, b in product(own, foe)
        )
        return float(1 - lead if self.trick_room else 1 + lead) / 2

    def move_type(self, move: str, user: Build) -> str:
        row = self._encoder.moves[self._encoder.rows[move]]
        return r.TYPES[d.move_type(self._now, row, user.record)]

    def priority(self, move: str, user: Build) -> int:
        row = self._encoder.moves[self._encoder.rows[move]]
        return int(d.priority(self._now, row, user.record))

    def hazards(self, build: Build, conditions: dict[str, int]) -> float:
        """Return the share of HP that it would lose on coming in."""
        record = build.record
        layers = min(conditions.get("spikes", 0), 3)
        spikes = (0, 1 / 8, 1 / 6, 1 / 4)[layers] * (d.grounded(record) > 0)
        rocks = sum(
            d.type_factor(self._encoder.chart, kind, record) / 8
            for name, kind in (("stealthrock", r.ROCK), ("gmaxsteelsurge", r.STEEL))
            if name in conditions
        )
        return float((spikes + rocks) * (1 - record["boots"]))

    def poisoned(self, build: Build) -> bool:
        """Return whether Toxic Spikes would poison it."""
        record = build.record
        spared = any(d.has_type(record, kind) for kind in (r.POISON, r.STEEL))
        spared |= build.item == "heavydutyboots" or bool(record["blocks"][r.POISONED])
        return d.grounded(record) > 0 and record["status"] == r.HEALTHY and not spared

    def webbed(self, build: Build) -> bool:
        """Return whether Sticky Web would lower its Speed."""
        spared = build.item == "heavydutyboots" or build.record["keeps_stats"]
        return d.grounded(build.record) > 0 and not (spared or build.record["contrary"])

    def damage(
        self, move: str, users: list[Build], targets: list[Build], z_move: bool = False
    ) -> Damage | None:
        """Return None for a move whose damage the formulas do not give."""
        if (row := self._move(move)) is None:
            return None
        chart, now, data = self._encoder.chart, self._now, self.dex.moves[move]
        lows, highs, ko, immune, hurt = [], [], 0.0, [], set()
        rare = min(_RARE, *(max(x.chance for x in builds) for builds in (users, targets)))
        for user, target in product(users, targets):
            if d.effectiveness(chart, now, row, user.record, target.record) == 0:
                if not row["checks_type"] and row["rule"] in _FIXED:
                    return None
                immune.append(target)
                continue
            mean = d.damage(chart, now, row, user.record, target.record, z_move)
            if mean == 0 and row["power"] == 0 and row["rule"] == r.PLAIN:
                return None
            low = high = mean
            changed = z_move or user.record["dynamaxed"]
            if changed or row["rule"] not in _FIXED:
                high = mean / d.MEAN_ROLL
                low = high * d.LOWEST_ROLL
                if data.get("multihit") == [2, 5] and not changed:
                    linked = float(user.record["skill_link"])  # Loaded Dice has a part of it.
                    hits = row["hits"] + (5 - row["hits"]) * linked
                    low, high = low * (2 + int(3 * linked)) / hits, high * 5 / hits
            elif mean >= target.record["hp"]:
                mean = 2.0  # No roll can spare it.
            else:
                mean = 0.0
            if min(user.chance, target.chance) >= rare:
                lows.append(low)
                highs.append(high)
            hurt |= {target.ability, target.item}
            ko += user.chance * target.chance * d.ko_chance(mean, row, target.record)
        causes = (x.ability if x.ability not in hurt else x.item for x in immune if lows)
        stopped_by = tuple(dict.fromkeys(x for x in causes if x not in hurt))
        return Damage(min(lows, default=0), max(highs, default=0), ko, stopped_by)

    def _move(self, move: str) -> Any:
        data = self.dex.moves.get(move)
        if data is None or data["category"] == "Status" or move in _UNKNOWN_DAMAGE:
            return None
        row = self._encoder.moves[[self._encoder.rows[move]]][0]
        if move in _AVERAGED_MOVES:
            row["power"] = data["basePower"]
        if move == "hydrosteam" and self._now["weather"] == r.SUN:  # x1.5, and not x0.5.
            row["power"] *= 3
        if move == "lowkick" and self.dex.gen <= 2:
            row["rule"] = r.PLAIN
        if move in ("explosion", "selfdestruct") and self.dex.gen <= 4:  # They halve Defense.
            row["power"] *= 2
        if move in ("earthquake", "bulldoze") and self._now["terrain"] == r.GRASSY_TERRAIN:
            row["power"] /= 2
        row["hits"] = _HITS.get(move, row["hits"])
        row["crit"] = row["crit"] if "willCrit" in data else 1
        return row
