"""Small environments and players of the kind that users bring, some of them broken."""

import sys
import time
from concurrent.futures import Future

import gymnasium
import numpy as np
import support
from gymnasium import spaces

import sparring
from sparring.support.loading import load_object
from sparring.support.names import Name

NIM = f"{support.ROOT}/examples/own_game.py"
Nim, NimTable = (load_object(Name("py", f"{NIM}:{kind}")) for kind in ("Nim", "NimTable"))


def name(attribute):
    return f"py:{__file__}:{attribute}"


class Echo(gymnasium.Env):
    """Three steps that each pay the sum of the action. A fault strikes where the seed is odd."""

    observation_space = spaces.Dict(step=spaces.Discrete(4), noise=spaces.Box(0, 1, (2,)))

    def __init__(self, actions="discrete", fault=None):
        self.fault = fault
        self.action_space = {
            "discrete": spaces.Discrete(3, start=5),
            "multi": spaces.MultiDiscrete([2, 3], start=[10, 20]),
            "binary": spaces.MultiBinary((2, 2)),
            "mixed": spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)]),
            "wide": spaces.Box(0, 10**9, (1,), np.int64),
        }[actions]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.striking = 0, self.fault if seed % 2 else None
        return self.look(), {}

    def look(self):
        return {"step": self.steps, "noise": self.np_random.random(2, np.float32)}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        seen, reward, info = self.look(), float(np.sum(action)), {"is_success": True}
        match self.striking:
            case "raise":
                raise KeyError("lost")
            case "exit":
                sys.exit(0)
            case "hang":
                time.sleep(60)
            case "nan reward":
                reward = float("nan")
            case "no reward":
                reward = None
            case "nan observation":
                seen["noise"][0] = np.nan
            case "no action":
                info["action_mask"] = np.zeros(3, np.int8)
            case "outcome":
                info["outcome"] = "won"
        return seen, reward, self.steps == 3, False, info


echo = Echo()


class Masked(Echo):
    def action_masks(self):
        return np.arange(3) == self.steps


class BrokenNim(Nim):
    """A fault strikes the matches that begin with an odd number of stones, or the whole table."""

    def __init__(self, fault):
        super().__init__()
        self.fault, self.timeout = fault, 0.2 if fault in ("spin", "silent") else 30

    def open(self, slots):
        return BrokenTable(self, slots)


class BrokenTable(NimTable):
    def start(self, deals):
        super().start(deals)
        self.odd = getattr(self, "odd", np.zeros(len(self.status), bool))
        self.odd[deals.slots] = self.stones[deals.slots] % 2 == 1

    def observe(self, seat, view, slots):
        seen = super().observe(seat, view, slots)
        return seen[:, 1:] if self.game.fault == "shape" else seen

    def legal(self, seat, view, slots):
        return super().legal(seat, view, slots) & ~(
            self.odd[slots, None] & (self.game.fault == "mask")
        )

    def advance(self):
        if self.game.fault == "silent":
            return
        super().advance()
        struck = self.odd & (self.status == sparring.OVER)
        match self.game.fault:
            case "raise":
                raise ZeroDivisionError("oops")
            case "spin":
                while True:
                    pass
            case "outcome":
                self.outcomes[struck] = 7
            case "reward":
                self.returns[struck] = np.inf
            case "status":
                self.status[struck] = 0
            case "replace":
                self.returns = self.returns.tolist()


def constant(observation):
    return 0


def faulty(observation, fault):
    """Plays Nim by taking one stone, except that it fails on seeing two."""
    if observation.argmax() != 2:
        return 0
    if fault == "raise":
        raise KeyError("lost")
    if fault == "exit":
        sys.exit(0)
    if fault == "hang":
        time.sleep(60)
    return {"none": None, "text": "0", "float": 0.5, "many": [0, 0], "illegal": 2, "negative": -1}[
        fault
    ]


class Cheat(sparring.Player):
    def act(self, turn):
        turn.legal[:] = True
        return np.zeros(len(turn), int)


class Slow(sparring.Player):
    def __init__(self, answer=None):
        self.answer, self.timeout = answer, 0.2 if answer is None else 30

    def act(self, turn):
        futures = [Future() for _ in range(len(turn))]
        for future in futures if self.answer is not None else ():
            future.set_result(self.answer)
        return futures


class Cycle:
    """Rock, paper, scissors in turn, with the interface of a loaded agent."""

    def predict(self, observation, legal=None, memory=None):
        return (memory or 0) % 3, (memory or 0) + 1

    def probabilities(self, observation, legal=None, memory=None):
        return np.eye(3)[(memory or 0) % 3]


class Reactive:
    """Plays what the opponent played last, shifted; `first` at the start."""

    def __init__(self, shift=0, first=0):
        self.shift, self.first = shift, first

    def predict(self, observation):
        theirs = observation[len(observation) // 2 :]
        return (theirs.argmax() + self.shift) % len(theirs) if theirs.any() else self.first, None

    def probabilities(self, observation):
        return np.eye(len(observation) // 2)[self.predict(observation)[0]]


class Scripted(sparring.RowPlayer):
    def __init__(self, *moves):
        self.moves = moves

    def choose(self, turn, row):
        return turn.notes(row).setdefault("moves", list(self.moves)).pop(0)
