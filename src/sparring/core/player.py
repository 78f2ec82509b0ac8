"""What a player is: a map from a batch of observations, and explicit memory, to actions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sparring.core import seeds
from sparring.core.game import DEFAULT_VIEW, Game, Space, Table
from sparring.support import deadline
from sparring.support.errors import ATTEMPTS, TRANSIENT, InputError, SparringError, describe

NOT_FINITE = (
    "its network's output is not finite; either training diverged, which a lower learning_rate "
    "cures, or the observation holds NaN or huge numbers"
)


@dataclass(slots=True)
class Turn:
    """The decisions that one player must make now in one seat: a row for each match."""

    table: Table
    seat: int
    view: str
    space: Space
    slots: np.ndarray  # int64 [n]
    keys: np.ndarray  # uint64 [n]: the only source of randomness for this decision.
    legal: np.ndarray  # bool [n, space.choices]
    memory: np.ndarray  # float32 [n, player.memory_size], zero as a match begins.
    all_notes: dict[tuple[int, int], dict[str, Any]] = field(default_factory=dict)
    seen: np.ndarray | None = None  # The observations, once they have been asked for.
    failures: dict[int, str] = field(default_factory=dict)
    forfeits: set[int] = field(default_factory=set)  # Rows among the failures.

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def observations(self) -> np.ndarray:
        """float32 [n, space.size], built on demand."""
        if self.seen is None:
            self.seen = self.table.observe(self.seat, self.view, self.slots)
        return self.seen

    def rows(self, chosen: np.ndarray) -> "Turn":
        """Return the turn of some of the rows."""
        return replace(
            self,
            slots=self.slots[chosen],
            keys=self.keys[chosen],
            legal=self.legal[chosen],
            memory=self.memory[chosen],
            seen=None if self.seen is None else self.seen[chosen],
            failures={},
            forfeits=set(),
        )

    def uniform(self, draw: int = 0) -> np.ndarray:
        """Return one number in [0, 1) for each row. Each `draw` is independent of the others."""
        return seeds.uniforms(self.keys, draw)

    def notes(self, row: int) -> dict[str, Any]:
        """Return a dictionary that lasts as long as this row's match: memory of any shape."""
        return self.all_notes.setdefault((int(self.slots[row]), self.seat), {})

    def fail(self, row: int, reason: str) -> None:
        """End this row's match as an error. The action given for it is ignored."""
        self.failures.setdefault(int(row), reason)


class Forfeit(Exception):
    """Raised by a player that names no legal move. It loses, but its opponent gets no win."""


@dataclass(slots=True)
class Choice:
    """Actions, with whatever else their player knows about them."""

    actions: np.ndarray  # int64 [n, parts]
    memory: np.ndarray | None = None  # float32 [n, memory_size], after this decision.
    log_probs: np.ndarray | None = None  # float32 [n, parts]
    values: np.ndarray | None = None  # float32 [n]
    # Further [n, ...] arrays, such as a search's visit counts: columns of `Trajectory.steps`.
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)

    def rows(self, chosen: np.ndarray) -> "Choice":
        """Return the choice of some of the rows."""
        memory, log_probs, values = (
            None if array is None else array[chosen]
            for array in (self.memory, self.log_probs, self.values)
        )
        extras = {name: array[chosen] for name, array in self.extras.items()}
        return Choice(self.actions[chosen], memory, log_probs, values, extras)


class Opinion(NamedTuple):
    probabilities: np.ndarray  # float32 [n, space.choices]
    values: np.ndarray  # [n]: the critic's, or NaN.
    in_units: bool = True  # Whether those are in the game's units, and not scaled by an unknown.


class Player(ABC):
    """Networks, scripted bots, language models and humans alike."""

    name: str = "player"
    view: str = DEFAULT_VIEW
    memory_size: int = 0
    copyable: bool = False  # Whether it can be imitated: its view has the default's space.

    @abstractmethod
    def act(self, turn: Turn) -> Choice | np.ndarray | Sequence[int] | list[Future[Any]]:
        """Return an action for each row.

        A slow player returns a future for each row instead, and holds up only those matches.
        An exception ends the turn's matches as errors; a `SparringError` stops the whole job.
        """

    def probabilities(self, turn: Turn) -> np.ndarray | None:
        """Return the [n, space.choices] probabilities behind `act`, or None if unknown."""
        return None

    def opinion(self, turn: Turn) -> Opinion | None:
        """Return what an agent makes of a turn, and change nothing. Other players return None."""
        return None

    def restrict_legal(self, space: Space, legal: np.ndarray) -> np.ndarray:
        """Return a legal mask without the actions that this player may never take."""
        return legal

    def check(self, game: Game, seat: int) -> None:
        """Raise an `InputError` if this player cannot take `seat`."""
        if self.view not in game.views:
            raise InputError(f"{self.name} cannot play {game.name}; choose another player.")

    def members(self) -> Sequence[tuple[float, "Player"]]:
        """Return the weighted players of which one is drawn for each match. A mix has several."""
        return [(1.0, self)]

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        """End a match in which `Turn.notes` was used, and return plain data about it."""
        return {}


class RowPlayer(Player):
    """A player that decides one row at a time. An exception costs only that row's match."""

    @abstractmethod
    def choose(self, turn: Turn, row: int) -> int | Sequence[int] | np.ndarray:
        """Return the action for one row of the turn."""

    def act(self, turn: Turn) -> np.ndarray:
        return row_by_row(self, turn, describe)


def row_by_row(
    player: RowPlayer, turn: Turn, explain: Callable[[BaseException], str]
) -> np.ndarray:
    """Ask for each row with a new time limit. `explain` puts a row's exception into words."""
    actions = np.zeros((len(turn), len(turn.space.actions)), np.int64)
    for row in range(len(turn)):
        deadline.renew()
        try:
            actions[row] = as_actions(retried(player.choose, turn, row), 1, turn.space)[0]
        except SparringError:
            raise
        except Forfeit as forfeit:
            turn.fail(row, str(forfeit))
            turn.forfeits.add(row)
        except (Exception, SystemExit) as error:
            turn.fail(row, explain(error))
    return actions


def retried(decide: Callable[..., Any], *arguments: Any) -> Any:
    """Ask a player again after a transient fault.

    The decision is repeated and not the match, so a player cannot escape a loss by failing.
    """
    for _ in range(ATTEMPTS - 1):
        try:
            return decide(*arguments)
        except TRANSIENT:
            continue
    return decide(*arguments)


def is_async(answer: Any) -> bool:
    """Return whether a player's answer is a future for each row, rather than its actions."""
    return isinstance(answer, list) and bool(answer) and isinstance(answer[0], Future)


def as_choice(answer: Any, rows: int, space: Space) -> Choice:
    """Return a player's answer as a `Choice` whose actions are int64 [rows, parts]."""
    choice = answer if isinstance(answer, Choice) else Choice(answer)
    choice.actions = as_actions(choice.actions, rows, space)
    return choice


def as_actions(answer: Any, rows: int, space: Space) -> np.ndarray:
    """Return a player's answer as int64 [rows, parts], or raise if it is anything else."""
    actions, parts = np.asarray(answer), len(space.actions)
    if actions.dtype.kind not in "iub" or actions.size != rows * parts:
        raise TypeError(
            f"expected {rows} action(s) of {parts} whole number(s), but got {repr(answer)[:80]}"
        )
    return np.ascontiguousarray(actions, np.int64).reshape(rows, parts)
