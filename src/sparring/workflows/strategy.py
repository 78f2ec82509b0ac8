"""Strategies (z), read from StarCraft II replays."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from sparring.games.starcraft.replays import Replay, find_replays, protocol, read_replay
from sparring.storage.tensors import FORMAT
from sparring.support.errors import InputError


@dataclass(frozen=True)
class Unread:
    file: str
    reason: str


@dataclass(frozen=True)
class Strategies:
    replays: list[Replay]
    errors: list[Unread]

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}  # Saved, it is a source of strategies.


def strategy(*replays: str | os.PathLike[str]) -> Strategies:
    """Return each player's build order, unit counts and upgrades, from files or folders.

    A file that cannot be read is listed in `errors`, and costs none of the others. If none can
    be read, that is an `InputError`.
    """
    if not replays:
        raise InputError("Name at least one .SC2Replay file, or a folder of them.")
    protocol()  # A missing extra is said once, not for each file.
    read, errors = [], []
    for source in replays:
        try:
            paths = find_replays(source)
        except InputError as error:
            errors.append(Unread(os.fspath(source), str(error)))
            continue
        for path in paths:
            try:
                read.append(read_replay(path))
            except InputError as error:
                errors.append(Unread(str(path), str(error)))
    if not read:
        raise InputError("\n".join(error.reason for error in errors))
    return Strategies(read, errors)
