"""A mix: players' names with their weights, in a TOML file or in a name's braces."""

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
from sparring.support.names import (
    CODE_KINDS,
    FILE,
    PLAYER_KINDS,
    SELF,
    Name,
    is_self,
    parse,
    read_number,
)
from sparring.support.privacy import without_secrets

MAX_MEMBERS = 1024
_FILELESS_KINDS = ("zoo", "bot", "llm")
_EXAMPLE = 'Write a table [players] with lines such as "random" = 1.'
_ENTRY = 'In TOML, a player and its weight are written "random" = 1.'
Listed = list[tuple[float, str]]  # Weights, and names as they are written.


def is_inline(source: str) -> bool:
    return source.startswith("{")


def find_members(path: str, listed: Listed) -> list[tuple[float, Name]]:
    """Return the weights and parsed names of players that the file `path` lists.

    A path is looked for beside the mix first, so that a folder of players can be moved. A Nash
    mixture's is then looked for where its tournament found it.
    """
    if is_inline(path):
        return [(w, Name(SELF) if is_self(x) else parse(x, PLAYER_KINDS)) for w, x in listed]
    mix, here = locate(path).resolve(), working_folder()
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
    if is_inline(path) or not (mix := locate(path).resolve()).name.startswith("nash"):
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


def read_mix(path: str) -> Listed:
    """Return the weights and names in a mix.

    A file has a table `[players]` of `"NAME" = WEIGHT`, or `[[players]]` with `name` and `weight`.
    Braces hold the former.
    """
    players: Any = read_toml(path, "mix", _EXAMPLE)
    if not is_inline(path):
        players = known_keys(players, path, "players", "format").get("players")
    if isinstance(players, list) and all(isinstance(entry, dict) for entry in players):
        entries = [known_keys(entry, path, "name", "weight") for entry in players]
        pairs = [(entry.get("name"), entry.get("weight", 1)) for entry in entries]
    elif isinstance(players, dict):
        pairs = [*players.items()]
    else:
        raise InputError(f"{path} lists no players. {_EXAMPLE}")
    return checked_weights(pairs, path)


def read_toml(source: str, what: str, example: str) -> dict[str, Any]:
    """Return the table in a file, or in braces."""
    if is_inline(source) and source != without_secrets(source):
        raise InputError(f"A {what} in braces would be stored with its secret. Put it in a file.")
    try:
        if is_inline(source):
            return dict(tomllib.loads(f"table = {source}")["table"])
        document = tomllib.loads(read_text(source, what, MAX_SMALL_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {error}. {example}") from error
    check_format({"format": FORMAT} | {key.lower(): x for key, x in document.items()}, source)
    return document


def checked_weights(pairs: Iterable[tuple[Any, Any]], source: str) -> Listed:
    """Return (name, weight) pairs as `Listed`."""
    members = []
    for name, weight in pairs:
        if not isinstance(name, str) or isinstance(weight, dict):
            raise InputError(f"{source} has a player without a name in quotes. {_ENTRY}")
        members.append((read_number(f"{source}: the weight of {name}", str(weight)), name))
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{source} has over {MAX_MEMBERS} players; leave some out.")
    if any(weight < 0 for weight, _ in members) or not any(weight for weight, _ in members):
        raise InputError(f"{source} needs weights of at least 0, and one above 0. {_ENTRY}")
    return members


def known_keys(table: dict[str, Any], path: str, *known: str) -> dict[str, Any]:
    for key in table:
        if key.lower() not in known:
            raise unknown(f"key in {path}:", key, known)
    return {key.lower(): value for key, value in table.items()}
