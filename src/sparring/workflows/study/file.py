"""Reading a study's file: its keys and the types of their values. `grid` checks the rest."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from sparring.learners import LEARNERS
from sparring.networks import Architecture
from sparring.storage.tensors import check_format
from sparring.support.errors import InputError, describe, unknown
from sparring.support.files import MAX_SMALL_BYTES, read_text
from sparring.support.names import whole_number
from sparring.support.settings import plain_key
from sparring.training.settings import PoolSettings, Routine

Axes = dict[str, list[Any]]  # The values of each key, by its full name: "settings.ppo.clip".
ENDLESS = "until stopped"
MAX_SEED = 2**31

# As `sparring train` has them, each with a value of its type.
_TRAINING = {
    "game": "evoman:2",
    "algo": "ppo",
    "against": "random",
    "seat": 0,
    "teacher": "random",
    "from": "runs/first",
    "reward": "reward.py",
    "steps": 1000000,
    "minutes": 1.5,
    "device": "cpu",
}
_KEYS = (*_TRAINING, "seeds", "first_seed", "options", "evaluation_options", "settings", "format")
_KINDS = (*(learner.kind for learner in LEARNERS.values()), Architecture, Routine, PoolSettings)
_SETTINGS = {column.name: column.default for kind in _KINDS for column in fields(kind)}
# Text and comments, to pass over; then what TOML refuses but people write: True, a no-break space.
_LENIENT = re.compile(r"""("(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#.*)|\b((?i:true|false))\b|\xa0""")
_DEEP_KEY = re.compile(r"(?:\.[^.,=\n]*+){16}")  # The parser's time is the square of the parts.


@dataclass(frozen=True)
class StudyFile:
    path: Path
    source: str
    training: Axes
    options: list[Axes]  # Each table is a grid of its own, so that values can go together.
    evaluation_options: dict[str, Any]
    settings: dict[str, Axes]  # For each algo in the study.
    first_seed: int
    seeds: int | None  # None: until stopped.


