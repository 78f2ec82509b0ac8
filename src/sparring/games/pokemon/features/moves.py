"""Showdown's moves as `MOVE` records."""

from typing import Any

import numpy as np

from sparring.games.pokemon.battle.knowledge import BOOSTS, to_id
from sparring.games.pokemon.features import records as r
from sparring.games.pokemon.showdown.dex import Dex

_RULES = {
    r.BY_WEIGHT: "lowkick grassknot",
    r.BY_WEIGHT_RATIO: "heavyslam heatcrash",
    r.BY_HP: "eruption waterspout dragonenergy",
    r.BY_LOST_HP: "flail reversal",
    r.BY_BOOSTS: "storedpower powertrip",
    r.BY_SLOWNESS: "gyroball",
    r.BY_SPEED: "electroball",
    r.BY_HITS: "ragefist",
    r.BY_FAINTED: "lastrespects",
    r.IF_STATUS: "facade",
    r.IF_FOE_STATUS: "hex infernalparade",
    r.IF_NO_ITEM: "acrobatics",
    r.IF_TARGET_ITEM: "knockoff",
    r.IF_FIRST: "boltbeak fishiousrend",
    r.NEEDS_ITEM: "poltergeist",
    r.NEEDS_FIRST_TURN: "fakeout firstimpression",
    r.NEEDS_SNOW: "auroraveil",
    r.WEATHER_BALL: "weatherball",
    r.TERA_BLAST: "terablast terastarstorm",
    r.FIRST_TYPE: "judgment multiattack revelationdance",
    r.LAST_TYPE: "ivycudgel ragingbull",
    r.BEST_STAT: "photongeyser shellsidearm",
    r.FREEZE_DRY: "freezedry",
    r.HALVES: "superfang ruination naturesmadness",
    r.LEVELS_HP: "endeavor",
    r.SPLITS_HP: "painsplit",
    r.TERRAIN_BOOST: "expandingforce psyblade risingvoltage",
    r.GLIDE: "grassyglide",
    r.STORM: "thunder hurricane bleakwindstorm wildboltstorm sandsearstorm",
    r.BLIZZARD: "blizzard",
    r.SOLAR: "solarbeam solarblade",
    r.REST: "rest",
    r.CURSE: "curse",
    r.SUN_HEAL: "synthesis moonlight morningsun",
}
# Effects that Showdown keeps in code rather than in data: (field, value, moves).
_EXTRAS: tuple[tuple[str, Any, str], ...] = (
    ("power", 102, "return frustration"),
    ("power", 70, "beatup"),
    ("power", 104, "ficklebeam"),
    ("power", 85, "avalanche payback"),
    ("power", 40, "counter mirrorcoat metalburst comeuppance"),
    ("hits", 5.2, "tripleaxel triplekick"),
    ("hits", 9, "populationbomb"),
    ("heal", 0.5, "synthesis moonlight morningsun shoreup strengthsap"),
    ("heal", 0.25, "junglehealing lunarblessing"),
    ("heal", 1, "rest"),
    ("cost", 0.25, "substitute"),
    ("cost", 0.33, "clangoroussoul"),
    ("cost", 0.5, "bellydrum filletaway shedtail steelbeam mindblown chloroblast"),
    ("own_boosts", (12, 0, 0, 0, 0), "bellydrum"),
    ("own_boosts", (1, 1, 0, 0, -1), "curse"),
    ("own_boosts", (1, 0, 0, 0, 1), "tidyup"),
    ("own_boosts", (0, 0, 1, 1, 0), "takeheart"),
    ("own_boosts", (0, 0, 1, 0, 0), "meteorbeam electroshot"),
    ("foe_boosts", (-1, 0, 0, 0, 0), "strengthsap"),
    ("foe_boosts", (-1, 0, -1, 0, 0), "partingshot"),
    ("inflicts", (0, 0, 0, 0, 0.6, 0), "yawn"),
    ("hazard", 0, "stoneaxe"),
    ("hazard", 1, "ceaselessedge"),
    ("clears", 1, "rapidspin defog mortalspin tidyup courtchange"),
    ("sucker", 1, "suckerpunch thunderclap focuspunch counter mirrorcoat upperhand"),
    ("haze", 1, "haze clearsmog"),
    ("trick", 1, "trick switcheroo"),
    ("wish", 1, "wish"),
    ("delayed", 1, "futuresight doomdesire"),
    ("revive", 1, "revivalblessing"),
    ("pivot", 0, "revivalblessing"),
    ("cures", 1, "healbell aromatherapy healingwish lunardance"),
    ("trick_room", 1, "trickroom"),
)
_STATS = BOOSTS[:5]
_FLAGS = ("contact", "punch", "bite", "pulse", "slicing", "sound", "bullet", "wind", "powder")
_PRESENCE_FLAGS = {
    "uses_target": "overrideOffensivePokemon",
    "ignores_boosts": "ignoreDefensive",
    "breaker": "ignoreAbility",
    "secondary": "secondaries",
    "pivot": "selfSwitch",
    "phaze": "forceSwitch",
    "protect": "stallingMove",
    "self_ko": "selfdestruct",
    "asleep": "sleepUsable",
}
_NO_MOVE = {"type": "", "category": "Status"}


