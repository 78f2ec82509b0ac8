"""Time limits on other people's code.

One thread counts the limits down, so a guarded call costs a microsecond and no system call, and
time spent suspended (a closed laptop, Ctrl-Z) does not count. It interrupts the main thread with
a signal, which also ends a sleep or a blocked read. On Windows and in other threads it can only
interrupt running Python. Compiled code that never returns cannot be interrupted anywhere.
"""

import ctypes
import math
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from types import TracebackType
from typing import Any

from sparring.support.errors import Failure

DEFAULT_SECONDS = 30.0
_TICK = 0.1
_SIGNAL = getattr(signal, "SIGURG", None)  # Hardly used by anything, and harmless if unhandled.


class _Overdue(BaseException):
    """Not an `Exception`, so that the code it interrupts does not catch it by accident."""


class Countdown:
    """Calls `expire`, from another thread, unless it is renewed or stopped within `seconds`."""

    def __init__(self, seconds: float, expire: Callable[[], None]) -> None:
        self.seconds, self._expire, self.left = seconds or math.inf, expire, math.inf

    def expire(self) -> None:
        self._expire()

    def renew(self) -> None:
        self.left = self.seconds + _TICK
        _running.add(self)
        if not _clock:
            _clock.append(threading.Thread(target=_count, name="sparring-deadline", daemon=True))
            _clock[0].start()

    def stop(self) -> None:
        _running.discard(self)


class Deadline(Countdown):
    """`with Deadline(seconds, who):` raises a `Failure` if its block hangs. 0 is no limit."""

    def __init__(self, seconds: float, who: str) -> None:
        self.seconds, self.who = seconds or math.inf, who

    def __enter__(self) -> None:
        self._thread = thread = threading.get_ident()
        if not _listening and thread == threading.main_thread().ident:
            _listen()
        self._outer = _innermost.get(thread)
        if self._outer:
            self._outer.stop()  # Time spent in here is not the outer block's fault.
        _innermost[thread] = self
        self.renew()

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        _running.discard(self)
        _innermost[self._thread] = self._outer
        if self._outer:
            self._outer.renew()
        if kind is _Overdue:
            frame = [at for at in traceback.extract_tb(trace) if at.filename != __file__][-1]
            raise overdue(self.who, self.seconds, f" at {frame.filename}:{frame.lineno}") from None

    def expire(self) -> None:
        if _SIGNAL and any(_listening) and self._thread == threading.main_thread().ident:
            signal.pthread_kill(self._thread, _SIGNAL)
        else:
            thread, error = ctypes.c_ulong(self._thread), ctypes.py_object(_Overdue)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)


def renew() -> None:
    """Start this thread's time limit again: one row of a batch is done."""
    if countdown := _innermost.get(threading.get_ident()):
        countdown.left = countdown.seconds + _TICK


def overdue(who: str, seconds: float, where: str = "") -> Failure:
    return Failure(
        f"{who} hung: it gave no answer in {seconds:g} seconds{where}. If it is only slow, add "
        f",timeout=SECONDS to its name or give it a `timeout` attribute; 0 means no limit."
    )


_running: set[Countdown] = set()
_innermost: dict[int, Countdown | None] = {}
_clock: list[threading.Thread] = []
_listening: list[bool] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_clock.clear)


def _count() -> None:
    while True:
        time.sleep(_TICK)
        for countdown in list(_running):
            countdown.left -= _TICK
            if countdown.left <= 0 and countdown in _running:
                countdown.expire()


def _listen() -> None:
    """Install the signal's handler, unless the program has a use of its own for it."""
    free = _SIGNAL is not None and signal.getsignal(_SIGNAL) == signal.SIG_DFL
    if free and _SIGNAL:
        signal.signal(_SIGNAL, _on_signal)
    _listening.append(free)


def _on_signal(number: int, frame: Any) -> None:
    countdown = _innermost.get(threading.get_ident())
    if countdown in _running and countdown and countdown.left <= 0:
        raise _Overdue
