"""Each enemy's arena: a quiet landscape, and in front of it the blocks that the rules have."""

import functools
import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw

from sparring.games.drawing import GOLD, Pen, Sprite, blend, ring
from sparring.games.evoman.rules.state import ARENAS, ENEMIES, SCREEN_HEIGHT, SCREEN_WIDTH, SPIKES

_SIZE = (SCREEN_WIDTH, SCREEN_HEIGHT)
_HORIZON = 430
_BANDS = 24  # Of the sky. A GIF has too few colours for a smooth one.
_TILE = 32


class _Theme(NamedTuple):
    zenith: str
    horizon: str
    ground: str
    edge: str
    layer: Callable[[Pen, Random, str, float], None]  # (pen, chance, colour, its greatest height)
    sun: str = ""
    stars: int = 0


@functools.cache
def arena(number: int) -> Image.Image:
    theme, rng, pen = _THEMES[number], Random(number), Pen(*_SIZE, scale=2)
    for band in range(_BANDS):
        colour = blend(theme.zenith, theme.horizon, band / (_BANDS - 1))
        pen.box((0, band * _HORIZON / _BANDS, *_SIZE), colour)
    for _ in range(theme.stars):
        x, y = rng.uniform(0, SCREEN_WIDTH), rng.uniform(30, 260)
        pen.disc(x, y, rng.uniform(0.7, 1.6), blend(theme.horizon, "#ffffff", 0.5))
    if theme.sun:
        x, sky = rng.choice((142, 594)), blend(theme.zenith, theme.horizon, 0.3)
        for radius, share in ((62, 0.08), (48, 0.18), (34, 0.85)):
            pen.disc(x, 125, radius, blend(sky, theme.sun, share))
    for depth, height in ((0.2, 250), (0.4, 170), (0.6, 95)):
        theme.layer(pen, rng, blend(theme.horizon, theme.ground, depth), height)
    if ENEMIES[number].arena == "water":
        _spikes(pen, theme)
    image = pen.sprite().convert("RGB")
    _blocks(image, ENEMIES[number].arena, theme)
    return image


@functools.cache
def belt(direction: int, step: int) -> Sprite:
    """Return MetalMan's conveyor, whose arrows move as the player is carried."""
    pen = Pen(617, 20, scale=2)
    pen.box((0, 0, 617, 20), "#14171e")
    pen.box((0, 0, 617, 3), _THEMES[5].edge)
    for start in range(-27, 660, 27):
        x, ahead = start + direction * step * 27 / 8, 3 * direction
        pen.line([(x - ahead, 7), (x + ahead, 11.5), (x - ahead, 16)], GOLD, 2.5)
    return pen.sprite()


def _blocks(image: Image.Image, name: str, theme: _Theme) -> None:
    solid = Image.new("L", _SIZE)
    for left, top, right, bottom in ARENAS[name]:
        # Nobody can get behind a wall or under a step, so those reach to the picture's edge.
        box = (
            left - 1 if left > 4 else 0,
            top if top > 32 else 0,
            right if right < 730 else SCREEN_WIDTH,
            SCREEN_HEIGHT if bottom > 32 else bottom - 1,
        )
        ImageDraw.Draw(solid).rectangle(box, 255)
    wall = Image.new("RGB", _SIZE, theme.ground)
    bricks, shade = ImageDraw.Draw(wall), blend(theme.ground, theme.edge, 0.07)
    for row, y in enumerate(range(3, SCREEN_HEIGHT, _TILE)):
        for x in range(-_TILE * (row % 2), SCREEN_WIDTH, 2 * _TILE):
            bricks.rounded_rectangle((x + 2, y + 2, x + 2 * _TILE - 2, y + _TILE - 2), 4, shade)
    image.paste(wall, mask=solid)
    for right, down, share in ((2, 0, 0.3), (-2, 0, 0.3), (0, -2, 0.3), (0, 9, 0.3), (0, 4, 1)):
        rim = ImageChops.subtract(solid, ImageChops.offset(solid, right, down))
        image.paste(blend(theme.ground, theme.edge, share), mask=rim)


def _spikes(pen: Pen, theme: _Theme) -> None:
    left, _, right, bottom = SPIKES
    for tips, colour, shift in ((bottom - 22, "#5d2a4a", 16), (bottom, "#c8506e", 0)):
        for x in range(left + shift, right, 32):
            pen.shape([(x - 1, tips - 62), (x + 33, tips - 62), (x + 16, tips)], colour)
            shadow = [(x + 16, tips - 62), (x + 33, tips - 62), (x + 16, tips)]
            pen.shape(shadow, blend(colour, theme.ground, 0.35))
    pen.box((0, 0, SCREEN_WIDTH, bottom - 62), theme.ground)


