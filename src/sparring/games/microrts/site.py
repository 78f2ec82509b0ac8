"""One of a game's maps, with its time limit and the replays that were played on it."""

from collections.abc import Sequence
from functools import cached_property

from sparring.games.microrts import maps
from sparring.games.microrts.replays import Replay
from sparring.games.strategy import Strategy
from sparring.support.errors import InputError


class Site:
    def __init__(self, name: str, ticks: int) -> None:
        self.name, self.ticks = name, ticks
        # By this a replay knows the user's map, whatever its file is called. So the file is read
        # now, as it may change.
        self.digest = self.layout.digest if maps.is_file(name) else None
        self.wins: list[list[Replay]] = [[], []]  # The replays that each seat won.
        self.strategies: list[Strategy] = []  # What a seat may be given to follow.

    @cached_property
    def layout(self) -> maps.Map:
        return maps.read(self.name)

    def take(self, replays: Sequence[Replay], source: str) -> None:
        """Keep the wins on this map, and what their winners built."""
        own = [r for r in replays if (r.digest or r.map) == (self.digest or self.name)]
        size = self.layout.width, self.layout.height
        if any((replay.orders[:, [2, 3, 5, 6]] >= size * 2).any() for replay in own):
            raise InputError(f"A replay in {source} has an order off the map. Remove it.")
        self.wins = [[r for r in own if r.winner == seat] for seat in (0, 1)]
        self.strategies = [r.strategies[seat] for seat in (0, 1) for r in self.wins[seat]]
        if not self.strategies:
            raise InputError(f"No replay in {source} has a winner on {self.name}; record some.")
