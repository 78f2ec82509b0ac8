"""`sparring watch`."""

from pathlib import Path
from typing import Annotated

import typer

from sparring.cli.common import GameName, Json, Seat, Seed, print_json
from sparring.cli.playing import OpponentName, PlayerName, playing
from sparring.core.errors import Failure


def command(
    game: GameName,
    player: PlayerName,
    opponent: OpponentName = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .txt, .log or .html file.  [default: print it]"),
    ] = None,
    match: Annotated[
        int, typer.Option(metavar="K", help="Which match of `eval` with the same arguments.")
    ] = 0,
    seed: Seed = 0,
    seat: Seat = None,
    as_json: Json = False,
) -> None:
    """Write one match down: as text or, for Pokémon, as a replay page."""
    from sparring.reporting.tables import printable
    from sparring.workflows.watch import verdict, watch

    with playing("matches"):
        watched = watch(game, player, opponent, out=out, seed=seed, match=match, seat=seat)
    if as_json:
        print_json(watched.as_json())
    elif watched.files:
        print(printable(verdict(watched.match)))
        print(printable(f"Wrote {' and '.join(map(str, watched.files))}."))
    else:
        print("\n".join(map(printable, watched.text.splitlines())))
    if None in watched.match.outcomes:
        raise Failure(printable(verdict(watched.match)))
