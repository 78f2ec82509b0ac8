"""The JSON files that sparring keeps in its folders. Each holds one object."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from sparring.support.errors import InputError, describe
from sparring.support.files import MAX_TEXT_BYTES, read_text, write_atomically


def json_text(document: Any) -> str:
    return json.dumps(document, indent=2) + "\n"


def write_json(path: Path, document: Any) -> None:
    write_atomically(path, json_text(document))


def json_object(text: str | bytes) -> dict[str, Any]:
    """Return the object in `text`. Anything else there is a ValueError."""
    try:
        document = json.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it holds no JSON object")
    return document


def read_json(path: Path, remedy: str, kind: Any = Any, limit: int = MAX_TEXT_BYTES) -> Any:
    """Return a file's object, as the type `kind`. If it is none, the error ends with `remedy`."""
    text = read_text(path, limit=limit)
    try:
        document = json_object(text)
    except ValueError as error:
        raise damaged(path, error, remedy) from error
    return convert(document, kind, path, remedy)


def convert(document: dict[str, Any], kind: Any, path: Path, remedy: str) -> Any:
    """Return the object from `path` as `kind`: a dataclass, or a TypedDict that it must fit."""
    try:
        converted = msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        fault = re.sub(r"Expected .* - at `\$\.(.*)`", r"its \1 is of the wrong type", str(error))
        fault = re.sub(r"Object missing required field `(.*?)`.*", r"it lacks '\1'", fault)
        raise damaged(path, ValueError(fault), remedy) from error
    return document if isinstance(converted, dict) else converted  # It keeps undeclared keys.


def damaged(path: Path, error: Exception, remedy: str) -> InputError:
    fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or describe(error)
    return InputError(f"{path} is damaged ({fault}). {remedy}")