def move_table(dex: Dex) -> tuple[np.ndarray, dict[str, int]]:
    """Return the records and each id's row. Row 0 does nothing, like Recharge."""
    # An attack of each type stands in for the moves of a species with no known sets.
    guesses = {
        f"{kind} {category}": {"type": kind, "category": category, "basePower": 80}
        for kind in r.TYPES
        for category in ("Physical", "Special")
    }
    moves: dict[str, Any] = {"": _NO_MOVE, **dex.moves, **guesses}
    table, rows = np.zeros(len(moves), r.MOVE), {name: i for i, name in enumerate(moves)}
    for row, move in zip(table, moves.values(), strict=True):
        _describe(row, move)
        _describe_effects(row, move)
    rules = (("rule", rule, names) for rule, names in _RULES.items())
    for field, value, names in (*_EXTRAS, *rules):
        table[field][[rows[name] for name in names.split() if name in rows]] = value
    table["type"][rows["struggle"]] = r.TYPELESS
    return table, rows


def type_chart(dex: Dex) -> np.ndarray:
    """Return the multipliers, [attack, defender]."""
    chart = [[dex.chart.get(a, {}).get(d, 1) for d in r.TYPES] for a in r.TYPES]
    return np.array(chart, np.float32)


def type_number(name: str) -> int:
    return _index(r.TYPES, name) % len(r.TYPES)


def _index(names: Any, name: str) -> int:
    return list(names).index(name) if name in names else -1


def _describe(row: np.void, move: dict[str, Any]) -> None:
    flags, hits, damage = move.get("flags", {}), move.get("multihit", 1), move.get("damage")
    row["type"] = type_number(move.get("type", ""))
    row["category"] = ("Physical", "Special", "Status").index(move.get("category", "Status"))
    row["attack"] = _index(_STATS, move.get("overrideOffensiveStat", ""))
    row["defence"] = _index(_STATS, move.get("overrideDefensiveStat", ""))
    row["power"] = move.get("basePower", 0)
    row["max_power"] = move.get("maxMove", {}).get("basePower", 0)
    row["z_power"] = move.get("zMove", {}).get("basePower", 0)
    if damage or move.get("ohko"):
        row["rule"] = r.BY_LEVEL if damage == "level" else r.FIXED
        row["power"] = 0 if damage == "level" else damage or 1000
    accuracy = move.get("accuracy", True)
    row["accuracy"] = 10 if accuracy is True else accuracy / 100  # 10: no evasion can matter.
    row["priority"] = move.get("priority", 0)
    row["hits"] = 3.1 if isinstance(hits, list) else hits
    row["crit"] = 1.5 if move.get("willCrit") else 1.05 if move.get("critRatio", 1) > 1 else 1
    row["checks_type"] = not move.get("ignoreImmunity")
    row["aimed"] = move.get("target") in ("normal", "any", "allAdjacent", "allAdjacentFoes")
    for flag in (*_FLAGS, "charge", "recharge"):
        row[flag] = flag in flags
    for field, key in _PRESENCE_FLAGS.items():
        row[field] = key in move
    for field in ("heal", "drain", "recoil"):
        numerator, denominator = move.get(field, (0, 1))
        row[field] = numerator / denominator


def _describe_effects(row: np.void, move: dict[str, Any]) -> None:
    row["weather"] = r.WEATHERS.get(to_id(move.get("weather", "")), -1)
    row["terrain"] = _index(r.TERRAINS, move.get("terrain", ""))
    row["hazard"] = _index(r.HAZARDS, move.get("sideCondition", ""))
    row["screen"] = _index(r.SCREENS, move.get("sideCondition", ""))
    row["volatile"] = _index(r.VOLATILES, move.get("volatileStatus", ""))
    row["rampage"] = move.get("self", {}).get("volatileStatus") == "lockedmove"
    for effect in (move, *move.get("secondaries", ())):
        chance = effect.get("chance", 100) / 100
        aimed = "foe_boosts" if row["aimed"] else "own_boosts"
        own = effect.get("self") or effect.get("selfBoost") or {}
        for field, boosts in ((aimed, effect.get("boosts")), ("own_boosts", own.get("boosts"))):
            if boosts:
                row[field] += [chance * boosts.get(stat, 0) for stat in _STATS]
        if effect.get("status") in r.STATUSES[: r.HEALTHY]:
            row["inflicts"][r.STATUSES.index(effect["status"])] += chance
        if effect.get("volatileStatus") == "flinch":
            row["flinch"] = chance
        elif chance == 1 and effect.get("volatileStatus") in r.VOLATILES:
            row["volatile"] = r.VOLATILES.index(effect["volatileStatus"])
