"""Showdown's data and teams as arrays, made on first use and kept beside its installation."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from sparring.games.pokemon.showdown import engine
from sparring.games.pokemon.simulator.dex import names as n
from sparring.support.errors import InputError
from sparring.support.files import build_once
from sparring.support.records import Long, Record

TEAMS = 32_768  # Deals pair these, so there are a billion of them.
USUAL_SPREAD = 52  # 31 IVs and 85 EVs.
# Whom a move is aimed at.
FOE, SELF, FIELD, OWN_SIDE, FOE_SIDE = range(5)
_TARGETS = {"self": SELF, "all": FIELD, "allySide": OWN_SIDE, "allyTeam": OWN_SIDE}
_TARGETS["foeSide"] = FOE_SIDE
# A move's secondary effect may make its target do these.
FLINCH, CONFUSE = 1, 2
IMMUNE = -99  # In the type chart, whose other entries are powers of two.
_CHART = (0, 1, -1, IMMUNE)

log = logging.getLogger(__name__)


class Species(Record):
    base: int  # Its species, whatever the forme: the name that the protocol knows it by.
    kind: int  # The species among whose sets this one's are listed.
    number: int  # In the Pokédex.
    types: Annotated[list[int], 2]
    stats: Annotated[list[int], 6]
    weight: int
    ability: int  # The one that a change to this forme brings.
    evolves: bool
    paradox: bool


class Secondary(Record):
    chance: int
    status: int
    volatile: int
    stages: Long  # For the target, packed by `stages`.
    own_stages: Long


class Move(Record):
    type: int
    category: int
    power: int
    accuracy: int  # 0: it cannot miss.
    priority: int
    pp: int
    target: int
    crit_stage: int  # 4: it always lands one.
    fewest_hits: int
    most_hits: int
    drain: int  # These three are percentages.
    recoil: int
    heal: int
    status: int
    weather: int
    side_condition: int  # -1 for none.
    stages: Long
    own_stages: Long  # With a hit, by this chance.
    own_chance: int
    final_stages: Long  # After all hits.
    secondary_count: int
    secondaries: Annotated[list[Secondary], 2]
    # The flags, under Showdown's names in lower case.
    bite: bool
    bullet: bool
    bypasssub: bool
    cantusetwice: bool
    charge: bool
    contact: bool
    dance: bool
    defrost: bool
    failencore: bool
    forceswitch: bool
    hascrashdamage: bool
    heals: bool
    ignoreability: bool
    ignoreimmunity: bool
    multiaccuracy: bool
    mustpressure: bool
    nosleeptalk: bool
    powder: bool
    protect: bool
    pulse: bool
    punch: bool
    reflectable: bool
    selfswitch: bool
    slicing: bool
    sound: bool
    thawstarget: bool
    wind: bool


class Ability(Record):
    breakable: bool  # By Mold Breaker and the like.
    notransform: bool
    notrace: bool
    cantsuppress: bool


class Item(Record):
    plate: int  # The type that it gives Judgment.
    berry: bool


class Set(Record):
    """A Pokémon as the generator deals it."""

    species: int
    level: int
    moves: Annotated[list[int], 4]
    ability: int
    item: int
    tera: int
    spread: Annotated[list[int], 6]  # For each stat, the IV plus a quarter of the EVs.
    # As it enters a battle, which differs for Zacian and Zamazenta with their rusted arms.
    enters_as: int
    kind: int  # Of the species that the opponent is told.
    count: float  # How often it was dealt.


def stages(**changes: int) -> int:
    """Return changes of stat stages as one number, with a signed byte for each stat."""
    return sum((by & 255) << 8 * (n.STATS.index(stat) - 1) for stat, by in changes.items())


def load() -> dict[str, np.ndarray]:
    """Return the arrays, once the installed Showdown is known to be the one that was checked."""
    check_version(json.loads((engine.package() / "package.json").read_bytes())["version"])
    sources = (engine.SCRIPTS / "random_battles.js", Path(__file__), Path(n.__file__))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    folder = build_once(engine.home() / f"random-battles-{digest}", _build, "arrays.npz")
    with np.load(folder / "arrays.npz") as arrays:
        return dict(arrays)


def check_version(version: str) -> None:
    if version != n.SHOWDOWN_VERSION:
        raise InputError(
            f"The compiled engine follows Showdown {n.SHOWDOWN_VERSION}, but {engine.home()} holds "
            f"{version}. Delete that folder to have it installed afresh, or use engine=showdown."
        )


def _build(out: Path) -> None:
    log.warning(f"Showdown is dealing {TEAMS:,} teams, once. This takes about half a minute.")
    np.savez(out / "arrays.npz", allow_pickle=False, **convert(dealt(TEAMS)))


def dealt(teams: int) -> dict[str, Any]:
    return engine.run_script("random_battles.js", str(teams))


def convert(found: dict[str, Any]) -> dict[str, np.ndarray]:
    """Return the output of `random_battles.js` as arrays."""
    for kind, known in (("moves", n.MOVES), ("abilities", n.ABILITIES), ("items", n.ITEMS)):
        if lacking := sorted(found[kind].keys() - set(known)):
            raise InputError(
                f"The compiled engine has no rules for these {kind}: {', '.join(lacking)}. "
                f"Use engine=showdown."
            )
    if others := {e["species"] for e in found["sets"] if e["tera"] == "stellar"} - {"terapagos"}:
        raise InputError(
            f"The compiled engine has no rules for a Stellar {', '.join(sorted(others))}. "
            f"Use engine=showdown."
        )
    bases = {entry["base"] for entry in found["species"].values()}
    species_names = [*n.FORMES, *sorted((found["species"].keys() | bases) - set(n.FORMES))]
    ids = {name: number for number, name in enumerate(species_names)}
    species = Species.zeros(len(ids))
    for name, entry in found["species"].items():
        types = [n.TYPES.index(kind) for kind in (*entry["types"], "")[:2]]
        ability = n.ABILITIES.index(entry["ability"]) if entry["ability"] in n.ABILITIES else 0
        numbers = {"base": ids[entry["base"]], "kind": ids[entry["kind"]], "ability": ability}
        _fill(species[ids[name]], entry | numbers | {"types": types})
    species["kind"][n.S.greninjabond] = ids["greninja"]  # The protocol does not tell them apart.

    moves, abilities = Move.zeros(len(n.MOVES)), Ability.zeros(len(n.ABILITIES))
    moves["side_condition"] = -1
    for name, entry in found["moves"].items():
        _fill_move(moves[n.MOVES.index(name)], entry)
    for name, flags in found["abilities"].items():
        _fill(abilities[n.ABILITIES.index(name)], dict.fromkeys(flags, True))
    items = Item.zeros(len(n.ITEMS))
    for name, entry in found["items"].items():
        items[n.ITEMS.index(name)] = n.TYPES.index(entry["plate"]), entry["berry"]
    chart = np.zeros((len(n.TYPES), len(n.TYPES)), np.int8)
    for attack, row in found["chart"].items():
        for defence, code in row.items():
            chart[n.TYPES.index(attack), n.TYPES.index(defence)] = _CHART[code or 0]

    teams = np.array(found["teams"], np.int32)
    sets = np.array([_set(entry, ids) for entry in found["sets"]], Set.dtype)
    sets["kind"] = species["kind"][sets["enters_as"]]
    sets["count"] = np.bincount(teams[..., 0].ravel())
    order = np.lexsort((-sets["count"], sets["kind"]))
    teams[..., 0] = np.argsort(order)[teams[..., 0]]
    looks = found["looks"]
    return {
        **{"species": species, "moves": moves, "abilities": abilities, "items": items},
        **{"chart": chart, "sets": sets[order], "teams": teams},
        "species_names": np.array(species_names),
        "looks": np.array([list(looks), list(looks.values())]),
    }


def _fill(record: np.void, values: dict[str, Any]) -> None:
    for field in values.keys() & set(record.dtype.names or ()):
        record[field] = values[field]


def _fill_move(move: np.void, entry: dict[str, Any]) -> None:
    def percent(key: str) -> int:
        return 100 * entry[key][0] // entry[key][1] if entry.get(key) else 0

    def packed(holder: Any) -> int:
        return stages(**(holder or {}).get("boosts") or {})

    hits = np.resize(entry.get("multihit") or 1, 2)
    flags = entry["flags"] | {key.lower(): bool(value) for key, value in entry.items()}
    condition, secondaries = entry.get("sideCondition"), entry.get("secondaries") or []
    values = {
        "type": n.TYPES.index(entry["type"].lower()),
        "category": ("Physical", "Special", "Status").index(entry["category"]),
        "power": entry["basePower"],
        "accuracy": 0 if entry["accuracy"] is True else entry["accuracy"],
        "priority": entry["priority"],
        "pp": entry["pp"] if entry["noPPBoosts"] else entry["pp"] * 8 // 5,
        "target": _TARGETS.get(entry["target"], FOE),
        "crit_stage": 4 if entry.get("willCrit") else entry["critRatio"] - 1,
        "fewest_hits": hits[0],
        "most_hits": hits[1],
        **{key: percent(key) for key in ("drain", "recoil", "heal")},
        "heals": "heal" in entry["flags"],
        "status": n.STATUSES.index(entry.get("status") or ""),
        "weather": n.WEATHERS.index((entry.get("weather") or "").lower()),
        "side_condition": n.SIDE_CONDITIONS.index(condition) if condition else -1,
        "stages": packed(entry),
        "own_stages": packed(entry.get("self")),
        "own_chance": (entry.get("self") or {}).get("chance", 100),
        "final_stages": packed(entry.get("selfBoost")),
        "secondary_count": len(secondaries),
    }
    flags.pop("secondaries", None)
    _fill(move, flags | values)
    for place, effect in enumerate(secondaries):
        move["secondaries"][place] = (
            effect.get("chance", 100),
            n.STATUSES.index(effect.get("status", "")),
            {"flinch": FLINCH, "confusion": CONFUSE}.get(effect.get("volatileStatus"), 0),
            packed(effect),
            packed(effect.get("self")),
        )


def _set(entry: dict[str, Any], ids: dict[str, int]) -> tuple[Any, ...]:
    species, moves = entry["species"], entry["moves"]
    enters_as = species
    if signature := {"rustedsword": "behemothblade", "rustedshield": "behemothbash"}.get(
        entry["item"]
    ):
        enters_as = f"{species}crowned"
        moves = [signature if move == "ironhead" else move for move in moves]
    return (
        ids[species],
        entry["level"],
        [n.MOVES.index(move) for move in (*moves, "", "", "")[:4]],
        n.ABILITIES.index(entry["ability"]),
        n.ITEMS.index(entry["item"]),
        n.TYPES.index(entry["tera"]),
        entry["spread"],
        ids[enters_as],
        0,
        0,
    )
