"""A run's progress on standard error: a live bar on a terminal, and a line per evaluation."""

import contextlib
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from sparring.display.tables import as_text, number, percent, printable
from sparring.reporting.evaluation import headline

_LINE_SECONDS = 30  # Without a terminal, the most time between two lines.
_OPPONENTS = 3  # Shown for each member of a league.


@contextlib.contextmanager
def training_progress() -> Iterator[Callable[[Mapping[str, Any], float], None]]:
    """Yield an `on_progress` for `train` or `resume`."""
    console = Console(stderr=True)
    columns = (BarColumn(20), TextColumn("{task.description}", markup=False))
    recent: deque[Mapping[str, Any]] = deque(maxlen=10)
    first: list[tuple[float, float]] = []  # The time and the progress at the first row.
    printed = time.monotonic()

    def status(done: float) -> str:
        now, row = time.monotonic(), recent[-1]
        first[:] = first or [(now, done)]
        text = f"step {row['step']:,}  {row['steps_per_second']:,.0f} steps/s"
        if (rate := _recent_mean(recent, "win_rate")) is not None:
            text += f"  training wins {percent(rate)}"
        elif (mean := _recent_mean(recent, "mean_return")) is not None:
            text += f"  training return {number(mean)}"
        if done > first[0][1]:
            left = round((now - first[0][0]) / (done - first[0][1]) * (1 - done))
            text += f"  {left // 60}:{left % 60:02} left"
        return text

    def show(row: Mapping[str, Any], done: float) -> None:
        nonlocal printed
        if row["kind"] == "train":
            recent.append(row)
            bar.update(task, completed=done, description=status(done))
            if console.is_terminal or time.monotonic() - printed < _LINE_SECONDS:
                return
            line = status(done)
        elif row["kind"] == "evaluation":
            line = f"step {row['step']:,}" if console.is_terminal or not recent else status(done)
            line += f"  evaluation: {headline(row)}"
        elif row["kind"] == "promotion":
            line = printable(
                f"step {row['step']:,}  won {row['wins']:,} of the last {row['matches']:,}; "
                f"now against {', '.join(row['against'])}"
            )
        elif row["kind"] == "league":
            line = _pairings(row)
        else:
            return
        printed = time.monotonic()
        print(line, file=sys.stderr, flush=True)

    options = {"transient": True, "redirect_stdout": False, "refresh_per_second": 4}
    with Progress(*columns, console=console, disable=not console.is_terminal, **options) as bar:  # type: ignore[arg-type]
        task = bar.add_task("starting; a first run also compiles the game", total=1)
        yield show


def _recent_mean(rows: Sequence[Mapping[str, Any]], key: str) -> float | None:
    known = [(row[key], row["matches"] - row["errors"]) for row in rows if row[key] is not None]
    return sum(x * n for x, n in known) / sum(n for _, n in known) if known else None


def _pairings(row: Mapping[str, Any]) -> str:
    """Return each league member's most frequent opponents in a row of the log, and its scores."""
    lines = []
    for member in dict.fromkeys(pair["member"] for pair in row["pairs"]):
        pairs = [
            (pair["wins"] + pair["draws"] + pair["losses"], pair["wins"] + pair["draws"] / 2, pair)
            for pair in row["pairs"]
            if pair["member"] == member
        ]
        total = sum(matches for matches, _, _ in pairs)
        for matches, score, pair in sorted(pairs, key=lambda entry: -entry[0])[:_OPPONENTS]:
            shares = (percent(matches / total), percent(score / matches))
            lines.append((member, pair["opponent"], f"{matches:,}", *shares))
    table = as_text(("member", "opponent", "matches", "share", "score"), lines, left=2)
    return f"\nstep {row['step']:,}  {row['snapshots']:,} snapshots\n{table}"
