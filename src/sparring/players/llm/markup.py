"""Reducing JSON, tags, LaTeX and Markdown in a reply to plain text with its answers marked."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from sparring.players.llm.naming import GIMMICK, MoveNames
from sparring.players.moves import terms

OPEN, CLOSE = "\x02", "\x03"  # Around what the markup gives as the answer.

_ANSWER = (
    r"(?:(?:my|our|final|chosen|selected|best|next|player)[ _-]?){0,2}"
    r"(?:move|action|choice|answer|decision|selection|play|pick|throw|final)"
    r"(?:[ _-]?(?:name|number|id|index))?"
)
_ANSWER_KEY = re.compile(_ANSWER)
_TARGET_KEYS = ("name", "switch", "switch to", "target", "pokemon", "value", "id", "index")
_TEXT_KEYS = ("response", "reply", "output", "result", "content", "text", "message")
_WRAPPER_KEYS = (*_TEXT_KEYS, "arguments", "parameters", "args", "input", "function", "data", "me")
_STRING = r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\\n]|\\.)*+'?"""
_JSON_PART = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_NOT_JSON = re.compile(rf"{_STRING}|\b(?:True|False|None)\b|\b[A-Za-z_]\w*+(?=:)|,(?=\s*+[}}\]])")
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"~~[^~\n]{1,200}~~|<(s|del|strike)>[^<]{0,200}</\1>", ""),
        (r"\\(?:text|math|operatorname)[a-z]{0,4} ?\{([^{}]{0,200})\}", r"\1"),
        (r"\\?(?:boxed|fbox) ?\{+([^{}]{0,200})\}+", rf"{OPEN}\1{CLOSE}"),
        (rf"<{_ANSWER}>|\[{_ANSWER}\]|<\|begin_of_box\|>", OPEN),
        (rf"</{_ANSWER}>|\[/{_ANSWER}\]|<\|end_of_box\|>", CLOSE),
        # Another field, such as <prediction>, reads like a line with that label.
        (r"<(\w{0,20}(?:opponent|predict|expect|previous|last|alternativ)\w{0,20})>", r"\n\1: "),
        (r"(?m)^\[([\w ]{1,20})\] (?=\w)", r"\1: "),  # [assistant] paper
        (r"</?(?:b|i|u|em|strong|code|span)>|```[a-z]{0,12}$|```[a-z]{0,12}(?=\n)", ""),
        (r"<\|\w{1,30}\|>|</\w{1,30}>|<(?:br ?/?|p|s|output|response|solution|end_of_turn)>", "\n"),
        (rf"{CLOSE},\s{{0,20}}{OPEN}", " or "),  # A list of candidates.
        (r"\\[()\[\]]|[*`$\\]", ""),
        (r"[^\S\n]+|_+", " "),
        (r" {2,}", " "),
        (r" ?\n(?: ?(\n))?[ \n]*", r"\n\1"),
    )
]
_TYPESET = str.maketrans("\u2018\u2019“”\u2212\u2011。", "''\"\"--.", "\u200b\ufeff\ufe0f\x02\x03")


def plain(text: str, names: MoveNames) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_TYPESET)
    parts, done = [], 0
    for start, end in _objects(text):
        try:
            source = _NOT_JSON.sub(_as_json, text[start:end])
            answer = _answer(json.loads(source, strict=False), names)
        except (ValueError, RecursionError):
            continue  # It is read as prose, in which "move": is a label.
        parts += [text[done:start], answer]
        done = end
    text = "".join([*parts, text[done:]])
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def _objects(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of the outermost pairs of braces."""
    end = 0
    while (start := text.find("{", end)) >= 0:
        depth = 0
        for part in _JSON_PART.finditer(text, start):
            depth += (part[0] == "{") - (part[0] == "}")
            if not depth:
                break
        else:
            return
        yield start, (end := part.end())


def _as_json(found: re.Match[str]) -> str:
    """Mend what Python and JavaScript allow, and JSON does not."""
    if (part := found[0])[0] == "'":
        return json.dumps(part[1:-1])
    known = {"True": "true", "False": "false", "None": "null", ",": ""}
    return part if part[0] == '"' else known.get(part, f'"{part}"')


def _answer(document: dict[str, Any], names: MoveNames) -> str:
    """Return what an object gives as its own move. Its reasons and predictions are left out."""
    fields = {" ".join(terms(key)): value for key, value in document.items()}
    keys = [key for key in fields if _ANSWER_KEY.fullmatch(key)]
    keys = [key for key in keys if "final" in key] or keys
    keys = [key for key in keys if not key.startswith(("next", "best"))] or keys
    if not keys:
        for key in (key for key in _WRAPPER_KEYS if key in fields):
            if isinstance(value := fields[key], dict):
                return _answer(value, names)
            if isinstance(value, str):
                return f"\n{plain(value, names)}\n"
    values = [fields[key] for key in keys]
    # In {"action": "switch", "target": "Lapras"}, the action is only the kind of move.
    values = [v for v in values if v not in ("move", "attack", "switch") or names.exact(v) != []]
    if not (values := values or [fields[key] for key in _TARGET_KEYS if key in fields][:1]):
        return f"{OPEN}none{CLOSE}" if keys else ""
    texts = [_value(value, names) for value in values if value is not None] or ["none"]
    texts = [text for text in texts if not text.isdecimal()] or texts  # A name beats its number.
    used = [key for key in fields if re.search(GIMMICK, key) and fields[key] in (True, "yes")]
    answer = " and ".join([*used[:1], " or ".join(dict.fromkeys(texts))])
    return answer if answer.startswith(OPEN) else f"{OPEN}{answer}{CLOSE}"


def _value(value: Any, names: MoveNames) -> str:
    if isinstance(value, dict):
        return _answer(value, names).strip(f"{OPEN}{CLOSE}\n") or "none"
    if isinstance(value, list):
        return " and ".join(_value(part, names) for part in value) or "none"
    return " ".join(str(value).split()) or "none"
