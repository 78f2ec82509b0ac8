"""Writing results among the user's files. Only what the same command wrote is ever replaced."""

import hashlib
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from sparring.storage import tensors
from sparring.support.documents import json_object, write_json
from sparring.support.errors import InputError
from sparring.support.files import (
    cache_fault,
    cache_folder,
    cannot_write,
    file_digest,
    is_text,
    write_atomically,
)

Content = bytes | str | Path  # A path stands for that file's content, which is read when needed.

log = logging.getLogger(__name__)


class Outputs:
    """A command's files in a folder, and a ledger of their digests by which it knows them again.

    A file that is not in the ledger, or has been edited since, is the user's.
    """

    def __init__(self, folder: Path, ledger: str = ".written.json") -> None:
        self.folder, self.ledger = folder, folder / ledger

    def foreign(self, files: Mapping[str, Content]) -> list[Path]:
        """Return the files that are in the way of these, and are not the command's own."""
        known = self._entries() | _entries_for(files)
        present = (name for name in files if os.path.lexists(self.folder / name))
        return [self.folder / name for name in present if self._entry(name, known) not in known]

    def adopt(self, files: Mapping[str, Content]) -> None:
        """Count the files with this content as the command's own, in a folder without a ledger."""
        self._list(_entries_for(files))

    def write(self, files: Mapping[str, Content], keep: Iterable[str] = ()) -> None:
        """Make these the command's files, and remove its others.

        What is in the way is moved aside, and so are the earlier files among `keep`.
        """
        known, new, kept = self._entries(), _entries_for(files), set(keep)
        # Listed before they are written, so that a command that is cut short can be run again.
        self._list(known | new)
        for name in sorted({*files, *kept, *map(_name, known)}):
            path, entry = self.folder / name, self._entry(name, new, known)
            if entry in new or Path(name).is_absolute() or ".." in Path(name).parts:
                continue
            own = entry in known and name not in kept
            # An entry without a digest says that the file is out of date, but not if it was edited.
            if (
                os.path.lexists(path)
                and not own
                and (name in files or name in kept or name in known)
            ):
                move_aside(path)
            if name in files:
                write_atomically(path, _bytes(files[name]))
            elif own and path.resolve().is_relative_to(self.folder.resolve()):
                path.unlink()
                _prune(path.parent, self.folder)
        self._list(new)

    def _entry(self, name: str, *wanted: set[str]) -> str:
        """Return a file's entry: one of those `wanted`, if it is that but for its line ends."""
        try:
            data = (self.folder / name).read_bytes() if os.path.isfile(self.folder / name) else None
        except OSError:
            data = None
        if data is None:
            return f" {name}"
        forms = [data]
        if is_text(data):
            forms += [plain := data.replace(b"\r\n", b"\n"), plain.replace(b"\n", b"\r\n")]
        entries = [f"{hashlib.sha256(form).hexdigest()} {name}" for form in forms]
        return next((entry for own in wanted for entry in entries if entry in own), entries[0])

    def _entries(self) -> set[str]:
        try:
            document = json_object(self.ledger.read_bytes())
        except (OSError, ValueError):
            return set()
        tensors.check_format(document, str(self.ledger))
        return set(map(str, document.get("files") or ()))

    def _list(self, entries: set[str]) -> None:
        if entries or self.ledger.exists():
            write_json(self.ledger, {"format": tensors.FORMAT, "files": sorted(entries)})


def move_aside(path: Path) -> None:
    """Give a file the first free name of the form NAME.N.EXT."""
    _keep_aside(path, Path.rename)


def copy_aside(path: Path) -> None:
    """Copy a file to the first free name of the form NAME.N.EXT."""
    _keep_aside(path, shutil.copyfile)


def _keep_aside(path: Path, keep: Callable[[Path, Path], object]) -> None:
    names = (path.with_name(f"{path.stem}.{count}{path.suffix}") for count in itertools.count(1))
    free = next(name for name in names if not os.path.lexists(name))
    try:
        keep(path, free)
    except OSError as error:
        raise cannot_write(path, error) from error
    log.warning(f"The earlier {path} is kept as {free.name}.")


def is_replaceable(path: Path) -> bool:
    """Return whether a file may be written: there is none, or it is as `note_written` saw it.

    An empty file, as mktemp makes, holds nothing to lose.
    """
    if not os.path.isfile(path) or not path.stat().st_size:
        return True
    return os.path.exists(_marker(path))


def note_written(path: Path) -> None:
    """Remember a file outside any `Outputs`, by a marker in the cache and not beside it."""
    try:
        _marker(path).parent.mkdir(parents=True, exist_ok=True)
        _marker(path).touch()
    except OSError as error:
        log.warning(f"{path} counts as your own file from now on. {cache_fault(error)}")


def refuse_inputs(outputs: Iterable[Path], inputs: set[Path]) -> None:
    for path in outputs:
        if os.path.exists(path) and path.resolve() in inputs:
            raise InputError(f"{path} is an input of this command; choose another --out.")


def taken(path: Path, writer: str) -> InputError:
    return InputError(
        f"{path} exists, and is not as {writer} left it, so it is not overwritten. "
        f"Move it, or choose another --out."
    )


def _marker(path: Path) -> Path:
    both = os.fsencode(path.resolve()) + file_digest(path).encode()
    return cache_folder() / "written" / hashlib.sha256(both).hexdigest()[:32]


def _entries_for(files: Mapping[str, Content]) -> set[str]:
    return {f"{hashlib.sha256(_bytes(x)).hexdigest()} {name}" for name, x in files.items()}


def _bytes(content: Content) -> bytes:
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


def _name(entry: str) -> str:
    digest, _, name = entry.partition(" ")
    return name if len(digest) == 64 and "/" not in digest else entry


def _prune(folder: Path, root: Path) -> None:
    while folder != root and not any(folder.iterdir()):
        folder.rmdir()
        folder = folder.parent
