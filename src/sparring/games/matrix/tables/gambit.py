"""Gambit's strategic games (.nfg), in their payoff form and their outcome form."""

import re
from collections import deque
from itertools import islice

import numpy as np

from sparring.games.matrix.tables import MAX_ACTIONS, Payoffs, check_size, numbers, too_large
from sparring.games.matrix.tables.cells import fraction
from sparring.support.errors import InputError

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]|[^\s{},"]+', re.DOTALL)
_MOST_TOKENS = 7 * MAX_ACTIONS**2


def is_gambit(text: str) -> bool:
    return bool(re.match(r"(?i)\s*[NE]FG\s+\d\s+[RD]\b", text))


def read_gambit(text: str) -> Payoffs:
    tokens = _Tokens(text)
    if tokens.take("NFG").upper() == "EFG":
        raise InputError("is a game tree. Export its strategic form from Gambit as .nfg.")
    for header in ("the version", "R", "the title"):
        tokens.take(header)
    if (players := len(tokens.names())) != 2:
        raise InputError(f"is a game of {players} player(s). Give one of two players.")
    rows, columns = _strategies(tokens)
    if tokens.next.startswith('"'):
        tokens.take("the comment")
    cells = len(rows) * len(columns)
    if tokens.next == "{":
        outcomes = _outcomes(tokens)
        pairs = [outcomes[tokens.whole("an outcome's number", len(outcomes))] for _ in range(cells)]
    else:
        pairs = [(tokens.payoff(), tokens.payoff()) for _ in range(cells)]
    if tokens.next:
        raise tokens.unexpected(f"the end of a game of {len(rows)} by {len(columns)} strategies")
    # The first player's strategy changes fastest.
    values = np.array(pairs).reshape(len(columns), len(rows), 2).transpose(1, 0, 2)
    return Payoffs(np.ascontiguousarray(values), (tuple(rows), tuple(columns)))


class _Tokens:
    def __init__(self, text: str) -> None:
        self._left = deque(islice(_TOKEN.finditer(text), _MOST_TOKENS + 1))
        if len(self._left) > _MOST_TOKENS:
            raise too_large("payoffs")

    @property
    def next(self) -> str:
        return self._left[0][0] if self._left else ""

    def take(self, what: str, fits: bool = True) -> str:
        if not (fits and self._left):
            raise self.unexpected(what)
        return self._left.popleft()[0]

    def brace(self, brace: str) -> None:
        self.take(brace, self.next == brace)

    def names(self) -> list[str]:
        self.brace("{")
        names = []
        while self.next.startswith('"'):
            names.append(re.sub(r"\\(.)", r"\1", self.take("a name")[1:-1]).strip())
        self.brace("}")
        return names

    def whole(self, what: str, below: int = 10**9) -> int:
        fits = bool(re.fullmatch(r"\d{1,9}", self.next)) and int(self.next) < below
        return int(self.take(what, fits))

    def payoff(self) -> float:
        value = fraction(self.next)
        self.take("a payoff", bool(np.isfinite(value)))
        return value

    def unexpected(self, what: str) -> InputError:
        if not self._left:
            return InputError(f"ends where {what} should be. Save it from Gambit again.")
        line = self._left[0].string.count("\n", 0, self._left[0].start()) + 1
        return InputError(
            f"line {line}: {self.next[:40]!r} is where {what} should be. Save it from Gambit again."
        )


def _strategies(tokens: _Tokens) -> list[list[str]]:
    tokens.brace("{")
    if tokens.next == "{":
        seats = [tokens.names(), tokens.names()]
        check_size(*map(len, seats))
    else:
        counts = [tokens.whole("a number of strategies") for _ in range(2)]
        check_size(*counts)
        seats = [numbers(count) for count in counts]
    tokens.brace("}")
    # Gambit allows names that are empty or repeated.
    return [s if all(s) and len(set(s)) == len(s) else numbers(len(s)) for s in seats]


def _outcomes(tokens: _Tokens) -> list[tuple[float, float]]:
    outcomes = [(0.0, 0.0)]  # Number 0 is no outcome.
    tokens.brace("{")
    while tokens.next == "{":
        tokens.brace("{")
        tokens.take("an outcome's name", tokens.next.startswith('"'))
        outcomes.append((tokens.payoff(), tokens.payoff()))
        tokens.brace("}")
    tokens.brace("}")
    return outcomes
