"""Gymnasium's spaces, which PettingZoo uses too, as sparring's flat arrays."""

import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.core.game import Space
from sparring.games.adapters import space_json
from sparring.support.errors import InputError

MASK = "action_mask"
MAX_CHOICES = 100_000  # Of an integer Box. A wider one stands for a quantity.


class Codec:
    """Translates one agent's observations, masks and actions."""

    def __init__(self, name: str, features: str, observations: Any, actions: Any) -> None:
        self.observations, self.actions = observations, actions
        self._key: str | None = None  # The one entry beside the mask, if there is just one.
        if isinstance(observations, spaces.Dict) and MASK in observations.spaces:
            rest = {key: part for key, part in observations.spaces.items() if key != MASK}
            self._key = next(iter(rest)) if len(rest) == 1 else None
            observations = spaces.Dict(rest) if self._key is None else rest[self._key]
        self.without_mask, self._discrete = observations, isinstance(actions, spaces.Discrete)
        self._array = isinstance(observations, spaces.Box | spaces.MultiBinary)
        own: tuple[int, ...] = observations.shape if self._array else ()
        self._shape = own
        self._channels_last = len(own) == 3 and own[0] >= min(own[1:])
        shape: tuple[int, ...]
        if len(own) == 3:
            shape = (own[2], own[0], own[1]) if self._channels_last else own
        else:
            shape = (_size(name, observations),)
        self.starts, sizes = zip(*_parts(name, actions), strict=True)
        described = json.dumps([space_json.dump(self.observations), space_json.dump(actions, True)])
        self.space = Space(features, tuple(map(int, shape)), sizes, environment=described)
        flat = spaces.flatten_space(observations)
        # Observations whose declared bounds are this small need no normaliser.
        self.bounded = (
            isinstance(flat, spaces.Box)
            and (abs(np.array([flat.low, flat.high], float)) <= 32).all()
        )
        # Whether the shape cannot tell a raw observation from a converted one, although the two
        # differ in their order of axes, or in how actions are numbered.
        renumbered = any(self.starts) or isinstance(actions, spaces.Dict | spaces.Tuple)
        self.ambiguous = own == shape and (self._channels_last or renumbered)

    def unmasked(self, given: Any) -> Any:
        """Return an observation without the mask that it may hold, declared or not."""
        if not isinstance(given, (dict, Mapping)):
            return given
        if self._key is not None:
            return given[self._key]
        if isinstance(self.without_mask, spaces.Dict):
            return {key: given[key] for key in self.without_mask.spaces}
        rest = [part for key, part in given.items() if key != MASK]
        if len(rest) != 1:
            raise ValueError(f"the observation has the keys {list(given)}, but is not a Dict")
        return rest[0]

    def observation(self, given: Any) -> np.ndarray:
        if type(given) is np.ndarray and given.ndim == 1 and given.shape == self._shape:
            return given.astype(np.float32)  # A fast path for the usual case.
        if not isinstance(given, (np.ndarray, int)):
            given = self.unmasked(given)
        if not self._array:
            return _flatten(self.without_mask, given)
        if (values := np.asarray(given, np.float32)).shape != self._shape:
            values = _shaped(self.without_mask, values, np.float32)
        return (values.transpose(2, 0, 1) if self._channels_last else values).ravel()

    def mask(self, given: Any) -> np.ndarray:
        """Return a legal mask, which is flat or has the structure of the actions, as a flat one."""
        if isinstance(given, np.ndarray) and given.dtype != object:
            mask = given.ravel()
        else:
            mask = np.concatenate([*_mask_parts(self.actions, given)])
        if len(mask) != self.space.choices:
            found = f"has {len(mask)} entries"
        elif not _is_binary(mask):
            found = f"holds {mask[(mask != 0) & (mask != 1)][0]}"
        else:
            return mask
        raise ValueError(
            f"the action mask {found}; give a 0 or a 1 for each of the {self.space.choices} "
            f"choices in {self.actions}"
        )

    def action(self, chosen: list[int]) -> Any:
        """Return the environment's action for a choice in each part."""
        if self._discrete:
            return chosen[0] + self.starts[0]
        return _assemble(self.actions, map(int.__add__, chosen, self.starts))

    def choices(self, action: Any) -> np.ndarray:
        """Return the choice in each part of the environment's action."""
        values = np.concatenate([*_action_parts(self.actions, action)])
        if len(values) != len(self.starts) or values.dtype.kind not in "iubf" or (values % 1).any():
            raise TypeError(f"expected an action of {self.actions}, but got {repr(action)[:80]}")
        return values.astype(np.int64) - self.starts


class Features(np.ndarray):
    """Marks an agent's observation that could be taken for the environment's own."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(Features)


def codec_of(space: Space) -> Codec | None:
    """Return the codec of a space that stands for an environment's."""
    return _codec(space.features, space.environment) if space.environment else None


def lacks_environment(space: Space) -> bool:
    """Return whether a space is an environment's, but was stored without describing that."""
    return not space.environment and space.features.startswith(("gym:", "pettingzoo:"))


def is_ambiguous(space: Space) -> bool:
    return (codec := codec_of(space)) is not None and codec.ambiguous


def shown(space: Space, flat: np.ndarray) -> np.ndarray:
    """Return a flat observation, or rows of them, as they are handed to the user's code."""
    seen = flat.reshape(*flat.shape[:-1], *space.shape)
    return seen.view(Features) if is_ambiguous(space) else seen


