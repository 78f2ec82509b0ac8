"""A run folder: settings, metrics, agents and the state to resume from."""

import contextlib
import math
import os
import shlex
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from platform import python_version
from typing import Any, TypedDict

import numpy as np

from sparring.storage import checkpoint, tensors
from sparring.storage.checkpoint import State
from sparring.storage.logs import Log
from sparring.support import installed
from sparring.support.documents import convert, read_json, write_json
from sparring.support.errors import InputError, unknown
from sparring.support.files import PARTIAL, cannot_write
from sparring.support.mirror import locate, working_in
from sparring.support.names import read_integer

LOCK = ".lock"
# The options that advice to start again repeats, for each command that begins a run.
RESTART_OPTIONS = {"train": ("algo", "teacher", "against", "seat"), "league": ("algo", "teacher")}


class _ConfigTypes(TypedDict, total=False):
    """The fields of run.json whose types are checked. Any may be absent, and others present."""

    game: str
    algo: str
    device: str
    working_folder: str
    id: str
    against: str | None
    matchmaking: str | None
    teacher: str | None
    reward: str | None
    reward_source: str | None
    wandb: str | None
    seats: list[Any]
    objects: list[Any]
    changes: list[Any]
    bots: list[Any] | None
    settings: dict[str, Any]
    versions: dict[str, Any]
    seed: int
    workers: int
    steps: int | None
    minutes: float | None


