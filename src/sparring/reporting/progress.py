"""Progress on standard error: a bar in a terminal, and an occasional line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_LOG_SECONDS = 30


@contextlib.contextmanager
def progress(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield the function to tell how many `unit` are done, and of how many."""
    if not sys.stderr.isatty():
        yield _Lines(unit)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), unit, bars.TimeRemainingColumn())
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class _Lines:
    def __init__(self, unit: str) -> None:
        self.unit, self.last = unit, time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        if (now := time.monotonic()) - self.last >= _LOG_SECONDS:
            self.last = now
            print(f"{done:,} of {total:,} {self.unit}", file=sys.stderr)
