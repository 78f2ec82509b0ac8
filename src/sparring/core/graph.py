"""Every position of a small game, listed once however many histories lead to it."""

import hashlib
import itertools
import random
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from sparring.core.abilities import NotExact
from sparring.core.game import DEFAULT_VIEW, Game, Table

ROOT, END = 0, 1  # The nodes before every match, and after it.
_BATCH = 1024  # Positions.
_SMALL = 5_000  # Edges. A game that has more is measured before the rest is listed.
_DEPTH = 100  # Of the random matches that measure it.

Move = tuple[int, ...]  # An action for each seat that is to move.


class Position(NamedTuple):
    key: Hashable  # Equal for positions that have the same future.
    movers: tuple[int, ...]
    state: Any


class Branch(NamedTuple):
    """One way for chance to fall."""

    probability: float
    rewards: Sequence[float]
    position: Position | None  # None where the match is over.


Branches = list[Branch]


class Explorer(Protocol):
    """Gives all that can follow a position, or raises `NotExact`."""

    limit: int  # The most edges that it can list in a minute or so.

    def starts(self) -> Branches: ...

    def follow(self, positions: Sequence[Position], moves: Sequence[Move]) -> Iterable[Branches]:
        """Give the branches after each position's move."""

    def table_at(self, seat: int, positions: Sequence[Position]) -> Table:
        """Return a table with a match at each of these positions, in which `seat` is to move."""


class Explorable(Protocol):
    """A game that can enumerate its own chance."""

    def explorer(self) -> Explorer: ...


@dataclass(frozen=True)
class Graph:
    """A node is a decision or chance. Its edges lie side by side, ordered as in `Histories`."""

    positions: list[Any]  # By node: its `Position`, or None for chance and the end.
    first: np.ndarray  # int64 [nodes]: the first edge.
    count: np.ndarray  # int64 [nodes]
    obs_ids: np.ndarray  # int64 [nodes, seats]: a row of `legal`; -1 if not to move.
    legal: np.ndarray  # bool [distinct observations, actions]
    targets: np.ndarray  # int64 [edges]
    chance: np.ndarray  # float64 [edges]: the probability of an edge of chance, or else 1.
    rewards: np.ndarray  # float64 [edges, seats]

    @property
    def is_observed(self) -> bool:
        """Whether a seat's observation always tells it the position."""
        return len(self.legal) == np.count_nonzero(self.obs_ids >= 0)


def explore(game: Game, explorer: Explorer) -> Graph:
    """Return the game's graph, or raise `NotExact` if it has too many edges."""
    return _Walk(game, explorer).graph()


