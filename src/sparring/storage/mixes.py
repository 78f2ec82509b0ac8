"""A mix file: players' names with their weights, in TOML."""

import os
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.storage import mix_origins
from sparring.storage.tensors import FORMAT, check_format
from sparring.support.errors import InputError, unknown
from sparring.support.files import MAX_SMALL_BYTES, read_text
from sparring.support.mirror import is_relative, locate, working_folder
from sparring.support.names import CODE_KINDS, FILE, PLAYER_KINDS, Name, parse, read_number

MAX_MEMBERS = 1024
_FILELESS_KINDS = ("zoo", "bot", "llm")
_EXAMPLE = 'Write a table [players] with lines such as "random" = 1.'


def read_members(path: str) -> list[tuple[float, Name]]:
    """Return a mix's weights and parsed names.

    A path is looked for beside the mix first, so that a folder of players can be moved. A Nash
    mixture's is then looked for where its tournament found it.
    """
    listed, mix, here = read_mix(path), locate(path).resolve(), working_folder()
    began, recorded, members = members_folder(path), mix_origins.recorded(mix), {}
    for text in dict.fromkeys(text for _, text in listed):
        try:
            member = _parse(text, (mix.parent, began))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if file := _file_in(member):
            if not is_relative(file):
                places = [recorded.get(file)]
            else:
                places = [mix.parent / file, began / file, here / file]
            found = next((place for place in places if place and os.path.exists(place)), None)
            # A name seeds a tournament's matches, so one that works as it stands is left alone.
            same = found == began / file == here / file and (
                member.kind in CODE_KINDS or found != mix.parent / file
            )
            if found and not same:
                member = replace(member, variant=f"{found}{member.variant.removeprefix(file)}")
        members[text] = member
    return [(weight, members[text]) for weight, text in listed]


def members_folder(path: str) -> Path:
    """Return the folder in which to open a mix's players, for the modules and files they use."""
    if not (mix := locate(path).resolve()).name.startswith("nash"):
        return working_folder()
    return mix_origins.folder_of_names(mix, paths_in([text for _, text in read_mix(path)]))


def paths_in(names: Iterable[str]) -> list[str]:
    """Return the paths that these players' names may stand for."""
    paths = []
    for text in names:
        name = parse(text, PLAYER_KINDS)
        if name.kind not in (*PLAYER_KINDS, FILE):
            paths.append(text.partition(",")[0].strip())
        elif file := _file_in(name):
            paths.append(file)
        elif name.kind in CODE_KINDS:
            module = name.variant.rpartition(":")[0].replace(".", "/")
            paths += [f"{module}.py", f"{module}/__init__.py"]
    return paths


def _parse(text: str, folders: Iterable[Path]) -> Name:
    """A bare word is the name of a kind, unless it is that of a file in one of these folders."""
    name = parse(text, PLAYER_KINDS)
    for folder in folders if name.kind not in (*PLAYER_KINDS, FILE) else ():
        if os.path.exists((there := parse(f"{folder}{os.sep}{text.strip()}")).variant):
            return replace(there, variant=there.variant.removeprefix(f"{folder}{os.sep}"))
    return name


def _file_in(name: Name) -> str:
    """Return the path with which a name's variant begins, or ""."""
    if name.kind in CODE_KINDS:
        return module if (module := name.variant.rpartition(":")[0]).endswith(".py") else ""
    return "" if name.kind in _FILELESS_KINDS else name.variant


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
