"""Compiled functions whose cache cannot go stale."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_CORE = Path(__file__).parent


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk. Use it bare, or with njit's options and perhaps a `signature`.

    Numba notices a change to a function's own file, but not to the compiled functions that it
    calls. So the cache's folder is named after every source beside the function, and `seeds.py`,
    which are the only places that compiled code may call into.
    """
    if function is None:
        return functools.partial(jit, **options)
    folder = Path(sys.modules[function.__module__].__file__ or ".").parent
    chosen = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    root = Path(chosen) if chosen else folder / "__pycache__"
    numba.config.CACHE_DIR = str(root / f"numba-{_digest(folder)}")  # type: ignore[attr-defined]
    try:
        options = {"cache": True, "nogil": True, "error_model": "numpy", **options}
        return numba.njit(options.pop("signature", None), **options)(function)
    finally:
        numba.config.CACHE_DIR = chosen  # type: ignore[attr-defined]


@functools.cache
def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted({*folder.glob("*.py"), _CORE / "seeds.py"}):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
