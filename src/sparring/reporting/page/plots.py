"""The report's plots. Each fits a phone's screen, and has the labels to stand alone in a paper."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from sparring.evaluation.aggregates import Estimate
from sparring.reporting.figures import COLOURS, GREY, INK, MARKERS, as_png, label, new_figure
from sparring.reporting.page.groups import Band
from sparring.reporting.page.runs import WIN_RATE

MAX_CURVES = 6  # More in one plot could not be told apart.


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


@as_png
def curves(title: str, metric: str, lines: Sequence[Line], axis: str = "") -> Figure:
    names = [_wrapped(line.name, 44) for line in lines]
    columns = max(1, min(3, 52 // (max(map(len, names)) + 7)))
    rows = -(-sum(name.count("\n") + 1 for name in names) // columns)
    figure = new_figure(3.9, 2.6 + 0.18 * rows)
    axes, handles, scale = figure.subplots(), [], _scale(metric)
    for line in lines:
        steps, (middle, low, high) = line.band.steps, scale * line.band.values
        style: dict[str, Any] = _style(line.style) | {"markersize": 3.5, "linewidth": 1.3}
        style["markevery"] = slice(len(steps) - 1, None, -max(1, len(steps) // 5))
        if line.dashed:
            style |= {"linestyle": (0, (3, 1.5)), "markerfacecolor": "white", "linewidth": 1}
        handles += axes.plot(steps, middle, **style)
        if line.shaded:
            axes.fill_between(steps, low, high, color=style["color"], alpha=0.18, linewidth=0)
    axes.set(xlabel="Training steps", ylabel=axis or _axis(metric), xlim=(0, None))
    axes.xaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if metric == WIN_RATE:
        axes.set_ylim(-3, 103)
    axes.grid(axis="y")
    axes.set_title(_wrapped(title, 38), loc="left")
    _legend(figure, handles, names, columns)
    return figure


@as_png
def intervals(title: str, metric: str, rows: Sequence[IntervalRow], axis: str = "") -> Figure:
    names = [_wrapped(row.name, 28) if row.estimate else label(row.name, 52) for row in rows]
    heights = np.array([1 + 0.9 * name.count("\n") for name in names])
    places, scale = np.cumsum(heights) - heights / 2, _scale(metric)
    figure = new_figure(4.7, 0.95 + 0.2 * heights.sum())
    axes, ticks = figure.subplots(), {}
    for row, name, place in zip(rows, names, places, strict=True):
        if not (found := row.estimate):
            at: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
            axes.text(0.01, place + 0.1, name, weight="bold", size=8.5, in_layout=False, **at)
            continue
        ticks[place], style = name, _style(row.style)
        ends, colour = scale * np.array([found.low, found.high]), style["color"]
        axes.plot(ends, [place] * 2, color=colour, alpha=0.35, linewidth=8, solid_capstyle="butt")
        seeds = scale * row.seeds
        axes.plot(seeds, np.full(len(seeds), place), "|", color=INK, alpha=0.55, markersize=5)
        axes.plot(scale * found.value, place, markersize=6, mec="white", mew=0.6, **style)
    axes.set_yticks(list(ticks), list(ticks.values()), color=INK)
    axes.set(ylim=(heights.sum() + 0.2, -0.2), xlabel=axis or _axis(metric))
    if metric == WIN_RATE:
        axes.set_xlim(-3, 103)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    figure.suptitle(_wrapped(title, 50), x=0.01, ha="left")
    return figure


@as_png
def tree(title: str, nodes: Sequence[TreeNode], baseline: Estimate | None) -> Figure:
    """Draw each reward at its round and win rate, joined to the one that it was derived from."""
    figure, rounds = new_figure(4.7, 3.7), dict[int, list[TreeNode]]()
    axes, places = figure.subplots(), {}
    for node in nodes:
        rounds.setdefault(node.round, []).append(node)
    for number, own in rounds.items():
        for index, node in enumerate(own):
            height = 100 * node.estimate.value if node.estimate else -12
            places[node.name] = (number + 0.7 * ((index + 0.5) / len(own) - 0.5), height)
    handles = {}
    if baseline:
        axes.axhspan(100 * baseline.low, 100 * baseline.high, color=GREY, alpha=0.2, linewidth=0)
        handles["no shaping"] = axes.axhline(100 * baseline.value, color=GREY, ls="--", lw=1)
    for node in nodes:
        x, y = places[node.name]
        if node.parent in places:
            ends = zip(places[node.parent], (x, y), strict=True)
            axes.plot(*ends, color="#b9c1cb", lw=0.8, zorder=1)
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
    axes.set(ylabel="Win rate of a fresh agent (%)", ylim=(-18, 110), yticks=range(0, 101, 20))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    axes.set_title(_wrapped(title, 46), loc="left")
    _legend(figure, list(handles.values()), list(handles), 4)
    return figure


def _legend(figure: Figure, handles: list[Any], names: list[str], columns: int) -> None:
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
