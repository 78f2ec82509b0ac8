"""Copying a job's files to a cluster's node, and the changes to its folder back."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sparring.parallel.job import Job
from sparring.storage import mix_origins, sb3_files
from sparring.storage.inputs import FOLDER_OPTIONS, OUTPUT_OPTIONS, code_of, listed_in
from sparring.storage.mixes import is_inline, members_folder
from sparring.storage.run import Run
from sparring.support import user_code
from sparring.support.errors import InputError
from sparring.support.files import PARTIAL, cannot_write
from sparring.support.mirror import locate, working_folder
from sparring.support.names import Name, parse

File = tuple[bytes, int]  # The content, and the time of its last change in nanoseconds.


@dataclass
class Inputs:
    """The files that a job is sent. All paths are absolute ones of the user's machine."""

    folder: str | None = None
    files: dict[str, File] = field(default_factory=dict)
    places: list[str] = field(default_factory=list)  # Folders that must exist, even if empty.


@dataclass
class Changes:
    """What a job has done to its folder. The paths are relative to it."""

    files: dict[str, File]
    removed: list[str]


def pack(job: Job) -> Inputs:
    """Return the job's folder, the files that it reads, and the user's code that it runs."""
    inputs, here = Inputs(), working_folder()
    wanted = dict(_mentioned(job.reads, here, here))
    wanted |= {path: path for path in _own_code(job)}
    if job.folder is not None:
        folder = Path(os.path.abspath(locate(job.folder)))  # noqa: PTH100  It also drops "..".
        _recover(folder.resolve())
        inputs.folder = str(folder)
        for path in listing(folder):
            wanted[path] = path
            if path == (run := Run(path.parent)).config_path:
                # A half-finished run names its files as seen from where it began.
                with contextlib.suppress(InputError):
                    began = Path((config := run.config()).get("working_folder", here))
                    began = began if began.is_dir() else here
                    wanted.update(_mentioned(config, began, began))
                    inputs.places.append(str(began))
    for place, path in wanted.items():
        try:
            inputs.files[os.path.normpath(place)] = read(path)
        except OSError as error:
            raise InputError(f"Cannot read {path} for the cluster: {error.strerror}.") from error
    return inputs


def apply_changes(folder: Path, changes: Changes) -> None:
    """Apply `changes` whole or not at all, by making the new folder beside the old one."""
    folder = folder.resolve()
    new, old = _beside(folder, "new"), _beside(folder, "old")
    try:
        shutil.rmtree(new, ignore_errors=True)
        if folder.exists():
            shutil.copytree(folder, new, symlinks=True, copy_function=_link)
        new.mkdir(parents=True, exist_ok=True)
        for name in (*changes.removed, *changes.files):
            (new / name).unlink(missing_ok=True)
        for name, file in changes.files.items():
            write(new / name, file)
        for name in changes.files:  # Only now, so that the disk can take them in one go.
            with (new / name).open("r+b") as written:
                os.fsync(written.fileno())
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except OSError as error:
        raise cannot_write(folder, error) from error
    finally:
        _recover(folder)


def listing(folder: Path) -> list[Path]:
    """Return the files below a folder, without locks and those that are still being written."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [p for p in paths if p.name != ".lock" and p.suffix != PARTIAL and p.is_file()]


def read(path: Path) -> File:
    return path.read_bytes(), path.stat().st_mtime_ns


def write(path: Path, file: File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file[0])
    os.utime(path, ns=(file[1], file[1]))


def own_paths() -> list[str]:
    """Return where the user's own modules are looked for."""
    folders = (Path(entry).resolve() for entry in sys.path)
    return [str(folder) for folder in folders if folder.exists() and user_code.is_own(str(folder))]


def _mentioned(
    thing: Any, start: Path, shown: Path, mixes: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, Path]]:
    """Yield (where a node will look for it, where it is) for each file that names mention.

    Relative paths begin at `start` here and at `shown` there: links are not copied.
    """
    for name in (name for leaf in _leaves(thing) for name in _readings(leaf, start)):
        module = name.variant.rpartition(":")[0]
        if is_inline(name.variant):
            with contextlib.suppress(InputError):
                yield from _mentioned([text for _, text in listed_in(name)], start, shown, mixes)
            continue
        if name.kind == "sb3":
            for path in filter(Path.is_file, sb3_files.files_of(name, start)):
                yield shown / path.relative_to(start) if path.is_relative_to(start) else path, path
        for key, text in [("", name.variant), ("", module), *name.options.items()]:
            if key in OUTPUT_OPTIONS:
                continue
            place, path = locate(text, shown), locate(text, start)
            if text and os.path.isdir(path):
                files = listing(path) if key in FOLDER_OPTIONS else []
                files = files if key else _agent_files(Run(path), name)
                yield from ((place / file.relative_to(path), file) for file in files)
            elif os.path.isfile(path):
                yield place, path
                lists = name.kind in ("mix", "curriculum")
                if lists and not key and (mix := path.resolve()) not in mixes:
                    members, began = [], (here := working_folder())
                    with contextlib.suppress(InputError):  # The job will say what is wrong.
                        members = [text for _, text in listed_in(replace(name, variant=str(mix)))]
                        began = members_folder(str(mix))
                    if mix_origins.is_stored(mix):
                        yield place.with_name(mix_origins.TABLE), mix.with_name(mix_origins.TABLE)
                    for bases in (
                        (mix.parent, place.parent),
                        (began, began),
                        (here, here),
                    ):
                        yield from _mentioned(members, *bases, (*mixes, mix))


def _readings(text: str | os.PathLike[str], start: Path) -> Iterator[Name]:
    """Yield the text as a name, and as a path below `start`, which may hold commas."""
    with contextlib.suppress(InputError):
        yield parse(text)
    if isinstance(text, str) and "," in text:
        with contextlib.suppress(InputError):
            yield parse(f"{start}{os.sep}{text.strip()}")


def _agent_files(run: Run, name: Name) -> list[Path]:
    """Return what a run needs to play. The rest of it may be a thousand times as large."""
    try:
        chosen = [run.find_agent(), run.find_agent(name.options.get("at", "last"))]
    except InputError:
        return []
    return [path for path in chosen if path == chosen[1] or chosen[1] == run.best_path]


def _own_code(job: Job) -> Iterator[Path]:
    """Yield the user's modules that the job names or holds objects of, and what those import."""
    files = code_of(_leaves(job.reads))
    for module in {job.function.partition(":")[0], *job.modules()}:
        source = getattr(sys.modules.get(module), "__file__", None) or ""
        if module != "__main__" and source.endswith(".py") and user_code.is_own(source):
            found = user_code.sources_in_use(module) or user_code.sources_in_use(source)
            files |= set(found.values())
    return (path for path in files if user_code.is_own(str(path)))


def _leaves(thing: Any) -> Iterator[Any]:
    if isinstance(thing, Mapping | list | tuple):
        for part in thing.values() if isinstance(thing, Mapping) else thing:
            yield from _leaves(part)
    elif isinstance(thing, str | os.PathLike):
        yield thing


def _beside(folder: Path, age: str) -> Path:
    return folder.with_name(f".{folder.name}.{age}")


def _recover(folder: Path) -> None:
    """Clear up after `apply_changes`, which a kill may have stopped between its two renames."""
    if _beside(folder, "old").exists() and not folder.exists():
        _beside(folder, "old").rename(folder)
    for age in ("old", "new"):
        shutil.rmtree(_beside(folder, age), ignore_errors=True)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
