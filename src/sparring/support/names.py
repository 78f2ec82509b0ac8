"""Names of games and players: `kind[:variant][,key=value...]`."""

import ast
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, TypeGuard

from sparring.support.errors import InputError, unknown
from sparring.support.mirror import base_folder, locate
from sparring.support.privacy import HIDDEN, SECRETS, is_secret

FILE = "file"  # The kind of a name that is a path.
SELF = "self"  # The opponent that is the learning agent itself.
PLAYER_KINDS = (
    *("random", "course", "llm", "hf", "poke-env", "showdown", "sb3"),
    *("py", "human", "zoo", "bot", "mix"),
)
CODE_KINDS = ("py", "poke-env", "showdown")  # Those whose variant is MODULE:NAME.
MAX_NAME = 4096  # Characters.
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


@dataclass(frozen=True)
class Name:
    """A parsed name. The kind and the keys are in lower case; variant and values keep theirs."""

    kind: str
    variant: str = ""
    options: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key, text in self.options.items():
            if is_secret(key) and text != HIDDEN:
                SECRETS[self.variant, key] = text

    def __str__(self) -> str:
        """The name as it is stored and shown, which is without its secrets."""
        hidden = {key: HIDDEN if is_secret(key) else text for key, text in self.options.items()}
        return replace(self, options=hidden).typed

    @property
    def typed(self) -> str:
        variant = _quote(self.variant)
        head = variant if self.kind == FILE else f"{self.kind}:{variant}".removesuffix(":")
        return ",".join([head, *(f"{key}={_quote(text)}" for key, text in self.options.items())])

    def allow(self, *keys: str) -> None:
        """Refuse any option but these."""
        for key in self.options:
            if key not in keys:
                raise unknown(f"{'agent' if self.kind == FILE else self.kind} option", key, keys)

    def without(self, *keys: str) -> "Name":
        return replace(self, options={k: v for k, v in self.options.items() if k not in keys})

    def keywords(self) -> dict[str, Any]:
        """Return the options as arguments for somebody else's code: Python values, or text.

        That code cannot `locate` a path, so one that leads from another folder is made absolute.
        """
        return {key: _with_paths(_literal(self._revealed(key))) for key in self.options}

    def _revealed(self, key: str) -> str:
        if not (is_secret(key) and self.options[key] == HIDDEN):
            return self.options[key]
        variable = f"SPARRING_{key.upper().replace('-', '_')}"
        if (text := SECRETS.get((self.variant, key), os.environ.get(variable))) is None:
            raise InputError(
                f"{self} needs its {key}, which is never stored. Put it in the environment "
                f"variable {variable}."
            )
        SECRETS.setdefault((self.variant, key), text)
        return text

    def choice(self, key: str, choices: Sequence[str], default: str) -> str:
        value = self.options.get(key, default).lower()
        if value not in choices:
            raise unknown(key, value, choices)
        return value

    def flag(self, key: str, default: bool = False) -> bool:
        return read_flag(key, self.options[key]) if key in self.options else default

    def integer(self, key: str, default: int, low: int = 0, high: int = 2**62) -> int:
        value = read_integer(key, self.options[key]) if key in self.options else default
        check_range(key, value, low, high)
        return value

    def number(
        self, key: str, default: float, low: float = -math.inf, high: float = math.inf
    ) -> float:
        value = read_number(key, self.options[key]) if key in self.options else default
        check_range(key, value, low, high)
        return value


def is_name(given: object) -> TypeGuard[str | os.PathLike[str]]:
    """Return whether this is a name or a path, as opposed to an object made in Python."""
    return isinstance(given, str | os.PathLike)


def is_self(given: object) -> bool:
    return isinstance(given, str) and given.strip().lower() == SELF


