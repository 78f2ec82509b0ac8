"""Tiny games whose right answers are known, and networks of a user's own."""

import os

import numpy as np
import torch

import sparring
from sparring.networks.base import FORBIDDEN


class Puzzle(sparring.Game):
    """One seat sees a cue, 0 or 1, and after `length` steps is paid for naming it.

    `hidden` shows it in the first step only. `offset` and `scale` distort the observation.
    """

    seats = 1
    facts = {"cue": "What to name."}  # noqa: RUF012

    def __init__(self, length=1, hidden=False, scale=1.0, offset=0.0, poison=""):
        self.name = "puzzle"
        self.length, self.hidden, self.scale, self.offset = length, hidden, scale, offset
        self.poison = poison

    def space(self, seat, view="default"):
        return sparring.Space("puzzle/1", (3,), (2,))

    def open(self, slots):
        return PuzzleTable(self, slots)

    def defaults(self, algo):
        return {
            "steps": 30_000,
            "slots": 64,
            "rollout": 16,
            "minibatch": 256,
            "hidden": (16,),
            "learning_rate": 0.005,
        }


class PuzzleTable(sparring.Table):
    def __init__(self, game, slots):
        super().__init__(game, slots)
        self.cue, self.time = np.zeros((2, slots), np.int64)
        self.said = np.zeros((slots, len(game.space(0).actions)), np.int64)

    def start(self, deals):
        self.cue[deals.slots], self.time[deals.slots] = deals.seeds % 2, 0
        self.waiting[deals.slots] = True

    def observe(self, seat, view, slots):
        game, time = self.game, self.time[slots]
        shown = np.eye(2)[self.cue[slots]] * ((time == 0) | (not game.hidden))[:, None]
        seen = np.column_stack([shown, time == game.length - 1])
        return (seen * game.scale + game.offset).astype(np.float32)

    def facts(self, seat, slots):
        return self.cue[slots, None].astype(float)

    def act(self, seat, view, slots, actions):
        self.said[slots] = actions

    def advance(self):
        moved = (self.status == sparring.RUNNING) & ~self.waiting[:, 0]
        self.time[moved] += 1
        ended = moved & (self.time == self.game.length)
        self.waiting[moved & ~ended] = True
        self.conclude(ended)
        if self.game.poison and os.path.exists(self.game.poison):
            self.returns[moved] = np.nan

    def conclude(self, ended):
        self.outcomes[ended, 0] = np.where(self.right()[ended], 1, -1)
        self.returns[ended] += self.outcomes[ended]
        self.status[ended] = sparring.OVER

    def right(self):
        return self.said[:, 0] == self.cue

    def save(self):
        return {"cue": self.cue.copy(), "time": self.time.copy()}

    def restore(self, state):
        self.cue[:], self.time[:] = state["cue"], state["time"]


class Treadmill(Puzzle):
    """Pays 1 a step for ever, in a state that never changes, and stops at a time limit."""

    def open(self, slots):
        return TreadmillTable(self, slots)


class TreadmillTable(PuzzleTable):
    def observe(self, seat, view, slots):
        return np.ones((len(slots), 3), np.float32)

    def act(self, seat, view, slots, actions):
        self.returns[slots] += 1

    def conclude(self, ended):
        self.status[ended] = sparring.TIME_LIMIT


class Pairs(Puzzle):
    """Two parts must differ, and the first must be the cue. Equal parts are illegal."""

    def space(self, seat, view="default"):
        return sparring.Space("pairs/1", (3,), (3, 3))

    def open(self, slots):
        return PairsTable(self, slots)


class PairsTable(PuzzleTable):
    def act(self, seat, view, slots, actions):
        super().act(seat, view, slots, actions)
        for slot in slots[actions[:, 0] == actions[:, 1]]:
            self.fail(slot, "equal parts")

    def right(self):
        return super().right() & (self.said[:, 1] == 2)


class Chained(torch.nn.Module):
    """An autoregressive network for `Pairs`."""

    autoregressive = True

    def __init__(self, space, architecture):
        super().__init__()
        self.layer = torch.nn.Linear(space.size, space.choices + 1)

    def forward(self, x, choose):
        first, second, value = self.layer(x).split([3, 3, 1], dim=-1)
        second = second.masked_fill(choose(0, first)[:, None] == torch.arange(3), FORBIDDEN)
        choose(1, second)
        return torch.cat([first, second], dim=-1), value


def names_first_cue(observation, legal):
    return int(observation[1])


class Recaller(sparring.RowPlayer):
    def choose(self, turn, row):
        return turn.notes(row).setdefault("cue", int(turn.observations[row, 1]))
