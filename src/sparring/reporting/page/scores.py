"""The final scores: the interquartile mean of each setup, and which setup leads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from sparring.display import plots
from sparring.display.plots import IntervalRow, metric_label
from sparring.display.tables import count, percent
from sparring.evaluation.aggregates import FEW_SEEDS, Estimate, compare, estimate
from sparring.evaluation.curves import limits_of
from sparring.registry import game_title
from sparring.reporting.page.blocks import Block, Details, Figure, Gallery, Page, Table, Text
from sparring.reporting.page.groups import Group, by_game, group_by
from sparring.reporting.page.runs import WIN_RATE

COLUMNS = ("game", "setup", "metric", "seeds", "iqm", "low", "high", "mean", "min", "max")
SIGNIFICANT, INSIGNIFICANT = "beyond chance", "may be luck"
UNDERPOWERED, MIXED = "too few seeds", "mixed"
_ROWS = 30  # In one plot.
_GAMES_IN_FINDINGS = 4  # Games that get a sentence of their own.
_ONE_RUN = "This is the last evaluation, with the 95% interval of its matches."
_METHOD = (
    "A run's score is its last evaluation. A setup's is the interquartile mean (IQM) of its seeds: "
    "their mean without the lowest and highest quarter. Bars and brackets are 95% intervals "
    "over seeds: a bootstrap within each game, widened to Student's t for five seeds or fewer. "
    "Ticks are single seeds. With one seed, the interval is that of its matches."
)
_BOXES = (
    "A box spans the middle half of the seeds, with a line at their median. Whiskers reach the "
    "furthest seed within 1.5 box lengths, and dots are single seeds."
)


@dataclass(frozen=True)
class Lead:
    """How the leader fares against one other setup."""

    over: str
    improvement: float
    p: float  # Bonferroni-corrected for all pairs, since the leader was picked by its result.
    verdict: str


@dataclass(frozen=True)
class Ranking:
    """The setups on one game, or on several together, by one metric."""

    game: str
    metric: str
    groups: dict[str, list[Group]]  # By setup, highest first: its group on each game.
    scores: dict[str, Estimate]
    leads: list[Lead]

    @classmethod
    def of(cls, game: str, metric: str, groups: Sequence[Group]) -> "Ranking":
        setups = group_by(groups, lambda group: group.setup)
        strata = {setup: [group.scores(metric) for group in own] for setup, own in setups.items()}
        limits = limits_of(metric)
        scores = {
            setup: own[0].score(metric) if len(own) == 1 else estimate(strata[setup], limits)
            for setup, own in setups.items()
        }
        first, *others = order = sorted(setups, key=lambda setup: -scores[setup].value)
        pairs, leads = math.comb(len(order), 2), []
        for other in others:
            found = compare(strata[first], strata[other])
            verdict = UNDERPOWERED if found.min_p * pairs > 0.05 else INSIGNIFICANT
            if found.p * pairs <= 0.05:
                verdict = SIGNIFICANT if found.improvement > 0.5 else MIXED
            leads.append(Lead(other, found.improvement, min(1.0, found.p * pairs), verdict))
        return cls(game, metric, {setup: setups[setup] for setup in order}, scores, leads)

    def seeds(self, setup: str) -> np.ndarray:
        return np.concatenate([group.scores(self.metric) for group in self.groups[setup]])

    def rows(self) -> Iterator[list[Any]]:
        for setup in self.groups:
            seeds, score = self.seeds(setup), astuple(self.scores[setup])
            summary = map(float, (seeds.mean(), seeds.min(), seeds.max()))
            yield [self.game, setup, self.metric, len(seeds), *score, *summary]


def format_score(metric: str, value: float) -> str:
    if not math.isfinite(value):
        return "-"
    if metric == WIN_RATE:
        return percent(value)
    if abs(value) >= 10:
        return f"{value:,.1f}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:.3g}"


def with_interval(metric: str, score: Estimate) -> str:
    value, low, high = (format_score(metric, x) for x in astuple(score))
    ends = f"{low.removesuffix('%')} to {high.removesuffix('%')}"
    return value if low == high else f"{value} ({ends})"


def add_scores(
    page: Page, groups: Sequence[Group], metrics: Sequence[str], styles: dict[Group, int]
) -> list[list[Any]]:
    """Add the findings and the section, and return the rows under `COLUMNS`."""
    if not (done := [group for group in groups if group.finished]):
        return []
    single, pooled = {}, {}
    for metric in metrics:
        games = by_game(group for group in done if len(group.scores(metric)))
        single[metric] = [Ranking.of(game, metric, own) for game, own in games.items()]
        if found := _across_games(games, metric):
            pooled[metric] = found
    several = len(done) > 1 or len(done[0].finished) > 1
    for metric, rankings in single.items():
        if several or metric == metrics[0]:
            page.findings += _findings(pooled.get(metric), rankings, metric == metrics[0])
        else:
            value = format_score(metric, done[0].score(metric).value)
            page.findings.append(f"Its {metric_label(metric)} is {value}.")
    _warn_of_single_seeds(page, done)

    rankings = [*pooled.values(), *(ranking for own in single.values() for ranking in own)]
    stats = [
        row
        for group in done
        for name in group.finished[0].stats
        if name not in metrics and len(group.scores(name))
        for row in Ranking.of(group.game, name, [group]).rows()
    ]
    rows = [row for ranking in rankings for row in ranking.rows()] + stats
    file, blocks = page.csv("scores", COLUMNS, rows), list[Block]()
    if several:
        panels = list(_panels(list(pooled.values()), single, styles))
        blocks.append(Gallery([_plot(page, plots.intervals, "", *panel) for panel in panels]))
    blocks.append(_table(done, list(pooled.values()), metrics, file))
    blocks.append(Text(_METHOD if several else _ONE_RUN, "note"))
    if any(len(group.finished) > 1 for group in done):
        boxes = Gallery([_plot(page, plots.boxes, "box plot ", *panel) for panel in panels])
        blocks.append(Details("Box plots over seeds", [boxes, Text(_BOXES, "note")]))
    if any(ranking.leads for ranking in rankings):
        blocks.append(_comparisons(page, rankings))
    if any(name not in metrics for group in done for name in group.finished[0].stats):
        blocks.append(Details("The game's statistics", [_stats_table(stats, file)]))
    page.section("Final scores", *blocks)
    return rows


def _across_games(games: dict[str, list[Group]], metric: str) -> Ranking | None:
    """Rank over the games that every setup has finished, if their scores are on one scale."""
    setups = {group.setup for own in games.values() for group in own}
    common = [own for own in games.values() if len(own) == len(setups)]
    # Win rates are always on one scale. Other metrics are only across variants of one game, which
    # are recognised by their having the same statistics.
    kinds = {own[0].finished[0].stats for own in common}
    if len(common) < 2 or (metric != WIN_RATE and (len(kinds) > 1 or not all(kinds))):
        return None
    title = f"{len(common)} shared games" if len(common) < len(games) else f"all {len(games)} games"
    return Ranking.of(title, metric, [group for own in common for group in own])


def _findings(pooled: Ranking | None, games: Sequence[Ranking], is_main: bool) -> list[str]:
    if not pooled:
        sentences = [_sentence(ranking) for ranking in games[:_GAMES_IN_FINDINGS]]
        if (more := len(games) - _GAMES_IN_FINDINGS) > 0:
            sentences.append(f"The table has {count(more, 'more game')}.")
        return sentences if is_main or len(games) == 1 else []
    sentences, (first, own) = [_sentence(pooled)], next(iter(pooled.groups.items()))
    worst = min(own, key=lambda group: group.score(pooled.metric).value)
    score = worst.score(pooled.metric)
    if is_main and score.value < pooled.scores[first].value:  # An IQM ignores the worst quarter.
        name, lowest = metric_label(pooled.metric), with_interval(pooled.metric, score)
        sentences.append(f"The {name} of {first} is lowest on {worst.game}: {lowest}.")
    return sentences


def _sentence(ranking: Ranking) -> str:
    metric, (first, *others) = ranking.metric, ranking.groups
    own, score = ranking.groups[first], ranking.scores[first]
    where = f"{'Over' if len(own) > 1 else 'On'} {ranking.game}"
    value, low, high = (format_score(metric, x) for x in astuple(score))
    name, seeds = metric_label(metric), len(ranking.seeds(first))
    basis = f"IQM of {count(seeds, 'run' if len(own) > 1 else 'seed')}"
    if seeds == 1:
        basis = f"one seed, {count(int(own[0].finished[0].final('matches')), 'match')}"
    if score.low < score.high:
        basis += f"; 95% interval {low} to {high}"
    if not others:
        return f"{where}, {first} ends with a {name} of {value} ({basis})."
    lead, second = ranking.leads[0], format_score(metric, ranking.scores[others[0]].value)
    if second == value and lead.verdict != SIGNIFICANT:
        return f"{where}, {first} and {lead.over} tie at a {name} of {value}."
    if lead.verdict == SIGNIFICANT:
        return (
            f"{where}, {first} has the {'highest' if others[1:] else 'higher'} {name}: "
            f"{value} ({basis}), against {second} for {lead.over}. "
            f"Its lead is beyond chance ({_p(lead.p, 'p = ')})."
        )
    doubt = {
        INSIGNIFICANT: f"The difference may be luck ({_p(lead.p, 'p = ')}).",
        UNDERPOWERED: "There are too few seeds to tell the difference from luck.",
        MIXED: f"Game by game, {lead.over} wins more often.",
    }[lead.verdict]
    return (
        f"{where}, no setup is shown to lead by {name}: {first} has {value} ({basis}), "
        f"and {lead.over} {second}. {doubt}"
    )


def _p(p: float, prefix: str = "") -> str:
    return f"{prefix.replace('=', '<') or '< '}0.001" if p < 0.001 else f"{prefix}{p:.2g}"


def _warn_of_single_seeds(page: Page, groups: Sequence[Group]) -> None:
    seeds = {len(group.finished) for group in groups}
    if 1 in seeds:
        page.warnings.append(
            f"{'Some scores rest' if len(seeds) > 1 else 'Each score rests'} on one seed, which "
            f"does not show how much training varies. "
            f"To compare setups, train {FEW_SEEDS} or more seeds of each."
        )


def _plot(
    page: Page, draw: Any, kind: str, title: str, metric: str, rows: list[IntervalRow]
) -> Figure:
    about = f"{title}; the table has the numbers."
    return page.plot(kind + title, draw(title, metric, rows), about, wide=True)


def _panels(
    pooled: list[Ranking], single: dict[str, list[Ranking]], styles: dict[Group, int]
) -> Iterator[tuple[str, str, list[IntervalRow]]]:
    """Yield each plot's title, metric and rows."""

    def rows_of(ranking: Ranking) -> list[IntervalRow]:
        return [
            IntervalRow(setup, ranking.scores[setup], styles[own[0]], ranking.seeds(setup))
            for setup, own in ranking.groups.items()
        ]

    for r in pooled:
        yield f"Final {metric_label(r.metric)}, {r.game}", r.metric, rows_of(r)[:_ROWS]
    for metric, rankings in single.items():
        # Games share an axis only if they share a scale.
        one_scale = metric == WIN_RATE or any(ranking.metric == metric for ranking in pooled)
        panels: list[list[IntervalRow]] = []
        for ranking in rankings:
            rows = rows_of(ranking)
            for start in range(0, len(rows), _ROWS):
                part = [IntervalRow(game_title(ranking.game)), *rows[start : start + _ROWS]]
                if one_scale and panels and len(panels[-1]) + len(part) <= _ROWS:
                    panels[-1] += part
                else:
                    panels.append(part)
        title = f"Final {metric_label(metric)}" + (" by game" if len(rankings) > 1 else "")
        yield from ((title, metric, panel) for panel in panels)


