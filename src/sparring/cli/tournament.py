"""`sparring tournament`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sparring.cli.common import GameName, Json, Ray, Seed, Trust, print_json
from sparring.cli.playing import playing
from sparring.display.tables import printable
from sparring.reporting.crossplay import format_crossplay
from sparring.workflows.tournament import default_folder, tournament

_SHOWN_WARNINGS = 5


def command(
    game: GameName,
    players: Annotated[
        list[str],
        typer.Argument(
            metavar="PLAYER...",
            help="RUN,at=all stands for all of a run's snapshots; so does a run given alone.",
        ),
    ],
    matches: Annotated[int, typer.Option(metavar="N", help="Matches for each pair.")] = 200,
    seed: Seed = 0,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="wins|returns",
            help="What to rank and solve by.  [default: returns if the game is not zero-sum]",
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", help="Pairs at once.  [default: 1; with --ray, one a core]"),
    ] = None,
    ray: Ray = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where results are kept.  [default: runs/tournament-GAME]"
        ),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Play the pairs whose results are kept again.")
    ] = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play every player against every other, and rate them."""
    with playing("pairs", *players) as on_progress:
        folder = out or default_folder(game, players)
        table = tournament(
            game,
            players,
            matches=matches,
            seed=seed,
            by=by,
            workers=workers,
            ray=ray,
            out=folder,
            fresh=fresh,
            trust=trust,
            on_progress=on_progress,
        )
    if as_json:
        print_json(table.as_json() | {"out": str(folder)})
    else:
        print(format_crossplay(table))
    lines = table.warnings[:_SHOWN_WARNINGS]
    if more := len(table.warnings) - len(lines):
        lines.append(f"{more:,} more warnings are in tournament.json.")
    for line in (*lines, f"The table and its picture are in {folder}."):
        print(printable(line), file=sys.stderr)
    table.require_rated()
