"""Whether the code or the host in a stored name may be used.

A name that the user gives is approved by that. One that comes out of a stored file must have been
approved before, or is approved by `trust`. Approvals that are to last are kept as empty files in
the user's own folder, where no run or agent from elsewhere can put one.
"""

import contextlib
import functools
import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from sparring.support.errors import InputError
from sparring.support.files import file_digest, state_folder
from sparring.support.mirror import origin, working_folder
from sparring.support.names import Name
from sparring.support.privacy import without_home

P = ParamSpec("P")
T = TypeVar("T")


class Untrusted(InputError):
    """A stored name that this user has not approved."""


@dataclass(frozen=True)
class _Context:
    source: str | None = None  # The stored file or folder whose names are being opened.
    trusted: bool = False
    lasting: bool = False


_context: ContextVar[_Context] = ContextVar("trust", default=_Context())  # noqa: B039
_approved: dict[Path, set[str]] = defaultdict(set)  # In this process, by the user's folder.


def trusting(trust: bool) -> contextlib.AbstractContextManager[None]:
    """With `trust`, approve for good whatever is opened meanwhile."""
    return _within(trusted=trust or _context.get().trusted)


def takes_trust(function: Callable[P, T]) -> Callable[P, T]:
    """Make a public function's keyword `trust` hold for all that it does."""

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        with trusting(bool(keywords.get("trust"))):
            return function(*arguments, **keywords)

    return call


def stored_in(source: str | os.PathLike[str]) -> contextlib.AbstractContextManager[None]:
    """Take the names that are opened meanwhile for those of a stored file, and not the user's."""
    return _within(source=os.fspath(source))


def storing() -> contextlib.AbstractContextManager[None]:
    """Approve for good what is opened meanwhile, since the user is about to store its names."""
    return _within(lasting=True)


def require_code(name: Name, files: Sequence[Path]) -> None:
    """Check a name that imports `files`, of which the first is its own module's.

    The user's own code stays approved when it is edited, and when it is moved. Code that was
    only trusted is approved as it is, since somebody else's may come to lie in its place.
    """
    module, colon, attribute = name.variant.rpartition(":")
    module = Path(module).name if files else module  # However the way to the file is spelt.
    text = without_home(str(replace(name, variant=module + colon + attribute)))
    content = _token(text, *map(file_digest, files))
    place = _token(text, str(origin(files[0] if files else working_folder())))
    what = files[0] if files else name.variant.rpartition(":")[0]
    _require(f"names {name}, which would run the code in {what}", content, place)


def require_host(url: str, key_variable: str | None) -> None:
    sent = f"the key in {key_variable}" if key_variable else "requests"
    _require(f"would send {sent} to {url}", token := _token(url, key_variable or ""), token)


def is_trusting() -> bool:
    return _context.get().trusted


def export_approvals() -> tuple[bool, set[str]]:
    """Return what a worker needs to decide as this process would."""
    return is_trusting(), set(_approved[state_folder()])


def import_approvals(trusted: bool, approved: set[str]) -> None:
    _context.set(_Context(trusted=trusted))
    _approved[state_folder()] |= approved


def _require(action: str, content: str, place: str) -> None:
    now, tokens = _context.get(), {content, place}
    folder, approved = state_folder() / "trusted", _approved[state_folder()]
    known = tokens & approved or any(os.path.exists(folder / token) for token in tokens)
    if now.source is not None and not (known or now.trusted):
        raise Untrusted(
            f"{now.source} {action}, and you have not named that yourself. If you trust it, "
            f"pass --trust (in Python, trust=True); once is enough."
        )
    tokens = tokens if now.source is None else {content}
    approved |= tokens
    if now.lasting or (now.source is not None and not known):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for token in tokens:
                if not (folder / token).exists():
                    (folder / token).touch()
        except OSError as error:
            _warn_of_no_folder(folder, error.strerror)


@functools.cache
def _warn_of_no_folder(folder: Path, reason: str) -> None:
    logging.getLogger(__name__).warning(
        f"Cannot keep approvals in {folder}: {reason}. Later commands will ask for --trust. Set "
        f"XDG_STATE_HOME to a folder of your own; unlike SPARRING_CACHE, it must not be shared."
    )


def _token(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:32]


@contextlib.contextmanager
def _within(**changes: Any) -> Iterator[None]:
    token = _context.set(replace(_context.get(), **changes))
    try:
        yield
    finally:
        _context.reset(token)
