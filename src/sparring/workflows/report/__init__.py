"""A report on runs, studies, tournaments, leagues and reward searches."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sparring.display.figures import COLOURS
from sparring.display.plots import MAX_CURVES, metric_label
from sparring.display.tables import count, first_few, printable
from sparring.reporting.page import scores, search, settings, tournaments
from sparring.reporting.page.blocks import Page
from sparring.reporting.page.groups import Group, by_game, group
from sparring.reporting.page.learning import Curves
from sparring.reporting.page.render import render
from sparring.reporting.page.runs import (
    DAMAGED,
    MEAN_RETURN,
    WIN_RATE,
    RunRecord,
    read_run,
    read_study,
)
from sparring.reporting.page.saving import Destination
from sparring.storage.study import FINISHED, StudyFolder
from sparring.support.errors import InputError, unknown
from sparring.support.names import whole_number
from sparring.support.privacy import publishable
from sparring.support.trust import takes_trust
from sparring.workflows.report.sources import LEAGUE, RUN, SEARCH, STUDY, TOURNAMENT, Source, find
from sparring.workflows.report.videos import MAX_VIDEOS, add_videos

MAX_LINES = 12  # Of findings, and of warnings, on the page.
PathLike = str | os.PathLike[str]
_Errors = dict[Source, InputError]  # Why a folder could not be read.


@dataclass(frozen=True)
class Report(os.PathLike[str]):
    """A written report. It can be used as the path of its page."""

    out: str
    files: list[str]  # The plots, tables and videos beside it.
    findings: list[str]
    warnings: list[str]
    scores: list[dict[str, Any]]  # The rows of scores.csv.

    def __fspath__(self) -> str:
        return self.out

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@takes_trust
def report(
    folders: PathLike | Sequence[PathLike],
    *,
    out: PathLike = "report.html",
    metrics: str | Sequence[str] = (),
    videos: int = 6,
    titles: bool = True,
    trust: bool = False,
) -> Report:
    """Write one page on `folders` to `out`, with its plots and tables in a folder beside it.

    `metrics` are what setups are ranked and plotted by: `win_rate`, `mean_return` or any of the
    game's statistics; by default the first two. `videos` is the most that the page holds.
    Without `titles`, plots are left for a caption to name. An earlier report is replaced, and
    nothing else is. `trust` lets a video import the code that somebody else's folder names.
    """
    videos = whole_number("videos", videos, 0, MAX_VIDEOS)
    sources = find([folders] if isinstance(folders, str | os.PathLike) else folders)
    destination, page = Destination(out), Page(titled=titles)
    errors: _Errors = {}
    studies, runs = _read_runs(sources, errors)
    groups = group(runs)
    chosen = _metrics([metrics] if isinstance(metrics, str) else metrics, runs)
    page.title, page.scope = _title(sources), _scope(sources, runs, groups)

    styles = _styles(groups)
    settings.warn_of_runs(page, runs)
    rows = scores.add_scores(page, groups, chosen, styles)
    if groups:
        if not rows:
            page.findings += _so_far(runs, chosen[0])
        Curves(page, groups, styles).add(chosen)
    _add_sections(page, sources, {run.folder: run for run in runs}, errors)
    _require_one_readable(sources, runs, errors)
    page.warnings[:0] = [f"{source.name}: {error}" for source, error in errors.items()]
    add_videos(page, groups, chosen[0], videos)
    if runs or studies:
        settings.add_runs(page, runs, groups, studies)
    page.findings = page.findings or ["Nothing has finished yet."]
    findings, warnings = (
        [printable(publishable(line)) for line in own] for own in (page.findings, page.warnings)
    )
    for kind, lines in (("finding", page.findings), ("warning", page.warnings)):
        if (more := len(lines) - MAX_LINES) > 0:
            file = page.csv(f"{kind}s", [kind], ([line] for line in lines))
            lines[MAX_LINES:] = [f"{file} has {count(more, f'more {kind}')}."]

    page.add_latex(block for _, blocks in page.sections for block in blocks)
    destination.write(render(page, destination.folder.name), page.files)
    return Report(
        out=str(destination.page),
        files=[str(destination.folder / name) for name in sorted(page.files)],
        findings=findings,
        warnings=warnings,
        scores=[dict(zip(scores.COLUMNS, map(_finite, row), strict=True)) for row in rows],
    )


def _read_runs(
    sources: Sequence[Source], errors: _Errors
) -> tuple[dict[str, str], list[RunRecord]]:
    """Return the text of each study's file, and all runs. One that is named twice counts once."""
    studies, runs = {}, dict[Path, RunRecord]()
    for source in (source for source in sources if source.kind == STUDY):
        study = StudyFolder(source.folder)
        try:
            runs |= {run.folder.resolve(): run for run in read_study(study, source.name)}
            studies[source.name] = study.listing().source
        except InputError as error:
            errors[source] = error
    for source in sources:
        if source.kind in (RUN, LEAGUE) and source.folder.resolve() not in runs:
            runs[source.folder.resolve()] = read_run(source.folder, source.name)
    return studies, list(runs.values())


