"""Checking where a report is to go, before the work that it reports."""

import os
from pathlib import Path

from sparring.support.errors import InputError


def output_folder(out: str | os.PathLike[str] | None) -> Path | None:
    """Return `out` as a path, if a folder is there or can be made there."""
    if out is None:
        return None
    folder = Path(out).expanduser()
    # os.path answers False where pathlib raises, as for a name too long to be a file's.
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so nothing can go in it; choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {nearest}; choose another --out.")
    return folder
