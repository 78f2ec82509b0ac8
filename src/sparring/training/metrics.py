"""What has happened in training since the last row of metrics."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.results import Results, enough_finished
from sparring.evaluation.summary import has_winners, info_means
from sparring.evaluation.totals import own
from sparring.support.errors import InputError
from sparring.training.actor import Rollout

_RESERVED = {
    *("kind", "step", "seconds", "steps_per_second", "member"),  # The loop adds these.
    *("matches", "wins", "draws", "losses", "errors", "win_rate", "mean_return", "mean_decisions"),
    *("stats", "opponents"),
}


class MetricsWindow:
    def __init__(self, game: Game, label: Callable[[str], str | None], keep: bool) -> None:
        """`label` gives the name, if any, under which to count an opponent's matches apart."""
        self.game, self.stats, self.label, self.keep = game, game.stats, label, keep
        self.logged: dict[str, list[float]] = defaultdict(list)  # By callbacks.
        self._opponents: dict[str, np.ndarray] = {}  # Losses, draws, wins and the total return.
        self._infos: list[np.ndarray] = []
        self.matches: dict[str, list[Any]] = defaultdict(list)  # With `keep`, a value for each.
        self.counts = Counter({"wins": 0, "draws": 0, "losses": 0, "errors": 0})
        self._sums = np.zeros((2, len(self.stats) + 2))  # Totals, and how many values are in each.
        self._returns: set[float] = set()  # Each batch's extremes, to tell if there are winners.
        self._metrics: dict[str, list[float]] = defaultdict(list)

    def add(self, rollouts: Sequence[Rollout], metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._metrics[name].append(value)
        for rollout in rollouts:
            if (results := rollout.results) is None:
                continue
            good, seats = ~results.failed, rollout.seats
            for name, column in single_matches(results, seats).items() if self.keep else ():
                self.matches[name] += column
            losses, draws, wins = np.bincount(own(results.outcomes, seats)[good] + 1, minlength=3)
            errors = len(results) - good.sum()
            self.counts.update(
                wins=int(wins), draws=int(draws), losses=int(losses), errors=int(errors)
            )
            columns = (own(results.returns, seats), own(results.decisions, seats), results.stats)
            values = np.column_stack(columns)
            if self.game.winnable is None and good.any():
                self._returns |= {values[good, 0].min(), values[good, 0].max()}
            known = np.isfinite(values) & good[:, None]
            self._sums += np.where(known, values, 0).sum(axis=0), known.sum(axis=0)
            if results.infos.size:
                self._infos.append(own(results.infos, seats)[good])
            for key, rows in rollout.opponents.items():
                if (label := self.label(key)) and len(rows := rows[good[rows]]):
                    counts = np.bincount(results.outcomes[rows, seats[rows]] + 1, minlength=3)
                    sums = np.append(counts, values[rows, 0].sum())
                    self._opponents[label] = self._opponents.get(label, 0) + sums

    def log(self, name: str, value: float) -> None:
        if name in _RESERVED or name in self._metrics:
            raise InputError(f"run.log({name!r}) has the name of another metric; rename it.")
        self.logged[name].append(value)

    def row(self) -> dict[str, Any]:
        matches, errors = self.counts.total(), self.counts["errors"]
        measured, decided = (
            enough_finished(matches, errors),
            self.counts["draws"] + errors < matches,
        )
        mean_return, decisions, *stats = (
            total / count if count and measured else None for total, count in self._sums.T.tolist()
        )
        rated = measured and has_winners(self.game, decided, varied=len(self._returns) > 1)
        infos = info_means(np.concatenate(self._infos)) if self._infos and measured else {}
        row: dict[str, Any] = {
            "matches": matches,
            **self.counts,
            "win_rate": self.counts["wins"] / (matches - errors) if rated else None,
            "mean_return": mean_return,
            "mean_decisions": decisions,
            "stats": dict(zip(self.stats, stats, strict=True)) | infos,
        }
        if self._opponents:
            row["opponents"] = {x: _tally(sums, rated) for x, sums in self._opponents.items()}
        for name in self._metrics.keys() & _RESERVED:
            raise InputError(f"The learner's metric {name} has the name of one of ours; rename it.")
        figures = self.logged | self._metrics
        return row | {name: sum(values) / len(values) for name, values in figures.items()}


def _tally(sums: np.ndarray, rated: bool) -> dict[str, Any]:
    losses, draws, wins = map(int, sums[:3])
    matches = losses + draws + wins
    counts = {"matches": matches, "wins": wins, "draws": draws, "losses": losses}
    rate = wins / matches if rated else None
    return counts | {"win_rate": rate, "mean_return": float(sums[3]) / matches}


def single_matches(results: Results, seats: np.ndarray) -> Mapping[str, list[Any]]:
    """Return the agent's side of each match. A failed one has neither outcome nor return."""
    outcomes = own(results.outcomes, seats).astype(object)
    returns = own(results.returns, seats).round(6).astype(object)
    outcomes[results.failed] = returns[results.failed] = None
    return {
        "outcomes": outcomes.tolist(),
        "returns": returns.tolist(),
        "decisions": own(results.decisions, seats).tolist(),
    }
