"""What a game is: its rules (`Game`) and a batch of matches under them (`Table`)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from sparring.support.errors import InputError, unknown
from sparring.support.names import Name

if TYPE_CHECKING:
    from sparring.core.player import Player

DEFAULT_VIEW = "default"
MAX_SEATS = 2

# A slot's status. A time limit ends a match without being a terminal state: learners bootstrap.
IDLE, RUNNING, OVER, TIME_LIMIT, ERROR = range(5)

Seats = TypeVar("Seats", int, np.ndarray)


@dataclass(frozen=True)
class Space:
    """What one seat sees and does. An agent fits wherever the space equals its own."""

    features: str  # What the observation and actions mean, with a version: "evoman/1".
    shape: tuple[int, ...]  # Of one observation. Tables hand observations over flat.
    actions: tuple[int, ...]  # The number of choices in each part of an action.
    # Named blocks that the flat observation consists of, in order, for structured networks.
    blocks: tuple[tuple[str, tuple[int, ...]], ...] = ()
    action_names: tuple[str, ...] = field(default=(), compare=False)
    # Where an action's first part is its type: for each type, the other parts that it uses.
    arguments: tuple[tuple[int, ...], ...] = ()
    # For each part, the block whose rows or cells it chooses among, or "" for a plain choice.
    pointers: tuple[str, ...] = ()
    # The observation and action spaces of the environment that this stands for, if any, as JSON.
    environment: str = field(default="", compare=False, repr=False)
    # Where the features are the user's code: test inputs and what it gave for them, as JSON.
    probe: str = field(default="", compare=False, repr=False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def choices(self) -> int:
        """The width of a legal mask: every part's choices, side by side."""
        return sum(self.actions)

    def used(self, actions: np.ndarray) -> np.ndarray:
        """Return which parts of [n, parts] actions had any effect. No loss counts the others."""
        if not self.arguments:
            return np.ones(actions.shape, np.bool_)
        parts = range(len(self.actions))
        table = np.array([[part in (0, *uses) for part in parts] for uses in self.arguments])
        return table[actions[:, 0]]

    def playable(self, legal: np.ndarray) -> np.ndarray:
        """Return which rows of an [n, choices] mask leave a choice in every part."""
        starts = list(accumulate(self.actions[:-1], initial=0))
        return np.asarray(np.logical_or.reduceat(legal, starts, axis=1).all(axis=1))

    def __str__(self) -> str:
        actions = "x".join(map(str, self.actions))
        return f"{self.features} ({self.size} features, {actions} actions)"


@dataclass(frozen=True)
class Deals:
    """Matches to start, a row each."""

    slots: np.ndarray  # int64 [n]
    numbers: np.ndarray  # int64 [n]: the deal's number, for games that rotate through variants.
    seeds: np.ndarray  # uint64 [n]: the source of all the game's randomness.
    views: np.ndarray  # int64 [n, seats]: each seat's view, as an index into `Game.views`.


class Game(ABC):
    """The rules of a game with its options chosen. It holds no matches, and is cheap to make."""

    name: str  # The name that makes this game again.
    version: str = "1"  # Of the rules, and of anything else that results depend on.
    seats: int = MAX_SEATS
    # The ways to play a seat. A view fixes the features, the actions and when the seat is asked.
    # In some views the table plays the seat itself and never asks, as for an engine's own bot.
    views: tuple[str, ...] = (DEFAULT_VIEW,)
    stats: tuple[str, ...] = ()  # The columns of `Table.stats`.
    facts: Mapping[str, str] = MappingProxyType({})  # Describes each column of `Table.facts`.
    bots: Mapping[str, str] = MappingProxyType({})  # Describes each player that `bot` makes.
    bonuses: tuple[str, ...] = ()  # The columns of `Table.bonuses`.
    rules: str = ""  # In words, for people and language models.
    slots: int = 256  # How many matches are best played at once.
    compiled: bool = False  # Whether its table is compiled code, which any thread may run.
    # Whether its matches have winners. None leaves that to be read from their results.
    winnable: bool | None = None
    # Whether the seats' returns always have one sum. False ranks players by return, not by wins.
    zero_sum: bool | None = None
    # The seat that gets the options meant for the player, such as `team=`, if only one does.
    player_seat: int | None = None

    @abstractmethod
    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        """Return what `seat` sees and does. Seats with equal spaces share one network."""

    @abstractmethod
    def open(self, slots: int) -> "Table":
        """Return a table of idle slots."""

    def opponent_seat(self, seat: Seats) -> Seats:
        """Return the seat opposite `seat`, or opposite each of an array, in a game for two."""
        return 1 - seat

    def check(self) -> None:  # noqa: B027
        """Raise an `InputError` if `open` would lack something, before a run writes anything."""

    def bot(self, name: Name) -> "Player":
        """Return the player `bot:VARIANT`."""
        raise unknown(f"{self.name} bot", name.variant, self.bots)

    def worst_return(self, seat: int) -> float | None:
        """Return the least that `seat` can earn in a match, or None if that is not known."""
        return None

    def defaults(self, algo: str) -> Mapping[str, Any]:
        """Return the training settings that suit this game, as `--set` takes them, and `steps`.

        Those under the key `self` apply to self-play only, and those under `league` to a league.
        Those under `fine_tuning` apply when the run starts from an agent that is not a clone.
        """
        return {}


