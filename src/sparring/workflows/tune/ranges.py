"""What a search varies: a range or some choices for each setting."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from sparring.support.errors import InputError, unknown
from sparring.support.settings import convert, plain_key
from sparring.training.evaluator import EvaluationSettings

# These would change how a trial is measured, or how long it trains.
_FIXED = {*(f.name for f in fields(EvaluationSettings)), "max_matches", "steps", "minutes"}
_FORMS = "Write a range as learning_rate=1e-4..1e-2, or choices as hidden=64+64,128+128."


@dataclass(frozen=True)
class Range:
    """`values` are the two ends, or else the choices."""

    values: list[Any]
    is_choice: bool

    def distribution(self, optuna: Any) -> Any:
        """A range that spans a factor of ten is searched on a logarithmic scale."""
        kinds = optuna.distributions
        if self.is_choice:
            return kinds.CategoricalDistribution(self.values)
        low, high = self.values
        kind = kinds.IntDistribution if isinstance(low, int) else kinds.FloatDistribution
        return kind(low, high, log=0 < 10 * low <= high * (1 + 1e-9))

    def holds(self, value: Any) -> bool:
        return value in self.values if self.is_choice else self.values[0] <= value <= self.values[1]


def read_ranges(vary: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Range]:
    """Return the ranges, with values of the types that the run's `settings` have."""
    if not isinstance(vary, Mapping) or not vary:
        raise InputError(f"Give --vary (in Python, a dictionary) a setting to search. {_FORMS}")
    ranges = {}
    for typed, given in vary.items():
        if (key := plain_key(typed)) in _FIXED:
            raise InputError(f"{key} cannot be varied: all trials get one budget and one measure.")
        if key not in settings:
            raise unknown("setting", key, (name for name in settings if name not in _FIXED))
        if key in ranges:
            raise InputError(f"{key} is varied twice; keep one.")
        ranges[key] = _read(key, given, settings[key])
    return ranges


def plain(value: Any) -> Any:
    """Return a setting's value as `--set` takes it, and as JSON and Optuna can hold it."""
    return "+".join(map(str, value)) if isinstance(value, list | tuple) else value


def _read(key: str, given: Any, like: Any) -> Range:
    numeric = type(like) in (int, float)
    if isinstance(given, str):
        is_choice = ".." not in given or isinstance(like, str)
        parts = given.split(",") if is_choice else re.split(r"\.{2,}", given)
    else:
        is_choice = not (numeric and isinstance(given, tuple))
        parts = list(given) if isinstance(given, Iterable) else [given]
    if not is_choice and not (numeric and len(parts) == 2):
        raise InputError(f"{key}={given} is no range between two numbers. {_FORMS}")
    values = [plain(convert(key, part, like)) for part in parts]
    if not is_choice and not values[0] < values[1]:
        raise InputError(f"{key}={given} is an empty range; give the lower end first.")
    if len(values := list(dict.fromkeys(values))) < 2:
        raise InputError(f"{key}={given} leaves nothing to choose. {_FORMS}")
    return Range(values, is_choice)
