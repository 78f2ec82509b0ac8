"""Listing all that can follow a position of a `SimpleGame`, by trying each value of each draw."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from sparring.core.abilities import NotExact
from sparring.core.game import RUNNING, Table
from sparring.core.graph import Branch, Branches, Move, Position, too_large
from sparring.games.adapters.simple.match import MAX_STEPS, Match
from sparring.games.adapters.simple.scripted import Scripted
from sparring.games.adapters.simple.states import attributes
from sparring.games.adapters.simple.table import SimpleTable

if TYPE_CHECKING:
    from sparring.games.adapters.simple.game import AdaptedGame


class _Odometer(Scripted):
    """Goes through every sequence of picks, one for each time that a call is repeated."""

    def __init__(self, game: "AdaptedGame", limit: int) -> None:
        self.game, self.limit = game, limit
        self.left: list[list[int]] = []  # For each pick: the values to try, the present one last.
        self.depth, self.probability, self.ways = 0, 1.0, 1

    def pick(self, count: int, weights: Sequence[float] | None = None) -> int:
        options = [i for i, weight in enumerate(weights) if weight] if weights else None
        self.ways *= len(options) if options else count
        if self.ways > self.limit:
            raise too_large(self.game, self.limit)
        if self.depth == len(self.left):
            self.left.append(options or list(range(count)))
        value = self.left[self.depth][-1]
        self.depth += 1
        self.probability *= weights[value] / sum(weights) if weights else 1 / count
        return value

    def other(self, method: str) -> Any:
        raise NotExact(
            f"{self.game.name} draws by rng.{method}, and only integers, choice, permutation and "
            f"shuffle can be enumerated, as in rng.choice(2, p=[0.9, 0.1])"
        )

    def turn(self) -> bool:
        """Go on to the next sequence, and return whether there is one."""
        self.depth, self.probability, self.ways = 0, 1.0, 1
        while self.left and len(self.left[-1]) == 1:
            self.left.pop()
        if self.left:
            self.left[-1].pop()
        return bool(self.left)


class SimpleExplorer:
    limit = 500_000

    def __init__(self, game: "AdaptedGame") -> None:
        self.game, self.rules = game, game.simple

    def starts(self) -> Branches:
        with self.game.limit("reset"):
            return self._branches(partial(Match, self.rules))

    def follow(self, positions: Sequence[Position], moves: Sequence[Move]) -> Iterator[Branches]:
        for position, move in zip(positions, moves, strict=True):
            with self.game.limit("step"):
                branches = self._branches(partial(self._step, position.state, move))
            yield branches

    def table_at(self, seat: int, positions: Sequence[Position]) -> Table:
        return SimpleTable.of(self.game, [position.state.branch(0) for position in positions])

    def _step(self, parent: Match, move: Move, draws: _Odometer) -> Match:
        if parent.steps + 1 >= MAX_STEPS:
            raise too_large(self.game, MAX_STEPS)
        match = parent.branch(draws)
        match.returns = (0.0,) * self.game.seats  # An edge has only its own rewards.
        match.step(move)
        return match

    def _branches(self, play: Callable[[_Odometer], Match]) -> Branches:
        draws, found = _Odometer(self.game, self.limit), dict[Hashable, Branch]()
        while True:
            match, position = play(draws), None
            if match.status == RUNNING:
                key = (self.rules.max_steps and match.steps, *attributes(match.state).items())
                position = Position(key, match.movers, match)
            same = found.get(outcome := (match.returns, position and position.key))
            probability = draws.probability + (same.probability if same else 0)
            found[outcome] = Branch(probability, match.returns, position)
            if not draws.turn():
                return list(found.values())
