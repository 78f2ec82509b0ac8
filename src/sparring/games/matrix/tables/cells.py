"""The payoffs in a table's cells. A comma, a point or a slash means the same in all of them."""

import math
import re

import numpy as np

from sparring.games.matrix.tables import Line
from sparring.support.errors import InputError

_PAIR = re.compile(r" ?[/|;] ?|,? ")
_FIGURE = re.compile(
    r"(?i)(?!e)(?=\D*\d)[-+.,;/|()\[\]\s\de'\u2019]*(?:(?<=[\d.)\]])|(?<=\d-))"
    r"|[-+]?(nan|inf(inity)?)"
)
_CURRENCY = re.compile(r" ?[$€£¥] ?")
_DATE = re.compile(r"\d+[- .][A-Za-z]{3}\b.*|[A-Za-z]{3}-\d+|\d+([-/.])\d+\1\d+")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{decimal}]\d+)?")
    for mark, decimal in ((",", "."), (".", ","), (" ", ".,"))
}


def fraction(text: str) -> float:
    """Return the value of 1.5 or 3/2, and NaN for anything else."""
    above, slash, below = text.partition("/")
    try:
        return float(above) / float(below) if slash else float(above)
    except (ValueError, ZeroDivisionError):
        return math.nan


def is_label(cell: str) -> bool:
    return not _FIGURE.fullmatch(cell)


def without_currency(cell: str) -> str:
    return _CURRENCY.sub("", cell)


def not_a_payoff(line: int, cell: str) -> InputError:
    if _DATE.fullmatch(cell):
        return InputError(
            f"line {line}: {cell[:40]!r} is a date, which a spreadsheet makes of a pair such as "
            f"3/3. Write pairs there as (3, 3)."
        )
    what = repr(cell[:40]) if cell else "an empty cell"
    return InputError(
        f"line {line}: {what} is not a payoff. "
        f"Write a number, or the row seat's and the column seat's as 3/0."
    )


def read_cells(lines: list[Line], delimiter: str) -> np.ndarray:
    """Return [rows, columns, 1 or 2]: one payoff in each cell, or a pair in each."""
    written = [(number, cell) for number, row in lines for cell in row]
    cells = [(number, _tidy(cell)) for number, cell in written]
    _refuse_fractions(cells)
    commas_pair = _commas_pair(cells, len(lines), delimiter)
    singles = any(not _PAIR.search(cell) for _, cell in cells) and not commas_pair
    parts = [(number, _split(number, cell, commas_pair, singles)) for number, cell in cells]
    thousands = _thousands_mark([(n, p) for n, pair in parts for p in pair], delimiter)
    values: list[list[float]] = []
    for (number, cell), (_, pair) in zip(written, parts, strict=True):
        payoffs = [fraction(part.replace(thousands, "").replace(",", ".")) for part in pair]
        if len(payoffs) > 2 or not all(map(math.isfinite, payoffs)):
            raise not_a_payoff(number, cell)
        if values and len(payoffs) != len(values[0]):
            raise InputError(
                f"line {number}: {cell[:40]!r} does not have as many payoffs as the first cell. "
                f"Write one number in every cell, with fractions as decimals, or a pair such as "
                f"3/0 in every cell."
            )
        if delimiter in ", " and re.fullmatch(r"0\d\d(\.\d+)?", cell):
            raise InputError(
                f"line {number}: {cell!r} looks like the end of a number that was split at its "
                f"thousands. Write 1000 for 1,000, and no zeros in front of a number."
            )
        values.append(payoffs)
    return np.array(values).reshape(len(lines), len(lines[0][1]), -1)


def _tidy(cell: str) -> str:
    """Drop currency signs, and the marks that can only separate thousands."""
    cell = re.sub(r"(?<=\d)['\u2019\xa0\u202f\u2009](?=\d{3}(?!\d))", "", without_currency(cell))
    return re.sub(r"^([\d.,]+)-$", r"-\1", " ".join(cell.split()))  # Accounts write 5- for -5.


