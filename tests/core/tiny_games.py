"""Games and players so small that every answer can be worked out by hand."""

import numpy as np

import sparring
from sparring.core.arena import Arena
from sparring.core.results import FixedSchedule, Matches
from sparring.core.trajectory import Recorder
from sparring.registry import make_game, make_player


class Count(sparring.Game):
    """Counts its steps, t = 0, 1, ..., and pays each mover its action plus 1.

    Of three actions, number t % 3 is illegal. The seats move at once, or with `turns` in turn.
    A match ends with `ending` after `length` steps, plus `spread` for each deal before it.
    """

    name = "count"

    def __init__(self, seats=1, length=3, ending=sparring.OVER, turns=False, spread=0):
        self.seats, self.length, self.ending = seats, length, ending
        self.turns, self.spread = turns, spread

    def space(self, seat, view="default"):
        return sparring.Space("count/1", (2,), (3,))

    def open(self, slots):
        return CountTable(self, slots)


class CountTable(sparring.Table):
    def __init__(self, game, slots):
        super().__init__(game, slots)
        self.time, self.deal = np.zeros((2, slots), np.int64)

    def start(self, deals):
        self.time[deals.slots], self.deal[deals.slots] = 0, deals.numbers
        self.ask(deals.slots)

    def ask(self, slots):
        if self.game.turns:
            self.waiting[slots, self.time[slots] % 2] = True
        else:
            self.waiting[slots] = True

    def observe(self, seat, view, slots):
        return np.column_stack([self.time[slots], self.deal[slots]]).astype(np.float32)

    def legal(self, seat, view, slots):
        return np.arange(3) != self.time[slots, None] % 3

    def act(self, seat, view, slots, actions):
        self.returns[slots, seat] += actions[:, 0] + 1

    def advance(self):
        slots = np.flatnonzero((self.status == sparring.RUNNING) & ~self.waiting.any(axis=1))
        self.time[slots] += 1
        last = self.time[slots] == self.game.length + self.game.spread * self.deal[slots]
        self.ask(slots[~last])
        ended = slots[last]
        self.outcomes[ended] = np.sign(self.returns[ended] - self.returns[ended, ::-1])
        self.status[ended] = self.game.ending

    def save(self):
        return {"time": self.time.copy(), "deal": self.deal.copy()}

    def restore(self, state):
        self.time[:], self.deal[:] = state["time"], state["deal"]


class Lowest(sparring.Player):
    """In `Count` it plays 1, 0, 0, 1, ... and earns 2, 1, 1, 2, ..."""

    def act(self, turn):
        return turn.legal.argmax(axis=1)


class Highest(sparring.Player):
    """In `Count` it plays 2, 2, 1, 2, ... and earns 3, 3, 2, 3, ..."""

    def act(self, turn):
        return 2 - turn.legal[:, ::-1].argmax(axis=1)


class Acting(sparring.Player):
    """Plays by a function of the turn."""

    def __init__(self, act, memory_size=0):
        self.function, self.memory_size = act, memory_size

    def act(self, turn):
        return self.function(turn)


def arena_of(game, *players, matches=1, seed=0, slots=None, extras=None, **options):
    """Return an arena in which player i has seat i, and is recorded."""
    game, numbers = make_game(game), np.arange(matches)
    lineups = np.tile(np.arange(game.seats), (matches, 1))
    schedule = FixedSchedule(
        [make_player(p, game) for p in players], Matches(numbers, numbers, lineups)
    )
    recorders = {(seat, seat): Recorder(game.space(seat), extras) for seat in range(game.seats)}
    return Arena(game, schedule, seed=seed, slots=slots or matches, recorders=recorders, **options)


def taken(arena):
    """Return each seat's trajectory."""
    return [recorder.take() for recorder in arena.recorders.values()]


def play(game, *players, **options):
    """Return the results, followed by each seat's trajectory."""
    with arena_of(game, *players, **options) as arena:
        return arena.play(), *taken(arena)
