"""A match as a picture. The engine's own window needs a screen, so this draws it instead."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from sparring.core.film import Caption, Film
from sparring.games.drawing import (
    FAINT,
    GOLD,
    GREEN,
    INK,
    PAPER,
    RED,
    Pen,
    Point,
    Sprite,
    bar,
    blend,
    card,
    paste,
    ring,
    text_sprite,
)
from sparring.games.microrts.board import Board, Unit
from sparring.games.microrts.layout import ATTACK, MOVE, TYPES, WAIT
from sparring.games.microrts.maps import Map

SIZE, FIELD = (736, 576), 512
LEFT, TOP = 112, 48  # Of the field. Each seat's unit counts are drawn beside it.
SEATS = ("#4da3ff", "#ff7a59")
_GROUND, _FOG, _WALL = ("#27303f", "#2b3546"), "#161b25", "#6b7689"
_ROWS = {name: TOP + 36 + 73 * row for row, name in enumerate(TYPES)}  # In a seat's column.
_NO_CAPTION = Caption()


class Grid(NamedTuple):
    """Where a map lies in the picture, in pixels. It is centred in the field."""

    cell: int
    left: int
    top: int

    @classmethod
    def of(cls, layout: Map) -> "Grid":
        cell = FIELD // max(layout.width, layout.height)
        left, top = ((FIELD - cell * side) // 2 for side in (layout.width, layout.height))
        return cls(cell, LEFT + left, TOP + top)


class MatchFilm(Film):
    """A frame for each tick. `ticks` is the engine's list: both seats' counts, then the units."""

    def __init__(self, layout: Map, fog: bool, ticks: Sequence[Any]) -> None:
        self.layout, self.fog, self.ticks = layout, fog, ticks

    def __len__(self) -> int:
        return len(self.ticks) // 3

    def picture(self, index: int, caption: Caption) -> np.ndarray:
        start = 3 * min(index, len(self) - 1)
        board = Board.read(self.layout, self.fog, [self.ticks[start + part] for part in range(3)])
        return draw(board, caption, index >= len(self))


def draw(board: Board, caption: Caption = _NO_CAPTION, over: bool = False) -> np.ndarray:
    """Return uint8 [576, 736, 3]. Cells that neither seat can see are darker."""
    names = tuple(caption.players) or ("Seat 0", "Seat 1")
    image, grid = _background(board.map, names, caption.note).copy(), Grid.of(board.map)
    if board.fog:
        _draw_fog(image, board, grid)
    for layer in (_draw_construction, _draw_unit, _draw_action, _draw_life):
        for unit in board.units:
            layer(image, unit, grid)
    counts = Counter((unit.seat, TYPES[unit.type]) for unit in board.units)
    for seat, stock in enumerate(board.resources):
        for name, y in _ROWS.items():
            count = stock if name == "resource" else counts[seat, name]
            number = text_sprite(str(count), 19, INK if count else "#566074")
            paste(image, number, _column(seat) + 20, y - 8)
    paste(image, text_sprite(f"tick {board.tick:,}", 15), SIZE[0] / 2, 24)
    if over:
        paste(image, _result(board, names, caption.outcomes), SIZE[0] / 2, TOP + FIELD / 2)
    return np.array(image)


def _result(board: Board, names: Sequence[str], outcomes: Sequence[int | None]) -> Sprite:
    detail = f"after {board.tick:,} ticks"
    if 1 in outcomes:
        seat = outcomes.index(1)
        return card(f"{names[seat]} wins", detail, SEATS[seat])
    return card("Stopped by an error" if None in outcomes else "A draw", detail, GOLD)


def _column(seat: int) -> float:
    return SIZE[0] - LEFT / 2 if seat else LEFT / 2


@functools.lru_cache(maxsize=4)
def _background(layout: Map, names: tuple[str, ...], note: str) -> Image.Image:
    pen, grid = Pen(*SIZE, scale=2), Grid.of(layout)
    pen.box((0, 0, *SIZE), PAPER)
    for y, x in np.ndindex(layout.height, layout.width):
        left, top = grid.left + x * grid.cell, grid.top + y * grid.cell
        wall = layout.terrain[x + y * layout.width]
        gap = 0 if wall or grid.cell < 16 else 1
        square = (left + gap, top + gap, left + grid.cell - gap, top + grid.cell - gap)
        pen.box(square, _WALL if wall else _GROUND[(x + y) % 2], gap * grid.cell / 12)
    for seat in (0, 1):
        for y in _ROWS.values():
            pen.box((_column(seat) - 44, y - 35, _column(seat) + 44, y + 34), "#1a202c", 8)
    image = pen.sprite().convert("RGB")
    for seat, x in enumerate((12, SIZE[0] - 12)):
        paste(image, text_sprite(names[seat], 17, SEATS[seat], 290), x, 24, seat)
        for name, y in _ROWS.items():
            paste(image, _icon(name, seat, 40), _column(seat) - 18, y - 8)
            label = "resources" if name == "resource" else name
            paste(image, text_sprite(label, 11, FAINT), _column(seat), y + 21)
    paste(image, text_sprite(note, 11, FAINT, FIELD), SIZE[0] / 2, SIZE[1] - 8)
    return image


def _towards(unit: Unit, grid: Grid, share: float) -> Point:
    """Return the pixel that lies `share` of the way from a unit's cell to its order's target."""
    x, y = unit.x + share * (unit.to_x - unit.x), unit.y + share * (unit.to_y - unit.y)
    return grid.left + (x + 0.5) * grid.cell, grid.top + (y + 0.5) * grid.cell


def _position(unit: Unit, grid: Grid) -> Point:
    """Return where a unit is shown. The engine keeps a walker on its cell until it arrives."""
    return _towards(unit, grid, unit.elapsed / unit.duration if unit.order == MOVE else 0)


def _draw_fog(image: Image.Image, board: Board, grid: Grid) -> None:
    (x, y), pen = np.indices((board.map.width, board.map.height)), ImageDraw.Draw(image)
    hidden, cell = np.reshape(board.map.terrain, x.shape[::-1]).T == 0, grid.cell
    for unit in board.units:
        if unit.seat >= 0:
            hidden &= (x - unit.x) ** 2 + (y - unit.y) ** 2 > unit.sight**2
    for left, top in (np.argwhere(hidden) * cell + (grid.left, grid.top)).tolist():
        pen.rectangle((left + 1, top + 1, left + cell - 2, top + cell - 2), _FOG)


def _draw_construction(image: Image.Image, unit: Unit, grid: Grid) -> None:
    """Show what is being built, filling up from below."""
    if unit.order > ATTACK:
        rows = grid.cell * unit.elapsed // unit.duration
        icon = _unfinished(TYPES[unit.order - ATTACK], unit.seat, grid.cell, rows)
        paste(image, icon, *_towards(unit, grid, 1))


def _draw_unit(image: Image.Image, unit: Unit, grid: Grid) -> None:
    (x, y), cell = _position(unit, grid), grid.cell
    paste(image, _icon(TYPES[unit.type], unit.seat, cell), x, y)
    if unit.seat < 0:
        paste(image, text_sprite(str(unit.load), round(cell * 0.3), PAPER), x, y - cell * 0.03)
    elif unit.load:
        paste(image, _icon("resource", -1, cell // 2), x + cell * 0.22, y + cell * 0.2)


def _draw_action(image: Image.Image, unit: Unit, grid: Grid) -> None:
    """Show an attack, a harvest or a return in progress."""
    if unit.order in (WAIT, MOVE) or unit.order > ATTACK:
        return
    done, cell = unit.elapsed / unit.duration, grid.cell
    if unit.order == ATTACK:
        paste(image, _spark(cell), *_towards(unit, grid, 0.3 + 0.6 * done))
    else:
        share = 0.2 + 0.5 * (done if unit.load else 1 - done)
        paste(image, _icon("resource", -1, cell // 3), *_towards(unit, grid, share))


def _draw_life(image: Image.Image, unit: Unit, grid: Grid) -> None:
    if unit.seat < 0:
        return
    (x, y), share, cell = _position(unit, grid), min(unit.life / unit.max_life, 1), grid.cell
    half, top = round(cell * (0.18 if unit.max_life == 1 else 0.38)), round(y - cell * 0.47)
    box = (round(x) - half, top, round(x) + half, top + max(min(3, cell // 4), cell // 12))
    bar(image, box, 1, PAPER)
    bar(image, box, share, GREEN if share > 0.6 else GOLD if share > 0.3 else RED)


@functools.lru_cache(maxsize=256)
def _unfinished(name: str, seat: int, cell: int, rows: int) -> Sprite:
    icon = _icon(name, seat, cell).copy()
    alpha = np.array(icon.getchannel("A"), np.int64)
    alpha[cell - rows :] *= 3  # The finished part is less transparent.
    icon.putalpha(Image.fromarray((alpha // 5).astype(np.uint8)))
    return icon


@functools.cache
def _spark(cell: int) -> Sprite:
    pen = Pen(cell, cell, (cell / 2, cell / 2))
    pen.shape(ring(0, 0, [cell * 0.22, cell * 0.08] * 6), GOLD)
    pen.disc(0, 0, cell * 0.06, INK)
    return pen.sprite()


@functools.cache
def _icon(name: str, seat: int, cell: int) -> Sprite:
    """Return a unit's icon. Its shape shows the type, and its colour the seat."""
    pen, colour = Pen(64, 64, (32, 34)), SEATS[seat]
    dark = blend(colour, PAPER, 0.55)
    if name == "resource":
        pen.shape([(-15, -21), (15, -21), (26, -7), (0, 24), (-26, -7)], GREEN, PAPER)
        pen.shape([(-14, -19), (0, -19), (-10, -7), (-23, -7)], blend(GREEN, INK, 0.45))
        pen.shape([(23, -7), (10, -7), (0, 21)], blend(GREEN, PAPER, 0.15))
    elif name == "base":
        tops = (-24, -24, -15, -15, -24, -24, -15, -15, -24, -24)
        edges = (-25, -13, -13, -6, -6, 6, 6, 13, 13, 25)
        pen.shape([*zip(edges, tops, strict=True), (25, 25), (-25, 25)], colour, PAPER)
        pen.box((-8, 5, 8, 24), dark, 4)
        for x in (-15, 15):
            pen.box((x - 3, -7, x + 3, 2), INK, 2)
    elif name == "barracks":
        pen.box((-21, -4, 21, 24), colour, 2, PAPER)
        pen.shape([(-27, -2), (0, -24), (27, -2)], dark, colour)
        for side in (-1, 1):
            pen.line([(-7 * side, 4), (7 * side, 18)], INK, 3)
    elif name == "worker":
        pen.disc(0, 0, 16, colour, PAPER)
        pen.line([(-6, 7), (3, -3)], INK, 3)
        pen.line([(-2, -8), (8, 1)], INK, 5)
    elif name == "light":
        pen.shape([(0, -24), (24, 20), (-24, 20)], colour, PAPER)
        pen.line([(0, -8), (0, 14)], INK, 3.5)
        pen.line([(-6, 8), (6, 8)], INK, 3)
    elif name == "heavy":
        pen.shape(ring(0, 0, [25] * 6), colour, PAPER)
        pen.shape([(-10, -11), (10, -11), (10, 4), (0, 14), (-10, 4)], INK)
    else:
        pen.shape(ring(0, 0, [25] * 4), colour, PAPER)
        pen.disc(0, 0, 10, INK)
        pen.disc(0, 0, 7, colour)
        pen.disc(0, 0, 3.5, INK)
    return pen.image.resize((cell, cell), Image.Resampling.BOX)
