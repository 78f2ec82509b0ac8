"""Compiled functions, in a cache that is quick to load and cannot go stale."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from sparring.support.errors import SparringError
from sparring.support.files import cache_folder, write_atomically

_EVERYWHERE = (Path(__file__), Path(__file__).parents[1] / "core" / "seeds.py")
# Nothing calls these functions from C, and the wrapper for that takes time to compile.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk. Use it bare, or with njit's options and perhaps a `signature`.

    The function may call compiled code in its own folder, in `seeds.py`, and in the folders of
    the modules that it names in `calls`.
    Give `nogil=True` to long calls only: a thread that lets go of the GIL may sleep to get it back.
    """
    if function is None:
        return functools.partial(jit, **options)
    signature, calls = options.pop("signature", None), options.pop("calls", ())
    compiled: Any = numba.njit(**OPTIONS, **options)(function)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return compiled
    compiled._cache = _Cache(function, calls)
    if signature:
        compiled.compile(signature)
        compiled.disable_compile()
    return compiled


def awaits_caching(compiled: Any) -> bool:
    """Return whether this function has yet to be compiled, and would then be kept for others."""
    cache = getattr(compiled, "_cache", None)
    return bool(cache and cache.folder and not any(cache.folder.glob(f"{cache.name}-*")))


class _Cache(caching.NullCache):
    """A file for each signature, in a folder named after all the sources that it may call.

    Numba's own cache misses a change to a function that is called from another file, shares an
    index for which workers race, and imports the whole compiler and SciPy before it loads a file.
    """

    def __init__(self, function: Callable[..., Any], calls: Sequence[ModuleType]) -> None:
        sources = [Path(function.__code__.co_filename), *(Path(str(m.__file__)) for m in calls)]
        self.name = f"{sources[0].stem}.{function.__name__}"
        self.packages = [source.parent for source in sources]

    @property
    def folder(self) -> Path | None:
        return _folder(*self.packages)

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
        if path := self._path(sig, cres.target_context):
            with contextlib.suppress(SparringError):  # A full disk only costs time.
                write_atomically(path, serialize.dumps(cres._reduce()))

    def _path(self, signature: Any, context: Any) -> Path | None:
        key = _digest(str(signature).encode(), str(context.codegen().magic_tuple()).encode())
        return self.folder and self.folder / f"{self.name}-{key}"


@functools.cache
def _folder(package: Path, *others: Path) -> Path | None:
    """Return the first place that can be written to: beside the source, or the user's cache."""
    paths = [path for folder in (package, *others) for path in sorted(folder.glob("*.py"))]
    sources = [path.read_bytes() for path in (*paths, *_EVERYWHERE)]
    name = _digest(*sources, sys.version.encode(), numba.__version__.encode())
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    for root in (Path(chosen or package / "__pycache__"), cache_folder()):
        with contextlib.suppress(OSError):
            folder = root / f"compiled-{name}"
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    _warn_of_no_cache()
    return None


@functools.cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        f"Code is compiled again at every start, as {cache_folder()} cannot be written to. "
        f"Set SPARRING_CACHE to a folder that you can write to."
    )


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
