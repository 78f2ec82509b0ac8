"""The attributes of a user's learner as flat arrays, so that a checkpoint needs no pickle."""

import json
import sys
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.support.state import Arrays


class Unsaveable(TypeError):
    pass


def pack(value: Any) -> Arrays:
    """Return plain data, arrays and tensors in any nesting, or a torch module or optimiser."""
    arrays: Arrays = {}

    def encode(value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) in (list, tuple, set, deque):
            return [type(value).__name__, [*map(encode, value)], getattr(value, "maxlen", None)]
        if type(value) is dict:
            return ["dict", [*map(encode, value.items())], None]
        tensor = isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))
        array = value.detach().cpu().numpy() if tensor else value
        if not isinstance(array, np.ndarray | np.generic) or array.dtype.kind not in "biuf":
            raise Unsaveable(type(value).__name__)
        arrays[key := str(len(arrays))] = array.flatten()
        return ["tensor" if tensor else "array", key, array.shape]

    layout = json.dumps(encode(dict(value.state_dict()) if hasattr(value, "state_dict") else value))
    return arrays | {"layout": np.frombuffer(layout.encode(), np.uint8)}


def unpack(arrays: Mapping[str, np.ndarray], live: Any, device: str) -> Any:
    """Return the saved value. A `live` module, optimiser or parameter is filled in place."""

    def decode(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, content, detail = value
        if kind in ("array", "tensor"):
            array = arrays[content].reshape(detail).copy()
            if kind == "array":
                return array[()]
            import torch

            return torch.from_numpy(array).to(device)
        items = map(decode, content)
        plain: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict}
        return deque(items, detail) if kind == "deque" else plain[kind](items)

    saved = decode(json.loads(arrays["layout"].tobytes()))
    if hasattr(live, "load_state_dict"):
        live.load_state_dict(saved)
    elif getattr(live, "is_leaf", False) and live.requires_grad:
        live.data.copy_(saved)
    else:
        return saved
    return live
