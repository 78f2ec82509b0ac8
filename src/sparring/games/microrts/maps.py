"""A map: one of the engine's by name, or the user's XML file. Only checked numbers reach Java."""

import functools
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from sparring.games.microrts import engine
from sparring.games.microrts.layout import TYPES
from sparring.support.errors import InputError, unknown
from sparring.support.files import MAX_SMALL_BYTES, read_text
from sparring.support.mirror import locate

MAX_SIDE = 64
ALIASES = {"8x8": "basesWorkers8x8", "16x16": "basesWorkers16x16"}
_TICKS = {9: 3000, 16: 4000, 24: 5000, 32: 6000, MAX_SIDE: 8000}  # Limits, by the longer side.
_MOST = 10**6  # Resources or hit points. The engine's sums of them must fit 32 bits.


@dataclass(frozen=True)
class Map:
    width: int
    height: int
    terrain: tuple[int, ...]  # Row by row, 1 for a wall.
    resources: tuple[int, ...]  # Each seat's.
    # For each: its number, seat (-1 for none), index in `TYPES`, x, y, resources and hit points.
    units: tuple[tuple[int, ...], ...]

    @property
    def walls(self) -> list[tuple[int, int]]:
        return [divmod(cell, self.width)[::-1] for cell, wall in enumerate(self.terrain) if wall]

    @property
    def digest(self) -> str:
        parts = (self.width, self.terrain, self.resources, self.units)
        return hashlib.sha256(str(parts).encode()).hexdigest()[:12]


def is_file(name: str) -> bool:
    return name.lower().endswith(".xml")


def find_all(variant: str) -> list[str]:
    """Return the maps of `A+B+C`. A file that has a plus in its name is one map."""
    whole = is_file(variant) and os.path.exists(locate(variant))
    names = [variant] if whole or not variant else [name.strip() for name in variant.split("+")]
    if variant and not all(names):
        raise InputError(f"The maps {variant!r} have a + with no name beside it. Remove it.")
    return [find(name) for name in names]


def find(variant: str) -> str:
    """Return a map's name in its one spelling. The aliases need no engine to be installed."""
    word = variant.lower().replace("\N{MULTIPLICATION SIGN}", "x") or "8x8"
    if word in ALIASES or is_file(variant):
        return word if word in ALIASES else variant
    known = {stem.lower(): stem for stem in _engine_maps()}
    if word not in known:
        error = unknown("microRTS map", variant, [*ALIASES, *known])
        raise InputError(f"{error} They are in {engine.folder() / 'maps'}; your own ends in .xml.")
    return next((alias for alias, stem in ALIASES.items() if stem == known[word]), known[word])


def time_limit(name: str) -> int:
    """Return the competition's limit in ticks."""
    side = longer_side(name)
    return next(ticks for most, ticks in _TICKS.items() if side <= most)


def longer_side(name: str) -> int:
    """An alias says it, so that such a game is made without the engine's download."""
    if name in ALIASES:
        return int(name.partition("x")[0])
    layout = read(name)
    return max(layout.width, layout.height)


def read(name: str) -> Map:
    """Return the map of a name that `find` gave."""
    path = locate(name) if is_file(name) else _engine_maps()[ALIASES.get(name, name)]
    return _parsed(read_text(path, "map", MAX_SMALL_BYTES).strip(), name)


@functools.cache
def _engine_maps() -> dict[str, Path]:
    return {path.stem: path for path in sorted((engine.folder() / "maps").rglob("*.xml"))}


@functools.lru_cache(maxsize=16)
def _parsed(text: str, name: str) -> Map:
    try:
        if "<!DOCTYPE" in text:
            raise ValueError("it has a DOCTYPE, which a map does not need")
        return _checked(ElementTree.fromstring(text))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(
            f"The map {name} cannot be played: {error}. Correct it, or choose another."
        ) from None


def _checked(root: ElementTree.Element) -> Map:
    if root.tag != "rts.PhysicalGameState":
        raise ValueError(f"it begins with <{root.tag[:40]}>, and not <rts.PhysicalGameState>")
    width, height = (_number(root, key, 2, MAX_SIDE) for key in ("width", "height"))
    terrain = "".join(root.findtext("terrain", "").split())
    if len(terrain) != width * height or set(terrain) - {"0", "1"}:
        raise ValueError(f"its terrain must be {width} x {height} digits: 0, or 1 for a wall")
    players = {_number(x, "ID", 0, 1): _number(x, "resources") for x in root.findall("players/*")}
    if len(players) != 2 or len(root.findall("players/*")) != 2:
        raise ValueError("it needs the two players 0 and 1")
    units, taken = [], set()
    for unit in root.findall("units/*"):
        if (kind := unit.get("type", "").lower()) not in TYPES:
            raise ValueError(f"a unit's type is {kind[:40]!r}, and not one of {', '.join(TYPES)}")
        x, y = _number(unit, "x", 0, width - 1), _number(unit, "y", 0, height - 1)
        if (x, y) in taken or terrain[x + y * width] == "1":
            raise ValueError(f"the {kind} at ({x}, {y}) stands on another unit or on a wall")
        taken.add((x, y))
        seat = _number(unit, "player", *((-1, -1) if kind == "resource" else (0, 1)))
        figures = _number(unit, "resources"), _number(unit, "hitpoints", 1)
        units.append((_number(unit, "ID", 0, 2**30), seat, TYPES.index(kind), x, y, *figures))
    if len({unit[0] for unit in units}) < len(units):
        raise ValueError("two units have the same ID")
    for seat in {0, 1} - {unit[1] for unit in units}:
        raise ValueError(f"player {seat} has no units")
    return Map(width, height, tuple(map(int, terrain)), (players[0], players[1]), tuple(units))


def _number(element: ElementTree.Element, key: str, low: int = 0, high: int = _MOST) -> int:
    text = element.get(key, "").strip()
    if not (text.removeprefix("-").isdecimal() and len(text) < 12 and low <= int(text) <= high):
        owner = element.get("type", element.tag.rpartition(".")[2]).replace(
            "PhysicalGameState", "map"
        )
        wanted = f"from {low} to {high:,}" if low < high else f"of {low}"
        raise ValueError(
            f"a {owner[:40]}'s {key} is {text[:20]!r}, and needs a whole number {wanted}"
        )
    return int(text)
