"""What a model is shown at each decision."""

import re
from collections.abc import Mapping, Sequence

from sparring.players.llm.model import Message
from sparring.players.moves import numbered
from sparring.support.errors import InputError, unknown
from sparring.support.files import MAX_SMALL_BYTES, read_text

# What stays the same comes first, where a server can cache it.
DEFAULT = """\
{rules}

{history}

{state}

Legal moves:
{moves}

Which move do you play? Reply with its name only."""
FIELDS = ("game", "rules", "history", "state", "moves")
_FIELD = re.compile(r"\{\s*([A-Za-z_]+)\s*\}")
_SUMMARY = 240  # Characters of an earlier state that the history repeats.


class Prompt:
    """A template. A line of `---` in it ends the system message; other braces stay as they are."""

    def __init__(self, path: str | None = None) -> None:
        text = DEFAULT if path is None else read_text(path, "prompt", MAX_SMALL_BYTES)
        # Spaces that nobody can see would change a model's tokens.
        text = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").split("\n"))
        for field in _FIELD.findall(text):
            if field.lower() not in FIELDS:
                raise InputError(f"{path}: {unknown('field', field, FIELDS)}")
        *system, user = re.split(r"(?m)^[ \t]*---[ \t]*$", text, maxsplit=1)
        if not user.strip():
            raise InputError(
                f"The prompt in {path} is empty. Write one with {{state}} and {{moves}}."
            )
        self._parts = [*(("system", part) for part in system if part.strip()), ("user", user)]

    def messages(
        self, game: str, rules: str, state: str, moves: Mapping[int, str], history: Sequence[str]
    ) -> list[Message]:
        values = {
            "game": game,
            "rules": rules,
            "history": "\n".join(["Your last turns:", *history]) if history else "",
            "state": state,
            "moves": listed(moves),
        }
        return [{"role": role, "content": _fill(part, values)} for role, part in self._parts]


def listed(moves: Mapping[int, str]) -> str:
    plain = not numbered(moves)
    return "\n".join(name if plain else f"{number}: {name}" for number, name in moves.items())


def remembered(state: str, move: str) -> str:
    """Return a turn as the history shows it. The first line of a state says where the match is."""
    return f"- {state.strip().partition(chr(10))[0][:_SUMMARY]} You chose {move}."


def correction(reply: str, moves: Mapping[int, str]) -> list[Message]:
    """Return what is added to a conversation whose last reply named no legal move."""
    again = f"That names no legal move. Reply with one of these, and nothing else:\n{listed(moves)}"
    return [{"role": "assistant", "content": reply or "..."}, {"role": "user", "content": again}]


def _fill(template: str, values: Mapping[str, str]) -> str:
    text = _FIELD.sub(lambda field: values[field[1].lower()], template)
    return re.sub(r"\n{3,}", "\n\n", text).strip()
