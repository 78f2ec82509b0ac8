"""A cross-play table in words, as CSV and as a heat map."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.evaluation.standings import CrossPlay
from sparring.reporting.figures import INK, as_png, label, new_figure
from sparring.reporting.tables import as_csv, as_text, percent, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STANDINGS = ("#", "player", "rating", "95% interval", "Nash weight", "Nash average")
SHOWN_CYCLES = 5
_COLUMNS_WITH_INTERVALS, _COLUMNS_SHOWN, _MAX_ANNOTATED = 8, 30, 36
_SNAPSHOT = re.compile(r"^league/(.*)\.safetensors")


def format_crossplay(table: CrossPlay) -> str:
    """Return the standings, best first, then the table and its cycles."""
    rank = _ranks(table)
    kept, matches = len(table.pairs) - table.played, next(iter(table.pairs.values())).matches
    lines = [
        printable(f"{table.game}, {matches:,} matches a pair: {table.played} played, {kept} kept"),
        "",
        as_text(STANDINGS, standings(table, table.entrants), left=2),
    ]
    rows, columns = table.by_seat(ranking(table))
    if len(columns) <= _COLUMNS_SHOWN:
        wide = len(columns) <= _COLUMNS_WITH_INTERVALS
        cells = [[rank[i], *(_cell(table, i, j, wide) for j in columns)] for i in rows]
        title = "The row's score against the column, in percent; a draw is half a win"
        lines += ["", f"{title} (95% interval)" if wide else title]
        lines.append(as_text(["#", *(str(rank[j]) for j in columns)], cells))
    forfeits = Counter[int]()
    for pair, result in table.pairs.items():
        forfeits.update(dict(zip(pair, result.forfeits, strict=True)))
    if shown := [f"{table.entrants[i]} {count:,}" for i, count in forfeits.items() if count]:
        lines += ["", printable(f"Forfeits: {'; '.join(shown)}")]
    if table.cycles:
        lines += ["", "Cycles, which the ratings hide (each beats the next, beyond chance):"]
        for cycle in table.cycles[:SHOWN_CYCLES]:
            names = (str(table.entrants[i]) for i in (*cycle, cycle[0]))
            lines.append(printable(f"  {' > '.join(names)}"))
        if len(table.cycles) > SHOWN_CYCLES:
            lines.append(f"  and {len(table.cycles) - SHOWN_CYCLES} more")
    return "\n".join(lines)


def files(table: CrossPlay) -> dict[str, str | bytes]:
    """Return the table's CSV files and its picture, by file name."""
    return {
        "crossplay.csv": crossplay_csv(table),
        "ratings.csv": ratings_csv(table),
        "crossplay.png": heat_map(table),
    }


@as_png
def heat_map(table: CrossPlay) -> "Figure":
    """Draw the scores, best first. In a symmetric game the columns are labelled by rank alone."""
    rows, columns = table.by_seat(ranking(table))
    scores, rank = 100 * table.scores[np.ix_(rows, columns)], _ranks(table)
    names = [label(_SNAPSHOT.sub(r"\1", entrant.name), 30) for entrant in table.entrants]
    if rows == columns:
        names = [f"{name}  {rank[index]}" for index, name in enumerate(names)]
    cell = min(0.36, 7 / max(scores.shape))
    margin = 0.6 + 0.07 * max(len(names[row]) for row in rows)
    height = 1.5 + cell * len(rows) + (0 if rows == columns else margin * 0.7)
    figure = new_figure(max(margin + cell * len(columns), 4.6), height)
    axes = figure.subplots()
    image = axes.imshow(scores, cmap="RdBu", vmin=0, vmax=100, aspect="auto")
    across, down = (range(0, len(side), 1 + len(side) // 40) for side in (columns, rows))
    axes.set_yticks(down, [names[rows[tick]] for tick in down], color=INK)
    if rows == columns:
        axes.set_xticks(across, [str(rank[columns[tick]]) for tick in across], color=INK)
    else:
        slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(across, [names[columns[tick]] for tick in across], color=INK, **slanted)
    if max(scores.shape) <= _MAX_ANNOTATED:
        for (row, column), score in np.ndenumerate(scores):
            if not np.isnan(score):
                style: dict[str, Any] = {"color": "white" if abs(score - 50) > 30 else "black"}
                style |= {"ha": "center", "va": "center", "size": min(9, 28 * cell)}
                axes.text(column, row, f"{score:.0f}", in_layout=False, **style)
    across_name, down_name = ("Opponent", "Player") if rows == columns else ("Seat 1", "Seat 0")
    axes.set(xlabel=across_name, ylabel=down_name, facecolor="#d9dde3")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.suptitle(label(table.game))
    legend = figure.colorbar(image, location="bottom", aspect=30, pad=0.02)
    legend.set_label("The row's score (%)")
    return figure


def short_names(table: CrossPlay) -> list[str]:
    """Return the entrants' names, with those of a league's snapshots cut to member and step."""
    return [_SNAPSHOT.sub(r"\1", str(entrant)) for entrant in table.entrants]


def ranking(table: CrossPlay) -> list[int]:
    """Return the entrants by seat, and within a seat best first."""
    entrants, ratings = table.entrants, np.nan_to_num(table.ratings[0], nan=-np.inf)
    return sorted(range(len(entrants)), key=lambda i: (entrants[i].seat or 0, -ratings[i]))


def standings(table: CrossPlay, names: Sequence[object]) -> list[list[str]]:
    """Return the rows under `STANDINGS`, best first."""
    (ratings, spans), (weights, averages) = table.ratings, table.nash
    return [
        [
            str(rank),
            str(names[i]),
            "unrated" if np.isnan(ratings[i]) else f"{round(ratings[i]):+}",
            "-" if np.isnan(spans[i, 0]) else f"{round(spans[i, 0]):+} to {round(spans[i, 1]):+}",
            *(percent(x[i] if i in table.rated else None) for x in (weights, averages)),
        ]
        for i, rank in _ranks(table).items()
    ]


def _ranks(table: CrossPlay) -> dict[int, int]:
    return {index: rank for rank, index in enumerate(ranking(table), 1)}


def _cell(table: CrossPlay, row: int, column: int, with_interval: bool) -> str:
    score, (low, high) = 100 * table.scores[row, column], 100 * table.intervals[row, column]
    if np.isnan(score):
        return "-"
    return f"{score:.0f} ({low:.0f}-{high:.0f})" if with_interval and low == low else f"{score:.0f}"


def crossplay_csv(table: CrossPlay) -> str:
    rows = []
    for pair, result in table.pairs.items():
        counts = [result.wins, result.draws, result.losses]
        for order in (1, -1):
            own, other = pair[::order]
            player, opponent = table.entrants[own], table.entrants[other]
            score = None if result.score is None else table.scores[own, other]
            names = [player.name, player.seat, opponent.name]
            tally = [result.matches, *counts[::order], result.errors]
            rows.append([*names, *tally, score, *table.intervals[own, other]])
    counted = ("matches", "wins", "draws", "losses", "errors")
    return as_csv(("player", "seat", "opponent", *counted, "score", "low", "high"), rows)


def ratings_csv(table: CrossPlay) -> str:
    columns = np.column_stack([*table.ratings, *table.nash])
    rows = ([table.entrants[i].name, table.entrants[i].seat, *columns[i]] for i in ranking(table))
    return as_csv(("player", "seat", "rating", "low", "high", "nash_weight", "nash_average"), rows)
