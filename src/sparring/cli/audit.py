"""`sparring audit`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sparring.cli.common import Json, Seed, Trust, Workers, print_json
from sparring.cli.playing import playing
from sparring.display.tables import printable
from sparring.workflows.audit import audit


def command(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    player: Annotated[
        str | None,
        typer.Option(
            "--player", metavar="PLAYER", help="Your own copy of the agent, to check against it."
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="all|last|best|STEP",
            help="Which checkpoints.  [default: all; with --player, last]",
        ),
    ] = None,
    matches: Annotated[
        int | None,
        typer.Option(metavar="N", help="Matches behind each figure.  [default: up to 200]"),
    ] = None,
    seed: Seed = 0,
    workers: Workers = 1,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For the table and the plot.  [default: DIR/audit]"),
    ] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Check that a run's saved agents score what training said they did."""
    folder = out or run / "audit"
    with playing("checkpoints") as on_progress:
        result = audit(
            run,
            player,
            at=at,
            matches=matches,
            seed=seed,
            workers=workers,
            out=folder,
            trust=trust,
            on_progress=on_progress,
        )
    if as_json:
        print_json(result.as_json() | {"out": str(folder)})
    else:
        print(result)
    print(printable(f"The table and its plot are in {folder}."), file=sys.stderr)
    if not result.passed:
        if as_json:
            print("\n".join(map(printable, result.faults)), file=sys.stderr)
        raise typer.Exit(1)
