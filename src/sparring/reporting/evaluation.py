"""An evaluation in words."""

import math
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from sparring.display.tables import as_text, number, percent, printable, span
from sparring.evaluation.sequential import BETTER, NOT_BETTER, UNDECIDED
from sparring.evaluation.summary import Evaluation, Tally, describe_failures

_WIDTH, _MAX_ENTRIES, _MAX_GROUPS, _MAX_LOST = 100, 24, 50, 12


def print_evaluation(evaluation: Evaluation) -> None:
    """Print the result to standard output."""
    print(format_evaluation(evaluation))


def print_lost(evaluation: Evaluation, seat: object) -> None:
    """Print which matches were lost, and how to watch one. `seat` is as it was asked for."""
    if not (lost := evaluation.as_json()["lost"][:_MAX_LOST]):  # There may be millions in all.
        return
    words = ["sparring", "watch", evaluation.game, *evaluation.players]
    words += ["--seed", str(evaluation.seed), *([] if seat is None else ["--seat", str(seat)])]
    command = shlex.join([*words, "--match", str(lost[0]), "--out", "lost.html"])
    more = f" and {evaluation.losses - len(lost):,} more" * (evaluation.losses > len(lost))
    print(f"\nLost matches: {', '.join(map(str, lost))}{more}. To see why:")
    print(printable(command))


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
    groups: dict[str, list[tuple[str, Tally]]] = {
        "against": [(tally.opponent, tally) for tally in evaluation.by_opponent],
        "with the team": [(tally.team, tally) for tally in evaluation.by_team],
        "against the team": [(tally.team, tally) for tally in evaluation.by_opponent_team],
    }
    for heading, group in groups.items():
        lines += _group_table(heading, group, evaluation)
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


def _group_table(title: str, tallies: list[tuple[str, Tally]], whole: Evaluation) -> list[str]:
    """Return the lines of a table by team or opponent. A single row would only repeat the whole."""
    if len(tallies) < 2:
        return []
    rows = [_row(name, tally, whole) for name, tally in tallies[:_MAX_GROUPS]]
    table = as_text([title, *list(rows[0])[1:]], [list(row.values()) for row in rows])
    more = len(tallies) - _MAX_GROUPS
    return ["", table, *[f"and {more:,} more in --json"] * (more > 0)]


def _row(label: str, tally: Tally, whole: Evaluation) -> dict[str, str]:
    """Return the cells by their column, without the columns that the evaluation has no use for."""
    winners = whole.win_rate is not None or whole.interval is not None
    counts = ["matches", *["wins", "draws", "losses"] * winners, "errors"]
    counts += [key for key in ("forfeits", "opponent_forfeits") if getattr(whole, key)]
    row = {"": label} | {key.replace("_", " "): f"{getattr(tally, key):,}" for key in counts}
    if winners:
        row |= {"win rate": percent(tally.win_rate), "interval": span(tally.interval)}
    row["return"] = number(tally.mean_return)
    ours, theirs = whole.mean_return, whole.opponent_return
    if ours is not None and theirs is not None and not math.isclose(ours, -theirs, abs_tol=1e-9):
        row["opponent's return"] = number(tally.opponent_return)
    return row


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
