"""What endpoints and local models share: requests, replies, and the limits on them."""

import itertools
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from sparring.support.names import Name

Message = dict[str, str]  # Its role and content.
T = TypeVar("T")
_CHARACTERS_PER_TOKEN = 3  # A cautious guess, for replies not yet made or not counted.


class NoReply(Exception):
    """A request got no reply. Only its own match ends as an error."""

    def __init__(self, reason: str, retries: int = 0) -> None:
        super().__init__(reason)
        self.retries = retries


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    seed: int
    choices: Sequence[str] = ()  # The only replies that make sense, for constrained decoding.


@dataclass(frozen=True, kw_only=True)
class Reply:
    text: str
    cut_off: bool  # It reached the limit on tokens.
    prompt_tokens: int
    completion_tokens: int
    counted: bool = True  # Whether those two are the model's own figures, or guesses.
    retries: int = 0
    # These are None unless the model reports them. A reply's tokens include the stop token.
    prompt_ids: list[int] | None = None
    ids: list[int] | None = None
    pieces: list[str] | None = None  # The text of each token.
    logprobs: list[float] | None = None


class Model(ABC):
    """Answers requests, at most `concurrency` at once, until its budget of tokens is spent."""

    options: ClassVar[tuple[str, ...]] = ("temperature", "max_tokens", "concurrency", "budget")

    def __init__(self, name: Name, max_tokens: int, concurrency: int) -> None:
        self.name = str(name)
        self.temperature = name.number("temperature", 1.0, 0, 10)
        self.max_tokens = name.integer("max_tokens", max_tokens, 1)
        self.concurrency = name.integer("concurrency", concurrency, 1, 1024)
        self.budget = name.integer("budget", 0)
        # Whether a trainer takes the replies for draws from the model at this temperature.
        self.on_policy = False
        self.spent = self._reserved = self._threads = 0
        self._change = threading.Condition()
        self._waiting: queue.PriorityQueue[tuple[int, int, Future[Any], Callable[[], Any]]]
        self._waiting, self._arrivals = queue.PriorityQueue(), itertools.count()

    @abstractmethod
    def generate(self, request: Request) -> Reply:
        """Return the reply, or raise `NoReply`. Several threads call it at once."""

    def prepare(self) -> None:  # noqa: B027
        """Do the slow part of starting, before the first request."""

    @property
    def exhausted(self) -> bool:
        return 0 < self.budget <= self.spent

    def ask(self, request: Request) -> Reply:
        """Generate within the budget, which at most one request may exceed."""
        guess = guess_tokens(*(message["content"] for message in request.messages))
        guess += self.max_tokens
        with self._change:
            while self.budget and self.spent < self.budget <= self.spent + self._reserved:
                self._change.wait()
            if self.exhausted:
                raise NoReply(f"its budget of {self.budget:,} tokens is spent; raise budget=")
            self._reserved += guess
        used = 0
        try:
            reply = self.generate(request)
            used = reply.prompt_tokens + reply.completion_tokens
            return reply
        finally:
            with self._change:
                self._reserved, self.spent = self._reserved - guess, self.spent + used
                self._change.notify_all()

    def submit(self, work: Callable[[], T], rank: int = 0) -> Future[T]:
        """Do `work` in one of this model's threads. The lowest `rank` goes first.

        They are daemons, unlike an executor's, so that Ctrl-C does not wait for a slow server.
        """
        future: Future[T] = Future()
        with self._change:
            self._waiting.put((rank, next(self._arrivals), future, work))
            if self._threads < self.concurrency:
                self._threads += 1
                threading.Thread(target=self._work, name="sparring-model", daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            with self._change:
                if self._waiting.empty():
                    self._threads -= 1
                    return
                _, _, future, work = self._waiting.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)


def guess_tokens(*texts: str) -> int:
    return -(-sum(map(len, texts)) // _CHARACTERS_PER_TOKEN)
