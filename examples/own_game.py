"""Your own game and player: Nim, and the rule that plays it perfectly.

python examples/own_game.py
sparring train py:examples/own_game.py:Nim,most=15 --against py:examples/own_game.py:perfect
"""

import tempfile

import numpy as np

import sparring

TAKES = np.array([1, 2, 3])


class Nim(sparring.Game):
    """Seats take turns to remove one to three stones. Whoever takes the last one wins."""

    def __init__(self, most=21):
        self.name, self.most = f"nim,most={most}", most

    def space(self, seat, view="default"):
        # An agent fits any seat whose space equals its own, so one network plays both.
        return sparring.Space("nim/1", shape=(self.most + 1,), actions=(len(TAKES),))

    def open(self, slots):
        return NimTable(self, slots)


class NimTable(sparring.Table):
    """Many matches at once, one in each slot."""

    def __init__(self, game, slots):
        super().__init__(game, slots)
        self.stones = np.zeros(slots, np.int64)
        self.mover = np.zeros(slots, np.int64)

    def start(self, deals):
        # Every draw comes from the deal's seed, so that any match can be played again.
        self.stones[deals.slots] = 1 + deals.seeds % self.game.most
        self.waiting[deals.slots, 0] = True

    def observe(self, seat, view, slots):
        return np.eye(self.game.most + 1, dtype=np.float32)[self.stones[slots]]

    def legal(self, seat, view, slots):
        return self.stones[slots, None] >= TAKES

    def act(self, seat, view, slots, actions):
        self.stones[slots] -= TAKES[actions[:, 0]]
        self.mover[slots] = seat

    def advance(self):
        moved = (self.status == sparring.RUNNING) & ~self.waiting.any(axis=1)
        going, ended = moved & (self.stones > 0), moved & (self.stones == 0)
        self.waiting[going, 1 - self.mover[going]] = True
        self.outcomes[ended] = np.where(self.mover[ended, None] == [0, 1], 1, -1)
        self.returns[ended] += self.outcomes[ended]
        self.status[ended] = sparring.OVER


def perfect(observation, legal, rng):
    """Leave a multiple of four stones if that can be done."""
    spare = observation.argmax() % 4
    return spare - 1 if spare else rng.choice(np.flatnonzero(legal))


if __name__ == "__main__":
    expert = f"py:{__file__}:perfect"
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(Nim(), against=expert, steps=200_000, out=folder)
        for name, player in (("random", "random"), ("trained", run), ("perfect", expert)):
            result = sparring.evaluate(Nim(), player, expert)
            print(f"{name} wins {result.win_rate:.1%} against perfect play")
