"""Sharing jobs out among workers, which are local processes or are on a Ray cluster."""

import contextlib
import logging
import math
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sparring.parallel.job import Job
from sparring.parallel.local import AnyWorker, Inbox, Worker
from sparring.parallel.worker import DONE, FAILED, NOTE, VALUE, decode, kind_of
from sparring.support.errors import Failure
from sparring.support.names import whole_number

MAX_WORKERS, MAX_CLUSTER_WORKERS = 256, 4096
ATTEMPTS = 3  # A job that has died this often in a row may be the cause, so it is not run again.
Answer = tuple[int, int, Any]  # A job's index, the kind of message, and its value.
log = logging.getLogger(__name__)


def capacity(ray: str | None = None) -> int:
    """Return how many cores there are: here, or on the cluster at the address `ray`.

    It also checks the address and the nodes, so call it before anything is written.
    """
    if ray is not None:
        from sparring.parallel import cluster

        return max(1, cluster.cores(ray))  # One that grows on demand may have none yet.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def count_workers(workers: int | None, ray: str | None, default: int = 1) -> int:
    """Check how many were asked for. None stands for `default`, or for all of a cluster's cores."""
    if workers is not None:
        most = MAX_WORKERS if ray is None else MAX_CLUSTER_WORKERS
        workers = whole_number("workers", workers, 1, most)
    usual = default if ray is None else min(capacity(ray), MAX_CLUSTER_WORKERS)
    return workers or usual


def start_worker(inbox: Inbox, ray: str | None = None, reserve: bool = True) -> AnyWorker:
    """Return a new worker. On a cluster it waits for a free core, unless `reserve` is false."""
    if ray is None:
        return Worker(inbox)
    from sparring.parallel.cluster import ClusterWorker

    return ClusterWorker(inbox, ray, reserve)


def stop_all(workers: Sequence[AnyWorker]) -> None:
    with contextlib.ExitStack() as stops:  # Each is stopped, even after a second Ctrl-C.
        for worker in workers:
            stops.callback(worker.stop)
        for worker in workers:
            worker.begin_stop()


def run_jobs(
    jobs: Iterable[Job],
    workers: int,
    ray: str | None = None,
    *,
    keep_going: bool = False,
    grace: float = 0,
    on_note: Callable[[int, Any], None] | None = None,
    on_death: Callable[[int, Failure], Job] | None = None,
) -> "Pool":
    """Return an iterator of (job's index, value): a function's result, or all that it yields.

    `jobs` may be endless; at most `workers` run at once. With `ray`, the address of a
    cluster, they run there, and a job's values arrive once it is done and its folder is back.
    `on_note` is given the index of a job and whatever it passes to `worker.tell` as it runs.

    A job whose worker dies has failed, unless a lost node was the cause, or `on_death` returns a
    job to run in its place. That is given the job's index and the error.

    The first job to fail raises its error; with `keep_going` that error is its value.
    Closing the pool ends the workers, and so does the death of this process. With `grace`, a
    running job that is cancelled or closed first gets SIGTERM and so many seconds to end in.
    """
    return Pool(enumerate(jobs), workers, ray, keep_going, grace, on_note, on_death)


