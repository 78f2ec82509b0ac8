"""The base of a student's controller."""

from typing import Any

import numpy as np

from sparring.games.evoman.views import MOST_MOVES


class Controller:
    """Presses random buttons, drawn from NumPy's global generator, until it is overridden."""

    def set(self, controller: Any, n_inputs: int) -> None:
        """Take what was given to `play`, before each of the player's fights."""

    def control(self, params: np.ndarray, cont: Any = None) -> Any:
        """From the 20 sensors to left, right, jump, shoot and release, or an enemy's moves."""
        return np.random.randint(2, size=MOST_MOVES).tolist()
