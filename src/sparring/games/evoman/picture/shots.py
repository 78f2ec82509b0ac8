"""Each kind of shot, drawn round its middle and flying right, about as large as what it hits."""

import functools

from PIL import ImageOps

from sparring.games.drawing import GOLD, RED, Pen, Sprite, curve, ring
from sparring.games.evoman.picture.fighters import COLOURS, HERO
from sparring.games.evoman.rules import state

TURNS = 4  # The pictures in a shot's spin or flicker.
_LINE, _WHITE = "#141824", "#ffffff"
_BOLTS = {
    state.PELLET: COLOURS[HERO],
    state.BULLET: COLOURS[state.FLASHMAN],
    state.DART: COLOURS[state.BUBBLEMAN],
}


@functools.cache
def sprite(kind: int, left: bool, turn: int) -> Sprite:
    pen, odd = Pen(56, 56, (28, 28)), turn % 2
    if kind in _BOLTS:
        pen.shape([(0, -4), (-22 - 3 * odd, 0), (0, 4)], f"{_BOLTS[kind]}90")
        pen.box((-8, -4.5, 8, 4.5), _BOLTS[kind], 4.5)
        pen.box((-3, -2, 6, 2), _WHITE, 2)
    elif kind == state.TORNADO:
        for row in (3, 2, 1, 0):
            x, y, reach = (1.5 if (row + turn) % 2 else -1.5), 6 * row - 9, 13 - 2.8 * row
            pen.oval((x - reach, y - 4.5, x + reach, y + 4.5), "#eaf5ff", "#4f83c9")
    elif kind in (state.SHIELD, state.LEAF):
        tip, side, stem, other = ring(0, 0, [15, 12] * 2, -60 + 15 * abs(turn - 2))
        colour = COLOURS[state.WOODMAN] if kind == state.SHIELD else "#ffb347"
        pen.shape(curve([tip, tip, side, stem, stem, other]), colour, _LINE)
        pen.line([(tip[0] / 2, tip[1] / 2), stem], _LINE, 1.2)
    elif kind == state.EMBER:
        tip = (4 * odd - 2, -15)
        pen.shape(curve([tip, tip, (10, 0), (5, 5), (-5, 5), (-10, 0)]), "#ff7a2e")
        pen.oval((-4, -5, 4, 3.5), "#ffe97a")
    elif kind == state.BLADE:
        pen.shape(ring(0, 0, [14, 9] * 8, 11 * turn), "#e6ebf2", _LINE)
        pen.disc(0, 0, 4.5, RED, _LINE)
    elif kind == state.BOMB:
        pen.shape([(-11, -20), (0, -15), (11, -20), (7, -4), (-7, -4)], GOLD, _LINE)
        pen.oval((-11.5, -13, 11.5, 20), "#dfe4ee", _LINE)
        pen.disc(0, 2, 5, RED if turn < 2 else GOLD, _LINE)
    elif kind == state.BUBBLE:
        pen.oval((-12 - odd, -12 + odd, 12 + odd, 12 - odd), "#ffc4e660", "#ffe3f4")
        pen.disc(-4, -5, 2.6, _WHITE)
    else:
        arm, bend, other, _ = ring(0, 0, [9, 6] * 2, 90 * turn)
        pen.line([arm, bend, other], _LINE, 7)
        pen.line([arm, bend, other], GOLD, 4)
    return ImageOps.mirror(pen.sprite()) if left else pen.sprite()
