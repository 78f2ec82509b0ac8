"""Starting a Weights & Biases run."""

from collections.abc import Mapping
from typing import Any

from sparring.core.errors import Failure, describe, require
from sparring.core.privacy import each_text, publishable

# By default it also sends the command line, the script's path and the repository's state.
_PRIVATE = {
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    "disable_git": True,
    "save_code": False,
}


def start_wandb(project: str, config: Mapping[str, Any], **options: Any) -> Any:
    """Return a new run. Its library is an extra, and reads `WANDB_MODE` and the like itself."""
    wandb = require("wandb", "wandb")
    options["config"] = each_text(publishable, config)
    options["settings"] = options.get("settings", {}) | _PRIVATE
    try:
        # A user's own run, in the script that calls us, is left as it is.
        return wandb.init(project=project, reinit="create_new", **options)
    except Exception as error:
        raise Failure(
            f"Weights & Biases did not start: {describe(error)} "
            f"Run `wandb login`, set WANDB_MODE=offline, or leave --wandb out."
        ) from error
