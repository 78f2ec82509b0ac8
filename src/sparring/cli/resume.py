"""`sparring resume`."""

from typing import Annotated

import typer

from sparring.cli.common import Json
from sparring.cli.train import Minutes, Steps, read_steps, show


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run folder.")],
    steps: Steps = None,
    minutes: Minutes = None,
    json: Json = False,
) -> None:
    """Go on with a run from its last checkpoint, to its end or to a new total."""
    from sparring.workflows.train import resume

    total = read_steps(steps)
    show(lambda shown: resume(folder, steps=total, minutes=minutes, on_progress=shown), json)
