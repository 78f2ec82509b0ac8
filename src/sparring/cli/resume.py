"""`sparring resume`."""

from typing import Annotated

import typer

from sparring.cli import rewards
from sparring.cli.common import Json
from sparring.cli.train import Minutes, Steps, read_steps, show
from sparring.core.errors import InputError


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run, league or reward search.")],
    steps: Steps = None,
    minutes: Minutes = None,
    json: Json = False,
) -> None:
    """Go on with a run from its last checkpoint, to its end or to a new total."""
    from sparring.workflows.rewards.search import holds_search, resume_search
    from sparring.workflows.train import resume

    if holds_search(folder):
        if steps or minutes:
            raise InputError("A search's agents all get the same steps; leave the new total out.")
        rewards.show(lambda: resume_search(folder), json)
        return
    total = read_steps(steps)
    show(lambda shown: resume(folder, steps=total, minutes=minutes, on_progress=shown), json)
