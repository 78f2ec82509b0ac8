"""A tournament's sections, and a league's."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparring.display import plots
from sparring.display.plots import MAX_CURVES, Band
from sparring.display.tables import count, number, percent, span
from sparring.evaluation import standings
from sparring.evaluation.standings import RETURNS, CrossPlay
from sparring.reporting import crossplay
from sparring.reporting.page.blocks import Block, Details, Gallery, Page, Table, Text
from sparring.reporting.page.groups import group_by
from sparring.reporting.page.reading import blame_damage_on, read_json
from sparring.reporting.page.runs import WIN_RATE, Curve, RunRecord
from sparring.reporting.page.settings import settings_list, warn_once
from sparring.storage.mix_origins import TABLE

PAIRS = "pairs"
_METHOD = (
    "A score counts a draw as half a win. Ratings are Bradley-Terry strengths in Elo points. The "
    "Nash weights are the mixture that is hardest to beat, and the Nash average is each "
    "player's score against it; unlike a rating, it does not change when a player is entered twice."
)
_METHOD_BY_RETURNS = (
    "A player's mean return is over all of its opponents, so it depends on who takes part. The "
    "Nash weights are a mixture from which no player here gains by leaving, and the Nash average "
    "is each player's return against it."
)


def add_tournament(page: Page, folder: Path, name: str, title: str) -> None:
    if not (folder / TABLE).exists():
        _add_unfinished(page, folder, name)
        return
    document = read_json(folder / TABLE)
    with blame_damage_on(folder / TABLE):
        table = CrossPlay.from_json(document)
        names, order = crossplay.short_names(table), standings.ranking(table)
        order = [index for index in order if index in table.rated]
        page.findings += _findings(table, names, order)
        warnings = [
            (f"{names[first]} against {names[second]}", str(text))
            for (first, second), result in table.pairs.items()
            for text in result.warnings
        ]
        warn_once(page, warnings)
        page.warnings += [
            f"{names[i]} is unrated: too many of its matches failed." for i in table.unrated
        ]
        by_returns = table.by == RETURNS
        figures = [page.plot("crossplay", crossplay.heat_map(table), "Every pair's score", True)]
        if order:
            rated = standings.strengths_plot(table, names)
            figures.append(page.plot("ratings", rated, "The ratings in the table below", True))
        file = page.file("ratings", ".csv", crossplay.ratings_csv(table))
        listed = Table(
            standings.standings_header(table), standings.standings(table, names), file, (1,)
        )
        keys = ("game", "game_version", "seed")
        used = {key: document[key] for key in keys if document.get(key) is not None}
        used["matches"] = next(iter(table.pairs.values())).matches
        settings = settings_list(page, "tournament", used | document.get("versions", {}))
        page.section(
            title,
            Gallery(figures),
            listed,
            Text(_METHOD_BY_RETURNS if by_returns else _METHOD, "note"),
            Details("Every pair", [_pairs(page, table, names)]),
            Details("Settings and versions", [settings]),
        )


def add_league(page: Page, run: RunRecord, title: str) -> None:
    members = {"main-1": run.training.get(WIN_RATE), **run.members}
    lines = [
        plots.Line(name, _without_interval(curve), style)
        for style, (name, curve) in enumerate(members.items())
        if curve and len(curve.steps)
    ]
    heading, blocks = "Each member against its own opponents", list[Block]()
    parts = (lines[start : start + MAX_CURVES] for start in range(0, len(lines), MAX_CURVES))
    drawings = (plots.curves(heading, WIN_RATE, part, "Training win rate (%)") for part in parts)
    if figures := [page.plot("league members", plot, heading, True) for plot in drawings]:
        points = (
            [line.name, round(step), rate]
            for line in lines
            for step, rate in zip(line.band.steps, line.band.values[0], strict=True)
        )
        page.csv("league members", ("member", "step", "win_rate"), points)
        blocks.append(Gallery(figures))
    if run.matchups:
        blocks.append(Details("Whom each member trained against", [_matchups(page, run)]))
    if (run.folder / TABLE).exists():
        add_tournament(page, run.folder, run.name, f"{title}: closing table")
    else:
        page.warnings.append(f"{run.name} has not played its closing table yet.")
    if blocks:
        page.section(f"{title}: members", *blocks)


def _add_unfinished(page: Page, folder: Path, name: str) -> None:
    """List the pairs played so far, as a tournament has no table until its last pair."""
    rows: list[list[Any]] = []
    for path in sorted((folder / PAIRS).glob("*.json")):
        with blame_damage_on(path):
            pair = read_json(path)
            players = map(str, pair["players"])
            scores = map(float, [pair["score"], *(pair["interval"] or [np.nan] * 2)])
            rows.append([*players, int(pair["matches"]), *scores])
    rows.sort()
    page.warnings.append(
        f"{name} is unfinished, with {count(len(rows), 'pair')} played, so it has no ratings yet. "
        f"Run the tournament again to play the rest."
    )
    header = ("player", "opponent", "matches", "score")
    cells = [[a, b, f"{n:,}", percent(score), span(ends)] for a, b, n, score, *ends in rows]
    file = page.csv("pairs", (*header, "low", "high"), rows)
    page.section(f"Pairs so far: {name}", Table((*header, "95% interval"), cells, file, (0, 1)))


def _findings(table: CrossPlay, names: list[str], order: list[int]) -> list[str]:
    (ratings, spans), weights, found = table.strengths, table.nash[0], []
    text = partial(standings.strength_text, table)
    for side in group_by(order, lambda index: table.entrants[index].seat).values():
        if len(side) < 2:
            continue
        first, second = side[:2]
        low, high = spans[first]
        overlap = " Their intervals overlap." if low <= spans[second, 1] else ""
        noise = "nothing is random"
        if not np.isnan(low):
            noise = f"95% interval {text(low)} to {text(high)}"
        found.append(
            f"On {table.game}, {names[first]} has the highest {standings.strength_name(table)} of "
            f"{len(side):,} players: {text(ratings[first])} ({noise}), "
            f"against {text(ratings[second])} for {names[second]}.{overlap}"
        )
        mixed = sorted((i for i in side if weights[i] >= 0.005), key=lambda i: -weights[i])
        shares = [f"{weights[i]:.0%} {names[i]}" for i in mixed[:4]]
        shares += [f"{len(mixed) - 4} more"] if mixed[4:] else []
        found.append(f"The Nash mixture is {'; '.join(shares)}.")
    if table.cycles:
        cycle = " beats ".join(names[i] for i in (*table.cycles[0], table.cycles[0][0]))
        found.append(f"The ratings hide {count(len(table.cycles), 'cycle')}, such as: {cycle}.")
    return found


def _pairs(page: Page, table: CrossPlay, names: list[str]) -> Table:
    rows = []
    for (i, j), result in table.pairs.items():
        counts = (f"{n:,}" for n in (result.wins, result.draws, result.losses, result.errors))
        rows.append([names[i], names[j], *counts, percent(result.score), span(result.interval)])
        rows[-1].append(", ".join(map(number, result.returns or [np.nan])))
    header = ("player", "opponent", "wins", "draws", "losses", "errors", "score", "95% interval")
    file = page.file("crossplay", ".csv", crossplay.crossplay_csv(table))
    return Table((*header, "mean returns"), rows, file, (0, 1))


def _matchups(page: Page, run: RunRecord) -> Table:
    totals = Counter[str]()
    for (member, _), tally in run.matchups.items():
        totals[member] += tally.total()
    ordered = sorted(run.matchups.items(), key=lambda entry: (entry[0][0], -entry[1].total()))
    rows: list[list[Any]] = [
        [member, opponent, n, n / totals[member], (t["wins"] + t["draws"] / 2) / n]
        for (member, opponent), t in ordered
        if (n := t.total())
    ]
    header = ("member", "opponent", "matches", "share", "score")
    cells = [[a, b, f"{n:,}", percent(share), percent(score)] for a, b, n, share, score in rows]
    return Table(header, cells, page.csv("league opponents", header, rows), (0, 1))


def _without_interval(curve: Curve) -> Band:
    unknown = np.full(len(curve.steps), np.nan)
    return Band(curve.steps, np.array([curve.values, unknown, unknown]), np.ones(len(unknown)))
