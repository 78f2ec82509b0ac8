"""One match of a `SimpleGame`. Every call into the game is made, and checked, here."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.game import OVER, RUNNING, TIME_LIMIT
from sparring.core.graph import Move
from sparring.games.adapters.simple.base import PAID
from sparring.games.adapters.simple.rng import RNG, playing
from sparring.games.adapters.simple.rules import Rules
from sparring.support import deadline
from sparring.support.errors import Failure, SparringError
from sparring.support.user_calls import located

MAX_STEPS = 10_000  # A longer match is taken for endless, unless the game has a `max_steps`.
_MOVERS: dict[Any, tuple[int, ...]] = {0: (0,), 1: (1,), "both": (0, 1)}
_SHOWN = 20  # Of the last actions, in a message.
_NUMBERS = (int, float, np.integer, np.floating)


class Match:
    """`draws` is the seed of its generator, or an object that stands in for one."""

    __slots__ = (
        *("rules", "state", "draws", "status", "movers", "returns", "payoffs", "steps"),
        *("_past", "_shared"),
    )

    def __init__(self, rules: Rules, draws: Any) -> None:
        self.rules, self.state, self.draws = rules, rules.template, draws
        self.status, self.steps = RUNNING, 0
        self.movers: tuple[int, ...] = ()  # The seats that are to move.
        self.returns = self.payoffs = (0.0,) * rules.seats  # `payoffs` are those of the last step.
        self._past: Any = None  # (the past before the last move, that move), shared by branches.
        self._shared = True  # Whether `state` must be copied before it is changed.
        self._change("reset", RNG)
        self._read_turn("reset")

    def branch(self, draws: Any) -> "Match":
        """Return a match that goes on from here by itself, with other draws."""
        other = object.__new__(Match)
        other.rules, other.state, other.draws = self.rules, self.state, draws
        other.status, other.steps, other.movers = self.status, self.steps, self.movers
        other.returns, other.payoffs, other._past = self.returns, self.payoffs, self._past
        other._shared = self._shared = True
        return other

    def moves(self) -> list[Move]:
        moves, past = [], self._past
        while past:
            past, move = past
            moves.append(move)
        return moves[::-1]

    def step(self, move: Move) -> None:
        self._past, self.steps = (self._past, move), self.steps + 1
        answer = self._change("step", move if len(move) > 1 else move[0], RNG)
        if answer is not None:
            self.payoffs = self._pay(answer, "step() gave")
            self.status, self.movers = OVER, ()
            return
        self._read_turn("step")
        if self.steps == self.rules.max_steps:
            self.status = TIME_LIMIT
        elif self.steps >= MAX_STEPS and not self.rules.max_steps:
            raise Failure(
                f"{self.rules.name}'s step() has not ended a match in {MAX_STEPS:,} steps. At the "
                f"end it must return each seat's payoff, {self._example()}. If a match can go on "
                f"for ever, write `max_steps = N` in the class to cut it off there."
            )

    def redraw(self, seat: int) -> None:
        """Draw afresh what `seat` cannot see."""
        before = self.view(seat)
        self._change("redraw", seat, RNG)
        self._read_turn("redraw")
        if self.view(seat) != before:
            raise self._fault(
                f"redraw() changed what seat {seat} sees, or whose turn it is. It must keep all "
                f"that the seat knows, and draw only the rest."
            )

    def observe(self, seat: int) -> np.ndarray:
        given = self.call("observe", seat)
        try:
            seen = np.asarray(given)
        except ValueError:
            seen = np.asarray(None)
        if seen.dtype.kind not in "biuf" or not seen.size:
            raise self._fault(
                f"observe() gave {_shown(given)}. Return numbers, in a list or an array with rows "
                f"of one length, such as [self.stones == n for n in range(11)]."
            )
        if seen.shape != (shape := self.rules.shapes.setdefault(seat, seen.shape)):
            raise self._fault(
                f"observe() gave seat {seat} the shape {seen.shape}, and earlier {shape}. Return "
                f"the same shape every time: pad what grows with zeros."
            )
        if seen.dtype.kind == "f" and not np.abs(seen).max() < 1e38:
            raise self._fault("observe() gave a NaN or an infinity. Return finite numbers.")
        return seen.astype(np.float32).ravel()

    def legal(self, seat: int) -> np.ndarray:
        """Return the seat's mask, which is all False unless it is to move."""
        actions = self.rules.actions
        if seat not in self.movers or "legal" not in self.rules.takes:
            return np.full(actions, seat in self.movers)
        given = self.call("legal", seat)
        try:
            mask = np.array(given).ravel()
        except ValueError:
            mask = np.zeros(0)
        if len(mask) != actions or (mask.dtype != bool and not {*mask.tolist()} <= {0, 1}):
            raise self._fault(
                f"legal() gave {_shown(given)}. Return True or False for each of the {actions} "
                f"actions, such as [action in allowed for action in range({actions})]."
            )
        if not np.count_nonzero(mask):
            raise self._fault(
                f"legal() allows seat {seat} no action. Have step() end the match by returning "
                f"the payoffs, or give the turn to the other seat, or add an action that passes."
            )
        return mask.astype(np.bool_, copy=False)

    def text(self, seat: int) -> str:
        if not isinstance(text := self.call("text", seat), str):
            raise self._fault(f"text() gave {_shown(text)}. Return a string, and print nothing.")
        return text

    def view(self, seat: int) -> tuple[Any, ...]:
        """Return all that a seat is told now, as a value that can be compared and hashed."""
        if self.status == OVER:
            return (self.returns[seat],)
        seen, legal = self.observe(seat).tobytes(), self.legal(seat).tobytes()
        return self.returns[seat], self.movers, seen, legal

    def outcomes(self) -> tuple[int, ...]:
        """The higher return wins. Alone, the sign of the last payoff decides."""
        if self.status != OVER:
            return (0,) * self.rules.seats
        if self.rules.seats == 1:
            return (int(np.sign(self.payoffs[0])),)
        first, second = self.returns
        if math.isclose(first, second, rel_tol=1e-11, abs_tol=1e-11):  # As 0.1 + 0.2 and 0.3.
            return 0, 0
        return (1, -1) if first > second else (-1, 1)

    def call(self, method: str, *arguments: Any) -> Any:
        deadline.renew()
        try:
            return getattr(self.state, method)(*arguments[: self.rules.takes[method]])
        except SparringError:
            raise
        except (Exception, SystemExit) as error:
            raise self._fault(f"{method}() raised {located(error)}.") from error

    def _change(self, method: str, *arguments: Any) -> Any:
        """Call a method that may change the state, draw and pay."""
        if self._shared:
            try:
                self.state, self._shared = copy.deepcopy(self.state), False
            except Exception as error:
                raise self._fault(
                    f"attributes cannot be copied: {located(error)}. Keep the match in lists, "
                    f"arrays and other plain objects."
                ) from error
        outer, playing.generator = playing.generator, self._generator
        try:
            answer = self.call(method, *arguments)
        finally:
            playing.generator = outer
        for rewards in getattr(self.state, "__dict__", {}).pop(PAID, ()):
            self._pay(rewards, f"{method}() called pay() with")
        return answer

    def _generator(self) -> Any:
        if isinstance(self.draws, int):  # Making one costs as much as a step, and few games draw.
            self.draws = np.random.default_rng(self.draws)
        return self.draws

    def _pay(self, given: Any, how: str) -> tuple[float, ...]:
        listed = given.tolist() if isinstance(given, np.ndarray) else given
        rewards = listed if isinstance(listed, Sequence) else [listed]
        if len(rewards) != self.rules.seats or not all(map(_is_reward, rewards)):
            alone = len(rewards) == 1 and self.rules.seats == 2 and _is_reward(rewards[0])
            raise self._fault(
                f"{how} {_shown(given)}, and not a finite number for each seat, {self._example()}. "
                f"step() returns those at the end, and None until then; rewards along the way go "
                f"to self.pay()." + " For a game of one seat, write `seats = 1`." * alone
            )
        self.returns = tuple(a + float(b) for a, b in zip(self.returns, rewards, strict=True))
        return tuple(map(float, rewards))

    def _read_turn(self, method: str) -> None:
        turn = getattr(self.state, "turn", None) if self.rules.seats > 1 else 0
        try:
            self.movers = _MOVERS[turn]
        except (KeyError, TypeError):
            found = "set no `turn`" if turn is None else f"left turn = {_shown(turn)}"
            raise self._fault(
                f"{method}() {found}. Set self.turn to the seat that is to move, 0 or 1, or to "
                f'"both" if they move at once. For a game of one seat, write `seats = 1`.'
            ) from None

    def _example(self) -> str:
        return "such as (1, -1)" if self.rules.seats == 2 else "such as 1"

    def _fault(self, what: str) -> Failure:
        moves = [move if len(move) > 1 else move[0] for move in self.moves()]
        last = ", ".join(["..."] * (len(moves) > _SHOWN) + [*map(str, moves[-_SHOWN:])])
        when = f" The actions so far: {last}." if moves else ""
        return Failure(f"{self.rules.name}'s {what}{when}")


def _is_reward(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool) and math.isfinite(value)


def _shown(value: Any) -> str:
    return " ".join(repr(value)[:80].split())
