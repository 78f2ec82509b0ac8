"""Finding the move in a reply, whatever its form. An ambiguous reply names none."""

import json
import re
from collections.abc import Mapping

from sparring.players.moves import numbered, terms

_LONGEST = 20_000  # Characters at the end of a reply that are read.
_KEY = r"(?:move|action|choice|answer)"
# Forms in which a model says outright what its answer is, the surest first.
_ANSWERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""["']{_KEY}["']\s*:\s*("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\d+)""",
        rf"<{_KEY}>([^<]*)</",
        r"\\boxed\{(?:\\text\{)?([^{}]*)\}",
        rf"\b{_KEY}\**(?::|\s+is\b:?)\**\s*(.+)",
        r"\bI(?:'ll| will|'d| would)? (?:choose|pick|play|use|select|go with)\b([^.\n]+)",
    )
]
_NEGATIONS = {"not", "never", "avoid", "cannot", "t", "than", "instead"}  # The t of don't.


def read_move(reply: str, moves: Mapping[int, str], cut_off: bool = False) -> int | None:
    """Return the number of the move among `moves` that `reply` chooses, or None."""
    text = without_thinking(reply)[-_LONGEST:]
    move = _find(text, moves, cut_off)
    if move is not None and cut_off and text.casefold().endswith(moves[move].casefold()):
        # Thunder, at the very end, may be the start of Thunder Wave.
        return move if sum(name.startswith(moves[move]) for name in moves.values()) == 1 else None
    return move


def without_thinking(reply: str) -> str:
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def _find(text: str, moves: Mapping[int, str], cut_off: bool) -> int | None:
    if (move := _named(text, moves)) is not None:
        return move
    for pattern in _ANSWERS:
        if answers := pattern.findall(text):
            answer = _unquoted(answers[-1].strip())
            if (move := _named(answer, moves)) is None:
                move = _mentioned(answer, moves, first=True)
            # A marked answer that is not legal is not mended from the words around it.
            if move is not None or pattern in _ANSWERS[:3]:
                return move
    lines = [line for line in text.splitlines() if line.strip("` ")] or [""]
    for line in lines[:-1][:1] if cut_off else (lines[-1], lines[0]):
        if (move := _named(line, moves)) is not None:
            return move
    # The moves that unfinished reasoning mentions are not yet a choice.
    return None if cut_off else _mentioned(text, moves)


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text


def _named(text: str, moves: Mapping[int, str]) -> int | None:
    """Return the move that `text` is, and no more: by name, by number or by its last words."""
    text, words = text.strip(" \t*`\"'.!"), terms(text)
    if not text:
        return None
    tests = (
        lambda number, name: text == name,
        lambda number, name: words == terms(name) != [],
        lambda number, name: words == [str(number), *terms(name)],
        lambda number, name: text == str(number) and numbered(moves),
        lambda number, name: sorted(words) == sorted(terms(name)) and not re.search(r"\d", name),
        lambda number, name: words == terms(name)[-len(words) :] and not re.search(r"\d", name),
    )
    for test in tests:
        if found := [number for number, name in moves.items() if test(number, name)]:
            return found[0] if len(found) == 1 else None
    return None


def _mentioned(text: str, moves: Mapping[int, str], first: bool = False) -> int | None:
    """Return the only move that `text` speaks of. Where names overlap, the longest counts.

    With `first`, a move that the text begins with wins, unless an "or" follows it.
    """
    words, found, at, clause = terms(text), [], 0, 0
    names: dict[tuple[str, ...], int | None] = {}
    for number, name in moves.items():
        key = tuple(terms(name))
        names[key] = None if key in names else number
    lengths = sorted({len(key) for key in names if key}, reverse=True)
    while at < len(words):
        key = next((key for n in lengths if (key := tuple(words[at : at + n])) in names), ())
        if key and first and not at and words[len(key) : len(key) + 1] not in (["or"], ["and"]):
            return names[key]
        if key and not _NEGATIONS.intersection(words[max(at - 2, clause) : at]):
            found.append(names[key])
        at += len(key) or 1
        clause = at if key else clause
    return found[0] if len(set(found)) == 1 else None
