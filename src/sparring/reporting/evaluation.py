"""An evaluation in words."""

import sys
from collections.abc import Mapping

from sparring.evaluation.evaluate import describe_failures
from sparring.evaluation.sequential import BETTER, NOT_BETTER, UNDECIDED
from sparring.evaluation.summary import Evaluation, Tally
from sparring.reporting.tables import as_text, number, percent, printable, span

_LINE, _SHOWN_FIGURES = 100, 24


def print_evaluation(evaluation: Evaluation) -> None:
    """Print the result to standard output."""
    print(format_evaluation(evaluation))


def print_warnings(evaluation: Evaluation) -> None:
    """Print to standard error what `evaluate` logs unless it is given `warn=False`."""
    for line in (*evaluation.warnings, *describe_failures(evaluation)):
        print(printable(line), file=sys.stderr)


def format_evaluation(evaluation: Evaluation) -> str:
    seats = " and ".join(str(tally.seat) for tally in evaluation.by_seat)
    where = ""
    if len(evaluation.players) == 2:
        where = ", both seats on the same deals" if evaluation.paired else f", in seat {seats}"
    title = f"{' against '.join(evaluation.players)} on {evaluation.game}"
    lines = [
        printable(f"{title}{where}, seed {evaluation.seed}"),
        f"Win rate {percent(evaluation.win_rate)} (95% interval {span(evaluation.interval)})",
        "",
    ]
    rows = [_row("all", evaluation)]
    if evaluation.paired:
        rows += [_row(f"seat {tally.seat}", tally) for tally in evaluation.by_seat]
    header = ("", "matches", "wins", "draws", "losses", "errors", "win rate", "interval", "return")
    lines.append(as_text(header, rows))
    notes = _figures("Means", evaluation.stats)
    for name, sums in zip(evaluation.players, evaluation.reports, strict=True):
        notes += _figures(f"Totals of {name}", sums)
    if evaluation.game_version != "1":
        notes.append(f"Game version: {evaluation.game_version}")
    if evaluation.sprt:
        notes.append(_verdict(evaluation))
        if evaluation.sprt["verdict"] != UNDECIDED:
            notes.append("Stopping early skews the win rate; quote one from a fixed --matches.")
    return "\n".join([*lines, *([""] if notes else []), *map(printable, notes)])


def _row(label: str, tally: Tally) -> list[str]:
    counts = (tally.matches, tally.wins, tally.draws, tally.losses, tally.errors)
    rate = [percent(tally.win_rate), span(tally.interval), number(tally.mean_return)]
    return [label, *(f"{count:,}" for count in counts), *rate]


def _figures(title: str, figures: Mapping[str, float | None]) -> list[str]:
    """Return lines of "name value" that break between figures only."""
    lines = [f"{title}:"]
    entries = [f" {name} {number(value)}," for name, value in figures.items()]
    if (more := len(entries) - _SHOWN_FIGURES) > 0:
        entries[_SHOWN_FIGURES:] = [f" and {more:,} more in --json"]
    for entry in entries:
        if len(lines[-1]) + len(entry) > _LINE:
            lines.append(" ")
        lines[-1] += entry
    return [*lines[:-1], lines[-1].removesuffix(",")] if figures else []


def _verdict(evaluation: Evaluation) -> str:
    test, player = evaluation.sprt, evaluation.players[0]
    assert test
    start = f"Sequential test, after {evaluation.matches:,} matches:"
    if test["verdict"] == BETTER:
        return f"{start} {player} is better (error rate at most {test['alpha']:g})."
    if test["verdict"] == NOT_BETTER:
        return (
            f"{start} {player} is not better by the margin of {test['margin']:g} "
            f"(error rate at most {test['beta']:g})."
        )
    return f"{start} undecided. Allow more matches, or a wider margin."
