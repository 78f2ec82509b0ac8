"""A Node subprocess that plays many battles. If it dies, they are replayed in a new one."""

import contextlib
import json
import logging
import queue
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from typing import IO, Any, NamedTuple

from sparring.games.pokemon.showdown import engine
from sparring.support.errors import Failure
from sparring.support.processes import OWN_GROUP

TIMEOUT = 120.0  # Seconds without a reply, after which the child counts as hung.
MAX_RESTARTS = 3  # In a row, without a reply between them.
# A battle's objects are short-lived, and GC threads would take the core that Python is using.
_NODE_OPTIONS = ("--max-semi-space-size=16", "--single-threaded-gc")

log = logging.getLogger(__name__)


class Command(NamedTuple):
    """What to do in one slot: begin a battle, make choices, or both."""

    slot: int
    start: dict[str, Any] | None  # The format, three seeds and two packed teams.
    choices: list[tuple[int, str]]  # (seat, Showdown's text for the choice)


class Reply(NamedTuple):
    """The simulator's reply to one `Command`."""

    slot: int
    messages: tuple[str, str]  # The protocol lines for each side.
    ending: str  # Empty while the battle runs; then p1, p2, tie or an error's message.


class Bridge:
    """Sends batches of commands, and receives their replies in the same order.

    Sending does not wait, so the simulator works on one batch while Python decides another.
    """

    def __init__(self, shortcuts: bool = True) -> None:
        self._node_command = engine.command("battles.js", *_NODE_OPTIONS)
        self._node_command += [] if shortcuts else ["--stock"]
        self._history: dict[int, Command] = {}  # Each live battle, as far as it has been reported.
        self._unanswered: deque[list[Command]] = deque()
        self._child = _Child(self._node_command)

    @property
    def pid(self) -> int:
        return self._child.process.pid

    def __len__(self) -> int:
        """The number of batches that have been sent and not yet received."""
        return len(self._unanswered)

    def send(self, commands: list[Command]) -> None:
        self._unanswered.append(commands)
        self._child.write(commands)

    def receive(self) -> list[Reply]:
        """Wait for the replies to the oldest batch."""
        reply, restarts = self._child.read(), 0
        while reply is None:
            restarts += 1
            reply = self._restart(restarts)
        fields, reports = reply.decode().split("\0"), []
        for row, (slot, start, choices) in enumerate(self._unanswered.popleft()):
            first, second, ending = fields[3 * row : 3 * row + 3]
            if start:
                self._history[slot] = Command(slot, start, [])
            self._history[slot].choices.extend(choices)
            if ending:
                del self._history[slot]
            reports.append(Reply(slot, (first, second), ending))
        return reports

    def close(self) -> None:
        self._child.stop()

    def _restart(self, attempt: int) -> bytes | None:
        """Start a new process, and replay each live battle from its seeds and choices."""
        stderr = self._child.stderr_tail()
        self._child.stop()
        if attempt > MAX_RESTARTS:
            raise Failure(
                f"Showdown stopped {attempt} times in a row. Check that memory is free, or delete "
                f"{engine.home()} to have it installed afresh. It said: {stderr or 'nothing'}"
            )
        log.warning("Showdown stopped; replaying %d battles from their seeds.", len(self._history))
        self._child = _Child(self._node_command)
        for command in self._history.values():
            self._child.write([command])
        for commands in self._unanswered:
            self._child.write(commands)
        if any(self._child.read() is None for _ in self._history):
            return None
        return self._child.read()


class _Child:
    """One Node process. A thread drains its replies, so neither end can block the other."""

    def __init__(self, node_command: list[str]) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  Closed by `stop`.
        self.process = subprocess.Popen(
            node_command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            **OWN_GROUP,
        )
        assert self.process.stdout
        _enlarge_pipe(self.process.stdout)
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        arguments = (self.process.stdout, self._replies)
        threading.Thread(target=_drain, args=arguments, daemon=True).start()
        self.stop = weakref.finalize(self, _stop, self.process, self._errors)

    def write(self, commands: list[Command]) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):  # A dead child is noticed when its reply is due.
            self.process.stdin.write(json.dumps(commands).encode() + b"\n")
            self.process.stdin.flush()

    def read(self) -> bytes | None:
        """Return the next reply, or None if the child has died or hangs."""
        # In slices, so that time spent suspended, as by Ctrl-Z, is not taken for a hang.
        for _ in range(10):
            with contextlib.suppress(queue.Empty):
                return self._replies.get(timeout=TIMEOUT / 10)
        return None

    def stderr_tail(self) -> str:
        self._errors.seek(0)
        return self._errors.read()[-1000:].decode(errors="replace").strip()


def _enlarge_pipe(pipe: IO[bytes]) -> None:
    """Make room for a whole reply, where the system allows, so that Node need not wait for us."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


def _drain(pipe: IO[bytes], replies: queue.SimpleQueue[bytes | None]) -> None:
    with pipe:
        while len(header := pipe.read(4)) == 4:
            length = int.from_bytes(header)
            if len(reply := pipe.read(length)) < length:
                break
            replies.put(reply)
    replies.put(None)


def _stop(process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
    process.kill()
    process.wait()
    errors.close()
    assert process.stdin
    with contextlib.suppress(OSError):
        process.stdin.close()
