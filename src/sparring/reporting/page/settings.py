"""Every run with its state, and the exact settings and versions."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sparring.display.tables import count, first_few, number, percent
from sparring.reporting.page.blocks import Block, Code, Details, KeyValues, Page, Table, Text
from sparring.reporting.page.groups import Group, group_by, settings_of
from sparring.reporting.page.reading import as_typed
from sparring.reporting.page.runs import DAMAGED, MEAN_RETURN, WIN_RATE, RunRecord
from sparring.storage.study import FAILED, FINISHED, UNFINISHED, WAITING
from sparring.support.privacy import toml_without_secrets

_STATES = {
    FAILED: "failed",
    DAMAGED: "damaged",
    UNFINISHED: "under way or stopped",
    WAITING: "not begun",
}
_ERRORS = "Some matches of the last evaluation ended in an error, and are in no score."
_REWARDS = 20  # Shown with their code.


def settings_list(page: Page, name: str, values: Mapping[str, Any]) -> KeyValues:
    texts = {str(key): as_typed(value) for key, value in values.items()}
    return KeyValues(texts, page.csv(f"{name} settings", ("setting", "value"), _csv_pairs(texts)))


def warn_of_runs(page: Page, runs: Sequence[RunRecord]) -> None:
    states, warn = Counter(run.status for run in runs), page.warnings.append
    if len(runs) == 1 and not runs[0].planned and states[UNFINISHED]:
        warn(
            f"{runs[0].name} is unfinished, at step {runs[0].step:,}. "
            f"If it has stopped, go on with: sparring resume {shlex.quote(runs[0].name)}"
        )
    elif states[FINISHED] < len(runs):
        counts = [f"{states[key]:,} {text}" for key, text in _STATES.items() if states[key]]
        bias = " If weak runs fail more often, the scores are too high." if states[FAILED] else ""
        warn(
            f"{states[FINISHED]:,} of {count(len(runs), 'run')} finished ({', '.join(counts)}). "
            f"Final scores leave the others out, and curves show them as far as they came.{bias}"
        )
    failed = [(run.name, run.error[:400]) for run in runs if run.error and run.status == FAILED]
    warn_once(page, failed)
    page.warnings += [f"{r.name}: {r.error[:600]}" for r in runs if r.error and r.status != FAILED]
    warnings = [
        (run.name, _ERRORS) for run in runs if run.task and run.final("errors") and not run.error
    ]
    warnings += [
        (run.name, f"It went on after this changed: {'; '.join(run.changed_midway)}.")
        for run in runs
        if run.changed_midway
    ]
    warnings += [(run.name, text) for run in runs for text in run.last.get("warnings", ())]
    warn_once(page, warnings)
    if len({str(run.config["versions"].get("sparring")) for run in runs if run.config}) > 1:
        warn("The runs were made by different versions of sparring.")


def warn_once(page: Page, warnings: Sequence[tuple[str, str]]) -> None:
    """Warn of each kind of (name, text) once. Texts that differ only in numbers are one kind."""
    for own in group_by(warnings, lambda warning: re.sub(r"[\d,]+", "", warning[1])).values():
        page.warnings.append(f"{first_few([name for name, _ in own], 1)}: {own[0][1]}")


def add_runs(
    page: Page, runs: Sequence[RunRecord], groups: Sequence[Group], studies: Mapping[str, str]
) -> None:
    """Add the section. `studies` has the text of each study's file, by its name."""
    group_of = {run: (group.game, group.setup) for group in groups for run in group.runs}
    _write_evaluations(page, group_of)
    title = "The run" if len(runs) == 1 else f"All {len(runs):,} runs"
    blocks: list[Block] = [Details(title, [_runs(page, runs, group_of)])]
    blocks += [
        Details(f"Study file: {name}", [Code(toml_without_secrets(text), "toml")])
        for name, text in studies.items()
    ]
    if group_of:
        rewards = {settings_of(r).get("reward"): r.config.get("reward_source") for r in group_of}
        sources = [(name, str(source)) for name, source in rewards.items() if source][:_REWARDS]
        blocks += [Details(f"Reward: {name}", [Code(text, "python")]) for name, text in sources]
        blocks += [*_settings(page, groups), Text("Versions", "heading"), _versions(page, group_of)]
    page.section("Runs and settings", *blocks)


