"""A run's state on disk: one file, and the large arrays in pieces that are named by their content.

A piece that two checkpoints share is written once, so saving a replay buffer writes only the parts
that have changed. No array is copied whole on its way to the disk or back.
"""

import contextlib
import hashlib
import math
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sparring.storage import tensors
from sparring.support.errors import InputError
from sparring.support.files import write_atomically

PIECE_BYTES = 2**20
_DIGEST = re.compile("[0-9a-f]{64}")
State = tuple[dict[str, Any], tensors.Tensors]


class UnreadablePiece(InputError):
    """Its message is the piece's path."""


def write(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Replace the state. Until the file itself is replaced, the earlier one keeps its pieces."""
    folder, written = _folder(path), _pieces_in_use(path)
    small, large = dict(arrays), dict[str, Any]()
    for name in [name for name, values in arrays.items() if values.nbytes > PIECE_BYTES]:
        values, digests = small.pop(name), []
        for piece in _pieces(np.ascontiguousarray(values), PIECE_BYTES):
            digests.append(digest := hashlib.sha256(piece).hexdigest())
            if digest not in written:
                write_atomically(folder / digest, piece.tobytes())
                written.add(digest)
        about = {"dtype": values.dtype.str, "shape": values.shape, "piece_bytes": PIECE_BYTES}
        large[name] = about | {"pieces": digests}
    write_atomically(path, tensors.pack("state", {**header, "large": large}, small))
    for unused in _present(folder) - _digests(large):
        with contextlib.suppress(OSError):  # The next checkpoint tries again.
            (folder / unused).unlink()


def read(path: Path) -> State:
    header, arrays = tensors.unpack(tensors.read(path, "state"), "state", str(path))
    try:
        large = header.pop("large", {})
        sizes = (math.prod(x["shape"]) * np.dtype(x["dtype"]).itemsize for x in large.values())
        if sum(map(abs, sizes)) > tensors.MAX_BYTES:
            raise InputError(f"{path} is over {tensors.MAX_BYTES >> 30} GB, too large to open.")
        return header, arrays | {name: _read_array(path, about) for name, about in large.items()}
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise tensors.Unreadable(f"{path} is damaged.") from error


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    shutil.rmtree(_folder(path), ignore_errors=True)


def _folder(path: Path) -> Path:
    return path.with_suffix("")


def _read_array(path: Path, about: Mapping[str, Any]) -> np.ndarray:
    values = np.empty(about["shape"], about["dtype"])
    for piece, digest in zip(_pieces(values, about["piece_bytes"]), about["pieces"], strict=True):
        if not _DIGEST.fullmatch(digest):
            raise ValueError(digest)
        if (source := _folder(path) / digest).is_file():
            with source.open("rb") as file:
                whole = file.readinto(piece) == len(piece)
            if whole and hashlib.sha256(piece).hexdigest() == digest:
                continue
        raise UnreadablePiece(str(source))
    return values


def _pieces(values: np.ndarray, size: int) -> Iterator[memoryview]:
    """Yield views of a contiguous array's bytes."""
    data = values.reshape(-1).view(np.uint8).data
    return (data[start : start + size] for start in range(0, len(data), size))


def _pieces_in_use(path: Path) -> set[str]:
    """Return the present state's pieces. Any other may be what a damaged state left behind."""
    with contextlib.suppress(OSError, tensors.Unreadable):
        large = tensors.read_header(path, "state").get("large", {})
        return _digests(large) & _present(_folder(path))
    return set()


def _present(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("*") if _DIGEST.fullmatch(path.name)}


def _digests(large: Mapping[str, Any]) -> set[str]:
    return {digest for about in large.values() for digest in about["pieces"]}
