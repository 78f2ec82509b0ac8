"""`sparring league`."""

from typing import Annotated

import typer

from sparring.cli.common import GameName, Json, Seed, Workers
from sparring.cli.train import (
    Device,
    Minutes,
    Out,
    Sets,
    StartFrom,
    Steps,
    Teacher,
    read_sets,
    read_steps,
    show,
)


def command(
    game: GameName,
    algo: Annotated[str, typer.Option(metavar="NAME", help="ppo or vtrace.")] = "ppo",
    bots: Annotated[
        list[str] | None, typer.Option("--bot", metavar="PLAYER", help="A fixed member.")
    ] = None,
    teacher: Teacher = None,
    start_from: StartFrom = None,
    steps: Steps = None,
    minutes: Minutes = None,
    sets: Sets = None,
    seed: Seed = 0,
    workers: Workers = 1,
    device: Device = "cpu",
    out: Out = None,
    json: Json = False,
) -> None:
    """Train a league of main agents and exploiters, and find its Nash mixture."""
    from sparring.workflows.league import found
    from sparring.workflows.training.plan import Plan

    plan = Plan(
        game=game,
        algo=algo,
        bots=list(bots or ()),
        teacher=teacher,
        start_from=start_from,
        steps=read_steps(steps),
        minutes=minutes,
        seed=seed,
        workers=workers,
        device=device,
        settings=read_sets(sets),
    )
    show(lambda on_progress: found(plan, out, on_progress), json)