def _table(
    groups: Sequence[Group], pooled: list[Ranking], metrics: Sequence[str], file: str
) -> Table:
    rows = []
    for game, own in group_by(pooled, lambda ranking: ranking.game).items():
        scores = {ranking.metric: ranking.scores for ranking in own}
        for setup in own[0].groups:
            found = (scores.get(metric, {}).get(setup, Estimate(np.nan)) for metric in metrics)
            runs = count(len(own[0].seeds(setup)), "run")
            rows.append([game, setup, *map(with_interval, metrics, found), runs])
    games = {game: place for place, game in enumerate(by_game(groups))}
    for group in sorted(groups, key=lambda g: (games[g.game], -g.score(metrics[0]).value)):
        seeds = f"{len(group.finished)}"
        seeds += f" of {group.planned}" if group.planned > len(group.finished) else ""
        cells = (with_interval(metric, group.score(metric)) for metric in metrics)
        rows.append([group.title, group.setup, *cells, seeds])
    return Table(("game", "setup", *map(metric_label, metrics), "seeds"), rows, file, (0, 1))


def _stats_table(rows: list[list[Any]], file: str) -> Table:
    cells = [
        [game_title(game), setup, metric_label(metric), with_interval(metric, Estimate(*score[:3]))]
        for game, setup, metric, _, *score in rows
    ]
    return Table(("game", "setup", "statistic", "IQM"), cells, file, (0, 1, 2), "statistics")


def _comparisons(page: Page, rankings: Sequence[Ranking]) -> Details:
    rows: list[list[Any]] = [
        [ranking.game, ranking.metric, next(iter(ranking.groups)), *astuple(lead)]
        for ranking in rankings
        for lead in ranking.leads
    ]
    header = ("game", "metric", "leader", "other", "leader_wins", "p", "verdict")
    cells = [
        [game_title(game), metric_label(metric), leader, other, percent(wins), _p(p), verdict]
        for game, metric, leader, other, wins, p, verdict in rows
    ]
    note = (
        "The leader wins when a run of it scores above a run of the other on the same game. "
        "p comes from a two-sided permutation test on the seeds' ranks within each game, and is "
        "multiplied by the number of pairs of setups. It is not corrected for the number of games."
    )
    file = page.csv("comparisons", header, rows)
    table = Table([*map(metric_label, header)], cells, file, (0, 1, 2, 3, 6))
    return Details("Is each lead significant?", [table, Text(note, "note")])