@dataclass
class Pool(Iterator[tuple[int, Any]]):
    """Made by `run_jobs`. It starts and ends jobs only while its next value is being waited for."""

    jobs: Iterator[tuple[int, Job]]
    workers: int
    ray: str | None
    keep_going: bool
    grace: float
    on_note: Callable[[int, Any], None] | None
    on_death: Callable[[int, Failure], Job] | None

    def __post_init__(self) -> None:
        self._inbox, self._values = Inbox(), self._run()
        self._waiting = deque[tuple[int, Job]]()
        self._busy: dict[AnyWorker, tuple[int, Job]] = {}
        self._free: list[AnyWorker] = []
        self._ending: dict[AnyWorker, float] = {}  # Those of cancelled jobs, with their deadlines.
        self._cancelled: set[int] = set()
        self._losses, self._failed_starts = Counter[int](), 0

    def __next__(self) -> tuple[int, Any]:
        return next(self._values)

    def cancel(self, index: int) -> None:
        """Drop one job, waiting or running. It gives no further value. Any thread may call this."""
        self._cancelled.add(index)
        self._inbox.put((None, None))  # Wakes the thread that waits for a message.

    def close(self) -> None:
        self._values.close()

    def _run(self) -> Generator[tuple[int, Any], None, None]:
        try:
            while self._schedule():
                if not (answer := self._answer(*self._receive())) or answer[0] in self._cancelled:
                    continue
                index, kind, value = answer
                if kind == FAILED and not self.keep_going:
                    raise value
                if kind == NOTE and self.on_note:
                    self.on_note(index, value)
                if kind in (VALUE, FAILED):
                    yield index, value
        finally:
            try:
                for worker in list(self._busy) if self.grace else ():
                    self._end(worker)
                while self._ending:
                    self._receive()
            finally:
                stop_all([*self._busy, *self._free, *self._ending])

    def _schedule(self) -> bool:
        """End the cancelled jobs, and start others. Return whether any are not yet over."""
        for worker, (index, _) in list(self._busy.items()):
            if index in self._cancelled:
                self._end(worker)
        self._waiting = waiting = deque(x for x in self._waiting if x[0] not in self._cancelled)
        room = self.workers - len(self._busy) - len(self._ending)
        while len(waiting) < room and (following := next(self.jobs, None)):
            if following[0] not in self._cancelled:
                waiting.append(following)
        while len(self._free) < len(waiting):
            self._free.append(start_worker(self._inbox, self.ray))
        for worker in [worker for worker in self._free if worker.ready][: len(waiting)]:
            self._free.remove(worker)
            self._busy[worker] = waiting.popleft()
            worker.start(*self._busy[worker])
        while self._free and not waiting:  # Others may be waiting for a cluster's cores.
            self._free.pop().stop()
        return bool(self._busy or self._ending or waiting)

    def _end(self, worker: AnyWorker) -> None:
        self._ending[worker] = time.monotonic() + self.grace
        del self._busy[worker]
        if self.grace:
            worker.interrupt()

    def _receive(self) -> tuple[AnyWorker | None, bytes | None]:
        """Wait for a message. Meanwhile, stop the cancelled jobs that are over or overdue."""
        worker, message = self._inbox.wait(min(self._ending.values(), default=math.inf))
        over = message is None or kind_of(message) in (DONE, FAILED)
        for ending, deadline in list(self._ending.items()):
            if (ending is worker and over) or deadline <= time.monotonic():
                ending.stop()  # It gets no other job, as the signal may still be on its way.
                del self._ending[ending]
        return worker, message

    def _answer(self, worker: AnyWorker | None, message: bytes | None) -> Answer | None:
        """Return what a message says of a running job, if anything."""
        if worker in self._free:
            self._check_free(worker, message)
        if worker not in self._busy:
            return None
        if message is None:
            return self._died(worker)
        index, (kind, value) = self._busy[worker][0], decode(message)
        if kind == VALUE:
            del self._losses[index]
        if kind in (DONE, FAILED):
            del self._busy[worker]
            worker.index = None
            self._free.append(worker)
        return index, kind, value

    def _check_free(self, worker: AnyWorker, message: bytes | None) -> None:
        if message is None:
            self._free.remove(worker)
            worker.stop()
            self._failed_starts += not worker.ready
            if self._failed_starts > ATTEMPTS * self.workers:
                raise worker.exit_error()
        elif kind_of(message) == FAILED:  # Its node has another version of sparring.
            raise decode(message)[1]

    def _died(self, worker: AnyWorker) -> Answer | None:
        (index, job), error = self._busy.pop(worker), worker.exit_error()
        worker.stop()
        self._losses[index] += 1
        if not (worker.lost or self.on_death) or self._losses[index] >= ATTEMPTS:
            return index, FAILED, error
        job = self.on_death(index, error) if self.on_death else job
        log.warning("%s The job runs again.", error)
        self._waiting.appendleft((index, job))
        return None