def _add_sections(
    page: Page, sources: Sequence[Source], runs: dict[Path, RunRecord], errors: _Errors
) -> None:
    """Add the sections of leagues, tournaments and reward searches."""
    kinds = Counter(source.kind for source in sources)
    for source in sources:
        title = source.kind.capitalize() + f" {source.name}" * (kinds[source.kind] > 1)
        before = len(page.findings)
        try:
            if source.kind == LEAGUE and source.folder in runs:
                tournaments.add_league(page, runs[source.folder], title)
            elif source.kind == TOURNAMENT:
                tournaments.add_tournament(page, source.folder, source.name, title)
            elif source.kind == SEARCH:
                search.add_search(page, source.folder, source.name, title)
        except InputError as error:
            errors[source], page.findings[before:] = error, []
        if len(sources) > 1 and page.findings[before:]:
            page.findings[before] = f"{source.name}: {page.findings[before]}"


def _require_one_readable(
    sources: Sequence[Source], runs: Sequence[RunRecord], errors: _Errors
) -> None:
    """Raise the first folder's error if every folder is damaged."""
    damaged = {run.folder: InputError(run.error) for run in runs if run.status == DAMAGED}
    found = [errors.get(source) or damaged.get(source.folder) for source in sources]
    if found[0] and all(found):
        raise found[0]


def _metrics(asked: Sequence[str], runs: Sequence[RunRecord]) -> list[str]:
    evaluated = [run for run in runs if run.task]
    if not asked:
        decided = any(run.evaluations[key].any() for run in evaluated for key in ("wins", "losses"))
        return [WIN_RATE, MEAN_RETURN] if decided or not evaluated else [MEAN_RETURN]
    if not evaluated:
        raise InputError("A metric applies to runs and studies with evaluations; leave it out.")
    names = (WIN_RATE, MEAN_RETURN, *(name for run in evaluated for name in run.stats))
    known = {name.lower(): name for name in names}
    words = [str(word).strip().lower() for word in asked]
    for word in words:
        if word not in known:
            raise unknown("metric", word, known)
    return [known[word] for word in dict.fromkeys(words)]


def _styles(groups: Sequence[Group]) -> dict[Group, int]:
    """Give each setup one colour throughout, or if there are too many, one within each plot."""
    setups = list(dict.fromkeys(group.setup for group in groups))
    if len(setups) <= len(COLOURS):
        return {group: setups.index(group.setup) for group in groups}
    games = by_game(groups).values()
    return {group: place % MAX_CURVES for own in games for place, group in enumerate(own)}


def _so_far(runs: Sequence[RunRecord], metric: str) -> list[str]:
    if not (evaluated := [run for run in runs if math.isfinite(run.final(metric))]):
        return []
    run = max(evaluated, key=lambda run: run.step)
    return [
        f"There is no final score yet. At step {run.final('step'):,.0f}, {run.name} had a "
        f"{metric_label(metric)} of {scores.format_score(metric, run.final(metric))}."
    ]


def _title(sources: Sequence[Source]) -> str:
    if len(sources) > 1:
        kinds = Counter(source.kind for source in sources)
        *first, last = (count(number, kind) for kind, number in kinds.items())
        return f"{', '.join(first)} and {last}" if first else last
    return f"{sources[0].kind.capitalize()}: {sources[0].folder.resolve().name}"


def _scope(
    sources: Sequence[Source], runs: Sequence[RunRecord], groups: Sequence[Group]
) -> list[str]:
    scope = [first_few([source.name for source in sources], 4)]
    if len(runs) > 1:
        games, setups = ({getattr(group, key) for group in groups} for key in ("game", "setup"))
        finished = sum(run.status == FINISHED for run in runs)
        scope += [count(len(games), "game"), count(len(setups), "setup")]
        scope.append(count(finished, "finished run"))
    if runs:
        scope.append(count(sum(run.step for run in runs), "training step"))
    return scope


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
