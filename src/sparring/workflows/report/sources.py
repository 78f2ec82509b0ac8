"""Telling what kind of folder each argument is."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.reporting.page import search, tournaments
from sparring.reporting.page.reading import blame_damage_on
from sparring.storage.mix_origins import TABLE
from sparring.storage.run import Run
from sparring.storage.study import StudyFolder
from sparring.storage.tuning import holds_tuning, read_record
from sparring.support.errors import InputError
from sparring.support.mirror import working_folder

RUN, LEAGUE, STUDY, TOURNAMENT, SEARCH = "run", "league", "study", "tournament", "reward search"
_DEPTH = 3  # How far down a folder of folders is searched.


@dataclass(frozen=True)
class Source:
    kind: str
    folder: Path

    @property
    def name(self) -> str:
        """The folder's path, without the user's home folder, since a report gets shared."""
        for base, start in ((working_folder(), ""), (Path(os.path.expanduser("~")), "~")):
            if self.folder.is_relative_to(base) and base != self.folder and base.name:
                return Path(start, self.folder.relative_to(base)).as_posix()
        return self.folder.as_posix() if self.folder.name else self.folder.resolve().name


def find(folders: Sequence[str | os.PathLike[str]]) -> list[Source]:
    """Return each source once. Any other folder stands for the sources inside it."""
    if not folders:
        raise InputError("Name at least one folder to report on.")
    sources: dict[Path, Source] = {}
    for given in folders:
        if not isinstance(given, str | os.PathLike) or not os.fspath(given).strip():
            raise InputError(f"Expected a folder to report on, but got {given!r}.")
        if not os.path.isdir(folder := Path(os.path.expanduser(given))):
            state = "is a file" if os.path.exists(folder) else "does not exist"
            raise InputError(f"{folder} {state}. Give the folder that a command's --out named.")
        with blame_damage_on(folder):
            found = _within(folder, _DEPTH)
        if not found and holds_tuning(folder):
            raise InputError(f"{folder} has not begun its runs on new seeds. Let it go on first.")
        if not found:
            raise InputError(
                f"{folder} holds no run, study, tournament, league or reward search. "
                f"Give the folder that a command's --out named."
            )
        for source in found:
            sources.setdefault(source.folder.resolve(), source)
    return list(sources.values())


def _within(folder: Path, depth: int) -> list[Source]:
    if holds_tuning(folder):  # Its trials' scores are flattered by selection.
        runs = (folder / name for name in read_record(folder).confirmation if ".." not in name)
        return [Source(RUN, run) for run in runs if run.is_relative_to(folder) and _kind(run)]
    if kind := _kind(folder):
        return [Source(kind, folder)]
    inner = sorted(path for path in folder.glob("[!.]*") if depth and path.is_dir())
    return [source for path in inner for source in _within(path, depth - 1)]


def _kind(folder: Path) -> str | None:
    if StudyFolder(folder).exists():
        return STUDY
    if (folder / search.PLAN).exists():
        return SEARCH
    if (run := Run(folder)).config_path.exists() or (run.agents() and run.metrics_path.exists()):
        with contextlib.suppress(InputError):  # A damaged run is reported when it is read.
            return RUN if run.config().get("bots") is None else LEAGUE
        return RUN
    if (folder / TABLE).exists() or any(folder.glob(f"{tournaments.PAIRS}/{'?' * 24}.json")):
        return TOURNAMENT
    return None
