"""Every run with its state, and the exact settings and versions."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sparring.reporting.page.blocks import (
    Block,
    Code,
    Fold,
    Page,
    Pairs,
    Table,
    Text,
    count,
    one_of,
)
from sparring.reporting.page.groups import Group, by, settings_of
from sparring.reporting.page.reading import plain
from sparring.reporting.page.runs import DAMAGED, MEAN_RETURN, WIN_RATE, RunRecord
from sparring.reporting.tables import number, percent
from sparring.storage.study import FAILED, FINISHED, UNFINISHED, WAITING
from sparring.support.privacy import toml_without_secrets

_STATES = {
    FAILED: "failed",
    DAMAGED: "damaged",
    UNFINISHED: "under way or stopped",
    WAITING: "not begun",
}
_ERRORS = "Some matches of the last evaluation ended in an error, and are in no score."
_REWARDS = 20


def settings_list(page: Page, name: str, values: Mapping[str, Any]) -> Pairs:
    texts = {str(key): plain(value) for key, value in values.items()}
    return Pairs(texts, page.csv(f"{name} settings", ("setting", "value"), _typed(texts)))


def warn_of_runs(page: Page, runs: Sequence[RunRecord]) -> None:
    states, warn = Counter(run.status for run in runs), page.warnings.append
    if len(runs) == 1 and not runs[0].planned and states[UNFINISHED]:
        warn(
            f"{runs[0].name} is unfinished, at step {runs[0].step:,}. "
            f"If it has stopped, go on with: sparring resume {shlex.quote(runs[0].name)}"
        )
    elif states[FINISHED] < len(runs):
        counts = ", ".join(
            f"{states[key]:,} {text}" for key, text in _STATES.items() if states[key]
        )
        bias = " If weak runs fail more often, that flatters the scores." if states[FAILED] else ""
        warn(
            f"{states[FINISHED]:,} of {count(len(runs), 'run')} finished ({counts}). Final scores "
            f"leave the others out, and curves show them as far as they came.{bias}"
        )
    failed = [(run.name, run.error[:400]) for run in runs if run.error and run.status == FAILED]
    warn_once(page, failed)
    page.warnings += [f"{r.name}: {r.error[:600]}" for r in runs if r.error and r.status != FAILED]
    troubles = [
        (run.name, _ERRORS) for run in runs if run.task and run.final("errors") and not run.error
    ]
    troubles += [
        (run.name, f"It went on after this changed: {'; '.join(run.changed_midway)}.")
        for run in runs
        if run.changed_midway
    ]
    troubles += [(run.name, text) for run in runs for text in run.last.get("warnings", ())]
    warn_once(page, troubles)
    if len({str(run.plan["versions"].get("sparring")) for run in runs if run.plan}) > 1:
        warn("The runs were made by different versions of sparring.")


def warn_once(page: Page, troubles: Sequence[tuple[str, str]]) -> None:
    """Warn of each kind of (name, text) once. Texts that differ only in numbers are one kind."""
    for own in by(troubles, lambda trouble: re.sub(r"[\d,]+", "", trouble[1])).values():
        page.warnings.append(f"{one_of([name for name, _ in own])}: {own[0][1]}")


def add_runs(
    page: Page, runs: Sequence[RunRecord], groups: Sequence[Group], studies: Mapping[str, str]
) -> None:
    """`studies` has the text of each study's file."""
    homes = {run: (group.game, group.setup) for group in groups for run in group.runs}
    _write_evaluations(page, homes)
    title = "The run" if len(runs) == 1 else f"All {len(runs):,} runs"
    blocks: list[Block] = [Fold(title, [_runs(page, runs, homes)])]
    blocks += [
        Fold(f"Study file: {name}", [Code(toml_without_secrets(text), "toml")])
        for name, text in studies.items()
    ]
    if homes:
        rewards = {settings_of(run).get("reward"): run.plan.get("reward_source") for run in homes}
        sources = [(name, str(source)) for name, source in rewards.items() if source][:_REWARDS]
        blocks += [Fold(f"Reward: {name}", [Code(text, "python")]) for name, text in sources]
        blocks += [*_settings(page, groups), Text("Versions", "heading"), _versions(page, homes)]
    page.section("Runs and settings", *blocks)


