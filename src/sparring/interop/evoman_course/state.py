"""A population in an experiment's folder. It is stored as data, so loading runs no code."""

from pathlib import Path
from typing import Any

from sparring.storage import objects, tensors
from sparring.support.errors import InputError
from sparring.support.files import read_bytes, write_atomically

FILE = "evoman_solstate"  # Scripts look for this name to tell a new evolution from an old one.
_KIND, _LIBRARIES = "population", ("neat", "deap")
_GZIP = b"\x1f\x8b\x08"


def save(folder: Path, solutions: Any) -> None:
    try:
        arrays = objects.pack(solutions, "__main__", _LIBRARIES)
        objects.unpack(arrays, None, "__main__", "cpu", _LIBRARIES)
    except objects.Unsaveable as kind:
        raise InputError(
            f"The solutions hold a {kind}, which save_state cannot store as data; the earlier "
            f"state is untouched. Give update_solutions numbers, arrays, lists, dictionaries, "
            f"NEAT genomes, DEAP's lists or objects of your own classes."
        ) from None
    if (folder / FILE).exists():
        _read(folder / FILE)  # The original's state is not replaced.
    write_atomically(folder / FILE, tensors.pack(_KIND, {}, arrays))


def load(folder: Path) -> Any:
    path = folder / FILE
    arrays = tensors.unpack(_read(path), _KIND, str(path))[1]
    try:
        return objects.unpack(arrays, None, "__main__", "cpu", _LIBRARIES)
    except objects.Unsaveable as kind:
        raise InputError(
            f"{path} holds a {kind}. Define or import that class before load_state."
        ) from None


def _read(path: Path) -> bytes:
    data = read_bytes(path, "saved state", tensors.MAX_BYTES)
    if data.startswith(_GZIP):
        raise InputError(
            f"{path} is a pickle, as the original saves, and loading one can run any code. If it "
            f"is your own, rename it, read it with pickle.load(gzip.open(FILE)), and give the "
            f"result to update_solutions."
        )
    return data
