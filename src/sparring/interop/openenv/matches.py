"""Matches whose language model is a client. They share one arena, and so one simulator.

The client's seat is played by a `LanguagePlayer`, as that of `llm:` is. So its prompts, the reading
of its replies and the cost of an illegal one cannot differ from an evaluation's.
"""

import contextvars
import logging
import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sparring.core import seeds
from sparring.core.arena import Arena
from sparring.core.game import IDLE
from sparring.core.player import Player, Turn
from sparring.core.results import Matches, Results
from sparring.evaluation.schedules import Seat, pair_up
from sparring.interop.external import MAX_FAILURES
from sparring.interop.scores import Score, forfeit_scores
from sparring.players.llm.model import Model, NoReply, Reply, Request
from sparring.players.llm.player import RECORD, LanguagePlayer, Record
from sparring.registry import GameLike, PlayerLike
from sparring.support.errors import Failure, unknown
from sparring.support.names import Name, whole_number
from sparring.support.privacy import publishable
from sparring.support.settings import plain_key

MAX_SESSIONS = 4096
SEEDS = 2**62  # A larger seed is reduced, to fit a match's number.
# It is no evaluation's seed, so a trained model is measured on deals that it has not seen.
ARENA_SEED = seeds.derive(0, seeds.TRAINING)
_POLL_SECONDS = 0.01  # Between looks at an opponent that answers in its own time.
_STOPPED, _ABANDONED = "the server has stopped", "the match was abandoned"
_CUT_OFF = "the reply was cut off before its answer began; allow more tokens"

T = TypeVar("T")
log = logging.getLogger(__name__)
_asking: contextvars.ContextVar["Match"] = contextvars.ContextVar("match")


@dataclass(frozen=True)
class Ending:
    """A match's result. After an error there is no score and no outcome."""

    score: float | None = None
    outcome: int | None = None
    forfeit: bool = False
    error: str | None = None


class Match(Player):
    """The client's seat in one match. The client calls `next`, `answer` and `abandon`."""

    def __init__(self, shared: "SharedArena", number: int) -> None:
        self.shared, self.number = shared, number
        self.name, self.view = shared.player.name, shared.player.view
        self.seat = int(shared.pairing.seat_in(np.array([number]))[0])
        self.with_client = self.abandoned = False
        self.record: Record | None = None
        self.facts = np.zeros(0)
        self._events: queue.SimpleQueue[Request | Ending] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()

    def next(self) -> Request | Ending:
        """Wait for the next prompt, or for the end."""
        return self._events.get()

    def answer(self, text: str, cut_off: bool = False) -> None:
        self._replies.put(
            Reply(text=text, cut_off=cut_off, prompt_tokens=0, completion_tokens=0, counted=False)
        )

    def abandon(self) -> None:
        self.abandoned = True
        self._replies.put(None)

    def ask(self, request: Request) -> Reply:
        self.with_client = True
        self._events.put(request)
        reply = self._replies.get()
        self.with_client = False
        if reply is None:
            raise NoReply(_ABANDONED)
        return reply

    def end(self, ending: Ending) -> None:
        self._events.put(ending)
        self._replies.put(None)  # The other seat may end a match while this one is being asked.

    def act(self, turn: Turn) -> list[Future[Any]]:
        self._slots, context = turn.slots.copy(), contextvars.copy_context()
        context.run(_asking.set, self)
        [future] = context.run(self.shared.player.act, turn)
        future.add_done_callback(lambda _: self.shared.changed.set())
        return [future]

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        self.record = record = notes.get(RECORD)
        if self.shared.score.needs_facts and outcome is not None:
            self.facts = self.shared.arena.table.facts(self.seat, self._slots)[0]
        if record and record.exchanges:
            if record.error and record.error != _ABANDONED:
                record.error = _CUT_OFF  # The player's own words name a limit that is not ours.
            self.shared.player.finish(notes, outcome)
        return {}


class _Clients(Model):
    """A model whose replies come from the client of the match that asks."""

    def __init__(self, name: Name, slots: int) -> None:
        super().__init__(name, max_tokens=1, concurrency=1)
        self.concurrency = slots  # No match may wait for another's client.

    def submit(self, work: Callable[[], T], rank: int = 0) -> Future[T]:
        return super().submit(partial(contextvars.copy_context().run, work), rank)

    def generate(self, request: Request) -> Reply:
        return _asking.get().ask(request)


