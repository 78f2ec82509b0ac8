"""Settings: frozen dataclasses of plain values, filled from `--set` text, Python or JSON."""

import math
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self

from sparring.support import names
from sparring.support.errors import InputError


def setting(default: Any, about: str = "", low: float = 0, high: float = math.inf) -> Any:
    """Declare a setting. Its default gives its type: bool, int, float, str or a tuple of ints."""
    return field(default=default, metadata={"about": about, "range": (low, high)})


def plain_key(key: object) -> str:
    """Return a setting's name as it is declared, however it was typed."""
    return str(key).strip().lower().replace("-", "_")


@dataclass(frozen=True, kw_only=True)
class Settings:
    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Return the settings among `values` that belong to this class, converted and checked."""
        chosen = {}
        for known in fields(cls):
            if known.name in values:
                value = chosen[known.name] = convert(known.name, values[known.name], known.default)
                for number in value if isinstance(value, tuple) else [value]:
                    if not isinstance(number, str):
                        low, high = known.metadata.get("range", (-math.inf, math.inf))
                        names.check_range(known.name, number, low, high)
        return cls(**chosen)


def declare(kind: type[Settings]) -> dict[str, Any]:
    """Make settings of a class's plain attributes, such as `weight = 0.1`. Returns its defaults."""
    inherited, defaults = {known.name: known for known in fields(kind)}, {}
    annotations = kind.__annotations__
    for name in dict.fromkeys([*annotations, *vars(kind)]):
        value = vars(kind).get(name)
        if name.startswith("_") or callable(value) or isinstance(value, property | classmethod):
            continue
        earlier = value if isinstance(value, Field) else inherited.get(name)
        value = value.default if isinstance(value, Field) else value
        if not isinstance(value, bool | int | float | str | tuple):
            raise InputError(
                f"The setting {name} of {kind.__qualname__} needs a default that is a number, "
                f"text, True or False, or a tuple of whole numbers."
            )
        if annotations.get(name) in (float, "float") or (
            earlier and type(earlier.default) is float
        ):
            value = convert(name, value, 0.0)
        setattr(kind, name, field(default=value, metadata=earlier.metadata if earlier else None))
        annotations[name], defaults[name] = type(value), value
    dataclass(frozen=True, kw_only=True)(kind)
    return defaults


def convert(key: str, value: Any, like: Any) -> Any:
    """Return `value` in the type of `like`, or say why it cannot be."""
    if isinstance(like, tuple):
        if isinstance(value, list | tuple):
            parts = list(value)
        else:
            parts = re.findall(r"[^\s,+x()\[\]]+", str(value).lower())
        return tuple(names.read_integer(key, str(part)) for part in parts)
    if isinstance(like, bool):
        return names.read_flag(key, str(value))
    if isinstance(like, int):
        return names.read_integer(key, str(value))
    if isinstance(like, float):
        return names.read_number(key, str(value))
    if not isinstance(value, str):
        raise InputError(f"{key} is {value!r}; give it as text.")
    return value.strip()
