"""Reading a study's file: its keys and the types of their values. `grid` checks the rest."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from sparring.learners import LEARNERS, Learner, LearnerLike, find_learner, learner_name
from sparring.storage.tensors import check_format
from sparring.support.errors import InputError, describe, unknown
from sparring.support.files import MAX_SMALL_BYTES, read_text
from sparring.support.mirror import working_in
from sparring.support.names import SELF, whole_number
from sparring.support.privacy import each_text
from sparring.support.settings import plain_key
from sparring.training.config import STUDY, Request, options, spelling
from sparring.training.resolve import setting_kinds

Axes = dict[str, list[Any]]  # The values of each key, by its full name: "settings.ppo.clip".
ENDLESS = "until stopped"
MAX_SEED = 2**31

_OPTIONS = {spelling(option): option for option in options(STUDY).values()}
# Each key of a training, with a value of its type.
_TRAINING = {"game": ""} | {
    key: 0 if option.metadata["kind"] is object else option.metadata["kind"]()
    for key, option in _OPTIONS.items()
}
FIELDS = {"game": "game"} | {key: option.name for key, option in _OPTIONS.items()}  # Of `Request`.
_KEYS = (*_TRAINING, "seeds", "first_seed", "options", "evaluation_options", "settings", "format")
# Text and comments, to pass over; then what TOML refuses but people write: True, a no-break space.
_LENIENT = re.compile(r"""("(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#.*)|\b((?i:true|false))\b|\xa0""")
_DEEP_KEY = re.compile(r"(?:\.[^.,=\n]*+){16}")  # The parser's time is the square of the parts.


@dataclass(frozen=True)
class StudyFile:
    title: str  # What messages call it.
    name: str
    folder: Path  # From which its paths lead.
    source: str
    training: Axes
    options: list[Axes]  # Each table is a grid of its own, so that values can go together.
    evaluation_options: dict[str, Any]
    settings: dict[LearnerLike, Axes]  # For each algo in the study.
    first_seed: int
    seeds: int | None  # None: until stopped.


def read_study(given: str | os.PathLike[str] | Mapping[str, Any]) -> StudyFile:
    if isinstance(given, Mapping):
        document, title, path = _as_toml_gives(given), "The study", Path("study")
        source = "\n".join(_lines(document))
    else:
        (document, source), title, path = _parse(given), str(given), Path(given).expanduser()
    try:
        document = _table("", document)
        check_format({"format": 1} | document, "It")
        with working_in(path.parent):
            return StudyFile(title, path.stem, path.parent, source, *_understood(document))
    except InputError as error:
        raise InputError(f"{title}: {error}") from error


