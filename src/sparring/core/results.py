"""What goes into the arena (matches, from a schedule) and what comes out (results)."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from sparring.core.game import ERROR
from sparring.core.player import Player

NOBODY = -1  # In `Results.failed_seats`: there was no error, or it was the game's.


def enough_finished(matches: int, failed: int) -> bool:
    """Return whether few enough matches failed to report a result: at most two, or 1%.

    Failures often depend on who was winning, so more of them would bias the estimate.
    """
    return failed < matches and failed <= max(2, matches / 100)


@dataclass(frozen=True)
class Matches:
    """Matches to play, a row each."""

    numbers: np.ndarray  # int64 [n]: with the seed, these determine the players' randomness.
    deals: np.ndarray  # int64 [n]: with the seed, these determine the game's randomness.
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
class FixedSchedule:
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
    status: np.ndarray  # int8 [n]: OVER, TIME_LIMIT or ERROR, which a forfeit is too.
    outcomes: np.ndarray  # int8 [n, seats]; 0 after an error.
    returns: np.ndarray  # float64 [n, seats]
    decisions: np.ndarray  # int64 [n, seats]
    stats: np.ndarray  # float64 [n, len(game.stats)]
    fingerprints: np.ndarray  # uint64 [n, seats]: a hash of the seat's actions, to spot copies.
    errors: np.ndarray  # object [n]: why the match failed, or None.
    reports: np.ndarray  # object [n, seats]: what `Player.finish` returned, or None.
    failed_seats: np.ndarray  # int8 [n]: the seat whose player failed or forfeited, or NOBODY.
    forfeits: np.ndarray  # bool [n]: whether that player had no legal move to offer.
    transient: np.ndarray  # bool [n]: whether the game failed in a way that a retry may cure.
    infos: np.ndarray  # object [n, seats]: from `Informs`; no columns in a game that does not.

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> "Results":
        return Results(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def failed(self) -> np.ndarray:
        return self.status == ERROR

    def forfeited_by(self, seats: np.ndarray | int) -> np.ndarray:
        """Return which matches the player in `seats` forfeited. They are its losses alone."""
        return self.forfeits & (self.failed_seats == seats)

    @staticmethod
    def join(parts: Sequence["Results"]) -> "Results":
        """Return one or more batches as one, in the order of the matches' numbers."""
        columns = ([getattr(part, column.name) for part in parts] for column in fields(Results))
        joined = Results(*map(np.concatenate, columns))
        return joined[np.argsort(joined.numbers, kind="stable")]
