"""The move that a reply finally chooses. If that is not legal or cannot be told, there is none."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sparring.players.llm import phrases
from sparring.players.llm.markup import plain
from sparring.players.llm.naming import MoveNames
from sparring.players.llm.statements import Force, MoveChoice, Statement, statements
from sparring.players.llm.thinking import without_thinking

_LONGEST = 20_000  # Characters at the end of a reply that are read, thinking aside.


def read_move(reply: str, moves: Mapping[int, str], cut_off: bool = False) -> int | None:
    """Return the number of the move among `moves` that `reply` chooses, or None."""
    names, text = MoveNames(moves), without_thinking(reply)[-_LONGEST:]
    # An exact name, alone or in the JSON of constrained decoding, needs no interpretation.
    if exact := names.exact(_json_move(reply)) or names.exact(_json_move(text)):
        return None if cut_off and _is_prefix(text, exact[0], moves) else exact[0]
    text = plain(text, names)
    choice = _final(statements(text, names))
    if choice is None or choice.move is None:
        return None
    if cut_off and (not _is_final(choice, text) or _is_prefix(text, choice.move, moves)):
        return None
    for use in phrases.USES_GIMMICK.finditer(text):
        if use[1]:
            return names.with_gimmick(choice.move, use[1])
        if choice.force < Force.MARKED and 0 < choice.start - use.end() < 80:
            # After "I'll terastallize", a move that is named without it is ambiguous.
            return choice.move if " and " in moves[choice.move] else None
    return choice.move


def _json_move(reply: str) -> str:
    try:
        document = json.loads(reply)
    except (ValueError, RecursionError):
        document = None
    if isinstance(document, dict) and list(document) == ["move"]:
        return str(document["move"])
    return reply.strip()


def _final(said: Iterable[Statement]) -> MoveChoice | None:
    """Return the reply's final choice. Its move is None if two choices conflict."""
    standing = withdrawn = None
    for new in said:
        if not isinstance(new, MoveChoice):
            if new.confirms:
                standing = standing or withdrawn
            elif standing and new.move in (None, standing.move):
                standing, withdrawn = None, standing if new.move is None else None
            elif withdrawn and new.move == withdrawn.move:
                withdrawn = None
        elif standing is None or new.force >= Force.STATED or new.force > standing.force:
            standing = new
        elif new.move == standing.move or (new.force == Force.HINTED < standing.force):
            continue
        else:
            standing = new if new.concludes else replace(new, move=None)
    return standing


def _is_final(choice: MoveChoice, text: str) -> bool:
    """Return whether a choice in an unfinished reply is its answer, and not a step towards one."""
    if choice.force == Force.MARKED:
        return True
    opens = choice.force == Force.NAMED and not any(map(str.isalnum, text[: choice.start]))
    return (opens or choice.force == Force.STATED) and not phrases.DOUBTS.search(text, choice.end)


def _is_prefix(text: str, move: int, moves: Mapping[int, str]) -> bool:
    """Thunder, at the very end of a cut-off reply, may be the start of Thunder Wave; 1, of 10."""
    for spelt, all_spelt in ((moves[move], moves.values()), (str(move), map(str, moves))):
        if text.casefold().endswith(spelt := spelt.casefold()):
            return sum(other.casefold().startswith(spelt) for other in all_spelt) > 1
    return False
