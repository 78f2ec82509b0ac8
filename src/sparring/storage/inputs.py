"""The files and modules that a name stands for, found without running anything."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sparring.storage import sb3_files, tensors
from sparring.storage.curricula import players_in, read_curriculum
from sparring.storage.mixes import Listed, find_members, is_inline, read_mix
from sparring.storage.run import Run
from sparring.support import user_code
from sparring.support.errors import InputError
from sparring.support.mirror import locate
from sparring.support.names import CODE_KINDS, FILE, PLAYER_KINDS, Name, parse
from sparring.support.privacy import is_secret

# Those of a name's options that read a whole folder.
FOLDER_OPTIONS = ("replays", "playback", "team", "opponent_team")
OUTPUT_OPTIONS = ("transcripts", "record")


def module_of(name: Name) -> str:
    """Return the module or .py path that a name imports, or "".

    Any game whose variant is MODULE:NAME imports one, and so does one with `features=py:`. A
    player's variant may be a model's name instead.
    """
    if is_inline(name.variant):
        return ""
    module = name.variant.rpartition(":")[0]
    if not module and (features := name.options.get("features", "")).startswith("py:"):
        return features[3:].rpartition(":")[0]
    if not module or name.kind in CODE_KINDS:
        return module
    is_game = name.kind not in (FILE, *PLAYER_KINDS)
    dotted = module.endswith(".py") or all(map(str.isidentifier, module.split(".")))
    return module if is_game and dotted and not os.path.exists(locate(name.variant)) else ""


def files_of(name: Name) -> dict[str, Path]:
    """Return the files that a name spells out, but for its code, by what the user calls them."""
    files = {}
    for key, text in {"": name.variant, **name.options}.items():
        if not text or key in OUTPUT_OPTIONS or is_secret(key):
            continue
        if os.path.isfile(path := locate(text)):
            files[text] = path
        elif os.path.isdir(path) and (key in FOLDER_OPTIONS or (name.kind, key) == ("hf", "")):
            inner = sorted(file for file in path.rglob("[!.]*") if file.is_file())
            files |= {f"{text}/{file.relative_to(path).as_posix()}": file for file in inner}
        elif os.path.isdir(path) and (name.kind, key) == (FILE, ""):
            with contextlib.suppress(InputError):
                files[text] = Run(path).find_agent(name.options.get("at", "last"))
    if name.kind == "sb3":
        model, *others = sb3_files.files_of(name)
        files |= {name.variant: model} if model.is_file() else {}
        near = (Path(name.variant).parent / path.relative_to(model.parent) for path in others)
        files |= dict(zip(map(str, near), others, strict=True))
    return files


def listed_in(name: Name) -> Listed:
    """Return the players that a mix or a curriculum lists. Any other name has none."""
    if name.kind == "curriculum":
        return [pair for stage in read_curriculum(name.variant).stages for pair in stage]
    return read_mix(name.variant) if name.kind == "mix" else []


def names_within(given: Iterable[Any]) -> Iterator[Name]:
    """Yield the names among `given`, with the members of mixes and the code that agents name."""
    waiting, seen = list[Name](), set[str]()
    for thing in (player for each in given for player in players_in(each)):
        with contextlib.suppress(InputError):  # Opening it will say what is wrong.
            waiting.append(parse(thing, PLAYER_KINDS))
    while waiting:
        if (name := waiting.pop()).typed in seen:
            continue
        seen.add(name.typed)
        yield name
        with contextlib.suppress(InputError, OSError, LookupError, TypeError, AttributeError):
            if listed := listed_in(name):
                waiting += [member for _, member in find_members(name.variant, listed)]
            elif name.kind == FILE:
                header = tensors.read_header(files_of(name)[name.variant], "agent")
                for entry in header["networks"]:
                    code = (entry["architecture"]["network"], entry["space"]["features"])
                    waiting += [Name("py", x[3:]) for x in code if x.startswith("py:")]


def code_of(given: Iterable[Any]) -> set[Path]:
    """Return the files of all the modules that these names import."""
    modules = filter(None, map(module_of, names_within(given)))
    return {path for module in modules for path in user_code.sources_in_use(module).values()}


def inputs_of(given: Iterable[Any]) -> set[Path]:
    """Return every file that these names are known to read."""
    names, code = list(names_within(given := list(given))), code_of(given)
    spelt = (path.resolve() for name in names for path in files_of(name).values())
    return {*spelt, *code, *(path.resolve() for path in user_code.files_read(code))}
