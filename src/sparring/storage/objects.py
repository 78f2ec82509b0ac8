"""A user's Python values, such as a learner's attributes, as flat arrays and without pickle."""

import json
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from typing import Any, Generic

import numpy as np

from sparring.support.state import Arrays
from sparring.support.user_code import is_own

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
_FACTORIES: dict[str, Any] = {"int": int, "float": float, **_SEQUENCES, **_MAPPINGS}


class Unsaveable(TypeError):
    """Its message is the name of the type that cannot be saved or made again."""


def pack(value: Any, home: str, libraries: tuple[str, ...] = ()) -> Arrays:
    """Return a value as arrays, one of which is JSON: nested lists of kind, content and detail.

    `home` is the learner's module. Its name is not stored, as a script's changes on `resume`.
    Objects are stored if their classes are the user's own, or from one of the `libraries`.
    """
    arrays: Arrays = {}

    def encode(value: Any) -> Any:
        kind = type(value)
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if hasattr(value, "state_dict"):
            return ["state_dict", encode(dict(value.state_dict())), kind.__name__]
        if kind in (*_SEQUENCES.values(), deque):
            return [kind.__name__, [*map(encode, value)], getattr(value, "maxlen", None)]
        if kind in (*_MAPPINGS.values(), defaultdict):
            factory = getattr(value, "default_factory", None)
            usual = factory.__name__ if factory and factory in _FACTORIES.values() else None
            return [kind.__name__, [[*map(encode, item)] for item in value.items()], usual]
        if kind is np.random.Generator:
            return ["Generator", encode(value.bit_generator.state), None]
        if kind is random.Random:
            return ["Random", encode(value.getstate()), None]
        if kind is _plain_class(kind.__module__, kind.__qualname__, libraries):
            module = "" if kind.__module__ == home else kind.__module__
            if isinstance(value, list):
                return ["own list", encode((list(value), vars(value))), [module, kind.__qualname__]]
            state = tuple(value) if isinstance(value, tuple) else vars(value)
            return ["object", encode(state), [module, kind.__qualname__]]
        if kind is np.ndarray and value.dtype == object:
            return ["objects", [*map(encode, value.flat)], value.shape]
        if isinstance(value, np.ndarray) and getattr(value, "__dict__", None):
            raise Unsaveable(kind.__name__)  # A subclass's attributes would be lost.
        tensor = isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))
        array = value.detach().cpu().numpy() if tensor else value
        if not isinstance(array, np.ndarray | np.generic) or array.dtype.kind not in "biuf":
            raise Unsaveable(kind.__name__)
        arrays[key := str(len(arrays))] = array.flatten()
        return ["tensor" if tensor else "array", key, array.shape]

    try:
        layout = json.dumps(encode(value))
    except RecursionError:
        raise Unsaveable(f"{type(value).__name__} that refers to itself") from None
    return arrays | {"layout": np.frombuffer(layout.encode(), np.uint8)}


def unpack(
    arrays: Mapping[str, np.ndarray],
    live: Any,
    home: str,
    device: str,
    libraries: tuple[str, ...] = (),
) -> Any:
    """Return the saved value. `live` is what the learner's `__init__` has made in its place.

    Modules, optimisers, parameters and a defaultdict's own factory cannot be built from data, so
    those in `live` are filled in place.
    """

    def decode(value: Any, live: Any = None) -> Any:
        if not isinstance(value, list):
            return value
        kind, content, detail = value
        if kind == "array":
            return arrays[content].reshape(detail).copy()[()]
        if kind == "tensor":
            return _tensor(arrays[content].reshape(detail).copy(), live, device)
        if kind == "deque":
            return deque(map(decode, content), detail)
        if kind in _SEQUENCES:
            twins = iter(live if isinstance(live, list | tuple) else ())
            return _SEQUENCES[kind](decode(item, next(twins, None)) for item in content)
        if kind in _MAPPINGS:
            known = live if isinstance(live, dict) else {}
            pairs = ((decode(key), item) for key, item in content)
            return _MAPPINGS[kind]({key: decode(item, known.get(key)) for key, item in pairs})
        if kind == "defaultdict" and (detail or isinstance(live, defaultdict)):
            live = defaultdict(_FACTORIES[detail]) if detail else live
            live.clear()  # Each `live[key]` is then new from its factory, and may be one too.
            for key, item in ((decode(key), item) for key, item in content):
                live[key] = decode(item, live[key] if live.default_factory else None)
            return live
        if kind == "objects":
            return np.fromiter(map(decode, content), object).reshape(detail)
        if kind == "own list":
            made = _instance(detail[0] or home, detail[1], None, libraries)
            items, attributes = decode(content)
            list.extend(made, items)
            vars(made).update(attributes)
            return made
        if kind == "object":
            made = _instance(detail[0] or home, detail[1], live, libraries)
            if isinstance(made, tuple):
                return tuple.__new__(type(made), decode(content, made))
            vars(made).update(decode(content, vars(made)))
            return made
        if kind == "Generator":
            state = decode(content)
            if not isinstance(live, np.random.Generator):
                live = np.random.default_rng()
            if live.bit_generator.state["bit_generator"] == state["bit_generator"]:
                live.bit_generator.state = state
                return live
        if kind == "Random":
            live = live if isinstance(live, random.Random) else random.Random()
            live.setstate(decode(content))
            return live
        if kind == "state_dict" and hasattr(live, "load_state_dict"):
            live.load_state_dict(decode(content))
            return live
        raise Unsaveable(detail or kind)

    return decode(json.loads(arrays["layout"].tobytes()), live)


def _tensor(array: np.ndarray, live: Any, device: str) -> Any:
    import torch

    saved = torch.from_numpy(array).to(device)
    if not (isinstance(live, torch.Tensor) and live.is_leaf and live.requires_grad):
        return saved
    live.data.copy_(saved)
    return live


def _plain_class(module: str, name: str, libraries: tuple[str, ...]) -> Any:
    """Return a user's class whose state is its `__dict__` and any items. Otherwise, None."""
    kind: Any = sys.modules.get(module)
    for part in name.split("."):
        kind = getattr(kind, part, None)
    if not isinstance(kind, type) or kind in (object, tuple, list) or hasattr(kind, "__del__"):
        return None
    for base in set(kind.__mro__) - {object, tuple, list, Generic}:
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        own = base.__module__.partition(".")[0] in ("__main__", *libraries) or (
            file and is_own(file)
        )
        if not own or vars(base).get("__slots__"):
            return None
    return kind


def _instance(module: str, name: str, live: Any, libraries: tuple[str, ...]) -> Any:
    """Return `live`, or else an empty object of the class. Nothing is imported or called."""
    if type(live).__qualname__ == name:
        return live
    if (kind := _plain_class(module, name, libraries)) is None:
        raise Unsaveable(name)
    base: Any = next(base for base in (tuple, list, object) if issubclass(kind, base))
    return base.__new__(kind)