class SharedArena:
    """One thread calls `play`, and any thread may `begin` a match. It is its arena's schedule."""

    def __init__(
        self,
        game: GameLike,
        opponent: PlayerLike | None = None,
        *,
        seat: Seat = None,
        score: str = "win",
        forfeit_score: float | None = None,
        sessions: int = 256,
        options: Mapping[str, str] | None = None,
    ) -> None:
        self.sessions = whole_number("sessions", sessions, 1, MAX_SESSIONS)
        slots = self.sessions + 1  # A reset over plain HTTP belongs to no session.
        given = {plain_key(key): value.strip() for key, value in (options or {}).items()}
        for key in given.keys() - set(LanguagePlayer.options):
            raise unknown("openenv setting", key, LanguagePlayer.options)
        name = Name("openenv", "", {"transcripts": "none"} | given)
        self.player = LanguagePlayer(name, _Clients(name, slots))
        self.player.name, self.player.in_training = "the client", True
        self.pairing = pair_up(game, self.player, opponent, seat, warn=True)
        self.game = self.pairing.game
        self.score = Score(score, self.game)
        self._forfeit_scores = forfeit_scores(self.pairing, self.score, forfeit_score)
        # After the pairing's players comes a place for each match that is under way.
        self.players = list(self.pairing.schedule(np.zeros(1, np.int64), ARENA_SEED).players)
        self._free = list(range(len(self.players), len(self.players) + slots))
        self.players += [self.player] * slots
        self._waiting: deque[Match] = deque()
        self.playing: dict[int, Match] = {}
        self.changed, self._lock = threading.Event(), threading.Lock()
        self._stopped, self._failures = False, 0
        self.arena = Arena(self.game, self, seed=ARENA_SEED, slots=slots)

    def begin(self, seed: int) -> Match:
        """Queue a match. The seed fixes its deal, its seat and the opponent's draws."""
        match = Match(self, seed % SEEDS)
        with self._lock:
            if self._stopped:
                match.end(Ending(error=_STOPPED))
            else:
                self._waiting.append(match)
        self.changed.set()
        return match

    def check(self) -> None:
        """Play to a first prompt, so that a game without a text view fails before it is served."""
        match = self.begin(0)
        self.play(until=lambda: match.with_client or not (self._waiting or self.playing))
        match.abandon()

    def play(self, until: Callable[[], bool]) -> None:
        """Play the clients' matches. Whoever makes `until` true must also set `changed`."""
        arena, table = self.arena, self.arena.table
        while True:
            self.changed.clear()
            if until():
                return
            before = arena.decisions.sum(), table.waiting.tobytes()
            if (results := arena.step(block=False)) is not None:
                for row in range(len(results)):
                    self._finish(results, row)
                continue
            moved = before != (arena.decisions.sum(), table.waiting.tobytes())
            if not moved and table.waiting[table.status != IDLE].any(axis=1).all():
                idle = all(match.with_client for match in self.playing.values())
                if not until():
                    self.changed.wait(None if idle else _POLL_SECONDS)

    def close(self) -> None:
        with self._lock:
            stopped, self._stopped = self._stopped, True
        if stopped:
            return
        for match in (*self._waiting, *self.playing.values()):
            match.end(Ending(error=_STOPPED))
        self.arena.close()

    def draw(self, count: int) -> Matches:
        begun = [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]
        numbers = np.array([match.number for match in begun], np.int64)
        matches = self.pairing.schedule(numbers, ARENA_SEED).matches
        for match, lineup in zip(begun, matches.lineups, strict=True):
            lineup[match.seat] = index = self._free.pop()
            self.players[index] = self.playing[index] = match
        return matches

    def _finish(self, results: Results, row: int) -> None:
        index = int(results.lineups[row].max())
        match, self.players[index] = self.playing.pop(index), self.player
        self._free.append(index)
        ending = self._ending(match, results, row)
        match.end(ending)
        if match.abandoned:
            return
        self._failures = self._failures + 1 if ending.error else 0
        if ending.error:
            where = f"The match of seed {match.number} ended in an error: {ending.error}"
            if self._failures >= MAX_FAILURES:
                raise Failure(f"{where}. So did the {self._failures - 1} before it.")
            log.warning("%s", where)

    def _ending(self, match: Match, results: Results, row: int) -> Ending:
        seat, record = match.seat, match.record
        if results.forfeited_by(seat)[row]:
            return Ending(self._forfeit_scores[seat], -1, forfeit=True)
        if results.failed_seats[row] == seat and record and record.error:
            return Ending(error=record.error)
        if results.errors[row]:
            return Ending(error=publishable(results.errors[row]))
        if not (record and record.exchanges):
            return Ending(error="the match ended before the model had a choice to make")
        outcome = int(results.outcomes[row, seat])
        score = self.score.of(outcome, float(results.returns[row, seat]), match.facts, seat)
        if not math.isfinite(score):
            return Ending(error=f"its {self.score.kind} is not a number")
        return Ending(score, outcome)
