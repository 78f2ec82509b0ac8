"""One seat's own decisions, with the rewards between them summed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sparring.core import log_rows
from sparring.core.game import OVER, RUNNING, TIME_LIMIT, Space, Table
from sparring.core.player import Choice, Player, Turn
from sparring.support.errors import InputError

Columns = dict[str, np.ndarray]
# A further column to record, such as the game's facts: (table, seat, slots) -> [n, ...].
Extra = Callable[[Table, int, np.ndarray], np.ndarray]
# Columns for rewards: the seat's action before each state, or -1, and the game's details as JSON.
LAST_ACTIONS, DETAILS = "last_actions", "details"
LARGEST_REWARD = 1e9  # Its square still fits a float32.
_ALL_RUNNING = np.full(2**16, RUNNING, np.int8)  # Slicing this is quicker than filling an array.
_LOG_COLUMNS = ("slots", "status", "totals")  # Used by the recorder, and in no trajectory.
_STEP_COLUMNS = {"observations", "legal", "memory", "actions", "log_probs", "values", "matches"}


@dataclass(frozen=True)
class Trajectory:
    """Concatenated sequences of decisions. A sequence never crosses the end of a match.

    `steps` has a row for each decision and `tails` a row for each sequence: the state that
    follows its last decision. Both have the columns `observations`, `legal`, `memory` (before
    the decision), `actions`, `log_probs`, `values` and `matches` (a number that identifies the
    match), and the extras of the recorder and of the player's choices.

    A terminal tail has the value 0, and only its `matches` and the recorder's extras are
    valid. Any other tail, at a time limit or where the match goes on in the next trajectory,
    is bootstrapped from. Its `legal` is all False if the legal actions there are unknown.
    """

    space: Space
    steps: Columns
    rewards: np.ndarray  # float32 [N]: all that the seat earned until its next decision.
    tails: Columns
    lengths: np.ndarray  # int64 [S]
    terminal: np.ndarray  # bool [S]
    choice_extras: frozenset[str] = frozenset()  # The columns from `Choice.extras`: 0 in tails.

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def last(self) -> np.ndarray:
        """The index of each sequence's last step."""
        return np.cumsum(self.lengths) - 1

    def following(self, column: str) -> np.ndarray:
        """Return a column's values in the state after each step."""
        values = np.roll(self.steps[column], -1, axis=0)
        values[self.last] = self.tails[column]
        return values

    def first(self, count: int) -> "Trajectory":
        """Return the first `count` steps, at least one."""
        if count >= len(self):
            return self
        whole = int(np.searchsorted(self.last, count))
        tails = _rows(self.tails, np.arange(whole))
        lengths, terminal = self.lengths[:whole], self.terminal[:whole]
        if rest := count - lengths.sum():
            tails = _stack([tails, _rows(self.steps, np.array([count]), self.choice_extras)])
            lengths, terminal = np.append(lengths, rest), np.append(terminal, False)
        steps = _rows(self.steps, np.arange(count))
        rewards = self.rewards[:count]
        return Trajectory(self.space, steps, rewards, tails, lengths, terminal, self.choice_extras)

    @staticmethod
    def join(parts: Sequence["Trajectory"]) -> "Trajectory":
        """Return trajectories of one space as one."""
        if len(parts) == 1:
            return parts[0]
        return Trajectory(
            parts[0].space,
            _stack([part.steps for part in parts]),
            np.concatenate([part.rewards for part in parts]),
            _stack([part.tails for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.terminal for part in parts]),
            frozenset().union(*(part.choice_extras for part in parts)),
        )


def bootstrapped(
    rewards: np.ndarray,
    lengths: np.ndarray,
    tail_values: np.ndarray | float,
    discount: np.ndarray | float,
) -> Columns:
    """Return `rewards` and `discounts` that let `sparring.returns` treat all sequences as one.

    Each sequence's bootstrap value is folded into its last reward, whose discount becomes 0.
    """
    last, rewards = np.cumsum(lengths) - 1, rewards.copy()
    discounts = np.full(len(rewards), discount, rewards.dtype)
    rewards[last] += discounts[last] * tail_values
    discounts[last] = 0
    return {"rewards": rewards, "discounts": discounts}


