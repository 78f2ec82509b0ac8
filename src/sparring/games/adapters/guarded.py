"""Wrappers that validate a user's own `Game` and `Table`.

Invalid values in some rows end those matches as errors. A fault that affects the whole table (an
exception, a wrong shape, a hang) stops the job with a message that names the method.
"""

import abc
import contextlib
import functools
import inspect
import math
import time
from collections.abc import Callable
from operator import attrgetter, is_
from typing import Any, TypeVar

import numpy as np

from sparring.core.game import (
    DEFAULT_VIEW,
    ERROR,
    IDLE,
    MAX_SEATS,
    RUNNING,
    TIME_LIMIT,
    Deals,
    Game,
    Space,
    Table,
)
from sparring.games.adapters import quick_checks
from sparring.support.deadline import DEFAULT_SECONDS
from sparring.support.errors import Failure, InputError
from sparring.support.user_calls import call

MAX_DECISIONS = 100_000  # Of one match, unless the game has a `max_decisions` of its own.
_BAD_STATUS = "set a status other than OVER or TIME_LIMIT to end the match"
_FEW_CALLS = 20  # With fewer calls of `advance`, a stall may be a slow player's doing.

_ARRAYS = ("status", "waiting", "returns", "outcomes", "stats")
_arrays_of = attrgetter(*_ARRAYS)

Guard = TypeVar("Guard", bound=type)


def copy_attributes(base: type, source: Any, guard: Any) -> None:
    """Give a guard the source's value of every attribute that their base class declares."""
    for name in inspect.get_annotations(base).keys() - {"name"}:
        setattr(guard, name, getattr(source, name))


def forwarding(guard: Guard) -> Guard:
    """Send each public method of its base class that a guard does not define to `guard.inner`.

    A method that is added to `Game`, `Table` or `Player` then reaches the user's code by itself.
    """

    def forward(name: str) -> Callable[..., Any]:
        def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
            return self.call(getattr(self.inner, name), *arguments, **keywords)

        return method

    for name, member in vars(guard.__mro__[1]).items():
        if inspect.isfunction(member) and not name.startswith("_") and name not in vars(guard):
            setattr(guard, name, functools.wraps(member, updated=())(forward(name)))
    abc.update_abstractmethods(guard)
    return guard


@forwarding
class GuardedGame(Game):
    made_from: Any = None  # The environment, class or function that was given in place of a name.

    def __init__(self, game: Game, name: str | None = None, timeout: float | None = None) -> None:
        self.inner = game
        self.name = name or getattr(game, "name", None) or type(game).__name__
        self.timeout = getattr(game, "timeout", DEFAULT_SECONDS) if timeout is None else timeout
        self.max_decisions = getattr(game, "max_decisions", MAX_DECISIONS)
        copy_attributes(Game, game, self)
        if not isinstance(self.compiled, bool | np.bool_):
            raise InputError(f"{self.name} has compiled = {self.compiled!r}; write True or False.")
        if self.seats not in range(1, MAX_SEATS + 1):
            raise InputError(f"{self.name} has {self.seats} seats; sparring seats one or two.")
        self._spaces: dict[tuple[int, str], Space] = {}
        for seat in range(self.seats):
            self.space(seat)

    def __getattr__(self, name: str) -> Any:
        if name == "inner":
            raise AttributeError(name)
        return getattr(self.inner, name)

    def call(self, method: Any, *arguments: Any, **keywords: Any) -> Any:
        name = getattr(method, "__name__", "method")
        return call(f"{self.name}'s {name}()", self.timeout, method, *arguments, **keywords)

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        if (seat, view) not in self._spaces:
            space = self.call(self.inner.space, seat, view)
            if not (isinstance(space, Space) and all(map(_is_shape, (space.shape, space.actions)))):
                raise InputError(
                    f"{self.name}'s space() gave {repr(space)[:200]}. Return a Space with tuples "
                    f"of positive whole numbers, such as Space('mine/1', shape=(4,), actions=(3,))."
                )
            self._spaces[seat, view] = space
        return self._spaces[seat, view]

    def open(self, slots: int) -> Table:
        table = self.call(self.inner.open, slots)
        if not isinstance(table, Table) or np.shape(getattr(table, "status", 0)) != (slots,):
            raise InputError(
                f"{self.name}'s open() must return a Table that has called "
                f"super().__init__(game, slots), but gave {repr(table)[:80]}."
            )
        return GuardedTable(self, table)


