"""The player and the eight enemies. Each is drawn facing right, in its own box of 43 by 59."""

import functools
from collections.abc import Callable

from PIL import Image, ImageFilter, ImageOps

from sparring.games.drawing import GOLD, RED, Pen, Sprite, blend, curve, ring
from sparring.games.evoman.rules.state import HEIGHT, WIDTH

HERO = 0  # The others go by their enemy numbers.
COLOURS = (
    *("#3ee0cf", "#b79bff", "#8fc7ff", "#8fd65a", "#ff8a3d"),
    *("#c3ccd9", "#ffc93d", "#ff8fd0", "#ff5d6c"),
)
STANDING, LEAPING = 4, 5  # Strides 0 to 3 are the walk.
HURT, FROZEN, IMMUNE = "#ffffff", "#a8e4ff", "#ffe97a"  # The tint for each condition.
BURST = 16  # The frames that a knock-out lasts.
_LINE, _WHITE = "#141824", "#f7f9fc"
_MARGIN = 14
# For each stride, how far the back and the front foot are moved and lifted.
_FEET = (
    ((-6, 0), (6, 0)),
    ((2, 4), (-2, 0)),
    ((10, 0), (-10, 0)),
    ((2, 0), (-2, 4)),
    ((0, 0), (0, 0)),
    ((-5, 2), (5, 6)),
)


@functools.lru_cache(maxsize=512)
def sprite(who: int, left: bool, stride: int, flicker: int, look: str) -> Sprite:
    pen = Pen(WIDTH + 2 * _MARGIN, HEIGHT + 2 * _MARGIN, (_MARGIN, _MARGIN))
    _BODIES[who](pen, COLOURS[who], stride, flicker)
    image = pen.sprite()
    if look:
        shape, tint = image.getchannel("A"), Image.new("RGBA", image.size, look)
        image = Image.blend(image, tint, 0.5)
        image.putalpha(shape)
        glow = Image.new("RGBA", image.size, RED if look == HURT else look)
        glow.putalpha(shape.filter(ImageFilter.MaxFilter(5)))
        image = Image.alpha_composite(glow, image)
    return ImageOps.mirror(image) if left else image


@functools.lru_cache(maxsize=2 * BURST)
def burst(who: int, age: int) -> Sprite:
    pen, done = Pen(180, 180, (90, 90), scale=2), age / BURST
    reach = 80 * (1 - (1 - done) ** 2)
    for x, y in ring(0, 0, [reach, reach * 0.6] * 8):
        pen.disc(x, y, 9 * (1 - done), COLOURS[who])
    pen.shape(ring(0, 0, [40 * (1 - done) ** 2, 16 * (1 - done) ** 2] * 8), _WHITE)
    return pen.sprite()


def _legs(pen: Pen, stride: int, colour: str, width: float = 5) -> None:
    for hip, (ahead, lift) in zip((15, 27), _FEET[stride], strict=True):
        x, y = hip + ahead, HEIGHT - lift
        pen.line([(hip, 44), (x, y - 4)], _LINE, width + 3)
        pen.line([(hip, 44), (x, y - 4)], blend(colour, _LINE, 0.3), width)
        pen.box((x - 5, y - 7, x + 8, y), colour, 3, _LINE)


def _eyes(pen: Pen, x: float, y: float) -> None:
    """Draw two angry eyes round (x, y)."""
    for side in (-1, 1):
        pen.disc(x + 5.5 * side, y, 5, _WHITE, _LINE)
        pen.disc(x + 5.5 * side + 1.2, y + 0.5, 1.9, _LINE)
        pen.line([(x + 10 * side, y - 6.5), (x + 1.5 * side, y - 3)], _LINE, 2.4)


