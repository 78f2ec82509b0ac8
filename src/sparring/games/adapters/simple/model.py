"""A `SimpleGame`'s forward model: a seat's knowledge is a match that the seat cannot rule out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core import seeds
from sparring.core.game import Table
from sparring.games.adapters.simple.hidden import HiddenSearch
from sparring.games.adapters.simple.match import Match
from sparring.games.adapters.simple.table import SimpleTable
from sparring.support.errors import InputError

if TYPE_CHECKING:
    from sparring.games.adapters.simple.game import AdaptedGame

_FIRST, _EVERY = 32, 33  # Which real matches are checked. Seats alternate, so `_EVERY` is odd.


class SimpleModel:
    def __init__(self, game: "AdaptedGame") -> None:
        self.game, rules, trial = game, game.simple, game.trial
        self._redraws = "redraw" in rules.takes
        trusted = getattr(rules.template, "perfect_information", False)
        self._searches = [] if trusted else [HiddenSearch(rules, s) for s in range(game.seats)]
        self._matches_seen = 0
        with game.limit("step"):
            for search in self._searches:
                self._refuse(search.reason())
        chance = rules.takes["step"] > 1 or trial.draws_in_step
        self.deterministic = not (self._redraws or chance or (0, 1) in trial.movers)

    def knowledge(self, table: Any, seat: int, slots: np.ndarray) -> np.ndarray:
        if self._searches and table.checked:
            with self.game.limit("step"):
                for slot in filter(table.checked.__contains__, slots.tolist()):
                    self._check(table.matches[slot], seat, table.checked[slot])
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

    def _check(self, match: Match, seat: int, checked: dict[int, Match | None]) -> None:
        """Check some real matches too, since good play goes where random play does not."""
        if seat not in checked:
            self._matches_seen += 1
            if self._matches_seen > _FIRST and self._matches_seen % _EVERY:
                checked[seat] = None
                return
        elif (last := checked[seat]) is None:
            return
        elif last.steps < match.steps:
            self._refuse(self._searches[seat].reason_after(last, match.moves()[last.steps]))
        checked[seat] = match.branch(0)

    def _refuse(self, reason: str | None) -> None:
        if reason is None:
            return
        fix = (
            "Have its redraw() draw that afresh too"
            if self._redraws
            else "Add `def redraw(self, seat, rng)`, which draws afresh what the seat cannot see"
        )
        raise InputError(
            f"{self.game.name} has no forward model: {reason}, which a search must not read. "
            f"{fix}. If both seats may know it, write `perfect_information = True` in the class."
        )
