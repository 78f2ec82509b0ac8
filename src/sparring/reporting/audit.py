"""An audit in words, as CSV and as a plot."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.display.figures import COLOURS, MARKERS, label, new_figure, png, styled
from sparring.display.tables import as_csv, as_text, number, percent, printable, span
from sparring.evaluation.audit_result import Audit, Copy
from sparring.evaluation.significance import Rate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASUREMENTS = {
    "training": "training's last matches before the checkpoint",
    "logged": "training's own evaluation, of the live network",
    "reloaded": "the same matches, from the file in a new process",
    "fresh": "new matches",
    "predict": "new matches, by a predict loop over the Gymnasium export",
    "exploring": "new matches, with training's share of random actions",
}
_WIDTH, _SHOWN_ACTIONS = 100, 6


def format_audit(audit: Audit) -> str:
    columns, wins = _columns(audit), _has_wins(audit)
    cell = _cell if wins else _return_cell
    heading = "Win rates in percent (95% interval)" if wins else "Mean returns; no match was won"
    rows = [
        [row.step, *(cell(getattr(row, key)) for key in columns), "FAIL" if row.faults else "ok"]
        for row in audit.checkpoints
    ]
    lines = [printable(_title(audit)), heading, ""]
    lines += [as_text(["step", *columns, ""], rows, left=0), ""]
    lines += [f"  {key:<9}  {_MEASUREMENTS[key]}" for key in columns]
    if audit.copy:
        lines += ["", *_copy_lines(audit.copy)]
    for heading, remarks in (("Notes", audit.notes), ("Faults", audit.faults)):
        lines += ["", f"{heading}:", *map(_bullet, remarks)] if remarks else []
    verdict = "Passed: the same weights score the same, within chance."
    return "\n".join([*lines, "", verdict if audit.passed else "Failed."])


def files(audit: Audit) -> dict[str, str | bytes]:
    """Return the audit's CSV file and its plot, by file name."""
    rows = (
        [step, key, rate.wins, rate.matches, rate.win_rate, *_ends(rate), rate.mean_return]
        for key, points in _series(audit).items()
        for step, rate in points
    )
    header = ("step", "figure", "wins", "matches", "win_rate", "low", "high", "mean_return")
    return {"audit.csv": as_csv(header, rows), "audit.png": png(plot(audit))}


@styled
def plot(audit: Audit) -> "Figure":
    """Draw each checkpoint's measurements side by side, with their intervals."""
    steps, series = [row.step for row in audit.checkpoints], _series(audit)
    figure = new_figure(min(6 + 0.4 * len(steps), 20), 4.8)
    axes, wins = figure.subplots(), _has_wins(audit)
    for index, (key, points) in enumerate(series.items()):
        shift = 0.6 * ((index + 0.5) / len(series) - 0.5)
        places = [steps.index(step) + shift for step, _ in points]
        style: dict[str, Any] = {"color": COLOURS[index], "linewidth": 1.2}
        values = np.array([r.win_rate if wins else r.mean_return for _, r in points], float)
        values *= 100 if wins else 1
        axes.plot(places, values, MARKERS[index], markersize=5, label=key, **style)
        if wins:
            axes.vlines(places, *(100 * np.transpose([_ends(r) for _, r in points])), **style)
    for place, row in enumerate(audit.checkpoints):
        if row.faults or (audit.copy and audit.copy.faults):
            axes.axvspan(place - 0.45, place + 0.45, color="tab:red", alpha=0.1, linewidth=0)
    ticks = range(0, len(steps), 1 + len(steps) // 30)
    axes.set_xticks(ticks, [f"{steps[tick]:,}" for tick in ticks], rotation=30, ha="right")
    axes.set(xlim=(-0.5, len(steps) - 0.5), xlabel="Checkpoint (steps)", ylabel="Mean return")
    if wins:
        axes.set(ylim=(-3, 103), ylabel="Win rate (%), with its 95% interval")
    axes.set_title(f"{label(_title(audit), 60)}: {'passed' if audit.passed else 'failed'}")
    axes.grid(axis="y")
    if series:
        figure.legend(loc="outside lower center", ncols=len(series))
    return figure


def _ends(rate: Rate) -> list[float]:
    return rate.interval or [np.nan, np.nan]


def _title(audit: Audit) -> str:
    return f"{audit.run} on {audit.game}" + (f" against {audit.opponent}" if audit.opponent else "")


def _columns(audit: Audit) -> list[str]:
    return [key for key in _MEASUREMENTS if any(getattr(row, key) for row in audit.checkpoints)]


def _series(audit: Audit) -> dict[str, list[tuple[int, Rate]]]:
    series = {
        key: [(row.step, rate) for row in audit.checkpoints if (rate := getattr(row, key))]
        for key in _columns(audit)
    }
    return series | ({"copy": [(audit.copy.step, audit.copy.fresh)]} if audit.copy else {})


def _has_wins(audit: Audit) -> bool:
    return any(rate.wins for points in _series(audit).values() for _, rate in points)


def _return_cell(rate: Rate | None) -> str:
    return number(rate.mean_return if rate else None)


def _cell(rate: Rate | None) -> str:
    if rate is None or rate.win_rate is None:
        return "-"
    if rate.interval is None:
        return percent(rate.win_rate)[:-1]
    low, high = (100 * edge for edge in rate.interval)
    return f"{percent(rate.win_rate)[:-1]} ({low:.0f}-{high:.0f})"


def _copy_lines(copy: Copy) -> list[str]:
    rate = copy.fresh
    interval = f" (95% interval {span(rate.interval)})" if rate.interval else ""
    lines = [
        printable(f"The copy, {copy.player}, against step {copy.step}:"),
        f"  Win rate {percent(rate.win_rate)}{interval}, mean return {number(rate.mean_return)}",
    ]
    if copy.largest_gap is not None:
        lines.append(
            f"  Largest gap in an action's probability, over {copy.decisions:,} decisions: "
            f"{copy.largest_gap:.2g}"
        )
    if example := copy.example:
        rows = list(zip(example["actions"], example["saved"], example["copy"], strict=True))
        widest = sorted(rows, key=lambda row: -abs(row[1] - row[2]))[:_SHOWN_ACTIONS]
        cells = [[row[0], *map(percent, row[1:])] for row in rows if row in widest]
        lines.append(textwrap.indent(as_text(("action", "saved", "copy"), cells), "    "))
    return lines


def _bullet(text: str) -> str:
    lines = textwrap.wrap(
        printable(text), _WIDTH - 2, break_long_words=False, break_on_hyphens=False
    )
    return "- " + "\n  ".join(lines)
