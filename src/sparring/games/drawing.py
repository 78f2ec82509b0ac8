"""What the games' pictures share: anti-aliased shapes, text, life bars and the result's card.

Anti-aliasing is slow, so each shape is drawn once as a sprite, and pasted into every frame.
"""

import functools
import importlib.util
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFont

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # Left, top, right, bottom.
Sprite = Image.Image

PAPER, PANEL, INK, FAINT = "#11151d", "#262d3b", "#f4f6fa", "#9aa5b5"
GREEN, GOLD, RED = "#58d68d", "#ffd166", "#ff5470"
_LONGEST = 120  # A name is cut to this many characters before it is measured.


class Pen:
    """Draws at `scale` times the size and then downsamples, since Pillow does not anti-alias."""

    def __init__(self, width: int, height: int, origin: Point = (0, 0), scale: int = 4) -> None:
        self.origin, self.scale, self._edge = origin, scale, round(1.5 * scale)
        self.image = Image.new("RGBA", (width * scale, height * scale))
        self._draw = ImageDraw.Draw(self.image)

    def box(self, box: Box, fill: str, radius: float = 0, edge: str | None = None) -> None:
        left, top, right, bottom = (round(v) for p in self._scaled([box[:2], box[2:]]) for v in p)
        corners = (left, top, max(left, right - 1), max(top, bottom - 1))
        self._draw.rounded_rectangle(corners, round(radius * self.scale), fill, edge, self._edge)

    def oval(self, box: Box, fill: str | None, edge: str | None = None) -> None:
        self._draw.ellipse(self._scaled([box[:2], box[2:]]), fill, edge, self._edge)

    def disc(self, x: float, y: float, r: float, fill: str | None, edge: str | None = None) -> None:
        self.oval((x - r, y - r, x + r, y + r), fill, edge)

    def shape(self, points: Iterable[Point], fill: str | None, edge: str | None = None) -> None:
        ring = self._scaled(points)
        if fill:
            self._draw.polygon(ring, fill)
        if edge:
            self._draw.line([*ring, *ring[:2]], edge, self._edge, joint="curve")

    def line(self, points: Iterable[Point], fill: str, width: float) -> None:
        path = list(points)
        self._draw.line(self._scaled(path), fill, round(width * self.scale), joint="curve")
        for x, y in (path[0], path[-1]):
            self.disc(x, y, width / 2, fill)

    def sprite(self) -> Sprite:
        return self.image.reduce(self.scale)

    def _scaled(self, points: Iterable[Point]) -> list[Point]:
        left, top = self.origin
        return [((x + left) * self.scale, (y + top) * self.scale) for x, y in points]


def ring(x: float, y: float, radii: Iterable[float], turn: float = 0) -> list[Point]:
    """Return points evenly spaced round (x, y), each at its own radius: a polygon, star or gear."""
    reach = list(radii)
    angles = (math.radians(turn) + math.tau * i / len(reach) for i in range(len(reach)))
    return [(x + r * math.cos(a), y + r * math.sin(a)) for r, a in zip(reach, angles, strict=True)]


def curve(corners: Iterable[Point], rounds: int = 3) -> list[Point]:
    """Return a closed outline with its corners cut round. A point given twice stays sharp."""
    points = list(corners)
    for _ in range(rounds):
        points = [
            (x + (to_x - x) * share, y + (to_y - y) * share)
            for (x, y), (to_x, to_y) in zip(points, points[1:] + points[:1], strict=True)
            for share in (0.25, 0.75)
        ]
    return points


@functools.lru_cache(maxsize=1024)
def blend(first: str, second: str, share: float) -> str:
    pairs = zip(ImageColor.getrgb(first), ImageColor.getrgb(second), strict=False)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in pairs)


def paste(image: Image.Image, sprite: Sprite, x: float, y: float, align: float = 0.5) -> None:
    """Paste a sprite centred at (x, y). `align` 0 or 1 aligns its left or right edge instead."""
    at = (math.floor(x - sprite.width * align + 0.5), math.floor(y - sprite.height / 2 + 0.5))
    image.paste(sprite, at, sprite)


@functools.lru_cache(maxsize=2048)
def text_sprite(text: str, size: int, colour: str = INK, width: int = 700) -> Sprite:
    """Return one line of text. If it is too wide it loses its start: paths differ at the end."""
    font = _font(size)
    text = shown = "".join(c if c.isprintable() else " " for c in text[-_LONGEST:])
    while text and font.getlength(shown) > width:
        text = text[1:]
        shown = f"\N{HORIZONTAL ELLIPSIS}{text}"
    sprite = Image.new("RGBA", (math.ceil(font.getlength(shown)) + 2, 2 * size), f"{colour}00")
    ImageDraw.Draw(sprite).text((1, size), shown, colour, font, anchor="lm")
    return sprite


@functools.lru_cache(maxsize=64)
def _capsule(width: int, height: int, colour: str) -> Sprite:
    pen = Pen(width, height)
    pen.box((0, 0, width, height), colour, min(height / 2, 5))
    return pen.sprite()


def bar(
    image: Image.Image, box: Sequence[int], share: float, colour: str, flip: bool = False
) -> None:
    """Fill `share` of a bar, rounded up to a pixel, from the left or with `flip` the right."""
    left, top, right, bottom = box
    whole, length = _capsule(right - left, bottom - top, colour), math.ceil(share * (right - left))
    start = whole.width - length if flip else 0
    part = whole.crop((start, 0, start + length, whole.height))
    image.paste(part, (left + start, top), part)


@functools.lru_cache(maxsize=8)
def card(headline: str, detail: str, colour: str) -> Sprite:
    """Return the panel that announces a match's result."""
    lines = text_sprite(headline, 26, colour, 420), text_sprite(detail, 14, INK, 420)
    width = max(line.width for line in lines) + 64
    pen = Pen(width, 96, scale=2)
    pen.box((0, 0, width, 96), PAPER, 14, colour)
    panel = pen.sprite()
    for line, y in zip(lines, (35, 69), strict=True):
        panel.alpha_composite(line, ((width - line.width) // 2, y - line.height // 2))
    return panel


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return Matplotlib's font, which has more scripts than Pillow's, without importing it."""
    found = importlib.util.find_spec("matplotlib")
    folder = Path(found.origin or "").parent if found else Path()
    try:
        return ImageFont.truetype(str(folder / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf"), size)
    except OSError:
        return ImageFont.load_default(size)