def _as_toml_gives(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_toml_gives(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [*map(_as_toml_gives, value)]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield a dictionary's entries as text, for the study's folder and its report."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{prefix}{key}.")
        else:
            shown = json.dumps(each_text(str, value), default=lambda x: getattr(x, "__name__", "?"))
            yield f"{prefix}{key} = {shown}"


def _parse(path: str | os.PathLike[str]) -> tuple[dict[str, Any], str]:
    source = re.sub(r"(?m)^```\w* *$", "", read_text(path, "study", MAX_SMALL_BYTES))  # As pasted.
    if _DEEP_KEY.search(_LENIENT.sub("", source)):
        raise InputError(f"{path} has a key of many parts. The longest is like settings.ppo.clip.")
    try:
        plain = _LENIENT.sub(lambda found: found[1] or (found[2] or " ").lower(), source)
        return tomllib.loads(f"{plain}\n"), source
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {_located(error, source)}") from error


def _located(error: Exception, source: str) -> str:
    """Return the parser's complaint with the line that it is about, which holds the key."""
    if not (found := re.search(r"at line (\d+)", str(error))):
        return f"{describe(error)}. Look for an unclosed quote or bracket."
    line = f"{source}\n".split("\n")[int(found[1]) - 1].strip()[:80]
    return f'{error}, in {line!r}. Write each key once, as key = 5, key = "text" or key = [1, 2].'


def _understood(document: dict[str, Any]) -> tuple[Any, ...]:
    """Return the fields of a `StudyFile` from `training` on."""
    known_settings = _defaults(LEARNERS.values())
    for key in document:
        if key in known_settings:
            raise InputError(f"{key} is a setting; move it below [settings].")
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    training = {k: _values(k, v, _TRAINING[k]) for k, v in document.items() if k in _TRAINING}
    learners: dict[LearnerLike, type[Learner]] = {}
    for algo in training.get("algo", [Request.algo]):
        learner, name = find_learner(algo), learner_name(algo)
        if name in map(learner_name, learners):
            raise InputError(f"algo has {name} twice; keep one.")
        learners[name if isinstance(algo, str) or name in LEARNERS else algo] = learner
    training["algo"] = list(learners)
    given = document.get("options", {})
    tables = _values("options", given, {})
    grids = [
        {f"options.{k}": _values(f"options.{k}", v) for k, v in _inner("options", table).items()}
        for table in tables
    ]
    evaluation = _inner("evaluation_options", document.get("evaluation_options", {}))
    for key, value in evaluation.items():
        _check(f"evaluation_options.{key}", value)
    settings = _settings(_inner("settings", document.get("settings", {})), learners)
    if "game" not in training:
        raise InputError('The key game is missing. Begin the file with a line like game = "rps".')
    first = document.get("first_seed", 0)
    _check("first_seed", first, 0)
    first = whole_number("first_seed", first, 0, MAX_SEED)
    seeds = _seeds(document.get("seeds", 1))
    return training, grids, evaluation, settings, first, seeds


def _seeds(value: Any) -> int | None:
    if isinstance(value, str) and re.sub(r"[\s_-]+", " ", value).strip().lower() == ENDLESS:
        return None
    if type(value) not in (int, float):
        raise InputError(
            f'seeds is {_shown(value)}; give how many, as in seeds = 10, or "{ENDLESS}". '
            f"They are numbered from first_seed."
        )
    return whole_number("seeds", value, 1)


def _settings(
    table: dict[str, Any], learners: Mapping[LearnerLike, type[Learner]]
) -> dict[LearnerLike, Axes]:
    """Return each algo's settings: those for all, and over them those of its own table.

    The table of a user's learner goes by the name of its class.
    """
    names = {algo: plain_key(kind.__name__) for algo, kind in learners.items()}
    names |= {algo: algo for algo in LEARNERS if algo in learners}
    tables, known = (
        [*LEARNERS, *names.values()],
        _defaults([*LEARNERS.values(), *learners.values()]),
    )
    shared = {key: value for key, value in table.items() if key not in tables}
    common = _setting_axes("settings", shared, known, tables)
    own = {t: _setting_axes(f"settings.{t}", table.get(t, {}), known, tables) for t in tables}
    return {algo: common | own[name] for algo, name in names.items()}


def _defaults(learners: Iterable[type[Learner]]) -> dict[str, Any]:
    kinds = (kind for learner in learners for kind in setting_kinds(learner, SELF))
    return {column.name: column.default for kind in kinds for column in fields(kind)}


def _setting_axes(where: str, table: Any, known: Mapping[str, Any], tables: list[str]) -> Axes:
    axes = {}
    for key, value in _inner(where, table).items():
        if key not in known:
            error = unknown(f"key in [{where}]", key, [*known, *tables])
            raise InputError(f"{error} `sparring games GAME` lists settings.")
        like = known[key]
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
        if not (key == "algo" and isinstance(item, type)):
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
        code = " Name your own code as py:MODULE:ATTR." * (
            callable(value) or hasattr(value, "__dict__")
        )
        raise InputError(f"{key} is {_shown(value)}; give {wanted}.{code}")


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return "a table"
    text = repr(value) if isinstance(value, str) else str(value).lower()
    return text if len(text) <= 60 else f"{text[:60]}..."