class Table(ABC):
    """A batch of match slots. The arena calls its methods and reads its arrays.

    Before `start`, the arena has reset the slots' rows in these arrays and marked them RUNNING.
    Before `act`, it has checked the actions and cleared `waiting`. The table sets `waiting` for
    the seats that must act, adds rewards to `returns`, and ends a match by setting `outcomes`,
    `stats` and `status`. It never starts a match by itself. Compiled code may write the arrays
    directly, in place.
    """

    def __init__(self, game: Game, slots: int) -> None:
        self.game = game
        self.status = np.zeros(slots, np.int8)
        self.waiting = np.zeros((slots, game.seats), np.bool_)
        self.returns = np.zeros((slots, game.seats))  # The sum of the match's rewards so far.
        self.outcomes = np.zeros((slots, game.seats), np.int8)  # +1, 0 or -1, from the rules.
        self.stats = np.zeros((slots, len(game.stats)))
        self.errors: dict[int, str] = {}
        self.transient: set[int] = set()  # Slots among `errors` that are worth playing again.

    @abstractmethod
    def start(self, deals: Deals) -> None:
        """Begin matches. Their first decisions may appear now or in a later `advance`."""

    @abstractmethod
    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        """Return a new float32 [n, space.size] array, and change nothing.

        It is asked of waiting seats, and of every seat of a match that hit its time limit. A
        critic that sees both sides also asks it of the seat opposite a waiting one.
        """

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        """Return a new bool [n, space.choices] mask of the legal actions, and change nothing.

        It is asked of waiting seats, and of the seats of a match that hit its time limit. There
        it gives what would be legal if the match went on, or all False where that is unknown.
        """
        return np.ones((len(slots), self.game.space(seat, view).choices), np.bool_)

    @abstractmethod
    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        """Take int64 [n, parts] actions. Another seat that is still waiting must not see them."""

    @abstractmethod
    def advance(self) -> None:
        """Play every RUNNING slot in which no seat is waiting, to its next decision or its end.

        A table whose engine is another process may return as soon as one such slot has got
        there. With no such slot, it returns at once.
        """

    def fail(self, slot: int, reason: str) -> None:
        """End a match as an error, which is neither a win nor a loss."""
        self.status[slot] = ERROR
        self.waiting[slot] = False
        self.outcomes[slot] = 0
        self.errors.setdefault(int(slot), reason)

    def close(self) -> None:  # noqa: B027
        """Release processes and files."""

    # What follows is optional.

    def text(self, seat: int, slot: int) -> str:
        """Return the match as `seat` may know it, in words."""
        raise self._lacks("text view")

    def action_names(self, seat: int, slot: int) -> tuple[str, ...]:
        """Return what each choice of the default view means at this moment."""
        space = self.game.space(seat)
        return space.action_names or tuple(map(str, range(space.choices)))

    def original(self, seat: int, slot: int) -> Any:
        """Return a waiting seat's observation as its environment gave it: `Space.environment`."""
        raise self._lacks("environment behind it")

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        """Return float64 [n, len(game.facts)], for waiting seats and for finished matches."""
        raise self._lacks("named facts")

    def bonuses(self, seat: int, slots: np.ndarray) -> np.ndarray:
        """Return float64 [n, len(game.bonuses)]: the sums so far of rewards only learners see."""
        raise self._lacks("further rewards")

    def picture(self, slot: int) -> np.ndarray:
        """Return a match as a spectator sees it, uint8 [height, width, 3]."""
        raise self._lacks("picture")

    def transcript(self, slot: int) -> str | None:
        """Return the engine's own log of a finished match, where it keeps one."""
        return None

    def save(self) -> dict[str, np.ndarray] | None:
        """Return a copy of all state beyond the arrays above, or None if that cannot be done."""
        return None

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from what `save` returned."""
        raise self._lacks("saved state")

    def _lacks(self, what: str) -> InputError:
        return InputError(f"{self.game.name} has no {what}; choose a game that has.")
