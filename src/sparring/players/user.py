"""The user's own player, by `py:MODULE:ATTR` or as an object, and the checks around it.

An exception or nonsense ends the matches concerned as counted errors. A hang stops the job.
"""

import contextlib
import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Choice, Player, RowPlayer, Turn, as_actions, is_slow, retried
from sparring.games.adapters.environments import build, keywords, timeout
from sparring.games.adapters.guarded import call, located
from sparring.games.adapters.spaces import Features, codec_of, is_ambiguous, shown
from sparring.players import sb3
from sparring.players.agent import Agent, AgentPlayer
from sparring.support import deadline, generators
from sparring.support.errors import InputError, SparringError
from sparring.support.loading import load_object
from sparring.support.names import Name

# What a plain policy may ask for after the observation, by the name of its parameter.
_OFFERED = {
    **dict.fromkeys(("legal", "mask", "action_mask", "action_masks"), "legal"),
    **dict.fromkeys(("memory", "state"), "memory"),
    "rng": "rng",
    "seat": "seat",
}
# A `predict` with none of these was written for an environment, and not for sparring.
_OUR_WORDS = {"legal", "memory", "rng", "seat"}


def make(name: Name, game: Game) -> Player:
    """Return a `Player`, an object with `predict` or a function of the observation as a player.

    A class, or a function that needs no observation, is called with the name's options first.
    """
    found, options = build(name, lambda: load_object(name)), keywords(name)
    if inspect.isclass(found) or not _plays(found):
        # What makes a Stable-Baselines3 model need not know the options for playing one.
        others = {key: value for key, value in options.items() if key not in sb3.OPTIONS}
        fitting = [given for given in (options, others) if _takes_only(found, given)]
        if fitting or inspect.isclass(found):
            given = fitting[0] if fitting else options
            found = build(name, partial(found, **given))
            options = {key: value for key, value in options.items() if key not in given}
    if sb3.is_model(found):
        found = sb3.of_model(found, game, name)
        options = {key: value for key, value in options.items() if key not in sb3.OPTIONS}
    if _plays(found) and options:
        raise InputError(f"{name.variant} is already made, so it takes no options; leave them out.")
    if isinstance(found, Agent):
        found = AgentPlayer(found)
    elif not isinstance(found, Player):
        if not (callable(found) or _plays(found)):
            raise InputError(
                f"{name} gives {repr(found)[:80]}, which is not a player. Name a sparring.Player, "
                f"an object with predict(observation, legal), or a function like it."
            )
        found = Policy(str(name), found, options)
    return GuardedPlayer(found, str(name), timeout(name))


def guard(player: Player) -> Player:
    return GuardedPlayer(player)


def _plays(found: Any) -> bool:
    return isinstance(found, Player) or hasattr(found, "predict")


