"""OpenSpiel's forward model: a seat's knowledge is one state that the seat cannot rule out."""

import contextlib
import random
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.game import Table
from sparring.games.openspiel.engine import State, quiet
from sparring.games.openspiel.table import StateTable
from sparring.support.errors import Failure, InputError

if TYPE_CHECKING:
    from sparring.games.openspiel.game import OpenSpielGame

_PROBES = 32


class OpenSpielModel:
    def __init__(self, game: "OpenSpielGame") -> None:
        self.game, self.engine = game, game.engine
        self.hidden = self.engine.hidden or self.engine.hides_chance()
        if self.engine.samples_chance:
            raise self._refusal("its states hold their future random draws")
        if self.hidden and not self._resamples():
            raise self._refusal("OpenSpiel cannot draw its hidden information afresh")
        chance = (
            self.engine.type.chance_mode != self.engine.pyspiel.GameType.ChanceMode.DETERMINISTIC
        )
        self.deterministic = not (chance or self.hidden or self.engine.simultaneous)

    def knowledge(self, table: Any, seat: int, slots: np.ndarray) -> np.ndarray:
        states = np.empty(len(slots), object)
        for row, slot in enumerate(slots.tolist()):
            # Resampling with a fixed key removes the true hidden information.
            states[row] = self._resampled(table.state(slot), seat, 0)
        return states

    def determinise(self, seat: int, knowledge: np.ndarray, keys: np.ndarray) -> Table:
        rows = zip(knowledge, keys.tolist(), strict=True)
        states = [self._resampled(state, seat, key) for state, key in rows]
        return StateTable.determinised(self.game, states, seat, keys)

    def _resampled(self, state: State, seat: int, key: int) -> State:
        """Return a new state that `seat` cannot tell from this one."""
        if not self.hidden:
            return state.clone()
        drawn = state.resample_from_infostate(seat, random.Random(key).random)
        if self.engine.tensor_bytes(drawn, seat) != self.engine.tensor_bytes(state, seat):
            raise Failure(f"In resampling {self.game.name}, OpenSpiel changed what a seat knows.")
        return drawn

    def _resamples(self) -> bool:
        """Test resampling at the first decision. Most games raise, and some keep the true cards."""
        state = self.engine.first_decision()
        seat = max(state.current_player(), 0)
        with contextlib.suppress(RuntimeError, Failure), quiet():
            drawn = (self._resampled(state, seat, key) for key in range(_PROBES))
            return any(other.history() != state.history() for other in drawn)
        return False

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self.game.name} has no forward model: {reason}. Choose another game.")
