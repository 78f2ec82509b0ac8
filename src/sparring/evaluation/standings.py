"""A cross-play table, and what it says: ratings, the Nash average and cycles.

The solvers are imported where they are used, as SciPy is slow to load and training needs none.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from sparring.core.results import enough_finished
from sparring.evaluation.intervals import wilson
from sparring.support.errors import Failure


@dataclass(frozen=True)
class Entrant:
    """A row of the table. Where the seats differ, a player has one for each seat that it fits."""

    player: int  # An index into the players given.
    name: str
    seat: int | None  # None where it takes both seats in turn.

    def __str__(self) -> str:
        return self.name if self.seat is None else f"{self.name} (seat {self.seat})"


@dataclass(frozen=True, kw_only=True)
class PairResult:
    """One pair's matches, from its first player's side. `evaluate` with `seed` repeats them."""

    seed: int
    matches: int
    wins: int
    draws: int
    losses: int
    errors: int  # Including forfeits, which count for neither side so that the table is zero-sum.
    faults: list[int] = field(default_factory=lambda: [0, 0])  # The errors that each side caused.
    forfeits: list[int] = field(default_factory=lambda: [0, 0])  # Of those, its forfeits.
    score: float | None  # 1 for a win, 1/2 for a draw: the mean, if enough matches were finished.
    # 95%, for the score, whichever way failed matches would have gone. None if nothing is random.
    interval: list[float] | None
    trials: float  # The score's effective sample size, in independent wins and losses.
    warnings: list[str]


@dataclass(frozen=True)
class CrossPlay:
    """A finished table. Each array has a row for each entrant."""

    game: str
    entrants: list[Entrant]
    pairs: dict[tuple[int, int], PairResult]  # By the entrants' indices; each pair once.
    played: int  # How many pairs were played now, rather than read from stored results.
    game_version: str = "1"

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "CrossPlay":
        sides = enumerate(zip(document["players"], document["seats"], strict=True))
        entrants = [Entrant(index, str(name), seat) for index, (name, seat) in sides]
        pairs, keys = {}, {column.name for column in fields(PairResult)}
        for pair in document["pairs"]:
            result = PairResult(**{key: pair[key] for key in keys & {*pair}})
            first, second = pair["players"]
            scored = enough_finished(result.matches, result.errors)
            pairs[first, second] = result if scored else replace(result, score=None)
        table = cls(str(document["game"]), entrants, pairs, 0)

        def stored(key: str, *shape: int) -> np.ndarray:
            return np.array(document[key], float).reshape(len(entrants), *shape)

        if table.unrated == document.get("unrated", []):
            # Fill the cached properties, which take minutes to compute for a large tournament.
            vars(table)["ratings"] = stored("ratings"), stored("rating_intervals", 2)
            vars(table)["nash"] = stored("nash_weights"), stored("nash_averages")
        return table

    @cached_property
    def unrated(self) -> list[int]:
        """The entrants that are left out, so that every remaining pair has a score.

        First go those whose own errors left a pair without a score. If such pairs remain, because
        the game failed, the entrants that are in most of them go too.
        """
        unscored = {pair: r for pair, r in self.pairs.items() if r.score is None}
        out = {
            entrant
            for pair, result in unscored.items()
            for entrant, faults in zip(pair, result.faults, strict=True)
            if not enough_finished(result.matches, faults)
        }
        while unscored := {pair: r for pair, r in unscored.items() if out.isdisjoint(pair)}:
            blame = Counter[int]()
            for pair, result in unscored.items():
                for entrant, faults in zip(pair, result.faults, strict=True):
                    blame[entrant] += result.matches + faults
            out |= {entrant for entrant in blame if blame[entrant] == max(blame.values())}
        return sorted(out)

    @cached_property
    def rated_pairs(self) -> dict[tuple[int, int], PairResult]:
        out = set(self.unrated)
        return {pair: r for pair, r in self.pairs.items() if out.isdisjoint(pair)}

    @cached_property
    def rated(self) -> list[int]:
        """The entrants in `rated_pairs`."""
        return sorted({entrant for pair in self.rated_pairs for entrant in pair})

    def by_seat(self, entrants: list[int]) -> list[list[int]]:
        """Return those of `entrants` that are the table's rows, and those that are its columns."""
        return [[i for i in entrants if self.entrants[i].seat in (None, seat)] for seat in (0, 1)]

    def require_rated(self) -> None:
        if self.unrated:
            names = ", ".join(str(self.entrants[index]) for index in self.unrated)
            raise Failure(
                f"Too many matches failed or were forfeited to rate {names}. {self.warnings[0]}"
            )

    @cached_property
    def scores(self) -> np.ndarray:
        """[n, n]: the row's score against the column, and NaN where they have none."""
        scores = np.full((len(self.entrants),) * 2, np.nan)
        for (first, second), result in self.pairs.items():
            if result.score is not None:
                scores[first, second], scores[second, first] = result.score, 1 - result.score
        return scores

    @cached_property
    def intervals(self) -> np.ndarray:
        """[n, n, 2]: the 95% interval of each score."""
        intervals = np.full((*self.scores.shape, 2), np.nan)
        for (first, second), result in self.pairs.items():
            intervals[first, second] = result.interval or np.nan
            intervals[second, first] = 1 - intervals[first, second, ::-1]
        return intervals

    @cached_property
    def ratings(self) -> tuple[np.ndarray, np.ndarray]:
        """Bradley-Terry ratings in Elo points, [n], and their 95% intervals, [n, 2].

        They are NaN for an entrant that is not rated, and the intervals if nothing is random.
        """
        from sparring.evaluation.ratings import bradley_terry

        count = len(self.entrants)
        ratings, spans = np.full(count, np.nan), np.full((count, 2), np.nan)
        if results := self.rated_pairs.values():
            columns = [(r.score or 0, r.trials, r.matches - r.errors) for r in results]
            scores, trials, matches = np.array(columns, np.float64).T
            pairs = np.searchsorted(self.rated, list(self.rated_pairs))
            deterministic = np.array([result.interval is None for result in results])
            ratings[self.rated], spans[self.rated] = bradley_terry(
                len(self.rated), pairs, scores, trials, matches, deterministic
            )
        return ratings, spans

    @cached_property
    def nash(self) -> tuple[np.ndarray, np.ndarray]:
        """Each entrant's weight in its seat's Nash mixture, and its score against the other's."""
        from sparring.evaluation.nash import nash_equilibrium

        scores = np.nan_to_num(self.scores, nan=0.5)  # An entrant draws with itself.
        weights, averages = np.zeros(len(scores)), np.full(len(scores), np.nan)
        if not self.rated:
            return weights, averages
        rows, columns = self.by_seat(self.rated)
        table = scores[np.ix_(rows, columns)]
        equilibrium = nash_equilibrium(table)
        weights[columns], averages[columns] = equilibrium.columns, 1 - equilibrium.rows @ table
        weights[rows], averages[rows] = equilibrium.rows, table @ equilibrium.columns
        return weights, averages

    @cached_property
    def cycles(self) -> list[list[int]]:
        """Lists of entrants in which each significantly beats the next, and the last the first.

        The 5% level is divided among all pairs (Bonferroni), so that many equal players show none.
        """
        from sparring.evaluation.ratings import find_cycles

        beats = np.zeros(self.scores.shape, np.bool_)
        confidence = 1 - 0.05 / len(self.pairs)
        for (first, second), result in self.rated_pairs.items():
            low, high = wilson((result.score or 0) * result.trials, result.trials, confidence)
            beats[first, second], beats[second, first] = low > 0.5, high < 0.5
        return find_cycles(beats)

    @property
    def warnings(self) -> list[str]:
        """The pairs' warnings, beginning with the pairs that have failed matches."""
        pairs = sorted(self.pairs.items(), key=lambda entry: not entry[1].errors)
        return [
            f"{self.entrants[first]} against {self.entrants[second]}: {warning}"
            for (first, second), result in pairs
            for warning in result.warnings
        ]

    def mix_files(self) -> dict[str, str]:
        """Return each seat's Nash mixture as the text of a `mix:` file, by the file's name."""
        return {
            "nash.toml" if seat is None else f"nash-seat-{seat}.toml": "\n".join(
                f"[[players]]\nname = {json.dumps(entrant.name, ensure_ascii=False)}\n"
                f"weight = {weight:.6g}\n"
                for entrant, weight in zip(self.entrants, self.nash[0], strict=True)
                if weight > 0 and entrant.seat == seat
            )
            for seat in dict.fromkeys(self.entrants[index].seat for index in self.rated)
        }

    def as_json(self) -> dict[str, Any]:
        """Return plain data. Tables, pairs and cycles go by the order of `players`."""
        columns = (*self.ratings, *self.nash)
        keys = ("ratings", "rating_intervals", "nash_weights", "nash_averages")
        return {
            "game": self.game,
            "game_version": self.game_version,
            "players": [entrant.name for entrant in self.entrants],
            "seats": [entrant.seat for entrant in self.entrants],
            "scores": _with_nulls(self.scores),
            "intervals": _with_nulls(self.intervals),
            **{key: _with_nulls(column) for key, column in zip(keys, columns, strict=True)},
            "unrated": self.unrated,
            "cycles": self.cycles,
            "pairs": [{"players": list(pair), **asdict(r)} for pair, r in self.pairs.items()],
            "played": self.played,
            "kept": len(self.pairs) - self.played,
        }


def _with_nulls(values: np.ndarray) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()
