"""A learner's `state` as flat arrays, so that a checkpoint holds it without pickling."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.support.errors import InputError
from sparring.support.state import Arrays


def pack(state: Mapping[str, Any]) -> Arrays:
    arrays: Arrays = {}

    def encode(value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) in (list, tuple):
            return [type(value).__name__, [*map(encode, value)]]
        if type(value) is dict:
            return ["dict", [[encode(key), encode(item)] for key, item in value.items()]]
        tensor = isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))
        array = value.detach().cpu().numpy() if tensor else value
        if not isinstance(array, np.ndarray | np.generic) or array.dtype.kind not in "biuf":
            raise InputError(
                f"The learner's state holds a {type(value).__name__}, which cannot be saved. Keep "
                f"numbers, text, arrays and tensors, lists, tuples and dictionaries of those, or "
                f"a torch module or optimiser directly under a key."
            )
        arrays[key := str(len(arrays))] = array.flatten()
        return ["tensor" if tensor else "array", [key, array.shape]]

    plain = {k: dict(x.state_dict()) if hasattr(x, "state_dict") else x for k, x in state.items()}
    layout = json.dumps(encode(plain)).encode()
    return arrays | {"layout": np.frombuffer(layout, np.uint8)}


def unpack(arrays: Arrays, state: dict[str, Any], device: str) -> None:
    """Put saved values into `state`. Modules, optimisers and parameters are filled in place."""

    def decode(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, content = value
        if kind == "dict":
            return {decode(key): decode(item) for key, item in content}
        if kind in ("list", "tuple"):
            return (list if kind == "list" else tuple)(map(decode, content))
        array = arrays[content[0]].reshape(content[1]).copy()
        if kind == "array":
            return array[()]
        import torch

        return torch.from_numpy(array).to(device)

    for key, value in decode(json.loads(arrays["layout"].tobytes())).items():
        if hasattr(live := state.get(key), "load_state_dict"):
            state[key].load_state_dict(value)
        elif getattr(live, "requires_grad", False):
            state[key].data.copy_(value)
        else:
            state[key] = value
