"""Reading folders that may be unfinished, damaged or somebody else's. No code in them is run."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sparring.storage import tensors
from sparring.support import documents
from sparring.support.errors import InputError
from sparring.support.privacy import each_text, publishable

MAX_DOCUMENT_BYTES = 2**28  # The table of a tournament of 512 players takes a quarter of this.
_REMEDY = "Restore it, or leave its folder out of the report."


@contextlib.contextmanager
def blame_damage_on(path: Path) -> Iterator[None]:
    """Report `path` as damaged if using what was read from it raises an error."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise documents.damaged(path, error, _REMEDY) from error


def read_json(path: Path) -> dict[str, Any]:
    document = documents.read_json(path, _REMEDY, limit=MAX_DOCUMENT_BYTES)
    tensors.check_format({"format": tensors.FORMAT} | document, str(path))
    return redacted(document)


def redacted(document: Any) -> Any:
    """Return stored data without secrets and home folders, since a report gets shared."""
    return each_text(publishable, document)


def as_typed(value: Any) -> str:
    """Return a setting's value as one would type it."""
    if isinstance(value, str):
        return value or '""'
    return "none" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
