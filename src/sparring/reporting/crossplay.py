"""A cross-play table in words, as CSV and as a heat map."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.display.figures import INK, label, new_figure, png, styled
from sparring.display.tables import as_csv, as_text, number, printable
from sparring.evaluation.standings import (
    RETURNS,
    CrossPlay,
    ranking,
    ranks,
    standings,
    standings_data,
    standings_header,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_CYCLES = 5
_COLUMNS_WITH_INTERVALS, _COLUMNS_SHOWN, _MAX_ANNOTATED = 8, 30, 36
_SNAPSHOT = re.compile(r"^league/(.*)\.safetensors")


def format_crossplay(table: CrossPlay) -> str:
    """Return the standings, best first, then the table and its cycles."""
    rank = ranks(table)
    kept, matches = table.kept, next(iter(table.pairs.values())).matches
    lines = [
        printable(f"{table.game}, {matches:,} matches a pair: {table.played} played, {kept} kept"),
        "",
        as_text(standings_header(table), standings(table, table.entrants), left=2),
    ]
    rows, columns = table.by_seat(ranking(table))
    if len(columns) <= _COLUMNS_SHOWN:
        wide = len(columns) <= _COLUMNS_WITH_INTERVALS
        cells = [[rank[i], *(_cell(table, i, j, wide) for j in columns)] for i in rows]
        title = "The row's score against the column, in percent; a draw is half a win"
        title += " (95% interval)" * wide
        if table.by == RETURNS:
            cells = [[rank[i], *(_both_returns(table, i, j) for j in columns)] for i in rows]
            title = "The mean returns of the row and of the column"
        lines += ["", title]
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
        "crossplay.png": png(heat_map(table)),
    }


@styled
def heat_map(table: CrossPlay) -> "Figure":
    """Draw the scores, best first. In a symmetric game the columns are labelled by rank alone."""
    rows, columns = table.by_seat(ranking(table))
    by_returns, rank = table.by == RETURNS, ranks(table)
    scores = (table.returns if by_returns else 100 * table.scores)[np.ix_(rows, columns)]
    known = scores[np.isfinite(scores)]
    low, high = (known.min(), known.max()) if by_returns and known.size else (0, 100)
    names = [label(_SNAPSHOT.sub(r"\1", entrant.name), 30) for entrant in table.entrants]
    if rows == columns:
        names = [f"{name}  {rank[index]}" for index, name in enumerate(names)]
    cell = min(0.36, 7 / max(scores.shape))
    margin = 0.6 + 0.07 * max(len(names[row]) for row in rows)
    height = 1.5 + cell * len(rows) + (0 if rows == columns else margin * 0.7)
    figure = new_figure(max(margin + cell * len(columns), 4.6), height)
    axes = figure.subplots()
    image = axes.imshow(
        scores, cmap="Blues" if by_returns else "RdBu", vmin=low, vmax=high, aspect="auto"
    )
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
                dark = score - low > 0.6 * (high - low) if by_returns else abs(score - 50) > 30
                style: dict[str, Any] = {"color": "white" if dark else "black"}
                style |= {"ha": "center", "va": "center", "size": min(9, 28 * cell)}
                text = f"{score:.3g}" if by_returns else f"{score:.0f}"
                axes.text(column, row, text, in_layout=False, **style)
    across_name, down_name = ("Opponent", "Player") if rows == columns else ("Seat 1", "Seat 0")
    axes.set(xlabel=across_name, ylabel=down_name, facecolor="#d9dde3")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.suptitle(label(table.game))
    legend = figure.colorbar(image, location="bottom", aspect=30, pad=0.02)
    legend.set_label("The row's mean return" if by_returns else "The row's score (%)")
    return figure


def short_names(table: CrossPlay) -> list[str]:
    """Return the entrants' names, with those of a league's snapshots cut to member and step."""
    return [_SNAPSHOT.sub(r"\1", str(entrant)) for entrant in table.entrants]


def _both_returns(table: CrossPlay, row: int, column: int) -> str:
    pair = table.returns[row, column], table.returns[column, row]
    return "-" if np.isnan(pair[0]) else ", ".join(map(number, pair))


def _cell(table: CrossPlay, row: int, column: int, with_interval: bool) -> str:
    score, (low, high) = 100 * table.scores[row, column], 100 * table.intervals[row, column]
    if np.isnan(score):
        return "-"
    return f"{score:.0f} ({low:.0f}-{high:.0f})" if with_interval and low == low else f"{score:.0f}"


def crossplay_csv(table: CrossPlay) -> str:
    rows, with_returns = [], any(result.returns for result in table.pairs.values())
    mirrors = {(index, index): result for index, result in table.mirrors.items()}
    for pair, result in (table.pairs | mirrors).items():
        counts = [result.wins, result.draws, result.losses]
        for order in (1, -1)[: len({*pair})]:
            own, other = pair[::order]
            player, opponent = table.entrants[own], table.entrants[other]
            score = None if result.score is None else table.scores[own, other]
            names = [player.name, player.seat, opponent.name]
            tally = [result.matches, *counts[::order], result.errors]
            rows.append([*names, *tally, score, *table.intervals[own, other]])
            rows[-1] += [table.returns[own, other], table.returns[other, own]] * with_returns
    counted = ("matches", "wins", "draws", "losses", "errors")
    header = ("player", "seat", "opponent", *counted, "score", "low", "high")
    return as_csv(header + ("return", "opponent_return") * with_returns, rows)


def ratings_csv(table: CrossPlay) -> str:
    return as_csv(*standings_data(table))
