"""An evaluation in words."""

import sys
from collections.abc import Mapping
from typing import Any

from sparring.evaluation.evaluate import describe_failures
from sparring.evaluation.sequential import BETTER, NOT_BETTER, UNDECIDED
from sparring.evaluation.summary import Evaluation, Tally, TeamTally
from sparring.reporting.tables import as_text, number, percent, printable, span

_WIDTH, _MAX_ENTRIES, _MAX_TEAMS = 100, 24, 50


def print_evaluation(evaluation: Evaluation) -> None:
    """Print the result to standard output."""
    print(format_evaluation(evaluation))


def print_warnings(evaluation: Evaluation) -> None:
    """Print to standard error what `evaluate` logs unless it is given `warn=False`."""
    for line in (*evaluation.warnings, *describe_failures(evaluation)):
        print(printable(line), file=sys.stderr)


def headline(evaluation: Mapping[str, Any]) -> str:
    """Return the main result of an evaluation, given as its JSON, with its interval."""
    rate, interval = evaluation["win_rate"], evaluation["interval"]
    if not evaluation["measured"]:
        bounds = f"; the share won could be anything from {span(interval)}" if interval else ""
        failed = f"{evaluation['errors']:,} of {evaluation['matches']:,} matches failed"
        return f"No result: {failed}{bounds}"
    if rate is not None:
        estimate, ends = f"Win rate {percent(rate)}", interval and span(interval)
    else:
        estimate = f"Mean return {number(evaluation['mean_return'])}"
        ends = " to ".join(map(number, evaluation.get("return_interval") or ()))
    if evaluation.get("deterministic"):
        return f"{estimate} (nothing is random, so there is no interval)"
    return f"{estimate} (95% interval {ends})" if ends else estimate


def format_evaluation(evaluation: Evaluation) -> str:
    seats = " and ".join(str(tally.seat) for tally in evaluation.by_seat)
    where = ""
    if len(evaluation.players) == 2:
        where = ", both seats on the same deals" if evaluation.paired else f", in seat {seats}"
    title = f"{' against '.join(evaluation.players)} on {evaluation.game}"
    lines = [
        printable(f"{title}{where}, seed {evaluation.seed}"),
        headline(evaluation.as_json()),
        "",
    ]
    tallies: dict[str, Tally] = {"all": evaluation}
    if evaluation.paired:
        tallies |= {f"seat {tally.seat}": tally for tally in evaluation.by_seat}
    rows = [_row(label, tally, evaluation) for label, tally in tallies.items()]
    lines.append(as_text(list(rows[0]), [list(row.values()) for row in rows]))
    lines += _team_table("with the team", evaluation.by_team, evaluation)
    lines += _team_table("against the team", evaluation.by_opponent_team, evaluation)
    notes = _wrapped("Means", evaluation.stats) if evaluation.measured else []
    for name, sums in zip(evaluation.players, evaluation.reports, strict=True):
        notes += _wrapped(f"Totals of {name}", sums)
    if evaluation.game_version != "1":
        notes.append(f"Game version: {evaluation.game_version}")
    if evaluation.sprt:
        notes.append(_verdict(evaluation))
        if evaluation.sprt["verdict"] != UNDECIDED:
            notes.append("Stopping early skews the win rate; quote one from a fixed --matches.")
    return "\n".join([*lines, *([""] if notes else []), *map(printable, notes)])


def _team_table(title: str, tallies: list[TeamTally], whole: Evaluation) -> list[str]:
    """Return the lines of a table by team. A single team's would only repeat the whole."""
    if len(tallies) < 2:
        return []
    rows = [_row(tally.team, tally, whole) for tally in tallies[:_MAX_TEAMS]]
    table = as_text([title, *list(rows[0])[1:]], [list(row.values()) for row in rows])
    more = len(tallies) - _MAX_TEAMS
    return ["", table, *[f"and {more:,} more in --json"] * (more > 0)]


def _row(label: str, tally: Tally, whole: Evaluation) -> dict[str, str]:
    """Return the cells by their column, without the columns that the evaluation has no use for."""
    winners = whole.win_rate is not None or whole.interval is not None
    counts = ["matches", *["wins", "draws", "losses"] * winners, "errors"]
    counts += [key for key in ("forfeits", "opponent_forfeits") if getattr(whole, key)]
    row = {"": label} | {key.replace("_", " "): f"{getattr(tally, key):,}" for key in counts}
    if winners:
        row |= {"win rate": percent(tally.win_rate), "interval": span(tally.interval)}
    return row | {"return": number(tally.mean_return)}


def _wrapped(title: str, values: Mapping[str, float | None]) -> list[str]:
    """Return lines of "name value" that break only between entries."""
    lines = [f"{title}:"]
    entries = [f" {name} {number(value)}," for name, value in values.items()]
    if (more := len(entries) - _MAX_ENTRIES) > 0:
        entries[_MAX_ENTRIES:] = [f" and {more:,} more in --json"]
    for entry in entries:
        if len(lines[-1]) + len(entry) > _WIDTH:
            lines.append(" ")
        lines[-1] += entry
    return [*lines[:-1], lines[-1].removesuffix(",")] if values else []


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
