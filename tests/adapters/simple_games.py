"""Games as newcomers would write them. None of those that hide something declares it."""

import random
import runpy
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from support import ROOT

import sparring

NIM, KUHN = f"py:{ROOT}/examples/nim.py:Nim", f"py:{ROOT}/examples/kuhn.py:Kuhn"
Nim = runpy.run_path(f"{ROOT}/examples/nim.py")["Nim"]
Kuhn = runpy.run_path(f"{ROOT}/examples/kuhn.py")["Kuhn"]
LINES = ("012", "345", "678", "036", "147", "258", "048", "246")


def won_by(seat):
    return (1, -1) if seat == 0 else (-1, 1)


class Pile(Nim):
    def __init__(self, stones=10):
        self.first = stones

    def reset(self, rng):
        self.stones, self.turn = self.first, 0

    def observe(self, seat):
        return [self.stones == n for n in range(self.first + 1)]


class TicTacToe(sparring.SimpleGame):
    actions = 9

    def reset(self, rng):
        self.board, self.turn = [None] * 9, 0

    def legal(self):
        return [cell is None for cell in self.board]

    def observe(self, seat):
        return [[cell == side for cell in self.board] for side in (seat, 1 - seat)]

    def step(self, action):
        self.board[action] = self.turn
        if any(all(self.board[int(cell)] == self.turn for cell in line) for line in LINES):
            return won_by(self.turn)
        self.turn = 1 - self.turn
        return None if None in self.board else (0, 0)


class Pig(sparring.SimpleGame):
    """It keeps records of the past, which no observation shows."""

    actions = ("roll", "hold")

    def reset(self, rng):
        self.scores, self.total, self.turn, self.log, self.last = [0, 0], 0, 0, [], 0

    def observe(self, seat):
        return [self.scores[seat], self.scores[1 - seat], self.total]

    def step(self, action, rng):
        self.last = 0 if action else rng.integers(1, 7)
        self.log.append(self.last)
        self.total = 0 if self.last == 1 else self.total + self.last
        if self.scores[self.turn] + self.total >= 20:
            return won_by(self.turn)
        if self.last < 2:
            self.scores[self.turn] += self.total
            self.total, self.turn = 0, 1 - self.turn


class Race(sparring.SimpleGame):
    """Move by the dice just rolled, or by 7. Only their sum is shown."""

    actions = 2

    def reset(self, rng):
        self.places, self.turn, self.dice = [0, 0], 0, rng.integers(1, 7, size=2)

    def observe(self, seat):
        return [self.places[seat], self.places[1 - seat], self.dice.sum()]

    def step(self, action, rng):
        self.places[self.turn] += 7 if action else self.dice.sum()
        if self.places[self.turn] >= 30:
            return won_by(self.turn)
        self.turn, self.dice = 1 - self.turn, rng.integers(1, 7, size=2)


@dataclass
class Drift(sparring.SimpleGame):
    """Real numbers, all of them shown."""

    actions, seats, max_steps = 2, 1, 12
    visits: dict = field(default_factory=dict)

    def reset(self, rng):
        self.place, self.visits = rng.uniform(-1, 1), defaultdict(lambda: 0)

    def observe(self, seat):
        return [self.place]

    def step(self, action, rng):
        self.place += action - 0.5 + rng.normal(0, 0.1)
        self.visits[action] += 1
        self.pay(-abs(self.place))


class Throws(sparring.SimpleGame):
    """Rock, paper, scissors, paid round by round."""

    actions, turn, rounds = ("rock", "paper", "scissors"), "both", 3

    def reset(self, rng):
        self.round, self.last = 0, (-1, -1)

    def observe(self, seat):
        return [self.round, self.last[seat], self.last[1 - seat]]

    def step(self, actions):
        self.round, self.last = self.round + 1, actions
        lead = (actions[0] - actions[1] + 1) % 3 - 1
        self.pay(lead, -lead)
        return (0, 0) if self.round == self.rounds else None


class Guess(sparring.SimpleGame):
    """Call a coin."""

    actions, seats = 2, 1

    def reset(self, rng):
        pass

    def observe(self, seat):
        return [0]

    def step(self, action, rng):
        return 1 if action == rng.integers(2) else -1


class KeptRng(Guess):
    def reset(self, rng):
        self.rng = rng

    def step(self, action):
        return super().step(action, self.rng)


class OwnGenerator(Guess):
    def reset(self, rng):
        self.coins = random.Random(int(rng.integers(1000)))

    def step(self, action):
        return 1 if action == self.coins.randrange(2) else -1


class Undeclared(Kuhn):
    redraw = None


class MoversCard(Undeclared):
    def observe(self, seat):
        return super().observe(self.turn)


class Deck(sparring.SimpleGame):
    """Is the next card higher than the last? Two deals hardly ever show the same ten cards."""

    actions, seats = 2, 1

    def reset(self, rng):
        self.deck = self.shuffled(rng)
        self.shown = [self.deck.pop() for _ in range(10)]

    def shuffled(self, rng):
        rng.shuffle(deck := list(range(52)))
        return deck

    def observe(self, seat):
        return self.shown

    def step(self, action):
        return 1 if action == (self.deck.pop() > self.shown[-1]) else -1


class SeededDeck(Deck):
    def shuffled(self, rng):
        return np.random.default_rng(rng.integers(2**32)).permutation(52).tolist()


class SortedDeck(Deck):
    def shuffled(self, rng):
        return np.argsort(rng.random(52)).tolist()


class SecretMove(sparring.SimpleGame):
    """Matching pennies, in turns."""

    actions = 2

    def reset(self, rng):
        self.turn, self.penny = 0, None

    def observe(self, seat):
        return [self.turn]

    def step(self, action):
        if self.turn:
            return won_by(int(action == self.penny))
        self.turn, self.penny = 1, action


class Password(Guess):
    """Random play almost never shows that the secret matters."""

    actions = 5000

    def reset(self, rng):
        self.secret = rng.integers(self.actions)

    def step(self, action):
        return int(action == self.secret)


class Signal(Guess):
    def reset(self, rng):
        self.truth = rng.normal()
        self.signal = self.truth + rng.normal()

    def observe(self, seat):
        return [self.signal]

    def step(self, action):
        return 1 if action == (self.truth > 0) else -1


class Closure(Guess):
    def reset(self, rng):
        coin = rng.integers(2)
        self.wins = lambda action: action == coin

    def step(self, action):
        return 1 if self.wins(action) else -1


class SecondLevel(Guess):
    """A coin is hidden only after thirty right moves, which random play never makes."""

    def reset(self, rng):
        self.depth, self.coin = 0, None

    def observe(self, seat):
        return [self.depth]

    def step(self, action, rng):
        if self.coin is not None:
            return 1 if action == self.coin else -1
        if action:
            return -1
        self.depth += 1
        self.coin = rng.integers(2) if self.depth == 30 else None
