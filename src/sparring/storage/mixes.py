"""A mix file: players' names with their weights, in TOML."""

import os
import tomllib
from dataclasses import replace
from typing import Any

from sparring.core.errors import InputError, unknown
from sparring.core.files import MAX_SMALL_BYTES, read_text
from sparring.core.mirror import locate
from sparring.core.names import FILE, PLAYER_KINDS, Name, parse, read_number
from sparring.storage.tensors import FORMAT, check_format

MAX_MEMBERS = 1024
_EXAMPLE = 'Write a table [players] with lines such as "random" = 1.'


def read_members(path: str) -> list[tuple[float, Name]]:
    """Return a mix's weights and parsed names.

    A path is looked for beside the mix first, so that a folder of players can be moved.
    """
    listed, folder, members = read_mix(path), locate(path).resolve().parent, []
    for weight, text in listed:
        member = parse(text, PLAYER_KINDS)
        if member.kind not in PLAYER_KINDS and member.kind != FILE:
            beside = parse(f"{folder}{os.sep}{text.strip()}")
            member = beside if os.path.exists(beside.variant) else member
        elif member.kind in (FILE, "mix", "course") and (folder / member.variant).exists():
            member = replace(member, variant=str(folder / member.variant))
        members.append((weight, member))
    return members


def read_mix(path: str) -> list[tuple[float, str]]:
    """Return the weights and names in a mix file.

    It has a table `[players]` of `"NAME" = WEIGHT`, or `[[players]]` with `name` and `weight`.
    """
    try:
        document = tomllib.loads(read_text(path, "mix", MAX_SMALL_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_EXAMPLE}") from error
    check_format({"format": FORMAT} | {key.lower(): x for key, x in document.items()}, path)
    players = _keys(document, path, "players", "format").get("players")
    if isinstance(players, list) and all(isinstance(entry, dict) for entry in players):
        entries = [_keys(entry, path, "name", "weight") for entry in players]
        pairs = [(entry.get("weight", 1), entry.get("name")) for entry in entries]
    elif isinstance(players, dict):
        pairs = [(weight, name) for name, weight in players.items()]
    else:
        raise InputError(f"{path} lists no players. {_EXAMPLE}")
    members = []
    for weight, name in pairs:
        if not isinstance(name, str) or isinstance(weight, dict):
            raise InputError(f"{path} has a player without a name in quotes. {_EXAMPLE}")
        members.append((read_number(f"{path}: the weight of {name}", str(weight)), name))
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{path} has over {MAX_MEMBERS} players; leave some out.")
    if any(weight < 0 for weight, _ in members) or not any(weight for weight, _ in members):
        raise InputError(f"{path} needs weights of at least 0, and one above 0. {_EXAMPLE}")
    return members


def _keys(table: dict[str, Any], path: str, *known: str) -> dict[str, Any]:
    for key in table:
        if key.lower() not in known:
            raise unknown(f"key in {path}:", key, known)
    return {key.lower(): value for key, value in table.items()}
