"""Jobs in local worker processes.

A worker is a fresh interpreter that imports only what its job names. Unlike with
`multiprocessing`, the user's script is not run again, so it needs no `__main__` guard.
"""

import contextlib
import functools
import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import cloudpickle

from sparring.core.errors import Failure, InputError, describe
from sparring.jobs.worker import DONE, FAILED, receive, send

_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMBA")


@dataclass(frozen=True)
class Job:
    """A call of the function "module:name", with arguments that are plain data where they can be.

    Names of games and players work anywhere. Objects travel as copies, where they can be pickled.
    """

    function: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


def run_jobs(jobs: Sequence[Job], workers: int) -> Generator[tuple[int, Any], None, None]:
    """Yield (job's index, value) as values arrive: a function's result, or all that it yields.

    The first job to fail raises its error here. Closing the generator ends the workers, and so
    does the death of this process, however it dies.
    """
    waiting = iter(enumerate(jobs))
    inbox: queue.SimpleQueue[tuple[Worker, bytes | None]] = queue.SimpleQueue()
    pool: list[Worker] = []
    try:
        for _ in range(min(workers, len(jobs))):
            pool.append(Worker(inbox))
        for worker in pool:
            worker.start(*next(waiting))
        unfinished = len(jobs)
        while unfinished:
            worker, message = inbox.get()
            if message is None:
                if worker.index is None:
                    continue
                raise worker.obituary()
            kind, value = pickle.loads(message)
            if kind == FAILED:
                raise value
            if kind == DONE:
                unfinished, worker.index = unfinished - 1, None
                if following := next(waiting, None):
                    worker.start(*following)
            else:
                assert worker.index is not None
                yield worker.index, value
    finally:
        for worker in pool:
            worker.stop()


class Worker:
    """A child process, and a thread that puts its messages in the inbox, then None at its end."""

    def __init__(self, inbox: "queue.SimpleQueue[tuple[Worker, bytes | None]]") -> None:
        self.index: int | None = None  # The job in hand.
        settings = {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD}
        settings["PYTHONPATH"] = os.pathsep.join(path or os.curdir for path in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sparring.jobs.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def start(self, index: int, job: Job) -> None:
        try:
            _Pickler(message := io.BytesIO()).dump((job.function, dict(job.arguments)))
        except Exception as error:
            raise InputError(
                f"A game or player cannot be copied to a worker ({describe(error)}). "
                f"Give it by name, as py:MODULE:ATTR if it is your own, or use one worker."
            ) from error
        self.index = index
        assert self.process.stdin
        with contextlib.suppress(OSError):  # A dead worker is reported by its listener.
            send(self.process.stdin, message.getvalue())

    def obituary(self) -> Failure:
        status = self.process.wait()
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return Failure(
            f"A worker {cause} before its job was done. If memory ran out, use fewer workers; "
            f"to see a crash in a game or a player, use one."
        )

    def stop(self) -> None:
        """End the worker and whatever it started: a busy one at once, an idle one in good order."""
        assert self.process.stdin
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if self.index is None:
                send(self.process.stdin, b"")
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

    def _listen(self, inbox: "queue.SimpleQueue[tuple[Worker, bytes | None]]") -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            while (message := receive(pipe)) is not None:
                inbox.put((self, message))
        inbox.put((self, None))


class _Pickler(cloudpickle.Pickler):
    """Sends code whole where a worker could not import it: a file loaded by path, or a test."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type | FunctionType):
            module = sys.modules.get(thing.__module__)
            if module and hasattr(module, "__file__") and not _importable(module.__name__):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(thing)


@functools.cache
def _importable(module: str) -> bool:
    package = module.partition(".")[0]
    return any(finder.find_spec(package, None) for finder in sys.meta_path)
