"""A job, and how it is pickled for a worker."""

import functools
import io
import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from sparring.support import trust
from sparring.support.errors import InputError, describe
from sparring.support.privacy import SECRETS


@dataclass(frozen=True)
class Job:
    """A call of the function "module:name", with arguments that are plain data where they can be.

    Names of games and players work anywhere. Objects are copied, if they can be pickled.

    A cluster's nodes need share no disk with this machine, so a job says which files it uses.
    `reads` holds names and paths, in any nesting of lists and mappings; the files that they
    mention are there for the job under the same names. `folder` is the one place where it may
    write, and the function is given it as the keyword `folder`. A job whose node is lost is run
    again on that folder, as a kill at some moment would have left it. With `reads=None` and no
    folder, a job keeps the files of its worker's last one.
    """

    function: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    reads: Any = ()
    folder: Path | None = None

    def pickled(self) -> bytes:
        """Return the call, after what the worker must know of this user's approvals and secrets."""
        call = self._pickle()[0]
        secrets = {key: text for key, text in SECRETS.items() if key[0].encode() in call}
        return pickle.dumps((trust.export_approvals(), secrets, call))

    def modules(self) -> set[str]:
        """Return the modules of the classes and functions among the arguments."""
        return self._pickle()[1]

    def _pickle(self) -> tuple[bytes, set[str]]:
        pickler = _Pickler(message := io.BytesIO())
        try:
            pickler.dump((self.function, dict(self.arguments), self.folder and str(self.folder)))
        except Exception as error:
            raise InputError(
                f"A game or player cannot be copied to a worker ({describe(error)}). "
                f"Give it by name, as py:MODULE:ATTR if it is your own, or use one worker."
            ) from error
        return message.getvalue(), pickler.modules


class _Pickler(cloudpickle.Pickler):
    """Sends code whole where a worker could not import it: a file loaded by path, or a test."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
        if isinstance(thing, type | FunctionType):
            self.modules.add(thing.__module__)
            module = sys.modules.get(thing.__module__)
            if module and hasattr(module, "__file__") and not _importable(module.__name__):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(thing)


@functools.cache
def _importable(module: str) -> bool:
    package = module.partition(".")[0]
    return any(finder.find_spec(package, None) for finder in sys.meta_path)
