"""Plots. Each fits a phone's screen, and has the labels to stand alone in a paper."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.display.figures import COLOURS, GREY, INK, MARKERS, label, new_figure, styled

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIN_RATE = "win_rate"
MAX_CURVES = 6  # More in one plot could not be told apart.


@dataclass(frozen=True)
class Estimate:
    """A value, and the ends of its 95% interval, which are NaN if it has none."""

    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Band:
    """A curve over seeds."""

    steps: np.ndarray
    values: np.ndarray  # [3, T]: the interquartile mean, and the ends of its interval.
    seeds: np.ndarray


@dataclass(frozen=True)
class Line:
    name: str
    band: Band
    style: int  # An index into the colours and markers.
    dashed: bool = False
    shaded: bool = True


@dataclass(frozen=True)
class IntervalRow:
    """A row of a plot of intervals. One without an estimate is a heading."""

    name: str
    estimate: Estimate | None = None
    style: int = 0
    seeds: np.ndarray = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class TreeNode:
    """A reward in a search's tree."""

    name: str
    round: int
    parent: str | None
    estimate: Estimate | None  # None if no agent was trained on it.
    best: bool


def metric_label(metric: str) -> str:
    return metric.replace("_", " ")


@styled
def curves(title: str, metric: str, lines: Sequence[Line], axis: str = "") -> "Figure":
    return curves_by_game({title: lines}, metric, axis)


