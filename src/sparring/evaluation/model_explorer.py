"""Listing a game's positions through its forward model, where that is deterministic."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from sparring.core.abilities import NotExact, forward_model, is_deterministic
from sparring.core.arena import Arena
from sparring.core.game import DEFAULT_VIEW, ERROR, RUNNING, Game, Table
from sparring.core.graph import Branch, Branches, Move, Position
from sparring.core.player import Turn
from sparring.core.results import FixedSchedule, Matches
from sparring.games.adapters.simple.states import frozen
from sparring.players.scripted import RandomPlayer
from sparring.support.errors import Failure, InputError
from sparring.support.user_calls import call

_FEW_DEALS, _DEALS = 4, 4096  # That must all begin alike.


class ModelExplorer:
    limit = 2_000_000

    def __init__(self, game: Game) -> None:
        self.game = game
        # A model may take minutes to compile, so deals that plainly differ are refused first.
        self._start(_FEW_DEALS, lambda turn: [_position(turn.seat, x) for x in turn.observations])
        try:
            self.model = forward_model(game)
        except InputError as error:
            raise self._refusal() from error
        if not is_deterministic(self.model) or len(game.space(0).actions) > 1:
            raise self._refusal()

    def starts(self) -> Branches:
        return [self._start(_DEALS, lambda x: self._positions(x.table, x.seat, x.slots))]

    def follow(self, positions: Sequence[Position], moves: Sequence[Move]) -> Iterator[Branches]:
        following: list[Position | None] = [None] * len(positions)
        rewards = np.zeros((len(positions), self.game.seats))
        for seat in range(self.game.seats):
            if not (rows := [row for row, own in enumerate(positions) if seat in own.movers]):
                continue
            table = self.table_at(seat, [positions[row] for row in rows])
            before = table.returns.copy()
            self._call(self._play, table, seat, np.array([moves[row] for row in rows]))
            rewards[rows] = table.returns - before
            for mover in range(self.game.seats):
                slots = np.flatnonzero(table.waiting[:, mover] & (table.status == RUNNING))
                for slot, own in zip(slots, self._positions(table, mover, slots), strict=True):
                    following[rows[slot]] = own
        for paid, position in zip(map(tuple, rewards.tolist()), following, strict=True):
            yield [Branch(1.0, paid, position)]

    def table_at(self, seat: int, positions: Sequence[Position]) -> Table:
        if not positions:
            return self.game.open(1)
        knowledge = np.concatenate([position.state for position in positions])
        keys = np.zeros(len(positions), np.uint64)
        table: Table = self._call(self.model.determinise, seat, knowledge, keys)
        return table

    def _play(self, table: Table, seat: int, actions: np.ndarray) -> None:
        table.waiting[:, seat] = False
        table.act(seat, DEFAULT_VIEW, np.arange(len(actions)), actions)
        table.advance()
        if (table.status == ERROR).any():
            reason = min(table.errors.values(), default="its table set the status ERROR")
            raise Failure(f"A match of {self.game.name} failed: {reason}")
        if (table.waiting[table.status == RUNNING].sum(axis=1) != 1).any():
            raise self._refusal()

    def _positions(self, table: Table, seat: int, slots: np.ndarray) -> list[Position]:
        known: Any = self._call(self.model.knowledge, table, seat, slots) if len(slots) else ()
        return [_position(seat, known[row : row + 1]) for row in range(len(slots))]

    def _start(self, deals: int, read: Callable[[Turn], list[Position]]) -> Branch:
        """Return the first decision, which must be the same in every deal."""
        turns: list[Branch] = []

        def note(turn: Turn, actions: np.ndarray) -> None:
            returns = map(tuple, turn.table.returns[turn.slots].tolist())
            turns.extend(Branch(1.0, *pair) for pair in zip(returns, read(turn), strict=True))

        numbers, lineups = np.arange(deals), np.zeros((deals, self.game.seats), np.int64)
        schedule = FixedSchedule([RandomPlayer()], Matches(numbers, numbers, lineups))
        slots = min(deals, self.game.slots)
        with Arena(self.game, schedule, seed=0, slots=slots, on_turn=note, max_steps=1) as arena:
            arena.play()
        distinct = {(turn.rewards, turn.position and turn.position.key) for turn in turns}
        if len(turns) != deals or len(distinct) > 1:
            raise self._refusal()
        return turns[0]

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return call(f"{self.game.name}'s forward model", 0, method, *arguments)

    def _refusal(self) -> NotExact:
        return NotExact(
            f"{self.game.name} does not list its histories, and has chance, hidden information or "
            f"simultaneous moves"
        )


def _position(seat: int, row: np.ndarray) -> Position:
    """`row` is an array with one row of knowledge."""
    key: Hashable = frozen(row) if row.dtype == object else row.tobytes()
    return Position((seat, key), (seat,), row)
