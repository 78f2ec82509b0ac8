"""The process's clock, signals and torch settings during a run."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event


class Interrupted(KeyboardInterrupt):
    """Training was asked to stop, and has saved its state."""


class Clock(event.Listener):
    """Counts seconds, without those in which code is compiled or loaded: they are start-up."""

    def __init__(self) -> None:
        self._skipped, self._depth, self._since = 0.0, 0, 0.0

    def now(self) -> float:
        return time.perf_counter() - self._skipped

    def running(self) -> contextlib.AbstractContextManager[Any]:
        return event.install_listener("numba:compiler_lock", self)

    def on_start(self, _: Any) -> None:
        self._since = self._since if self._depth else time.perf_counter()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._skipped += time.perf_counter() - self._since


@contextlib.contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a request to stop. A second one stops at once."""
    asked = threading.Event()

    def handle(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    with _handled((signal.SIGINT, signal.SIGTERM), handle):
        yield asked


def termination_interrupts() -> contextlib.AbstractContextManager[None]:
    """Treat SIGTERM, with which a batch system ends a job, as Ctrl-C."""
    return _handled((signal.SIGTERM,), signal.default_int_handler)


@contextlib.contextmanager
def _handled(numbers: tuple[int, ...], handler: Callable[..., None]) -> Iterator[None]:
    main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers if main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)


@contextlib.contextmanager
def torch_settings(threads: int) -> Iterator[None]:
    """Limit torch's threads and make its convolutions repeatable, if it is in use.

    Idle threads spin, and starve simulators and workers. On a GPU, cuDNN may by default add up a
    gradient in another order each time, and a seed would not fix the run.
    """
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    before = torch.get_num_threads(), torch.backends.cudnn.deterministic
    torch.set_num_threads(threads)
    torch.backends.cudnn.deterministic = True
    try:
        yield
    finally:
        torch.set_num_threads(before[0])
        torch.backends.cudnn.deterministic = before[1]
