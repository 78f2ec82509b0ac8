"""What goes into the arena (matches, from a schedule) and what comes out (results)."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from sparring.core.game import ERROR
from sparring.core.player import Player


@dataclass(frozen=True)
class Matches:
    """Matches to play, a row each."""

    numbers: np.ndarray  # int64 [n]: keys the players' draws.
    deals: np.ndarray  # int64 [n]: keys the game's draws.
    lineups: np.ndarray  # int64 [n, seats]: indices into the schedule's players.

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> "Matches":
        return Matches(self.numbers[rows], self.deals[rows], self.lineups[rows])


class Schedule(Protocol):
    """A stream of matches. An index names the same player for as long as a match uses it."""

    @property
    def players(self) -> Sequence[Player]: ...

    def draw(self, count: int) -> Matches:
        """Return the next `count` matches, or fewer if there are no more for now."""
        ...


@dataclass
class Fixtures:
    """A schedule whose matches are all known in advance."""

    players: Sequence[Player]
    matches: Matches
    drawn: int = 0

    def draw(self, count: int) -> Matches:
        matches = self.matches[self.drawn : self.drawn + count]
        self.drawn += len(matches)
        return matches


@dataclass(frozen=True)
class Results:
    """Finished matches, a row each."""

    numbers: np.ndarray  # int64 [n]
    deals: np.ndarray  # int64 [n]
    lineups: np.ndarray  # int64 [n, seats]
    status: np.ndarray  # int8 [n]: OVER, TIME_LIMIT or ERROR.
    outcomes: np.ndarray  # int8 [n, seats]; 0 after an error.
    returns: np.ndarray  # float64 [n, seats]
    decisions: np.ndarray  # int64 [n, seats]
    stats: np.ndarray  # float64 [n, len(game.stats)]
    fingerprints: np.ndarray  # uint64 [n, seats]: a hash of the seat's actions, to spot copies.
    errors: np.ndarray  # object [n]: why the match failed, or None.
    reports: np.ndarray  # object [n, seats]: what `Player.finish` returned, or None.

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> "Results":
        return Results(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def failed(self) -> np.ndarray:
        return self.status == ERROR

    @staticmethod
    def join(parts: Sequence["Results"]) -> "Results":
        """Return one or more batches as one, in the order of the matches' numbers."""
        columns = ([getattr(part, column.name) for part in parts] for column in fields(Results))
        joined = Results(*map(np.concatenate, columns))
        return joined[np.argsort(joined.numbers, kind="stable")]
