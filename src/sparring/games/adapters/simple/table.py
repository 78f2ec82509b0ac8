"""A table with a `SimpleGame`'s match in each slot."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.game import OVER, RUNNING, Deals, Table
from sparring.games.adapters.simple.match import Match

if TYPE_CHECKING:
    from sparring.games.adapters.simple.game import AdaptedGame


class SimpleTable(Table):
    game: "AdaptedGame"

    def __init__(self, game: "AdaptedGame", slots: int) -> None:
        super().__init__(game, slots)
        self.matches: list[Any] = [None] * slots
        self.seeds = np.zeros(slots, np.uint64)
        self.chosen = np.zeros((slots, game.seats), np.int64)  # Held until all seats have chosen.
        # For the forward model, by the slot of a dealt match: where it last checked each seat.
        self.checked: dict[int, dict[int, Match | None]] = {}

    @classmethod
    def of(cls, game: "AdaptedGame", matches: Sequence[Match]) -> "SimpleTable":
        """Return a table that goes on with these matches."""
        table = cls(game, len(matches))
        table.matches = list(matches)
        table._publish(list(range(len(matches))))
        return table

    def start(self, deals: Deals) -> None:
        self.seeds[deals.slots], slots = deals.seeds, deals.slots.tolist()
        with self.game.limit("reset"):
            for slot, seed in zip(slots, deals.seeds.tolist(), strict=True):
                self.matches[slot], self.checked[slot] = Match(self.game.simple, seed), {}
        self._publish(slots)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        seen = np.zeros((len(slots), self.game.space(seat).size), np.float32)
        with self.game.limit("observe"):
            for row, slot in enumerate(slots.tolist()):
                # A game need not be able to show a match that is over.
                if (match := self.matches[slot]).status != OVER:
                    seen[row] = match.observe(seat)
        return seen

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        with self.game.limit("legal"):
            masks = [self.matches[slot].legal(seat) for slot in slots.tolist()]
        return np.array(masks, np.bool_).reshape(len(slots), self.game.simple.actions)

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        self.chosen[slots, seat] = actions[:, 0]

    def advance(self) -> None:
        slots = ((self.status == RUNNING) & ~self.waiting.any(axis=1)).nonzero()[0].tolist()
        with self.game.limit("step"):
            for slot, chosen in zip(slots, self.chosen[slots].tolist(), strict=True):
                match = self.matches[slot]
                match.step(tuple([chosen[seat] for seat in match.movers]))
        self._publish(slots)

    def text(self, seat: int, slot: int) -> str:
        if "text" not in self.game.simple.takes:
            raise self._lacks("text view")
        with self.game.limit("text"):
            return str(self.matches[slot].text(seat))

    def save(self) -> dict[str, np.ndarray]:
        """A match is stored as its seed and actions, so that loading it runs no stored code."""
        live = [m if status else None for m, status in zip(self.matches, self.status, strict=True)]
        played = [[a for move in match.moves() for a in move] if match else [] for match in live]
        return {
            "seeds": self.seeds.copy(),
            "chosen": self.chosen.copy(),
            "steps": np.array([match.steps if match else -1 for match in live], np.int64),
            "lengths": np.array(list(map(len, played)), np.int64),
            "actions": np.array([action for own in played for action in own], np.int64),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.seeds[:], self.chosen[:] = state["seeds"], state["chosen"]
        played = np.split(state["actions"], np.cumsum(state["lengths"])[:-1])
        for slot in np.flatnonzero(state["steps"] >= 0).tolist():
            actions = iter(played[slot].tolist())
            with self.game.limit("step"):
                self.matches[slot] = match = Match(self.game.simple, int(self.seeds[slot]))
                for _ in range(state["steps"][slot]):
                    match.step(tuple(islice(actions, len(match.movers))))

    def _publish(self, slots: list[int]) -> None:
        """Write these matches' progress into the table's arrays."""
        if not slots:
            return
        matches, seats = [self.matches[slot] for slot in slots], range(self.game.seats)
        self.status[slots] = [match.status for match in matches]
        self.returns[slots] = [match.returns for match in matches]
        for seat in seats:
            self.waiting[slots, seat] = [m.status == RUNNING and seat in m.movers for m in matches]
        if self.game.winnable is not False:
            self.outcomes[slots] = [match.outcomes() for match in matches]
