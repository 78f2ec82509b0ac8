"""The errors that reach a user as one message, without a traceback."""

import difflib
import importlib
import json
from collections.abc import Iterable
from types import ModuleType

from sparring.support.privacy import message_without_secrets

# Faults of a connection, which may be gone at the next try, and how often that is tried in all.
TRANSIENT, ATTEMPTS = (ConnectionError, TimeoutError), 3


class SparringError(Exception):
    """An error whose message names its cause and its fix."""

    exit_status = 1

    def __str__(self) -> str:
        return message_without_secrets(super().__str__())


class InputError(SparringError, ValueError):
    """A name, setting or file that cannot be used."""

    exit_status = 2


class Failure(SparringError, RuntimeError):
    """Work that began well and could not be finished."""


def unknown(kind: str, word: str, known: Iterable[str]) -> InputError:
    """Return the error for a `word` that is not among the `known` ones, with its near matches."""
    choices = list(dict.fromkeys(known))
    near = difflib.get_close_matches(word.lower(), choices, n=4)
    message = f"Unknown {kind} {word!r}."
    if near:
        message += f" Did you mean {' or '.join(near)}?"
    if not choices:
        return InputError(f"{message} There are none to choose from; leave it out.")
    if len(choices) <= 40:
        message += f" Choose from: {', '.join(choices)}."
    return InputError(message)


def describe(error: BaseException) -> str:
    """Return an exception as one phrase, for the message of a failed match or run."""
    if isinstance(error, SparringError):
        return str(error)
    if lacks_torch(error):
        return "This needs torch, which `make demo` leaves out. Run: pip install torch"
    said = message_without_secrets(str(error))
    return f"{type(error).__name__}: {said}" if said else type(error).__name__


def lacks_torch(error: BaseException) -> bool:
    return isinstance(error, ModuleNotFoundError) and error.name == "torch"


def install_hint(extra: str) -> str:
    """Return how to add an extra. It is never by the bare name, which is not ours on PyPI."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("sparring").read_text("direct_url.json") or "")
        url = f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return f'In a clone of sparring, run: pip install ".[{extra}]"'
    url = url.replace("file:///", "file://localhost/")  # Older pips refuse a URL without a host.
    return f'Run: pip install "sparring[{extra}] @ {url}"'


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs sparring's {extra} extra ({error}). {install_hint(extra)}"
        ) from error
