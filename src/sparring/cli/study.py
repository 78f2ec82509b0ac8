"""`sparring study`."""

import contextlib
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from sparring.cli.common import AllowChanges, Json, Ray, Trust, print_json
from sparring.cli.train import TensorBoard, Wandb
from sparring.display.tables import as_text, printable
from sparring.reporting.progress import progress
from sparring.workflows.study import study
from sparring.workflows.study.results import Stopped, Study


def command(
    file: Annotated[str, typer.Argument(metavar="FILE.toml", help="The grid and its schedule.")],
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The study's folder.  [default: runs/FILE]")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Runs at once.  [default: one for each core]")
    ] = None,
    ray: Ray = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and list the runs, and write nothing.")
    ] = False,
    videos: Annotated[
        bool | None,
        typer.Option(help="Draw the kept replays as MP4.  [default: only with --finaldata]"),
    ] = None,
    finaldata: Annotated[
        bool, typer.Option("--finaldata", help="Export an EvoMan study to DIR/FinalData.")
    ] = False,
    tensorboard: TensorBoard = False,
    wandb: Wandb = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Train again the cells whose inputs have changed.")
    ] = False,
    allow_changes: AllowChanges = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Train a grid of games, learners, settings and seeds. Run again, it does what is missing."""
    stop = None
    try:
        with stages_progress() as on_progress, contextlib.redirect_stdout(sys.stderr):
            result = study(
                file,
                out=out,
                workers=workers,
                ray=ray,
                dry_run=dry_run,
                videos=videos,
                finaldata=finaldata,
                tensorboard=tensorboard,
                wandb=wandb,
                fresh=fresh,
                allow_changes=allow_changes,
                trust=trust,
                on_progress=on_progress,
            )
    except Stopped as stopped:
        result, stop = stopped.study, str(stopped)
    if as_json:
        print_json(result.as_json())
    else:
        print(_listing(result) if dry_run else _summary(result, finaldata))
    if stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(130)
    if result.failed and not dry_run:
        raise typer.Exit(1)


@contextlib.contextmanager
def stages_progress() -> Iterator[Callable[[str, float, int], None]]:
    """Yield an `on_progress` that shows a bar for each stage of the work in turn."""
    bars: dict[str, Any] = {}
    with contextlib.ExitStack() as stack:

        def show(unit: str, done: float, total: int) -> None:
            if unit not in bars:
                stack.close()
                bars[unit] = stack.enter_context(progress(unit))
            bars[unit](round(done, 1), total)

        yield show


def _listing(study: Study) -> str:
    header = (*study.runs[0].factors, "seed", "status", "folder")
    rows = [(*run.labels, run.seed, run.status, run.run) for run in study.runs]
    left = len(study.runs) - study.finished
    more = " Further seeds follow until the study is stopped." * study.until_stopped
    count = f"{left:,} of {len(study.runs):,} runs are still to do.{more}"
    return f"{as_text(header, rows, left=len(header))}\n\n{count}"


def _summary(study: Study, finaldata: bool) -> str:
    lines = [as_text(*study.summary()[1:]), ""]
    lines += [printable(f"Failed: {run.run}: {run.error}") for run in study.runs if run.error]
    lines.append(
        f"{study.finished:,} of {len(study.runs):,} runs are finished, {study.trained:,} just now."
        + " The same command tries the failed ones again." * bool(study.failed)
    )
    if finaldata:
        lines.append(printable(f"Exported to {Path(study.study, 'FinalData')}"))
    if study.finished:
        report = f"sparring report {shlex.quote(study.study)} --out report.html"
        lines.append(printable(f"For curves and intervals: {report}"))
    return "\n".join(lines)
