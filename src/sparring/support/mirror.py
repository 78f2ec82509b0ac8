"""Where a user's path leads.

Names keep their paths as they were written, which keeps them the same in every result. A relative
path leads from the working folder: the process's own, or the one in which stored work began.

On a cluster's node, a job's files lie in a mirror: a folder that stands for the root of the
user's disk. The job runs in the mirror of the working folder, so relative paths need no help.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

ROOT, HOME = "SPARRING_MIRROR", "SPARRING_MIRROR_HOME"  # Set for a worker on a node.

_base: ContextVar[Path | None] = ContextVar("base", default=None)
_owned: ContextVar[bool] = ContextVar("owned", default=False)


def working_folder() -> Path:
    """Return the folder from which relative paths in names lead. Use it, and not `Path.cwd`."""
    return _base.get() or Path.cwd()


def base_folder() -> Path | None:
    """Return the working folder if it is not the process's own, so that paths need `locate`."""
    return _base.get()


@contextlib.contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Make `folder` this thread's working folder. The process enters it only if it is our own."""
    folder = locate(folder).resolve()
    with contextlib.chdir(folder) if _owned.get() else contextlib.nullcontext():
        token = _base.set(None if folder == Path.cwd() else folder)
        try:
            yield
        finally:
            _base.reset(token)


def own_process() -> None:
    """Let `working_in` move the process, so that the user's code can open relative paths itself.

    Only the command and a worker call this, as they have no caller who could be disturbed.
    """
    _owned.set(True)
    # The folder may be somebody else's, and entering it must not make its modules importable.
    sys.path[:] = [str(Path.cwd()) if entry in ("", os.curdir) else entry for entry in sys.path]


def locate(path: str | os.PathLike[str], start: Path | None = None) -> Path:
    """Return the path to open, with ~ spelt out. What the mirror lacks may be on the node.

    A relative path leads from `start`, or else from the working folder.
    """
    found = Path(path)
    if found.parts[:1] == ("~",) and HOME in os.environ:
        found = Path(os.environ[HOME], *found.parts[1:])
    with contextlib.suppress(RuntimeError, ValueError):  # Such as ~NAME for no user's name.
        found = found.expanduser()
    if (root := os.environ.get(ROOT)) and found.is_absolute():
        copy = mirrored(Path(root), found)
        return copy if os.path.lexists(copy) else found
    return start / found if (start := start or _base.get()) else found


def is_relative(path: str) -> bool:
    """Return whether the place that a path leads to depends on the working folder."""
    return not locate(path, Path()).is_absolute()


def origin(path: str | os.PathLike[str]) -> Path:
    """Return a path as the user knows it, for what is stored or shown."""
    if (root := os.environ.get(ROOT)) and Path(path).is_relative_to(root):
        return os.sep / Path(path).relative_to(root)
    return Path(path)


def as_at_origin(text: str) -> str:
    """Return a text with each of its paths as the user knows it."""
    return text.replace(root, "") if (root := os.environ.get(ROOT)) else text


def mirrored(root: Path, path: str | os.PathLike[str]) -> Path:
    """Return the place of an absolute path in the mirror at `root`."""
    return root.joinpath(*Path(os.path.normpath(path)).parts[1:])
