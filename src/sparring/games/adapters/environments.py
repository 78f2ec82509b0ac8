"""What Gymnasium's and PettingZoo's environments share: one Python object for each slot."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW, OVER, RUNNING, TIME_LIMIT, Deals, Game, Space, Table
from sparring.games.adapters.chance import MatchGenerators, SeedCheck
from sparring.games.adapters.guarded import GuardedGame
from sparring.games.adapters.infos import InfoFacts, numbers_in
from sparring.games.adapters.spaces import Codec
from sparring.support import deadline
from sparring.support.errors import TRANSIENT, InputError, SparringError
from sparring.support.names import FILE, Name
from sparring.support.user_calls import call, located
from sparring.support.user_code import making

MAX_STEPS = 30_000  # So that a match with no limit of its own ends; above Atari's 27,000.
START_SECONDS = 300
OWN_OPTIONS = ("timeout", "max_steps")
UNMASKED = "unmasked"  # The view in which even an illegal action goes to the environment.
OLD_API = (
    "follows the old Gym API. Have reset(seed=None, options=None) return (observation, info), and "
    "step return (observation, reward, terminated, truncated, info)"
)
_SIGNS_OF_OLD_API = ("values to unpack (expected 5, got 4)", "unexpected keyword argument 'seed'")
_IGNORES_SEED = (
    "ignores the seed that reset is given: every instance plays the same series of matches, so "
    "most would be copies. Choose each match by a generator, such as self.np_random after "
    "super().reset(seed=seed)"
)


class BrokenContract(Exception):
    """An environment breaks its library's rules, so that none of its matches can be read."""


def timeout(name: Name) -> float | None:
    return name.number("timeout", 0, 0) if "timeout" in name.options else None


def name_of(thing: Any) -> Name:
    """Return a readable name for an object that was given in place of one."""
    while isinstance(thing, partial):
        thing = thing.func
    if inspect.isfunction(thing) and thing.__name__ == "<lambda>":
        return Name(FILE, f"lambda (line {thing.__code__.co_firstlineno})")
    if inspect.isclass(thing) or inspect.isroutine(thing):
        return Name(FILE, thing.__name__)
    registered = getattr(getattr(thing, "spec", None), "id", None)
    metadata = getattr(thing, "metadata", None)
    titled = metadata.get("name") if isinstance(metadata, Mapping) else None
    titles = (registered, titled, type(getattr(thing, "unwrapped", thing)).__name__)
    return Name(FILE, next(title for title in titles if title and isinstance(title, str)))


def keywords(name: Name) -> dict[str, Any]:
    """Return the options that are meant for the environment, as Python values."""
    return name.without(*OWN_OPTIONS).keywords()


def build(name: Name, factory: Callable[[], Any]) -> Any:
    """Make the first game, player or environment of a name. A failure is an `InputError`."""
    # A short limit is meant for moves, and not for importing a library or loading a model.
    seconds = 0 if (given := timeout(name)) == 0 else max(given or 0, START_SECONDS)
    try:
        with making(str(name)):
            return call(str(name), seconds, factory)
    except InputError:
        raise
    except SparringError as error:
        raise InputError(f"Cannot start: {error}") from error


def number(reward: Any) -> float:
    """Return a reward, which may come in an array of its own."""
    if type(reward) is not float and isinstance(reward, (np.ndarray, list, tuple)):
        if np.size(reward) != 1:
            raise BrokenContract(f"gives {np.size(reward)} rewards at once. Add them up into one")
        reward = np.asarray(reward).item()
    return float(reward)


def first_observation(given: Any) -> tuple[Any, Mapping[Any, Any]]:
    """Return the observation and the info that `reset` gave."""
    paired = isinstance(given, tuple | list) and len(given) == 2
    if not (paired and (given[1] is None or isinstance(given[1], (dict, Mapping)))):
        raise BrokenContract(OLD_API)
    return given[0], given[1] or {}


class EnvironmentGame(Game):
    """`factory` makes an environment. `codecs` convert each seat's observations and actions."""

    slots = 16
    codecs: list[Codec]

    def __init__(self, name: Name, factory: Callable[[], Any]) -> None:
        self.name, self.factory, self._name = str(name), factory, name
        self.max_steps = name.integer("max_steps", MAX_STEPS, 1)
        self.max_decisions = 2 * self.max_steps
        self.facts = InfoFacts(self.guarded)

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return self.codecs[seat].space

    def defaults(self, algo: str) -> Mapping[str, Any]:
        return {"normalise": not all(codec.bounded for codec in self.codecs)}

    def guarded(self) -> GuardedGame:
        return GuardedGame(self, timeout=timeout(self._name))


