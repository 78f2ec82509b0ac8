"""`course:FILE`: a saved controller from the EvoMan course, played as the original plays it."""

import io
import re
import unicodedata

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player, Turn
from sparring.games.evoman import EvoMan
from sparring.games.evoman.controller import check_finite, check_length, decide
from sparring.games.evoman.rules.state import ENEMIES
from sparring.games.evoman.views import COURSE_VIEW, ENEMY, MOST_MOVES
from sparring.support.errors import InputError
from sparring.support.files import MAX_SMALL_BYTES, SPREADSHEET_ERROR, read_bytes, read_text
from sparring.support.names import Name

ENEMY_OUTPUTS = 4  # The course's enemy controller uses no more of its five.
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf(inity)?)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
# Typeset minus signs, and the brackets in which a spreadsheet may put a negative number.
_MINUS = re.compile(r"[\u2212\u2013]|(?<!\w)\((\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?)\)")
# A spreadsheet's error would pass for a comment, and could leave a smaller controller's weights.
_FAILED_CELL = re.compile(rf'(?m)(?:^(?!#+$)|[,;\t])"?({SPREADSHEET_ERROR})(?="?(?:[,;\t]|$))')
# What Python prints round a list or an array of numbers.
_WRAPPING = re.compile(r"(np\.|numpy\.)?(array|float\d*)\(|dtype=\w+|[][()]")


def make(name: Name, game: Game) -> Player:
    name.allow()
    if not name.variant:
        raise InputError("A course player needs its weight file: write course:FILE.")
    return CoursePlayer(str(name), read_weights(name.variant))


class CoursePlayer(Player):
    """Reads the raw sensors in every frame. In seat 1 it is the course's enemy controller."""

    view = COURSE_VIEW

    def __init__(self, name: str, weights: np.ndarray) -> None:
        self.name, self.weights = name, weights

    def check(self, game: Game, seat: int) -> None:
        if not isinstance(game, EvoMan):
            raise InputError(f"{self.name} is an EvoMan controller, and cannot play {game.name}.")
        for enemy in (ENEMIES[number] for number in game.enemies):
            if seat == ENEMY and len(enemy.moves) > ENEMY_OUTPUTS:
                raise InputError(
                    f"{self.name} cannot control {enemy.name}, who has {len(enemy.moves)} moves: "
                    f"the course's enemy controller has {ENEMY_OUTPUTS}. Choose enemies 1 to 6."
                )

    def act(self, turn: Turn) -> np.ndarray:
        outputs = decide(self.weights, turn.observations)
        if turn.seat != ENEMY:
            return outputs
        return np.pad(outputs[:, :ENEMY_OUTPUTS], ((0, 0), (0, MOST_MOVES - ENEMY_OUTPUTS)))

    def probabilities(self, turn: Turn) -> np.ndarray:
        return np.eye(2, dtype=np.float32)[self.act(turn)].reshape(len(turn), -1)


def read_weights(path: str) -> np.ndarray:
    """Return one controller from `numpy.savetxt`, `numpy.save`, a spreadsheet or a printed list."""
    weights = _read_array(path) if path.lower().endswith(".npy") else _read_numbers(path)
    check_length(len(weights), path)
    check_finite(weights, path)
    return weights


def _read_array(path: str) -> np.ndarray:
    data = read_bytes(path, "weight file", MAX_SMALL_BYTES)
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
        weights = np.squeeze(array).astype(np.float64, casting="same_kind")
    except (ValueError, TypeError, EOFError, MemoryError) as error:
        raise InputError(
            f"{path} is not a NumPy array of numbers. Save it again with numpy.savetxt."
        ) from error
    if weights.ndim != 1:
        raise InputError(f"{path} has the shape {array.shape}. Save one controller's weights.")
    return weights


def _read_numbers(path: str) -> np.ndarray:
    text = read_text(path, "weight file", MAX_SMALL_BYTES)
    text = _MINUS.sub(r"-\1", unicodedata.normalize("NFKC", text))
    if error := _FAILED_CELL.search(text):
        raise InputError(
            f"{path}, line {text.count(chr(10), 0, error.end()) + 1}: {error[1]!r} is a "
            f"spreadsheet's error, not a weight. Mend that cell, and save the file again."
        )
    lines = [_WRAPPING.sub(" ", re.sub(r"(#|//|```).*", "", line)) for line in text.split("\n")]
    words = [re.findall(r"[^\s;|\"'=:]+", line) for line in lines]
    # Commas are decimal marks if no number has a point, and each comma is within one number.
    figures = [word for line in words for word in line if re.match(r"[-+]?[.\d]", word)]
    decimal = all(_DECIMAL_COMMA.fullmatch(w) or not re.search("[.,]", w) for w in figures)
    rows = []
    for number, line in enumerate(words, 1):
        if decimal:
            line = [w.replace(",", ".") if _DECIMAL_COMMA.fullmatch(w) else w for w in line]
        if cells := [cell for word in line for cell in word.split(",") if cell]:
            rows.append((number, cells))
    first = 0
    while first + 1 < len(rows) and _is_heading(rows[first][1], rows[first + 1][1]):
        first += 1
    rows = rows[first:]
    while len(rows) > 2 and all(len(c) > 1 and not _NUMBER.fullmatch(c[-1]) for _, c in rows):
        rows = [(number, cells[:-1]) for number, cells in rows]  # A column of names or notes.
    if len(rows) > 2 and all(len(cells) == 2 for _, cells in rows) and _is_index(rows):
        rows = [(number, cells[1:]) for number, cells in rows]
    values = []
    labelled = not any(_NUMBER.fullmatch(cells[0]) for _, cells in rows)
    for number, cells in rows:
        for cell in cells[labelled:] or cells:
            if not _NUMBER.fullmatch(cell):
                raise InputError(
                    f"{path}, line {number}: {cell[:40]!r} is not a number. "
                    f"Save the weights alone, as numpy.savetxt does."
                )
            values.append(float(cell))
    return np.array(values)


def _is_heading(cells: list[str], following: list[str]) -> bool:
    """Whether a line is a title, the columns' names, or the column numbers that pandas writes."""
    if not _NUMBER.fullmatch(cells[0]):
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        labelled_row = numbers == len(cells) - 1 > 0 and not _NUMBER.fullmatch(following[0])
        numbered_alike = re.sub(r"\d+", "0", cells[0]) == re.sub(r"\d+", "0", following[0])
        return not (labelled_row or numbered_alike)  # w0 above w1 is a row, whatever it holds.
    return cells == list(map(str, range(len(cells)))) and (len(cells) > 2 or len(following) == 2)


def _is_index(rows: list[tuple[int, list[str]]]) -> bool:
    column = [cells[0] for _, cells in rows]
    return any(column == list(map(str, range(first, first + len(rows)))) for first in (0, 1))
