"""Starting a Weights & Biases run."""

import re
from collections.abc import Mapping
from typing import Any

from sparring.support.errors import Failure, InputError, describe, require
from sparring.support.privacy import each_text, publishable

# By default it also sends the command line, the script's path and the repository's state.
_PRIVATE = {
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    "disable_git": True,
    "save_code": False,
}
_PROJECT = re.compile(r"(?:([^/\\#?%:\s]+)/)?([^/\\#?%:]{1,128})")


class WandbFailure(Failure):
    """Weights & Biases did not start."""


def read_project(text: object) -> tuple[str | None, str]:
    """Return the entity, if there is one, and the project in PROJECT or ENTITY/PROJECT."""
    if not isinstance(text, str) or not (found := _PROJECT.fullmatch(text.strip())):
        raise InputError(
            f"wandb is {text!r}; give the name of a project, as PROJECT or TEAM/PROJECT. It has "
            f"up to 128 characters, and none of / \\ # ? % :"
        )
    return found[1], found[2]


def start_wandb(project: str, config: Mapping[str, Any], **options: Any) -> Any:
    """Return a new run. wandb reads `WANDB_MODE` and its other variables itself."""
    wandb = require("wandb", "wandb")
    entity, project = read_project(project)
    options["config"] = each_text(publishable, config)
    options["settings"] = options.get("settings", {}) | _PRIVATE
    try:
        # A user's own run, in the script that calls us, is left as it is.
        return wandb.init(entity=entity, project=project, reinit="create_new", **options)
    except Exception as error:
        raise WandbFailure(
            f"Weights & Biases did not start: {describe(error)} "
            f"Run `wandb login`, or set WANDB_MODE=offline to keep the metrics in the folder."
        ) from error
