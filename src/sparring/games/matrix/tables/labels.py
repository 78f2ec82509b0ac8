"""Telling a table's labels from its payoffs, which is hard where the labels are numbers."""

import re
from collections.abc import Callable
from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from sparring.games.matrix.tables import Line, numbers
from sparring.games.matrix.tables.cells import fraction, is_label, not_a_payoff
from sparring.support.errors import InputError

# What people write in the corner: a heading for the labels, or what the labels measure.
_HEADING = re.compile(
    r"(?i)#|unnamed: 0|.+(?:\\| vs\.? ).+|(?:row|player|seat|p) ?\w? ?/ ?(?:col|player|seat|p).*"
    r"|rows?(?: player| action)?|index|id|name|label|actions?|strateg(?:y|ies)|choices?|payoffs?"
)
_MEASURE = re.compile(
    r"(?i)(?:\w+ )?(?:price|quantity|amount|level|effort|units|output|number|size|value|cost|stake"
    r"|troops|contribution|capacity|wage|budget|year)s?(?: \(.*\))?"
)
_MEASURE_OR_ACTION = re.compile(r"(?i)(?:bid|bet|offer|demand|claim|guess|move)s?")
_MISSING = re.compile(r"(?i)n/?a|null|none|tb[ad]|[-?—]+|=.*")
_FAMILIES = (
    "left middle centre center right up down top bottom",
    "low medium mid high small large",
    "rock paper scissors lizard spock well winner",
)
_SUMMARY = re.compile(
    r"(?i)(?:(?:grand|row|col|column) )?(?:totals?|sum|average|avg|mean)|m(?:axi|ini)m(?:in|ax)"
    r"|(?:row|col|column)[ _.]?(?:min|max)\w*"
)
_STATISTICS: dict[str, Callable[..., np.ndarray]] = {"min": np.min, "max": np.max, "all": np.sum}


def split_labels(lines: list[Line]) -> tuple[list[str], list[str], list[Line]]:
    """Return the rows' names, the columns' names, and the lines with their payoffs only."""
    header = lines[0][1] if lines and _has_header(lines) else None
    body = lines[bool(header) :]
    if not body:
        raise InputError("holds no payoffs. Write a row of numbers for each row action.")
    width = len(body[0][1])
    for number, cells in body:
        if len(cells) != width:
            raise InputError(
                f"line {number}: {len(cells)} cells, but line {body[0][0]} has {width}. "
                f"Give every row a payoff for every column."
            )
    _check_later_columns(header, body)
    labelled = _has_row_labels(header, body)
    if header and len(header) not in (width - labelled, width):
        raise InputError(
            f"names {len(header)} columns but has {width - labelled} payoffs a row. "
            f"Make them agree."
        )
    rows = [cells[0] for _, cells in body] if labelled else numbers(len(body))
    columns = header[len(header) - width + labelled :] if header else numbers(width - labelled)
    return rows, columns, [(number, cells[labelled:]) for number, cells in body]


def check_labels(rows: list[str], columns: list[str], values: np.ndarray) -> None:
    for labels, table in ((rows, values), (columns, values.swapaxes(0, 1))):
        statistic = _STATISTICS.get(last := labels[-1].lower().rstrip(":"))
        computed = statistic and len(table) > 2 and np.allclose(statistic(table[:-1], 0), table[-1])
        if _SUMMARY.fullmatch(last) or (computed and not {"min", "max"} & set(labels[:-1])):
            raise InputError(
                f"ends with {labels[-1]!r}, which would become an action. "
                f"Delete it, or if it is an action, rename it."
            )
        if not all(labels):
            raise InputError("has a row or a column without a name. Name it, or delete it.")
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"has two actions named {twice[0]!r}; rename one.")


