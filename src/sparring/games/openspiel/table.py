"""Matches played on OpenSpiel's own states."""

from abc import abstractmethod
from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.game import OVER, RUNNING, Deals, Table
from sparring.core.seeds import uniform
from sparring.games.openspiel.engine import CHANCE, NO_MOVE, SIMULTANEOUS, TERMINAL, State
from sparring.support.errors import describe

if TYPE_CHECKING:
    from sparring.games.openspiel.game import OpenSpielGame


class OpenSpielTable(Table):
    """What the two kinds of table share.

    The match's k-th chance event takes draw k of the deal's seed, whatever was played before it.
    So two matches on one deal get the same cards.
    """

    saved_arrays: tuple[str, ...] = ("seeds", "draws", "moves")

    def __init__(self, game: "OpenSpielGame", slots: int) -> None:
        super().__init__(game, slots)
        self.engine = game.engine
        self.seeds = np.zeros(slots, np.uint64)
        self.draws = np.zeros(slots, np.int64)
        self.moves = np.zeros((slots, game.seats), np.int64)  # Held back until all seats have one.

    @abstractmethod
    def state(self, slot: int) -> State:
        """Return the slot's OpenSpiel state, hidden cards and all. It must not be changed."""

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        self.moves[slots, seat] = actions[:, 0]

    def text(self, seat: int, slot: int) -> str:
        return self.engine.describe(self.state(slot), seat)

    def action_names(self, seat: int, slot: int) -> tuple[str, ...]:
        state, names = self.state(slot), list(map(str, range(self.engine.actions)))
        for action in state.legal_actions(seat):
            names[action] = state.action_to_string(seat, action)
        return tuple(names)

    def transcript(self, slot: int) -> str:
        lines = []
        for state, moves in self.engine.replay(self.state(slot).history(), int(self.seeds[slot])):
            mover = state.current_player()
            for seat, move in enumerate(moves, 0 if mover == SIMULTANEOUS else mover):
                if move != NO_MOVE:
                    who = "chance" if seat == CHANCE else f"player {seat}"
                    lines.append(f"{who}: {state.action_to_string(seat, move)}")
        return "\n".join([*lines, "", str(state)])

    def save(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name).copy() for name in self.saved_arrays}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name in self.saved_arrays:
            getattr(self, name)[...] = state[name]


class StateTable(OpenSpielTable):
    """Any game, at a few calls into OpenSpiel for each decision."""

    def __init__(self, game: "OpenSpielGame", slots: int) -> None:
        super().__init__(game, slots)
        self._states: list[State] = [None] * slots

    @classmethod
    def determinised(
        cls, game: "OpenSpielGame", states: list[State], seat: int, keys: np.ndarray
    ) -> "StateTable":
        """Return a table that goes on from these states, in which only `seat` has yet to move."""
        table = cls(game, len(states))
        table._states, table.status[:], table.seeds[:] = states, RUNNING, keys
        table._play(np.arange(len(states)), [None] * len(states))
        table.draws[:] = 1  # Draw 0 is the other seat's move.
        for slot, other in np.argwhere(table.waiting).tolist():
            if other != seat:
                legal = states[slot].legal_actions(other)
                table.moves[slot, other] = legal[int(uniform(table.seeds[slot], 0) * len(legal))]
                table.waiting[slot, other] = False
        return table

    def state(self, slot: int) -> State:
        return self._states[slot]

    def start(self, deals: Deals) -> None:
        self.seeds[deals.slots], self.draws[deals.slots] = deals.seeds, 0
        for slot, seed in zip(deals.slots.tolist(), deals.seeds.tolist(), strict=True):
            self._states[slot] = self.engine.begin(seed)
        self._play(deals.slots, [None] * len(deals.slots))

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return self.engine.observe([self._states[slot] for slot in slots.tolist()], seat)

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        actions = [self._states[slot].legal_actions(seat) for slot in slots.tolist()]
        rows = np.repeat(np.arange(len(slots)), list(map(len, actions)))
        mask = np.zeros((len(slots), self.engine.actions), np.bool_)
        mask[rows, np.fromiter(chain.from_iterable(actions), np.int64, len(rows))] = True
        return mask

    def advance(self) -> None:
        slots = ((self.status == RUNNING) & ~self.waiting.any(axis=1)).nonzero()[0]
        if len(slots):
            self._play(slots, self.moves[slots].tolist())

    def save(self) -> dict[str, np.ndarray]:
        histories: list[Any] = [[] if state is None else state.history() for state in self._states]
        return super().save() | {
            "lengths": np.array(list(map(len, histories)), np.int64),
            "histories": np.fromiter(chain.from_iterable(histories), np.int64),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        super().restore(state)
        ends = np.cumsum(state["lengths"])[:-1]
        for slot, history in enumerate(np.split(state["histories"], ends)):
            self._states[slot] = self.engine.state_after(history.tolist(), int(self.seeds[slot]))

    def _play(self, slots: np.ndarray, moves: list[list[int]] | list[None]) -> None:
        """Make each slot's moves, if it has any, and then chance's."""
        movers, returns, failures = [], [], {}
        for slot, move in zip(slots.tolist(), moves, strict=True):
            state = self._states[slot]
            try:
                if move is not None:
                    mover = state.current_player()
                    if mover == SIMULTANEOUS:
                        state.apply_actions(move)
                    else:
                        state.apply_action(move[mover])
                while (mover := state.current_player()) == CHANCE:
                    state.apply_action(self._draw(slot, state))
                returns.append(state.returns())
                movers.append(mover)
            except Exception as error:
                failures[slot] = f"OpenSpiel failed: {describe(error)}"
                returns.append(self.returns[slot])
                movers.append(TERMINAL)
        to_move = np.array(movers)
        self.returns[slots], self.moves[slots] = returns, NO_MOVE
        self.waiting[slots] = to_move[:, None] == np.arange(self.game.seats)
        if self.engine.simultaneous:
            for slot in slots[to_move == SIMULTANEOUS].tolist():
                choices = map(self._states[slot].legal_actions, range(self.game.seats))
                self.waiting[slot] = list(map(bool, choices))
        if len(ended := slots[to_move == TERMINAL]):
            self.status[ended] = OVER
            self.outcomes[ended] = self.engine.outcomes(self.returns[ended])
        for slot, reason in failures.items():
            self.fail(slot, reason)

    def _draw(self, slot: int, state: State) -> int:
        left = uniform(self.seeds[slot], self.draws[slot])
        self.draws[slot] += 1
        for outcome, probability in state.chance_outcomes():  # noqa: B007
            left -= probability
            if left < 0:
                break
        return outcome