class EnvironmentTable(Table):
    """An environment that raises costs its own match, and is replaced by a new one."""

    game: EnvironmentGame

    def __init__(self, game: EnvironmentGame, slots: int) -> None:
        super().__init__(game, slots)
        self.environments: list[Any] = [None] * slots
        spaces = [codec.space for codec in game.codecs]
        self._observations = [np.zeros((slots, space.size), np.float32) for space in spaces]
        self._masks = [np.ones((slots, space.choices), np.bool_) for space in spaces]
        self._has_masks = False  # Until one is given, a step need not reset its mask.
        self._originals: list[list[Any]] = [[None] * slots for _ in spaces]
        self._unread = [[False] * slots for _ in spaces]  # Originals not yet converted.
        self._moves: list[dict[int, Any]] = [{} for _ in range(slots)]
        # By seat and slot: the parts of the match's actions so far, end to end.
        self._history: list[list[list[int]]] = [[[] for _ in range(slots)] for _ in spaces]
        # By slot and seat: the latest value of each key that its infos have had in the match.
        self.told: list[list[dict[Any, Any]]] = [[{} for _ in spaces] for _ in range(slots)]
        self._seeds, self._steps = [0] * slots, [0] * slots
        self.chance, self._new = MatchGenerators(slots), set[int]()
        self._start_check, self._end_check = SeedCheck(slots), SeedCheck(slots)

    @abstractmethod
    def reset(self, slot: int, seed: int) -> None:
        """Begin a match, and `store` its first decisions."""

    @abstractmethod
    def step(self, slot: int, moves: dict[int, Any]) -> None:
        """Make the seats' moves, add the rewards, and `store` the next decisions or `end`."""

    def outcome(self, slot: int, infos: list[Mapping[str, Any]]) -> list[int]:
        """Return each seat's result: what its last info says, or else by the higher return."""
        stated = [_stated_outcome(info) for info in infos]
        if None not in stated:
            return stated  # type: ignore[return-value]
        returns = self.returns[slot]
        return np.sign(returns - returns[::-1]).tolist()

    def store(self, slot: int, seat: int, observation: Any, mask: Any = None) -> None:
        """Keep what a seat decides on: its observation, and its mask if it has one."""
        self.store_observation(slot, seat, observation)
        if mask is not None:
            self._masks[seat][slot], self._has_masks = self.game.codecs[seat].mask(mask), True
        elif self._has_masks:
            self._masks[seat][slot] = True

    def store_observation(self, slot: int, seat: int, observation: Any) -> None:
        self._originals[seat][slot], self._unread[seat][slot] = observation, False
        self._observations[seat][slot] = self.game.codecs[seat].observation(observation)

    def store_truncated(
        self, slot: int, seat: int, observation: Any, find_mask: Callable[[], Any]
    ) -> None:
        """Keep the observation at a time limit. A missing or broken mask is unknown, no error."""
        self.store_observation(slot, seat, observation)
        try:
            if (mask := find_mask()) is not None:
                self._masks[seat][slot] = self.game.codecs[seat].mask(mask)
            elif self._has_masks:
                self.forget_mask(slot, seat)
        except Exception:
            self.forget_mask(slot, seat)

    def forget_mask(self, slot: int, seat: int) -> None:
        """Mark a seat's legal actions as unknown for the rest of the match."""
        self._masks[seat][slot] = False

    def store_terminal(self, slot: int, seat: int, observation: Any) -> None:
        """Store a terminal observation unconverted: it is rarely read, and often malformed."""
        self._originals[seat][slot], self._unread[seat][slot] = observation, True
        self.forget_mask(slot, seat)

    def end(self, slot: int, timed_out: bool, infos: list[Mapping[str, Any]]) -> None:
        self.waiting[slot] = False
        if np.isfinite(self.returns[slot]).all():  # Otherwise the guard makes it an error.
            self.outcomes[slot] = self.outcome(slot, infos)
        self.status[slot] = TIME_LIMIT if timed_out else OVER

    def out_of_steps(self, slot: int) -> bool:
        return self._steps[slot] >= self.game.max_steps

    def start(self, deals: Deals) -> None:
        slots = deals.slots.tolist()
        for slot, key in zip(slots, deals.seeds.tolist(), strict=True):
            # Many environments pass the seed on to code that takes only 31 bits.
            self._seeds[slot], self._steps[slot], self._moves[slot] = key >> 33, 0, {}
            for history in self._history:
                history[slot].clear()
        self._play(slots, self._replay)
        for slot in slots if self._start_check.open else ():
            asked = self.waiting[slot].nonzero()[0]
            first = [self._observations[seat][slot] for seat in asked]
            self._compare(self._start_check, slot, first)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        for slot in filter(self._unread[seat].__getitem__, slots.tolist()):
            self.store_observation(slot, seat, self._originals[seat][slot])
        return self._observations[seat].take(slots, axis=0)

    def original(self, seat: int, slot: int) -> Any:
        return self._originals[seat][slot]

    def info_numbers(self, slots: np.ndarray) -> list[list[dict[str, float] | None]]:
        return [[numbers_in(told) or None for told in self.told[slot]] for slot in slots.tolist()]

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        rows = [numbers_in(self.told[slot][seat]) for slot in slots.tolist()]
        names = list(self.game.facts)
        values = [[row.get(name, 0.0) for name in names] for row in rows]
        return np.array(values, np.float64).reshape(len(slots), len(names))

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        legal = self._masks[seat].take(slots, axis=0)
        return np.ones_like(legal) if view == UNMASKED else legal

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        decode, history = self.game.codecs[seat].action, self._history[seat]
        for slot, action in zip(slots.tolist(), actions.tolist(), strict=True):
            self._moves[slot][seat] = decode(action)
            history[slot] += action

    def advance(self) -> None:
        slots = ((self.status == RUNNING) & ~self.waiting.any(axis=1)).nonzero()[0].tolist()
        self._play(slots, self._step)
        for slot in slots if self._end_check.open else ():
            if self.status[slot] != RUNNING:
                self._compare(self._end_check, slot, [self.returns[slot], self.outcomes[slot]])

    def close(self) -> None:
        for slot in range(len(self.environments)):
            self._discard(slot)

    def _play(self, slots: list[int], method: Callable[[int], None]) -> None:
        """Apply `method` to each slot. Replay from the reset if a new shared generator was used."""
        while slots:
            for slot in slots:
                if self.environments[slot] is None:
                    deadline.renew()
                    self.environments[slot] = self.game.factory()
                    self.chance.add(slot, self.environments[slot])
                    self._new.add(slot)
            if self.chance.batch(partial(self._attempt_each, method, slots)):
                return
            method = self._replay

    def _replay(self, slot: int) -> None:
        """Play a slot's match from its reset, through the moves that were made in it."""
        steps, codecs = self._steps[slot], self.game.codecs
        self._reset(slot)
        if slot in self._new:
            self._new.remove(slot)
            if self.chance.add(slot, self.environments[slot]):  # Its first reset made generators.
                self._reset(slot)
        histories = [iter(history[slot]) for history in self._history] if steps else []
        while self._steps[slot] < steps and self.status[slot] == RUNNING:
            deadline.renew()
            for seat in self.waiting[slot].nonzero()[0].tolist():
                parts = [next(histories[seat]) for _ in codecs[seat].starts]
                self._moves[slot][seat] = codecs[seat].action(parts)
            self.waiting[slot] = False
            self._step(slot)

    def _reset(self, slot: int) -> None:
        self.status[slot], self._steps[slot] = RUNNING, 0
        self.returns[slot] = self.waiting[slot] = self.outcomes[slot] = 0
        for masks in self._masks:
            masks[slot] = True
        for told in self.told[slot]:
            told.clear()
        self.errors.pop(slot, None)
        self.transient.discard(slot)
        self.chance.begin(slot, self._seeds[slot])
        self.chance.call(slot, self.reset, slot, self._seeds[slot])

    def _step(self, slot: int) -> None:
        moves, self._moves[slot] = self._moves[slot], {}
        self._steps[slot] += 1
        if self.chance.swapped:
            self.chance.call(slot, self.step, slot, moves)
        else:
            self.step(slot, moves)

    def _compare(self, check: SeedCheck, slot: int, arrays: list[np.ndarray]) -> None:
        if slot in self.errors:
            check.open = False
        if check.open and check.found(slot, self._seeds[slot], [*map(bytes, arrays)]):
            raise InputError(f"{self.game.name} {_IGNORES_SEED}.")

    def _attempt_each(self, method: Callable[[int], None], slots: list[int]) -> None:
        for slot in slots:
            deadline.renew()
            try:
                method(slot)
            except BrokenContract as error:
                raise InputError(f"{self.game.name} {error}.") from None
            except (Exception, SystemExit) as error:
                self._failed(slot, error)

    def _failed(self, slot: int, error: BaseException) -> None:
        if self._steps[slot] <= 1 and any(sign in str(error) for sign in _SIGNS_OF_OLD_API):
            raise InputError(f"{self.game.name} {OLD_API}.") from error
        where = f"at step {self._steps[slot]} after reset(seed={self._seeds[slot]})"
        self.fail(slot, f"{self.game.name} failed {where}: {located(error)}")
        if isinstance(error, TRANSIENT):
            self.transient.add(slot)
        self._discard(slot)

    def _discard(self, slot: int) -> None:
        environment, self.environments[slot] = self.environments[slot], None
        if environment is not None:
            environment.close()


def _stated_outcome(info: Mapping[str, Any]) -> int | None:
    if info.get("outcome", 0) is None and "error" in info:  # As our own exports report a failure.
        raise ValueError(info["error"])
    if info.get("outcome") is not None:
        if info["outcome"] not in (-1, 0, 1):
            raise ValueError(f"info['outcome'] is {info['outcome']!r}, and not +1, 0 or -1")
        return int(info["outcome"])
    if info.get("is_success") is not None:
        return 1 if info["is_success"] else -1
    return None
