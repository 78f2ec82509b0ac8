"""`sparring league`."""

from typing import Annotated

import typer

from sparring.cli.common import GameName, Json, Ray, Seed, Trust, Workers
from sparring.cli.train import (
    Device,
    Minutes,
    Out,
    Sets,
    StartFrom,
    Steps,
    Teacher,
    TensorBoard,
    Wandb,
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
    ray: Ray = None,
    device: Device = "cpu",
    out: Out = None,
    tensorboard: TensorBoard = False,
    wandb: Wandb = None,
    trust: Trust = False,
    json: Json = False,
) -> None:
    """Train a league of main agents and exploiters, and find its Nash mixture."""
    from sparring.support.trust import trusting
    from sparring.training.config import Plan
    from sparring.workflows.league import found

    plan = Plan.of(locals(), bots=bots or [], steps=read_steps(steps), settings=read_sets(sets))
    with trusting(trust):
        show(lambda on_progress: found(plan, out, on_progress), json)