def _has_header(lines: list[Line]) -> bool:
    (number, first), below = lines[0], [cells for _, cells in lines[1:]]
    corner, column = first[0], [cells[0] for cells in below]
    named = bool(below) and all(map(is_label, column))
    if not corner:
        figures = [fraction(cell) for cell in first[1:] + column]
        same_direction = _same_sign(_gaps(first[1:]) + _gaps(column))
        if np.isfinite(figures).all() and min(figures) < 0 and not same_direction:
            raise InputError(
                f"line {number}: is its empty first cell a missing payoff, or a corner of labels? "
                f"Fill it in, or put labels that are numbers in order."
            )
        return True
    if all(map(is_label, first)):
        return True
    if len(below) < 2:
        return False
    if is_label(corner):
        return _is_corner(number, first, column, named)
    if not _counts(first) or len(first) < 2:
        return False
    # The first line counts the columns, as pandas writes it for a table without names.
    if len(first) == len(below[0]) - 1 and (named or _counts(column)):
        return True
    if len(first) != len(below[0]) or _is_regular([first, *below]):
        return False
    if all(re.search(r"[/(]|\.\d", cell) for cells in below for cell in cells):
        return True
    if corner == "0" or len(below) == len(first) > 2:
        raise InputError(
            f"line {number}: are {', '.join(first[:4])}{', ...' * (len(first) > 4)} the columns' "
            f"numbers or payoffs? Delete the line if they are numbers of columns. If they are "
            f"payoffs, write the first as {corner}.0."
        )
    return False


def _is_regular(rows: list[list[str]]) -> bool:
    """Return whether a square table has a symmetry that a line of labels would break."""
    if any(len(row) != len(rows) for row in rows):
        return False
    table = np.array([list(map(fraction, row)) for row in rows])
    images = (table.T, -table.T, np.roll(table, 1, (0, 1)))
    return any(np.array_equal(table, image) for image in images)


def _is_corner(number: int, first: list[str], column: list[str], named: bool) -> bool:
    """Return whether a word that is followed by numbers is a corner, and not a row's name."""
    corner, labels = first[0], first[1:]
    if _MISSING.fullmatch(corner) and not named:
        raise not_a_payoff(number, corner)
    figures = [cell for cell in labels if not is_label(cell)]
    if _HEADING.fullmatch(corner) or (_MEASURE.fullmatch(corner) and _ordered(figures)):
        return not any("/" in cell for cell in figures)
    either = _MEASURE_OR_ACTION.fullmatch(corner) and _ordered(figures)
    if not named:
        same_axes = labels == column and _ordered(figures)
        if same_axes or either or (_steps(labels) and _steps(column)):
            return True
        if not any(map(is_label, column)):
            raise InputError(
                f"line {number}: {corner[:40]!r} is not a payoff. Write a number there, or if the "
                f"first line and column are labels, leave that cell empty."
            )
    elif either or (_counts(labels) and len(column) == len(labels) > 2):
        raise InputError(
            f"line {number}: is {corner!r} an action, or the heading of labels? Leave the cell "
            f"empty if it is a heading. Otherwise add a line above with the columns' names."
        )
    return False


def _has_row_labels(header: list[str] | None, body: list[Line]) -> bool:
    column, width = [cells[0] for _, cells in body], len(body[0][1])
    if all(map(is_label, column)):
        return True
    if header and len(header) == width and (not header[0] or not all(map(is_label, header))):
        return not header[0] or is_label(header[0])
    pairs = ["/" in cell or cell.startswith("(") for _, cells in body for cell in cells]
    if width > 1 and not any(pairs[::width]) and sum(pairs) == len(body) * (width - 1):
        return bool(header) or _steps(column)
    if header is None:
        rest_is_square = width == len(body) + 1
        if len(body) > 2 < width and _counts(column) and rest_is_square:
            raise InputError(
                f"line {body[0][0]}: are {', '.join(column[:3])}, ... down the first column the "
                f"rows' numbers or payoffs? Delete them if they are numbers of rows. If they are "
                f"payoffs, write the first as {column[0]}.0."
            )
        return False
    if len(header) != width:
        return len(header) == width - 1 and _counts(column)
    return (width > 2 or bool(_MEASURE.fullmatch(header[0]))) and _heads_labels(header, body)