class _Walk:
    """A breadth-first search."""

    def __init__(self, game: Game, explorer: Explorer) -> None:
        self.game, self.explorer, self.unpaid = game, explorer, (0.0,) * game.seats
        self.positions: list[Any] = [None, None]
        self.nodes: dict[Hashable, int] = {}
        self.waiting: list[int] = []  # Nodes that are yet to get their edges.
        self.spans: list[tuple[int, int, int]] = []  # A node, its first edge, and how many.
        self.targets: list[int] = []
        self.chance: list[float] = []
        self.rewards: list[Sequence[float]] = []
        self.sights: list[tuple[int, int, int]] = []  # A node, a seat, and its observation's id.
        self.seen: dict[tuple[int, bytes, bytes], int] = {}

    def graph(self) -> Graph:
        starts, done, measured = self.explorer.starts(), 0, False
        self._link(ROOT, [self._edge(branch) for branch in starts])
        while nodes := self.waiting[done : done + _BATCH]:
            if len(self.targets) > _SMALL and not measured:
                self._refuse_if_vast(starts)
                measured = True
            self._expand(nodes)
            done += len(nodes)
        first, count = np.zeros((2, len(self.positions)), np.int64)
        sources, *spans = np.array(self.spans, np.int64).T
        first[sources], count[sources] = spans
        obs_ids = np.full((len(self.positions), self.game.seats), -1)
        deciding, seats, ids = np.array(self.sights, np.int64).reshape(-1, 3).T
        obs_ids[deciding, seats] = ids
        width = max(self.game.space(seat).choices for seat in range(self.game.seats))
        masks = b"".join(mask.ljust(width, b"\0") for *_, mask in self.seen)
        legal = np.frombuffer(masks, np.bool_).reshape(-1, width)
        edges = np.array(self.targets, np.int64), np.array(self.chance), np.array(self.rewards)
        return Graph(self.positions, first, count, obs_ids, legal, *edges)

    def _expand(self, nodes: list[int]) -> None:
        positions = [self.positions[node] for node in nodes]
        moves = self._moves(positions, nodes)
        parents = [position for position, own in zip(positions, moves, strict=True) for _ in own]
        outcomes = iter(self.explorer.follow(parents, [move for own in moves for move in own]))
        for node, own in zip(nodes, moves, strict=True):
            self._link(node, [self._after(next(outcomes)) for _ in own])

    def _moves(self, positions: list[Position], nodes: list[int] | None = None) -> list[list[Move]]:
        """Return the legal moves in each position. Given their nodes, note what the seats see."""
        choices: list[list[list[int]]] = [[] for _ in positions]
        for seat in range(self.game.seats):
            if not (rows := [i for i, position in enumerate(positions) if seat in position.movers]):
                continue
            table = self.explorer.table_at(seat, [positions[row] for row in rows])
            legal = table.legal(seat, DEFAULT_VIEW, slots := np.arange(len(rows)))
            for row, mask in zip(rows, legal, strict=True):
                choices[row].append(mask.nonzero()[0].tolist())
            if nodes:
                observations = table.observe(seat, DEFAULT_VIEW, slots)
                for row, seen, mask in zip(rows, observations, legal, strict=True):
                    key = seat, hashlib.blake2b(seen.tobytes(), digest_size=16).digest()
                    obs_id = self.seen.setdefault((*key, mask.tobytes()), len(self.seen))
                    self.sights.append((nodes[row], seat, obs_id))
        return [list(itertools.product(*own)) for own in choices]

    def _after(self, branches: Branches) -> tuple[int, float, Sequence[float]]:
        """Return the edge of a move. If chance follows it, the edge leads to a new node."""
        if len(branches) == 1:
            return self._edge(branches[0])
        self.positions.append(None)
        node = len(self.positions) - 1
        self._link(node, [self._edge(branch) for branch in branches])
        return node, 1.0, self.unpaid

    def _edge(self, branch: Branch) -> tuple[int, float, Sequence[float]]:
        if (position := branch.position) is None:
            return END, branch.probability, branch.rewards
        node = self.nodes.setdefault(position.key, len(self.positions))
        if node == len(self.positions):
            self.positions.append(position)
            self.waiting.append(node)
        return node, branch.probability, branch.rewards

    def _link(self, node: int, edges: list[tuple[int, float, Sequence[float]]]) -> None:
        self.spans.append((node, len(self.targets), len(edges)))
        for target, probability, rewards in edges:
            self.targets.append(target)
            self.chance.append(probability)
            self.rewards.append(rewards)
        if len(self.targets) > self.explorer.limit:
            raise too_large(self.game, self.explorer.limit)

    def _refuse_if_vast(self, starts: Branches) -> None:
        """Play random matches side by side. Where they hardly ever meet, positions are many.

        Among N positions, a pair of matches meets with a probability of at least 1 / N.
        """
        source, limit, tried = random.Random(0), self.explorer.limit, 0
        branches = source.choices(starts, k=int((12 * limit) ** 0.5))
        for _ in range(_DEPTH):
            groups: dict[Hashable, list[Position]] = {}
            for position in filter(None, (branch.position for branch in branches)):
                groups.setdefault(position.key, []).append(position)
            sizes = [len(group) for group in groups.values()]
            pairs, met = sum(sizes) * (sum(sizes) - 1) / 2, sum(n * (n - 1) / 2 for n in sizes)
            positions = [group[0] for group in groups.values()]
            moves = self._moves(positions)
            # The margin on `met` is for luck, so that a game within the limit is not refused.
            if groups and pairs / (2 * met + 10) * sum(map(len, moves)) / len(moves) > limit:
                raise too_large(self.game, limit)
            tries: dict[tuple[int, Move], int] = {}
            for row, own in enumerate(moves):
                for move in source.choices(own, k=sizes[row]):
                    tries[row, move] = tries.get((row, move), 0) + 1
            outcomes = self.explorer.follow([positions[r] for r, _ in tries], [m for _, m in tries])
            branches = []
            for outcome, count in zip(outcomes, tries.values(), strict=True):
                branches += source.choices(outcome, k=count)
                if (tried := tried + len(outcome)) > limit:
                    return


def too_large(game: Game, limit: int) -> NotExact:
    return NotExact(f"{game.name} has too many histories to list (over {limit:,} distinct moves)")
