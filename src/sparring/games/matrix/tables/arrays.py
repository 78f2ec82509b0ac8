"""Tables in brackets, as Python, NumPy, JSON and MATLAB write them."""

import re
from dataclasses import dataclass, field

import numpy as np

from sparring.games.matrix.tables import MAX_ACTIONS, too_large
from sparring.games.matrix.tables.cells import fraction, not_a_payoff
from sparring.support.errors import InputError

# Two brackets in a row, or one that holds several rows and ends its line.
_NESTED = re.compile(r"(?m)[\[(]\s*+[\[(]|^(?:\w+ ?= ?)?\[[^\[\];\n]*+[;\n][^\[\]]*+\];?[ \t]*$")
_TOKEN = re.compile(r"[\[\]();\n]|[^\s\[\](),;]+")
_NUMPY = re.compile(r"(?:np|numpy)\.(?:float|int)\d\d\(([^()]*)\)|\bdtype=[\w.]+")
_CALL = re.compile(r"\(\s*[\[(]")  # A round bracket that opens a table, as in array([[1, 2]]).
_MOST_TOKENS = 6 * MAX_ACTIONS**2


@dataclass
class _Group:
    bracket: str
    rows: list[list["_Group | float"]] = field(default_factory=lambda: [[]])


def is_array(text: str) -> bool:
    return bool(_NESTED.search(text))


def read_arrays(text: str) -> list[tuple[str, np.ndarray]]:
    """Return each table [rows, columns, 1 or 2], with the text that comes before it."""
    tables = []
    for title, group in _groups(_NUMPY.sub(r"\1", text)):
        try:
            array = np.array(_nested(group), np.float64)
        except ValueError:
            raise InputError(
                "has rows of different lengths. Give every row a payoff for every column."
            ) from None
        if array.ndim == 2:
            tables.append((title, array[..., None]))
        elif array.ndim == 3 and array.shape[2] == 2 and (len(array) != 2 or _has_pairs(group)):
            tables.append((title, array))
        elif array.ndim == 3 and len(array) == 2 and (array.shape[2] != 2 or group.bracket == "("):
            tables += [("", seat[..., None]) for seat in array]
        else:
            raise InputError(
                f"holds an array of shape {array.shape}, which is not clearly a table of pairs or "
                f"a table for each seat. Write pairs in round brackets, as [[(3, 3), (0, 5)]], "
                f"or the two tables one below the other, with no brackets around both."
            )
    return tables


def _groups(text: str) -> list[tuple[str, _Group]]:
    groups, title, line = [], "", 1
    stack: list[_Group] = []
    for count, found in enumerate(_TOKEN.finditer(text)):
        if count > _MOST_TOKENS:
            raise too_large("payoffs")
        token = found[0]
        line += token == "\n"
        at = found.start()
        if token in "[(" and (stack or token == "[" or _CALL.match(text, at, at + 80)):
            if len(stack) > 5:
                raise InputError(f"line {line}: too many brackets. Write [[1, 2], [3, 4]].")
            stack.append(_Group(token))
        elif not stack:
            if np.isfinite(fraction(token)) and not title.rpartition("\n")[2].strip():
                raise InputError(
                    f"line {line}: {token[:40]!r} is outside the brackets. Move it in."
                )
            title = f"{title[-80:]} {token}"
        elif token in "])":
            group = stack.pop()
            if stack:
                stack[-1].rows[-1].append(group)
            else:
                groups.append((title, _unwrapped(group)))
                title = ""
        elif token == ";" or (token == "\n" and len(stack) == 1):
            stack[-1].rows.append([])
        elif token != "\n" and not re.fullmatch(r"(?:np\.|numpy\.)?(?:array|matrix)", token):
            if re.fullmatch(r"[-+]?\d+/[-+]?\d+|0\d\d", token):
                raise InputError(
                    f"line {line}: {token[:40]!r} could mean two things. In brackets, write "
                    f"numbers as 0.5 or 1000, and pairs as (1, 2)."
                )
            if not np.isfinite(value := fraction(token)):
                raise not_a_payoff(line, token)
            stack[-1].rows[-1].append(value)
    if stack:
        raise InputError("ends inside a bracket. Close it, or copy the whole table again.")
    return groups


def _items(group: _Group) -> list["_Group | float"]:
    return [item for row in group.rows for item in row]


def _unwrapped(group: _Group) -> _Group:
    """Return what a call such as array(...) holds."""
    first, *more = _items(group) or [0.0]
    return first if group.bracket == "(" and isinstance(first, _Group) and not more else group


def _nested(item: "_Group | float") -> object:
    if not isinstance(item, _Group):
        return item
    items, rows = _items(item := _unwrapped(item)), [row for row in item.rows if row]
    if len(rows) > 1 and not any(isinstance(inner, _Group) for inner in items):
        return rows  # MATLAB's [1 2; 3 4]
    return [_nested(inner) for inner in items]


def _has_pairs(group: _Group) -> bool:
    """Return whether the innermost brackets are round."""
    while isinstance(first := _items(group)[0], _Group):
        group = first
    return group.bracket == "("