class Recorder:
    """Logs the decisions of one player in one seat, and cuts the log into trajectories.

    A decision is complete once the seat's next one, or the end of the match, is known. So the
    latest decision of each running match stays in the log, and begins the next trajectory.
    """

    def __init__(self, space: Space, extras: Mapping[str, Extra] | None = None) -> None:
        self.space = space
        self.extras = dict(extras or {})
        self.complete = 0  # The number of steps that `take` would give, errors aside.
        self._log: list[Columns] = []

    def decide(self, turn: Turn, choice: Choice, matches: np.ndarray, firsts: int) -> None:
        """Log a turn, of which `firsts` rows are their seat's first decision of the match."""
        self._append(turn, choice, matches, _ALL_RUNNING[: len(turn.slots)])
        self.complete += len(turn) - firsts

    def end(
        self,
        table: Table,
        seat: int,
        player: Player,
        slots: np.ndarray,
        matches: np.ndarray,
        memory: np.ndarray,
    ) -> None:
        """Log the end of matches in which this player has made a decision."""
        status, count, space = table.status[slots], len(slots), self.space
        observations = np.zeros((count, space.size), np.float32)
        legal = np.ones((count, space.choices), np.bool_)
        if (cut := status == TIME_LIMIT).any():
            observations[cut] = table.observe(seat, player.view, slots[cut])
            legal[cut] = self._legal_at_limit(table, seat, player, slots[cut])
        keys = np.zeros(count, np.uint64)
        turn = Turn(table, seat, player.view, space, slots, keys, legal, memory, seen=observations)
        self._append(turn, Choice(np.zeros((count, len(space.actions)), np.int64)), matches, status)
        self.complete += count

    def take(self) -> Trajectory | None:
        """Remove and return the complete decisions."""
        if not self._log:
            return None
        parts = [{**part} for part in self._log]
        seen = [part.pop("observations") for part in parts]
        log = _stack(parts)
        slots, status, totals = (log[name] for name in _LOG_COLUMNS)
        steps, following, last, kept = log_rows.sequences(slots, status)
        tails = following[last]
        if LAST_ACTIONS in self.extras:
            before, after = log_rows.successions(slots, log["matches"])
            log[LAST_ACTIONS][after] = log["actions"][before]
        # Observations are most of the log, so each is copied only once, to its place.
        observations, places = _gathered(seen, steps)
        self._log = [_rows(log, kept) | {"observations": observations[places[kept]]}]
        self.complete = 0
        if not len(steps):
            return None
        log = {name: values for name, values in log.items() if name not in _LOG_COLUMNS}
        choice_extras = frozenset(log.keys() - _STEP_COLUMNS - self.extras.keys())
        return Trajectory(
            self.space,
            {"observations": observations[: len(steps)]} | _rows(log, steps),
            (totals.take(following) - totals.take(steps)).astype(np.float32),
            {"observations": observations[places[tails]]} | _rows(log, tails, choice_extras),
            np.diff(last, prepend=-1),
            status[tails] == OVER,
            choice_extras,
        )

    def save(self) -> Columns:
        """Return the decisions that the last `take` left in the log."""
        return _stack(self._log) if self._log else {}

    def restore(self, state: Columns) -> None:
        self._log = [dict(state)] if state else []

    def _legal_at_limit(
        self, table: Table, seat: int, player: Player, slots: np.ndarray
    ) -> np.ndarray:
        """Return what the player could have chosen next, and all False where that is unknown."""
        legal, waiting = np.zeros((len(slots), self.space.choices), np.bool_), table.waiting[slots]
        to_move = waiting[:, seat] | ~waiting.any(axis=1)
        if to_move.any():
            given = table.legal(seat, player.view, slots[to_move])
            legal[to_move] = player.restrict_legal(self.space, given)
        return legal & self.space.playable(legal)[:, None]

    def _append(self, turn: Turn, choice: Choice, matches: np.ndarray, status: np.ndarray) -> None:
        actions, log_probs, values = choice.actions, choice.log_probs, choice.values
        columns = {
            "slots": turn.slots.astype(np.uint16),
            "status": status,
            "totals": turn.table.returns[:, turn.seat].take(turn.slots),
            "observations": turn.observations,
            "legal": turn.legal,
            "memory": turn.memory,
            "actions": actions,
            "log_probs": np.zeros(actions.shape, np.float32) if log_probs is None else log_probs,
            "values": np.zeros(len(actions), np.float32) if values is None else values,
            "matches": matches,
        }
        for name, extra in self.extras.items():
            columns[name] = extra(turn.table, turn.seat, turn.slots)
        for name, array in choice.extras.items():
            if name in columns:
                raise InputError(
                    f"A player's Choice has the extra {name!r}, which is already a recorded "
                    f"column. Give the extra another name."
                )
            columns[name] = array
        self._log.append(columns)


def no_actions(table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
    """The extra `LAST_ACTIONS`. A recorder fills it in from its own log."""
    return np.full((len(slots), len(table.game.space(seat).actions)), -1, np.int64)


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `values[rows]`, faster. NumPy would visit each row even of an array of no columns."""
    if not values.size:
        return np.empty((len(rows), *values.shape[1:]), values.dtype)
    return values.take(rows, axis=0)


def _gathered(parts: Sequence[np.ndarray], first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the parts' rows as one array that begins with `first`, and each row's place in it."""
    places, start = log_rows.places(first, sum(map(len, parts))), 0
    gathered = np.empty((len(places), parts[0].shape[1]), np.float32)
    for part in parts:
        log_rows.scatter(np.ascontiguousarray(part, np.float32), places[start:], gathered)
        start += len(part)
    return gathered, places


def _stack(parts: Sequence[Columns]) -> Columns:
    """Concatenate the parts. One that lacks a column has zeros there."""
    examples: Columns = {}
    for part in parts:
        examples |= part
    stacked = {}
    for name, example in examples.items():
        arrays = [part[name] if name in part else _zeros(part, example) for part in parts]
        try:
            stacked[name] = np.concatenate(arrays)
        except ValueError:
            shapes = " and ".join(sorted({str(array.shape[1:]) for array in arrays}))
            raise InputError(
                f"The recorded column {name!r} has rows of the shapes {shapes}. "
                f"Give every row of it one shape."
            ) from None
    return stacked


def _zeros(part: Columns, example: np.ndarray) -> np.ndarray:
    return np.zeros((len(part["actions"]), *example.shape[1:]), example.dtype)


def _rows(columns: Columns, rows: np.ndarray, zeroed: Iterable[str] = ()) -> Columns:
    taken = {name: take_rows(values, rows) for name, values in columns.items()}
    for name in zeroed:
        taken[name][...] = 0
    return taken
