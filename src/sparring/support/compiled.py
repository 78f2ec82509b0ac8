"""Compiled functions, in a cache that is quick to load and cannot go stale."""

import contextlib
import functools
import logging
import os
import pickle
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize, targetconfig
from numba.core.runtime import rtsys

from sparring.support.errors import SparringError
from sparring.support.files import cache_folder, write_atomically
from sparring.support.fingerprint import fingerprint

# Nothing calls these functions from C, and the wrapper for that takes time to compile.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
MAX_FOLDER_BYTES = 128 * 2**20


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk. Use it bare, or with njit's options and perhaps a `signature`.

    A function is compiled again only when it, or something that it calls or reads, has changed.
    Give `nogil=True` to long calls only: a thread that lets go of the GIL may sleep to get it back.
    """
    if function is None:
        return functools.partial(jit, **options)
    if function.__closure__:
        # Numba names symbols after this, so closures cached by different processes could clash.
        function.__qualname__ += f"_{secrets.token_hex(8)}"
    signature = options.pop("signature", None)
    compiled: Any = numba.njit(**OPTIONS, **options)(function)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return compiled
    compiled._cache = _Cache(compiled)
    if signature:
        compiled.compile(signature)
        compiled.disable_compile()
    return compiled


class _Cache(caching.NullCache):
    """A file for each signature, named after the fingerprint of all that went into it.

    Numba's own cache misses a change to a function that is called from another file, shares an
    index for which workers race, and imports the whole compiler and SciPy before it loads a file.
    """

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if not (path := self._path(sig, target_context)):
            return None
        try:
            parts = pickle.loads(path.read_bytes())
            rtsys.initialize(target_context)
            return compiler.CompileResult._rebuild(target_context, *parts)
        except Exception:  # Absent or damaged, it is compiled again.
            return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        assert not cres.library.has_dynamic_globals  # Addresses mean nothing to another process.
        path = self._path(sig, cres.target_context)
        # If a global has changed in this process, the code may hold its old value or its new one.
        if path and path == self._path(sig, cres.target_context, fresh=True):
            with contextlib.suppress(SparringError, OSError):  # A full disk only costs time.
                write_atomically(path, serialize.dumps(cres._reduce()))
                _trim(path.parent)

    def _path(self, signature: Any, context: Any, fresh: bool = False) -> Path | None:
        caller = targetconfig.ConfigStack.top_or_none()  # A function inherits its fastmath.
        inherited = caller.fastmath.flags if caller and caller.fastmath else set()
        settings = [repr(getattr(numba.config, name)) for name in ("BOUNDSCHECK", "OPT")]
        machine = context.codegen().magic_tuple()
        key = fingerprint((self.compiled, signature, inherited, settings, machine), fresh)
        code = self.compiled.py_func.__code__
        source = Path(code.co_filename)
        folder = _folder(source.parent)
        return folder / f"{source.stem}.{code.co_name}-{key}" if folder and key else None


@functools.cache
def _folder(package: Path) -> Path | None:
    """Return the first place that can be written to: beside the source, or the user's cache."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    for root in (Path(chosen or package / "__pycache__"), cache_folder()):
        with contextlib.suppress(OSError):
            folder = root.absolute() / "sparring-compiled"
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    _warn_of_no_cache()
    return None


def _trim(folder: Path) -> None:
    """Delete the files that were used longest ago, until the rest fit in the limit."""
    files = {path: path.stat() for path in folder.iterdir()}
    excess = sum(state.st_size for state in files.values()) - MAX_FOLDER_BYTES
    for path in sorted(files, key=lambda path: max(files[path].st_atime, files[path].st_mtime)):
        if excess > 0:
            path.unlink(missing_ok=True)
            excess -= files[path].st_size


@functools.cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        f"Code is compiled again at every start, as {cache_folder()} cannot be written to. "
        f"Set SPARRING_CACHE to a folder that you can write to."
    )
