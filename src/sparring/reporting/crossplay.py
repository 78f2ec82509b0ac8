"""A cross-play table in words, as CSV and as a heat map."""

import numpy as np

from sparring.evaluation.standings import CrossPlay
from sparring.reporting.figures import as_png, label, new_figure
from sparring.reporting.tables import as_csv, as_text, percent, printable

_SHOWN_CYCLES = 5
_COLUMNS_WITH_INTERVALS, _COLUMNS_SHOWN = 8, 30


def format_crossplay(table: CrossPlay) -> str:
    """Return the standings, best first, then the table and its cycles."""
    (ratings, spans), (weights, averages) = table.ratings, table.nash
    order = _ranking(table)
    place = {index: rank for rank, index in enumerate(order, 1)}
    standings = [
        [
            place[i],
            table.entrants[i],
            f"{round(ratings[i]):+}",
            f"{round(spans[i, 0]):+} to {round(spans[i, 1]):+}",
            percent(weights[i]),
            percent(averages[i]),
        ]
        for i in order
    ]
    header = ("#", "player", "rating", "95% interval", "Nash weight", "Nash average")
    kept, matches = len(table.meetings) - table.played, next(iter(table.meetings.values())).matches
    lines = [
        printable(f"{table.game}, {matches:,} matches a pair: {table.played} played, {kept} kept"),
        "",
        as_text(header, standings, left=2),
    ]
    rows, columns = _axes(table)
    if len(columns) <= _COLUMNS_SHOWN:
        wide = len(columns) <= _COLUMNS_WITH_INTERVALS
        cells = [[place[i], *(_cell(table, i, j, wide) for j in columns)] for i in rows]
        title = "The row's score against the column, in percent; a draw is half a win"
        lines += ["", f"{title} (95% interval)" if wide else title]
        lines.append(as_text(["#", *(str(place[j]) for j in columns)], cells))
    if table.cycles:
        lines += ["", "Cycles, which the ratings hide (each beats the next, beyond chance):"]
        for cycle in table.cycles[:_SHOWN_CYCLES]:
            names = (str(table.entrants[i]) for i in (*cycle, cycle[0]))
            lines.append(printable(f"  {' > '.join(names)}"))
        if len(table.cycles) > _SHOWN_CYCLES:
            lines.append(f"  and {len(table.cycles) - _SHOWN_CYCLES} more")
    return "\n".join(lines)


def files(table: CrossPlay) -> dict[str, str | bytes]:
    """Return the table's CSV files and its picture, by file name."""
    return {
        "crossplay.csv": _crossplay_csv(table),
        "ratings.csv": _ratings_csv(table),
        "crossplay.png": heat_map(table),
    }


def heat_map(table: CrossPlay) -> bytes:
    rows, columns = _axes(table)
    scores = 100 * table.scores[np.ix_(rows, columns)]
    figure = new_figure(*(min(4.5 + 0.5 * len(side), 24) for side in (columns, rows)))
    axes = figure.subplots()
    image = axes.imshow(scores, cmap="RdBu", vmin=0, vmax=100)
    for axis, side in ((axes.xaxis, columns), (axes.yaxis, rows)):
        ticks = range(0, len(side), 1 + len(side) // 80)
        axis.set_ticks(ticks, [label(str(table.entrants[side[tick]])) for tick in ticks])
    for text in axes.get_xticklabels():
        text.set(rotation=45, ha="right", rotation_mode="anchor")
    if max(scores.shape) <= _COLUMNS_SHOWN:
        for (row, column), score in np.ndenumerate(scores):
            if not np.isnan(score):
                colour = "white" if abs(score - 50) > 30 else "black"
                axes.text(column, row, f"{score:.0f}", ha="center", va="center", color=colour)
    axes.set_title(label(table.game))
    figure.colorbar(image, label="The row's score against the column (%)", shrink=0.7)
    return as_png(figure)


def _ranking(table: CrossPlay) -> list[int]:
    entrants, ratings = table.entrants, table.ratings[0]
    return sorted(range(len(entrants)), key=lambda i: (entrants[i].seat or 0, -ratings[i]))


def _axes(table: CrossPlay) -> list[list[int]]:
    """Return the entrants that take seat 0, and those that take seat 1, best first."""
    order = _ranking(table)
    return [[i for i in order if table.entrants[i].seat in (None, seat)] for seat in (0, 1)]


def _cell(table: CrossPlay, row: int, column: int, with_interval: bool) -> str:
    score, (low, high) = 100 * table.scores[row, column], 100 * table.intervals[row, column]
    if np.isnan(score):
        return "-"
    return f"{score:.0f} ({low:.0f}-{high:.0f})" if with_interval else f"{score:.0f}"


def _crossplay_csv(table: CrossPlay) -> str:
    rows = []
    for pair, meeting in table.meetings.items():
        counts = [meeting.wins, meeting.draws, meeting.losses]
        for way in (1, -1):
            own, other = pair[::way]
            player, opponent = table.entrants[own], table.entrants[other]
            score = None if meeting.score is None else table.scores[own, other]
            tally = [meeting.matches, *counts[::way], meeting.errors]
            rows.append(
                [
                    player.name,
                    player.seat,
                    opponent.name,
                    *tally,
                    score,
                    *table.intervals[own, other],
                ]
            )
    counted = ("matches", "wins", "draws", "losses", "errors")
    return as_csv(("player", "seat", "opponent", *counted, "score", "low", "high"), rows)


def _ratings_csv(table: CrossPlay) -> str:
    (ratings, spans), (weights, averages) = table.ratings, table.nash
    rows = (
        [
            table.entrants[i].name,
            table.entrants[i].seat,
            ratings[i],
            *spans[i],
            weights[i],
            averages[i],
        ]
        for i in _ranking(table)
    )
    return as_csv(("player", "seat", "rating", "low", "high", "nash_weight", "nash_average"), rows)
