"""Gymnasium's spaces as plain data, so that an agent's file can hold its environment's."""

from typing import Any

import numpy as np
from gymnasium import spaces


def dump(space: Any, bounds: bool = False) -> dict[str, Any]:
    """Describe a space. A Box's bounds, which are as large as a picture, are kept on request."""
    if isinstance(space, spaces.Dict):
        keys = {key: key if isinstance(key, str | int) else str(key) for key in space.spaces}
        return {"Dict": [[keys[key], dump(part, bounds)] for key, part in space.spaces.items()]}
    for kind in (spaces.Tuple, spaces.OneOf):
        if isinstance(space, kind):
            return {kind.__name__: [dump(part, bounds) for part in space.spaces]}
    if isinstance(space, spaces.Discrete):
        return {"Discrete": {"n": int(space.n), "start": int(space.start)}}
    if isinstance(space, spaces.MultiDiscrete):
        sizes = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
        return {"MultiDiscrete": sizes | {"dtype": np.dtype(space.dtype).name}}
    if isinstance(space, spaces.MultiBinary):
        return {"MultiBinary": {"n": list(map(int, space.shape))}}
    if isinstance(space, spaces.Text):
        lengths = {"min_length": space.min_length, "max_length": space.max_length}
        return {"Text": lengths | {"charset": "".join(space.character_list)}}
    if not isinstance(space, spaces.Box):  # The user's own kind, which it has taught to flatten.
        return {"Box": {"shape": [spaces.flatdim(space)]}}
    box = {"shape": list(map(int, space.shape))}
    if bounds:
        limits = {"low": space.low.tolist(), "high": space.high.tolist()}
        return {"Box": box | limits | {"dtype": np.dtype(space.dtype).name}}
    return {"Box": box}


def load(described: dict[str, Any]) -> Any:
    ((kind, fields),) = described.items()
    if kind == "Dict":
        return spaces.Dict([(key, load(part)) for key, part in fields])
    if kind in ("Tuple", "OneOf"):
        return getattr(spaces, kind)(map(load, fields))
    if kind == "Box":
        dtype = fields.get("dtype", "float32")
        low, high = (fields.get(key, far) for key, far in (("low", -np.inf), ("high", np.inf)))
        shape = fields["shape"]
        return spaces.Box(np.full(shape, low, dtype), np.full(shape, high, dtype), dtype=dtype)
    kinds = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Text)
    return {known.__name__: known for known in kinds}[kind](**fields)
