"""What is never stored or shown: the values of secret options, and the user's home folder."""

import functools
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sparring.support import mirror

HIDDEN = "***"  # Stands for a secret's value in a name.
_KEY = r"(?:[\w.-]*[_.-])?(?:password|passwd|token|secret|api[_-]?key)"
_QUOTED = r"""\\?"[^"]*"|'[^']*'|\[[^\]]*\]"""
_NESTED = r'"[^"]*"|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}'  # Within which a comma ends no option.
_OPTION = re.compile(rf"(,\s*{_KEY}\s*=\s*)(?:{_NESTED}|[^,])+", re.IGNORECASE)
_IN_PROSE = re.compile(rf'(,\s*{_KEY}\s*=\s*)(?!\*\*\*)(?:{_QUOTED}|[^,"\n]+)', re.IGNORECASE)
_IN_TOML = re.compile(rf"""((?:^|[{{.])\s*["']?{_KEY}["']?\s*=\s*)(?:{_QUOTED}|\S+)""", re.I | re.M)
_ANYBODY_S_HOME = r"/(?:home|Users)/[^/\s,]+|[A-Za-z]:[\\/]+Users[\\/]+[^\\/\s,]+"
_SHORTEST_SECRET = 4  # Anything shorter may well occur in a message by chance.

# The secrets that this process was given, by their name's variant and their key. A name that
# was stored without them opens again from here.
SECRETS: dict[tuple[str, str], str] = {}


def is_secret(key: str) -> bool:
    return re.fullmatch(_KEY, key, re.IGNORECASE) is not None


def without_secrets(name: str) -> str:
    return _OPTION.sub(rf"\1{HIDDEN}", name)


def message_without_secrets(text: str) -> str:
    """Hide the secrets in the names that a message quotes, and any that it repeats bare."""
    for secret in sorted(SECRETS.values(), key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
    return _IN_PROSE.sub(rf"\1{HIDDEN}", text)


def toml_without_secrets(text: str) -> str:
    return _IN_TOML.sub(rf'\1"{HIDDEN}"', _IN_PROSE.sub(rf"\1{HIDDEN}", text))


def without_home(text: str) -> str:
    """Write this user's home folder as ~, so that a path still leads to the same file."""
    text = mirror.as_at_origin(text)
    pattern = _home_pattern(os.environ.get(mirror.HOME) or os.path.expanduser("~"))
    return _as_tilde(pattern, text) if pattern else text


def without_homes(text: str) -> str:
    """Write anybody's home folder as ~."""
    return _as_tilde(_ANYBODY_S_HOME, without_home(text)) if os.sep in text or "/" in text else text


def publishable(text: str) -> str:
    """Return text for others to read."""
    return without_homes(_IN_PROSE.sub(rf"\1{HIDDEN}", text) if "=" in text else text)


def each_text(change: Callable[[str], str], value: Any) -> Any:
    """Return plain data with `change` applied to each string in it, and secret keys hidden."""
    if isinstance(value, Mapping):
        return {
            key: HIDDEN if x is not None and is_secret(str(key)) else each_text(change, x)
            for key, x in value.items()
        }
    if isinstance(value, list | tuple):
        return [each_text(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


@functools.cache
def _home_pattern(home: str) -> str:
    forms = {Path(home), Path(home).resolve()}
    return "|".join(re.escape(str(path)) for path in forms if path.name)


def _as_tilde(folders: str, text: str) -> str:
    return re.sub(rf"(?<![\w.~-])(?:{folders})(?![\w-]|\.\w)", "~", text)