def _takes_only(function: Any, options: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(**options)
    except (TypeError, ValueError):
        return False
    return True


class Policy(RowPlayer):
    """A function of one observation, or an object whose `predict` returns (action, memory)."""

    def __init__(self, name: str, policy: Any, options: Mapping[str, Any]) -> None:
        self.name, self._pairs = name, hasattr(policy, "predict")
        self.timeout = getattr(policy, "timeout", deadline.DEFAULT_SECONDS)
        self._predict = _Caller(name, policy.predict if self._pairs else policy, options)
        explains = callable(getattr(policy, "probabilities", None))
        self._probabilities = _Caller(name, policy.probabilities, {}) if explains else None
        self._remembers: bool | None = None
        self._outside = self._pairs and not self._predict.wanted.keys() & _OUR_WORDS
        self._seeded = generators.Generators()  # The global generators that it has drawn from.

    def act(self, turn: Turn) -> np.ndarray:
        """Ask row by row. If that draws from a global generator, ask again with it seeded."""
        memories = [self._memory(turn, row) for row in range(len(turn))]
        while True:
            self._row = -1
            found = generators.global_generators()
            watch = generators.Watch({path: found[path] for path in found.keys() - self._seeded})
            with generators.preserved(self._seeded.values()):
                actions = _row_by_row(self, turn)
            if not (used := watch.used()):
                return actions
            self._seeded |= used
            turn.failures.clear()
            for row, memory in enumerate(memories if self._remembers else ()):
                turn.notes(row)["memory"] = memory

    def choose(self, turn: Turn, row: int) -> Any:
        if self._seeded and self._row != row:  # A second try after a fault goes on drawing.
            self._row = row
            generators.seed_all(self._seeded, int(turn.keys[row]))
        action, memory = self._decide(turn, row)
        if self._remembers:
            turn.notes(row)["memory"] = memory
        codec = codec_of(turn.space)
        if codec and (self._outside or isinstance(action, Mapping)):
            return codec.choices(action)
        return action

    def probabilities(self, turn: Turn) -> np.ndarray | None:
        if self._probabilities is None:
            return None
        if self._remembers is None:  # A policy with a memory must not pass for one without.
            self._decide(turn, 0)
        rows = []
        for row in range(len(turn)):
            deadline.renew()
            given = self._probabilities(self._seen(turn, row), turn, row, self._memory(turn, row))
            rows.append(np.ravel(given))
        return np.array(rows)

    def _memory(self, turn: Turn, row: int) -> Any:
        return turn.notes(row).get("memory") if self._remembers else None

    def _seen(self, turn: Turn, row: int) -> Any:
        if self._outside and turn.space.environment:
            return copy.deepcopy(turn.table.original(turn.seat, int(turn.slots[row])))
        return shown(turn.space, turn.observations[row])

    def _decide(self, turn: Turn, row: int) -> tuple[Any, Any]:
        answer = self._predict(self._seen(turn, row), turn, row, self._memory(turn, row))
        paired = self._pairs and isinstance(answer, tuple) and len(answer) == 2
        action, memory = answer if paired else (answer, None)
        self._remembers = self._remembers or memory is not None
        return action, memory


class _Caller:
    """Calls a function with one row's observation, and whatever else its parameters name."""

    def __init__(self, name: str, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self.function, self.options, self.wanted = function, options, {}
        try:
            signature = inspect.signature(function)
        except ValueError:  # Some compiled functions have none.
            return
        others = [key for key in list(signature.parameters)[1:] if key not in options]
        self.wanted = {key: _OFFERED[key] for key in others if key in _OFFERED}
        try:
            signature.bind(None, **self.wanted, **options)
        except TypeError as error:
            raise InputError(
                f"{name} cannot be called ({error}). Its first parameter takes the "
                f"observation; it may also have legal, memory, rng, seat and its options."
            ) from None

    def __call__(self, observation: Any, turn: Turn, row: int, memory: Any) -> Any:
        offered = {"legal": turn.legal[row], "memory": memory, "seat": turn.seat}
        if "rng" in self.wanted:
            offered["rng"] = np.random.default_rng(int(turn.keys[row]))
        given = {key: offered[meaning] for key, meaning in self.wanted.items()}
        return self.function(observation, **given, **self.options)


class GuardedPlayer(Player):
    def __init__(
        self, player: Player, name: str | None = None, timeout: float | None = None
    ) -> None:
        self.inner = player
        self.name = name or (type(player).__name__ if player.name == Player.name else player.name)
        self.view, self.memory_size = player.view, player.memory_size
        self.copyable = player.copyable
        own = getattr(player, "timeout", deadline.DEFAULT_SECONDS)
        self.timeout = own if timeout is None else timeout
        self._open: set[Future[Any]] = set()
        # One limit for all open answers, renewed by each that comes: they may be in a queue.
        self._patience = deadline.Countdown(self.timeout, self._give_up)

    def check(self, game: Game, seat: int) -> None:
        self._call("check", getattr(game, "inner", game), seat)

    def members(self) -> Sequence[tuple[float, Player]]:
        return [
            (weight, self if member is self.inner else GuardedPlayer(member, None, self.timeout))
            for weight, member in self._call("members")
        ]

    def act(self, turn: Turn) -> Choice | list[Future[Any]]:
        lent = _lend(turn)
        with deadline.Deadline(self.timeout, self.name):
            try:
                answer = self._ask(lent)
                if is_slow(answer):
                    return [self._watch(future) for future in answer]
                return self._checked(answer, turn)
            except SparringError:
                raise
            except (Exception, SystemExit) as error:
                for row in range(len(turn)):
                    turn.fail(row, located(error))
        return Choice(np.zeros((len(turn), len(turn.space.actions)), np.int64))

    def probabilities(self, turn: Turn) -> np.ndarray | None:
        return self._call("probabilities", _lend(turn))

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        report = self._call("finish", notes, outcome)
        return dict(report) if isinstance(report, Mapping) else {}

    def _call(self, method: str, *arguments: Any) -> Any:
        function = getattr(self.inner, method)
        return call(f"{self.name}'s {method}()", self.timeout, function, *arguments)

    def _ask(self, turn: Turn) -> Any:
        player = self.inner
        if isinstance(player, RowPlayer) and type(player).act is RowPlayer.act:
            return _row_by_row(player, turn)
        return retried(player.act, turn)

    def _checked(self, answer: Any, turn: Turn) -> Choice:
        choice = answer if isinstance(answer, Choice) else Choice(answer)
        memory = None
        if self.memory_size and choice.memory is not None:
            memory = np.array(choice.memory, np.float32).reshape(len(turn), self.memory_size)
        return Choice(as_actions(choice.actions, len(turn), turn.space).copy(), memory)

    def _watch(self, future: Future[Any]) -> Future[Any]:
        watched: Future[Any] = Future()
        if not self._open:
            self._patience.renew()
        self._open.add(watched)
        watched.add_done_callback(partial(self._closed, future))
        future.add_done_callback(partial(_pass_on, watched))
        return watched

    def _closed(self, future: Future[Any], watched: Future[Any]) -> None:
        self._open.discard(watched)
        self._patience.renew()
        future.cancel()

    def _give_up(self) -> None:
        for watched in list(self._open):
            with contextlib.suppress(InvalidStateError):
                watched.set_exception(deadline.overdue(self.name, self.timeout))
        if not self._open:
            self._patience.stop()


def _row_by_row(player: RowPlayer, turn: Turn) -> np.ndarray:
    """Give each row the whole time limit, and let a fault cost only that row's match."""
    actions = np.zeros((len(turn), len(turn.space.actions)), np.int64)
    for row in range(len(turn)):
        deadline.renew()
        try:
            actions[row] = as_actions(retried(player.choose, turn, row), 1, turn.space)[0]
        except SparringError:
            raise
        except (Exception, SystemExit) as error:
            turn.fail(row, located(error))
    return actions


def _lend(turn: Turn) -> Turn:
    """Return a turn that can be written all over without changing what is legal or recorded."""
    copies = {name: getattr(turn, name).copy() for name in ("slots", "keys", "legal", "memory")}
    seen = turn.observations.view(Features) if is_ambiguous(turn.space) else turn.seen
    return replace(turn, seen=None if seen is None else seen.copy(), **copies)


def _pass_on(watched: Future[Any], future: Future[Any]) -> None:
    with contextlib.suppress(InvalidStateError):  # The match has ended meanwhile.
        try:
            watched.set_result(future.result())
        except Exception as error:
            watched.set_exception(error)
        except BaseException as error:
            watched.set_exception(RuntimeError(located(error)))