def _crystals(pen: Pen, rng: Random, colour: str, height: float) -> None:
    for x in range(0, SCREEN_WIDTH, 55):
        top, half = 370 - height * rng.uniform(0.4, 1), rng.uniform(16, 28)
        tip = (x + rng.uniform(-20, 20), top)
        left, right = (tip[0] - half, top + 40), (tip[0] + half, top + 40)
        pen.shape([(x - half, 512), left, tip, right, (x + half, 512)], colour)
        pen.shape([(x, 512), tip, right, (x + half, 512)], blend(colour, "#ffffff", 0.05))


def _clouds(pen: Pen, rng: Random, colour: str, height: float) -> None:
    level = _HORIZON - height * 0.62
    for x in range(0, SCREEN_WIDTH + 60, 58):
        pen.disc(x, level + rng.uniform(0, 34), rng.uniform(38, 58), colour)
    pen.box((0, level + 20, *_SIZE), colour)


def _firs(pen: Pen, rng: Random, colour: str, height: float) -> None:
    for x in range(20, SCREEN_WIDTH, 52):
        top = _HORIZON - height * rng.uniform(0.7, 1.15)
        for tier in range(8):
            y, half = top + 34 * tier, 22 + 7 * tier
            pen.shape([(x, y), (x + half, y + 62), (x - half, y + 62)], colour)


def _peaks(pen: Pen, rng: Random, colour: str, height: float) -> None:
    ridge = [
        (x + rng.uniform(-20, 20), _HORIZON - height * rng.uniform(*rise))
        for x, rise in zip(range(-80, 900, 80), [(0.35, 0.55), (0.75, 1.05)] * 7, strict=False)
    ]
    pen.shape([(-80, 512), *ridge, (900, 512)], colour)


def _cogs(pen: Pen, rng: Random, colour: str, height: float) -> None:
    for start in range(60, SCREEN_WIDTH, int(height * 0.9)):
        x, y = start + rng.uniform(0, 40), _HORIZON - height * rng.uniform(0.1, 1)
        radius = height * rng.uniform(0.28, 0.4)
        pen.box((x - radius / 7, y, x + radius / 7, 512), colour)
        pen.shape(ring(x, y, [radius, radius, 0.84 * radius, 0.84 * radius] * 12), colour)
        pen.disc(x, y, radius * 0.55, blend(colour, "#ffffff", 0.04))
        pen.disc(x, y, radius * 0.2, colour)


def _towers(pen: Pen, rng: Random, colour: str, height: float) -> None:
    for x in range(rng.randrange(30), SCREEN_WIDTH, 62):
        top = int(_HORIZON - height * rng.uniform(0.5, 1.1))
        pen.box((x, top, x + 54, 512), colour)
        for left in range(x + 9, x + 46, 14):
            for y in range(top + 12, _HORIZON, 20):
                if rng.random() < 0.25:
                    pen.box((left, y, left + 7, y + 9), blend(colour, GOLD, 0.22))


def _kelp(pen: Pen, rng: Random, colour: str, height: float) -> None:
    for start in range(30, SCREEN_WIDTH, 64):
        x, phase = start + rng.uniform(-25, 25), rng.uniform(0, 6)
        rises = range(0, int(height * rng.uniform(0.6, 1.2)), 4)
        edges = [
            [
                (x + 8 * math.sin(up / 22 + phase) + side * (1 - up / rises.stop), 490 - up)
                for up in rises
            ]
            for side in (-11, 11)
        ]
        pen.shape(edges[0] + edges[1][::-1], colour)


def _mesas(pen: Pen, rng: Random, colour: str, height: float) -> None:
    for start in range(-40, SCREEN_WIDTH, 210):
        x, top = start + rng.uniform(0, 90), 400 - height * rng.uniform(0.6, 0.9)
        width = rng.uniform(50, 110)
        cliff = [(x - 14, top + 60), (x, top), (x + width, top), (x + width + 14, top + 60)]
        pen.shape([(x - 190, top + 260), *cliff, (x + width + 190, top + 260)], colour)


_THEMES = {
    1: _Theme("#140f33", "#4b3a94", "#16122e", "#b79bff", _crystals, stars=70),
    2: _Theme("#14285a", "#5b95d6", "#15213f", "#bfe0ff", _clouds, "#fff4d6", 30),
    3: _Theme("#0c2530", "#3f8570", "#15231d", "#8fd65a", _firs, "#eaffd9", 40),
    4: _Theme("#210d1c", "#a83c2c", "#22111a", "#ff8a3d", _peaks, "#ffb066"),
    5: _Theme("#171d29", "#4a5870", "#171b24", "#aab6c8", _cogs),
    6: _Theme("#15142e", "#7a4670", "#1a1626", "#ffc93d", _towers, "#ffe9c4", 50),
    7: _Theme("#0a2a4d", "#15789a", "#0b1c30", "#e8d59f", _kelp),
    8: _Theme("#33204f", "#c9764f", "#2b1824", "#ffb877", _mesas, "#ffe2a8", 16),
}
