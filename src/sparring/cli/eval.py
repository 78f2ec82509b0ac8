"""`sparring eval`."""

from typing import Annotated

import typer

from sparring.cli.common import GameName, Json, Seat, Seed, Trust, Workers, print_json
from sparring.cli.playing import OpponentName, PlayerName, playing
from sparring.evaluation.evaluate import evaluate
from sparring.evaluation.sequential import SPRT
from sparring.reporting.evaluation import print_evaluation, print_lost
from sparring.support.errors import InputError


def command(
    game: GameName,
    player: PlayerName,
    opponent: OpponentName = None,
    matches: Annotated[
        int | None,
        typer.Option(metavar="N", help="[default: 1000; with --sprt, at most 100000]"),
    ] = None,
    seed: Seed = 0,
    seat: Seat = None,
    workers: Workers = 1,
    sprt: Annotated[
        bool, typer.Option("--sprt", help="Stop once it is settled whether PLAYER is better.")
    ] = False,
    margin: Annotated[
        float | None,
        typer.Option(metavar="M", help="--sprt must find a score of 0.5 + M.  [default: 0.05]"),
    ] = None,
    alpha: Annotated[
        float | None,
        typer.Option(metavar="P", help='The chance of a false "better".  [default: 0.01]'),
    ] = None,
    beta: Annotated[
        float | None,
        typer.Option(metavar="P", help='The chance of a false "not better".  [default: 0.05]'),
    ] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Measure a player's win rate, with its 95% interval."""
    given = {"margin": margin, "alpha": alpha, "beta": beta}
    settings = {key: value for key, value in given.items() if value is not None}
    if settings and not sprt:
        raise InputError("--margin, --alpha and --beta belong to the sequential test; add --sprt.")
    with playing("matches", player, opponent) as on_progress:
        evaluation = evaluate(
            game,
            player,
            opponent,
            matches=matches,
            seed=seed,
            seat=seat,
            workers=workers,
            sprt=sprt and SPRT(**settings),
            trust=trust,
            on_progress=on_progress,
        )
    if as_json:
        print_json(evaluation.as_json())
    else:
        print_evaluation(evaluation)
        print_lost(evaluation, seat)
    evaluation.require_measured()