def _runs(
    page: Page, runs: Sequence[RunRecord], homes: Mapping[RunRecord, tuple[str, str]]
) -> Table:
    stats = dict.fromkeys(name for run in runs for name in run.stats)
    figures = ("matches", WIN_RATE, "low", "high", MEAN_RETURN, *stats)
    header = ("run", "game", "setup", "factors", "seed", "status", "error", "steps", "seconds")
    rows, cells = [], []
    for run in runs:
        game, setup = homes.get(run, ("", ""))
        finals = [run.final(name) if run.status == FINISHED else None for name in figures]
        state = (run.seed, run.status, run.error, run.step, run.seconds)
        rows.append([run.name, game, setup, run.factors, *state, *finals])
        scores = (percent(finals[1]), number(finals[4]))
        progress = (str(run.seed), run.status, f"{run.step:,}", f"{run.seconds:,.1f}")
        cells.append([run.factors or run.name, *progress, *scores, (run.error or "")[:300]])
    titles = ("run", "seed", "status", "steps", "seconds", "win rate", "mean return", "error")
    width = 8 if any(run.error for run in runs) else 7
    cells.sort(key=lambda row: not row[-1])  # Failures first, so that no limit hides one.
    file = page.csv("runs", (*header, *figures), rows)
    return Table(titles[:width], [row[:width] for row in cells], file, (0, 2, 7))


def _write_evaluations(page: Page, homes: Mapping[RunRecord, tuple[str, str]]) -> None:
    names = list(dict.fromkeys(name for run in homes for name in run.evaluations))

    def rows() -> Iterator[list[Any]]:
        for run, home in homes.items():
            blank = [None] * len(run.evaluations.get("step", ()))
            own = (run.evaluations[n].tolist() if n in run.evaluations else blank for n in names)
            for values in zip(*own, strict=True):
                yield [run.name, *home, run.seed, *values]

    page.csv("evaluations", ("run", "game", "setup", "seed", *names), rows())


def _settings(page: Page, groups: Sequence[Group]) -> list[Block]:
    asked = {run: settings_of(run) for group in groups for run in group.runs}
    rows = ([run.name, *pair] for run, own in asked.items() for pair in _typed(own))
    file = page.csv("settings", ("run", "setting", "value"), rows)
    keys = dict.fromkeys(key for own in asked.values() for key in own)
    values = {key: {own.get(key) for own in asked.values()} for key in keys}
    shared = {key: str(next(iter(own))) for key, own in values.items() if len(own) == 1}
    varied = [key for key in keys if key not in shared]
    if len(asked) == 1:
        shared["seed"] = str(groups[0].runs[0].seed)
    blocks: list[Block] = []
    if varied:
        cells = [
            [group.setup, *row]
            for group in groups
            for row in dict.fromkeys(
                tuple(asked[r].get(k, "-") for k in varied) for r in group.runs
            )
        ]
        table = Table(("setup", *varied), cells, file, range(len(varied) + 1))
        blocks.append(Fold("Settings that differ", [table]))
    heading = "Settings" if len(asked) == 1 else "Settings of every run"
    return [*blocks, Text(heading, "heading"), Pairs(shared, file)]


def _versions(page: Page, homes: Mapping[RunRecord, Any]) -> Pairs:
    rows = [
        [run.name, str(name), str(version)]
        for run in homes
        for name, version in (*run.plan["versions"].items(), ("game", run.plan.get("game_version")))
    ]
    found = {
        name: ", ".join(dict.fromkeys(row[2] for row in own))
        for name, own in by(rows, lambda row: row[1]).items()
    }
    return Pairs(found, page.csv("versions", ("run", "of", "version"), rows))


def _typed(texts: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    """Yield the pairs with negative numbers as numbers: in a CSV, such text is guarded."""
    for key, text in texts.items():
        try:
            yield key, float(text) if text.startswith("-") else text
        except ValueError:
            yield key, text
