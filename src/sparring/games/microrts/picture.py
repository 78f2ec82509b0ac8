"""A match as a picture. The engine's own window needs a screen, so this draws it instead."""

import math

import numpy as np

from sparring.core.errors import require
from sparring.games.microrts.board import Board, Unit
from sparring.games.microrts.layout import ATTACK, MOVE, TYPES, WAIT

_FIELD, _MARGIN, _HEADER, _FOOTER = 512, 16, 48, 48  # Both sides are multiples of 16, for video.
_FINE = 2  # Everything is drawn this much larger and then reduced, for smooth edges.
_PAPER, _INK, _FAINT, _GROUND = "#14181f", "#f2f4f8", "#9aa4b2", ("#262d38", "#2a323e")
_FOG, _GREEN, _GOLD = ("#1a1f27", "#1c222b"), "#58d68d", "#ffd166"
_SEATS = ("#4da3ff", "#ff7a59")
# Each type's outline: its corners (0 for a circle), its radius in cells, and its turn in degrees.
_SHAPES = {
    "resource": (6, 0.42, 0),
    "base": (4, 0.5, 45),
    "barracks": (5, 0.44, -90),
    "worker": (0, 0.24, 0),
    "light": (3, 0.38, -90),
    "heavy": (6, 0.39, 30),
    "ranged": (4, 0.36, 0),
}
Point = tuple[float, float]


def draw(board: Board) -> np.ndarray:
    """Return uint8 [624, 544, 3]. Cells that neither seat can see are darker."""
    canvas = _Canvas(board.side)
    for x, y in np.ndindex(board.side, board.side):
        seen = board.visible(0, x, y) or board.visible(1, x, y)
        colour = (_GROUND if seen else _FOG)[(x + y) % 2]
        canvas.box(canvas.centre(x - 0.5, y - 0.5), canvas.centre(x + 0.5, y + 0.5), colour)
    for layer in (_draw_order, _draw_unit, _draw_life):
        for unit in board.units:
            layer(canvas, unit)
    right = _MARGIN + _FIELD
    for seat, (x, anchor) in enumerate([(_MARGIN, "lm"), (right, "rm")]):
        words = f"Seat {seat}   resources {board.stores[seat]}"
        canvas.text((x, _HEADER / 2), words, 17, _SEATS[seat], anchor)
    canvas.text((_MARGIN + _FIELD / 2, _HEADER / 2), f"tick {board.tick}", 17, _INK)
    for place, name in enumerate(TYPES):
        x, y = _MARGIN + (place + 0.5) * _FIELD / len(TYPES), _HEADER + _FIELD + 17
        canvas.shape((x, y), name, 26, _GREEN if name == "resource" else _FAINT)
        canvas.text((x, y + 20), name, 12, _FAINT)
    return np.array(canvas.image.reduce(_FINE))


def _position(canvas: "_Canvas", unit: Unit) -> Point:
    """Return where a unit is shown. The engine keeps a walker on its cell until it arrives."""
    done = unit.elapsed / unit.duration if unit.order == MOVE else 0
    return canvas.centre(unit.x + done * (unit.to_x - unit.x), unit.y + done * (unit.to_y - unit.y))


def _draw_order(canvas: "_Canvas", unit: Unit) -> None:
    if unit.order in (WAIT, MOVE):
        return
    aim = canvas.centre(unit.to_x, unit.to_y)
    if unit.order > ATTACK:
        name, done = TYPES[unit.order - ATTACK], unit.elapsed / unit.duration
        canvas.shape(aim, name, canvas.cell, None, _SEATS[unit.seat])
        canvas.shape(aim, name, canvas.cell * max(0.1, done) * 0.8, _SEATS[unit.seat], None)
    else:
        colour = _GOLD if unit.order == ATTACK else _GREEN
        canvas.line(_position(canvas, unit), aim, canvas.cell / 12, colour)


def _draw_unit(canvas: "_Canvas", unit: Unit) -> None:
    (x, y), name, cell = _position(canvas, unit), TYPES[unit.type], canvas.cell
    canvas.shape((x, y), name, cell, _GREEN if unit.seat < 0 else _SEATS[unit.seat])
    if unit.seat < 0:
        canvas.text((x, y), str(unit.load), cell * 0.38, _PAPER)
    elif unit.load:
        canvas.shape((x, y), "resource", cell * 0.34, _GREEN)


def _draw_life(canvas: "_Canvas", unit: Unit) -> None:
    if unit.seat < 0:
        return
    (x, y), cell, share = _position(canvas, unit), canvas.cell, unit.life / unit.most_life
    width = cell * (0.4 if unit.most_life == 1 else 0.72)
    left, top, bottom = x - width / 2, y - cell * 0.49, y - cell * 0.41
    canvas.box((left - 1, top - 1), (left + width + 1, bottom + 1), "black")
    colour = _GREEN if share > 0.6 else _GOLD if share > 0.3 else "#ff4d6d"
    canvas.box((left, top), (left + width * share, bottom), colour)


class _Canvas:
    """Takes the final picture's pixels."""

    def __init__(self, side: int) -> None:
        size = (_FINE * (_FIELD + 2 * _MARGIN), _FINE * (_HEADER + _FIELD + _FOOTER + _MARGIN))
        self.image = require("PIL.Image", "microrts").new("RGB", size, _PAPER)
        self.pen = require("PIL.ImageDraw", "microrts").Draw(self.image)
        self.cell = _FIELD / side

    def centre(self, x: float, y: float) -> Point:
        return _MARGIN + (x + 0.5) * self.cell, _HEADER + (y + 0.5) * self.cell

    def box(self, first: Point, last: Point, colour: str) -> None:
        self.pen.rectangle(_fine(first, last), colour)

    def line(self, first: Point, last: Point, width: float, colour: str) -> None:
        self.pen.line(_fine(first, last), colour, round(width * _FINE))

    def text(self, at: Point, words: str, size: float, colour: str, anchor: str = "mm") -> None:
        self.pen.text(_fine(at)[0], words, colour, anchor=anchor, font_size=round(size * _FINE))

    def shape(
        self, at: Point, name: str, cell: float, fill: str | None, edge: str | None = _PAPER
    ) -> None:
        (corners, radius, turn), (x, y) = _SHAPES[name], at
        angles = np.linspace(0, 2 * math.pi, corners or 32, endpoint=False) + math.radians(turn)
        ring = _fine(
            *((x + radius * cell * math.cos(a), y + radius * cell * math.sin(a)) for a in angles)
        )
        if fill:
            self.pen.polygon(ring, fill)
        if edge:
            self.pen.line([*ring, *ring[:2]], edge, round(1.5 * _FINE), joint="curve")


def _fine(*points: Point) -> list[Point]:
    return [(x * _FINE, y * _FINE) for x, y in points]
