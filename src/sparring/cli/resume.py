"""`sparring resume`."""

from typing import Annotated, Any

import typer

from sparring.cli import rewards
from sparring.cli.common import AllowChanges, Json, Ray, Trust
from sparring.cli.train import Minutes, Steps, show
from sparring.storage.study import StudyFolder
from sparring.storage.tuning import holds_tuning
from sparring.support.errors import InputError
from sparring.workflows.rewards.search import holds_search, resume_search
from sparring.workflows.train import resume


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run, league or reward search.")],
    steps: Steps = None,
    minutes: Minutes = None,
    ray: Ray = None,
    allow_changes: AllowChanges = False,
    trust: Trust = False,
    json: Json = False,
) -> None:
    """Go on with a run from its last checkpoint, to its end or to a new total."""
    if StudyFolder(folder).exists():
        raise InputError(
            f"{folder} is a study. To go on, run it again: sparring study FILE.toml --out {folder}"
        )
    if holds_tuning(folder):
        raise InputError(f"{folder} is a search for settings. To go on, run its command again.")
    if holds_search(folder):
        if steps or minutes:
            raise InputError("A search's agents all get the same steps; leave the new total out.")
        rewards.show(
            lambda: resume_search(folder, ray, allow_changes=allow_changes, trust=trust), json
        )
        return
    options: dict[str, Any] = {"steps": steps, "minutes": minutes, "ray": ray}
    options |= {"allow_changes": allow_changes, "trust": trust}
    show(lambda shown: resume(folder, **options, on_progress=shown), json)
