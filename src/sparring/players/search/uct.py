"""`bot:mcts`: UCT with random rollouts, for any game that has a forward model.

It is multiple-observer information-set MCTS (Cowling et al., 2012). Each simulation draws the
hidden information and the dice afresh, and each seat has a tree of its own, whose nodes are what it
has seen and done. With turns, no chance and nothing hidden, that is plain UCT.
"""

import numpy as np

from sparring.core import seeds
from sparring.core.abilities import forward_model
from sparring.core.game import DEFAULT_VIEW, RUNNING, Game, Table
from sparring.core.player import Player, Turn
from sparring.core.seeds import mix, uniform
from sparring.players.search.guide import MOST, advance
from sparring.support.compiled import jit
from sparring.support.errors import InputError
from sparring.support.names import Name

ABOUT = "Monte Carlo tree search with random rollouts; simulations= (default 1000)"
EXPLORATION = 1.0  # UCB1's constant, for returns that are scaled to lie between 0 and 1.
HORIZON = 500  # Steps after which a rollout counts what has been earned so far.
_AT_ONCE, _FEWEST_BATCHES = 16, 32  # Of one search's simulations.
_MAX_MATCHES, _MAX_EDGES = 256, 2**21  # Of the searches that run together.
# A search's edges are a hash table, by a key that stands for a node and an action.
EDGE = np.dtype(
    [
        ("key", np.uint64),
        ("total", np.float64),  # Of the returns of `finished` simulations.
        ("finished", np.int32),
        ("visits", np.int32),  # One that is not finished counts as a loss.
        ("offered", np.int32),  # Visits to its node at which it was legal.
    ],
    align=True,
)


