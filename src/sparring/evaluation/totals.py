"""The sums from which a tally is made, added up batch by batch."""

from collections import Counter, defaultdict

import numpy as np

from sparring.core.game import Game
from sparring.core.results import Results
from sparring.evaluation.intervals import MeanInterval, WinInterval

MAX_INFO_STATS = 256


def own(column: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """Return from an [n, seats] column the entry of one seat in each match."""
    return column[np.arange(len(seats)), seats]


def own_outcomes(results: Results, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the outcomes of the player in `seats`, and which of the matches have none for it."""
    forfeited = results.forfeited_by(seats)
    outcomes = np.where(forfeited, np.int8(-1), own(results.outcomes, seats))
    return outcomes, results.failed & ~forfeited


class Mean:
    """The mean of the finite values: a game marks a statistic that does not apply as NaN."""

    def __init__(self) -> None:
        self.total, self.count = 0.0, 0

    def add(self, values: np.ndarray) -> None:
        finite = values[np.isfinite(values)]
        self.total += float(finite.sum(dtype=np.float64))
        self.count += len(finite)

    @property
    def value(self) -> float | None:
        return self.total / self.count if self.count else None


class InfoMeans:
    """The mean of each number in matches' infos, over the matches that have it."""

    def __init__(self) -> None:
        self._means = defaultdict[str, Mean](Mean)

    def add(self, infos: np.ndarray) -> None:
        columns = defaultdict(list)
        for info in filter(None, infos):
            for name, value in info.items():
                columns[name].append(value)
        for name, values in columns.items():
            self._means[name].add(np.array(values))

    @property
    def values(self) -> dict[str, float | None]:
        return {name: self._means[name].value for name in sorted(self._means)[:MAX_INFO_STATS]}


class Totals:
    """Matches from the player's side: a whole evaluation's, or a seat's, team's or opponent's."""

    def __init__(self, game: Game, paired: bool = False) -> None:
        self.game, self.counts = game, Counter[str]()
        self.win_interval, self.return_interval = WinInterval(paired), MeanInterval()
        self.own_return, self.opponent_return, self.infos = Mean(), Mean(), InfoMeans()
        self.stats = [Mean() for _ in game.stats]
        self.has_scored_forfeits = False  # Whether there are forfeits, and each has a return.

    def add(self, results: Results, seats: np.ndarray) -> None:
        game, (outcomes, failed) = self.game, own_outcomes(results, seats)
        won, forfeited = ~failed & (outcomes > 0), results.forfeited_by(seats)
        self.counts.update(
            matches=len(results),
            wins=int(won.sum()),
            draws=int((~failed & (outcomes == 0)).sum()),
            losses=int((~failed & (outcomes < 0)).sum()),
            errors=int(failed.sum()),
            forfeits=int(forfeited.sum()),
            opponent_forfeits=int((results.forfeits & failed).sum()),
        )
        self.win_interval.add(won, failed)

        finished = ~results.failed
        returns = np.where(finished, own(results.returns, seats), np.nan)
        if forfeited.any():  # It earns the worst return, so that leaving early never saves a cost.
            worst = np.array(list(map(game.worst_return, range(game.seats))), float)
            returns[forfeited] = worst[seats[forfeited]]
            self.has_scored_forfeits = not np.isnan(worst).any()
        self.own_return.add(returns)
        self.return_interval.add(returns, results.deals)
        if game.seats == 2:
            self.opponent_return.add(own(results.returns, game.opponent_seat(seats))[finished])
        for mean, column in zip(self.stats, results.stats[finished].T, strict=True):
            mean.add(column)
        if results.infos.size:
            self.infos.add(own(results.infos, seats)[finished])
