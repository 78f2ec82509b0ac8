"""A cross-play table, and what it says: ratings or mean returns, the Nash average and cycles.

The solvers are imported where they are used, as SciPy is slow to load and training needs none.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sparring.core.results import enough_finished
from sparring.display import plots
from sparring.display.results import Summarised, Summary, frame
from sparring.display.tables import number, percent
from sparring.evaluation.intervals import wilson
from sparring.support.errors import Failure

WINS, RETURNS = "wins", "returns"  # What a table is ranked and solved by.
_DRAWN = 40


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
    # What follows is None where `score` is, and in results that were stored without returns.
    returns: list[float] | None = None  # Each side's mean.
    return_errors: list[float] | None = None  # Their standard errors.
    # The least and the most that both sides earned together in a match, unless the game has
    # winners apart from its returns.
    totals: list[float] | None = None


@dataclass(frozen=True, repr=False)
class CrossPlay(Summarised):
    """A finished table. Each array has a row for each entrant."""

    game: str
    entrants: list[Entrant]
    pairs: dict[tuple[int, int], PairResult]  # By the entrants' indices; each pair once.
    played: int  # How many pairs were played now, rather than read from stored results.
    game_version: str = "1"
    by: str = WINS
    # By entrant: its matches against itself, where a table by returns needs them.
    mirrors: dict[int, PairResult] = field(default_factory=dict)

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
        mirrors = {
            int(pair["player"]): PairResult(**{key: pair[key] for key in keys})
            for pair in document.get("mirrors", ())
        }
        by = RETURNS if document.get("by") == RETURNS else WINS
        table = cls(str(document["game"]), entrants, pairs, 0, by=by, mirrors=mirrors)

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
        out |= {entrant for entrant, result in self.mirrors.items() if result.score is None}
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
    def returns(self) -> np.ndarray:
        """[n, n]: the row's mean return against the column, and NaN where that is unknown."""
        returns = self._by_side("returns")
        if self.by == RETURNS and not self.mirrors and self.entrants[0].seat is None:
            totals = [sum(result.returns) for result in self.pairs.values() if result.returns]
            np.fill_diagonal(returns, totals[0] / 2 if totals else np.nan)  # The sum is constant.
        return returns

    @cached_property
    def mean_returns(self) -> tuple[np.ndarray, np.ndarray]:
        """Each rated entrant's mean over the rated opponents, [n], and its 95% interval, [n, 2]."""
        means, errors = np.full((2, len(self.entrants)), np.nan)
        rated = np.ix_(self.rated, self.rated)
        returns, spreads = self.returns[rated], np.nan_to_num(self._by_side("return_errors")[rated])
        counts = np.isfinite(returns).sum(axis=1)
        with np.errstate(invalid="ignore"):
            means[self.rated] = np.nansum(returns, axis=1) / counts
            errors[self.rated] = np.sqrt(np.square(spreads).sum(axis=1)) / counts
        margins = np.where(errors > 0, 1.96 * errors, np.nan)
        return means, np.column_stack([means - margins, means + margins])

    @property
    def strengths(self) -> tuple[np.ndarray, np.ndarray]:
        """What the entrants are ranked by, with its intervals."""
        return self.mean_returns if self.by == RETURNS else self.ratings

    def _by_side(self, key: str) -> np.ndarray:
        values = np.full((len(self.entrants),) * 2, np.nan)
        for (first, second), result in self.pairs.items():
            values[first, second], values[second, first] = getattr(result, key) or (np.nan,) * 2
        for entrant, result in self.mirrors.items():
            values[entrant, entrant] = np.mean(getattr(result, key) or np.nan)
        return values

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
        """Each entrant's weight in its seat's Nash mixture, and its result against the other's."""
        from sparring.evaluation.nash import nash_equilibrium

        scores = np.nan_to_num(self.scores, nan=0.5)  # An entrant draws with itself.
        weights, averages = np.zeros(len(scores)), np.full(len(scores), np.nan)
        if not self.rated:
            return weights, averages
        rows, columns = self.by_seat(self.rated)
        if self.by == RETURNS:
            first, second = self.returns[np.ix_(rows, columns)], self.returns[np.ix_(columns, rows)]
            weights[rows], weights[columns] = _solved(first, second, symmetric=rows == columns)
            averages[rows], averages[columns] = first @ weights[columns], second @ weights[rows]
            return weights, averages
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

        if self.by == RETURNS:
            return []
        beats = np.zeros(self.scores.shape, np.bool_)
        confidence = 1 - 0.05 / len(self.pairs)
        for (first, second), result in self.rated_pairs.items():
            low, high = wilson((result.score or 0) * result.trials, result.trials, confidence)
            beats[first, second], beats[second, first] = low > 0.5, high < 0.5
        return find_cycles(beats)

    @property
    def warnings(self) -> list[str]:
        """The pairs' warnings, beginning with the pairs that have failed matches."""
        failed = {(i, i): result for i, result in self.mirrors.items() if result.errors}
        pairs = sorted((self.pairs | failed).items(), key=lambda entry: not entry[1].errors)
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

    def summary(self) -> Summary:
        caption = f"Standings on {self.game}." + " The ratings hide cycles." * bool(self.cycles)
        return Summary(caption, standings_header(self), standings(self, self.entrants), 2)

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each entrant, best first."""
        header, rows = standings_data(self)
        return frame([dict(zip(header, row, strict=True)) for row in rows])

    def plot(self) -> Any:
        """Return a figure of the ratings or the mean returns, with their 95% intervals."""
        return strengths_plot(self, self.entrants)

    def as_json(self) -> dict[str, Any]:
        """Return plain data. Tables, pairs and cycles go by the order of `players`."""
        columns = (*self.ratings, *self.nash, self.returns, *self.mean_returns)
        keys = ["ratings", "rating_intervals", "nash_weights", "nash_averages"]
        keys += ["returns", "mean_returns", "mean_return_intervals"]
        return {
            "game": self.game,
            "game_version": self.game_version,
            "by": self.by,
            "players": [entrant.name for entrant in self.entrants],
            "seats": [entrant.seat for entrant in self.entrants],
            "scores": _with_nulls(self.scores),
            "intervals": _with_nulls(self.intervals),
            **{key: _with_nulls(column) for key, column in zip(keys, columns, strict=True)},
            "unrated": self.unrated,
            "cycles": self.cycles,
            "pairs": [{"players": list(pair), **asdict(r)} for pair, r in self.pairs.items()],
            "mirrors": [{"player": i, **asdict(result)} for i, result in self.mirrors.items()],
            "played": self.played,
            "kept": self.kept,
        }

    @property
    def kept(self) -> int:
        return len(self.pairs) + len(self.mirrors) - self.played


def ranking(table: CrossPlay) -> list[int]:
    """Return the entrants by seat, and within a seat best first."""
    entrants, ratings = table.entrants, np.nan_to_num(table.strengths[0], nan=-np.inf)
    return sorted(range(len(entrants)), key=lambda i: (entrants[i].seat or 0, -ratings[i]))


def strength_name(table: CrossPlay) -> str:
    return "mean return" if table.by == RETURNS else "rating"


def strength_text(table: CrossPlay, value: float) -> str:
    return number(value) if table.by == RETURNS else f"{round(value):+}"


def strengths_plot(table: CrossPlay, names: Sequence[object]) -> Any:
    (ratings, spans), order = table.strengths, [i for i in ranking(table) if i in table.rated]
    rows = [plots.IntervalRow(str(names[i]), plots.Estimate(ratings[i], *spans[i])) for i in order]
    heading = f"{strength_name(table).capitalize()}s"
    heading += f" of the first {_DRAWN}" * (len(rows) > _DRAWN)
    axis = f"{'Return' if table.by == RETURNS else 'Elo points'}, with the 95% interval"
    return plots.intervals(heading, "rating", rows[:_DRAWN], axis)


def standings_header(table: CrossPlay) -> tuple[str, ...]:
    return "#", "player", strength_name(table), "95% interval", "Nash weight", "Nash average"


def standings(table: CrossPlay, names: Sequence[object]) -> list[list[str]]:
    """Return the rows under `standings_header`, best first."""
    (ratings, spans), (weights, averages) = table.strengths, table.nash
    text, average = partial(strength_text, table), number if table.by == RETURNS else percent
    return [
        [
            str(rank),
            str(names[i]),
            "unrated" if np.isnan(ratings[i]) else text(ratings[i]),
            "-" if np.isnan(spans[i, 0]) else " to ".join(map(text, spans[i])),
            percent(weights[i] if i in table.rated else None),
            average(averages[i]),
        ]
        for i, rank in ranks(table).items()
    ]


def ranks(table: CrossPlay) -> dict[int, int]:
    return {index: rank for rank, index in enumerate(ranking(table), 1)}


def standings_data(table: CrossPlay) -> tuple[Sequence[str], list[list[Any]]]:
    columns = np.column_stack([*table.strengths, *table.nash])
    rows = [[table.entrants[i].name, table.entrants[i].seat, *columns[i]] for i in ranking(table)]
    strength = strength_name(table).replace(" ", "_")
    return ("player", "seat", strength, "low", "high", "nash_weight", "nash_average"), rows


def _solved(
    first: np.ndarray, second: np.ndarray, symmetric: bool
) -> tuple[np.ndarray, np.ndarray]:
    from sparring.evaluation import general_sum, nash

    if np.ptp(first + second.T) > 1e-9 * max(np.ptp(first), np.ptp(second)):
        return general_sum.equilibrium(first, second, symmetric)
    found = nash.nash_equilibrium(first)
    return found.rows, found.rows if symmetric else found.columns


def _with_nulls(values: np.ndarray) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()
