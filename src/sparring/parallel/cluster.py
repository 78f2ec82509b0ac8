"""Workers on a Ray cluster that is already running.

Ray finds a free core, carries messages and notices a dead node. The job runs in the same kind of
process as a local worker (see `node.py`), so it behaves and fails in the same ways.
"""

import contextlib
import functools
import logging
import os
import re
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from sparring.parallel import node, transfer
from sparring.parallel.job import Job
from sparring.parallel.local import Inbox
from sparring.parallel.worker import (
    DONE,
    ENDED,
    FAILED,
    FILES,
    PRINTED,
    READY,
    VALUE,
    decode,
    encode,
    kind_of,
)
from sparring.support.errors import Failure, InputError, SparringError, describe, require
from sparring.support.mirror import working_folder

RETURN_SECONDS = 60.0  # How often a running job's folder is copied back from its node.
_CONNECT_SECONDS, _START_SECONDS, _STOP_SECONDS = 5, 30, 30
# Ray reads these as it is imported. Left alone, it tries a wrong address for minutes.
_QUICK_FAILURE = {"RAY_NUM_REDIS_GET_RETRIES": "2", "RAY_gcs_server_request_timeout_seconds": "10"}
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
_HTTP2_SETTINGS = b"\4"  # The fourth byte of an HTTP/2 server's answer.
_HINT = "Give the HOST:PORT that `ray start --head` printed (port 6379 by default), or auto."

log = logging.getLogger(__name__)
_joined: set[str] = set()  # The addresses under which the present connection has been checked.


def connect(address: str) -> ModuleType:
    """Join the cluster, once, and check its nodes. Return the module `ray`."""
    address = _read_address(address)
    with _settings(_QUICK_FAILURE):
        ray = require("ray", "ray")
    if not ray.is_initialized():
        _joined.clear()
        _join(ray, address)
    elif address in _joined:
        return ray
    elif address not in ("auto", current := ray.get_runtime_context().gcs_address):
        raise InputError(
            f"This process has joined the Ray cluster at {current}, so it cannot use {address}. "
            f"Give auto for that one, or call ray.shutdown() first."
        )
    _check_nodes(ray)
    _joined.add(address)
    return ray


def cores(address: str) -> int:
    return int(connect(address).cluster_resources().get("CPU", 0))


class ClusterWorker:
    """A `local.Worker` on a cluster's node. Without `reserve`, it needs no free core."""

    def __init__(self, inbox: Inbox, address: str, reserve: bool = True) -> None:
        self.ray, self.inbox = connect(address), inbox
        self.index: int | None = None
        self.ready = self.lost = self._stopping = False
        self._started, self._folder = 0, Path()
        self._cause = Failure("A worker on the cluster was stopped.")
        options = {"num_cpus": int(reserve), "scheduling_strategy": "SPREAD"}
        places = str(working_folder()), str(Path.home()), transfer.own_paths()
        remote = _remote_code(self.ray)[1].options(**options).remote
        self._actor = remote(node.build(), *places, RETURN_SECONDS)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def start(self, index: int, job: Job) -> None:
        """A job may be sent before the last one is done, if it needs no files of its own."""
        message, files = job.pickled(), None
        if job.reads is not None or job.folder:
            files = transfer.pack(job)
            self._folder = Path(files.folder or "")
        self.index = index
        self._actor.call.remote("start", self._started, message, files)
        self._started += 1

    def exit_error(self) -> Failure:
        return self._cause

    def interrupt(self) -> None:
        self._actor.call.remote("interrupt")

    def begin_stop(self) -> None:
        if not self._stopping and self.ready:
            self._actor.call.remote("stop", self.index is None)
        self._stopping = True

    def stop(self) -> None:
        """End the worker, and wait for what its job has saved so far."""
        self.begin_stop()
        try:
            if self.ready:
                self._listener.join(_STOP_SECONDS)
        finally:
            self.ray.kill(self._actor)

    def _listen(self) -> None:
        try:
            for message in self._messages():
                self.inbox.put((self, message))
        except self.ray.exceptions.RayTaskError as error:
            self._cause = Failure(f"A node failed: {describe(error.cause)}")
        except self.ray.exceptions.RayError:
            self.lost = True
            self._cause = Failure("A worker's node died, ran out of memory or left the cluster.")
        except Exception as error:
            self._cause = Failure(describe(error))
        self.inbox.put((self, None))

    def _messages(self) -> Iterator[bytes]:
        """Yield what a local worker would, but no value until its job can no longer be lost."""
        opening = self._actor.report.remote()
        if not self.ray.wait([opening], timeout=_START_SECONDS)[0] and not self._stopping:
            _say_waiting()
        report = self.ray.get(opening)
        if refusal := _refusal(*report):
            yield encode(FAILED, refusal)
            return
        self.ready, values = True, []
        yield encode(READY, None)
        while True:
            root, messages = self.ray.get(self._actor.receive.remote())
            for message in messages:
                if (kind := kind_of(message)) == VALUE:
                    values.append(message)
                elif kind == FILES:
                    transfer.apply_changes(self._folder, decode(message)[1])
                elif kind == PRINTED:
                    sys.stderr.write(decode(message)[1])
                elif kind == ENDED:
                    self._cause = decode(message)[1]
                    return
                elif kind in (DONE, FAILED):
                    yield from values
                    values = []
                    yield message if kind == DONE else _with_local_paths(decode(message)[1], root)
                else:
                    yield message


