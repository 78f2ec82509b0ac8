"""The state of a match at one tick, as plain data and as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sparring.games.microrts.layout import KINDS, TYPES, WAIT
from sparring.games.microrts.maps import Map


class Unit(NamedTuple):
    type: int  # An index into `TYPES`.
    seat: int  # -1 for a resource.
    x: int
    y: int
    life: int
    max_life: int
    load: int  # The resources that it carries or consists of.
    sight: int
    order: int  # An index into `KINDS`.
    to_x: int
    to_y: int
    elapsed: int  # Of the order's `duration`, in ticks.
    duration: int

    def sees(self, x: int, y: int) -> bool:
        return (x - self.x) ** 2 + (y - self.y) ** 2 <= self.sight**2


@dataclass(frozen=True)
class Board:
    map: Map
    fog: bool
    tick: int
    resources: tuple[int, int]
    units: list[Unit]

    @classmethod
    def read(cls, layout: Map, fog: bool, arrays: Sequence[Any]) -> Self:
        """Read the engine's arrays: each seat's (tick, resources, ...), and then the units."""
        first, second, rows = map(np.array, arrays)
        units = [Unit(*row) for row in rows.reshape(-1, len(Unit._fields)).tolist()]
        return cls(layout, fog, int(first[0]), (int(first[1]), int(second[1])), units)

    def visible(self, seat: int, x: int, y: int) -> bool:
        return not self.fog or any(u.seat == seat and u.sees(x, y) for u in self.units)

    def text(self, seat: int, asked: int) -> str:
        """Return what a seat knows, in its own coordinates: seat 1's are rotated by 180°."""
        right, bottom = self.map.width - 1, self.map.height - 1

        def place(x: int, y: int) -> tuple[int, int]:
            return (right - x, bottom - y) if seat else (x, y)

        lines = [
            f"Tick {self.tick}. You have {self.resources[seat]} resources. Cells are (x, y), "
            f"from (0, 0) at the top left to ({right}, {bottom})."
        ]
        if walls := sorted(place(*wall) for wall in self.map.walls):
            lines.append(f"Walls: {_in_columns(walls)}.")
        for unit in self.units:
            if not self.visible(seat, unit.x, unit.y):
                continue
            owner = "A" if unit.seat < 0 else "Your" if unit.seat == seat else "Their"
            words = [f"{owner} {TYPES[unit.type]} at {place(unit.x, unit.y)}"]
            words += [f"life {unit.life}/{unit.max_life}"] * (unit.seat >= 0)
            words += [f"holds {unit.load}"] * (unit.load > 0)
            if unit.order != WAIT:
                aim, left = place(unit.to_x, unit.to_y), unit.duration - unit.elapsed
                words.append(f"{KINDS[unit.order]} {aim} in {left} ticks")
            words += ["waits for your order"] * (unit.x + unit.y * self.map.width == asked)
            lines.append(", ".join(words) + ".")
        return "\n".join(lines)


def _in_columns(cells: Sequence[tuple[int, int]]) -> str:
    """Return sorted cells in words, each vertical run as its two ends."""
    runs: list[list[tuple[int, int]]] = []
    for x, y in cells:
        if runs and runs[-1][-1] == (x, y - 1):
            runs[-1][1:] = [(x, y)]
        else:
            runs.append([(x, y)])
    return "; ".join(" to ".join(map(str, run)) for run in runs)
