"""A study: a grid of training runs, described by one file and kept in one folder."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.interop import finaldata as layout
from sparring.parallel.pool import capacity, count_workers
from sparring.reporting.folders import output_folder
from sparring.reporting.live import Dashboards
from sparring.storage.run import LOCK, lock
from sparring.storage.study import FINISHED, StudyFolder
from sparring.support.errors import InputError
from sparring.support.files import PARTIAL
from sparring.support.mirror import working_in
from sparring.support.trust import storing, takes_trust
from sparring.training.process import termination_interrupts
from sparring.workflows.study import cells
from sparring.workflows.study.file import read_study
from sparring.workflows.study.grid import Recipe, recipes
from sparring.workflows.study.results import RunResult, Stopped, Study
from sparring.workflows.study.runner import OnProgress, StudyRunner


@takes_trust
def study(
    file: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    dry_run: bool = False,
    videos: bool | None = None,
    finaldata: bool = False,
    tensorboard: bool = False,
    wandb: str | None = None,
    fresh: bool = False,
    allow_changes: bool = False,
    trust: bool = False,
    on_progress: OnProgress | None = None,
) -> Study:
    """Carry out those runs of the study in `file` that the folder `out` does not hold yet.

    A dictionary with the file's keys does as well, and its `algo` may be a learner's class.
    `out` is by default runs/ and the file's name. `workers` runs train at once, by default one for
    each core here or, with `ray`, on the cluster at that address. A failed run is noted in the
    result, and the others go on. `dry_run` checks and lists the runs, and writes nothing.

    `videos` draws the scheduled replays as MP4, after training. `finaldata` exports an EvoMan
    study, by default with its videos. `tensorboard` and `wandb` are as for `train`. `on_progress`
    is told whether "runs" or "videos" are being made, how many are done, and of how many.

    A cell whose game, players or files have changed is refused. `fresh` trains it again, and
    `allow_changes` keeps its runs and goes on. `trust` is as for `resume`.
    """
    asked, dashboards = read_study(file), Dashboards(tensorboard, wandb)
    shown = output_folder(Path("runs", asked.name) if out is None else out)
    assert shown
    folder, tell = StudyFolder(shown.absolute()), on_progress or (lambda *_: None)
    _check_folder(StudyFolder(shown))
    dashboards.check()
    if fresh and allow_changes:
        raise InputError(
            "--fresh trains a changed cell again, and --allow-changes keeps it; choose one."
        )
    # Paths in the file lead from where it lies.
    with working_in(asked.folder):
        try:
            with contextlib.nullcontext() if dry_run else storing():
                grid = recipes(asked)
            if finaldata:
                layout.check([_entry(recipe) for recipe in grid])
            _check_videos(grid, videos, finaldata)
        except InputError as error:
            raise InputError(f"{asked.title}: {error}") from error
        runner = StudyRunner(asked, cells.place(grid, folder, fresh, allow_changes), folder)
        runner.check()
        if dry_run:
            return _result(runner, shown)
        workers = count_workers(workers, ray, default=capacity())
        with lock(folder.folder), termination_interrupts():
            try:
                try:
                    runner.train(workers, ray, dashboards, tell)
                    if finaldata:  # Its tables do not wait for the videos.
                        _export(runner)
                    if finaldata if videos is None else videos:
                        runner.draw(workers, ray, tell)
                finally:
                    if finaldata:
                        _export(runner)
            except KeyboardInterrupt:
                raise Stopped(_result(runner, shown)) from None
            return _result(runner, shown)


def _check_folder(folder: StudyFolder) -> None:
    path = folder.folder
    if folder.exists():
        folder.listing()
    elif path.is_dir():
        own = (LOCK, layout.NAME)
        strangers = [p for p in path.iterdir() if p.name not in own and p.suffix != PARTIAL]
        # A study whose listing was removed is known by its runs.
        if strangers and not (folder.others([]) or folder.cells()):
            raise InputError(
                f"{path} is neither a study nor an empty folder; choose another --out."
            )


def _check_videos(grid: list[Recipe], videos: bool | None, finaldata: bool) -> None:
    games = {recipe.evaluation_game for recipe in grid if recipe.expected["video_every"]}
    if videos and not games:
        raise InputError("No videos are scheduled. Set video_every below [settings].")
    if games and (finaldata if videos is None else videos):
        from sparring.reporting.video import check_video

        for game in games:
            check_video(game)


def _entry(recipe: Recipe) -> layout.Entry:
    arguments = recipe.arguments
    return layout.Entry(
        arguments["game"], recipe.request["algo"], recipe.expected, recipe.cell.factors
    )


def _export(runner: StudyRunner) -> None:
    runs = [(_entry(recipe), run) for recipe, run in runner.runs() if run.status == FINISHED]
    layout.export(runner.folder.folder / layout.NAME, runs)


def _result(runner: StudyRunner, shown: Path) -> Study:
    root = runner.folder.folder
    return Study(
        study=str(shown),
        runs=[RunResult.of(r, shown / r.folder.relative_to(root)) for _, r in runner.runs()],
        trained=runner.trained,
        until_stopped=runner.file.seeds is None,
    )