class Run:
    """Reading needs no lock, because every file but the logs is replaced whole."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.config_path = self.folder / "run.json"
        self.metrics_path = self.folder / "metrics.jsonl"
        self.matches_path = self.folder / "matches.jsonl"
        self.state_path = self.folder / "state.safetensors"
        self.best_path = self.folder / "agents" / "best.safetensors"
        self._metrics, self._matches = Log(self.metrics_path), Log(self.matches_path, (",", ":"))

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
        if self.config_path.exists():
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

    @contextlib.contextmanager
    def beginning(self, refusals: tuple[type[Exception], ...], fresh: bool) -> Iterator[None]:
        """Hold an empty folder for a new run. `fresh` says that it was made for this one.

        Some errors in a request (`refusals`) show only in the first match, or come from a server.
        If nothing is trained by then, the files are removed, so that the same folder can be used.
        """
        new = [path for path in (self.folder, *self.folder.parents) if not os.path.exists(path)]
        with contextlib.ExitStack() as held:
            held.enter_context(self.locked())
            self.require_empty()
            try:
                yield
            except refusals:
                if any(map(Path.exists, (self.metrics_path, self.matches_path, self.state_path))):
                    raise
                for name in ("league", "replays", "tensorboard", "wandb"):
                    shutil.rmtree(self.folder / name, ignore_errors=True)
                for name in ("start.safetensors", "guide.safetensors", self.config_path.name):
                    (self.folder / name).unlink(missing_ok=True)
                held.close()
                with contextlib.suppress(OSError):
                    (self.folder / LOCK).unlink(missing_ok=True)
                    for folder in [self.folder] if fresh else new:
                        folder.rmdir()
                raise

    def write_config(self, config: Mapping[str, Any]) -> None:
        document = {"format": tensors.FORMAT, **config, "versions": versions()}
        write_json(self.config_path, document)

    def record_changes(self, changed: Sequence[str], step: int, **fields: Any) -> None:
        """Note in the config what had changed when the run went on at `step`, and set `fields`."""
        config = self.config()
        entry = [{"step": step, "changed": list(changed)}] if changed else []
        changes = config.get("changes", []) + entry
        write_json(self.config_path, config | fields | {"changes": changes})

    def config(self) -> dict[str, Any]:
        """Return what the run was asked to do."""
        if not self.config_path.is_file():
            raise InputError(
                f"{self.folder} is not a run folder: it has no run.json. "
                f"Give the folder that `sparring train` wrote."
            )
        playing = f"; the files in {self.best_path.parent} play without it" * bool(self.agents())
        config = read_json(self.config_path, f"Restore it{playing}.")
        tensors.check_format(config, str(self.config_path))
        convert(config, _ConfigTypes, self.config_path, f"Restore it{playing}.")
        return config

    def where_it_began(self) -> contextlib.AbstractContextManager[None]:
        """Work in the folder from which the config's relative paths lead, if it is still there."""
        began = locate(self.config().get("working_folder", "."))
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
            self.config()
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
        self._metrics.add(_plain(row))

    def log_matches(self, row: Mapping[str, Any]) -> None:
        self._matches.add(row)

    def metrics(self, kind: str | None = None) -> list[dict[str, Any]]:
        """Return the logged rows, without one that a crash cut short."""
        return self._metrics.rows(kind)

    def matches(self, kind: str | None = None) -> list[dict[str, Any]]:
        """Return the rows that `keep_matches` asks for: each match's outcome, return and length."""
        return self._matches.rows(kind)

    def save_state(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        """Write the point that `resume` goes on from."""
        lengths = {key: log.synced_length() for key, log in self._logs().items()}
        checkpoint.write(self.state_path, {**header, **lengths}, arrays)

    def remove_state(self) -> None:
        checkpoint.remove(self.state_path)

    def state(self) -> State | None:
        """Return the saved state, or None if the run has yet to save anything."""
        if not self.state_path.exists():
            if self.agents():
                raise self._without_state("missing")
            return None
        try:
            return checkpoint.read(self.state_path)
        except checkpoint.UnreadablePiece as piece:
            raise self._without_state(f"incomplete ({piece} is missing or damaged)") from None
        except tensors.Unreadable as error:
            raise self._without_state("cut short or damaged") from error

    def rewind(self, state: State | None) -> None:
        """Drop what was logged since `state` was saved."""
        header, arrays = state or ({"position": {"step": -1, "examined": 0}}, {})
        step, logs = header["position"]["step"], self._logs()
        closed = header["position"]["examined"] == step
        then = {key: header.get(key, 0) for key in logs}
        if {key: log.rewind(then[key], step, closed) for key, log in logs.items()} != then:
            self.save_state(header, arrays)

    def _logs(self) -> dict[str, Log]:
        """Return the files that grow, by the key under which a state notes their lengths."""
        return {"metrics_bytes": self._metrics, "matches_bytes": self._matches}

    def _without_state(self, fault: str) -> InputError:
        """Return the refusal to go on, with the ways out that this folder has."""
        config, agents = self.config(), self.agents().values()
        if not agents:
            way = "remove it to have the run start again from its first step."
        elif last := next(filter(_is_whole, reversed(agents)), None):
            began_by = "train" if config.get("bots") is None else "league"
            words = ["sparring", began_by, config.get("game")]
            for key in RESTART_OPTIONS[began_by]:
                words += [] if config.get(key) is None else [f"--{key}", config[key]]
            command = shlex.join(map(str, [*words, "--from", last]))
            way = f"start a new run from the last agent with: {command}"
        else:
            way = f"move {self.folder} away and train it again."
        return InputError(
            f"{self.state_path} is {fault}, so the run cannot go on. Restore it, or {way}"
        )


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
    return {"python": python_version(), **{x: installed.version(x) for x in libraries}}


def slug(label: str) -> str:
    """Return a label as part of a folder's name."""
    return "-".join("".join(c if c.isalnum() else " " for c in label).split())[:48]


def _by_step(like: Path) -> dict[int, Path]:
    paths = like.parent.glob(f"*{like.suffix}")
    return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))


def _is_whole(agent: Path) -> bool:
    try:
        tensors.unpack(tensors.read(agent, "agent"), "agent", str(agent))
    except InputError:
        return False
    return True


def _plain(value: Any) -> Any:
    """Return `value` with null for NaN, which JSON does not have."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
