"""The one binary format: a safetensors file with a JSON header and a checksum."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors
import safetensors.numpy

from sparring.support.errors import InputError

FORMAT = 1
MAX_BYTES = 4 * 2**30
_MAX_HEADER = 100_000_000  # The limit of safetensors itself.
Tensors = dict[str, np.ndarray]


class Unreadable(InputError):
    """A file that is damaged, or of another kind."""


def pack(kind: str, header: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> bytes:
    arrays = {name: np.require(values, requirements="C") for name, values in tensors.items()}
    content = {"format": FORMAT, "kind": kind, **header}
    # One metadata entry: safetensors orders several at random, and equal agents should be equal
    # files.
    text = json.dumps({**content, "checksum": _checksum(content, arrays)}, sort_keys=True)
    return safetensors.numpy.save(arrays, {"sparring": text})


def unpack(data: bytes, kind: str, source: str) -> tuple[dict[str, Any], Tensors]:
    """Return the header and tensors of a file of this `kind`, or say what is wrong with it."""
    header = _header(io.BytesIO(data), kind, source)
    try:
        tensors = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise _damaged(source) from error
    if header.pop("checksum", None) != _checksum(header, tensors):
        raise _damaged(source, "damaged: its content does not match its checksum")
    return header, tensors


def read(path: Path, kind: str) -> bytes:
    """Return a file's bytes. Somebody else's checkpoint is refused by its header, unread."""
    try:
        if not path.is_file():
            raise _foreign(str(path), kind)
        read_header(path, kind)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 30} GB, too large to open.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_header(path: Path, kind: str) -> dict[str, Any]:
    with path.open("rb") as file:
        return _header(file, kind, str(path))


def check_format(header: Mapping[str, Any], source: str) -> None:
    """Refuse a later format. Call it before reading anything else, which may have changed."""
    number = header.get("format")
    if type(number) is not int or number < 1:
        raise Unreadable(
            f"{source} has no valid format number, so it is damaged or is not one of sparring's "
            f"files. It should say format {FORMAT}."
        )
    if number > FORMAT:
        raise InputError(
            f"{source} has format {number}, from a later sparring; this one reads "
            f"format {FORMAT}. Upgrade sparring to open it."
        )


def _header(file: IO[bytes], kind: str, source: str) -> dict[str, Any]:
    length = int.from_bytes(file.read(8), "little")
    text = file.read(length if length <= _MAX_HEADER else 0)
    try:
        header = dict(json.loads(json.loads(text)["__metadata__"]["sparring"]))
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        file.seek(0)
        if b'"sparring"' in (start := file.read(4096)) or not start:
            raise _damaged(source) from error
        raise _foreign(source, kind) from error
    check_format(header, source)
    if header.get("kind") != kind:
        raise _foreign(source, kind)
    return header


def _damaged(source: str, fault: str = "cut short or damaged") -> InputError:
    folder = Path(source).parent
    others = folder.name == "agents" and len(list(folder.glob("*.safetensors"))) > 1
    another = f", or use another of the agents in {folder}" * others
    return Unreadable(f"{source} is {fault}. Restore it from a copy{another}.")


def _foreign(source: str, kind: str) -> InputError:
    return Unreadable(
        f"{source} is not a sparring {kind} file. Give one that `sparring train` wrote; "
        f"other players are named by kind, as in course:FILE or mix:FILE."
    )


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, values in sorted(tensors.items()):
        digest.update(f"{name} {values.dtype.name} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()