def _runs(
    page: Page, runs: Sequence[RunRecord], group_of: Mapping[RunRecord, tuple[str, str]]
) -> Table:
    stats = dict.fromkeys(name for run in runs for name in run.stats)
    metrics = ("matches", WIN_RATE, "low", "high", MEAN_RETURN, *stats)
    header = ("run", "game", "setup", "factors", "seed", "status", "error", "steps", "seconds")
    rows, cells = [], []
    for run in runs:
        game, setup = group_of.get(run, ("", ""))
        finals = [run.final(name) if run.status == FINISHED else None for name in metrics]
        state = (run.seed, run.status, run.error, run.step, run.seconds)
        rows.append([run.name, game, setup, run.factors, *state, *finals])
        scores = (percent(finals[1]), number(finals[4]))
        progress = (str(run.seed), run.status, f"{run.step:,}", f"{run.seconds:,.1f}")
        cells.append([run.factors or run.name, *progress, *scores, (run.error or "")[:300]])
    titles = ("run", "seed", "status", "steps", "seconds", "win rate", "mean return", "error")
    width = 8 if any(run.error for run in runs) else 7
    cells.sort(key=lambda row: not row[-1])  # Failures first, so that no limit hides one.
    file = page.csv("runs", (*header, *metrics), rows)
    return Table(titles[:width], [row[:width] for row in cells], file, (0, 2, 7))


def _write_evaluations(page: Page, group_of: Mapping[RunRecord, tuple[str, str]]) -> None:
    names = list(dict.fromkeys(name for run in group_of for name in run.evaluations))

    def rows() -> Iterator[list[Any]]:
        for run, group in group_of.items():
            blank = [None] * len(run.evaluations.get("step", ()))
            own = (run.evaluations[n].tolist() if n in run.evaluations else blank for n in names)
            for values in zip(*own, strict=True):
                yield [run.name, *group, run.seed, *values]

    page.csv("evaluations", ("run", "game", "setup", "seed", *names), rows())


def _settings(page: Page, groups: Sequence[Group]) -> list[Block]:
    settings = {run: settings_of(run) for group in groups for run in group.runs}
    rows = ([run.name, *pair] for run, own in settings.items() for pair in _csv_pairs(own))
    file = page.csv("settings", ("run", "setting", "value"), rows)
    keys = dict.fromkeys(key for own in settings.values() for key in own)
    values = {key: {own.get(key) for own in settings.values()} for key in keys}
    shared = {key: str(next(iter(own))) for key, own in values.items() if len(own) == 1}
    varied = [key for key in keys if key not in shared]
    if len(settings) == 1:
        shared["seed"] = str(groups[0].runs[0].seed)
    blocks: list[Block] = []
    if varied:
        texts = {run: tuple(own.get(key, "-") for key in varied) for run, own in settings.items()}
        cells = [[g.setup, *row] for g in groups for row in dict.fromkeys(texts[r] for r in g.runs)]
        table = Table(("setup", *varied), cells, file, range(len(varied) + 1))
        blocks.append(Details("Settings that differ", [table]))
    heading = "Settings" if len(settings) == 1 else "Settings of every run"
    return [*blocks, Text(heading, "heading"), KeyValues(shared, file)]


def _versions(page: Page, runs: Iterable[RunRecord]) -> KeyValues:
    rows, found = [], defaultdict(list)
    for run in runs:
        game = ("game", run.config.get("game_version"))
        for name, version in (*run.config["versions"].items(), game):
            rows.append([run.name, name, str(version)])
            found[name].append(str(version))
    texts = {name: ", ".join(dict.fromkeys(versions)) for name, versions in found.items()}
    return KeyValues(texts, page.csv("versions", ("run", "of", "version"), rows))


def _csv_pairs(texts: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    """Yield the pairs, with negative numbers as floats: `as_csv` would escape them as text."""
    for key, text in texts.items():
        try:
            yield key, float(text) if text.startswith("-") else text
        except ValueError:
            yield key, text
