"""Learning curves: evaluations over seeds, training against evaluation, and learner metrics."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.display import plots
from sparring.display.plots import MAX_CURVES, Band, Line, metric_label
from sparring.evaluation.aggregates import iqm
from sparring.evaluation.history import meets_others
from sparring.learners import imitates
from sparring.registry import game_title
from sparring.reporting.page.blocks import Block, Details, Figure, Gallery, Page, Table, Text
from sparring.reporting.page.groups import Group, by_game, split_name
from sparring.reporting.page.runs import BINS, MEAN_RETURN, WIN_RATE
from sparring.reporting.page.scores import format_score

_BANDS = (
    "A line is the interquartile mean over seeds, and its band the 95% interval at each step. "
    "With one seed, the band is that of its matches."
)
_ONE_RUN = "The band is the 95% interval of each evaluation's matches."
_TRAINING = (
    f"Training's own matches are pooled into {BINS} bins. They are played while the "
    f"agent changes, and count when they end, so they lag behind evaluations."
)
_LEARNER_PLOTS = 64  # curves.csv has all of a learner's metrics.


@dataclass
class Curves:
    """Draws curves, and keeps each one's points for curves.csv."""

    page: Page
    groups: Sequence[Group]
    styles: dict[Group, int]
    bands: dict[tuple[Group, str, str], Band | None] = field(default_factory=dict)

    def add(self, metrics: Sequence[str]) -> None:
        if len(self.groups) == 1:
            figures = [figure for metric in metrics for figure in self._training_plots(metric)]
            bands = _BANDS if len(self.groups[0].runs) > 1 else _ONE_RUN
            note = Text(f"{bands} {self._caveat()}", "note")
            blocks = [Gallery(figures), note, *self._gap_table(metrics)]
            if figures:
                self.page.section("Learning curves", *blocks, *self._learner_plots(self.groups[0]))
        else:
            self._add_several(metrics)
        if figures := [figure for group in self.groups for figure in self._opponent_plots(group)]:
            self.page.section("Training by opponent", Text(_TRAINING, "note"), Gallery(figures))
        header = ("game", "setup", "measured_in", "metric", "step", "seeds", "iqm", "low", "high")
        self.page.csv("curves", header, self._points())

    def _add_several(self, metrics: Sequence[str]) -> None:
        galleries = {metric: list(self._evaluation_plots(metric)) for metric in metrics}
        blocks: list[Block] = []
        if all(len(figures) <= 1 for figures in galleries.values()):
            blocks.append(Gallery([figure for own in galleries.values() for figure in own]))
        else:
            for metric, figures in galleries.items():
                blocks += [Text(f"Evaluation {metric_label(metric)}", "heading"), Gallery(figures)]
        if any(galleries.values()):
            self.page.section("Learning curves", Text(_BANDS, "note"), *blocks)
        if figures := list(self._training_plots(metrics[0])):
            blocks = [Text(self._caveat(), "note"), Gallery(figures), *self._gap_table(metrics[:1])]
            self.page.section("Training against evaluation", *blocks)

    def _caveat(self) -> str:
        causes = "; ".join(list(dict.fromkeys(filter(None, map(_differences, self.groups))))[:5])
        return _TRAINING + (f" Here training also differs in: {causes}." if causes else "")

    def _band(self, group: Group, kind: str, metric: str) -> Band | None:
        if (key := (group, kind, metric)) not in self.bands:
            if kind == "evaluation":
                self.bands[key] = group.evaluation(metric)
            else:
                self.bands[key] = group.band(lambda run: getattr(run, kind).get(metric), metric)
        return self.bands[key]

    def _panels(self, size: int) -> Iterator[tuple[str, list[Group]]]:
        for game, own in by_game(self.groups).items():
            for start in range(0, len(own), size):
                yield game, own[start : start + size]

    def _evaluation_plots(self, metric: str) -> Iterator[Figure]:
        for game, own in self._panels(MAX_CURVES):
            lines = [
                Line(group.setup, band, self.styles[group])
                for group in own
                if (band := self._band(group, "evaluation", metric))
            ]
            yield from self._plot("Evaluation", game, metric, lines)

    def _training_plots(self, metric: str) -> Iterator[Figure]:
        for game, own in self._panels(MAX_CURVES // 2):
            lines, alone = [], len(self.groups) == 1
            for group in own:
                for other, kind in enumerate(("evaluation", "training")):
                    if band := self._band(group, kind, metric):
                        name = kind if alone else f"{group.setup}: {kind}"
                        style = other if alone else self.styles[group]
                        lines.append(Line(name, band, style, bool(other), len(own) == 1))
            yield from self._plot("Training and evaluation", game, metric, lines)

    def _opponent_plots(self, group: Group) -> Iterator[Figure]:
        metric = WIN_RATE if any(WIN_RATE in run.opponents for run in group.runs) else MEAN_RETURN
        curves = {run: run.opponents.get(metric, {}) for run in group.runs}
        lines = []
        for style, name in enumerate(dict.fromkeys(x for own in curves.values() for x in own)):
            band = group.band(lambda run: curves[run].get(name), metric)  # noqa: B023
            self.bands[group, f"training against {name}", metric] = band
            lines += [Line(name, band, style)] if band else []
        title = group.title.partition(" against ")[0] if len(self.groups) == 1 else group.setup
        for start in range(0, len(lines), MAX_CURVES):
            drawn = plots.curves(title, metric, lines[start : start + MAX_CURVES])
            about = f"Training {metric_label(metric)} against each opponent, for {group.setup}"
            yield self.page.plot(f"opponents {group.setup}", drawn, about, len(self.groups) == 1)

    def _plot(self, kind: str, game: str, metric: str, lines: list[Line]) -> Iterator[Figure]:
        if lines:
            what = f"{kind} {metric_label(metric)}"
            drawn, wide = plots.curves(game_title(game), metric, lines), len(self.groups) == 1
            yield self.page.plot(f"{what} {game}", drawn, f"{what} by step, on {game}", wide)

    def _learner_plots(self, group: Group) -> list[Block]:
        figures: list[Figure] = []
        for name in dict.fromkeys(name for run in group.runs for name in run.learner):
            band = self._band(group, "learner", name)
            if band and np.ptp(band.values[0]) > 0 and len(figures) < _LEARNER_PLOTS:
                drawn = plots.curves(group.title, name, [Line(group.setup, band, 0)])
                description = f"{metric_label(name)} by step"
                figures.append(self.page.plot(f"learner {name}", drawn, description))
        return [Details("The learner's metrics", [Gallery(figures)])] if figures else []

    def _gap_table(self, metrics: Sequence[str]) -> list[Block]:
        """Compare the last tenth of training with the last evaluation."""
        rows, cells = [], []
        for group, metric in itertools.product(self.groups, metrics):
            both = [(r.last_tenth.get(metric, np.nan), r.final(metric)) for r in group.finished]
            if both := [pair for pair in both if np.isfinite(pair).all()]:
                ends, causes = iqm(np.transpose(both)).tolist(), _differences(group)
                rows.append([group.game, group.setup, metric, *ends, causes])
                texts = (format_score(metric, end) for end in ends)
                cells.append([group.title, group.setup, metric_label(metric), *texts, causes])
        if not rows:
            return []
        header = ("game", "setup", "metric", "training", "evaluation", "training_differs_in")
        titles = (*header[:3], "training's last tenth", "last evaluation", "training differs in")
        width = 6 if any(row[-1] for row in rows) else 5
        file = self.page.csv("training against evaluation", header, rows)
        table = Table(titles[:width], [row[:width] for row in cells], file, (0, 1, 2, 5))
        note = Text("To find the cause of a gap, run sparring audit.", "note")
        return [Details("Where training and evaluation end", [table, note])]

    def _points(self) -> Iterator[list[Any]]:
        for (group, kind, metric), band in self.bands.items():
            if band:
                columns = (band.steps.round().astype(int), band.seeds, *band.values)
                for point in zip(*(column.tolist() for column in columns), strict=True):
                    yield [group.game, group.setup, kind, metric, *point]


def _differences(group: Group) -> str:
    """Return how training's matches differ from those of the evaluations."""
    run = group.runs[0]
    config, settings = run.config, run.config["settings"]
    games = (config["game"], settings.get("evaluate_on") or config["game"])
    (trained, own), (evaluated, other) = (split_name(str(game)) for game in games)
    options = [key for key in own | other if own.get(key) != other.get(key)]
    causes = {
        f"the game ({trained})": trained != evaluated,
        ", ".join(options): options,
        "the opponent": settings.get("evaluate_against") or meets_others(config),
        "exploration": "exploration" in run.learner,
        "who plays (the teacher)": imitates(config),
        "a limit on matches' length": settings.get("match_steps") or settings.get("match_seconds"),
    }
    return ", ".join(cause for cause, applies in causes.items() if applies)
