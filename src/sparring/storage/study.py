"""A study folder: `study.json`, which lists a grid's cells and seeds, and a run folder for each."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypedDict

from sparring.core.results import enough_finished
from sparring.storage import tensors
from sparring.storage.run import Run
from sparring.support import documents
from sparring.support.errors import InputError

FINISHED, UNFINISHED, FAILED, WAITING = "finished", "unfinished", "failed", "waiting"
RESULT = "result.json"  # In a run folder, once the run is finished: as `train --json`.
CELL = "cell.json"
_REMEDY = "Remove it, and run the study again to rewrite it."
Factors = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    """One combination of a grid's values. Its runs differ only in their seeds."""

    folder: str  # Within the study's.
    factors: Factors  # The values in which the grid's cells differ; None where one does not apply.

    def run_folder(self, seed: int) -> str:
        return f"{self.folder}/seed-{seed}"


@dataclass(frozen=True)
class Listing:
    """What the study's file asked for when it was last run."""

    name: str
    source: str  # The file's text.
    cells: list[Cell]
    first_seed: int
    seeds: int  # How many; of a study that runs until it is stopped, how many it has reached.


class _CellRecord(TypedDict):
    request: dict[str, Any]
    settings: dict[str, Any]
    given: Any
    identity: Any


@dataclass(frozen=True)
class StudyRun:
    folder: Path
    factors: Factors
    seed: int
    status: str
    error: str | None = None  # Why it failed.

    def result(self) -> dict[str, Any] | None:
        """Return `steps`, `seconds` and the last `evaluation`, if the run is finished."""
        return read_json(self.folder / RESULT) if self.status == FINISHED else None


class StudyFolder:
    """Reading needs no lock, so a study can be reported on while it runs."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.listing_path = self.folder / "study.json"
        self.failures_path = self.folder / "failures.json"

    def exists(self) -> bool:
        return os.path.isfile(self.listing_path)

    def listing(self) -> Listing:
        if not self.exists():
            raise InputError(
                f"{self.folder} is not a study folder: it has no study.json. "
                f"Give the folder that `sparring study` wrote."
            )
        return read_json(self.listing_path, Listing)

    def write_listing(self, listing: Listing) -> None:
        write_json(self.listing_path, asdict(listing))

    def cells(self) -> dict[str, dict[str, Any]]:
        """Return what each cell was asked for and rests on, by its folder, where that is stored."""
        paths = sorted(self.folder.glob(f"runs/*/{CELL}"))
        return {f"runs/{path.parent.name}": read_json(path, _CellRecord) for path in paths}

    def write_cell(self, cell: Cell, record: Mapping[str, Any]) -> None:
        write_json(self.folder / cell.folder / CELL, record)

    def runs_of(self, cell: str) -> list[Run]:
        return [Run(path.parent) for path in sorted((self.folder / cell).glob("seed-*/run.json"))]

    def failures(self) -> dict[str, str]:
        """Return why each run failed when it was last tried, by its folder within the study's."""
        return read_json(self.failures_path).get("runs", {}) if self.failures_path.exists() else {}

    def write_failures(self, failures: Mapping[str, str]) -> None:
        if failures:
            write_json(self.failures_path, {"runs": failures})
        else:
            self.failures_path.unlink(missing_ok=True)

    def runs(self, listing: Listing | None = None) -> list[StudyRun]:
        """Return every run, seed by seed. Those of cells that have left the grid are not listed."""
        listing, failures, runs = listing or self.listing(), self.failures(), []
        for seed in range(listing.first_seed, listing.first_seed + listing.seeds):
            for cell in listing.cells:
                name = cell.run_folder(seed)
                folder, error = self.folder / name, None
                if is_finished(folder):
                    status = FINISHED
                elif name in failures:
                    status, error = FAILED, str(failures[name])
                else:
                    status = UNFINISHED if Run(folder).config_path.exists() else WAITING
                runs.append(StudyRun(folder, cell.factors, seed, status, error))
        return runs

    def others(self, runs: Sequence[StudyRun]) -> list[Path]:
        """Return the run folders that an earlier version of the file left, which `runs` lacks."""
        listed = {run.folder for run in runs}
        found = (path.parent for path in self.folder.glob("runs/*/seed-*/run.json"))
        return sorted(folder for folder in found if folder not in listed)


def is_finished(run: Path) -> bool:
    """Return whether a run has its result. One whose evaluation failed is still to be measured."""
    try:
        evaluation = documents.json_object((run / RESULT).read_bytes())["evaluation"]
        return enough_finished(evaluation["matches"], evaluation["errors"])
    except (OSError, ValueError, LookupError, TypeError):
        return (run / RESULT).exists()  # Whoever reads it will say what is wrong with it.


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    documents.write_json(path, {"format": tensors.FORMAT, **document})


def read_json(path: Path, kind: Any = Any, remedy: str = _REMEDY) -> Any:
    document = documents.read_json(path, remedy)
    tensors.check_format(document, str(path))
    return documents.convert(document, kind, path, remedy)
