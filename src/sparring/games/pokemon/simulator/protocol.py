"""Reads Showdown's protocol into the events and requests that the simulator itself gives.

A name that the simulator does not know, as from a newer server, is kept in `Reader.unknown`.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sparring.games.pokemon.showdown.protocol import read_details, read_tags, to_id
from sparring.games.pokemon.simulator import batch
from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, T
from sparring.games.pokemon.simulator.dex.tables import ABILITIES, SPECIES, SPECIES_IDS
from sparring.games.pokemon.simulator.records import state as s
from sparring.games.pokemon.simulator.records.events import (
    DIRECT,
    HAZARD,
    INDIRECT,
    VOLATILES,
    E,
    V,
)
from sparring.games.pokemon.simulator.request import Knowledge, Request
from sparring.games.pokemon.simulator.rules.health import percent

Event = tuple[int, ...]  # Its kind and side, and up to two more numbers.
_MOVES, _ABILITIES, _ITEMS, _TYPES = (vars(names) for names in (M, A, IT, T))
_HOW = {"lockedmove": s.LOCKED, "sleeptalk": s.CALLED, "dancer": s.DANCED, "magicbounce": s.BOUNCED}
_VOLATILES = {name: VOLATILES.index(name) for name in VOLATILES[1:]} | {
    **dict.fromkeys(("magmastorm", "whirlpool"), V.bound),
    **dict.fromkeys(("protosynthesis", "quarkdrive"), V.paradox),
}
# The items that stay with their holder as they act.
_LASTING = frozenset({IT.lifeorb, IT.rockyhelmet, IT.leftovers, IT.flameorb, IT.toxicorb})


def _seat(ident: str) -> int:
    return int(ident[1] == "2")


@functools.lru_cache(maxsize=4096)
def _health(condition: str) -> tuple[int, int, int]:
    """Return the HP, the full HP and the status in `120/240 brn` or `0 fnt`."""
    health, _, status = condition.partition(" ")
    hp, _, full = health.partition("/")
    return (int(hp), int(full), n.STATUSES.index(status)) if full else (0, 0, 0)


def _percent(condition: str) -> int:
    hp, full, _ = _health(condition)
    return hp and percent(hp, full)


@functools.lru_cache(maxsize=4096)
def _gender(details: str) -> int:
    parts = details.split(", ")
    return 1 if "M" in parts else 2 if "F" in parts else 0


class Reader:
    """One side's knowledge of one battle."""

    def __init__(self) -> None:
        self.knowledge = Knowledge.zeros(1)
        self.unknown: set[str] = set()
        self.batches = 0  # How many times it has read.
        self._bases: dict[str, int] = {}  # By side and nickname.

    def read(self, lines: str) -> None:
        events = [
            (*event, 0, 0)[:4]
            for line in lines.split("\n")
            if len(parts := line.split("|")) > 1
            for event in self._events(parts)
        ]
        self.batches += 1
        batch.note(self.knowledge, np.array(events, np.int64).reshape(-1, 4))

    def take_request(self, request: Mapping[str, Any]) -> None:
        team = request["side"]["pokemon"]
        options = request["active"][0] if "active" in request else {}
        asked = s.ACTION if options else s.REPLACEMENT if "forceSwitch" in request else s.NOTHING
        offered = options.get("moves", [])
        forced = offered and "pp" not in offered[0]
        slots = [*(() if forced else offered), *[{"pp": 0, "disabled": True}] * 4][:4]
        ability = self._id(_ABILITIES, team[0]["ability"])
        imitated = team[0]["ability"] != team[0]["baseAbility"]
        dormant = imitated and ABILITIES["notransform"][ability]
        members = [self._member(member) for member in team]
        row = (
            _seat(request["side"]["id"]),
            s.REVIVAL if asked and team[0].get("reviving") else asked,
            0 if dormant or team[0]["condition"].endswith(" fnt") else ability,
            self._id(_MOVES, offered[0]["id"]) if forced else 0,
            bool(options.get("trapped")) and any(member[3] for member in members[1:]),
            bool(options.get("canTerastallize")),
            [slot["pp"] for slot in slots],
            [not slot.get("disabled") for slot in slots],
            members,
        )
        self.knowledge["request"] = np.array([row], Request.dtype)

    def _member(self, member: Mapping[str, Any]) -> tuple[Any, ...]:
        species, level = read_details(member["details"])
        hp, full, status = _health(member["condition"])
        return (
            *(self._id(SPECIES_IDS, species), level, _gender(member["details"]), hp, status),
            [full, *(member["stats"][stat] for stat in n.STATS[1:6])],
            [self._id(_MOVES, move) for move in (*member["moves"], "", "", "")[:4]],
            self._id(_ABILITIES, member["baseAbility"]),
            self._id(_ITEMS, member["item"]),
            self._id(_TYPES, member["teraType"]),
            bool(member["terastallized"]),
        )

    def _id(self, numbers: Mapping[str, int], name: str) -> int:
        key = to_id(name)
        if key and key not in numbers:
            self.unknown.add(key)
        return numbers.get(key, 0)

    def _ability(self, name: str) -> int:
        return 0 if name == "asone" else self._id(_ABILITIES, name)  # Calyrex has but one.

    def _events(self, parts: list[str]) -> Iterator[Event]:
        kind = parts[1].lstrip("-")
        if kind in ("turn", "upkeep"):
            yield getattr(E, kind), 0
        elif kind == "clearallboost":
            yield from ((E.clear_stages, seat) for seat in range(2))
        elif kind == "swapsideconditions":
            yield E.court_change, 0
        elif len(parts) > 2:
            tags = read_tags(parts)
            if kind in ("weather", "fieldstart", "fieldend"):
                yield from self._field(kind, to_id(parts[2]), tags)
            elif parts[2].startswith(("p1a: ", "p2a: ")):
                yield from self._of_active(kind, _seat(parts[2]), [*parts[2:], "", ""], tags)
            elif parts[2].startswith(("p1: ", "p2: ")):
                yield from self._of_side(kind, _seat(parts[2]), [*parts[2:], ""])
            if "[from]" in tags and parts[1].startswith(("-", "move")):  # Not chat, above all.
                yield from self._cause(kind, parts[2], tags)

    def _field(self, kind: str, name: str, tags: Mapping[str, str]) -> Iterator[Event]:
        if kind == "weather" and "[upkeep]" not in tags:
            yield E.weather, 0, n.WEATHERS.index(name) if name in n.WEATHERS else 0
        elif name == "trickroom":
            yield E.trick_room, 0, kind == "fieldstart"
        elif name in n.TERRAINS:
            yield E.terrain, 0, n.TERRAINS.index(name) if kind == "fieldstart" else 0

    def _of_side(self, kind: str, seat: int, words: list[str]) -> Iterator[Event]:
        if kind in ("sidestart", "sideend") and to_id(words[1]) in n.SIDE_CONDITIONS:
            yield E.condition, seat, n.SIDE_CONDITIONS.index(to_id(words[1])), kind == "sidestart"
        elif kind == "curestatus":
            yield E.cure_bench, seat, self._bases.get(words[0], -1)
        elif kind == "heal":
            yield E.revive, seat, self._bases.get(words[0], -1), _percent(words[1])

    def _cause(self, kind: str, subject: str, tags: Mapping[str, str]) -> Iterator[Event]:
        """Yield the ability or item that a line is said to come from."""
        cause = tags["[from]"]
        own = kind == "heal" or (kind == "item" and cause != "ability: Frisk")
        holder = subject if own else tags.get("[of]", subject)
        if cause.startswith("ability: ") and kind not in ("ability", "enditem"):
            yield E.ability, _seat(holder), self._ability(to_id(cause))
        elif cause.startswith("item: ") and (item := self._id(_ITEMS, cause)) in _LASTING:
            yield E.item, _seat(holder), item

    def _of_active(
        self, kind: str, seat: int, words: list[str], tags: Mapping[str, str]
    ) -> Iterator[Event]:
        what, cause = words[1], to_id(tags.get("[from]", ""))
        match kind:
            case "move":
                yield E.move, seat, self._id(_MOVES, what), _HOW.get(cause, s.CHOSEN)
            case "damage" | "heal" | "sethp":
                hazard = cause in ("stealthrock", "spikes")
                indirect = cause or kind != "damage"
                yield (
                    E.hp,
                    seat,
                    _percent(what),
                    HAZARD if hazard else INDIRECT if indirect else DIRECT,
                )
                if cause in ("confusion", "healingwish"):
                    yield E.cant if cause == "confusion" else E.healing_wish, seat
            case "switch" | "drag" | "replace":
                yield from self._entry(kind, seat, words, cause)
            case "boost" | "unboost" | "setboost":
                by = int(words[2]) * {"boost": 1, "unboost": -1, "setboost": 2}[kind]
                yield E.stage, seat, n.STATS.index(what), by
            case "clearboost" | "clearnegativeboost":
                yield E.clear_stages, seat, kind == "clearnegativeboost"
            case "faint" | "transform":
                yield getattr(E, kind), seat
            case "supereffective":
                yield E.super_effective, seat
            case "status" | "curestatus":
                yield E.status, seat, n.STATUSES.index(what) * (kind == "status"), cause == "rest"
            case "cant" if what in ("ability: Damp", "ability: Queenly Majesty"):
                yield E.ability, seat, _ABILITIES[to_id(what)]
            case "cant":
                yield E.cant, seat, what == "slp"
            case "detailschange" | "formechange":
                species = self._id(SPECIES_IDS, read_details(what)[0])
                yield E.forme, seat, species, kind == "detailschange"
            case "terastallize":
                yield E.tera, seat, self._id(_TYPES, what)
            case "ability":
                yield (
                    E.trace if cause == "trace" else E.ability,
                    seat,
                    self._ability(to_id(what)),
                )
            case "item" if cause in ("trick", "switcheroo", "magician", "pickpocket"):
                yield E.item_taken, seat, self._id(_ITEMS, what), cause in _ABILITIES
            case "item" | "enditem" if cause != "pickpocket":
                yield E.item if kind == "item" else E.item_lost, seat, self._id(_ITEMS, what)
            case "mustrecharge":
                yield E.start, seat, V.recharging
            case "prepare" if "[premajor]" not in tags:
                yield E.start, seat, V.charging, self._id(_MOVES, what)
            case "anim":
                yield E.end, seat, V.charging
            case "activate":
                yield from self._activation(seat, what, words[2])
            case "start" | "singleturn" | "singlemove":
                yield from self._start(seat, to_id(what), words[2], tags)
            case "end" if to_id(what) in _VOLATILES:
                yield E.end, seat, _VOLATILES[to_id(what)]

    def _entry(self, kind: str, seat: int, words: list[str], cause: str) -> Iterator[Event]:
        name, level = read_details(words[1])
        species, details = self._id(SPECIES_IDS, name), level + 128 * _gender(words[1])
        self._bases[f"p{seat + 1}{words[0][3:]}"] = int(SPECIES["base"][species])
        yield E.unmask if kind == "replace" else E.switch, seat, species, details
        if kind != "replace":
            yield E.enters_with, seat, _percent(words[2]), _health(words[2])[2]
            if tera := words[1].partition(", tera:")[2]:
                yield E.tera, seat, self._id(_TYPES, tera)
            if cause == "shedtail":
                yield E.start, seat, V.substitute

    def _activation(self, seat: int, what: str, detail: str) -> Iterator[Event]:
        name = to_id(what)
        if what.startswith("ability: "):
            yield E.ability, seat, self._ability(name)
        elif name == "substitute":
            yield E.substitute_hit, seat
        elif name == "poltergeist":
            yield E.item, seat, self._id(_ITEMS, detail)
        elif name == "leppaberry":
            yield E.leppa, seat, self._id(_MOVES, detail)
        elif name in ("trapped", "magmastorm", "whirlpool"):
            yield E.start, seat, _VOLATILES[name]

    def _start(self, seat: int, name: str, detail: str, tags: Mapping[str, str]) -> Iterator[Event]:
        if name == "typechange":
            if "[silent]" not in tags:
                kinds = detail.replace("???", "typeless").split("/")
                yield E.types, seat, *(self._id(_TYPES, kind) for kind in kinds)
        elif name == "futuresight":
            yield E.future_sight, seat
        elif name[:-3] in ("protosynthesis", "quarkdrive"):
            yield E.start, seat, V.paradox, n.STATS.index(name[-3:])
        elif name[:-1] == "fallen":
            yield E.start, seat, V.fallen, int(name[-1])
        elif name == "disable":
            yield E.start, seat, V.disable, self._id(_MOVES, detail)
        elif name in _VOLATILES:
            yield E.start, seat, _VOLATILES[name], "[fatigue]" in tags
            if name == "flashfire":
                yield E.ability, seat, A.flashfire
