"""`sparring train`."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sparring.cli.common import GameName, Json, Seat, Seed, Trust, Workers, print_json
from sparring.support.errors import InputError

if TYPE_CHECKING:
    from sparring.workflows.train import Training

Steps = Annotated[str | None, typer.Option(metavar="N", help="Decisions in all, such as 3e6.")]
Minutes = Annotated[float | None, typer.Option(metavar="M", help="Minutes in all.")]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting; `sparring games GAME` lists them."),
]
Device = Annotated[str, typer.Option(metavar="D", help="The torch device to learn on.")]
StartFrom = Annotated[
    str | None, typer.Option("--from", metavar="PLAYER", help="An agent to start from.")
]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="The run folder.  [default: new, in runs/]")
]
Teacher = Annotated[
    str | None,
    typer.Option(metavar="PLAYER", help="The player to clone, or for vtrace to stay near."),
]
TensorBoard = Annotated[
    bool, typer.Option("--tensorboard", help="Write live metrics for TensorBoard into the run.")
]
Wandb = Annotated[
    str | None,
    typer.Option(metavar="[TEAM/]PROJECT", help="Send live metrics to Weights & Biases."),
]


def command(
    game: GameName,
    algo: Annotated[
        str, typer.Option(metavar="NAME", help="ppo, a2c, dqn, vtrace or clone.")
    ] = "ppo",
    against: Annotated[
        str | None, typer.Option(metavar="PLAYER|self", help="The opponent.  [default: random]")
    ] = None,
    seat: Seat = None,
    teacher: Teacher = None,
    start_from: StartFrom = None,
    reward: Annotated[
        str | None, typer.Option(metavar="FILE.py", help="A shaped reward to add to the game's.")
    ] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    sets: Sets = None,
    seed: Seed = 0,
    workers: Workers = 1,
    device: Device = "cpu",
    out: Out = None,
    tensorboard: TensorBoard = False,
    wandb: Wandb = None,
    trust: Trust = False,
    json: Json = False,
) -> None:
    """Train an agent, and measure it on fresh matches."""
    from sparring.support.trust import trusting
    from sparring.training.config import Plan
    from sparring.workflows.train import begin

    plan = Plan.of(locals(), steps=read_steps(steps), settings=read_sets(sets))
    with trusting(trust):
        show(lambda on_progress: begin(plan, out, on_progress), json)


def read_steps(text: str | None) -> int | None:
    from sparring.support.names import read_integer

    return None if text is None else read_integer("steps", text)


def read_sets(pairs: list[str] | None) -> dict[str, str]:
    settings = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {pair} is not a setting. Write KEY=VALUE, as in epochs=4.")
        settings[key] = value
    return settings


def show(work: Callable[[Any], "Training"], json: bool) -> None:
    """Do a training with its progress in view, and print the result."""
    from sparring.reporting.evaluation import print_warnings
    from sparring.reporting.training import training_progress
    from sparring.training.process import Interrupted

    try:
        with training_progress() as on_progress, contextlib.redirect_stdout(sys.stderr):
            training = work(on_progress)
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(130) from None
    if training.evaluation:
        print_warnings(training.evaluation)
    if json:
        print_json(training.as_json())
    else:
        _print(training)
    if training.evaluation:
        training.evaluation.require_measured()
    if training.table:
        training.table.require_rated()


def _print(training: "Training") -> None:
    from sparring.reporting.evaluation import print_evaluation
    from sparring.reporting.tables import printable

    print(
        f"Trained for {training.steps:,} steps in {training.seconds:,.1f} s "
        f"({training.steps / training.seconds:,.0f} a second). Run: {printable(training.run)}\n"
    )
    if training.evaluation:
        print_evaluation(training.evaluation)
    if training.table:
        from sparring.reporting.crossplay import format_crossplay

        print(f"\n{format_crossplay(training.table)}")
        for path in (Path(training.run, name) for name in training.table.mix_files()):
            print(f"The Nash mixture plays as mix:{printable(str(path))}")
