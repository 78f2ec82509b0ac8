"""What the commands that play matches share."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Annotated

import typer

from sparring.reporting.progress import progress

PlayerName = Annotated[
    str,
    typer.Argument(metavar="PLAYER", help="A run folder, an agent file, random, bot:NAME, ..."),
]
OpponentName = Annotated[
    str | None,
    typer.Argument(metavar="OPPONENT", help="[default: random, or EvoMan's own script]"),
]


@contextlib.contextmanager
def playing(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Show progress, and keep whatever a user's game or player prints out of the results."""
    with progress(unit) as on_progress, contextlib.redirect_stdout(sys.stderr):
        yield on_progress
