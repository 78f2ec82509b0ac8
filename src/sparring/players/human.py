"""A person at the terminal. Prompts go to standard error, apart from the results."""

import contextlib
import os
import shutil
import sys
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player, Turn
from sparring.networks import sampling
from sparring.players.moves import numbered, terms
from sparring.support.errors import Failure, InputError
from sparring.support.names import Name

_ENDINGS = {1: "You won.", 0: "You drew.", -1: "You lost.", None: "The match ended in an error."}


def make(name: Name, game: Game) -> Player:
    name.allow()
    if name.variant:
        raise InputError("human has no variants; write human.")
    if not _has_input():
        raise InputError(
            "human needs standard input, which this process lacks, as every worker does. "
            "Play from a terminal with `sparring watch` or `sparring eval`, without --workers."
        )
    game.slots = 1  # Nobody can follow several matches at once.
    return Human(game)


class Human(Player):
    name = "human"

    def __init__(self, game: Game) -> None:
        self._welcome = f"{game.rules}\nType a move's number or name, or quit to leave.".strip()

    def act(self, turn: Turn) -> np.ndarray:
        table, space = turn.table, turn.space
        if len(table.status) > 1:
            raise InputError(
                f"human plays one match at a time, and this job plays {len(table.status)} at once. "
                f"Play with `sparring watch` or `sparring eval`."
            )
        state, names = table.text(turn.seat, 0), table.action_names(turn.seat, 0)
        if self._welcome:
            _say("\n".join(textwrap.fill(line, _width()) for line in self._welcome.splitlines()))
            self._welcome = ""
        if not (notes := turn.notes(0)):
            notes.update(table=table, seat=turn.seat)
            _say(f"\nA new match of {table.game.name}. You have seat {turn.seat}.")
        _say(f"\n{state.rstrip()}")

        action, named = np.zeros((1, len(space.actions)), np.int64), len(names) == space.choices
        for part, columns in enumerate(sampling.parts(space.actions)):
            legal = np.flatnonzero(turn.legal[0, columns]).tolist()
            moves = {number: names[columns][number] if named else str(number) for number in legal}
            if legal and (part == 0 or (len(legal) > 1 and space.used(action)[0, part])):
                action[0, part] = _ask(moves, turn.seat)
            elif legal:
                action[0, part] = legal[0]
        return action

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        with contextlib.suppress(Exception):  # A game need not describe a match that is over.
            _say(f"\n{notes['table'].text(notes['seat'], 0).rstrip()}")
        _say(_ENDINGS[outcome])
        return {}


def matching(entry: str, moves: Mapping[int, str]) -> list[int]:
    """Return the moves that `entry` may mean, by the strictest rule that matches any."""
    entry = entry.strip(" \t\r\N{BYTE ORDER MARK}\"'").removesuffix(".")
    typed, by_number = terms(entry), numbered(moves)
    loose = any(character.isalpha() for character in entry) or len(typed) > 1
    end = " " * entry[-1:].isdigit()
    rules = (
        lambda number, name: entry == name.strip(),
        lambda number, name: by_number and entry == str(number),
        lambda number, name: entry.casefold() == name.strip().casefold(),
        # These two ignore punctuation, so a bare number may not use them: -1 would match 1.
        lambda number, name: loose and typed in (terms(name), [str(number), *terms(name)]),
        lambda number, name: loose and f" {' '.join(typed)}{end}" in f" {' '.join(terms(name))} ",
    )
    for rule in rules if entry else ():
        if found := [number for number, name in moves.items() if rule(number, name)]:
            return found
    return []


def _ask(moves: Mapping[int, str], seat: int) -> int:
    _say(_menu(moves))
    while True:
        try:
            print(f"Seat {seat}> ", end="", file=sys.stderr, flush=True)
            entry = input()
        except UnicodeDecodeError:
            entry = "?"
        except (EOFError, KeyboardInterrupt) as error:
            _say("")
            if isinstance(error, KeyboardInterrupt):
                raise
            raise Failure("The input ended before the match did, so it has no result.") from None
        if entry.strip().lower() == "quit" and "quit" not in map(str.lower, moves.values()):
            raise Failure("You left before the end of the match, so it has no result.")
        found = matching(entry, moves)
        if len(found) == 1:
            return found[0]
        if found:
            _say(f"That could be {' or '.join(moves[number] for number in found)}. Say which.")
        elif entry.strip():
            _say(f"{entry.strip()[:40]!r} is not a legal move. Choose from:\n{_menu(moves)}")


def _menu(moves: Mapping[int, str]) -> str:
    """Return the moves in as many columns as fit."""
    by_number, digits = numbered(moves), len(str(max(moves)))
    cells = [f"{number:>{digits}}: {name}" if by_number else name for number, name in moves.items()]
    widest = max(map(len, cells)) + 3
    across = max(1, _width() // widest)
    rows = (cells[first : first + across] for first in range(0, len(cells), across))
    return "\n".join("  " + "".join(cell.ljust(widest) for cell in row).rstrip() for row in rows)


def _width() -> int:
    return min(shutil.get_terminal_size().columns, 100) - 2


def _say(text: str) -> None:
    """Print a game's text with its control characters blanked out."""
    print("".join(c if c.isprintable() or c in "\n\t" else " " for c in text), file=sys.stderr)


def _has_input() -> bool:
    if sys.stdin is None:
        return False
    try:
        return not os.path.samestat(os.fstat(sys.stdin.fileno()), os.stat(os.devnull))  # noqa: PTH116
    except (OSError, ValueError):  # Jupyter's standard input has no file descriptor.
        return True
