"""A batch of matches in the engine. Java plays them, and writes into this table's arrays."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core import seeds
from sparring.core.game import DEFAULT_VIEW, ERROR, RUNNING, Deals, Table
from sparring.games import strategy
from sparring.games.microrts import engine
from sparring.games.microrts.board import Board
from sparring.games.microrts.bots import ENGINE_BOTS, LOSER
from sparring.games.microrts.layout import KINDS, SPACE, TYPES, VOCABULARY
from sparring.games.microrts.replays import ORDER, Replay
from sparring.support.errors import InputError, require

if TYPE_CHECKING:
    from sparring.games.microrts.game import MicroRTSGame
    from sparring.games.microrts.picture import MatchFilm

FACTS = {
    "ticks": "Ticks played so far.",
    "resources": "Resources in store.",
    "harvested": "Resources brought to a base so far.",
    "workers": "Workers alive.",
    "soldiers": "Light, heavy and ranged units alive.",
    "buildings": "Bases and barracks standing.",
    "losses": "Units and buildings lost so far.",
    "score": "Resources, plus the cost of each unit and building times its share of life.",
    "kills": "Units and buildings that the opponent has lost so far.",
    "opponent_score": "The opponent's score.",
}
_BY_SEAT = ("harvested", "built", "kills", "score")
STATS = ("ticks", *(f"seat{seat}_{name}" for seat in (0, 1) for name in _BY_SEAT))
# Columns of the counters that the engine writes for each seat.
_STATUS, _WAITING, _OUTCOME, _TICKS, _RESOURCES, _HARVESTED = range(6)
_LOSSES, _SCORE, _INTACT = 9, 10, 11
_PLAYERS = {DEFAULT_VIEW: "agent", LOSER: "script"} | {k: v[0] for k, v in ENGINE_BOTS.items()}
_NO_ORDERS = np.zeros(0, np.int32)
_MAP_DRAW = 0
_MINUTES = 24  # Pseudo-rewards fade by StarCraft minutes. A full match counts as this many.


class MicroRTSTable(Table):
    game: "MicroRTSGame"

    def __init__(self, game: "MicroRTSGame", slots: int) -> None:
        super().__init__(game, slots)
        kind, jpype = engine.batch_class(), require("jpype", "microrts")
        self._observations = np.zeros((slots, 2, kind.SIZE), np.float32)
        self._legal = np.zeros((slots, 2, kind.CHOICES), np.bool_)
        self._counters = np.zeros((slots, 2, kind.FIGURES), np.int32)
        self._requests = np.zeros(slots * (1 + len(SPACE.actions)), np.int32)
        shared = (self._observations, self._legal, self._counters, self._requests)
        buffers = [jpype.nio.convertToDirectBuffer(a.reshape(-1).view(np.uint8)) for a in shared]
        self._batch: Any = kind(slots, game.fog, game.noise, *buffers)
        for site in game.sites:
            parts = (site.layout.terrain, site.layout.resources, site.layout.units)
            arrays = (np.ravel(part).astype(np.int32) for part in parts)
            self._batch.addMap(site.layout.width, *arrays, site.ticks)
        self._sites = [game.sites[0]] * slots
        self._trackers = [strategy.Tracker(VOCABULARY, slots, game.follow) for _ in range(2)]
        self._views: list[list[str]] = [[] for _ in range(slots)]
        self._replays: list[Replay | None] = [None] * slots  # Those being played back.

    def start(self, deals: Deals) -> None:
        game = self.game
        self._counters[deals.slots] = 0
        for slot, key, row in zip(deals.slots.tolist(), deals.seeds, deals.views, strict=True):
            views = self._views[slot] = [game.views[view] for view in row]
            number = int(seeds.uniform(key, _MAP_DRAW) * len(game.sites))
            site = self._sites[slot] = game.sites[number]
            replay, strategies = None, site.strategies
            if LOSER in views:
                winner = 1 - views.index(LOSER)
                replay = site.wins[winner][int(key) % len(site.wins[winner])]
                strategies = [replay.strategies[winner]]
            self._replays[slot] = replay
            for seat, tracker in enumerate(self._trackers):
                own = seeds.mix(key, seat)
                target = strategy.draw(strategies, own, game.blank)
                tracker.start(slot, target if views[seat] == DEFAULT_VIEW else None, own)
            script = _NO_ORDERS if replay is None else replay.orders.ravel()
            players = (_PLAYERS[view] for view in views)
            self._batch.start(slot, number, int(key) >> 1, *players, script)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        self._refresh(seat, slots)
        return np.hstack([self._observations[slots, seat], self._trackers[seat].features[slots]])

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        self._refresh(seat, slots)
        return self._legal[slots, seat]

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        self._batch.act(seat, self._request(np.column_stack([slots, actions])))

    def recorded(self, seat: int, slots: np.ndarray) -> np.ndarray:
        """Return the actions with which a waiting seat repeats its replay."""
        if any(self._replays[slot] is None for slot in slots.tolist()):
            raise InputError("bot:winner repeats a replay, so its opponent must be bot:loser.")
        return np.array(self._batch.recorded(seat, self._request(slots))).reshape(len(slots), -1)

    def advance(self) -> None:
        slots = np.flatnonzero((self.status == RUNNING) & ~self.waiting.any(axis=1))
        if not len(slots):
            return
        begun = np.array(self._batch.advance(self._request(slots)), np.int32).reshape(-1, 4)
        # Builds that start in the same tick enter the build order sorted by unit type.
        for slot, seat, kind, tick in begun[np.lexsort(begun.T[2:])].tolist():
            minutes = _MINUTES * tick / self._sites[slot].ticks
            self._trackers[seat].add(slot, TYPES[kind], minutes=minutes)
        counters = self._counters[slots]
        self.status[slots], self.waiting[slots] = counters[:, 0, _STATUS], counters[..., _WAITING]
        self.outcomes[slots] = self.returns[slots] = counters[..., _OUTCOME]
        for slot in slots[counters[:, 0, _STATUS] != RUNNING].tolist():
            self._finish(slot)

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        own, other = self._counters[slots, seat], self._counters[slots, 1 - seat]
        scores = own[:, _SCORE] / 100, other[:, _LOSSES], other[:, _SCORE] / 100
        return np.column_stack([own[:, _TICKS:_SCORE], *scores])

    def bonuses(self, seat: int, slots: np.ndarray) -> np.ndarray:
        game, leads = self.game, self._counters[slots, seat] - self._counters[slots, 1 - seat]
        earned = (game.score * leads[:, _SCORE] + game.damage * leads[:, _INTACT]) / 100
        return self._trackers[seat].bonuses(slots, earned, game.bonuses)

    def board(self, slot: int) -> Board:
        counters, layout = self._counters[slot, :, _TICKS:], self._sites[slot].layout
        return Board.read(layout, self.game.fog, (*counters, self._batch.units(slot)))

    def text(self, seat: int, slot: int) -> str:
        return self.board(slot).text(seat, int(self._batch.asked(slot, seat)))

    def picture(self, slot: int) -> np.ndarray:
        from sparring.games.microrts.picture import draw

        return draw(self.board(slot))

    def film(self, slot: int) -> "MatchFilm":
        from sparring.games.microrts.picture import MatchFilm

        return MatchFilm(self._sites[slot].layout, self.game.fog, self._batch.film(slot))

    def transcript(self, slot: int) -> str:
        return "".join(
            f"Tick {tick}: seat {seat} at ({x}, {y}): {KINDS[kind]} ({to_x}, {to_y})\n"
            for tick, seat, x, y, kind, to_x, to_y in self.engine_orders(slot)
        )

    def engine_orders(self, slot: int) -> list[list[int]]:
        return self.replay(slot).orders.tolist()

    def replay(self, slot: int) -> Replay:
        """Return the match so far."""
        winners = np.flatnonzero(self.outcomes[slot] > 0).tolist()
        return Replay(
            self._sites[slot].name,
            tuple("agent" if view == DEFAULT_VIEW else view for view in self._views[slot]),
            winners[0] if winners else None,
            int(self._counters[slot, 0, _TICKS]),
            tuple(tracker.played(slot) for tracker in self._trackers),
            np.array(self._batch.orders(slot), np.int32).reshape(-1, ORDER),
            self._sites[slot].digest,
        )

    def close(self) -> None:
        self._batch = None

    def _refresh(self, seat: int, slots: np.ndarray) -> None:
        """The engine fills in observations only for waiting seats. Request them for the others."""
        if len(unasked := slots[~self.waiting[slots, seat]]):
            self._batch.look(seat, self._request(unasked))

    def _request(self, rows: np.ndarray) -> int:
        self._requests[: rows.size] = rows.ravel()
        return len(rows)

    def _finish(self, slot: int) -> None:
        if self.status[slot] == ERROR:
            self.fail(slot, str(self._batch.error(slot)))
            return
        counters = self._counters[slot].tolist()
        stats = [counters[0][_TICKS]]
        for own, other, tracker in zip(counters, counters[::-1], self._trackers, strict=True):
            built = sum(tracker.played(slot).units.values())
            stats += [own[_HARVESTED], built, other[_LOSSES], own[_SCORE] / 100]
        self.stats[slot] = stats
        if self.game.record:
            self.replay(slot).save(self.game.record)
