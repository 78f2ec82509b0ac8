"""A run folder: settings, metrics, agents and the state to resume from."""

import contextlib
import json
import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np

from sparring.core.documents import damaged, json_object, read_json, write_json
from sparring.core.errors import InputError, unknown
from sparring.core.files import PARTIAL, append, cannot_write, write_atomically
from sparring.core.mirror import locate
from sparring.core.names import read_integer
from sparring.core.user_code import working_in
from sparring.storage import tensors

LOCK = ".lock"


class Run:
    """Reading needs no lock, because every file but the logs is replaced whole."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.plan_path = self.folder / "run.json"
        self.metrics_path = self.folder / "metrics.jsonl"
        self.matches_path = self.folder / "matches.jsonl"
        self.state_path = self.folder / "state.safetensors"
        self.best_path = self.folder / "agents" / "best.safetensors"

    @classmethod
    def fresh(cls, label: str) -> "Run":
        """Return a new, empty folder under runs/."""
        stem = f"{slug(label)}-{time.strftime('%Y%m%d-%H%M%S')}"
        attempt = 1
        while True:
            folder = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
            try:
                folder.parent.mkdir(exist_ok=True)
                with contextlib.suppress(FileExistsError):
                    folder.mkdir()
                    return cls(folder)
            except OSError as error:
                raise cannot_write(folder, error) from error
            attempt += 1

    def require_empty(self) -> None:
        if self.plan_path.exists():
            raise InputError(
                f"{self.folder} already holds a run, and a run is never overwritten. "
                f"Choose another --out, or go on with: sparring resume {self.folder}"
            )
        if self.folder.exists() and (
            not self.folder.is_dir()
            or any(p.name != LOCK and p.suffix != PARTIAL for p in self.folder.iterdir())
        ):
            raise InputError(f"{self.folder} exists and is not an empty folder; choose another.")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for writing, and clear away what a kill left half written."""
        with lock(self.folder):
            for leftover in list(self.folder.rglob(f".*.[0-9]*{PARTIAL}")):
                leftover.unlink()
            yield

    def write_plan(self, plan: Mapping[str, Any]) -> None:
        document = {"format": tensors.FORMAT, **plan, "versions": versions()}
        write_json(self.plan_path, document)

    def record_changes(self, changed: Sequence[str], step: int, **fields: Any) -> None:
        """Note in the plan what had changed when the run went on at `step`, and set `fields`."""
        plan = self.plan()
        entry = [{"step": step, "changed": list(changed)}] if changed else []
        write_json(self.plan_path, plan | fields | {"changes": plan.get("changes", []) + entry})

    def plan(self) -> dict[str, Any]:
        """Return what the run was asked to do."""
        if not self.plan_path.is_file():
            raise InputError(
                f"{self.folder} is not a run folder: it has no run.json. "
                f"Give the folder that `sparring train` wrote."
            )
        remedy = f"Restore it; the files in {self.best_path.parent} play without it."
        plan = read_json(self.plan_path, remedy)
        tensors.check_format(plan, str(self.plan_path))
        return plan

    def where_it_began(self) -> contextlib.AbstractContextManager[None]:
        """Enter the folder against which the plan's relative paths were written, if it remains."""
        began = locate(self.plan().get("working_folder", "."))
        return working_in(began if began.is_dir() else Path())

    def agent_path(self, step: int) -> Path:
        return self.best_path.with_stem(str(step))

    def agents(self) -> dict[int, Path]:
        """Return the periodic agents by step, in order."""
        return _by_step(self.best_path)

    def find_agent(self, at: str = "last") -> Path:
        """Return the agent file for `at`: last, best or a step."""
        agents, at = self.agents(), at.lower()
        if not agents:
            self.plan()
            raise InputError(
                f"{self.folder} has no agent yet. Train one with: sparring resume {self.folder}"
            )
        if at == "best" and self.best_path.exists():
            return self.best_path
        if at in ("last", "best"):
            return agents[max(agents)]
        if not at[:1].isdecimal():
            raise unknown("at", at, ["last", "best", *map(str, agents)])
        step = read_integer("at", at)
        if step not in agents:
            near = sorted(sorted(agents, key=lambda saved: abs(saved - step))[:5])
            raise InputError(
                f"{self.folder} has no agent at step {step}. "
                f"The nearest are {', '.join(map(str, near))}."
            )
        return agents[step]

    def replay_path(self, step: int) -> Path:
        return self.folder / "replays" / f"{step}.json"

    def video_path(self, step: int) -> Path:
        return self.folder / "videos" / f"{step}.mp4"

    def replays(self) -> dict[int, Path]:
        """Return the scheduled videos' replays by step, in order."""
        return _by_step(self.replay_path(0))

    def log(self, row: Mapping[str, Any]) -> None:
        append(self.metrics_path, json.dumps(_plain(row)) + "\n")

    def log_matches(self, row: Mapping[str, Any]) -> None:
        append(self.matches_path, json.dumps(row, separators=(",", ":")) + "\n")

    def metrics(self, kind: str | None = None) -> list[dict[str, Any]]:
        """Return the logged rows, without one that a crash cut short."""
        return _rows(self.metrics_path, kind)

    def matches(self, kind: str | None = None) -> list[dict[str, Any]]:
        """Return the rows that `keep_matches` asks for: each match's outcome, return and length."""
        return _rows(self.matches_path, kind)

    def save_state(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        """Write the point that `resume` goes on from."""
        lengths = {key: _synced_length(path) for key, path in self._logs().items()}
        write_atomically(self.state_path, tensors.pack("state", {**header, **lengths}, arrays))

    def rewind(self) -> tuple[dict[str, Any], tensors.Tensors] | None:
        """Return the saved state, if there is one, and drop the metrics logged since."""
        state = None
        if self.state_path.exists():
            data = tensors.read(self.state_path, "state")
            state = tensors.unpack(data, "state", str(self.state_path))
        elif agents := self.agents():
            raise InputError(
                f"{self.state_path} is missing, so the run cannot go on. Start a new one from its "
                f"weights with: sparring train GAME --from {agents[max(agents)]}"
            )
        for key, path in self._logs().items():
            length = state[0].get(key, 0) if state else 0
            if path.exists() and path.stat().st_size > length:
                os.truncate(path, length)
        return state

    def _logs(self) -> dict[str, Path]:
        """Return the files that grow, by the key under which a state notes their lengths."""
        return {"metrics_bytes": self.metrics_path, "matches_bytes": self.matches_path}


@contextlib.contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Hold a folder for writing. The system frees the lock when the process dies."""
    import filelock

    held = filelock.FileLock(folder / LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"{folder} is in use by another process. Wait for it, or stop it first."
        ) from error
    except OSError as error:
        raise cannot_write(folder, error) from error
    try:
        yield
    finally:
        held.release()


def versions() -> dict[str, str]:
    libraries = ("sparring", "numpy", "numba", "torch")
    return {"python": python_version(), **{name: metadata.version(name) for name in libraries}}


def slug(label: str) -> str:
    """Return a label as part of a folder's name."""
    return "-".join("".join(c if c.isalnum() else " " for c in label).split())[:48]


def _by_step(like: Path) -> dict[int, Path]:
    paths = like.parent.glob(f"*{like.suffix}")
    return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))


def _rows(path: Path, kind: str | None) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    lines = path.read_text("utf-8-sig", errors="replace").split("\n")[:-1]
    try:
        rows = [json_object(line) for line in lines if line.strip()]
    except ValueError as error:
        raise damaged(path, error, "Restore it.") from error
    return [row for row in rows if kind in (None, row.get("kind"))]


def _synced_length(path: Path) -> int:
    if not path.exists():
        return 0
    try:
        with path.open("ab") as file:
            os.fsync(file.fileno())
            return file.tell()
    except OSError as error:
        raise cannot_write(path, error) from error


def _plain(value: Any) -> Any:
    """Return `value` with null for NaN, which JSON does not have."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
