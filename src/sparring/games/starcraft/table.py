"""A table of matches. Each slot has its own game processes, and a thread that waits for them."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

import numpy as np

from sparring.core import seeds
from sparring.core.game import RUNNING, Deals, Table
from sparring.games import strategy
from sparring.games.starcraft import features, playback
from sparring.games.starcraft.catalogue import LOOPS_PER_MINUTE, VOCABULARY
from sparring.games.starcraft.describe import SEAT_STATS, draw, seat_stats, text
from sparring.games.starcraft.engine import Engine
from sparring.games.starcraft.match import LiveMatch, Match, Seat
from sparring.games.starcraft.options import DIFFICULTIES
from sparring.support.errors import SparringError, describe

if TYPE_CHECKING:
    from sparring.games.starcraft.game import StarCraftGame

_SCORE = list(SEAT_STATS).index("score")


class StarCraftTable(Table):
    game: "StarCraftGame"

    def __init__(self, game: "StarCraftGame", slots: int) -> None:
        super().__init__(game, slots)
        self.options, self.matches = game.options, dict[int, Match]()
        self._engines = [Engine() for _ in range(slots)]
        self._threads = ThreadPoolExecutor(slots, "starcraft")
        self._jobs: dict[int, Future[None]] = {}
        self._keys = np.zeros(slots, np.uint64)
        self._trackers = [
            strategy.Tracker(VOCABULARY, slots, self.options.follow) for _ in range(game.seats)
        ]
        self._tracked = np.zeros((slots, game.seats), np.int64)  # Builds passed to each tracker.
        self._first_scores = np.zeros((slots, game.seats))
        self._new = np.zeros(slots, np.bool_)

    def start(self, deals: Deals) -> None:
        options = self.options
        for row, slot in enumerate(deals.slots.tolist()):
            key, engine = deals.seeds[row], self._engines[slot]
            views = [self.game.views[view] for view in deals.views[row]]
            match: Match
            if views[0] == playback.VIEW:
                found = playback.playable(options)
                match = playback.Playback(options, engine, found[int(key) % len(found)])
            else:
                level = views[-1] if views[-1] in DIFFICULTIES else options.difficulty
                players = options.players(level)
                match = LiveMatch(options, engine, players, int(deals.numbers[row]), int(key))
            self.matches[slot], self._keys[slot], self._new[slot] = match, key, True
            self._jobs[slot] = self._threads.submit(match.begin)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        seen = np.zeros((len(slots), self.game.space(seat).size), np.float32)
        for row, slot, own in self._seats(seat, slots):
            target = self._trackers[seat].features[slot]
            seen[row] = features.encode(own.frame, own.controls, target, own.races, own.last)
        return seen

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        legal = np.zeros((len(slots), self.game.space(seat).choices), np.bool_)
        for row, _, own in self._seats(seat, slots):
            legal[row] = own.controls.legal(own.frame)
        return legal

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        for slot, action in zip(slots.tolist(), actions.tolist(), strict=True):
            self.matches[slot].act(seat, action)

    def advance(self) -> None:
        for slot in np.flatnonzero((self.status == RUNNING) & ~self.waiting.any(axis=1)).tolist():
            if slot not in self._jobs:
                self._jobs[slot] = self._threads.submit(self.matches[slot].step)
        wait(self._jobs.values(), return_when=FIRST_COMPLETED)
        for slot in [slot for slot, job in self._jobs.items() if job.done()]:
            self._collect(slot, self._jobs.pop(slot))

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for engine in self._engines:
            engine.close()

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        facts = np.zeros((len(slots), len(self.game.facts)))
        for row, _, own in self._seats(seat, slots):
            facts[row] = own.frame.observation.game_loop, *seat_stats(own)
        return facts

    def bonuses(self, seat: int, slots: np.ndarray) -> np.ndarray:
        gained = self.facts(seat, slots)[:, 1 + _SCORE] - self._first_scores[slots, seat]
        return self._trackers[seat].bonuses(slots, self.options.score * gained, self.game.bonuses)

    def text(self, seat: int, slot: int) -> str:
        seats = self.matches[slot].seats
        return text(seats[seat].frame) if seat < len(seats) else ""

    def picture(self, slot: int) -> np.ndarray:
        if job := self._jobs.get(slot):
            wait([job])
        return draw(self.matches[slot].seats[0].frame)

    def _seats(self, seat: int, slots: np.ndarray) -> list[tuple[int, int, Seat]]:
        """Return (row, slot, seat) where `seat` is not the game's own bot, which shows nothing."""
        rows = [(row, slot, self.matches[slot].seats) for row, slot in enumerate(slots.tolist())]
        return [(row, slot, seats[seat]) for row, slot, seats in rows if seat < len(seats)]

    def _collect(self, slot: int, job: Future[None]) -> None:
        """Copy the match's state into the table's arrays once its thread's job has finished."""
        match = self.matches[slot]
        try:
            job.result()
        except SparringError:
            raise
        except Exception as error:
            self._engines[slot].close()  # The next match gets a new one.
            source = f" on {match.recording.path}" if isinstance(match, playback.Playback) else ""
            self.fail(slot, f"StarCraft II failed{source} at loop {match.loop}: {describe(error)}")
            return
        for index, seat in enumerate(match.seats):
            if self._new[slot]:
                self._assign_strategy(slot, index, match)
            for loop, name, kind, ordered in seat.builds.made[self._tracked[slot, index] :]:
                if name in VOCABULARY.columns:
                    self._trackers[index].add(slot, name, kind, loop / LOOPS_PER_MINUTE, ordered)
            self._tracked[slot, index] = len(seat.builds.made)
            self.waiting[slot, index] = match.status == RUNNING and seat.next_loop <= match.loop
        self._new[slot] = False
        seen = match.seats[0].frame.observation
        outcomes = np.array([match.outcome, -match.outcome][: self.game.seats])
        self.returns[slot] = seen.score.score if self.game.scored else outcomes
        if match.status != RUNNING:
            stats = [seen.game_loop, *(x for seat in match.seats for x in seat_stats(seat))]
            self.stats[slot] = stats + [np.nan] * (len(self.game.stats) - len(stats))
            self.status[slot], self.outcomes[slot] = match.status, outcomes

    def _assign_strategy(self, slot: int, index: int, match: Match) -> None:
        seat, key = match.seats[index], int(seeds.mix(self._keys[slot], index))
        pool = [match.strategy] if match.strategy else self.game.strategies.get(seat.race.lower())
        self._trackers[index].start(slot, strategy.draw(pool or [], key, self.options.blank), key)
        self._tracked[slot, index] = 0
        self._first_scores[slot, index] = seat.frame.observation.score.score
