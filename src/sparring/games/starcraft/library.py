"""Importing pysc2, and finding the game that it runs."""

import functools
import logging
import os
from typing import Any

from sparring.support.errors import InputError, describe, require

DOWNLOADS = "https://github.com/Blizzard/s2client-proto#downloads"


@functools.cache
def load() -> None:
    """Import pysc2 quietly. It logs a warning, and pygame prints a banner."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    silence = logging.NullHandler()
    logging.getLogger().addHandler(silence)
    try:
        require("pysc2_evolved.env.sc2_env", "starcraft")
    finally:
        logging.getLogger().removeHandler(silence)


def installation(version: Any = None) -> Any:
    """Return pysc2's run configuration for the installed game, or say how to get the game."""
    load()
    from pysc2_evolved import run_configs

    try:
        return run_configs.get(version=version)
    except Exception as error:
        if isinstance(error, FileNotFoundError):
            problem = f"is not installed: there is no folder {error.filename}"
        else:
            problem = f"cannot be used ({describe(error)})"
        raise InputError(
            f"StarCraft II {problem}. Install it from Battle.net, or on Linux from {DOWNLOADS}, "
            f"and set SC2PATH to its folder. `sparring strategy` reads replays without it."
        ) from error
