"""A worker process: it takes jobs from its standard input and answers on its standard output."""

import atexit
import ctypes
import inspect
import os
import pickle
import pkgutil
import queue
import signal
import sys
import threading
import traceback
from typing import IO, Any

import cloudpickle

from sparring.support import trust
from sparring.support.errors import Failure, InputError, SparringError, describe
from sparring.support.mirror import locate, own_process
from sparring.support.privacy import SECRETS

# The kinds of message: a worker's own, then those that a cluster's node adds.
VALUE, DONE, FAILED, NOTE, READY, FILES, PRINTED, ENDED = range(8)
INTERRUPT = b"interrupt"  # In place of a job. On Windows, SIGTERM from outside cannot be caught.
_HEADER_BYTES = 8
_PR_SET_PDEATHSIG = 1
_answers: list[IO[bytes]] = []  # In a worker, the pipe to its parent.


def tell(note: Any) -> None:
    """Pass a note, such as a job's progress, to `on_note` of `run_jobs`. Elsewhere, do nothing."""
    for pipe in _answers:
        send(pipe, encode(NOTE, note))


def encode(kind: int, value: Any) -> bytes:
    """Return a message whose kind can be read by those who only pass it on."""
    return bytes([kind]) + cloudpickle.dumps(value)


def kind_of(message: bytes) -> int:
    return message[0]


def decode(message: bytes) -> tuple[int, Any]:
    return kind_of(message), pickle.loads(memoryview(message)[1:])


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_HEADER_BYTES) + message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """Return the next message, or None if the other end has gone."""
    header = pipe.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES:
        return None
    message = pipe.read(size := int.from_bytes(header))
    return message if len(message) == size else None


def serve(parent: int) -> None:
    _die_with(parent)
    own_process()
    # The pipes move aside, so that a game which prints or reads cannot garble a message.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    _answers.append(answers)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    while job := jobs.get():
        try:
            _work(job, answers)
        except Exception as error:
            send(answers, encode(FAILED, _for_parent(error)))
        else:
            send(answers, encode(DONE, None))
    # Engines get to clean up, but the parent need not wait while large libraries are unloaded.
    atexit._run_exitfuncs()
    sys.stderr.flush()
    os._exit(0)


def _work(job: bytes, answers: IO[bytes]) -> None:
    approvals, secrets, call = pickle.loads(job)
    trust.import_approvals(*approvals)
    SECRETS.update(secrets)
    function, arguments, folder = pickle.loads(call)
    if folder is not None:
        arguments["folder"] = locate(folder)
    result = pkgutil.resolve_name(function)(**arguments)
    for value in result if inspect.isgenerator(result) else [result]:
        send(answers, encode(VALUE, value))


def _for_parent(error: Exception) -> SparringError:
    """Return an error that the parent is sure to be able to load, with its trace as a note."""
    kinds = (trust.Untrusted, InputError)
    kind = next((kind for kind in kinds if isinstance(error, kind)), Failure)
    known = isinstance(error, SparringError)
    plain = kind(str(error) if known else f"A worker failed: {describe(error)}")
    plain.add_note("In the worker:\n" + "".join(traceback.format_exception(error)).rstrip())
    return plain


def _listen(requests: IO[bytes], jobs: "queue.SimpleQueue[bytes]") -> None:
    while (job := receive(requests)) is not None:
        if job == INTERRUPT:
            signal.raise_signal(signal.SIGTERM)
        else:
            jobs.put(job)
    os._exit(1)  # The pipe closes when the parent dies, however it dies.


def _die_with(parent: int) -> None:
    """Have Linux kill this process with its parent, even while `_listen` cannot get the GIL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)


if __name__ == "__main__":
    from sparring.parallel import worker

    worker.serve(int(sys.argv[1]))
