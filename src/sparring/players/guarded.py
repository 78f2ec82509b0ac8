"""A wrapper that checks the answers of a user's player and enforces its time limit.

An exception or an invalid answer ends the matches concerned as errors. A hang stops the job.
"""

import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sparring.core.game import Game, Space
from sparring.core.player import (
    Choice,
    Player,
    RowPlayer,
    Turn,
    as_actions,
    is_async,
    retried,
    row_by_row,
)
from sparring.games.adapters.guarded import copy_attributes, forwarding
from sparring.games.adapters.spaces import Features, is_ambiguous
from sparring.support import deadline
from sparring.support.errors import SparringError
from sparring.support.user_calls import call, located


@forwarding
class GuardedPlayer(Player):
    made_from: Any = None  # The function, class or object that was given in place of a name.

    def __init__(
        self, player: Player, name: str | None = None, timeout: float | None = None
    ) -> None:
        self.inner = player
        self.name = name or (type(player).__name__ if player.name == Player.name else player.name)
        copy_attributes(Player, player, self)
        own = getattr(player, "timeout", deadline.DEFAULT_SECONDS)
        self.timeout = own if timeout is None else timeout
        self._pending: set[Future[Any]] = set()
        # Futures may queue behind each other, so they share one timer, which every answer resets.
        self._countdown = deadline.Countdown(self.timeout, self._time_out)

    def check(self, game: Game, seat: int) -> None:
        self.call(self.inner.check, getattr(game, "inner", game), seat)

    def members(self) -> Sequence[tuple[float, Player]]:
        return [
            (weight, self if member is self.inner else GuardedPlayer(member, None, self.timeout))
            for weight, member in self.call(self.inner.members)
        ]

    def act(self, turn: Turn) -> Choice | list[Future[Any]]:
        turn.legal = self.restrict_legal(turn.space, turn.legal)
        copied = _copy_of(turn)
        with deadline.Deadline(self.timeout, self.name):
            try:
                answer = self._ask(copied)
                if is_async(answer):
                    return [self._watch(future, turn.space) for future in answer]
                return self._checked(answer, len(turn), turn.space)
            except SparringError:
                raise
            except (Exception, SystemExit) as error:
                for row in range(len(turn)):
                    turn.fail(row, located(error))
        return Choice(np.zeros((len(turn), len(turn.space.actions)), np.int64))

    def probabilities(self, turn: Turn) -> np.ndarray | None:
        return self.call(self.inner.probabilities, _copy_of(turn))

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        report = self.call(self.inner.finish, notes, outcome)
        return dict(report) if isinstance(report, Mapping) else {}

    def restrict_legal(self, space: Space, legal: np.ndarray) -> np.ndarray:
        if type(self.inner).restrict_legal is Player.restrict_legal:
            return legal

        def restrict_legal() -> np.ndarray:
            return legal & np.asarray(self.inner.restrict_legal(space, legal.copy()), np.bool_)

        return np.asarray(self.call(restrict_legal))

    def call(self, method: Any, *arguments: Any, **keywords: Any) -> Any:
        who = f"{self.name}'s {getattr(method, '__name__', 'method')}()"
        return call(who, self.timeout, method, *arguments, **keywords)

    def _ask(self, turn: Turn) -> Any:
        player = self.inner
        if isinstance(player, RowPlayer) and type(player).act is RowPlayer.act:
            return row_by_row(player, turn, located)
        return retried(player.act, turn)

    def _checked(self, answer: Any, rows: int, space: Space) -> Choice:
        """Return an answer as new arrays of the right shapes: a player may reuse its own."""
        given = answer if isinstance(answer, Choice) else Choice(answer)
        choice = Choice(as_actions(given.actions, rows, space).copy())
        if self.memory_size and given.memory is not None:
            choice.memory = np.array(given.memory, np.float32).reshape(rows, self.memory_size)
        if given.log_probs is not None:
            choice.log_probs = _finite("log_probs", given.log_probs, choice.actions.shape)
        if given.values is not None:
            choice.values = _finite("values", given.values, (rows,))
        choice.extras = {name: _extra(name, x, rows) for name, x in (given.extras or {}).items()}
        return choice

    def _watch(self, future: Future[Any], space: Space) -> Future[Any]:
        watched: Future[Any] = Future()
        if not self._pending:
            self._countdown.renew()
        self._pending.add(watched)
        watched.add_done_callback(partial(self._on_done, future))
        future.add_done_callback(partial(self._forward_result, watched, space))
        return watched

    def _forward_result(self, watched: Future[Any], space: Space, future: Future[Any]) -> None:
        with contextlib.suppress(InvalidStateError):  # The match has ended meanwhile.
            try:
                watched.set_result(self._checked(future.result(), 1, space))
            except Exception as error:
                watched.set_exception(error)
            except BaseException as error:
                watched.set_exception(RuntimeError(located(error)))

    def _on_done(self, future: Future[Any], watched: Future[Any]) -> None:
        self._pending.discard(watched)
        self._countdown.renew()
        future.cancel()

    def _time_out(self) -> None:
        for watched in list(self._pending):
            with contextlib.suppress(InvalidStateError):
                watched.set_exception(deadline.overdue(self.name, self.timeout))
        if not self._pending:
            self._countdown.stop()


def _copy_of(turn: Turn) -> Turn:
    """Return a copy that a player may modify without changing what is legal or recorded."""
    copies = {name: getattr(turn, name).copy() for name in ("slots", "keys", "legal", "memory")}
    seen = turn.observations.view(Features) if is_ambiguous(turn.space) else turn.seen
    return replace(turn, seen=None if seen is None else seen.copy(), **copies)


def _finite(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    values = np.array(given, np.float32)
    if values.squeeze().shape != tuple(length for length in shape if length != 1):
        raise ValueError(f"Choice.{name} has the shape {values.shape}; give {shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"Choice.{name} holds NaN or infinity; give finite numbers, or None")
    return values.reshape(shape)


def _extra(name: Any, given: Any, rows: int) -> np.ndarray:
    values: np.ndarray = np.array(given)
    if not isinstance(name, str) or values.dtype.kind not in "biuf" or values.shape[:1] != (rows,):
        raise ValueError(
            f"Choice.extras[{name!r}] is {values.dtype} of the shape {values.shape}; give it a "
            f"text for a name, and numbers with a row for each of the {rows} action(s)"
        )
    return values
