"""What Gymnasium's and PettingZoo's environments share: one Python object for each slot."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sparring.core import deadline
from sparring.core.errors import TRANSIENT, InputError, SparringError
from sparring.core.game import DEFAULT_VIEW, OVER, RUNNING, TIME_LIMIT, Deals, Game, Space, Table
from sparring.core.names import Name
from sparring.core.user_code import making
from sparring.games.guarded import GuardedGame, call, located
from sparring.games.spaces import Codec

MAX_STEPS = 30_000  # So that a match with no limit of its own ends; above Atari's 27,000.
START_SECONDS = 300
OWN_OPTIONS = ("timeout", "max_steps")


def timeout(name: Name) -> float | None:
    return name.number("timeout", 0, 0) if "timeout" in name.options else None


def keywords(name: Name) -> dict[str, Any]:
    """Return the options that are meant for the environment, as Python values."""
    return name.without(*OWN_OPTIONS).keywords()


def build(name: Name, factory: Callable[[], Any]) -> Any:
    """Make a first game, player or environment, whose failure is that of a bad name."""
    # A short limit is meant for moves, and not for importing a library or loading a model.
    seconds = 0 if (given := timeout(name)) == 0 else max(given or 0, START_SECONDS)
    try:
        with making(str(name)):
            return call(str(name), seconds, factory)
    except InputError:
        raise
    except SparringError as error:
        raise InputError(f"Cannot start: {error}") from error


class EnvironmentGame(Game):
    """`factory` makes an environment, and `codecs` translate for its seats."""

    slots = 16
    codecs: list[Codec]

    def __init__(self, name: Name, factory: Callable[[], Any]) -> None:
        self.name, self.factory, self._name = str(name), factory, name
        self.max_steps = name.integer("max_steps", MAX_STEPS, 1)
        self.max_decisions = 2 * self.max_steps

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return self.codecs[seat].space

    def defaults(self, algo: str) -> Mapping[str, Any]:
        return {"normalise": not all(codec.bounded for codec in self.codecs)}

    def guarded(self) -> Game:
        return GuardedGame(self, timeout=timeout(self._name))


class EnvironmentTable(Table):
    """An environment that raises costs its own match, and is replaced by a new one."""

    game: EnvironmentGame

    def __init__(self, game: EnvironmentGame, slots: int) -> None:
        super().__init__(game, slots)
        self.environments: list[Any] = [None] * slots
        spaces = [codec.space for codec in game.codecs]
        self._seen = [np.zeros((slots, space.size), np.float32) for space in spaces]
        self._masks = [np.ones((slots, space.choices), np.bool_) for space in spaces]
        self._moves: list[dict[int, Any]] = [{} for _ in range(slots)]
        self._seeds, self._steps = [0] * slots, [0] * slots

    @abstractmethod
    def reset(self, slot: int, seed: int) -> None:
        """Begin a match, and `show` its first decisions."""

    @abstractmethod
    def step(self, slot: int, moves: dict[int, Any]) -> None:
        """Make the seats' moves, add the rewards, and `show` the next decisions or `end`."""

    def outcome(self, slot: int, infos: list[Mapping[str, Any]]) -> list[int]:
        """Return each seat's result: what its last info says, or else by the higher return."""
        stated = [_stated(info) for info in infos]
        if None not in stated:
            return stated  # type: ignore[return-value]
        returns = self.returns[slot]
        return np.sign(returns - returns[::-1]).tolist()

    def show(self, slot: int, seat: int, observation: Any, info: Mapping[str, Any]) -> None:
        codec = self.game.codecs[seat]
        self._seen[seat][slot] = codec.observation(observation)
        mask = codec.mask(observation, info)
        self._masks[seat][slot] = True if mask is None else mask

    def end(self, slot: int, cut: bool, infos: list[Mapping[str, Any]]) -> None:
        self.waiting[slot] = False
        if np.isfinite(self.returns[slot]).all():  # Otherwise the guard makes it an error.
            self.outcomes[slot] = self.outcome(slot, infos)
        self.status[slot] = TIME_LIMIT if cut else OVER

    def out_of_steps(self, slot: int) -> bool:
        return self._steps[slot] >= self.game.max_steps

    def start(self, deals: Deals) -> None:
        for slot, key in zip(deals.slots.tolist(), deals.seeds.tolist(), strict=True):
            deadline.renew()
            if self.environments[slot] is None:
                self.environments[slot] = self.game.factory()
            # Many environments pass the seed on to code that takes only 31 bits.
            self._seeds[slot], self._steps[slot], self._moves[slot] = key >> 33, 0, {}
            self._attempt(self.reset, slot, key >> 33)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return self._seen[seat].take(slots, axis=0)

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return self._masks[seat].take(slots, axis=0)

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        decode = self.game.codecs[seat].action
        for slot, action in zip(slots.tolist(), actions.tolist(), strict=True):
            self._moves[slot][seat] = decode(action)

    def advance(self) -> None:
        for slot in ((self.status == RUNNING) & ~self.waiting.any(axis=1)).nonzero()[0].tolist():
            deadline.renew()
            moves, self._moves[slot] = self._moves[slot], {}
            self._steps[slot] += 1
            self._attempt(self.step, slot, moves)

    def close(self) -> None:
        for slot in range(len(self.environments)):
            self._discard(slot)

    def _attempt(self, method: Callable[[int, Any], None], slot: int, argument: Any) -> None:
        try:
            method(slot, argument)
        except (Exception, SystemExit) as error:
            where = f"at step {self._steps[slot]} after reset(seed={self._seeds[slot]})"
            self.fail(slot, f"{self.game.name} failed {where}: {located(error)}")
            if isinstance(error, TRANSIENT):
                self.transient.add(slot)
            self._discard(slot)

    def _discard(self, slot: int) -> None:
        environment, self.environments[slot] = self.environments[slot], None
        if environment is not None:
            environment.close()


def _stated(info: Mapping[str, Any]) -> int | None:
    if "outcome" in info:
        if info["outcome"] not in (-1, 0, 1):
            raise ValueError(f"info['outcome'] is {info['outcome']!r}, and not +1, 0 or -1")
        return int(info["outcome"])
    if "is_success" in info:
        return 1 if info["is_success"] else -1
    return None