class Uct(Player):
    def __init__(self, name: Name, game: Game) -> None:
        name.allow("simulations")
        self.simulations = name.integer("simulations", 1000, 2, MOST)
        self.name = str(Name("bot", "mcts", name.options))
        self.model, self.game = forward_model(game), game

    def check(self, game: Game, seat: int) -> None:
        if game.name != self.game.name:
            raise InputError(f"This {self.name} was made for {self.game.name}.")
        if any(len(game.space(each).actions) > 1 for each in range(game.seats)):
            raise InputError(
                f"{self.name} cannot play {game.name}, whose actions have several parts. "
                f"Choose another player."
            )

    def act(self, turn: Turn) -> np.ndarray:
        actions, open_ = turn.legal.argmax(axis=1), np.flatnonzero(turn.legal.sum(axis=1) > 1)
        known = self.model.knowledge(turn.table, turn.seat, turn.slots)
        size = max(1, min(_MAX_MATCHES, _MAX_EDGES // (4 * self.simulations)))
        for first in range(0, len(open_), size):
            rows = open_[first : first + size]
            actions[rows] = self._search(turn.seat, known[rows], turn.legal[rows], turn.keys[rows])
        return actions

    def _search(
        self, seat: int, known: np.ndarray, legal: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        trees = _Trees(len(known), self.game.seats, self.simulations)
        width = min(_AT_ONCE, max(1, self.simulations // _FEWEST_BATCHES))
        for first in range(0, self.simulations, width):
            numbers = np.arange(first, min(first + width, self.simulations))
            drawn = np.concatenate([seeds.keys(key, numbers) for key in keys.tolist()])
            matches = np.arange(len(known)).repeat(len(numbers))
            table = self.model.determinise(seat, known[matches], drawn)
            trees.simulate(table, seat, matches, legal[matches], drawn)
            table.close()
        return most_visited(trees.edges[seat], legal)


class _Trees:
    """Each seat's tree in each of several searches."""

    def __init__(self, count: int, seats: int, simulations: int) -> None:
        self.seats = range(seats)
        self.edges = np.zeros((seats, count, 2 * simulations), EDGE)
        self.lowest = np.full((seats, count), np.inf)  # Of the returns so far.
        self.highest = -self.lowest

    def simulate(
        self, table: Table, seat: int, matches: np.ndarray, allowed: np.ndarray, keys: np.ndarray
    ) -> None:
        """Play out the table's matches, and credit the edges that they took."""
        paths = np.ones((len(self.seats), len(keys)), np.uint64)  # 0 once a seat has left its tree.
        for other in {*self.seats} - {seat}:  # It may be choosing at the same time.
            pending = table.legal(other, DEFAULT_VIEW, np.arange(len(keys)))
            table.waiting[:, other] = pending.any(axis=1)
        taken = []
        for step in range(HORIZON):
            if not (running := table.status == RUNNING).any():
                break
            for each in self.seats:
                if not len(slots := (table.waiting[:, each] & running).nonzero()[0]):
                    continue
                if at_root := step == 0 and each == seat:
                    legal = allowed
                else:
                    legal = table.legal(each, DEFAULT_VIEW, slots)
                if not at_root and len(inside := slots[paths[each, slots] != 0]):
                    seen = np.ascontiguousarray(table.observe(each, DEFAULT_VIEW, inside))
                    extend(paths[each], inside, seen.view(np.uint32))
                own = self.edges[each], self.lowest[each], self.highest[each], paths[each]
                draw = 2**43 + 2 * step + each  # Apart from the model's own draws of these keys.
                actions, edges = select(*own, matches, keys, draw, slots, legal)
                taken.append((each, slots, edges))
                table.waiting[slots, each] = False
                table.act(each, DEFAULT_VIEW, slots, actions)
            advance(table)
        for each, slots, edges in taken:
            credit(self.edges[each], matches, slots, edges, table.returns[:, each].copy())
        for each in self.seats:
            np.minimum.at(self.lowest[each], matches, table.returns[:, each])
            np.maximum.at(self.highest[each], matches, table.returns[:, each])


@jit
def find(edges: np.ndarray, key: np.uint64) -> int:
    """Return where the edge with this key is, or else the free place where it would go."""
    at = np.int64(key % np.uint64(len(edges)))
    while edges[at].visits and edges[at].key != key:
        at = (at + 1) % len(edges)
    return int(at)


@jit
def extend(paths: np.ndarray, slots: np.ndarray, seen: np.ndarray) -> None:
    """Hash observations into the keys of the paths that led to them."""
    for row, slot in enumerate(slots):
        for bits in seen[row]:
            paths[slot] = mix(paths[slot], bits)


@jit
def select(
    trees: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    paths: np.ndarray,
    matches: np.ndarray,
    keys: np.ndarray,
    draw: int,
    slots: np.ndarray,
    legal: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return an action for each slot, and its edge: -1 in a rollout."""
    actions, chosen = np.zeros((len(slots), 1), np.int64), np.full(len(slots), -1)
    for row, slot in enumerate(slots):
        edges, path, key = trees[matches[slot]], paths[slot], mix(keys[slot], draw)
        low, spread = lowest[matches[slot]], highest[matches[slot]] - lowest[matches[slot]]
        best = -np.inf
        for action in range(legal.shape[1]):
            if not legal[row, action]:
                continue
            score = 1e3 + uniform(key, action)  # Untried actions come first, in a random order.
            edge = edges[find(edges, mix(path, action)) if path else 0]
            if path and edge.visits:
                edge.offered += 1
                won = (edge.total - edge.finished * low) / spread if spread > 0 else 0.0
                doubt = np.sqrt(np.log(edge.offered) / edge.visits)
                score = won / edge.visits + EXPLORATION * doubt + 1e-9 * score
            if score > best:
                actions[row, 0], best = action, score
        if path:
            path = mix(path, actions[row, 0])
            chosen[row] = find(edges, path)
            edge = edges[chosen[row]]
            paths[slot] = path if edge.visits else np.uint64(0)
            edge.key, edge.visits, edge.offered = path, edge.visits + 1, max(edge.offered, 1)
    return actions, chosen


@jit
def credit(
    trees: np.ndarray,
    matches: np.ndarray,
    slots: np.ndarray,
    edges: np.ndarray,
    returns: np.ndarray,
) -> None:
    for row, slot in enumerate(slots):
        if edges[row] >= 0:
            edge = trees[matches[slot], edges[row]]
            edge.total, edge.finished = edge.total + returns[slot], edge.finished + 1


@jit
def most_visited(trees: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """Return each root's most visited action. Of several, it is the one that earned most."""
    actions = np.zeros(len(legal), np.int64)
    for match in range(len(legal)):
        edges, best = trees[match], (0.0, -np.inf)
        for action in np.flatnonzero(legal[match]):
            edge = edges[find(edges, mix(np.uint64(1), action))]
            if edge.visits and (float(edge.visits), edge.total) > best:
                actions[match], best = action, (float(edge.visits), edge.total)
    return actions
