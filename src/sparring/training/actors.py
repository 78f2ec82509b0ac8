"""A pool of actors: in this process, or in workers, here or on a cluster.

Rollouts are gathered in the order in which they were requested, whichever worker is quicker, so
that a seed fixes a run however busy the machine is.
"""

import contextlib
import logging
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from sparring.core import seeds
from sparring.parallel.job import Job
from sparring.parallel.local import Inbox
from sparring.parallel.pool import capacity, start_worker
from sparring.parallel.worker import DONE, FAILED, VALUE, decode
from sparring.storage.curricula import players_in
from sparring.support.errors import Failure
from sparring.support.state import Arrays, numbered, sections
from sparring.training.actor import Actor, ActorConfig, Rollout, RolloutRequest

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # A worker that dies so often in a row, without an answer, would die again.
_actors: list[Actor] = []  # A worker process's own actors.


class ActorPool:
    """Each of `workers` hosts has an actor for each config, and plays its share of a request."""

    def __init__(
        self, configs: Sequence[ActorConfig], seed: int, workers: int, ray: str | None = None
    ) -> None:
        self.configs = [
            replace(c, settings=replace(c.settings, slots=-(-c.settings.slots // workers)))
            for c in configs
        ]
        self.seed, self.ray, self.remote = seed, ray, workers > 1 or ray is not None
        self.generations = [0] * workers  # How often each worker has been replaced.
        self.hosts: list[_InProcess | _InWorker] = []
        self._requests: deque[tuple[int, RolloutRequest]] = deque()  # Given, and not yet gathered.
        self._weights: dict[int, Any] = {}  # The last that each config's actors were given.
        # The last request that each actor was sent, by host and config.
        self._last: list[dict[int, RolloutRequest]] = [{} for _ in range(workers)]

    def start(self, state: tuple[Mapping[str, Any], Arrays] | None = None) -> None:
        if state:
            self.generations = list(state[0]["generations"])
        cores = capacity(self.ray)
        for number in range(len(self.generations)):
            self.hosts.append(self._new_host(number, reserve=number < cores))
        for host in self.hosts:
            host.answer()
        if state:
            header, count = state[0]["actors"], len(self.configs)
            for number, host in enumerate(self.hosts):
                for index, arrays in enumerate(sections(state[1], str(number), count)):
                    host.ask(index, "restore", header[number][index], arrays)
                    host.answer()

    def submit(self, index: int, request: RolloutRequest) -> None:
        """Set the actors of config `index` to work."""
        self._weights[index] = request.weights or self._weights[index]
        steps = -(-request.steps // len(self.hosts))
        request = replace(request, weights=self._weights[index], steps=steps)
        self._requests.append((index, request))
        for number in range(len(self.hosts)):
            self._send(number, index, request)

    def gather(self) -> list[Rollout]:
        """Return each worker's rollout of the oldest request."""
        rollouts = [self._surviving(n, partial(self._answer, n)) for n in range(len(self.hosts))]
        self._requests.popleft()
        return rollouts

    def save(self) -> tuple[dict[str, Any], Arrays]:
        assert not self._requests
        headers, arrays = [], Arrays()
        for number in range(len(self.hosts)):
            states = self._surviving(number, partial(self._states, number))
            headers.append([header for header, _ in states])
            arrays |= numbered(str(number), [own for _, own in states])
        return {"generations": self.generations, "actors": headers}, arrays

    def close(self) -> None:
        with contextlib.ExitStack() as closings:
            for host in self.hosts:
                closings.callback(host.close)
                if isinstance(host, _InWorker):
                    host.begin_close()

    def _new_host(self, number: int, reserve: bool = False) -> "_InProcess | _InWorker":
        """Without `reserve`, it may share a core: a batch needs every host, even on few cores."""
        names: list[Any] = []
        for c in self.configs:
            players = (*c.fixed.values(), c.against, c.teacher)
            names += [c.game, c.networks, c.reward and c.reward[0]]
            names += [player for given in players for player in players_in(given)]
        host = _InWorker(self.ray, reserve, names) if self.remote else _InProcess()
        path = (seeds.TRAINING, number, self.generations[number])
        own = [seeds.derive(self.seed, *path, index) for index in range(len(self.configs))]
        host.ask(0, "create", self.configs, own)
        return host

    def _send(self, number: int, index: int, request: RolloutRequest) -> None:
        """Leave out the weights that the actor has already, as they are most of a request."""
        last, self._last[number][index] = self._last[number].get(index), request
        if last:
            held = {opponent.key for opponent in last.opponents}
            request = replace(
                request,
                weights=None if request.weights is last.weights else request.weights,
                opponents=[
                    replace(o, weights=None) if o.key in held else o for o in request.opponents
                ],
            )
        self.hosts[number].ask(index, "collect", request)

    def _surviving(self, number: int, work: Callable[[], Any]) -> Any:
        """Return what a host answers, and replace the host if it dies meanwhile."""
        for left in reversed(range(_ATTEMPTS)):
            try:
                return work()
            except _Died:
                if left:
                    self._replace(number)
        raise Failure(
            f"An actor died {_ATTEMPTS} times in a row. If memory ran out, use fewer workers or "
            f"slots; to see a crash in a game or a player, use one worker."
        )

    def _answer(self, number: int) -> Any:
        return self.hosts[number].answer()

    def _states(self, number: int) -> list[Any]:
        states = []
        for index in range(len(self.configs)):
            self.hosts[number].ask(index, "save")
            states.append(self._answer(number))
        return states

    def _replace(self, number: int) -> None:
        log.warning("An actor died. A new one takes its place; its running matches are lost.")
        self.generations[number] += 1
        for left in reversed(range(_ATTEMPTS)):  # Its successor may be sent to the same dying node.
            self.hosts[number].close()
            self.hosts[number] = host = self._new_host(number)
            try:
                host.answer()
                break
            except _Died:
                if not left:
                    raise
        self._last[number].clear()
        for index, request in self._requests:
            self._send(number, index, request)


class _Died(Failure):
    pass


class _InProcess:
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


class _InWorker:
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
        while (message := self.inbox.wait()[1]) is not None:
            kind, value = decode(message)
            if kind == FAILED:
                raise value
            if kind == DONE:
                self.unanswered -= 1
                return result
            if kind == VALUE:
                result = value
        raise _Died(str(self.worker.exit_error()))

    def begin_close(self) -> None:
        if not self.unanswered:
            self.worker.index = None
        self.worker.begin_stop()

    def close(self) -> None:
        self.begin_close()
        self.worker.stop()


def serve(
    index: int, method: str, arguments: tuple[Any, ...], actors: list[Actor] = _actors
) -> Any:
    """The job of carrying out one request to an actor."""
    if method != "create":
        return getattr(actors[index], method)(*arguments)
    for config, seed in zip(*arguments, strict=True):
        actors.append(Actor(config, seed))
    return None
