"""Gumbel AlphaZero's search (Danihelka et al., 2022), for turns with no chance and no secrets.

The root samples its candidates by Gumbel noise and halves them in stages. Below it, visits follow
the improved policy. Wins, draws and losses that the tree proves replace the network's values, as
in MCTS-Solver (Winands et al., 2008). Each simulation adds one leaf to every match's tree, and
all those leaves go through the network together.
"""

import numpy as np

from sparring.core.game import DEFAULT_VIEW, RUNNING, Table
from sparring.core.player import NOT_FINITE, Turn
from sparring.players.search import tree_kernels as kernels
from sparring.players.search.guide import Found, Guide, advance, raise_failures

_MAX_NODES = 2**19  # Of the trees that are searched at once.
_MAX_OBJECTS = 2**15  # The same, where each node's state is a Python object of unknown size.


class TreeSearch:
    def __init__(self, guide: Guide, simulations: int, total: float) -> None:
        self.guide, self.simulations, self.total = guide, simulations, total

    def run(self, turn: Turn) -> Found:
        known = self.guide.model.knowledge(turn.table, turn.seat, turn.slots)
        noise = kernels.gumbel(turn.keys, turn.space.choices) * (not self.guide.agent.greedy)
        nodes = _MAX_OBJECTS if known.dtype == object else _MAX_NODES
        size = max(1, nodes // (self.simulations + 1) // -(-turn.space.choices // 32))
        parts = [
            _Trees(self, turn.seat, known[first : first + size]).search(noise[first : first + size])
            for first in range(0, len(turn), size)
        ]
        return Found(*map(np.concatenate, zip(*parts, strict=True)))


class _Trees:
    """A tree for each match. Every node keeps the forward model's knowledge of its state."""

    def __init__(self, search: TreeSearch, seat: int, known: np.ndarray) -> None:
        self.guide, self.model, self.total = search.guide, search.guide.model, search.total
        self.seat, self.count, self.simulations = seat, len(known), search.simulations
        self.seats = range(len(self.guide.networks))
        self.scales = np.array([self.guide.scale(each) for each in self.seats])
        self.nodes = np.zeros(self.count * (self.simulations + 1), kernels.NODE)
        self.edges, self.used_edges = np.zeros(8 * len(self.nodes), kernels.EDGE), 0
        self.states = np.empty((len(self.nodes), *known.shape[1:]), known.dtype)
        self.states[: self.count], self.keys = known, np.zeros(self.count, np.uint64)

    def search(self, noise: np.ndarray) -> Found:
        nodes, used = self.nodes, self.count
        table = self.model.determinise(self.seat, self.states[:used], self.keys)
        earned = table.returns[:, self.seat].copy()
        self._evaluate(table, np.arange(used))
        for simulation in range(self.simulations):
            progress = simulation / self.simulations
            steps = kernels.select(nodes, self.edges, used, noise, self.scales, progress)
            if not len(steps):
                break
            for seat in self.seats:
                if len(rows := (steps[:, 1] == seat).nonzero()[0]):
                    own = steps.take(rows, axis=0)
                    self._evaluate(self._after(seat, own[:, 0], own[:, 2:].copy()), used + rows)
            kernels.back_up(nodes, self.edges, self.count, used, used + len(steps))
            used += len(steps)
        actions, policies, values, viable = kernels.conclude(
            nodes, self.edges, noise, self.scales[self.seat]
        )
        return Found(actions, policies, values - earned, viable)

    def _after(self, seat: int, parents: np.ndarray, actions: np.ndarray) -> Table:
        known = self.states.take(parents, axis=0)
        table = self.model.determinise(seat, known, self.keys[: len(known)])
        table.waiting[:] = False
        table.act(seat, DEFAULT_VIEW, np.arange(len(known)), actions)
        advance(table)
        return table

    def _evaluate(self, table: Table, leaves: np.ndarray) -> None:
        """Fill in the leaves from a table that has a match at each."""
        kernels.settle(self.nodes, leaves, table.status, table.returns, table.outcomes)
        running = table.status == RUNNING
        for seat in self.seats:
            if not len(slots := (table.waiting[:, seat] & running).nonzero()[0]):
                continue
            legal, outputs = self.guide.outputs(table, seat, slots)
            raise_failures(table)
            if not np.isfinite(outputs).all():
                raise ArithmeticError(NOT_FINITE)
            if self.used_edges + legal.size > len(self.edges):
                more = np.zeros(len(self.edges) + legal.size, kernels.EDGE)
                self.edges = np.concatenate([self.edges, more])
            own = leaves.take(slots)
            self.states[own] = self.model.knowledge(table, seat, slots)
            found = (legal, outputs, table.returns[:, seat].take(slots), self.scales[seat])
            self.used_edges = kernels.expand(
                self.nodes, self.edges, self.used_edges, own, seat, *found, self.total
            )
        table.close()
