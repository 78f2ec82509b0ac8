"""Comparing the states of a `SimpleGame`, whatever objects they are made of."""

import random
from collections.abc import Hashable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from sparring.games.adapters.simple.rng import RNG

_SCALARS = frozenset({int, bool, float, str, bytes, type(None)})
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator, np.random.BitGenerator)
_GENERATOR = "a random generator"


def attributes(state: Any) -> dict[str, Hashable]:
    """Return a hashable value for each attribute. Equal values have equal contents."""
    own = object.__getstate__(state) or {}
    merged = {**(own[0] or {}), **own[1]} if isinstance(own, tuple) else own  # With `__slots__`.
    seen = {id(state): (0, state)}
    return {name: _frozen(merged[name], seen) for name in sorted(merged)}  # type: ignore[index,call-overload]


def frozen(thing: Any) -> Hashable:
    return _frozen(thing, {})


def generators_in(state: Any) -> dict[str, Hashable]:
    """Return the attributes that hold a random generator other than `rng`."""
    return {name: x for name, x in attributes(state).items() if _GENERATOR in leaves(x)}


def leaves(value: Hashable) -> Iterator[Hashable]:
    if isinstance(value, tuple | frozenset):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def _frozen(thing: Any, seen: dict[int, tuple[int, Any]]) -> Hashable:
    kind = type(thing)
    if kind in _SCALARS:
        return thing if thing == thing else "nan"
    if kind is tuple:
        return (kind, *[_frozen(item, seen) for item in thing])
    if isinstance(thing, np.generic):
        return _frozen(thing.item(), seen)
    if isinstance(thing, type | ModuleType) or thing is RNG:
        return id(thing)
    if id(thing) in seen:  # Two names for one object, or a cycle.
        return "seen", seen[id(thing)][0]
    seen[id(thing)] = len(seen), thing  # Kept, so that no other object takes its id.
    if kind is list:
        return (kind, *[_frozen(item, seen) for item in thing])
    if isinstance(thing, np.ndarray):
        return thing.shape, _frozen(tuple(thing.ravel().tolist()), seen)
    if kind is dict:
        return kind, _frozen(tuple(thing.items()), seen)
    if kind in (set, frozenset):
        return frozenset(_frozen(item, dict(seen)) for item in thing)
    if kind is FunctionType:
        closed = tuple(cell.cell_contents for cell in thing.__closure__ or ())
        return thing.__code__, _frozen((closed, thing.__defaults__), seen)
    try:
        parts = thing.__reduce_ex__(4)  # What `deepcopy` rebuilds it from.
    except (TypeError, NotImplementedError):
        parts = ""
    tag: Any = _GENERATOR if isinstance(thing, _GENERATORS) else kind
    if isinstance(parts, str):
        return tag, id(thing)
    contents = (tuple(part) if isinstance(part, Iterator) else part for part in parts[1:])
    return tag, _frozen(tuple(contents), seen)