@forwarding
class GuardedTable(Table):
    """Shares its arrays with the table that it guards."""

    game: GuardedGame
    # These are read many times in a step, and `__getattr__` is slow.
    status, waiting, returns, errors = (
        property(attrgetter(f"inner.{name}")) for name in ("status", "waiting", "returns", "errors")
    )

    def __init__(self, game: GuardedGame, table: Table) -> None:
        self.game, self.inner, self.call = game, table, game.call
        slots = len(table.status)
        self._checked = _arrays_of(table)
        self._layouts = [
            (np.shape(array), getattr(array, "dtype", None)) for array in self._checked
        ]
        self._has_masks = getattr(table.legal, "__func__", None) is not Table.legal
        self._live = np.zeros(slots, np.bool_)  # Begun, and its end not yet checked.
        self._decisions = np.zeros(slots, np.int64)
        self._stalled_calls, self._stalled_since = np.zeros(slots, np.int64), np.zeros(slots)

    def __getattr__(self, name: str) -> Any:
        if name == "inner":
            raise AttributeError(name)
        return getattr(self.inner, name)

    def start(self, deals: Deals) -> None:
        self._live &= self.status != IDLE  # The arena may end a match itself, and clear its slot.
        self._live[deals.slots] = True
        self._decisions[deals.slots] = self._stalled_calls[deals.slots] = 0
        self.call(self.inner.start, deals)
        if not self._in_order():
            self._inspect()

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        space = self.game.space(seat, view)
        given = self.call(self.inner.observe, seat, view, slots)
        seen = self._rows("observe", given, np.float32, len(slots), space.shape)
        if not quick_checks.all_finite(seen):
            bad = ~np.isfinite(seen).all(axis=1)
            live = slots[bad & (self.status[slots] != IDLE)]
            self._fail(live, f"gave seat {seat} an observation that is NaN or infinite")
            seen[bad] = 0
        return seen

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        space = self.game.space(seat, view)
        if not self._has_masks:
            return np.ones((len(slots), space.choices), np.bool_)
        if len(slots) and self.inner.status[slots[0]] == TIME_LIMIT:
            return self._legal_at_limit(seat, view, slots)
        given = self.call(self.inner.legal, seat, view, slots)
        mask = self._rows("legal", given, np.bool_, len(slots), (space.choices,))
        if not mask.all() and not (possible := space.playable(mask)).all():
            self._fail(slots[~possible], f"asked seat {seat} to act, but gave it no legal action")
            mask[~possible] = True  # The player still answers for these rows, and is ignored.
        return mask

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        if self.inner.errors:
            running = self.status[slots] == RUNNING
            slots, actions = slots[running], actions[running]
        quick_checks.count_decisions(slots, self._decisions, self._stalled_calls)
        self.call(self.inner.act, seat, view, slots.copy(), actions.copy())
        self._check_layouts()
        if quick_checks.any_idle(slots, self.status):
            self._fail(slots[self.status[slots] == IDLE], _BAD_STATUS)

    def advance(self) -> None:
        self._live &= self.inner.status != IDLE
        self.call(self.inner.advance)
        if self._in_order():
            return
        self._inspect()
        if self._decisions.max(where=self._live, initial=0) > self.game.max_decisions:
            raise Failure(
                f"A match of {self.game.name} has not ended after {self.game.max_decisions:,} "
                f"decisions. End it with the status TIME_LIMIT, or raise its `max_decisions`."
            )
        stalled = (self.inner.status == RUNNING) & ~self.inner.waiting.any(axis=1)
        if stalled.any():
            self._check_progress(stalled)

    def original(self, seat: int, slot: int) -> Any:
        return self.inner.original(seat, slot)

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        given = self.call(self.inner.facts, seat, slots)
        return self._rows("facts", given, np.float64, len(slots), (len(self.game.facts),))

    def bonuses(self, seat: int, slots: np.ndarray) -> np.ndarray:
        given = self.call(self.inner.bonuses, seat, slots)
        return self._rows("bonuses", given, np.float64, len(slots), (len(self.game.bonuses),))

    def _legal_at_limit(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        """A table may answer only for waiting seats. Where it cannot, the mask is all False."""
        shape = (len(slots), self.game.space(seat, view).choices)

        def legal() -> np.ndarray:
            with contextlib.suppress(Exception):
                mask = np.asarray(self.inner.legal(seat, view, slots), np.float64)
                if mask.shape == shape:
                    return (mask != 0) & np.isfinite(mask).all(axis=1, keepdims=True)
            return np.zeros(shape, np.bool_)

        return np.asarray(self.call(legal))

    def _check_layouts(self) -> None:
        arrays = _arrays_of(self.inner)
        if all(map(is_, arrays, self._checked)):
            return
        for name, array, (shape, dtype) in zip(_ARRAYS, arrays, self._layouts, strict=True):
            if not isinstance(array, np.ndarray) or array.shape != shape or array.dtype != dtype:
                raise Failure(
                    f"{self.game.name} replaced its table's `{name}` with something of another "
                    f"shape or type. Write into it: self.{name}[slots] = ..."
                )
        self._checked = arrays

    def _in_order(self) -> bool:
        self._check_layouts()
        counts = (self._decisions, float(self.game.max_decisions), self._live)
        return bool(quick_checks.in_order(*_arrays_of(self.inner)[:4], *counts))

    def _rows(
        self, method: str, given: Any, dtype: type, rows: int, shape: tuple[int, ...]
    ) -> np.ndarray:
        """Return a method's answer as a new flat array."""
        flat = (rows, math.prod(shape))
        if type(given) is np.ndarray and given.dtype == dtype and given.shape == flat:
            return given.copy()
        try:
            with np.errstate(over="ignore"):
                values: np.ndarray = np.array(given, dtype, order="C")
        except (TypeError, ValueError):
            values = np.zeros((), dtype)
        if values.shape not in (flat, (rows, *shape)):
            found = f"the shape {values.shape}" if values.ndim else repr(given)[:80]
            raise Failure(
                f"{self.game.name}'s {method}() gave {found} for {rows} slot(s); "
                f"it must give numbers of the shape {flat}."
            )
        return values.reshape(flat)

    def _fail(self, slots: np.ndarray, reason: str) -> None:
        for slot in slots.tolist():
            self.fail(slot, f"{self.game.name} {reason}")

    def _inspect(self) -> None:
        """Check what the table has written in its arrays."""
        status, returns, live = self.inner.status, self.inner.returns, self._live
        live |= status == RUNNING  # Also those that were restored.
        if not np.isfinite(returns).all():
            bad = ~np.isfinite(returns).all(axis=1)
            self._fail((bad & live).nonzero()[0], "gave a reward that is NaN or infinite")
            returns[bad] = 0
        ended = (live & (status != RUNNING)).nonzero()[0]
        if not len(ended):
            return
        live[ended] = False
        invalid = (status[ended] < RUNNING) | (status[ended] > ERROR)
        self._fail(ended[invalid], _BAD_STATUS)
        self._fail(ended[status[ended] == ERROR], "ended the match as an error")
        outcomes = self.outcomes[ended]
        invalid = ((outcomes < -1) | (outcomes > 1)).any(axis=1)
        self._fail(ended[invalid], "gave an outcome other than +1, 0 or -1")

    def _check_progress(self, stalled: np.ndarray) -> None:
        """Stop a table with a match that neither asks nor ends."""
        now, seconds = time.monotonic(), self.game.timeout
        self._stalled_since[stalled & (self._stalled_calls == 0)] = now
        self._stalled_calls[stalled] += 1
        stuck = stalled & (self._stalled_calls > _FEW_CALLS) & (now - self._stalled_since > seconds)
        if seconds and stuck.any():
            raise Failure(
                f"A match of {self.game.name} has neither asked a seat to act nor ended in "
                f"{seconds:g} seconds. Its table must set `waiting` for the seats that are to "
                f"act, or set `status` to OVER."
            )


def _is_shape(values: Any) -> bool:
    whole = isinstance(values, tuple) and all(isinstance(n, int | np.integer) for n in values)
    return whole and len(values) > 0 and min(values) > 0
