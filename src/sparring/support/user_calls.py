"""Calling the user's code, and saying where in it an error arose."""

import traceback
from pathlib import Path
from typing import Any

from sparring.support.deadline import Deadline
from sparring.support.errors import Failure, SparringError, describe
from sparring.support.user_code import is_own


def call(who: str, seconds: float, function: Any, *arguments: Any, **keywords: Any) -> Any:
    """Call the user's code with a time limit, and turn any exception into a `Failure`."""
    try:
        with Deadline(seconds, who):
            return function(*arguments, **keywords)
    except SparringError:
        raise
    except (Exception, SystemExit) as error:
        raise Failure(f"{who} raised {located(error)}") from error


def located(error: BaseException) -> str:
    """Return an exception as a phrase, with the user's last line in its traceback, if any."""
    every = traceback.extract_tb(error.__traceback__)
    frames = [x for x in every if Path(x.filename).is_absolute() and is_own(x.filename)] or every
    return describe(error) + (f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else "")