def read_study(path: str | os.PathLike[str]) -> StudyFile:
    source = re.sub(r"(?m)^```\w* *$", "", read_text(path, "study", MAX_SMALL_BYTES))  # As pasted.
    if _DEEP_KEY.search(_LENIENT.sub("", source)):
        raise InputError(f"{path} has a key of many parts. The longest is like settings.ppo.clip.")
    try:
        plain = _LENIENT.sub(lambda found: found[1] or (found[2] or " ").lower(), source)
        document = tomllib.loads(f"{plain}\n")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {_located(error, source)}") from error
    try:
        document = _table("", document)
        check_format({"format": 1} | document, "It")
        return _understood(Path(path).expanduser(), source, document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _located(error: Exception, source: str) -> str:
    """Return the parser's complaint with the line that it is about, which holds the key."""
    if not (found := re.search(r"at line (\d+)", str(error))):
        return f"{describe(error)}. Look for an unclosed quote or bracket."
    line = f"{source}\n".split("\n")[int(found[1]) - 1].strip()[:80]
    return f'{error}, in {line!r}. Write each key once, as key = 5, key = "text" or key = [1, 2].'


def _understood(path: Path, source: str, document: dict[str, Any]) -> StudyFile:
    for key in document:
        if key in _SETTINGS:
            raise InputError(f"{key} is a setting; move it below [settings].")
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    training = {k: _values(k, v, _TRAINING[k]) for k, v in document.items() if k in _TRAINING}
    algos = training["algo"] = [algo.strip().lower() for algo in training.get("algo", ["ppo"])]
    for algo in algos:
        if algo not in LEARNERS:
            raise unknown("algo", algo, LEARNERS)
        if algos.count(algo) > 1:
            raise InputError(f"algo has {algo} twice; keep one.")
    given = document.get("options", {})
    tables = _values("options", given, {})
    options = [
        {f"options.{k}": _values(f"options.{k}", v) for k, v in _inner("options", table).items()}
        for table in tables
    ]
    evaluation = _inner("evaluation_options", document.get("evaluation_options", {}))
    for key, value in evaluation.items():
        _check(f"evaluation_options.{key}", value)
    settings = _settings(_inner("settings", document.get("settings", {})), algos)
    if "game" not in training:
        raise InputError('The key game is missing. Begin the file with a line like game = "rps".')
    first = document.get("first_seed", 0)
    _check("first_seed", first, 0)
    first = whole_number("first_seed", first, 0, MAX_SEED)
    seeds = _seeds(document.get("seeds", 1))
    return StudyFile(path, source, training, options, evaluation, settings, first, seeds)


def _seeds(value: Any) -> int | None:
    if isinstance(value, str) and re.sub(r"[\s_-]+", " ", value).strip().lower() == ENDLESS:
        return None
    if type(value) not in (int, float):
        raise InputError(
            f'seeds is {_shown(value)}; give how many, as in seeds = 10, or "{ENDLESS}". '
            f"They are numbered from first_seed."
        )
    return whole_number("seeds", value, 1)


def _settings(table: dict[str, Any], algos: list[str]) -> dict[str, Axes]:
    """Return each algo's settings: those for all, and over them those of its own table."""
    common = _setting_axes("settings", {k: v for k, v in table.items() if k not in LEARNERS})
    own = {a: _setting_axes(f"settings.{a}", table.get(a, {})) for a in LEARNERS}
    return {algo: common | own[algo] for algo in algos}


def _setting_axes(where: str, table: Any) -> Axes:
    axes = {}
    for key, value in _inner(where, table).items():
        if key not in _SETTINGS:
            known = [*_SETTINGS, *LEARNERS]
            raise InputError(
                f"{unknown(f'key in [{where}]', key, known)} `sparring games GAME` lists settings."
            )
        like = _SETTINGS[key]
        if isinstance(like, tuple) and isinstance(value, list) and int in map(type, value):
            raise InputError(
                f"{where}.{key} is {_shown(value)}, which could be one value or several. "
                f'Write one as "128+64", and several as ["128", "128+64"].'
            )
        axes[f"settings.{key}"] = _values(f"{where}.{key}", value, like)
    return axes


def _table(where: str, table: Any) -> dict[str, Any]:
    """Return a table with its keys in lower case."""
    _check(where, table, {})
    folded: dict[str, Any] = {}
    for key, value in table.items():
        if (plain := plain_key(key)) in folded:
            raise InputError(f"{where}{'.' * bool(where)}{plain} is given twice; keep one.")
        folded[plain] = value
    return folded


def _inner(where: str, table: Any) -> dict[str, Any]:
    """Return a table, or point out a key of the study's that has slipped below its heading."""
    folded = _table(where, table)
    for key in folded:
        if key in _KEYS:
            raise InputError(f"{key} is below [{where}]; move it above the first heading.")
    return folded


def _values(key: str, value: Any, like: Any = None) -> list[Any]:
    """Return the values along one axis of the grid. A single value is an axis of one."""
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InputError(f"{key} is an empty list, which leaves no runs. Give it a value.")
    for item in values:
        _check(key, item, like)
    return values


def _check(key: str, value: Any, like: Any = None) -> None:
    """Refuse a value of another type than `like`. Without one, it may be any single value."""
    allowed, wanted = {
        bool: ((bool,), "true or false"),
        int: ((int, float), "a whole number, without quotes"),
        float: ((int, float), "a number, without quotes"),
        str: ((str,), "text in quotes"),
        tuple: ((str, int, list), 'sizes, as in "128+64"'),
        dict: ((dict,), f"a table, below the heading [{key}]"),
    }.get(type(like), ((str, int, float, bool), "one number, text in quotes, true or false"))
    if type(value) not in allowed:
        raise InputError(f"{key} is {_shown(value)}; give {wanted}.")


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return "a table"
    text = repr(value) if isinstance(value, str) else str(value).lower()
    return text if len(text) <= 60 else f"{text[:60]}..."
