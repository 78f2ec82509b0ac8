"""Reading a payoff table as it is meant. One that could mean two things is refused."""

import re
from itertools import pairwise

import numpy as np

from sparring.games.matrix.tables import Line, Payoffs, check_size, numbers
from sparring.games.matrix.tables.arrays import is_array, read_arrays
from sparring.games.matrix.tables.cells import is_label, read_cells, without_currency
from sparring.games.matrix.tables.gambit import is_gambit, read_gambit
from sparring.games.matrix.tables.labels import check_labels, split_labels
from sparring.games.matrix.tables.lines import split_lines, unwrapped, without_comments
from sparring.support.errors import InputError
from sparring.support.files import read_text

_FIRST_SEAT = re.compile(r"(?i)\brows?\b|\b(?:seat ?0|(?:player|p) ?(?:1|one|I))\b|(?-i:\bA\W*$)")
_SECOND_SEAT = re.compile(
    r"(?i)\bcol(?:umn)?s?\b|\b(?:seat ?1|(?:player|p) ?(?:2|two|II))\b|(?-i:\bB\W*$)"
)
_TYPESET = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\uff0f", "---+./")
_TWO_TABLES = (
    "For a table for each seat, put the line 'Row player' above the first and 'Column player' "
    "above the second, both with seat 0's actions as rows."
)


def read_payoffs(path: str) -> Payoffs:
    """Read the row seat's payoffs (zero-sum), pairs such as 3/0, or a table for each seat."""
    text = read_text(path, "payoff table").translate(_TYPESET)
    try:
        if is_gambit(text):
            return read_gambit(text)
        code = without_comments(text)
        return _for_both_seats(_arrays(code) if is_array(code) else _delimited(unwrapped(text)))
    except InputError as error:
        raise InputError(f"{path}{',' * str(error).startswith('line ')} {error}") from error


def _arrays(text: str) -> list[tuple[str, Payoffs]]:
    tables = []
    for title, values in read_arrays(text):
        rows, columns, _ = values.shape
        check_size(rows, columns)
        tables.append((title, Payoffs(values, (tuple(numbers(rows)), tuple(numbers(columns))))))
    return tables


def _delimited(text: str) -> list[tuple[str, Payoffs]]:
    lines, delimiter = split_lines(text)
    if lines and without_currency(last := lines[-1][1][-1]) != last:
        lines = [(number, list(map(without_currency, cells))) for number, cells in lines]
    lines, written = _without_titles(lines), text.split("\n")
    half = len(lines) // 2
    first, second = lines[:half], lines[half:]
    if half < 2 or len(lines) % 2:
        return [("", _table(lines, delimiter))]
    above = " ".join(written[max(first[0][0] - 4, 0) : first[0][0] - 1])
    between = " ".join(written[first[-1][0] : second[0][0] - 1])
    names = [[cells[0] for _, cells in part] for part in (first, second)]
    named = all(map(is_label, names[1]))
    repeated = (named and names[0] == names[1]) or (
        first[0][1] == second[0][1] and all(map(is_label, first[0][1]))
    )
    # Blank lines are only a sign of two tables if they part the halves and nothing else.
    parted = [a + 1 < b for (a, _), (b, _) in pairwise(lines)]
    apart = parted[half - 1] and sum(parted) == 1 and not named
    if repeated or (apart and _FIRST_SEAT.search(above) and _SECOND_SEAT.search(between)):
        return [(above, _table(first, delimiter)), (between, _table(second, delimiter))]
    table = _table(lines, delimiter)
    remark = between.strip(' \t,;"') and not above.strip()  # One comment, not two titles.
    if apart and not remark and table.values.shape[2] == 1 and len(table.values) == len(lines):
        raise InputError(
            f"line {first[-1][0] + 1}: does a second table begin here? For one table, delete what "
            f"is between its rows. {_TWO_TABLES}"
        )
    return [("", table)]


def _without_titles(lines: list[Line]) -> list[Line]:
    """Drop the lines of one text, above and below the table or between two equal ones."""
    widest = max((len(cells) - is_label(cells[0]) for _, cells in lines), default=0)
    kept = [line for line in lines if not _is_title(line[1])] if widest > 1 else lines
    if not kept:
        return lines
    for number, cells in (line for line in lines if line not in kept and line[0] > kept[0][0]):
        halves = sum(before < number for before, _ in kept) * 2 == len(kept)
        named = all(is_label(row[0]) for _, row in kept)
        if number > kept[-1][0] and not (named and number == kept[-1][0] + 1):
            continue  # A note. Right below named rows, it may be a row that lacks its payoffs.
        if not halves or number > kept[-1][0] or not _titles_a_seat(cells[-1], kept):
            raise InputError(
                f"line {number}: {cells[-1][:40]!r} has no payoffs. Give every row a payoff for "
                f"every column, or begin a comment with #. {_TWO_TABLES}"
            )
    return kept


def _is_title(cells: list[str]) -> bool:
    return sum(map(bool, cells)) == 1 and is_label(cells[-1])


def _titles_a_seat(title: str, lines: list[Line]) -> bool:
    names = [cells[0] for _, cells in lines]
    repeated = names[: len(names) // 2] == names[len(names) // 2 :]
    return repeated or bool(_SECOND_SEAT.search(title) and not all(map(is_label, names)))


def _table(lines: list[Line], delimiter: str) -> Payoffs:
    rows, columns, body = split_labels(lines)
    check_size(len(rows), len(columns))
    values = read_cells(body, delimiter)
    check_labels(rows, columns, values)
    return Payoffs(values, (tuple(rows), tuple(columns)))


def _for_both_seats(tables: list[tuple[str, Payoffs]]) -> Payoffs:
    if not 1 <= len(tables) <= 2:
        raise InputError(f"holds {len(tables)} tables. Write one, or one for each seat.")
    (title, first), (_, second) = tables[0], tables[-1]
    if len(tables) == 1:
        if first.values.shape[2] == 2:
            return first
        return Payoffs(np.concatenate([first.values, 0 - first.values], axis=2), first.actions)
    if first.actions != second.actions or 2 in (first.values.shape[2], second.values.shape[2]):
        raise InputError(
            f"holds two tables, which need the same rows and columns, and one number in each "
            f"cell. {_TWO_TABLES}"
        )
    if _SECOND_SEAT.search(title) and not _FIRST_SEAT.search(title):
        raise InputError(f"has the column seat's table first. {_TWO_TABLES}")
    return Payoffs(np.concatenate([first.values, second.values], axis=2), first.actions)
