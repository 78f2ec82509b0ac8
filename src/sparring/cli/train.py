"""`sparring train`."""

import contextlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from sparring.cli.common import GameName, Json, Seat, Trust, print_json
from sparring.display.tables import printable
from sparring.reporting.crossplay import format_crossplay
from sparring.reporting.evaluation import print_evaluation, print_warnings
from sparring.reporting.training import training_progress
from sparring.support.errors import InputError
from sparring.support.names import read_integer
from sparring.support.trust import trusting
from sparring.training.config import LEAGUE, TRAIN, Request, options, spelling
from sparring.training.process import Interrupted
from sparring.workflows.train import Training, start_training


def flag(name: str) -> Any:
    """Return the flag for one of a run's options."""
    option = (options(TRAIN) | options(LEAGUE))[name]
    kind, metavar, about = (option.metadata[key] for key in ("kind", "metavar", "about"))
    parser = (lambda text: read_integer(name, str(text))) if kind is int else None  # Also 3e6.
    return typer.Option(f"--{spelling(option)}", metavar=metavar, help=about, parser=parser)


Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting; `sparring games GAME` lists them."),
]
Steps = Annotated[int | None, flag("steps")]
Minutes = Annotated[float | None, flag("minutes")]
Device = Annotated[str, flag("device")]
TensorBoard = Annotated[bool, flag("tensorboard")]
Wandb = Annotated[str | None, flag("wandb")]


def with_flags(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes a game and `**given` a flag for each option of a run."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        game, *others, _ = inspect.signature(command).parameters.values()
        own = []
        for key, option in options(name).items():
            kind = list[str] if option.metadata["kind"] is list else option.metadata["kind"]
            annotation: Any = Seat if kind is object else Annotated[kind | None, flag(key)]
            own.append(others[0].replace(name=key, default=option.default, annotation=annotation))
        command.__signature__ = inspect.Signature([game, *own, *others])  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in (game, *own, *others)}
        return command

    return decorate


def run_command(name: str, start: Callable[..., Training], about: str) -> Callable[..., None]:
    """Return the command that starts a run, with a flag for each of its options."""

    @with_flags(name)
    def command(
        game: GameName,
        *,
        sets: Sets = None,
        out: Annotated[
            str | None,
            typer.Option(metavar="DIR", help="The run folder.  [default: new, in runs/]"),
        ] = None,
        trust: Trust = False,
        json: Json = False,
        **given: Any,
    ) -> None:
        request = Request(game=game, settings=read_sets(sets), **given)
        with trusting(trust):
            show(lambda on_progress: start(request, out, on_progress), json)

    command.__doc__ = about
    return command


command = run_command(TRAIN, start_training, "Train an agent, and measure it on fresh matches.")


def read_steps(text: str | None) -> int | None:
    return None if text is None else read_integer("steps", text)


def read_sets(pairs: list[str] | None) -> dict[str, str]:
    settings = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {pair} is not a setting. Write KEY=VALUE, as in epochs=4.")
        settings[key] = value
    return settings


def show(work: Callable[[Any], Training], json: bool) -> None:
    """Do a training with its progress in view, and print the result."""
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


def _print(training: Training) -> None:
    print(
        f"Trained for {training.steps:,} steps in {training.seconds:,.1f} s "
        f"({training.steps / training.seconds:,.0f} a second). Run: {printable(training.run)}\n"
    )
    if training.evaluation:
        print_evaluation(training.evaluation)
    if training.table:
        print(f"\n{format_crossplay(training.table)}")
        for path in (Path(training.run, name) for name in training.table.mix_files()):
            print(f"The Nash mixture plays as mix:{printable(str(path))}")
