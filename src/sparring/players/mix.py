"""A weighted mix of players, of which one is drawn for each match."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from sparring.core.game import Game
from sparring.core.player import Player, Turn
from sparring.storage.mixes import MAX_MEMBERS
from sparring.support.errors import Failure, InputError


class Mix(Player):
    def __init__(
        self, name: str, members: Sequence[tuple[float, Player]], folder: Path | None = None
    ) -> None:
        self.name, self.folder = name, folder  # Paths in its members' names start at `folder`.
        total = math.fsum(weight for weight, _ in members)
        self._members = [
            (weight / total * share, member)
            for weight, player in members
            for share, member in player.members()
            if weight > 0
        ]
        if len(self._members) > MAX_MEMBERS:
            raise InputError(f"{name} has over {MAX_MEMBERS} players; leave some out.")

    def members(self) -> Sequence[tuple[float, Player]]:
        return self._members

    def check(self, game: Game, seat: int) -> None:
        for _, member in self._members:
            member.check(game, seat)

    def act(self, turn: Turn) -> NoReturn:
        raise Failure(f"{self.name} does not act itself; seat one of its members().")
