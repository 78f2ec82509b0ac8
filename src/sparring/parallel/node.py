"""A cluster's side of a worker: an ordinary local one, which runs in a mirror of the user's files.

Nothing here knows of Ray. `cluster.py` calls these methods from several threads.
"""

import contextlib
import functools
import hashlib
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import filelock

from sparring.parallel import transfer
from sparring.parallel.local import Inbox, Worker
from sparring.parallel.worker import DONE, ENDED, FAILED, FILES, PRINTED, encode, kind_of
from sparring.support import installed, mirror

_PREFIX = "sparring-mirror-"
_UNLOCKED_SECONDS = 10  # A mirror this young may be one whose owner is about to lock it.


@functools.cache
def build() -> str:
    """Return the version, and a digest of the code: two clones may differ and share a version."""
    digest, package = hashlib.sha256(), Path(__file__).parent.parent
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        digest.update((package / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{installed.version('sparring')} (code {digest.hexdigest()[:8]})"


class Host:
    def __init__(self, working_folder: str, home: str, paths: list[str], period: float) -> None:
        """A running job's folder is sent back every `period` seconds."""
        _remove_abandoned_mirrors()
        self.base = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self.in_use = filelock.FileLock(self.base / "lock", thread_local=False)
        self.in_use.acquire()
        self.root, self.period, self.due = self.base / "disk", period, 0.0
        here, *modules = places = [self._place(path) for path in (working_folder, *paths)]
        for place in places:
            place.mkdir(parents=True, exist_ok=True)
        self.inbox, self.lock = Inbox(), threading.Lock()
        self.early: dict[int, tuple[bytes, transfer.Inputs | None]] = {}
        self.started = 0
        self.inputs: list[Path] = []
        self.folder: Path | None = None
        self.sent: dict[Path, tuple[int, ...]] = {}  # The folder, as the user's machine has it.
        printed, printing = os.pipe()
        self.worker = Worker(
            self.inbox,
            paths=list(map(str, modules)),
            settings={mirror.ROOT: str(self.root), mirror.HOME: home},
            cwd=here,
            stderr=printing,
        )
        os.close(printing)
        self.relay = threading.Thread(target=self._relay, args=(printed,), daemon=True)
        self.relay.start()

    def start(self, number: int, job: bytes, files: transfer.Inputs | None) -> None:
        """Begin job `number`, after those before it: calls may overtake each other."""
        with self.lock:
            self.early[number] = job, files
            while self.started in self.early:
                job, files = self.early.pop(self.started)
                if files:
                    self._unpack(files)
                self.worker.send(job)
                self.started += 1

    def receive(self) -> list[bytes]:
        """Wait for the worker's next messages. Its changed files are sent before DONE."""
        messages: list[bytes] = []
        while not messages or not self.inbox.empty():
            try:
                message = self.inbox.get(timeout=min(self.period, 1))[1]
            except queue.Empty:
                pass
            else:
                if message is None:
                    return messages + self._close()
                if kind_of(message) in (DONE, FAILED):
                    messages += self._changes(last=True)
                messages.append(message)
            if self.folder and time.monotonic() > self.due:
                with self._paused():
                    messages += self._changes(last=False)
        return messages

    def interrupt(self) -> None:
        self.worker.interrupt()

    def stop(self, idle: bool) -> None:
        self.worker.index = None if idle else 0
        self.worker.stop()

    def _place(self, path: str) -> Path:
        return mirror.mirrored(self.root, path)

    def _unpack(self, files: transfer.Inputs) -> None:
        for path in self.inputs:
            path.unlink(missing_ok=True)
        self.inputs = [self._place(path) for path in files.files]
        for path, file in zip(self.inputs, files.files.values(), strict=True):
            transfer.write(path, file)
        for place in filter(None, (files.folder, *files.places)):
            self._place(place).mkdir(parents=True, exist_ok=True)
        if files.folder:
            self.due = time.monotonic() + self.period
            self.folder = self._place(files.folder)
            self.sent = _file_states(self.folder)

    def _changes(self, last: bool) -> list[bytes]:
        with self.lock:
            if (folder := self.folder) is None:
                return []
            before, self.sent = self.sent, _file_states(folder)
            changed = [path for path, state in self.sent.items() if before.get(path) != state]
            changes = transfer.Changes(
                {path.relative_to(folder).as_posix(): transfer.read(path) for path in changed},
                [path.relative_to(folder).as_posix() for path in before.keys() - self.sent],
            )
            self.due = time.monotonic() + self.period
            if last:
                self.inputs += self.sent
                self.folder = None
        return [encode(FILES, changes)] if changes.files or changes.removed else []

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        """Suspend the job, so that its files are read as a kill would have left them."""
        if sys.platform != "linux":
            yield
            return
        process = self.worker.process.pid
        with contextlib.suppress(OSError):
            os.killpg(process, signal.SIGSTOP)
            os.waitid(os.P_PID, process, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                os.killpg(process, signal.SIGCONT)

    def _close(self) -> list[bytes]:
        cause = self.worker.exit_error()
        self.relay.join(1)
        messages = self._changes(last=True)
        while not self.inbox.empty():
            messages += filter(None, self.inbox.get()[1:])
        strays = set(transfer.listing(self.root)).difference(self.inputs)
        if strays := {path for path in strays if "__pycache__" not in path.parts}:
            name = os.sep / min(strays).relative_to(self.root)
            lost = f"{name} was written on a node, outside its job's folder, and is not kept.\n"
            messages.append(encode(PRINTED, lost))
        shutil.rmtree(self.base, ignore_errors=True)
        return [*messages, encode(ENDED, cause)]

    def _relay(self, pipe: int) -> None:
        with open(pipe, errors="replace") as lines:
            for line in lines:
                self.inbox.put((self.worker, encode(PRINTED, line)))


def _file_states(folder: Path) -> dict[Path, tuple[int, ...]]:
    states = {path: path.stat() for path in transfer.listing(folder)}
    return {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in states.items()}


def _remove_abandoned_mirrors() -> None:
    """Remove the mirrors of workers that were killed."""
    for base in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):  # In use, or another user's.
            if time.time() - base.stat().st_mtime > _UNLOCKED_SECONDS:
                with filelock.FileLock(base / "lock", blocking=False):
                    shutil.rmtree(base)