@styled
def curves_by_game(panels: Mapping[str, Sequence[Line]], metric: str, axis: str = "") -> "Figure":
    """Draw up to three panels abreast, above one legend."""
    across, down = min(len(panels), 3), -(-len(panels) // 3)
    names = {line.name: _wrapped(line.name, 44) for lines in panels.values() for line in lines}
    columns = max(1, min(3, 52 * across // (max(map(len, names.values())) + 7)))
    rows = -(-sum(name.count("\n") + 1 for name in names.values()) // columns)
    figure = new_figure(0.7 + 3.2 * across, 2.6 * down + 0.18 * rows)
    handles: dict[str, Any] = {}
    for number, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, number)
        handles |= {line.name: _draw_curve(axes, line, _scale(metric)) for line in lines}
        axes.set(xlabel="Training steps", ylabel=axis or _axis(metric), xlim=(0, None))
        _count_steps(axes)
        axes.set_ylim(_fitted(metric, axes.get_ylim()))
        axes.grid(axis="y")
        axes.set_title(_wrapped(title, 38), loc="left")
    _legend(figure, list(handles.values()), list(names.values()), columns)
    return figure


def _draw_curve(axes: "Axes", line: Line, scale: int) -> Any:
    steps, (middle, low, high) = line.band.steps, scale * line.band.values
    style: dict[str, Any] = _style(line.style) | {"markersize": 3.5, "linewidth": 1.3}
    style["markevery"] = slice(len(steps) - 1, None, -max(1, len(steps) // 5))
    if line.dashed:
        style |= {"linestyle": (0, (3, 1.5)), "markerfacecolor": "white", "linewidth": 1}
    if line.shaded:
        axes.fill_between(steps, low, high, color=style["color"], alpha=0.18, linewidth=0)
    return axes.plot(steps, middle, **style)[0]


def _count_steps(axes: "Axes") -> None:
    from matplotlib.ticker import EngFormatter

    axes.locator_params("x", nbins=5, steps=[1, 2, 2.5, 5, 10], integer=True)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


@styled
def intervals(title: str, metric: str, rows: Sequence[IntervalRow], axis: str = "") -> "Figure":
    return _by_row(title, metric, rows, axis, _draw_interval)


@styled
def boxes(title: str, metric: str, rows: Sequence[IntervalRow]) -> "Figure":
    return _by_row(title, metric, rows, "", _draw_box)


def _draw_interval(axes: "Axes", row: IntervalRow, place: float, scale: int) -> None:
    assert row.estimate
    found, style, seeds = row.estimate, _style(row.style), scale * row.seeds
    ends, colour = scale * np.array([found.low, found.high]), style["color"]
    axes.plot(ends, [place] * 2, color=colour, alpha=0.35, linewidth=8, solid_capstyle="butt")
    axes.plot(seeds, np.full(len(seeds), place), "|", color=INK, alpha=0.55, markersize=5)
    axes.plot(scale * found.value, place, markersize=6, mec="white", mew=0.6, **style)


def _draw_box(axes: "Axes", row: IntervalRow, place: float, scale: int) -> None:
    """Draw Tukey's box, and every seed."""
    from matplotlib.cbook import boxplot_stats

    seeds, colour = scale * row.seeds, _style(row.style)["color"]
    box, top, bottom = boxplot_stats(seeds)[0], place - 0.32, place + 0.32
    for ends in (("whislo", "q1"), ("q3", "whishi")):
        axes.plot([box[end] for end in ends], [place] * 2, color=colour, linewidth=0.9)
    corners = [box["q1"], box["q3"], box["q3"], box["q1"]], [top, top, bottom, bottom]
    axes.fill(*corners, facecolor=(colour, 0.25), edgecolor=colour, linewidth=0.9)
    axes.plot([box["med"]] * 2, [top, bottom], color=colour, linewidth=2, solid_capstyle="butt")
    axes.plot(seeds, np.full(len(seeds), place), ".", color=INK, alpha=0.6, markersize=3)


def _by_row(title: str, metric: str, rows: Sequence[IntervalRow], axis: str, draw: Any) -> "Figure":
    names = [_wrapped(row.name, 28) if row.estimate else label(row.name, 52) for row in rows]
    heights = np.array([1 + 0.9 * name.count("\n") for name in names])
    figure = new_figure(4.7, 0.95 + 0.2 * heights.sum())
    axes, ticks = figure.subplots(), {}
    for row, name, place in zip(rows, names, np.cumsum(heights) - heights / 2, strict=True):
        if row.estimate:
            ticks[place] = name
            draw(axes, row, place, _scale(metric))
        else:
            at: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
            axes.text(0.01, place + 0.1, name, weight="bold", size=8.5, in_layout=False, **at)
    axes.set_yticks(list(ticks), list(ticks.values()), color=INK)
    axes.set(ylim=(heights.sum() + 0.2, -0.2), xlabel=axis or _axis(metric))
    axes.set_xlim(_fitted(metric, axes.get_xlim()))
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    figure.suptitle(_wrapped(title, 50), x=0.01, ha="left")
    return figure


def _fitted(metric: str, limits: tuple[float, float]) -> tuple[float, float]:
    """Return limits that fit the data. Those of a win rate leave no room for an impossible tick."""
    low, high = limits
    if metric != WIN_RATE:
        return low, high
    low, high = max(min(low, high - 1), 0), min(max(high, low + 1), 100)
    margin = 0.03 * (high - low)
    return low - margin, high + margin


@styled
def tree(title: str, nodes: Sequence[TreeNode], baseline: Estimate | None) -> "Figure":
    """Draw each reward at its round and win rate, joined to the one that it was derived from."""
    figure, rounds = new_figure(4.7, 3.7), dict[int, list[TreeNode]]()
    axes, places = figure.subplots(), {}
    known = [x for x in (baseline, *(node.estimate for node in nodes)) if x]
    ends = 100 * np.array([(x.value, x.low, x.high) for x in known] or [(0, 0, 1)])
    low, high = np.nanmin(ends), max(np.nanmax(ends), np.nanmin(ends) + 1)
    below = low - 0.12 * (high - low)  # Where rewards without a score are drawn.
    for node in nodes:
        rounds.setdefault(node.round, []).append(node)
    for number, own in rounds.items():
        for index, node in enumerate(own):
            height = 100 * node.estimate.value if node.estimate else below
            places[node.name] = (number + 0.7 * ((index + 0.5) / len(own) - 0.5), height)
    handles = {}
    if baseline:
        axes.axhspan(100 * baseline.low, 100 * baseline.high, color=GREY, alpha=0.2, linewidth=0)
        handles["no shaping"] = axes.axhline(100 * baseline.value, color=GREY, ls="--", lw=1)
    for node in nodes:
        x, y = places[node.name]
        if node.parent in places:
            link = zip(places[node.parent], (x, y), strict=True)
            axes.plot(*link, color="#b9c1cb", lw=0.8, zorder=1)
        if not (found := node.estimate):
            handles["not trained"] = axes.plot(x, y, "x", color=GREY, markersize=5)[0]
            continue
        kind, style = ("best", _style(1)) if node.best else ("trained", _style(0))
        axes.plot([x, x], [100 * found.low, 100 * found.high], color=style["color"], linewidth=1.2)
        handles[kind] = axes.plot(x, y, linestyle="", markersize=5, **style)[0]
        if node.best or len(nodes) <= 15:
            offset: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "size": 7.5}
            axes.annotate(label(node.name, 12), (x, 100 * found.high), (0, 3), **offset)
    axes.set(xlabel="Round", xlim=(0.5, max(rounds, default=1) + 0.5))
    limits = (below - 0.06 * (high - low), high + 0.1 * (high - low))
    axes.set(ylabel="Win rate of a fresh agent (%)", ylim=limits)
    axes.set_yticks(
        [y for y in axes.get_yticks() if max((below + low) / 2, 0) <= y <= min(limits[1], 100)]
    )
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.grid(axis="y")
    axes.set_title(_wrapped(title, 46), loc="left")
    _legend(figure, list(handles.values()), list(handles), 4)
    return figure


def _legend(figure: "Figure", handles: list[Any], names: list[str], columns: int) -> None:
    # Matplotlib leaves out of a legend whatever is named with a leading underscore.
    legend = figure.legend(handles, ["-"] * len(names), loc="outside lower center", ncols=columns)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def _scale(metric: str) -> int:
    return 100 if metric == WIN_RATE else 1


def _axis(metric: str) -> str:
    name = label(metric_label(metric), 28)
    return name[:1].upper() + name[1:] + " (%)" * (metric == WIN_RATE)


def _wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.wrap(label(text, 3 * width - 10), width))
