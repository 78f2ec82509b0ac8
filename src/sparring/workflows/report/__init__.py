"""A report on runs, studies, tournaments, leagues and reward searches."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sparring.reporting.figures import COLOURS
from sparring.reporting.page import meetings, scores, search, settings
from sparring.reporting.page.blocks import Page, count
from sparring.reporting.page.groups import Group, by, group
from sparring.reporting.page.learning import Curves
from sparring.reporting.page.plots import LINES, spoken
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
from sparring.reporting.tables import printable
from sparring.storage.study import FINISHED, StudyFolder
from sparring.support.errors import InputError, unknown
from sparring.support.names import whole_number
from sparring.support.privacy import publishable
from sparring.support.trust import takes_trust
from sparring.workflows.report.sources import LEAGUE, RUN, SEARCH, STUDY, TOURNAMENT, Source, find
from sparring.workflows.report.videos import MAX_VIDEOS, add_videos

MAX_LINES = 12  # Of findings, and of warnings.
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Report(os.PathLike[str]):
    """A written report. It also stands for its page."""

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
    trust: bool = False,
) -> Report:
    """Write one page on `folders` to `out`, with its plots and tables in a folder beside it.

    `metrics` are what setups are ranked and plotted by: `win_rate`, `mean_return` or any of the
    game's own figures; by default the first two. `videos` is the most that the page holds.
    An earlier report is replaced, and nothing else is. `trust` lets a video import the code that
    somebody else's folder names.
    """
    videos = whole_number("videos", videos, 0, MAX_VIDEOS)
    sources = find([folders] if isinstance(folders, str | os.PathLike) else folders)
    destination, page = Destination(out), Page()
    faults: dict[Source, InputError] = {}
    studies, runs = _read_runs(sources, faults)
    groups = group(runs)
    chosen = _metrics([metrics] if isinstance(metrics, str) else metrics, runs)
    page.title, page.scope = _title(sources), _scope(sources, runs, groups)

    looks = _looks(groups)
    settings.warn_of_runs(page, runs)
    rows = scores.add_scores(page, groups, chosen, looks)
    if groups:
        if not rows:
            page.findings += _so_far(runs, chosen[0])
        Curves(page, groups, looks).add(chosen)
    _add_others(page, sources, {run.folder: run for run in runs}, faults)
    _require_one_whole(sources, runs, faults)
    page.warnings[:0] = [f"{source.name}: {error}" for source, error in faults.items()]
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

    destination.write(render(page, destination.folder.name), page.files)
    return Report(
        out=str(destination.page),
        files=[str(destination.folder / name) for name in sorted(page.files)],
        findings=findings,
        warnings=warnings,
        scores=[dict(zip(scores.COLUMNS, map(_finite, row), strict=True)) for row in rows],
    )


def _read_runs(
    sources: Sequence[Source], faults: dict[Source, InputError]
) -> tuple[dict[str, str], list[RunRecord]]:
    """Return the text of each study's file, and all runs. One that is named twice counts once."""
    studies, runs = {}, dict[Path, RunRecord]()
    for source in (source for source in sources if source.kind == STUDY):
        study = StudyFolder(source.folder)
        try:
            runs |= {run.folder.resolve(): run for run in read_study(study, source.name)}
            studies[source.name] = study.listing().source
        except InputError as error:
            faults[source] = error
    for source in sources:
        if source.kind in (RUN, LEAGUE) and source.folder.resolve() not in runs:
            runs[source.folder.resolve()] = read_run(source.folder, source.name)
    return studies, list(runs.values())


def _add_others(
    page: Page,
    sources: Sequence[Source],
    runs: dict[Path, RunRecord],
    faults: dict[Source, InputError],
) -> None:
    kinds = Counter(source.kind for source in sources)
    for source in sources:
        title = source.kind.capitalize() + f" {source.name}" * (kinds[source.kind] > 1)
        told = len(page.findings)
        try:
            if source.kind == LEAGUE and source.folder in runs:
                meetings.add_league(page, runs[source.folder], title)
            elif source.kind == TOURNAMENT:
                meetings.add_tournament(page, source.folder, source.name, title)
            elif source.kind == SEARCH:
                search.add_search(page, source.folder, source.name, title)
        except InputError as error:
            faults[source], page.findings[told:] = error, []
        if len(sources) > 1 and page.findings[told:]:
            page.findings[told] = f"{source.name}: {page.findings[told]}"


def _require_one_whole(
    sources: Sequence[Source], runs: Sequence[RunRecord], faults: dict[Source, InputError]
) -> None:
    """A damaged folder is named and left out, but a page needs something to show."""
    damaged = {run.folder: InputError(run.error) for run in runs if run.status == DAMAGED}
    errors = [faults.get(source) or damaged.get(source.folder) for source in sources]
    if errors[0] and all(errors):
        raise errors[0]


def _metrics(asked: Sequence[str], runs: Sequence[RunRecord]) -> list[str]:
    evaluated = [run for run in runs if run.task]
    if not asked:
        decided = any(
            (run.evaluations["wins"] + run.evaluations["losses"]).any() for run in evaluated
        )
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


def _looks(groups: Sequence[Group]) -> dict[Group, int]:
    """Give a setup one colour throughout, or if there are too many, one within its plot."""
    setups = list(dict.fromkeys(group.setup for group in groups))
    if len(setups) <= len(COLOURS):
        return {group: setups.index(group.setup) for group in groups}
    games = by(groups, lambda group: group.game).values()
    return {group: place % LINES for own in games for place, group in enumerate(own)}


def _so_far(runs: Sequence[RunRecord], metric: str) -> list[str]:
    if not (evaluated := [run for run in runs if math.isfinite(run.final(metric))]):
        return []
    run = max(evaluated, key=lambda run: run.step)
    return [
        f"There is no final score yet. At step {run.final('step'):,.0f}, {run.name} had a "
        f"{spoken(metric)} of {scores.shown(metric, run.final(metric))}."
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
    names = [source.name for source in sources]
    scope = [", ".join(names[:4]) + (f" and {len(names) - 4:,} more" if names[4:] else "")]
    if len(runs) > 1:
        games, setups = ({getattr(group, key) for group in groups} for key in ("game", "setup"))
        finished = sum(run.status == FINISHED for run in runs)
        scope += [
            count(len(games), "game"),
            count(len(setups), "setup"),
            count(finished, "finished run"),
        ]
    if runs:
        scope.append(f"{count(sum(run.step for run in runs), 'training step')}")
    return scope


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
