"""`sparring watch`."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from sparring.cli.common import Json, Seat, Seed, Trust, print_json
from sparring.cli.playing import OpponentName
from sparring.display.tables import printable
from sparring.support.errors import Failure, InputError
from sparring.support.trust import trusting
from sparring.workflows.watch import verdict, watch, watch_replay


def command(
    subject: Annotated[
        str, typer.Argument(metavar="GAME|REPLAY", help="Such as evoman:2, or a replay's file.")
    ],
    player: Annotated[
        str | None,
        typer.Argument(metavar="PLAYER", help="A run folder, an agent file, human, bot:NAME, ..."),
    ] = None,
    opponent: OpponentName = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A video (.mp4, .gif), text (.txt, .log, .html) or a replay (.json).  "
            "[default: print the text]",
        ),
    ] = None,
    match: Annotated[
        int, typer.Option(metavar="K", help="Which match of `eval` with the same arguments.")
    ] = 0,
    seed: Seed = 0,
    seat: Seat = None,
    scale: Annotated[float, typer.Option(metavar="X", help="A video's size, from 0.1 to 1.")] = 1,
    game: Annotated[
        str | None,
        typer.Option("--game", metavar="GAME", help="For a replay.  [default: the one it names]"),
    ] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Show one match, or a stored replay: as a video, as text or as a replay."""
    _check_form(subject, player, game, chooses=bool(match or seed or seat is not None))
    # No progress bar: it would wipe out what a human types.
    with contextlib.redirect_stdout(sys.stderr), trusting(trust):
        if player is None:
            watched = watch_replay(subject, out=out, game=game, scale=scale)
        else:
            watched = watch(
                subject, player, opponent, out=out, seed=seed, match=match, seat=seat, scale=scale
            )
    if as_json:
        print_json(watched.as_json())
    elif watched.files:
        print(printable(verdict(watched.match)))
        print(printable(f"Wrote {' and '.join(map(str, watched.files))}."))
    else:
        print("\n".join(map(printable, watched.text.splitlines())))
    if set(watched.match.outcomes) == {None}:
        raise Failure(printable(verdict(watched.match)))


def _check_form(subject: str, player: str | None, game: str | None, chooses: bool) -> None:
    # os.path answers False where pathlib raises, as for a name too long to be a file's.
    is_file = os.path.isfile(os.path.expanduser(subject))
    is_json = subject.lower().endswith(".json")
    if player is None and not (is_file or is_json):
        raise InputError(
            f"{subject} is no replay's file, and no player is named. Write `sparring watch GAME "
            f"PLAYER`, as in `sparring watch evoman:2 random`, or `sparring watch REPLAY.json`."
        )
    if (player is None and chooses) or (player is not None and is_file and is_json):
        raise InputError("A replay is one fixed match; leave out players, --match, --seed, --seat.")
    if player is not None and game is not None:
        raise InputError("--game is for a replay. With players, the game is the first argument.")
