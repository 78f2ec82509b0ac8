"""The final scores: the interquartile mean of each setup, and which setup leads."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from sparring.evaluation.aggregates import ENOUGH_SEEDS, Estimate, contest, estimate
from sparring.reporting.page import plots
from sparring.reporting.page.blocks import Block, Figure, Fold, Gallery, Page, Table, Text, count
from sparring.reporting.page.groups import Group, by, limits_of
from sparring.reporting.page.plots import Mark, spoken
from sparring.reporting.page.runs import WIN_RATE
from sparring.reporting.tables import percent

COLUMNS = ("game", "setup", "metric", "seeds", "iqm", "low", "high", "mean", "min", "max")
REAL, LUCK, FEW, MIXED = "beyond chance", "may be luck", "too few seeds", "mixed"
_ROWS = 30  # In one plot.
_GAMES_TOLD = 4  # One by one, among the findings.


@dataclass(frozen=True)
class Lead:
    """How the leader fares against one other setup."""

    over: str
    chance: float
    p: float  # Times the number of pairs, since the leader was picked by its result.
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
        setups = by(groups, lambda group: group.setup)
        strata = {setup: [group.scores(metric) for group in own] for setup, own in setups.items()}
        scores = {
            setup: own[0].score(metric)
            if len(own) == 1
            else estimate(strata[setup], limits_of(metric))
            for setup, own in setups.items()
        }
        first, *others = order = sorted(setups, key=lambda setup: -scores[setup].value)
        pairs, leads = math.comb(len(order), 2), []
        for other in others:
            found = contest(strata[first], strata[other])
            verdict = FEW if found.least_p * pairs > 0.05 else LUCK
            if found.p * pairs <= 0.05:
                verdict = REAL if found.chance > 0.5 else MIXED
            leads.append(Lead(other, found.chance, min(1.0, found.p * pairs), verdict))
        return cls(game, metric, {setup: setups[setup] for setup in order}, scores, leads)

    def seeds(self, setup: str) -> np.ndarray:
        return np.concatenate([group.scores(self.metric) for group in self.groups[setup]])

    def rows(self) -> list[list[Any]]:
        return [
            [
                *(self.game, setup, self.metric, len(seeds := self.seeds(setup))),
                *astuple(self.scores[setup]),
                *map(float, (seeds.mean(), seeds.min(), seeds.max())),
            ]
            for setup in self.groups
        ]


def shown(metric: str, value: float) -> str:
    if not math.isfinite(value):
        return "-"
    if metric == WIN_RATE:
        return percent(value)
    if abs(value) >= 10:
        return f"{value:,.1f}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:.3g}"


def with_interval(metric: str, score: Estimate) -> str:
    value, low, high = (shown(metric, x) for x in astuple(score))
    return (
        value if low == high else f"{value} ({low.removesuffix('%')} to {high.removesuffix('%')})"
    )


def add_scores(
    page: Page, groups: Sequence[Group], metrics: Sequence[str], looks: dict[Group, int]
) -> list[list[Any]]:
    """Add the findings and the section, and return the rows under `COLUMNS`."""
    if not (done := [group for group in groups if group.finished]):
        return []
    stats = dict.fromkeys(name for group in done for name in group.finished[0].stats)
    single = {metric: _each_game(done, metric) for metric in metrics}
    pooled = {metric: found for metric in metrics if (found := _together(done, metric))}
    several = len(done) > 1 or len(done[0].finished) > 1
    for metric, rankings in single.items():
        if several or metric == metrics[0]:
            page.findings += _findings(pooled.get(metric), rankings, metric == metrics[0])
        else:
            value = shown(metric, done[0].score(metric).value)
            page.findings.append(f"Its {spoken(metric)} is {value}.")
    _warn_of_few_seeds(page, done)

    rankings = [*pooled.values(), *(ranking for own in single.values() for ranking in own)]
    rows = [row for ranking in rankings for row in ranking.rows()]
    rows += [
        row
        for group in done
        for name in group.finished[0].stats
        if name not in metrics and len(group.scores(name))
        for row in Ranking.of(group.game, name, [group]).rows()
    ]
    file, blocks = page.csv("scores", COLUMNS, rows), list[Block]()
    if several:
        blocks += _galleries(page, list(pooled.values()), single, looks)
    blocks += [
        _table(done, list(pooled.values()), metrics, file),
        Text(_METHOD if several else _ONE_RUN, "note"),
    ]
    if any(ranking.leads for ranking in rankings):
        blocks.append(_comparisons(page, rankings))
    if others := [name for name in stats if name not in metrics]:
        table = _stats_table(rows, others, file)
        blocks.append(Fold("The game's own figures", [table]))
    page.section("Final scores", *blocks)
    return rows


_ONE_RUN = "This is the last evaluation, with the 95% interval of its matches."
_METHOD = (
    "A run's score is its last evaluation. A setup's is the interquartile mean (IQM) of its seeds: "
    "their mean without the lowest and highest quarter. Bars and brackets are 95% intervals "
    "over seeds: a bootstrap within each game, widened to Student's t for five seeds or fewer. "
    "Ticks are single seeds. With one seed, the interval is that of its matches."
)


def _each_game(groups: Sequence[Group], metric: str) -> list[Ranking]:
    scored = [group for group in groups if len(group.scores(metric))]
    return [Ranking.of(game, metric, own) for game, own in by(scored, lambda g: g.game).items()]


def _together(groups: Sequence[Group], metric: str) -> Ranking | None:
    """Rank over the games that every setup has finished, if their scores are on one scale."""
    scored = [group for group in groups if len(group.scores(metric))]
    setups, games = {group.setup for group in scored}, by(scored, lambda group: group.game)
    common = [own for own in games.values() if len(own) == len(setups)]
    # Games that keep the same figures are variants of one game. Any two have win rates.
    kinds = {own[0].finished[0].stats for own in common}
    if len(common) < 2 or (metric != WIN_RATE and (len(kinds) > 1 or not all(kinds))):
        return None
    title = (
        f"all {len(games)} games" if len(common) == len(games) else f"{len(common)} shared games"
    )
    return Ranking.of(title, metric, [group for own in common for group in own])


def _findings(pooled: Ranking | None, games: Sequence[Ranking], leading: bool) -> list[str]:
    if not pooled:
        told = [_sentence(ranking) for ranking in games[:_GAMES_TOLD]]
        if (more := len(games) - _GAMES_TOLD) > 0:
            told.append(f"The table has {count(more, 'more game')}.")
        return told if leading or len(games) == 1 else []
    told, (first, own) = [_sentence(pooled)], next(iter(pooled.groups.items()))
    worst = min(own, key=lambda group: group.score(pooled.metric).value)
    score = worst.score(pooled.metric)
    if leading and score.value < pooled.scores[first].value:  # An IQM ignores the worst quarter.
        lowest = with_interval(pooled.metric, score)
        told.append(f"The {spoken(pooled.metric)} of {first} is lowest on {worst.game}: {lowest}.")
    return told


def _sentence(ranking: Ranking) -> str:
    metric, (first, *others) = ranking.metric, ranking.groups
    own, score = ranking.groups[first], ranking.scores[first]
    where, value = f"{'Over' if len(own) > 1 else 'On'} {ranking.game}", shown(metric, score.value)
    seeds = len(ranking.seeds(first))
    basis = f"IQM of {count(seeds, 'run' if len(own) > 1 else 'seed')}"
    if seeds == 1:
        basis = f"one seed, {count(int(own[0].finished[0].final('matches')), 'match')}"
    if score.low < score.high:
        basis += f"; 95% interval {shown(metric, score.low)} to {shown(metric, score.high)}"
    if not others:
        return f"{where}, {first} ends with a {spoken(metric)} of {value} ({basis})."
    lead, second = ranking.leads[0], shown(metric, ranking.scores[others[0]].value)
    if second == value and lead.verdict != REAL:
        return f"{where}, {first} and {lead.over} tie at a {spoken(metric)} of {value}."
    verdict = {
        REAL: f"Its lead is beyond chance ({_p(lead.p, 'p = ')}).",
        LUCK: f"Its lead may be luck ({_p(lead.p, 'p = ')}).",
        FEW: "There are too few seeds to tell that from luck.",
        MIXED: "Game by game, however, the other wins more often.",
    }[lead.verdict]
    return (
        f"{where}, {first} has the {'highest' if others[1:] else 'higher'} {spoken(metric)}: "
        f"{value} ({basis}), against {second} for {lead.over}. {verdict}"
    )


def _p(p: float, prefix: str = "") -> str:
    return f"{prefix.replace('=', '<') or '< '}0.001" if p < 0.001 else f"{prefix}{p:.2g}"


def _warn_of_few_seeds(page: Page, groups: Sequence[Group]) -> None:
    fewest = min(len(group.finished) for group in groups)
    who = (
        "Some scores rest" if any(len(g.finished) > fewest for g in groups) else "Each score rests"
    )
    if fewest == 1:
        page.warnings.append(
            f"{who} on one seed, which shows nothing of the luck of training. "
            f"To compare setups, train {ENOUGH_SEEDS} or more seeds of each."
        )


def _galleries(
    page: Page, pooled: list[Ranking], single: dict[str, list[Ranking]], looks: dict[Group, int]
) -> list[Block]:
    def marks(ranking: Ranking) -> list[Mark]:
        return [
            Mark(setup, ranking.scores[setup], looks[own[0]], ranking.seeds(setup))
            for setup, own in ranking.groups.items()
        ]

    def plot(title: str, metric: str, rows: list[Mark]) -> Figure:
        png = plots.intervals(title, metric, rows)
        return page.plot(title, png, f"{title}; the table below has the numbers.", wide=True)

    figures = [
        plot(f"Final {spoken(r.metric)}, {r.game}", r.metric, marks(r)[:_ROWS]) for r in pooled
    ]
    for metric, rankings in single.items():
        # Games share an axis only if they share a scale.
        one_scale = metric == WIN_RATE or any(ranking.metric == metric for ranking in pooled)
        sheets: list[list[Mark]] = []
        for ranking in rankings:
            rows = marks(ranking)
            for start in range(0, len(rows), _ROWS):
                part = [Mark(ranking.game), *rows[start : start + _ROWS]]
                if one_scale and sheets and len(sheets[-1]) + len(part) <= _ROWS:
                    sheets[-1] += part
                else:
                    sheets.append(part)
        title = f"Final {spoken(metric)}" + (" by game" if len(rankings) > 1 else "")
        figures += [plot(title, metric, sheet) for sheet in sheets]
    return [Gallery(figures)]


def _table(
    groups: Sequence[Group], pooled: list[Ranking], metrics: Sequence[str], file: str
) -> Table:
    rows = []
    for game, own in by(pooled, lambda ranking: ranking.game).items():
        scores = {ranking.metric: ranking.scores for ranking in own}
        for setup in own[0].groups:
            found = (scores.get(metric, {}).get(setup, Estimate(np.nan)) for metric in metrics)
            runs = count(len(own[0].seeds(setup)), "run")
            rows.append([game, setup, *map(with_interval, metrics, found), runs])
    games = {game: place for place, game in enumerate(by(groups, lambda group: group.game))}
    for group in sorted(groups, key=lambda g: (games[g.game], -g.score(metrics[0]).value)):
        seeds = f"{len(group.finished)}"
        seeds += f" of {group.planned}" if group.planned > len(group.finished) else ""
        cells = (with_interval(metric, group.score(metric)) for metric in metrics)
        rows.append([group.game, group.setup, *cells, seeds])
    return Table(("game", "setup", *map(spoken, metrics), "seeds"), rows, file, (0, 1))


def _stats_table(rows: list[list[Any]], names: Sequence[str], file: str) -> Table:
    cells = [
        [game, setup, spoken(metric), with_interval(metric, Estimate(*score[:3]))]
        for game, setup, metric, _, *score in rows
        if metric in names
    ]
    return Table(("game", "setup", "figure", "IQM"), cells, file, (0, 1, 2))


def _comparisons(page: Page, rankings: Sequence[Ranking]) -> Fold:
    rows: list[list[Any]] = [
        [ranking.game, ranking.metric, next(iter(ranking.groups)), *astuple(lead)]
        for ranking in rankings
        for lead in ranking.leads
    ]
    header = ("game", "metric", "leader", "other", "leader_wins", "p", "verdict")
    cells = [
        [game, spoken(metric), leader, other, percent(chance), _p(p), verdict]
        for game, metric, leader, other, chance, p, verdict in rows
    ]
    note = (
        "The leader wins when a run of it scores above a run of the other on the same game. "
        "p comes from a two-sided permutation test on the seeds' ranks within each game, and is "
        "multiplied by the number of pairs of setups. Of many games, one in twenty passes by luck."
    )
    table = Table(
        [*map(spoken, header)], cells, page.csv("comparisons", header, rows), (0, 1, 2, 3, 6)
    )
    return Fold("Is each lead more than luck?", [table, Text(note, "note")])
