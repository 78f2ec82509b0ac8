"""Actors as a team: in this process, or each in a worker of its own, here or on a cluster.

Harvests are gathered in the order of their orders, whichever worker is quicker, so that a seed
fixes a run however busy the machine is.
"""

import contextlib
import logging
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from sparring.core import seeds
from sparring.parallel.job import Job
from sparring.parallel.local import Inbox
from sparring.parallel.pool import capacity, start_worker
from sparring.parallel.worker import DONE, FAILED, VALUE, decode
from sparring.support.errors import Failure
from sparring.support.state import Arrays, numbered, sections
from sparring.training.actor import Actor, Brief, Harvest, Order

log = logging.getLogger(__name__)

_LIVES = 3  # A worker that dies so often in a row, without a harvest, would die again.
_resident: list[Actor] = []  # A worker process's own actors.


class Team:
    """Each of `workers` hosts has an actor for each brief, and takes its share of every order."""

    def __init__(
        self, briefs: Sequence[Brief], seed: int, workers: int, ray: str | None = None
    ) -> None:
        self.briefs = [replace(b, slots=-(-b.slots // workers)) for b in briefs]
        self.seed, self.ray, self.apart = seed, ray, workers > 1 or ray is not None
        self.generations = [0] * workers  # How often each worker has been replaced.
        self.hosts: list[_Here | _Apart] = []
        self._orders: deque[tuple[int, Order]] = deque()  # Given, and not yet gathered.
        self._weights: dict[int, Any] = {}  # The last that each brief's actors were given.
        self._last: list[dict[int, Order]] = [{} for _ in range(workers)]  # By host and brief.

    def __len__(self) -> int:
        return len(self._orders)

    def start(self, state: tuple[Mapping[str, Any], Arrays] | None = None) -> None:
        if state:
            self.generations = list(state[0]["generations"])
        cores = capacity(self.ray)
        for number in range(len(self.generations)):
            self.hosts.append(self._new_host(number, reserve=number < cores))
        for host in self.hosts:
            host.answer()
        if state:
            header, count = state[0]["actors"], len(self.briefs)
            for number, host in enumerate(self.hosts):
                for index, arrays in enumerate(sections(state[1], str(number), count)):
                    host.ask(index, "restore", header[number][index], arrays)
                    host.answer()

    def order(self, index: int, order: Order) -> None:
        """Set the actors of brief `index` to work."""
        self._weights[index] = order.weights or self._weights[index]
        steps = -(-order.steps // len(self.hosts))
        order = replace(order, weights=self._weights[index], steps=steps)
        self._orders.append((index, order))
        for number in range(len(self.hosts)):
            self._give(number, index, order)

    def gather(self) -> list[Harvest]:
        """Return each worker's harvest of the oldest order."""
        harvests = [self._harvest_of(number) for number in range(len(self.hosts))]
        self._orders.popleft()
        return harvests

    def save(self) -> tuple[dict[str, Any], Arrays]:
        assert not self._orders
        headers, arrays = [], Arrays()
        for number in range(len(self.hosts)):
            states = [self._state_of(number, index) for index in range(len(self.briefs))]
            headers.append([header for header, _ in states])
            arrays |= numbered(str(number), [own for _, own in states])
        return {"generations": self.generations, "actors": headers}, arrays

    def close(self) -> None:
        with contextlib.ExitStack() as closings:
            for host in self.hosts:
                closings.callback(host.close)
                if isinstance(host, _Apart):
                    host.dismiss()

    def _new_host(self, number: int, reserve: bool = False) -> "_Here | _Apart":
        """On a cluster that is too small, or has shrunk, hosts share cores: a batch needs all."""
        names = [(brief.game, brief.fixed, brief.teacher, brief.networks) for brief in self.briefs]
        host = _Apart(self.ray, reserve, names) if self.apart else _Here()
        path = (seeds.TRAINING, number, self.generations[number])
        own = [seeds.derive(self.seed, *path, index) for index in range(len(self.briefs))]
        host.ask(0, "hire", self.briefs, own)
        return host

    def _give(self, number: int, index: int, order: Order) -> None:
        """Leave out the weights that the actor has from its last order: they are most of one."""
        last, self._last[number][index] = self._last[number].get(index), order
        if last:
            held = {opponent.key for opponent in last.opponents}
            order = replace(
                order,
                weights=None if order.weights is last.weights else order.weights,
                opponents=[
                    replace(o, weights=None) if o.key in held else o for o in order.opponents
                ],
            )
        self.hosts[number].ask(index, "collect", order)

    def _harvest_of(self, number: int) -> Harvest:
        for _ in range(_LIVES):
            try:
                harvest: Harvest = self.hosts[number].answer()
                return harvest
            except _Died:
                self._replace(number)
        raise Failure(
            f"An actor died {_LIVES} times in a row. If memory ran out, use fewer workers or "
            f"slots; to see a crash in a game or a player, use one worker."
        )

    def _state_of(self, number: int, index: int) -> Any:
        try:
            self.hosts[number].ask(index, "save")
            return self.hosts[number].answer()
        except _Died:
            self._replace(number)
            return self._state_of(number, index)

    def _replace(self, number: int) -> None:
        log.warning("An actor died. A new one takes its place; its running matches are lost.")
        self.generations[number] += 1
        for left in reversed(range(_LIVES)):  # Its successor may be sent to the same dying node.
            self.hosts[number].close()
            self.hosts[number] = host = self._new_host(number)
            try:
                host.answer()
                break
            except _Died:
                if not left:
                    raise
        self._last[number].clear()
        for index, order in self._orders:
            self._give(number, index, order)


class _Died(Failure):
    pass


class _Here:
    """Where the actors allow it, a thread plays the next batch while the last is learnt from."""

    def __init__(self) -> None:
        self.actors: list[Actor] = []
        self.thread, self.begun = ThreadPoolExecutor(1), list[Future[Any]]()
        self.requests: deque[tuple[int, str, tuple[Any, ...]]] = deque()

    def ask(self, index: int, method: str, *arguments: Any) -> None:
        self.requests.append((index, method, arguments))

    def answer(self) -> Any:
        if self.begun:
            answer = self.begun.pop().result()
        else:
            answer = serve(*self.requests.popleft(), actors=self.actors)
        if self.requests and all(actor.compiled for actor in self.actors):
            request = self.requests.popleft()
            self.begun.append(self.thread.submit(serve, *request, actors=self.actors))
        return answer

    def close(self) -> None:
        self.thread.shutdown()
        for actor in self.actors:
            actor.close()


class _Apart:
    def __init__(self, ray: str | None, reserve: bool, reads: Any) -> None:
        self.inbox, self.reads = Inbox(), reads
        self.worker, self.unanswered = start_worker(self.inbox, ray, reserve), 0

    def ask(self, index: int, method: str, *arguments: Any) -> None:
        request = {"index": index, "method": method, "arguments": arguments}
        self.worker.start(index, Job(f"{__name__}:serve", request, self.reads))
        self.reads = None  # The files that came with the first request stay.
        self.unanswered += 1

    def answer(self) -> Any:
        result = None
        while (message := self.inbox.get()[1]) is not None:
            kind, value = decode(message)
            if kind == FAILED:
                raise value
            if kind == DONE:
                self.unanswered -= 1
                return result
            if kind == VALUE:
                result = value
        raise _Died(str(self.worker.exit_error()))

    def dismiss(self) -> None:
        if not self.unanswered:
            self.worker.index = None
        self.worker.begin_stop()

    def close(self) -> None:
        self.dismiss()
        self.worker.stop()


def serve(
    index: int, method: str, arguments: tuple[Any, ...], actors: list[Actor] = _resident
) -> Any:
    """The job of carrying out one request to an actor."""
    if method != "hire":
        return getattr(actors[index], method)(*arguments)
    for brief, seed in zip(*arguments, strict=True):
        actors.append(Actor(brief, seed))
    return None
