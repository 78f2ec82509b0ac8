"""A picture of a Connect Four board."""

import functools

import numpy as np
from PIL import Image

from sparring.games.connect_four.rules import COLUMNS, ROWS, grid, lines
from sparring.games.drawing import FAINT, GOLD, INK, PAPER, RED, Pen, Sprite, paste, text_sprite

_CELL, _MARGIN, _FOOT = 56, 20, 24  # Pixels.
_FRAME = "#2b59c3"


def draw(board: np.ndarray) -> np.ndarray:
    image = _empty().copy()
    for discs, colour in zip(board.tolist(), (RED, GOLD), strict=True):
        won = grid(lines(discs))
        for row, column in np.argwhere(grid(discs)).tolist():
            paste(image, _disc(colour, won[row, column]), _centre(column), _centre(row))
    return np.array(image)


def _centre(index: int) -> float:
    return _MARGIN + (index + 0.5) * _CELL


@functools.cache
def _disc(colour: str, marked: bool) -> Sprite:
    pen = Pen(_CELL, _CELL, (_CELL / 2, _CELL / 2))
    pen.disc(0, 0, 0.4 * _CELL, colour)
    if marked:
        pen.disc(0, 0, 0.14 * _CELL, INK, PAPER)
    return pen.sprite()


@functools.cache
def _empty() -> Image.Image:
    width, height = COLUMNS * _CELL + 2 * _MARGIN, ROWS * _CELL + 2 * _MARGIN
    image, pen = Image.new("RGB", (width, height + _FOOT), PAPER), Pen(width, height)
    pen.box((_MARGIN / 2, _MARGIN / 2, width - _MARGIN / 2, height - _MARGIN / 2), _FRAME, 14)
    paste(image, pen.sprite(), width / 2, height / 2)
    for column in range(COLUMNS):
        paste(image, text_sprite(str(column + 1), 16, FAINT), _centre(column), height + 6)
        for row in range(ROWS):
            paste(image, _disc(PAPER, False), _centre(column), _centre(row))
    return image
