"""Splitting a delimited file into cells, as people and spreadsheets save it."""

import csv
import re
from itertools import islice

from sparring.games.matrix.tables import MAX_ACTIONS, Line, too_large
from sparring.support.errors import InputError
from sparring.support.files import SPREADSHEET_ERROR

_MOST_CELLS = 2 * MAX_ACTIONS + 32  # Down or across, with room for a second table and titles.
_NOT_A_COMMENT = re.compile(
    rf'\s*"?(?:(?:{SPREADSHEET_ERROR})"?(?: ?[,;\t|].*[^,;\s]| +[-\d].*)|#"?[,;\t].*\w)'
)
_COMMENT = re.compile(r'(?i)\s*"?(?:#|//|```|sep=.\s*$)')
_RULE = re.compile(r"[-=+|:\s]*+")  # As below a Markdown table's header.
_SEAT = re.compile(
    r"(?i)(?:\w+ ){0,3}(?:(?:row|column) player|(?:player|seat) \w{1,3})(?:'s)?(?: payoffs?)?:?"
)
_WRAPPED = re.compile(r'(?m)(?:^|(?<=[,;\t]))("[^"\n,;\t]{1,80})\n([^"\n]{1,80}")(?=[,;\t]|$)')
_SEMICOLON_PAIRS = re.compile(r"-?\d+;-?\d+(?:[,\n]-?\d+;-?\d+)*+")
_QUOTED, _BRACKETED = r'"[^"]*"', r"(?<!\w)[(\[][-+\d\s.,;/|eE$€£]*[)\]]"


def without_comments(text: str) -> str:
    """Return the text with its comments blank, and every line under its number."""
    return re.sub(r"(?m)(?:^[ \t]*+(?:#|//|```)|[ \t]#\s).*", "", text)


def unwrapped(text: str) -> str:
    """Join the two lines of a label that is wrapped in its cell."""
    return _WRAPPED.sub(r"\1 \2", text) if '"' in text else text


def split_lines(text: str) -> tuple[list[Line], str]:
    """Return the cells of the lines that are neither blank nor comments, and their delimiter."""
    written = (
        (number, re.sub(r"^\s*\[([^\[\]]*)\],?\s*$", r"\1", re.sub(r"\s#\s.*", "", line)))
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(' \t,;"')
        and (not _COMMENT.match(line) or _NOT_A_COMMENT.match(line))
        and not (_RULE.fullmatch(line) and re.search("--|==|:-|-:", line))
    )
    if len(texts := list(islice(written, _MOST_CELLS + 1))) > _MOST_CELLS:
        raise too_large("rows")
    delimiter = _delimiter([line for _, line in texts])
    bare = "\n".join(line.strip() for _, line in texts)
    if delimiter == ";" and ",0;" in bare and _SEMICOLON_PAIRS.fullmatch(bare):
        raise InputError(
            f"line {texts[0][0]}: do its commas or its semicolons separate cells? "
            f"Write pairs as 3/0, and decimals with a point."
        )
    lines = [(number, _cells(number, line, delimiter)) for number, line in texts]
    lines = [line for line in lines if line[1]]
    while lines and not any(cells[0] for _, cells in lines):  # Empty columns on the left.
        lines = [(number, cells[1:]) for number, cells in lines]
    return lines, delimiter


def _delimiter(lines: list[str]) -> str:
    """The last line that ends in a number decides; titles and notes hold other punctuation."""
    bare = [re.sub(f"{_QUOTED}|{_BRACKETED}", "0", line.strip()) for line in reversed(lines)]
    bare = [line for line in bare if re.search(r"[\s;,|]", line)]
    numeric = (line for line in bare if re.search(r"[\s;,|][^\w;,|]{0,3}\d", line))
    last = next((line for line in numeric if not re.search(r"[^\W\d]{2}\W*$", line)), None)
    marks = "|" if bare and bare[0][0] == bare[0][-1] == "|" else "\t;,|"
    return next((mark for mark in marks if mark in (last or "".join(bare[:1]))), " ")


def _cells(number: int, line: str, delimiter: str) -> list[str]:
    if delimiter == " " and _SEAT.fullmatch(line.strip()):
        return [line.strip()]
    pair = f"(?<![^{delimiter}]){'' if delimiter == ' ' else ' *+'}({_BRACKETED})"
    line = re.sub(f"{_QUOTED}|{pair}", lambda m: f'"{m[1]}"' if m[1] else m[0], line)
    line = line.strip() if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"line {number}: {error}. Save it as CSV again.") from error
    if any(cell.strip() for cell in cells[_MOST_CELLS:]):
        raise too_large("columns")
    cells = [cell.strip() for cell in cells[:_MOST_CELLS]]
    while cells and not cells[-1]:
        cells.pop()
    for place, cell in enumerate(cells, 1):
        if cell[:1] in ("#", "E") and re.fullmatch(SPREADSHEET_ERROR, cell):
            raise InputError(
                f"line {number}, cell {place}: {cell[:40]!r} is a spreadsheet's error, not a "
                f"payoff. Mend that cell, and save the table again."
            )
    return cells