def mask_in(observation: Any, info: Mapping[str, Any]) -> Any:
    """Return the mask that came with an observation, or None."""
    inside = observation.get(MASK) if isinstance(observation, dict) else None
    return info.get(MASK) if inside is None else inside


@functools.lru_cache(64)
def _codec(features: str, described: str) -> Codec:
    return Codec(features, features, *map(space_json.load, json.loads(described)))


def _is_binary(mask: np.ndarray) -> bool:
    if mask.itemsize == 1:  # The usual kind, for which this is several times as fast.
        return not mask.tobytes().strip(b"\0\1")
    return np.count_nonzero(mask) == np.count_nonzero(mask == 1)


def _shaped(space: Any, given: Any, dtype: Any) -> np.ndarray:
    """Return an array of the space's shape. Axes of length 1 may be missing or extra."""
    values = np.asarray(given, dtype)
    if values.shape == space.shape:
        return values
    if values.squeeze().shape != tuple(length for length in space.shape if length != 1):
        raise ValueError(
            f"the observation has the shape {values.shape}, but its space has {space.shape}"
        )
    return values.reshape(space.shape)


def _flatten(space: Any, given: Any) -> np.ndarray:
    """Flatten as Gymnasium does, but raise where it would wrap round, truncate or reorder."""
    # A fast path for the usual case.
    if type(space) is spaces.Discrete and type(given) in (int, np.int64):
        if 0 <= (index := int(given) - int(space.start)) < (size := int(space.n)):
            flat = np.zeros(size, np.float32)
            flat[index] = 1
            return flat
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        return _shaped(space, given, np.float32).ravel()
    if isinstance(space, spaces.Dict):
        return np.concatenate([_flatten(part, given[key]) for key, part in space.spaces.items()])
    if isinstance(space, spaces.Tuple):
        return np.concatenate([_flatten(*pair) for pair in zip(space.spaces, given, strict=True)])
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return np.asarray(spaces.flatten(space, given))
    sizes = [int(space.n)] if isinstance(space, spaces.Discrete) else space.nvec.ravel().tolist()
    values = (_shaped(space, given, np.float64) - space.start).ravel().tolist()
    flat, offset = np.zeros(sum(sizes), np.float32), 0
    for value, size in zip(values, sizes, strict=True):
        if not (0 <= value < size and value.is_integer()):
            raise ValueError(f"the observation {given!r} is not in {space}")
        flat[offset + int(value)] = 1
        offset += size
    return flat


def _size(name: str, observations: Any) -> int:
    try:
        return spaces.flatdim(observations)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"{name} has observations of no fixed size ({str(observations)[:80]}). "
            f"Wrap it so that it gives a Box."
        ) from error


def _children(space: Any) -> list[tuple[Any, Any]]:
    """Return the keys or places of a Dict's or a Tuple's parts, with the parts."""
    if isinstance(space, spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else []


def _parts(name: str, actions: Any) -> list[tuple[int, int]]:
    """Return the first value and the number of choices of each part of an action."""
    if children := _children(actions):
        return [part for _, child in children for part in _parts(name, child)]
    if isinstance(actions, spaces.Discrete):
        return [(int(actions.start), int(actions.n))]
    if isinstance(actions, spaces.MultiDiscrete):
        return list(zip(actions.start.ravel().tolist(), actions.nvec.ravel().tolist(), strict=True))
    if isinstance(actions, spaces.MultiBinary):
        return [(0, 2)] * int(np.prod(actions.shape))
    kind = "continuous" if isinstance(actions, spaces.Box) else type(actions).__name__
    if isinstance(actions, spaces.Box) and np.dtype(actions.dtype).kind in "iub":
        bounds = zip(actions.low.ravel().tolist(), actions.high.ravel().tolist(), strict=True)
        parts = [(int(low), high - low + 1) for low, high in bounds]
        if sum(size for _, size in parts) <= MAX_CHOICES:
            return parts
        kind = f"over {MAX_CHOICES:,} integer"
    raise InputError(
        f"{name} has {kind} actions; sparring plays Discrete, MultiDiscrete, MultiBinary and "
        f"integer Box ones, and Tuples and Dicts of them. Wrap it to offer one of those, and name "
        f"the wrapper as py:MODULE:ATTR."
    )


def _assemble(space: Any, values: Iterator[int]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _assemble(part, values) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, values) for part in space.spaces)
    if isinstance(space, spaces.Discrete):
        return next(values)
    return np.fromiter(values, space.dtype, int(np.prod(space.shape))).reshape(space.shape)


def _action_parts(space: Any, action: Any) -> Iterator[np.ndarray]:
    if children := _children(space):
        for key, child in children:
            yield from _action_parts(child, action[key])
    else:
        yield np.ravel(action)


def _mask_parts(space: Any, given: Any) -> Iterator[np.ndarray]:
    """Yield the pieces of a nested mask. As in Gymnasium's `sample`, None allows a whole part."""
    children = dict(_children(space))
    if given is None and space is not None:
        yield np.ones(sum(size for _, size in _parts("", space)), np.bool_)
    elif isinstance(given, Mapping):
        for key, child in children.items() or [(MASK, space)]:
            yield from _mask_parts(child, given[key])
    elif isinstance(given, np.ndarray) and given.dtype != object:
        yield given.ravel()
    elif isinstance(given, tuple | list | np.ndarray) and not all(map(np.isscalar, given)):
        for place, piece in enumerate(given):
            yield from _mask_parts(children.get(place), piece)
    else:
        yield np.ravel(given)
