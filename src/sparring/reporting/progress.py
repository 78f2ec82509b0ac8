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
        last = time.monotonic()

        def log(done: int, total: int) -> None:
            nonlocal last
            if (now := time.monotonic()) - last >= _LOG_SECONDS:
                last = now
                print(f"{done:,} of {total:,} {unit}", file=sys.stderr)

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), unit, bars.TimeRemainingColumn())
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
