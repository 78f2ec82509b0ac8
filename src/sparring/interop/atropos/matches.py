"""Playing groups: several matches from one game seed. A match that fails is retried."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.core.arena import Arena
from sparring.core.game import Game
from sparring.core.player import Player, Turn
from sparring.core.results import Matches, Results
from sparring.evaluation.schedules import Pairing
from sparring.interop.atropos.settings import AtroposSettings
from sparring.interop.scores import Score
from sparring.players.llm.model import Reply
from sparring.players.llm.player import RECORD, Record

_FIRST_DELAY, _LONGEST_DELAY = 0.5, 30.0  # Seconds before a failed match is played again.


class RecordingPlayer(Player):
    """Wraps a language model, and adds its transcript and the final facts to each report."""

    def __init__(self, player: Player, facts: bool, check: Callable[[Reply], None]) -> None:
        self.player, self.name, self._facts, self._check = player, player.name, facts, check

    def check(self, game: Game, seat: int) -> None:
        self.player.check(game, seat)

    def act(self, turn: Turn) -> Any:
        for row in range(len(turn)):
            notes = turn.notes(row)
            notes["place"] = (turn.table, turn.seat, turn.slots[row : row + 1])
            # A model that cannot be exported is found at its first reply, not a group later.
            for exchange in notes[RECORD].exchanges[:1] if RECORD in notes else ():
                self._check(exchange.reply)
        return self.player.act(turn)

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        table, seat, slots = notes["place"]
        facts = table.facts(seat, slots)[0] if self._facts and outcome is not None else None
        return {**self.player.finish(notes, outcome), RECORD: notes.get(RECORD), "facts": facts}


@dataclass(frozen=True)
class Played:
    record: Record
    outcome: int
    score: float


@dataclass
class Group:
    deal: int
    seat: int
    lineup: np.ndarray
    unfinished: int
    matches: list[Played] = field(default_factory=list)
    replayed: int = 0
    error: str | None = None  # Why a match was given up.

    @property
    def length(self) -> int:
        """The most replies in one of its matches."""
        return max((len(match.record.exchanges) for match in self.matches), default=0)

    def scores(self, graded: bool) -> list[float]:
        """A forfeit scores below the rest, or giving up early would limit a losing margin."""
        kept = [match.score for match in self.matches if not match.record.totals["forfeits"]]
        floor = min(kept, default=0) - 1.0 if graded else 0.0
        return [floor if m.record.totals["forfeits"] else m.score for m in self.matches]


@dataclass
class _Attempt:
    """One attempt at one of a group's matches."""

    group: Group
    failures: int = 0
    not_before: float = 0.0


class GroupSchedule:
    """An arena's schedule. A group's matches share the deal, the seat and the opponent."""

    def __init__(
        self, pairing: Pairing, score: Score, settings: AtroposSettings, slots: int, seed: int
    ) -> None:
        self.pairing, self.score = pairing, score
        self.size, self.replays = settings.group_size, settings.replays
        self.seed, self.open, self._wanted, self._deals, self._numbers = seed, 0, 0, 0, 0
        self._most = 2 * math.ceil(slots / self.size)  # A long match must not idle the other slots.
        self._waiting: list[_Attempt] = []
        self._playing: dict[int, _Attempt] = {}
        self.players: Sequence[Player] = pairing.schedule(np.zeros(1, np.int64), seed).players
        self.arena = Arena(pairing.game, self, seed=seed, slots=slots)

    def step(self, wanted: int) -> list[Group]:
        """Play on, with up to `wanted` groups under way, and return those that are complete."""
        self._wanted = min(wanted, self._most)
        results = self.arena.step()
        if results is None:
            time.sleep(0 if self.arena.busy else 0.05)
            return []
        groups = [self._finish(results, row) for row in range(len(results))]
        return [group for group in groups if group]

    def draw(self, count: int) -> Matches:
        now = time.monotonic()
        due = [attempt for attempt in self._waiting if attempt.not_before <= now]
        self._waiting = [attempt for attempt in self._waiting if attempt.not_before > now]
        while len(due) < count and self.open < self._wanted:
            deal = np.array([self._deals])
            lineup = self.pairing.schedule(deal, self.seed).matches.lineups[0]
            group = Group(self._deals, int(self.pairing.seat_in(deal)[0]), lineup, self.size)
            due += [_Attempt(group) for _ in range(self.size)]
            self._deals, self.open = self._deals + 1, self.open + 1
        due, self._waiting = due[:count], due[count:] + self._waiting
        numbers = np.arange(self._numbers, self._numbers + len(due))
        self._numbers += len(due)
        self._playing.update(zip(numbers.tolist(), due, strict=True))
        lineups = np.array([attempt.group.lineup for attempt in due], np.int64)
        deals = np.array([attempt.group.deal for attempt in due], np.int64)
        return Matches(numbers, deals, lineups)

    def _finish(self, results: Results, row: int) -> Group | None:
        attempt = self._playing.pop(int(results.numbers[row]))
        group, error = attempt.group, results.errors[row]
        if forfeit := results.forfeited_by(group.seat)[row]:
            error = None
        report = results.reports[row, group.seat] or {}
        if not error and not (report.get(RECORD) and report[RECORD].exchanges):
            error = "the match ended before the model had a choice to make"
        if not error:
            outcome = -1 if forfeit else results.outcomes[row, group.seat]
            earned = results.returns[row, group.seat]
            score = self.score.of(int(outcome), float(earned), report["facts"], group.seat)
            error = None if math.isfinite(score) else f"its {self.score.kind} is not a number"
        if not error:
            group.matches.append(Played(report[RECORD], int(outcome), score))
        elif attempt.failures < self.replays and not group.error:
            delay = min(_FIRST_DELAY * 2**attempt.failures, _LONGEST_DELAY)
            self._waiting.append(_Attempt(group, attempt.failures + 1, time.monotonic() + delay))
            group.replayed += 1
            return None
        else:
            group.error = error
        group.unfinished -= 1
        self.open -= not group.unfinished
        return None if group.unfinished else group
