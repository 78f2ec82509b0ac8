"""A match as a small JSON file: what it takes to play it again, and the result to check it by."""

import hashlib
import json
import os
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import msgspec

from sparring.storage.tensors import FORMAT, check_format
from sparring.support.errors import InputError
from sparring.support.files import MAX_TEXT_BYTES, read_text, write_atomically

KIND = "replay"
# Messages repeat a label, so it has no characters that could steer the terminal.
_Label = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f]*\Z")]
_Index = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_BY_SEAT = ("players", "views", "actions", "outcomes", "returns")


@dataclass(frozen=True, kw_only=True)
class Replay:
    """`players`, `views`, `actions`, `outcomes` and `returns` have an entry for each seat."""

    game: _Label
    version: _Label  # Of the game's rules.
    players: list[str]  # Only ever shown: playing back needs none of them.
    views: list[str]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    match: _Index
    deal: _Index
    outcomes: list[Annotated[int, msgspec.Meta(ge=-1, le=1)] | None]
    returns: list[_Finite | None]  # None here and in `stats` is a figure that was not finite.
    stats: dict[str, _Finite | None]
    time_limit: bool
    error: str | None = None
    actions: list[list[list[_Index]]] = field(repr=False)  # A row for each of a seat's decisions.
    # Where bots play inside the engine, the orders of both seats stand in for the actions.
    orders: list[list[_Index]] | None = field(default=None, repr=False)
    source: str = field(default="The replay", compare=False)  # What messages call it.

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {key: getattr(self, key) for key in _STORED}
        document = {"format": FORMAT, "kind": KIND, **content, "checksum": _checksum(content)}
        text = json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n"
        if len(text) > MAX_TEXT_BYTES:
            raise InputError(
                f"This match is too long for a replay, which may be up to "
                f"{MAX_TEXT_BYTES >> 20} MB. Give the game a time limit."
            )
        write_atomically(Path(path).expanduser(), text)


_STORED = {each.name: each.type for each in fields(Replay) if each.name != "source"}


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
    for key, kind in _STORED.items():
        try:
            msgspec.convert(document[key], kind)
        except (KeyError, msgspec.ValidationError) as error:
            raise _damaged(source, f"its {key!r} is missing or wrong") from error
    content = {key: document[key] for key in _STORED}
    for key, tables in (("actions", content["actions"]), ("orders", [content["orders"] or []])):
        if any(len(set(map(len, rows))) > 1 for rows in tables):
            raise _damaged(source, f"the rows of its {key!r} differ in length")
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
