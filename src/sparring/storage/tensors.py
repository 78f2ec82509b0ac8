"""The one binary format: a safetensors file with a JSON header and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from sparring.core.errors import InputError

FORMAT = 1
MAX_BYTES = 4 * 2**30
Tensors = dict[str, np.ndarray]


def pack(kind: str, header: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> bytes:
    arrays = {name: np.require(values, requirements="C") for name, values in tensors.items()}
    content = {"format": FORMAT, "kind": kind, **header}
    # One metadata entry: safetensors orders several at random, and equal agents should be equal
    # files.
    text = json.dumps({**content, "checksum": _checksum(content, arrays)}, sort_keys=True)
    return safetensors.numpy.save(arrays, {"sparring": text})


def unpack(data: bytes, kind: str, source: str) -> tuple[dict[str, Any], Tensors]:
    """Return the header and tensors of a file of this `kind`, or say what is wrong with it."""
    fix = "Copy it again, or use an earlier checkpoint."
    try:
        tensors = safetensors.numpy.load(data)
        listing = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        if b'"sparring"' in data[:4096] or not data:
            raise InputError(f"{source} is cut short or damaged. {fix}") from error
        raise _foreign(source, kind) from error
    try:
        header = dict(json.loads(listing["__metadata__"]["sparring"]))
    except (KeyError, TypeError, ValueError) as error:
        raise _foreign(source, kind) from error
    check_format(header, source)
    if header.get("kind") != kind:
        raise _foreign(source, kind)
    if header.pop("checksum", None) != _checksum(header, tensors):
        raise InputError(f"{source} is damaged: its content does not match its checksum. {fix}")
    return header, tensors


def read(path: Path, kind: str) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise _foreign(str(path), kind)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def check_format(header: Mapping[str, Any], source: str) -> None:
    if header.get("format") != FORMAT:
        raise InputError(
            f"{source} has format {header.get('format')!r}, from a later sparring; this one reads "
            f"format {FORMAT}. Upgrade sparring to open it."
        )


def _foreign(source: str, kind: str) -> InputError:
    return InputError(
        f"{source} is not a sparring {kind} file. Give one that `sparring train` wrote; "
        f"other players are named by kind, as in course:FILE or mix:FILE."
    )


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, values in sorted(tensors.items()):
        digest.update(f"{name} {values.dtype.name} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()
