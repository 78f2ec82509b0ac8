"""The JSON files that sparring keeps in its folders. Each holds one object."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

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


def read_json(
    path: Path, remedy: str, needs: Iterable[str] = (), limit: int = MAX_TEXT_BYTES
) -> dict[str, Any]:
    """Return a file's object, which has the keys `needs`. If not, the error ends with `remedy`."""
    text = read_text(path, limit=limit)
    try:
        document = json_object(text)
    except ValueError as error:
        raise damaged(path, error, remedy) from error
    for key in needs:
        if key not in document:
            raise damaged(path, KeyError(key), remedy)
    return document


def damaged(path: Path, error: Exception, remedy: str) -> InputError:
    fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or describe(error)
    return InputError(f"{path} is damaged ({fault}). {remedy}")
