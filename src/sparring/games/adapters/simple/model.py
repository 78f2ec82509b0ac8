"""A `SimpleGame`'s forward model: a seat's knowledge is a match that the seat cannot rule out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core import seeds
from sparring.core.game import Table
from sparring.games.adapters.simple.hidden import HiddenSearch
from sparring.games.adapters.simple.table import SimpleTable
from sparring.support.errors import InputError

if TYPE_CHECKING:
    from sparring.games.adapters.simple.game import AdaptedGame


class SimpleModel:
    def __init__(self, game: "AdaptedGame") -> None:
        self.game, rules, trial = game, game.simple, game.trial
        self._redraws = "redraw" in rules.takes
        if not getattr(rules.template, "perfect_information", False):
            for seat in range(game.seats):
                with game.limit("step"):
                    reason = HiddenSearch(rules, seat).reason()
                if reason:
                    raise self._refusal(reason)
        chance = rules.takes["step"] > 1 or trial.draws_in_step
        self.deterministic = not (self._redraws or chance or (0, 1) in trial.movers)

    def knowledge(self, table: Any, seat: int, slots: np.ndarray) -> np.ndarray:
        known = np.empty(len(slots), object)
        # Redrawing with a fixed key removes the true hidden information.
        known[:] = self._drawn(seat, [table.matches[s] for s in slots.tolist()], [0] * len(slots))
        return known

    def determinise(self, seat: int, knowledge: np.ndarray, keys: np.ndarray) -> Table:
        table = SimpleTable.of(self.game, self._drawn(seat, knowledge.tolist(), keys.tolist()))
        for other in {*range(self.game.seats)} - {seat}:
            if len(slots := table.waiting[:, other].nonzero()[0]):
                ranks = table.legal(other, "", slots).cumsum(axis=1)
                picks = seeds.uniforms(keys[slots], 0) * ranks[:, -1]
                table.chosen[slots, other] = (ranks > picks[:, None]).argmax(axis=1)
                table.waiting[slots, other] = False
        return table

    def _drawn(self, seat: int, matches: list[Any], keys: list[int]) -> list[Any]:
        drawn = [match.branch(key) for match, key in zip(matches, keys, strict=True)]
        if self._redraws:
            with self.game.limit("redraw"):
                for match in drawn:
                    match.redraw(seat)
        return drawn

    def _refusal(self, reason: str) -> InputError:
        fix = (
            "Have its redraw() draw that afresh too"
            if self._redraws
            else "Add `def redraw(self, seat, rng)`, which draws afresh what the seat cannot see"
        )
        return InputError(
            f"{self.game.name} has no forward model: {reason}, which a search must not read. "
            f"{fix}. If both seats may know it, write `perfect_information = True` in the class."
        )
