"""Sharing jobs out among workers, which are local processes or are on a Ray cluster."""

import contextlib
import logging
import os
import queue
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

from sparring.parallel.job import Job
from sparring.parallel.local import AnyWorker, Inbox, Worker
from sparring.parallel.worker import DONE, FAILED, NOTE, VALUE, decode, kind_of
from sparring.support.names import whole_number

MAX_WORKERS, MAX_CLUSTER_WORKERS = 256, 4096
ATTEMPTS = 3  # A job that loses so many nodes may be what brings them down.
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
) -> Generator[tuple[int, Any], None, None]:
    """Yield (job's index, value) as values arrive: a function's result, or all that it yields.

    `jobs` may be endless; at most `workers` are in hand at once. With `ray`, the address of a
    cluster, they run there, and a job's values arrive once it is done and its folder is back.
    `on_note` is given the index of a job and whatever it passes to `worker.tell` as it runs.

    The first job to fail raises its error here; with `keep_going` that error is its value.
    Closing the generator ends the workers, and so does the death of this process. With `grace`,
    running jobs first get SIGTERM and so many seconds to end in.
    """
    coming, inbox = enumerate(jobs), Inbox()
    waiting, losses = deque[tuple[int, Job]](), Counter[int]()
    busy: dict[AnyWorker, tuple[int, Job]] = {}
    free: list[AnyWorker] = []
    failed_starts = 0
    try:
        while True:
            while len(waiting) + len(busy) < workers and (following := next(coming, None)):
                waiting.append(following)
            while len(free) < len(waiting):
                free.append(start_worker(inbox, ray))
            for worker in [worker for worker in free if worker.ready][: len(waiting)]:
                free.remove(worker)
                busy[worker] = waiting.popleft()
                worker.start(*busy[worker])
            while free and not waiting:  # Others may be waiting for a cluster's cores.
                free.pop().stop()
            if not busy and not waiting:
                return

            worker, message = inbox.get()
            if message is None:
                if worker in free:
                    free.remove(worker)
                    worker.stop()
                    failed_starts += not worker.ready
                    if failed_starts > ATTEMPTS * workers:
                        raise worker.exit_error()
                if worker not in busy:
                    continue
                index, job = busy.pop(worker)
                kind, value = FAILED, worker.exit_error()
                worker.stop()
                losses[index] += 1
                if worker.lost and losses[index] < ATTEMPTS:
                    log.warning("%s The job runs again.", value)
                    waiting.appendleft((index, job))
                    continue
            else:
                kind, value = decode(message)
                if worker not in busy:
                    if kind == FAILED and worker in free:
                        raise value
                    continue
                index = busy[worker][0]
                if kind in (DONE, FAILED):
                    del busy[worker]
                    worker.index = None
                    free.append(worker)
            if kind == FAILED and not keep_going:
                raise value
            if kind == NOTE and on_note:
                on_note(index, value)
            if kind in (VALUE, FAILED):
                yield index, value
    finally:
        try:
            if grace:
                _interrupt(set(busy), inbox, time.monotonic() + grace)
        finally:
            stop_all([*busy, *free])


def _interrupt(busy: set[AnyWorker], inbox: Inbox, deadline: float) -> None:
    for worker in busy:
        worker.interrupt()
    with contextlib.suppress(queue.Empty):
        while busy and (left := deadline - time.monotonic()) > 0:
            worker, message = inbox.get(timeout=left)
            if message is None or kind_of(message) in (DONE, FAILED):
                busy.discard(worker)