def _with_local_paths(error: SparringError, root: str) -> bytes:
    error.args = (str(error).replace(root, ""),)
    return encode(FAILED, error)


@functools.cache
def _say_waiting() -> None:
    log.warning("Some work is waiting for a free core on the cluster; see `ray status`.")


def _read_address(address: str) -> str:
    """Return auto or HOST:PORT. For anything else, Ray might start a cluster of its own."""
    text = str(address).strip()
    if text.lower() == "auto":
        text = os.environ.get("RAY_ADDRESS", "").strip() or "auto"
    if "://" in text:
        raise InputError(
            f"{text} is the address of Ray's client or dashboard. Run this on a node of the "
            f"cluster, such as its head. {_HINT}"
        )
    found = re.fullmatch(r"([\w.-]+|\[[\w:.%]+\]):([0-9]{1,5})", text)
    if text != "auto" and not (found and 0 < int(found[2]) < 2**16):
        raise InputError(f"{text!r} is not the address of a Ray cluster. {_HINT}")
    return text


def _join(ray: Any, address: str) -> None:
    if address != "auto":
        _probe(address)
    handler = signal.getsignal(signal.SIGTERM)
    try:
        with _settings({"RAY_USAGE_STATS_ENABLED": "0"}):
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        # Ray would still announce a dead node on standard output, which is for results.
        ray._private.worker._worker_logs_enabled = False
    except Exception as error:
        reason = " ".join(str(error.__cause__ or error).split())
        if "No node info" in reason:
            fix = "This machine is not one of its nodes. Run this on its head."
        elif "Could not find any running" in reason:
            fix = "None is running on this machine. Start one, or leave --ray out."
        else:
            fix = f"Ray says: {reason}"
        raise InputError(f"Cannot join the Ray cluster at {address}. {fix}") from error
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _probe(address: str) -> None:
    """Refuse at once an address at which no server of Ray's kind answers."""
    host, _, port = address.rpartition(":")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS) as server:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("0", "false"):
                server.sendall(_HTTP2_GREETING)
                if server.makefile("rb").read(4)[3:] != _HTTP2_SETTINGS:
                    raise OSError("something else does")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"No Ray cluster answers at {address} ({reason}). {_HINT}") from error


def _check_nodes(ray: Any) -> None:
    """Refuse a cluster with a node that could not work, before any work begins."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    reports = [
        _remote_code(ray)[0]
        .options(scheduling_strategy=NodeAffinitySchedulingStrategy(each["NodeID"], soft=False))
        .remote()
        for each in ray.nodes()
        if each["Alive"] and each["Resources"].get("CPU")
    ]
    # A node that is slow, or joins later, is checked when it is given a worker.
    for report in ray.wait(reports, num_returns=len(reports), timeout=_START_SECONDS)[0]:
        with contextlib.suppress(ray.exceptions.RayError):
            if refusal := _refusal(*ray.get(report)):
                raise refusal


def _refusal(name: str, build: str | None, import_error: str) -> InputError | None:
    if build == node.build():
        return None
    has = f"has sparring {build}" if build else f"cannot import sparring ({import_error})"
    return InputError(
        f"The cluster's node {name} {has}, and this machine has {node.build()}. "
        f"Install the same one on every node, in the Python that runs Ray, and restart the node."
    )


@functools.cache
def _remote_code(ray: Any) -> tuple[Any, Any]:
    """Return a task and an actor. Defined here, they are pickled by value and need no sparring."""

    def identify() -> tuple[str, str | None, str]:
        address = sys.modules["ray"].util.get_node_ip_address()
        name = f"{socket.gethostname()} ({address})"
        try:
            from sparring.parallel.node import build

            return name, build(), ""
        except Exception as error:
            return name, None, str(error)

    class SparringWorker:
        def __init__(self, build: str, *arguments: Any) -> None:
            self.identity, self.host = identify(), None
            if self.identity[1] == build:
                from sparring.parallel.node import Host

                self.host = Host(*arguments)

        def report(self) -> tuple[str, str | None, str]:
            return self.identity

        def call(self, method: str, *arguments: Any) -> None:
            getattr(self.host, method)(*arguments)

        def receive(self) -> tuple[str, list[bytes]]:
            assert self.host
            return str(self.host.root), self.host.receive()

    return ray.remote(num_cpus=0)(identify), ray.remote(max_concurrency=4)(SparringWorker)


@contextlib.contextmanager
def _settings(defaults: dict[str, str]) -> Iterator[None]:
    added = defaults.keys() - os.environ.keys()
    os.environ.update({key: defaults[key] for key in added})
    try:
        yield
    finally:
        for key in added:
            os.environ.pop(key, None)
