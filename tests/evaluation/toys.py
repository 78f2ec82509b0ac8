"""Small games and players whose results are known in advance."""

import numpy as np

from sparring.core import seeds
from sparring.core.game import OVER, RUNNING, Game, Space, Table
from sparring.core.player import Player, RowPlayer
from sparring.networks import Architecture, make_network
from sparring.players.agent import Agent
from sparring.registry import make_game


class Lottery(Game):
    """The deal alone decides. Seat 0 wins a share `luck` of them, and its wins are long."""

    name = "lottery"

    def __init__(self, seats=2, luck=0.5, long=100, legal=(True, True, True)):
        self.seats, self.luck, self.long, self.mask = seats, luck, long, legal

    def space(self, seat, view="default"):
        return Space("lottery/1", (2,), (3,))

    def open(self, slots):
        return LotteryTable(self, slots)


class LotteryTable(Table):
    def __init__(self, game, slots):
        super().__init__(game, slots)
        self.won, self.left = np.zeros(slots, bool), np.zeros(slots, int)

    def start(self, deals):
        self.won[deals.slots] = won = seeds.uniforms(deals.seeds, 0) < self.game.luck
        self.left[deals.slots] = np.where(won, self.game.long, 1)
        self.waiting[deals.slots] = True

    def observe(self, seat, view, slots):
        return np.column_stack([self.won[slots], self.left[slots]]).astype(np.float32)

    def legal(self, seat, view, slots):
        return np.tile(self.game.mask, (len(slots), 1))

    def act(self, seat, view, slots, actions):
        pass

    def advance(self):
        ready = (self.status == RUNNING) & ~self.waiting.any(axis=1)
        self.left[ready] -= 1
        over = ready & (self.left == 0)
        self.waiting[ready & ~over] = True
        signs = np.where(self.won[over], 1, -1)[:, None] * np.array([1, -1])[: self.game.seats]
        self.outcomes[over] = self.returns[over] = signs
        self.status[over] = OVER


class Always(Player):
    def __init__(self, action):
        self.action, self.name = action, f"always {action}"

    def act(self, turn):
        return np.full(len(turn), self.action)


class Flaky(RowPlayer):
    """Plays paper. Now and then it raises, and it prints."""

    name = "flaky"
    share = 0.02

    def choose(self, turn, row):
        if turn.uniform()[row] < self.share:
            print("about to fail")
            raise RuntimeError("[bold]out of paper")
        return 1


class Broken(Flaky):
    share = 1


def fixed_agent(game, logits, seat=0, greedy=False):
    """Return an agent that gives these logits whatever it sees."""
    game = make_game(game)
    network = make_network(game.space(seat), Architecture(hidden=()))
    weights = {name: 0 * values for name, values in network.weights().items()}
    network.set_weights(weights | {"layers.0.bias": np.array([*logits, 0], np.float32)})
    return Agent([network], info={"game": game.name, "seats": {str(seat): 0}}, greedy=greedy)


def moody_agent(game, seed=0, step=0, **architecture):
    """Return an untrained agent with strong opinions, which depend on all that it has seen."""
    game = make_game(game)
    network = make_network(game.space(0), Architecture(hidden=(16,), **architecture), seed)
    random = np.random.default_rng(seed)
    spread = 1.5 if network.memory_size else 0.6
    weights = {k: random.normal(0, spread, v.shape) for k, v in network.weights().items()}
    network.set_weights(weights)
    return Agent([network], info={"game": game.name, "seats": {"0": 0, "1": 0}, "step": step})