def _hero(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A small white robot with a scarf, whose gun is at the height that its pellets fly."""
    wave = 3 * flicker
    pen.shape([(14, 23), (-6, 20 + wave), (-1, 26), (-7, 32 - wave), (14, 30)], GOLD, _LINE)
    _legs(pen, stride, colour)
    pen.box((9, 25, 33, 48), _WHITE, 8, _LINE)
    pen.line([(13, 3), (9, -4)], _LINE, 2)
    pen.disc(9, -4, 3.5, GOLD, _LINE)
    pen.box((9, 22, 33, 30), GOLD, 3, _LINE)
    pen.box((4, 0, 39, 26), _WHITE, 11, _LINE)
    pen.box((13, 6, 37, 20), _LINE, 6)
    for x in (22, 30):
        pen.box((x - 2, 9, x + 2, 17), colour, 2)
    pen.box((17, 29, 42, 39), colour, 4.5, _LINE)
    pen.box((37, 27.5, 44, 40), _WHITE, 2, _LINE)


def _flashman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """An alarm clock, since he stops time."""
    _legs(pen, stride, colour)
    for x in (8 - flicker, 35 + flicker):
        pen.disc(x, 7, 8, GOLD, _LINE)
    pen.box((18, -1, 25, 8), colour, 2, _LINE)
    pen.disc(21.5, 27, 22.5, colour, _LINE)
    pen.disc(22.5, 27, 16.5, "#efe8ff", _LINE)
    _eyes(pen, 24, 23)
    pen.line([(15, 37), (24, 32), (32, 35)], "#6a45d8", 2.5)
    pen.disc(24, 32, 2.4, _LINE)


def _airman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A storm cloud under a propeller."""
    _legs(pen, stride, GOLD, 3)
    pen.line([(21, 12), (21, 1)], _LINE, 3)
    span = 19 - 9 * flicker
    pen.oval((21 - span, -3, 21 + span, 4), GOLD, _LINE)
    puffs = ((9, 25, 11), (21, 20, 13), (34, 25, 11), (8, 38, 10), (21, 38, 13), (35, 38, 10))
    for x, y, radius in puffs:
        pen.disc(x, y, radius + 0.5, _LINE)
    for x, y, radius in puffs:
        pen.disc(x, y, radius - 1, colour)
    for x, y, radius in puffs[:3]:
        pen.disc(x, y - 1, radius - 2.5, "#dcedff")
    _eyes(pen, 26, 27)
    pen.oval((26, 36, 33, 43), _LINE)


def _woodman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A tree on its roots."""
    bark = "#b9824a"
    _legs(pen, stride, bark, 6)
    pen.line([(30, 36), (43, 30 - flicker)], _LINE, 7)
    pen.line([(30, 36), (43, 30 - flicker)], bark, 4)
    pen.box((5, 12, 38, 50), bark, 7, _LINE)
    for x, top in ((10, 28), (14, 38)):
        pen.line([(x, top), (x, top + 7)], "#7d5228", 1.6)
    crown = ((7, 11, 9), (16, 5, 10), (28, 5, 10), (37, 11, 8), (22, 12, 8))
    for x, y, radius in crown:
        pen.disc(x, y, radius + 0.5, _LINE)
    for x, y, radius in crown:
        pen.disc(x, y, radius - 1, colour)
    for x, y in ((10, 9), (22, 3), (33, 10)):
        pen.disc(x, y, 2.2, RED)
    _eyes(pen, 25, 30)
    pen.line([(20, 43), (23, 40), (26, 43), (29, 40), (32, 43)], _LINE, 1.8)


def _heatman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A flame."""
    _legs(pen, stride, "#d8432e", 4)
    tip, back, front = (17 + 7 * flicker, -8), (2, 6 + 5 * flicker), (39, 11 - 5 * flicker)
    tongues = [back, back, (12, 20), tip, tip, (31, 20), front, front]
    pen.shape(curve([*tongues, (47, 38), (36, 52), (7, 52), (-4, 36)]), colour, _LINE)
    pen.shape(curve([(22, 10), (22, 10), (40, 35), (33, 48), (14, 48), (7, 35)]), GOLD)
    _eyes(pen, 25, 31)
    pen.shape([(20, 40), (32, 39), (27, 45)], _LINE)


def _metalman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A cogwheel with one eye."""
    _legs(pen, stride, colour, 4)
    pen.shape(ring(21.5, 24, [24, 24, 18.5, 18.5] * 9, 20 * flicker), colour, _LINE)
    pen.disc(21.5, 24, 14, "#7c8799", _LINE)
    pen.disc(24, 24, 9, _LINE)
    pen.disc(25, 24, 5.5, RED)
    pen.disc(26.5, 23, 1.8, _WHITE)
    pen.line([(14, 14), (34, 19)], _LINE, 4)


def _crashman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A bomb with a lit fuse and a warning stripe."""
    _legs(pen, stride, colour, 4)
    pen.line([(17, 7), (15, 0), (9, -2)], "#e8d9b5", 2.5)
    pen.shape(ring(7, -3, [7, 2.5] * 6, 30 * flicker), "#ff8a3d")
    pen.box((12, 3, 25, 12), "#8791a5", 2, _LINE)
    pen.disc(21.5, 29, 22, colour, _LINE)
    pen.box((3, 35, 40, 43), _LINE, 4)
    for x in range(7, 34, 8):
        pen.shape([(x + 2, 36.5), (x + 6, 36.5), (x + 4, 41.5), (x, 41.5)], _WHITE)
    pen.oval((6, 15, 12, 23), "#fff0bd")
    _eyes(pen, 26, 25)


def _bubbleman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A jellyfish."""
    for x, side in ((7, 1), (16.5, -1), (26.5, 1), (36, -1)):
        sway = 2.5 * side * (2 * flicker - 1)
        arm = [(x, 30), (x + sway, 41), (x - sway, 49), (x + sway / 2, 56)]
        pen.line(arm, _LINE, 6.5)
        pen.line(arm, "#ffc4e6", 3.5)
    pen.shape(curve([(-2, 36), (-2, 14), (8, -1), (35, -1), (45, 14), (45, 36)]), colour, _LINE)
    pen.box((-2, 29, 45, 37), "#e060ae", 4, _LINE)
    for x, y, radius in ((9, 13, 3), (16, 7, 2)):
        pen.disc(x, y, radius, "#ffe3f4")
    _eyes(pen, 26, 21)


def _quickman(pen: Pen, colour: str, stride: int, flicker: int) -> None:
    """A running bird."""
    _legs(pen, stride, GOLD, 2.5)
    pen.shape([(12, 30), (-8, 17 + flicker), (-3, 29), (-9, 31), (10, 44)], "#b92f4d", _LINE)
    pen.shape([(28, 4), (6, -5), (13, 4), (3, 5 + flicker), (20, 17)], _WHITE, _LINE)
    pen.shape([(35, 10), (50, 17), (35, 22)], GOLD, _LINE)
    body = [(15, 1), (40, 1), (39, 24), (41, 42), (26, 51), (6, 49), (0, 29), (18, 25)]
    pen.shape(curve(body), colour, _LINE)
    pen.shape(curve([(28, 31), (5, 32), (5, 32), (17, 45), (28, 42)]), "#b92f4d")
    pen.disc(30, 14, 5.5, _WHITE, _LINE)
    pen.disc(31.5, 14.5, 2, _LINE)
    pen.line([(24, 7), (36, 11.5)], _LINE, 2.6)


_BODIES: tuple[Callable[[Pen, str, int, int], None], ...] = (
    *(_hero, _flashman, _airman, _woodman, _heatman),
    *(_metalman, _crashman, _bubbleman, _quickman),
)
