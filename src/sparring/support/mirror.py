"""Where a user's path leads.

On a cluster's node, a job's files lie in a mirror: a folder that stands for the root of the
user's disk. The job runs in the mirror of the working folder, so relative paths need no help.
Names keep their paths as they were written, which keeps them the same in every result.
"""

import contextlib
import os
from pathlib import Path

ROOT, HOME = "SPARRING_MIRROR", "SPARRING_MIRROR_HOME"  # Set for a worker on a node.


def locate(path: str | os.PathLike[str]) -> Path:
    """Return the path to open, with ~ spelt out. What the mirror lacks may be on the node."""
    found = Path(path)
    if found.parts[:1] == ("~",) and HOME in os.environ:
        found = Path(os.environ[HOME], *found.parts[1:])
    with contextlib.suppress(RuntimeError, ValueError):  # Such as ~NAME for no user's name.
        found = found.expanduser()
    if (root := os.environ.get(ROOT)) and found.is_absolute():
        copy = mirrored(Path(root), found)
        return copy if os.path.lexists(copy) else found
    return found


def origin(path: str | os.PathLike[str]) -> Path:
    """Return a path as the user knows it, for what is stored or shown."""
    if (root := os.environ.get(ROOT)) and Path(path).is_relative_to(root):
        return os.sep / Path(path).relative_to(root)
    return Path(path)


def mirrored(root: Path, path: str | os.PathLike[str]) -> Path:
    """Return the place of an absolute path in the mirror at `root`."""
    return root.joinpath(*Path(os.path.normpath(path)).parts[1:])