def parse(source: str | os.PathLike[str], kinds: Iterable[str] = ()) -> Name:
    """Parse a name. An existing path is that path, unless it is a folder named like a kind."""
    if not is_name(source):
        raise InputError(f"Expected a name such as 'rps' or a path, but got {source!r}.")
    text = os.fspath(source).strip()
    if not text:
        raise InputError("The name is empty. `sparring games` lists games and players.")
    if len(text) > MAX_NAME:
        raise InputError(f"The name {text[:40]!r}... has over {MAX_NAME:,} characters; shorten it.")
    reserved = set(kinds)
    if isinstance(source, os.PathLike) or _is_path(text, reserved):
        return Name(FILE, text)
    head, *pairs = _split(text)
    # A path may hold commas: the longest run of leading parts that exists is the path.
    for count in range(len(pairs), 0, -1):
        joined = ",".join([head, *pairs[:count]])
        if _is_path(joined, reserved) or _is_path(joined.partition(":")[2], reserved):
            head, pairs = joined, pairs[count:]
            break
    head = head.strip()
    options = _read_options(text, pairs)
    if head.startswith('"') or _is_path(head, reserved):
        return Name(FILE, _unquote(head), options)
    kind, _, variant = head.partition(":")
    if re.search(r"[/\\.~]", kind) or re.match(r"[A-Za-z]:[/\\]", head):  # Or a drive letter.
        return Name(FILE, head, options)
    return Name(kind.strip().lower(), _unquote(variant), options)


def read_flag(key: str, text: str) -> bool:
    if text.strip().lower() not in _TRUE + _FALSE:
        raise InputError(f"{key} is {text!r}; write true or false.")
    return text.strip().lower() in _TRUE


def read_number(key: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{key} is {text!r}; write a finite number, such as 0.5.")
    return value


def read_integer(key: str, text: str) -> int:
    """Read a whole number, also as 1_000_000 or 1e6."""
    try:
        return int(text)
    except ValueError:
        pass
    try:
        if float(text).is_integer():
            return int(float(text))
    except ValueError:
        pass
    raise InputError(f"{key} is {text!r}; write a whole number, such as 3.")


def whole_number(key: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return a count or a seed that was given in Python as an int, or say what is wrong with it."""
    whole = isinstance(value, Real) and value % 1 == 0
    if not whole:
        raise InputError(f"{key} is {value!r}; give a whole number.")
    check_range(key, number := int(value), low, high)
    return number


def check_range(key: str, value: float, low: float, high: float = math.inf) -> None:
    if not low <= value <= high:
        allowed = f"of at least {low}" if high >= 2**62 > value else f"from {low} to {high}"
        raise InputError(f"{key} is {value}; choose a value {allowed}.")


def _literal(text: str) -> Any:
    word = text.capitalize() if text.lower() in ("true", "false", "none") else text
    try:
        return ast.literal_eval(word)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text


def _with_paths(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_with_paths, value))
    if isinstance(value, dict):
        return {key: _with_paths(item) for key, item in value.items()}
    base = base_folder()
    if not (base and value and isinstance(value, str)) or not os.path.exists(base / value):
        return value
    path = os.path.join(base, value)  # noqa: PTH118  It keeps a final slash.
    return path if re.search(r"[/\\.]", value) else _WordOrPath(path)


class _WordOrPath(str):
    """In `level=easy`, beside a folder called easy: it opens as the path, and equals the word."""

    def __eq__(self, other: object) -> bool:
        word = os.path.basename(self)  # noqa: PTH119
        return other in (str(self), word) if type(other) is str else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(os.path.basename(self))  # noqa: PTH119


def _is_path(text: str, reserved: set[str]) -> bool:
    # os.path answers False where pathlib raises, as for a name too long to be a file's.
    return text.lower() not in {"", *reserved} and os.path.exists(locate(text))


def _read_options(text: str, pairs: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for pair in filter(str.strip, pairs):
        key, equals, value = pair.partition("=")
        key = key.strip().lower()
        if not equals or not key:
            # After a secret, this may be the rest of it.
            secret = any(map(is_secret, options))
            shown = f"What follows the {list(options)[-1]}" if secret else f"{pair!r} in {text!r}"
            raise InputError(
                f"{shown} is not an option. Write key=value, "
                f"and put double quotes round anything that holds a comma."
            )
        if key in options:
            raise InputError(f"{key} is given twice in {text!r}; keep one.")
        options[key] = _unquote(value)
    return options


def _split(text: str) -> list[str]:
    """Split at the commas outside quotes and brackets."""
    parts, depth, quoted = [""], 0, False
    for character in text:
        if character == '"':
            quoted = not quoted
        elif not quoted:
            depth += (character in "([{") - (character in ")]}")
        if character == "," and not quoted and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    if quoted or depth:
        raise InputError(f"{text!r} has an unclosed quote or bracket; close it.")
    return parts


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _quote(text: str) -> str:
    try:
        return text if len(_split(text)) == 1 else f'"{text}"'
    except InputError:
        return f'"{text}"'
