"""Reading files as people save them, and writing files that a crash cannot tear."""

import contextlib
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from sparring.support.errors import Failure, InputError
from sparring.support.mirror import locate

MAX_TEXT_BYTES = 16 * 2**20
MAX_SMALL_BYTES = 2**20  # For kinds of file that are short, and slow to parse.
PARTIAL = ".partial"
# What a spreadsheet shows, in any language, for a formula that failed or a column that is narrow.
SPREADSHEET_ERROR = r"#[¡¿]?[A-ZÀ-Ü][A-ZÀ-Ü/0_.]{1,14}[!?]|#N/?[A-Z]|#NOM|#{3,}|Err:\d+"


def read_bytes(path: str | os.PathLike[str], what: str, limit: int) -> bytes:
    """Return a user's file, of which no more than `limit` bytes are ever read."""
    try:
        with locate(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from error
    if len(data) > limit:
        raise InputError(f"{path} is over {limit >> 20} MB, too large for a {what}.")
    return data


def read_text(path: str | os.PathLike[str], what: str = "file", limit: int = MAX_TEXT_BYTES) -> str:
    """Return a user's text file with plain line ends, whatever its encoding mark or platform."""
    from charset_normalizer import from_bytes

    # Numbers and code look like noise to its scoring of prose, which then misreads short files.
    # With nothing to score, it takes the encoding that the BOM names or that the bytes fit.
    decoded = from_bytes(
        read_bytes(path, what, limit),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path} is not a text file. Save the {what} as plain text (UTF-8).")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_text(data: bytes) -> bool:
    """Return whether git would take a file for text, and so might change its line ends."""
    return b"\0" not in data[:8000]


def file_digest(path: Path) -> str:
    """Return a hash of a file's content, or "" if it cannot be read. In text, CRLF counts as LF."""
    try:
        with path.open("rb") as file:
            text = is_text(file.read(8000))
            file.seek(0)
            if not text:
                return hashlib.file_digest(file, "sha256").hexdigest()
            digest = hashlib.sha256()
            while lines := file.read(2**20) + file.readline():
                digest.update(lines.replace(b"\r\n", b"\n"))
            return digest.hexdigest()
    except OSError:
        return ""


def write_atomically(path: Path, data: bytes | str) -> None:
    """Replace `path` whole or not at all. A link stays, and the file behind it is replaced."""
    if os.path.exists(path) and not path.is_file():
        raise InputError(f"{path} is a folder, a device or a pipe; name a plain file to write.")
    if os.path.islink(path):
        path = Path(os.path.realpath(path))
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from error


def _replace(new: Path, path: Path) -> None:
    """Windows refuses while a reader, such as a report or a virus scanner, has the file open."""
    for _ in range(50 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            new.replace(path)
            return
        time.sleep(0.1)
    new.replace(path)


def append(path: Path, text: str) -> None:
    """Add to a file in one write, so that processes can share it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(text.encode())
    except OSError as error:
        raise cannot_write(path, error) from error


def build_once(folder: Path, build: Callable[[Path], None], proof: str = "") -> Path:
    """Return `folder`, which `build` fills first unless it is there, with `proof` in it.

    It is built under a lock and under another name, so a half-finished one is never used.
    """
    if (folder / proof).exists():
        return folder
    from filelock import FileLock

    partial = folder.with_name(folder.name + PARTIAL)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not (folder / proof).exists():  # Another process may have built it meanwhile.
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                try:
                    build(partial)
                    shutil.rmtree(folder, ignore_errors=True)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    return folder


def cannot_write(path: Path, error: OSError) -> Failure:
    if path.absolute().is_relative_to(cache_folder().absolute()):
        return Failure(cache_fault(error))
    return Failure(
        f"Cannot write {path}: {error.strerror}. What was saved before is whole. "
        f"Make room or choose another folder, then go on."
    )


def cache_fault(error: OSError) -> str:
    return (
        f"Cannot write in the cache folder {cache_folder()}: {error.strerror}. "
        f"Set SPARRING_CACHE to a folder that you can write to."
    )


def cache_folder() -> Path:
    """Return the user's cache folder for engines installed on first use."""
    if chosen := os.environ.get("SPARRING_CACHE"):
        return Path(os.path.expanduser(chosen))
    if sys.platform == "darwin":
        return _home() / "Library" / "Caches" / "sparring"
    root = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(root) if root else _home() / ".cache") / "sparring"


def state_folder() -> Path:
    """Return the folder for what belongs to this user alone. Unlike a cache, it is not shared."""
    root = os.environ.get("XDG_STATE_HOME") or os.environ.get("APPDATA")
    return Path(root or _home() / ".local" / "state", "sparring")


def _home() -> Path:
    """Return the home folder, or for a user without one, a place where nothing can be written."""
    try:
        return Path.home()
    except RuntimeError:
        return Path(os.devnull)