def _refuse_fractions(cells: list[tuple[int, str]]) -> None:
    """A table of pairs nearly always has a cell that nobody writes as a fraction: 3/3, 5/0."""
    found = [re.fullmatch(r"[-+]?(\d{1,15})/(\d{1,15})", cell) for _, cell in cells]
    terms = [(int(match[1]), int(match[2])) for match in found if match]
    if len(terms) < len(cells) or any(below < 2 for _, below in terms):
        return
    if all(0 < a < b for a, b in terms) or all(math.gcd(a, b) == 1 for a, b in terms):
        number, cell = cells[0]
        raise InputError(
            f"line {number}: are cells like {cell!r} fractions or pairs? Write fractions as "
            f"decimals, as {fraction(cell):g}, or pairs as ({cell.replace('/', ', ')})."
        )


def _commas_pair(cells: list[tuple[int, str]], rows: int, delimiter: str) -> bool:
    """Return whether every cell is two payoffs with a comma between them."""
    halves = [cell.split(",") for _, cell in cells]
    if any(len(pair) != 2 or re.search(r"[/|;(\[]", pair[0] + pair[1]) for pair in halves):
        return False
    if any(not b.isdecimal() or ("." in a and not _GROUPED["."].fullmatch(a)) for a, b in halves):
        return not any(_GROUPED[","].fullmatch(cell) for _, cell in cells)
    # In a symmetric game, each cell is the reverse of the one across the diagonal.
    symmetric = len(cells) == rows**2 > 1 and all(
        pair[::-1] == halves[place % rows * rows + place // rows]
        for place, pair in enumerate(halves)
    )
    if (delimiter == ",") != symmetric:
        number, cell = cells[0]
        raise InputError(
            f"line {number}: is {cell[:40]!r} one number or a pair? Write a number without a "
            f"comma, as 1.5 or 1000, and a pair as 1/5."
        )
    return symmetric


def _split(number: int, cell: str, commas_pair: bool, singles: bool) -> list[str]:
    inner = cell.strip("()[] ") if cell[:1] + cell[-1:] in ("()", "[]") else cell
    if commas_pair or (inner != cell and inner.count(",") == 1 and not re.search("[;|]", inner)):
        return [part.strip() for part in inner.split(",")]
    if _GROUPED[" "].fullmatch(cell):
        if singles or " 0" in cell:
            return [cell.replace(" ", "")]
        raise InputError(
            f"line {number}: is {cell!r} one number or a pair? "
            f"Write it without the space, or as {cell.replace(' ', '/')}."
        )
    parts = _PAIR.split(inner)
    if len(parts) == 1 and cell.startswith("("):
        raise InputError(
            f"line {number}: {cell[:40]!r} may be a negative payoff or half of a pair. "
            f"Write it with a minus sign, or as a pair such as 3/0."
        )
    return parts


def _thousands_mark(figures: list[tuple[int, str]], delimiter: str) -> str:
    """Return the mark that separates thousands, if any does. 1,000 alone does not tell."""
    for mark, other in (",.", ".,"):
        marked = [(number, figure) for number, figure in figures if mark in figure]
        if not marked or not all(_GROUPED[mark].fullmatch(figure) for _, figure in marked):
            continue
        if any(
            figure.count(mark) > 1 or (other in figure and not _GROUPED[other].fullmatch(figure))
            for _, figure in figures
        ):
            return mark
        # Semicolons go with decimal commas. A zero at the end, beside whole numbers, is odd.
        odd = len(marked) < len(figures) and any(figure.endswith("0") for _, figure in marked)
        if (mark == "," and delimiter != ";") or (delimiter == ";" and odd):
            number, figure = marked[0]
            raise InputError(
                f"line {number}: is {figure!r} {figure.replace(mark, '')} or "
                f"{float(figure.replace(mark, '.')):g}? Write it as one of those."
            )
    return ""
