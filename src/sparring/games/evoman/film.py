"""Every frame of a fight, also those between decisions."""

from typing import TYPE_CHECKING, cast

import numpy as np

from sparring.core.film import Caption, Film
from sparring.core.game import RUNNING
from sparring.games.evoman.picture.scene import MEMORY, draw
from sparring.games.evoman.rules.state import Fight

if TYPE_CHECKING:
    from sparring.games.evoman.game import EvoManTable


class FightFilm(Film):
    """The table plays several frames in one compiled call, and a hook there would slow training.
    So a copy plays them first, with a frame limit of 0 that stops it after every frame.
    """

    def __init__(self, table: "EvoManTable", slot: int) -> None:
        self.table, self.slot, self.twin = table, slot, cast("EvoManTable", table.game.open(1))
        self.fights: list[Fight] = []

    def look_ahead(self) -> None:
        """Keep the frames that the table's next `advance` will play."""
        table, twin = self.table, self.twin
        if table.status[self.slot] != RUNNING or table.waiting[self.slot].any():
            return
        twin.matches[0] = table.matches[self.slot]
        fight, limit = twin.fights[0], table.fights[self.slot]["frame_limit"]
        fight["frame_limit"] = 0
        while True:
            twin.status[0], twin.waiting[0] = RUNNING, False
            twin.advance()
            if twin.status[0] == RUNNING:  # A seat must decide.
                break
            self.fights.append(twin.fights.copy()[0])
            if fight["frame"] >= limit or 0 in (fight["player"]["life"], fight["enemy"]["life"]):
                break

    def __len__(self) -> int:
        return len(self.fights)

    def picture(self, index: int, caption: Caption) -> np.ndarray:
        last = len(self.fights) - 1
        before = [self.fights[min(i, last)] for i in range(max(0, index - MEMORY), index)]
        return draw(self.fights[min(index, last)], before, caption, max(0, index - last))
