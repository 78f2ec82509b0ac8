"""Where the players of a tournament's or a league's Nash mixture are.

The mixture names them as they were typed, in whatever folder the command ran. The table beside it
has `paths`, which lead from there to that folder and to each player's file.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from sparring.support.documents import json_object
from sparring.support.errors import InputError
from sparring.support.mirror import is_relative, locate, working_folder

TABLE = "tournament.json"


def is_stored(mix: Path) -> bool:
    """Return whether a mix is a table's mixture, which the user has not written."""
    return mix.name.startswith("nash") and mix.with_name(TABLE).exists()


def paths_from(folder: Path, typed: Sequence[str]) -> dict[str, str]:
    """Return a table's `paths`: the way from its `folder` to here, and to each of `typed`."""
    start, paths = folder.resolve(), {}
    for text in (os.curdir, *typed):
        path = locate(text).absolute()
        path = path.parent.resolve() / path.name
        if os.path.exists(path) and path.anchor == start.anchor:
            paths[text] = Path(os.path.relpath(path, start)).as_posix()
    return paths


def recorded(mix: Path) -> dict[str, Path]:
    """Return those of the table's `paths` that still lead somewhere."""
    try:
        paths = json_object(mix.with_name(TABLE).read_bytes())["paths"] if is_stored(mix) else {}
        found = {text: Path(os.path.normpath(mix.parent / way)) for text, way in paths.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
    return {text: path for text, path in found.items() if os.path.exists(path)}


def folder_of_names(mix: Path, typed: Sequence[str]) -> Path:
    """Return the folder in which a mixture's players were named, or else the present one.

    `typed` are the paths that they may stand for. Where the table does not lead to them, as one
    without `paths`, it is the folder above the mixture that holds them.
    """
    here = working_folder()
    then = recorded(mix).get(os.curdir)
    folders = list(dict.fromkeys([*filter(None, [then]), *mix.parents, here]))
    wanted = [
        text
        for text in typed
        if is_relative(text) and not os.path.exists(mix.parent / text)
        if any(os.path.exists(folder / text) for folder in folders)
    ]
    fitting = [f for f in folders if all(os.path.exists(f / text) for text in wanted)]
    if then and then in fitting:
        return then
    above = [folder for folder in fitting if folder in mix.parents]
    if not wanted or not above or here in above:
        return here
    if len(above) > 1:
        raise InputError(
            f"{mix} names {wanted[0]}, which is in both {above[0]} and {above[1]}. Use it from "
            f"the folder in which it was made, or write the whole path in it."
        )
    return above[0]
