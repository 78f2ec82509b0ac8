"""Teams from a file or a folder, all checked by Showdown before any battle begins."""

import functools
import itertools
import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sparring.games.pokemon.showdown import engine
from sparring.games.pokemon.showdown.formats import Format
from sparring.support.errors import InputError
from sparring.support.files import MAX_SMALL_BYTES, read_text
from sparring.support.mirror import locate

Pool = dict[str, str]  # Teams in Showdown's packed form, by name, in the order read.
Source = str | Path  # A file of one or more teams, or a folder of such files.

MAX_FILES = 10_000
_SHOWN_FAULTS = 5
# Hidden files and folders, and what repositories, editors and Windows leave beside the teams.
_NO_TEAM = re.compile(r"\.|(.*~|(readme|licen[cs]e)(\.\w+)?|desktop\.ini|thumbs\.db)$", re.I)

log = logging.getLogger(__name__)


def read_team(path: Source, format: Format) -> str:
    """Return a file's one team in packed form, or refuse it with the validator's reasons."""
    (pool,) = read_pools([path], format)
    if len(pool) > 1:
        raise InputError(f"{path} holds several teams. Name a file that holds one.")
    return next(iter(pool.values()))


def pack_team(text: str, format: Format) -> str:
    """Return the one team in a text, as `read_team` does that in a file."""
    source, [teams] = "The team", engine.ask("teams", format=format.id, texts=json.dumps([text]))
    _refuse_faults({source: teams}, format)
    packed, *others = _pool(source, {source: ""}, {source: teams}, format).values()
    if others:
        raise InputError("The text holds several teams. Give one, or a Teambuilder that draws one.")
    return packed


def read_pools(sources: Sequence[Source], format: Format) -> list[Pool]:
    """Return the teams in each source. One Node process validates them all."""
    listed = {source: _team_files(source) for source in sources}
    paths = [path for files in listed.values() for path in files]
    texts = {path: read_text(path, "team file", MAX_SMALL_BYTES) for path in paths}
    answers = engine.ask("teams", format=format.id, texts=json.dumps([*texts.values()]))
    teams = dict(zip(texts, answers, strict=True))
    _refuse_faults(teams, format)
    pools = {source: _pool(source, files, teams, format) for source, files in listed.items()}
    return [pools[source] for source in sources]


def _team_files(source: Source) -> dict[Source, str]:
    """Return the files to read, each with its name within the folder, or "" if there is none."""
    if not source or not (folder := locate(source)).is_dir():
        return {source: ""}
    paths = list(itertools.islice(_files_below(folder), MAX_FILES + 1))
    if not paths:
        raise InputError(f"The folder {source} has no team files. Export some teams into it.")
    if len(paths) > MAX_FILES:
        raise InputError(
            f"The folder {source} has over {MAX_FILES:,} files. Name one with fewer teams."
        )
    inner = sorted(Path(path).relative_to(folder) for path in paths)
    return {source / path: path.with_suffix("").as_posix() for path in inner}


def _files_below(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = itertools.filterfalse(_NO_TEAM.match, folders)
        yield from (f"{parent}/{name}" for name in files if not _NO_TEAM.match(name))


def _refuse_faults(teams: dict[Source, list[dict[str, Any]]], format: Format) -> None:
    faults = []
    for path, found in teams.items():
        for team in found:
            where = str(path)
            if len(found) > 1:
                title = f" {team['title']!r}" if team["title"] else ""
                where = f"The team{title} at line {team['line']} of {path}"
            if "unreadable" in team:
                faults.append(f"{where} {team['unreadable']}")
            elif "problems" in team:
                problems = "".join(f"\n  {problem}" for problem in team["problems"])
                faults.append(f"{where} is not a legal {format.name} team. Correct this:{problems}")
    if more := faults[_SHOWN_FAULTS:]:
        faults[_SHOWN_FAULTS:] = [f"Teams with faults beyond these: {len(more):,}."]
    if faults:
        raise InputError("\n".join(faults))


def _pool(
    source: Source,
    files: dict[Source, str],
    teams: dict[Source, list[dict[str, Any]]],
    format: Format,
) -> Pool:
    pool, others = Pool(), list[str]()
    for path, stem in files.items():
        for number, team in enumerate(teams[path], 1):
            if "packed" not in team:
                others.append(team["format"])
                continue
            if len(teams[path]) == 1:
                name = stem or team["title"] or Path(path).stem
            else:
                name = "/".join(filter(None, [stem, team["title"] or f"team {number}"]))
            names = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
            pool[next(name for name in names if name not in pool)] = team["packed"]
    formats = ", ".join(sorted(set(others)))
    if not pool:
        raise InputError(
            f"{source} has no team for {format.id}, only for {formats}. Choose one of those "
            f"formats, or title a team === [{format.id}] NAME ===."
        )
    if others:
        total = len(pool) + len(others)
        _warn_once(f"Using {len(pool):,} of {total:,} teams in {source}; the rest are {formats}.")
    return pool


@functools.cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)  # One command may make its game many times.
