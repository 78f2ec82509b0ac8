"""What an evaluation returns, computed from the arena's results."""

import math
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from sparring.core.results import Results
from sparring.evaluation.copies import are_copies, count_distinct
from sparring.evaluation.intervals import win_interval
from sparring.evaluation.schedules import Pairing

LISTED_FAILURES = 100  # In JSON, which a run folder keeps for every evaluation.


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Matches from the player's side. Failed ones count in `matches` and `errors` only."""

    matches: int
    wins: int
    draws: int
    losses: int
    errors: int
    win_rate: float
    interval: list[float]  # 95%, for the win rate.
    mean_return: float | None  # None if no match was finished.
    stats: dict[str, float | None]


@dataclass(frozen=True, kw_only=True)
class SeatTally(Tally):
    seat: int


@dataclass(frozen=True, kw_only=True)
class FailedMatch:
    """A match that ended in an error, with all that is needed to play it again."""

    match: int
    seed: int
    deal: int
    seat: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class Evaluation(Tally):
    """How a player fared."""

    game: str
    game_version: str  # Of the rules, and of anything else that results depend on.
    players: list[str]  # The player, then its opponent.
    seed: int
    paired: bool  # Whether matches 2k and 2k+1 swapped seats on deal k.
    by_seat: list[SeatTally]
    distinct: int  # How many of the finished matches differ from one another.
    reports: list[dict[str, float]]  # For each of `players`, the sums of what it reported.
    sprt: dict[str, Any] | None  # The sequential test's verdict and settings.
    warnings: list[str]
    results: Results = field(repr=False, compare=False)  # A row for each match, seats in order.
    seats: np.ndarray = field(repr=False, compare=False)  # The player's seat in each match.

    @cached_property
    def outcomes(self) -> list[int | None]:
        """The player's result in each match: +1, 0, -1, or None for an error."""
        outcomes = own(self.results.outcomes, self.seats).astype(object)
        outcomes[self.results.failed] = None
        return outcomes.tolist()

    @cached_property
    def failures(self) -> list[FailedMatch]:
        return self._failures(self.errors)

    def as_json(self) -> dict[str, Any]:
        """Return plain data, without the rows for each match."""
        plain = {column.name: getattr(self, column.name) for column in fields(self) if column.repr}
        return {
            **{key: plain[key] for key in ("game", "players", "seed")},
            **plain,
            "by_seat": [{"seat": tally.seat, **asdict(tally)} for tally in self.by_seat],
            "failures": [asdict(failure) for failure in self._failures(LISTED_FAILURES)],
        }

    def _failures(self, limit: int) -> list[FailedMatch]:
        results = self.results
        return [
            FailedMatch(
                match=int(results.numbers[row]),
                seed=self.seed,
                deal=int(results.deals[row]),
                seat=int(self.seats[row]),
                reason=results.errors[row] or "the game gave no reason",
            )
            for row in np.flatnonzero(results.failed)[:limit]
        ]


def own(column: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """Return from an [n, seats] column the entry of one seat in each match."""
    return column[np.arange(len(seats)), seats]


def summarise(
    pairing: Pairing, results: Results, seed: int, sprt: dict[str, Any] | None = None
) -> Evaluation:
    """Return the evaluation whose matches 0, 1, 2, ... are `results`."""
    game, seats = pairing.game, pairing.seat_in(results.numbers)
    finished, finished_seats = results[~results.failed], seats[~results.failed]
    distinct = count_distinct(finished, finished_seats)
    warnings = []
    if are_copies(finished, finished_seats, distinct):
        kinds = "1 distinct match" if distinct == 1 else f"{distinct:,} distinct matches"
        warnings.append(
            f"The {len(finished):,} matches are copies of {kinds}, so the win rate and its "
            f"interval say nothing of any other. Matches vary when the game has chance in it, "
            f"such as a random start, or when a player samples its actions."
        )
    return Evaluation(
        **_tally(results, seats, game.stats, pairing.paired),
        game=game.name,
        game_version=game.version,
        players=[side.name for side in pairing.sides],
        seed=seed,
        paired=pairing.paired,
        by_seat=[
            SeatTally(seat=seat, **_tally(results[rows], seats[rows], game.stats, paired=False))
            for seat in pairing.seats
            if (rows := seats == seat).any()
        ],
        distinct=distinct,
        reports=[_sum_reports(own(results.reports, seats ^ side)) for side in range(game.seats)],
        sprt=sprt,
        warnings=warnings,
        results=results,
        seats=seats,
    )


def _tally(
    results: Results, seats: np.ndarray, stats: tuple[str, ...], paired: bool
) -> dict[str, Any]:
    outcomes, finished = own(results.outcomes, seats), ~results.failed
    won = finished & (outcomes > 0)
    return {
        "matches": len(results),
        "wins": int(won.sum()),
        "draws": int((finished & (outcomes == 0)).sum()),
        "losses": int((finished & (outcomes < 0)).sum()),
        "errors": int(results.failed.sum()),
        "win_rate": float(won.mean()),
        "interval": list(win_interval(won, results.failed, paired)),
        "mean_return": _mean(own(results.returns, seats)[finished]),
        "stats": dict(zip(stats, map(_mean, results.stats[finished].T), strict=True)),
    }


def _mean(values: np.ndarray) -> float | None:
    """Return the mean of the finite values: a game marks a figure that does not apply as NaN."""
    finite = values[np.isfinite(values)]
    return float(finite.mean()) if len(finite) else None


def _sum_reports(reports: np.ndarray) -> dict[str, float]:
    sums: dict[str, float] = {}
    for report in reports[reports.astype(bool)]:
        for key, value in report.items():
            number = value.item() if isinstance(value, np.generic) else value
            if isinstance(number, int | float) and math.isfinite(number):
                sums[str(key)] = sums.get(str(key), 0) + number
    return sums
