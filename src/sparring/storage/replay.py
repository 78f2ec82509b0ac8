"""A match as a small JSON file: what it takes to play it again, and the result to check it by."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sparring.core.abilities import Rows
from sparring.storage.tensors import FORMAT, check_format
from sparring.support.errors import InputError
from sparring.support.files import MAX_TEXT_BYTES, read_text, write_atomically

KIND = "replay"


@dataclass(frozen=True, kw_only=True)
class Replay:
    """`players`, `views`, `actions`, `outcomes` and `returns` have an entry for each seat."""

    game: str
    version: str  # Of the game's rules.
    players: list[str]  # Only ever shown: playing back needs none of them.
    views: list[str]
    seed: int
    match: int
    deal: int
    actions: list[Rows] = field(repr=False)  # A row for each of the seat's decisions.
    # Where bots play inside the engine, the orders of both seats stand in for the actions.
    orders: Rows | None = field(default=None, repr=False)
    outcomes: list[int | None]
    returns: list[float | None]  # None here and in `stats` is a figure that was not finite.
    stats: dict[str, float | None]
    time_limit: bool
    error: str | None = None
    source: str = field(default="The replay", compare=False)  # What messages call it.

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {key: getattr(self, key) for key in _CHECKS}
        document = {"format": FORMAT, "kind": KIND, **content, "checksum": _checksum(content)}
        text = json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n"
        if len(text) > MAX_TEXT_BYTES:
            raise InputError(
                f"This match is too long for a replay, which may be up to "
                f"{MAX_TEXT_BYTES >> 20} MB. Give the game a time limit."
            )
        write_atomically(Path(path).expanduser(), text)


def read_replay(path: str | os.PathLike[str]) -> Replay:
    """Return the replay in a file, or say what is wrong with the file."""
    return from_document(read_document(path), str(path))


def read_document(path: str | os.PathLike[str]) -> Any:
    text = read_text(path, "replay")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.lstrip()[:1] in ("{", "") or '"checksum"' in text:
            where = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
            raise _damaged(str(path), f"it is cut short, or is not valid JSON{where}") from error
        raise _foreign(str(path)) from error


def from_document(document: Any, source: str) -> Replay:
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise _foreign(source)
    check_format(document, source)
    for key, fits in _CHECKS.items():
        if key not in document or not fits(document[key]):
            raise _damaged(source, f"its {key!r} is missing or wrong")
    content = {key: document[key] for key in _CHECKS}
    if len({len(content[key]) for key in _BY_SEAT}) > 1 or len(content["views"]) not in (1, 2):
        raise _damaged(source, f"{', '.join(_BY_SEAT)} need an entry for each seat")
    if document.get("checksum") != _checksum(content):
        raise _damaged(source, "its content does not match its checksum")
    return Replay(**content, source=source)


def _checksum(content: dict[str, Any]) -> str:
    """Cover what the match is played back from. Playing it back checks the result."""
    played = [content[key] for key in ("game", "views", "seed", "deal", "actions", "orders")]
    return hashlib.sha256(json.dumps(played, separators=(",", ":")).encode()).hexdigest()


def _damaged(source: str, fault: str) -> InputError:
    return InputError(f"{source} is damaged: {fault}. Copy it again, or record it again.")


def _foreign(source: str) -> InputError:
    return InputError(
        f"{source} is not a replay. Give a file that `sparring watch --out FILE.json` wrote."
    )


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _label(value: Any) -> bool:
    """Return whether it is text that a message can repeat without steering the terminal."""
    return _text(value) and not re.search(r"[\x00-\x1f\x7f-\x9f]", value)


def _whole(value: Any) -> bool:
    return type(value) is int and value >= 0


def _index(value: Any) -> bool:
    return _whole(value) and value <= 2**62


def _figure(value: Any) -> bool:
    return value is None or (type(value) in (int, float) and abs(value) <= sys.float_info.max)


def _figures(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_figure, value.values()))


def _each(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda values: isinstance(values, list) and all(map(fits, values))


def _rows(value: Any) -> bool:
    return _each(_each(_index))(value) and len(set(map(len, value))) <= 1


_BY_SEAT = ("players", "views", "actions", "outcomes", "returns")
_CHECKS: dict[str, Callable[[Any], bool]] = {
    "game": _label,
    "version": _label,
    "players": _each(_text),
    "views": _each(_text),
    "seed": _whole,
    "match": _index,
    "deal": _index,
    "outcomes": _each(lambda value: repr(value) in ("1", "0", "-1", "None")),
    "returns": _each(_figure),
    "stats": _figures,
    "time_limit": lambda value: isinstance(value, bool),
    "error": lambda value: value is None or _text(value),
    "actions": _each(_rows),
    "orders": lambda value: value is None or _rows(value),
}
