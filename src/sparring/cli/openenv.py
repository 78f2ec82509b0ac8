"""`sparring openenv`."""

import contextlib
import sys
from typing import Annotated

from sparring.cli.common import GameName, Seat, Trust, option
from sparring.cli.playing import OpponentName
from sparring.cli.train import read_sets
from sparring.display.tables import printable
from sparring.interop.openenv.matches import SharedArena
from sparring.support.errors import require
from sparring.support.names import whole_number
from sparring.support.trust import trusting


def command(
    game: GameName,
    opponent: OpponentName = None,
    seat: Seat = None,
    score: Annotated[str, option("win|margin|return|FACT-FACT", "What a match is worth.")] = "win",
    forfeit_score: Annotated[
        float | None,
        option("X", "What a forfeit is worth.  [default: 0 for win, else below the worst match]"),
    ] = None,
    sets: Annotated[
        list[str] | None,
        option("KEY=VALUE", "illegal, reasks, history, prompt or transcripts.", "--set"),
    ] = None,
    sessions: Annotated[int, option("N", "Most clients at once.")] = 256,
    host: Annotated[str, option("ADDRESS", "Where to listen. There is no login.")] = "127.0.0.1",
    port: Annotated[int, option("N", "0 takes a free one.")] = 8000,
    trust: Trust = False,
) -> None:
    """Serve a game as an OpenEnv environment, until Ctrl-C."""
    require("openenv.core", "openenv")
    from sparring.interop.openenv import server

    output = sys.stdout
    with (
        server.listen(host, whole_number("port", port, 0, 65535)) as listener,
        contextlib.redirect_stdout(sys.stderr),
        trusting(trust),
    ):
        shared = SharedArena(
            game,
            opponent,
            seat=seat,
            score=score,
            forfeit_score=forfeit_score,
            sessions=sessions,
            options=read_sets(sets),
        )
        with contextlib.closing(shared):
            shared.check()
            if not server.is_local(listener):
                print("Warning: whoever can reach this address can play, without a login.")
            name = printable(shared.game.name)
            print(f"Serving {name} at {server.url_of(listener)}", file=output, flush=True)
            with contextlib.suppress(KeyboardInterrupt):
                server.serve(shared, listener)
