"""A reward search's result as text."""

import shlex
from collections.abc import Mapping
from typing import Any

from sparring.display.tables import as_text, percent, printable, span

_VERDICTS = {
    "better": "The reward helps.",
    "worse": "The reward does harm.",
    "unclear": "No gain is shown: the difference may be luck.",
}
_MAX_ERROR = 90  # Characters shown of an error. The search's folder has all of it.


def format_search(result: Mapping[str, Any]) -> str:
    live = result["method"] == "live"
    header = ["reward", *["live agent"] * live, "win rate", "interval"]
    rows = [{"name": "baseline", **result["baseline"]}, *result["candidates"]]
    cells = [
        [
            row["name"],
            *[percent(row.get("live_win_rate"))] * live,
            percent(row["win_rate"]),
            span(row["interval"]),
        ]
        for row in rows
    ]
    notes = ["", *map(_note, rows)]
    table = as_text(header, cells).split("\n")
    lines = [
        f"{result['method']} search on {result['game']}: {result['algo']}, {result['steps']:,} "
        f"steps an agent, {result['tokens']:,} tokens. Run: {result['run']}",
        "",
        *(f"{line}  {note}".rstrip() for line, note in zip(table, notes, strict=True)),
        "",
    ]
    if live:
        lines.append(f"The live agent ended at {percent(result['live']['win_rate'])}.")
    return "\n".join(map(printable, [*lines, *_conclusion(result)]))


def _note(row: Mapping[str, Any]) -> str:
    if error := row.get("error"):
        return error if len(error) <= _MAX_ERROR else f"{error[:_MAX_ERROR]}..."
    return f"the same code as {row['same_as']}" if row.get("same_as") else ""


def _conclusion(result: Mapping[str, Any]) -> list[str]:
    if not (best := result["best"]):
        return ["The model wrote no reward that could be trained on. Try a larger model."]
    check, advice = (result["confirmation"], "It did worse than no reward, so train without one.")
    if best["file"] and check and check["verdict"] == "better":
        advice = f"Train on it with --reward {shlex.quote(best['file'])}"
    elif best["file"]:
        advice = f"It is in {best['file']}, but is not shown to help."
    return [f"Best: {best['name']}. {advice}", *confirmation_lines(check), *change_lines(result)]


def change_lines(result: Mapping[str, Any]) -> list[str]:
    return [
        f"Its scores may not compare, as this changed midway: {'; '.join(changed)}."
        for changed in result.get("changes", ())
    ]


def confirmation_lines(check: Mapping[str, Any] | None) -> list[str]:
    """Return what training the winner again on new seeds has shown."""
    if not check:
        return ["It was not trained again on new seeds, so its lead may be luck."]
    if check["error"]:
        return [f"On a new seed it failed: {check['error']}."]
    shaped, plain = (", ".join(map(percent, check[side])) for side in ("best", "baseline"))
    gain = f"Gain: {check['gain'] * 100:+.1f} points"
    if check["interval"]:
        gain += " (95% interval {:+.1f} to {:+.1f})".format(*(x * 100 for x in check["interval"]))
    won = f"On new seeds it won {shaped}, and the baseline {plain}."
    return [won, f"{gain}. {_VERDICTS[check['verdict']]}"]
