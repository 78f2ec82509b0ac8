"""What has happened in training since the last row of metrics."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.results import Results, enough_finished
from sparring.evaluation.summary import has_winners, own
from sparring.support.errors import InputError
from sparring.training.actor import Rollout

_ROW_KEYS = ("kind", "step", "seconds", "steps_per_second", "member")  # The loop adds these.


class MetricsWindow:
    def __init__(self, game: Game, keep: bool = False) -> None:
        self.game, self.stats, self.keep = game, game.stats, keep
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
        row = {
            "matches": matches,
            **self.counts,
            "win_rate": self.counts["wins"] / (matches - errors) if rated else None,
            "mean_return": mean_return,
            "mean_decisions": decisions,
            "stats": dict(zip(self.stats, stats, strict=True)),
        }
        for name in self._metrics.keys() & {*row, *_ROW_KEYS}:
            raise InputError(f"The learner's metric {name} has the name of one of ours; rename it.")
        return row | {name: sum(values) / len(values) for name, values in self._metrics.items()}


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
