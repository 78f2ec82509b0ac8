"""A match as video frames. A film stores each frame's state, and renders it on demand."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RATE = 30  # Frames a second.
ENDING = 2 * RATE  # Frames for which the result is shown.


@dataclass(frozen=True)
class Caption:
    """Text for a frame that the game cannot supply, such as the players' names."""

    players: Sequence[str] = ()
    outcomes: Sequence[int | None] = ()
    note: str = ""


class Film(ABC):
    @abstractmethod
    def __len__(self) -> int:
        """The number of frames so far."""

    @abstractmethod
    def picture(self, index: int, caption: Caption) -> np.ndarray:
        """Return a frame, uint8 [height, width, 3]. Those past the last show the result."""
