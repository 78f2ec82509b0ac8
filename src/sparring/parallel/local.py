"""A worker in a local process.

It is a fresh interpreter that imports only what its job names. Unlike with `multiprocessing`,
the user's script is not run again, so it needs no `__main__` guard.
"""

import contextlib
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from sparring.parallel.job import Job
from sparring.parallel.worker import INTERRUPT, receive, send
from sparring.support.errors import Failure
from sparring.support.mirror import base_folder
from sparring.support.processes import OWN_GROUP

_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_WAKE_SECONDS = 0.25


class AnyWorker(Protocol):
    """A worker here or on a cluster. Its messages go to its inbox, and then None at its end."""

    index: int | None  # The running job. Whoever reads its DONE message sets this to None.
    ready: bool  # Whether it has a core to run on.
    lost: bool  # Whether it ended with its node, which is no fault of its job's.

    def start(self, index: int, job: Job) -> None: ...

    def exit_error(self) -> Failure: ...

    def interrupt(self) -> None:
        """Send its job SIGTERM, on which a training saves its state."""

    def begin_stop(self) -> None:
        """Begin to stop, so that many workers can do so at once."""

    def stop(self) -> None: ...


class Inbox(queue.SimpleQueue[tuple[AnyWorker | None, bytes | None]]):
    def wait(self, deadline: float = math.inf) -> tuple[AnyWorker | None, bytes | None]:
        """Return the next item, or two Nones once `time.monotonic` has reached the deadline.

        It waits in slices, since on Windows Ctrl-C does not end a wait.
        """
        while True:
            left = max(deadline - time.monotonic(), 0)
            try:
                return self.get(timeout=min(left, _WAKE_SECONDS))
            except queue.Empty:
                if not left:
                    return None, None


class Worker:
    """A child process, and a thread that puts its messages in the inbox, then None at its end."""

    ready, lost = True, False

    def __init__(
        self,
        inbox: Inbox,
        paths: Sequence[str] = (),
        settings: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        stderr: int | None = None,
    ) -> None:
        """`paths` are further folders of modules, `settings` further environment variables."""
        self.index: int | None = None
        own = {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD}
        # Relative entries would lead from the worker's folder, which may be somebody else's.
        own["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in (*sys.path, *paths))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sparring.parallel.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **own, **(settings or {})},
            cwd=cwd or base_folder(),
            stderr=stderr,
            **OWN_GROUP,
        )
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def start(self, index: int, job: Job) -> None:
        message = job.pickled()
        self.index = index
        self.send(message)

    def send(self, message: bytes) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError, ValueError):  # A dead worker is reported by its listener.
            send(self.process.stdin, message)

    def exit_error(self) -> Failure:
        status = self.process.wait()
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return Failure(
            f"A worker {cause} before its job was done. If memory ran out, use fewer workers; "
            f"to see a crash in a game or a player, use one."
        )

    def interrupt(self) -> None:
        if sys.platform == "win32":
            self.send(INTERRUPT)
        else:  # This also ends a sleep or a blocked read.
            self.process.terminate()

    def begin_stop(self) -> None:
        if self.index is None:
            self.send(b"")

    def stop(self) -> None:
        """End the worker and whatever it started: a busy one at once, an idle one in good order."""
        assert self.process.stdin
        self.begin_stop()
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self.index is None:
                self.process.wait(timeout=5)
        if self.process.returncode is None:
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    self.process.kill()
                else:
                    os.killpg(self.process.pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        self.process.wait()

    def _listen(self, inbox: Inbox) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            while (message := receive(pipe)) is not None:
                inbox.put((self, message))
        inbox.put((self, None))
