"""Hashing plain data, and reducing any Python object to plain data that can be hashed."""

import contextlib
import dis
import hashlib
import json
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from sparring.players.agent import Agent
from sparring.support import user_code
from sparring.support.privacy import is_secret

_MAX_OBJECTS, _MAX_VALUES = 20_000, 2**22  # Limits on the objects visited, and on one array.
# Objects of these packages change as a program runs, and their state decides no result.
_IGNORED_PACKAGES = ("numba", "logging", "threading", "concurrent")
# The attributes to read from built-in types that have no `__dict__`.
_FIELDS: dict[type, tuple[str, ...]] = {
    CodeType: ("co_code", "co_consts", "co_names"),
    CellType: ("cell_contents",),
    MethodType: ("__func__", "__self__"),
    BuiltinFunctionType: ("__qualname__", "__self__"),
    partial: ("func", "args", "keywords"),
    Path: ("parts",),
}


def digest_of(*content: Any) -> str:
    """Return a hash of plain data and arrays."""

    def array(values: Any) -> list[Any]:
        if not isinstance(values, np.ndarray | np.generic) or values.dtype == object:
            raise TypeError(f"{type(values).__name__} is no plain data")
        return [values.shape, hashlib.sha256(values.tobytes()).hexdigest()]

    return hashlib.sha256(json.dumps(content, default=array).encode()).hexdigest()[:24]


def data_in(root: Any, agent_digest: Callable[[Agent], str]) -> list[Any]:
    """Return plain data that stands for an object and everything that it refers to."""

    def children(thing: Any) -> Iterable[Any]:
        if isinstance(thing, Agent):
            return [agent_digest(thing)]
        if isinstance(thing, set | frozenset):
            return sorted(digest_of(data_in(item, agent_digest)) for item in thing)
        return _data_children(thing)

    return list(_walk(root, children))


def code_in(root: Any) -> list[Any]:
    """Like `data_in`, but without the lists, dictionaries and objects that change as code runs."""
    return list(_walk(root, _code_children))


def _walk(root: Any, children: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
    """Walk an object graph breadth first, yielding each scalar and each other object's type."""
    waiting, seen = deque([root]), dict[int, Any]()
    while waiting and len(seen) < _MAX_OBJECTS:
        thing = waiting.popleft()
        if isinstance(thing, str | int | float | None):
            yield thing
        elif id(thing) not in seen:
            seen[id(thing)] = thing  # Kept, so that no other object takes its id.
            yield type(thing).__qualname__
            with contextlib.suppress(Exception):  # Such as a closure's variable without a value.
                waiting += children(thing)


def _data_children(thing: Any) -> Iterable[Any]:
    if isinstance(thing, bytes):
        return [hashlib.sha256(thing).hexdigest()]
    if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
        return [thing.detach().cpu().double().numpy()]
    if isinstance(thing, np.ndarray | np.generic):
        sample = np.asarray(thing).flat[:: 1 + thing.size // _MAX_VALUES]
        return [thing.shape, *(sample.tolist() if thing.dtype == object else [digest_of(sample)])]
    if isinstance(thing, dict):
        pairs = (pair for pair in thing.items() if not is_secret(str(pair[0])))
        return [item for pair in pairs for item in pair]
    if isinstance(thing, list | tuple | deque):
        return thing
    if isinstance(thing, FunctionType):
        used = {name: thing.__globals__.get(name) for name in _names_in(thing.__code__)}
        own = [thing.__code__, thing.__closure__, thing.__defaults__, thing.__kwdefaults__]
        return [*own, used] if _is_users(thing) else [thing.__qualname__, thing.__closure__]
    if isinstance(thing, type):
        in_a_file = "<locals>" not in thing.__qualname__ and thing.__module__ != "__main__"
        if in_a_file or not _is_users(thing):
            return [thing.__qualname__]
        return [thing.__qualname__, dict(vars(thing)), thing.__bases__]
    if isinstance(thing, ModuleType | np.ufunc):
        return [thing.__name__]
    if type(thing).__module__.startswith(_IGNORED_PACKAGES):
        return [getattr(thing, "__wrapped__", None)]
    for kind, names in _FIELDS.items():
        if isinstance(thing, kind):
            return [getattr(thing, name) for name in names]
    return [type(thing), getattr(thing, "__dict__", None)]


def _code_children(thing: Any) -> Iterable[Any]:
    if isinstance(thing, type) and _is_users(thing) and not is_dataclass(thing):
        own = [x for name, x in sorted(vars(thing).items()) if callable(x) or name[:2] != "__"]
        return [*own, *thing.__bases__]
    if isinstance(thing, FunctionType) and _is_users(thing):
        used = map(thing.__globals__.get, _names_in(thing.__code__))
        return [thing.__code__, thing.__closure__, thing.__defaults__, *used]
    if isinstance(thing, property):
        return [thing.fget]
    followed = (tuple, bytes, CodeType, CellType, MethodType, partial)
    return (
        _data_children(thing) if isinstance(thing, followed) else [getattr(thing, "__name__", None)]
    )


def _names_in(code: CodeType) -> list[str]:
    """Return the globals that code reads, which are those that a worker's copy of it has too."""
    own = (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*own, *(name for inner in nested for name in _names_in(inner))]


def _is_users(definition: type | FunctionType) -> bool:
    """Return whether a class or function is in a script, a notebook or a module of the user's."""
    home = definition.__module__ or ""
    if home == "__main__":  # In a worker, that module is no longer the script.
        return True
    file = getattr(sys.modules.get(home), "__file__", None)
    return user_code.is_own(file) if file else home not in sys.stdlib_module_names


def is_plain(value: Any) -> bool:
    try:
        digest_of(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True
