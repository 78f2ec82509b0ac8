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
class Meeting:
    """The matches of one pair, from the first's side. `evaluate` with `seed` plays them again."""

    seed: int
    matches: int
    wins: int
    draws: int
    losses: int
    errors: int  # With the forfeits: what is no win for the one side can be no loss for the other.
    faults: list[int] = field(default_factory=lambda: [0, 0])  # Each side's share of the errors.
    forfeits: list[int] = field(default_factory=lambda: [0, 0])  # And of those, its forfeits.
    score: float | None  # 1 for a win, 1/2 for a draw: the mean, if enough matches were finished.
    # 95%, for the score, whichever way failed matches would have gone. None if nothing is random.
    interval: list[float] | None
    trials: float  # How many independent wins and losses the score is worth.
    warnings: list[str]


@dataclass(frozen=True)
class CrossPlay:
    """A finished table. Each array has a row for each entrant."""

    game: str
    entrants: list[Entrant]
    meetings: dict[tuple[int, int], Meeting]  # By the entrants' indices; each pair once.
    played: int  # How many of the meetings were played now, rather than found kept.
    game_version: str = "1"

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "CrossPlay":
        sides = enumerate(zip(document["players"], document["seats"], strict=True))
        entrants = [Entrant(index, str(name), seat) for index, (name, seat) in sides]
        meetings, keys = {}, {column.name for column in fields(Meeting)}
        for pair in document["pairs"]:
            meeting, (first, second) = (
                Meeting(**{k: pair[k] for k in keys & {*pair}}),
                pair["players"],
            )
            scored = enough_finished(meeting.matches, meeting.errors)
            meetings[first, second] = meeting if scored else replace(meeting, score=None)
        table = cls(str(document["game"]), entrants, meetings, 0)

        def stored(key: str, *shape: int) -> np.ndarray:
            return np.array(document[key], float).reshape(len(entrants), *shape)

        if table.failing == document.get("unrated", []):
            # These take a large tournament minutes to work out again.
            vars(table)["ratings"] = stored("ratings"), stored("rating_intervals", 2)
            vars(table)["nash"] = stored("nash_weights"), stored("nash_averages")
        return table

    @cached_property
    def failing(self) -> list[int]:
        """The entrants that are left out, so that each two of the others have a score.

        Those whose own faults cost a pair its score go first. Where it was the game that failed,
        those that are in most of such pairs go.
        """
        unscored = {pair: m for pair, m in self.meetings.items() if m.score is None}
        out = {
            entrant
            for pair, meeting in unscored.items()
            for entrant, faults in zip(pair, meeting.faults, strict=True)
            if not enough_finished(meeting.matches, faults)
        }
        while unscored := {pair: m for pair, m in unscored.items() if out.isdisjoint(pair)}:
            blame = Counter[int]()
            for pair, meeting in unscored.items():
                for entrant, faults in zip(pair, meeting.faults, strict=True):
                    blame[entrant] += meeting.matches + faults
            out |= {entrant for entrant in blame if blame[entrant] == max(blame.values())}
        return sorted(out)

    @cached_property
    def rated_meetings(self) -> dict[tuple[int, int], Meeting]:
        out = set(self.failing)
        return {pair: m for pair, m in self.meetings.items() if out.isdisjoint(pair)}

    @cached_property
    def rated(self) -> list[int]:
        """The entrants that are not failing, and have met another such."""
        return sorted({entrant for pair in self.rated_meetings for entrant in pair})

    def require_rated(self) -> None:
        if self.failing:
            names = ", ".join(str(self.entrants[index]) for index in self.failing)
            raise Failure(
                f"Too many matches failed or were forfeited to rate {names}. {self.warnings[0]}"
            )

    @cached_property
    def scores(self) -> np.ndarray:
        """[n, n]: the row's score against the column, and NaN where they have none."""
        scores = np.full((len(self.entrants),) * 2, np.nan)
        for (first, second), meeting in self.meetings.items():
            if meeting.score is not None:
                scores[first, second], scores[second, first] = meeting.score, 1 - meeting.score
        return scores

    @cached_property
    def intervals(self) -> np.ndarray:
        """[n, n, 2]: the 95% interval of each score."""
        intervals = np.full((*self.scores.shape, 2), np.nan)
        for (first, second), meeting in self.meetings.items():
            intervals[first, second] = meeting.interval or np.nan
            intervals[second, first] = 1 - intervals[first, second, ::-1]
        return intervals

    @cached_property
    def ratings(self) -> tuple[np.ndarray, np.ndarray]:
        """Bradley-Terry ratings in Elo points, [n], and their 95% intervals, [n, 2].

        They are NaN for an entrant that is not rated, and the intervals if nothing is random.
        """
        from sparring.evaluation.ratings import bradley_terry

        ratings, spans = (
            np.full(len(self.entrants), np.nan),
            np.full((len(self.entrants), 2), np.nan),
        )
        if meetings := self.rated_meetings.values():
            columns = [(m.score or 0, m.trials, m.matches - m.errors) for m in meetings]
            scores, trials, matches = np.array(columns, np.float64).T
            pairs = np.searchsorted(self.rated, list(self.rated_meetings))
            fixed = np.array([meeting.interval is None for meeting in meetings])
            ratings[self.rated], spans[self.rated] = bradley_terry(
                len(self.rated), pairs, scores, trials, matches, fixed
            )
        return ratings, spans

    @cached_property
    def nash(self) -> tuple[np.ndarray, np.ndarray]:
        """Each entrant's weight in its seat's Nash mixture, and its score against the other's."""
        from sparring.evaluation.nash import nash_equilibrium

        scores = np.nan_to_num(self.scores, nan=0.5)  # Against itself.
        weights, averages = np.zeros(len(scores)), np.full(len(scores), np.nan)
        if not self.rated:
            return weights, averages
        rows, columns = (
            [i for i in self.rated if self.entrants[i].seat in (None, seat)] for seat in (0, 1)
        )
        table = scores[np.ix_(rows, columns)]
        equilibrium = nash_equilibrium(table)
        weights[columns], averages[columns] = equilibrium.columns, 1 - equilibrium.rows @ table
        weights[rows], averages[rows] = equilibrium.rows, table @ equilibrium.columns
        return weights, averages

    @cached_property
    def cycles(self) -> list[list[int]]:
        """Entrants of which each beats the next and the last the first, beyond chance.

        The 5% chance of a false lead is shared among all pairs, so that a large field of equal
        players shows no cycle.
        """
        from sparring.evaluation.ratings import find_cycles

        beats = np.zeros(self.scores.shape, np.bool_)
        confidence = 1 - 0.05 / len(self.meetings)
        for (first, second), meeting in self.rated_meetings.items():
            low, high = wilson((meeting.score or 0) * meeting.trials, meeting.trials, confidence)
            beats[first, second], beats[second, first] = low > 0.5, high < 0.5
        return find_cycles(beats)

    @property
    def warnings(self) -> list[str]:
        """What to know about some of the pairs, those with failed matches first."""
        meetings = sorted(self.meetings.items(), key=lambda entry: not entry[1].errors)
        return [
            f"{self.entrants[first]} against {self.entrants[second]}: {warning}"
            for (first, second), meeting in meetings
            for warning in meeting.warnings
        ]

    def mix_files(self) -> dict[str, str]:
        """Return each seat's Nash mixture, by the name of its file."""
        seats = dict.fromkeys(self.entrants[index].seat for index in self.rated)
        return {
            "nash.toml" if seat is None else f"nash-seat-{seat}.toml": self.mix_file(seat or 0)
            for seat in seats
        }

    def mix_file(self, seat: int = 0) -> str:
        """Return the Nash mixture for `seat`, as the text of a `mix:` file."""
        return "\n".join(
            f"[[players]]\nname = {json.dumps(entrant.name, ensure_ascii=False)}\n"
            f"weight = {weight:.6g}\n"
            for entrant, weight in zip(self.entrants, self.nash[0], strict=True)
            if weight > 0 and entrant.seat in (None, seat)
        )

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
            "unrated": self.failing,
            "cycles": self.cycles,
            "pairs": [{"players": list(pair), **asdict(m)} for pair, m in self.meetings.items()],
            "played": self.played,
            "kept": len(self.meetings) - self.played,
        }


def _with_nulls(values: np.ndarray) -> Any:
    plain = values.astype(object)
    plain[np.isnan(values)] = None
    return plain.tolist()
