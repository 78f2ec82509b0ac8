"""A tuning folder: `tune.json`, and a run folder for each trial and each run that confirms one."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sparring.storage.study import read_json, write_json

FILE = "tune.json"
RUNNING, COMPLETE, PRUNED, FAILED = "running", "complete", "pruned", "failed"
_REMEDY = "Restore it, or search again with another --out."


@dataclass
class Trial:
    """One run of the search. Its score is flattered by selection, and is never a result."""

    number: int
    settings: dict[str, Any]  # The varied ones.
    status: str = RUNNING
    score: float | None = None
    error: str | None = None
    curve: list[tuple[float, float]] = field(default_factory=list)  # Budget's share, and score.

    @property
    def folder(self) -> str:
        return f"trials/{self.number}"


@dataclass
class Record:
    request: dict[str, Any]  # All that was asked for but the numbers of trials and seeds.
    settings: dict[str, Any]  # The baseline's, with every default as it was when the search began.
    steps: int | None
    identity: dict[str, Any]
    trials: list[Trial] = field(default_factory=list)
    confirmation: list[str] = field(default_factory=list)  # The runs that the result rests on.


def holds_tuning(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(folder).expanduser() / FILE)


def read_record(folder: Path) -> Record:
    return read_json(folder / FILE, Record, _REMEDY)


def write_record(folder: Path, record: Record) -> None:
    write_json(folder / FILE, asdict(record))
