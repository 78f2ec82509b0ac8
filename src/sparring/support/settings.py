"""Settings: frozen dataclasses of plain values, filled from `--set` text, Python or JSON."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from sparring.support import names
from sparring.support.errors import InputError


def setting(default: Any, about: str, low: float = 0, high: float = math.inf) -> Any:
    """Declare a setting. Its default gives its type: bool, int, float, str or a tuple of ints."""
    return field(default=default, metadata={"about": about, "low": low, "high": high})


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
                        low, high = known.metadata["low"], known.metadata["high"]
                        names.check_range(known.name, number, low, high)
        return cls(**chosen)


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