def _check_later_columns(header: list[str] | None, body: list[Line]) -> None:
    """Refuse a column of names or notes that is not the first."""
    first, *columns = zip(*(cells for _, cells in body), strict=True)
    corner = header[0] if header else ""
    labelled = not corner or all(map(is_label, first)) or _MEASURE.fullmatch(corner)
    for place, column in enumerate(columns if len(body) > 1 else (), 2):
        heading = header[place - 1] if header and len(header) > len(columns) else ""
        measures = not labelled and _MEASURE.fullmatch(heading) and _ordered(list(column))
        words = all(re.match(r"[^\W\d]", cell) and is_label(cell) for cell in column)
        if words or measures:
            raise InputError(
                f"line {body[0][0]}: column {place}, with {column[0][:40]!r}, seems to hold names "
                f"or notes. Put the rows' names in the first column, and only payoffs after it."
            )


def _heads_labels(header: list[str], body: list[Line]) -> bool:
    """Return whether the first word of a header stands over labels, as in `price,low,high`."""
    corner, column = header[0], [cells[0] for _, cells in body]
    joint = {tuple(cells[:2]) for _, cells in body}
    sides = len(set(column)), len({second for _, second in joint})
    complete = min(sides) > 1 and len(joint) == len(body) == sides[0] * sides[1]
    if complete and 2 < len(header) < 5 and not _one_family(header):
        raise InputError(
            "seems to have a line for each joint action. Write a line for each of seat 0's "
            "actions, and a column for each of seat 1's. If it has those, name every row."
        )
    if _HEADING.fullmatch(corner):
        return True
    if _one_family(header) or len(set(column)) < len(column):
        return False
    plausible = _ordered(column) and not any(cell.startswith("-") for cell in column)
    measure = _MEASURE.fullmatch(corner)
    names_actions = _MEASURE_OR_ACTION.fullmatch(corner) and _one_family(header[1:])
    if plausible and (measure or names_actions):
        return True
    if measure or (plausible and (len(body) != len(header) or _steps(column))):
        raise InputError(
            f"line {body[0][0]}: is {column[0]!r}, below {corner[:40]!r}, a label or a payoff? "
            f"If it is a label, empty the cell that holds {corner[:40]!r}. Otherwise add a first "
            f"column with the rows' names."
        )
    return False


def _one_family(names: list[str]) -> bool:
    """Return whether names go together, as a, b, c do, or s1, s2, s3, or left, middle, right."""
    names = [name.lower() for name in names]
    if all(len(name) == 1 for name in names):
        return "".join(names) in ascii_lowercase or "".join(names) in ("lmr", "lcr", "rps")
    stems = {re.sub(r"\d+$|(?<![a-z])[a-z]$", "", name) for name in names}
    return len(stems) == 1 or any(set(names) <= set(family.split()) for family in _FAMILIES)


def _counts(cells: list[str]) -> bool:
    return cells in (numbers(len(cells)), numbers(len(cells), 1))


def _gaps(cells: list[str]) -> list[float]:
    return [b - a for a, b in pairwise(fraction(cell.replace(",", ".")) for cell in cells)]


def _ordered(cells: list[str]) -> bool:
    gaps = _gaps(cells)
    return bool(gaps) and _same_sign(gaps)


def _steps(cells: list[str]) -> bool:
    """Return whether the cells rise in equal steps from zero or above."""
    gaps = _gaps(cells)
    return bool(gaps and gaps[0] > 0 and np.allclose(gaps, gaps[0]) and cells[0][0] != "-")


def _same_sign(gaps: list[float]) -> bool:
    return all(gap > 0 for gap in gaps) or all(gap < 0 for gap in gaps)
