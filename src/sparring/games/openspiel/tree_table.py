"""Matches of a small game, played on its enumerated tree with no Python for each row."""

from typing import TYPE_CHECKING

import numpy as np

from sparring.core.game import OVER, RUNNING, Deals
from sparring.core.seeds import uniform
from sparring.core.tree import Tree
from sparring.games.openspiel.engine import State
from sparring.games.openspiel.table import OpenSpielTable
from sparring.games.openspiel.tree import state_at
from sparring.support.compiled import jit

if TYPE_CHECKING:
    from sparring.games.openspiel.game import OpenSpielGame

_NOT_STARTED = -1


class TreeTable(OpenSpielTable):
    """Plays the same matches as `StateTable`, draw for draw."""

    saved_arrays = (*OpenSpielTable.saved_arrays, "nodes")

    def __init__(self, game: "OpenSpielGame", slots: int, tree: Tree) -> None:
        super().__init__(game, slots)
        self.tree = tree
        self.nodes = np.zeros(slots, np.int64)
        self._ranks = tree.legal.cumsum(axis=1)  # An action's place among the legal ones, from 1.
        self._idle_views: dict[tuple[int, int], np.ndarray] = {}

    def state(self, slot: int) -> State:
        return state_at(self.engine, self.tree, int(self.nodes[slot]))

    def start(self, deals: Deals) -> None:
        self.seeds[deals.slots], self.draws[deals.slots] = deals.seeds, 0
        self.nodes[deals.slots] = _NOT_STARTED
        self.advance()

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        seen = _rows(self.tree.observations, self.tree.obs_ids, self.nodes, slots, seat)
        # The tree holds only what a seat sees when it is to move. A critic may ask at other times.
        for row in (self.tree.obs_ids[self.nodes[slots], seat] < 0).nonzero()[0].tolist():
            key = (int(self.nodes[slots[row]]), seat)
            if key not in self._idle_views:
                self._idle_views[key] = self.engine.observe([self.state(slots[row])], seat)[0]
            seen[row] = self._idle_views[key]
        return seen

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return _rows(self.tree.legal, self.tree.obs_ids, self.nodes, slots, seat)

    def advance(self) -> None:
        tree = self.tree
        _advance(
            (tree.first, tree.count, tree.chance, tree.returns, tree.outcomes, tree.obs_ids),
            self._ranks,
            (self.nodes, self.moves, self.seeds, self.draws),
            (self.status, self.waiting, self.returns, self.outcomes),
        )


@jit
def _rows(
    values: np.ndarray, obs_ids: np.ndarray, nodes: np.ndarray, slots: np.ndarray, seat: int
) -> np.ndarray:
    """Return each slot's row of `values`, or zeros where the seat is not to move."""
    out = np.empty((len(slots), values.shape[1]), values.dtype)
    for row in range(len(slots)):
        obs_id = obs_ids[nodes[slots[row]], seat]
        if obs_id < 0:
            out[row] = 0
            continue
        for column in range(values.shape[1]):
            out[row, column] = values[obs_id, column]
    return out


@jit
def _advance(
    tree: tuple[np.ndarray, ...],
    ranks: np.ndarray,
    own: tuple[np.ndarray, ...],
    table: tuple[np.ndarray, ...],
) -> None:
    first, count, chance, node_returns, node_outcomes, obs_ids = tree
    nodes, moves, seeds, draws = own
    status, waiting, returns, outcomes = table
    last = waiting.shape[1] - 1
    for slot in range(len(status)):
        if status[slot] != RUNNING or waiting[slot, 0] or waiting[slot, last]:
            continue
        node = nodes[slot]
        if node == _NOT_STARTED:
            node = 0
        else:
            branch = 0
            for seat in range(last + 1):
                obs_id = obs_ids[node, seat]
                if obs_id >= 0:
                    branch = branch * ranks[obs_id, -1] + ranks[obs_id, moves[slot, seat]] - 1
            node = first[node] + branch
        while count[node] and obs_ids[node, 0] < 0 and obs_ids[node, last] < 0:
            left = uniform(seeds[slot], draws[slot])
            draws[slot] += 1
            node, final = first[node], first[node] + count[node] - 1
            left -= chance[node]
            while left >= 0 and node < final:
                node += 1
                left -= chance[node]
        nodes[slot] = node
        for seat in range(last + 1):
            waiting[slot, seat] = obs_ids[node, seat] >= 0
            returns[slot, seat] = node_returns[node, seat]
            if not count[node]:
                status[slot], outcomes[slot, seat] = OVER, node_outcomes[node, seat]
