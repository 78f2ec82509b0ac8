"""Importing the user's own code by name, as it is on disk now."""

import contextlib
import importlib
import importlib.util
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

from sparring.support import trust, user_code
from sparring.support.errors import InputError, describe, unknown
from sparring.support.files import file_digest
from sparring.support.mirror import locate
from sparring.support.names import Name

# For each module that was named: its file and those that it imports, with their digests then.
_imported: dict[Path, dict[Path, str]] = {}
_pinned: ContextVar[bool] = ContextVar("pinned", default=False)
_importing = threading.RLock()  # Threads that work in different folders share one `sys.path`.


def load_object(name: Name) -> Any:
    """Return the variant's `MODULE:ATTR`. MODULE is importable, in this folder or a .py file."""
    source, _, attribute = name.variant.rpartition(":")
    if not source or not attribute:
        raise InputError(f"{name.variant!r} names no object. Write MODULE:NAME, as in my_game:Nim.")
    found: Any = load_module(name)
    for part in attribute.split("."):
        if not hasattr(found, part):
            raise unknown(f"name in {source}", part, (n for n in dir(found) if n[0] != "_"))
        found = getattr(found, part)
    return found


def load_module(name: Name) -> ModuleType:
    """Import the module in a name, and again if it or anything that it uses has been edited."""
    with _importing:
        return _load_module(name)


def _load_module(name: Name) -> ModuleType:
    source = name.variant.rpartition(":")[0]
    files = list(user_code.sources(source).values())
    trust.require_code(name, files)
    user_code.make_importable(source)
    # Another thread may have imported a module of the same name, from its own folder.
    if files and (not _pinned.get() or user_code.shadowed(user_code.loaded())):
        _unload_stale(files)
    user_code.watch_reads(files)
    try:
        module = _from_file(source) if source.endswith(".py") else importlib.import_module(source)
    except Exception as error:
        raise InputError(
            f"Cannot import {source}: {describe(error)}. "
            f"Check that it is installed or in this folder, and that it runs."
        ) from error
    if files and files[0] not in _imported:
        in_use = user_code.sources_in_use(source).values()
        _imported[files[0]] = {path: file_digest(path) for path in in_use}
    return module


@contextlib.contextmanager
def code_pinned() -> Iterator[None]:
    """Keep the modules as they are, so that an edit does not reach a job that is under way."""
    token = _pinned.set(True)
    try:
        yield
    finally:
        _pinned.reset(token)


def _unload_stale(files: list[Path]) -> None:
    stale = user_code.shadowed(modules := user_code.loaded())
    wanted = {*files, *_imported.get(files[0], ())}
    for first, then in list(_imported.items()):
        if wanted & then.keys() and (edited := {p for p in then if _edited(p, then[p])}):
            stale |= {first, *edited}
            wanted |= _imported.pop(first).keys()
    for path in filter(lambda path: user_code.is_own(str(path)), wanted):
        # Python trusts a compiled copy after an edit of the same size within the same second.
        with contextlib.suppress(OSError):
            compiled = Path(importlib.util.cache_from_source(str(path)))
            if (lead := compiled.stat().st_mtime_ns - path.stat().st_mtime_ns) <= 0:
                stale |= {path} if lead < 0 and path in modules else set()
                compiled.unlink()
    # Whatever imports a stale module holds on to its old code, so they all go together.
    for path in wanted | stale if stale else ():
        user_code.forget_reads(path)
        _imported.pop(path, None)
        for module in modules.get(path, ()):
            sys.modules.pop(module.__name__, None)


def _edited(module: Path, digest: str) -> bool:
    then = {module: digest} | user_code.files_read([module])
    return any(file_digest(path) != digest for path, digest in then.items())


def _from_file(source: str) -> ModuleType:
    path = locate(source).resolve(strict=True)
    name = f"_sparring_user_{abs(hash(path)):x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
