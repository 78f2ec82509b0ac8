"""Environments as people write them: loose with their spaces, their seeds and their rewards."""

import itertools
import random
import uuid

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

MODULE_GENERATOR = np.random.default_rng(7)
SEEDS, PLAYED = [], {}  # That `Recorded` was reset with, and the actions that followed each.


def name(attribute):
    return f"py:{__file__}:{attribute}"


class Dealer:
    __slots__ = ("generator",)

    def __init__(self):
        self.generator = np.random.RandomState(1)


class Bet(gymnasium.Env):
    """A fair bet after three steps. It ignores its seed, and draws from `source`."""

    observation_space, action_space = spaces.Box(0, 3, (1,)), spaces.Discrete(2)
    shared = random.Random(5)

    def __init__(self, source):
        self.source, self.own, self.dealers = source, random.Random(42), [Dealer()]
        self.entropy, self.alias, self.lazy = np.random.default_rng(), MODULE_GENERATOR, None
        self.bias, self.state = np.random.random(), 1
        closed = random.Random(3)
        self.closure = lambda: closed.random()

    def draw(self):
        if self.source == "torch":
            import torch

            return torch.rand(()).item()
        return {
            "own": self.own.random,
            "nested": self.dealers[0].generator.random,
            "entropy": self.entropy.random,
            "closure": self.closure,
            "lazy": lambda: self.lazy.random(),
            "unseeded": lambda: self.np_random.random(),
            "space": lambda: self.action_space.sample(),
            "class": self.shared.random,
            "module": lambda: MODULE_GENERATOR.random(),
            "alias": self.alias.random,
            "random": random.random,
            "numpy": np.random.random,
            "normal": lambda: 0.5 + np.random.normal(),
            "constructor": lambda: (self.bias + self.own.random()) % 1,
            "hidden": self.next_hidden,
        }[self.source]()

    def next_hidden(self):
        self.state = self.state * 48271 % (2**31 - 1)
        return self.state / 2**31

    def reset(self, seed=None, options=None):
        self.steps, self.lazy = 0, self.lazy or np.random.default_rng(0)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        won = self.steps == 3 and self.draw() < 0.5
        return np.full(1, self.steps), float(won), self.steps == 3, False, {"is_success": won}


class RareBet(Bet):
    """Matches differ in length, and few of them come upon the global generator."""

    def reset(self, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        return np.zeros(1), {}

    def step(self, action):
        reward = np.random.random() if self.np_random.random() < 0.01 else action
        return np.zeros(1), reward, self.np_random.random() < 0.2, False, {}


class SeedsNumpy(Bet):
    def reset(self, seed=None, options=None):
        SEEDS.append(seed)
        np.random.seed(seed)
        return super().reset()

    def step(self, action):
        return np.zeros(1), np.random.normal(), *super().step(action)[2:4], {}


class Dataset(Bet):
    """Each match is the next row."""

    rows = 0

    def reset(self, seed=None, options=None):
        self.rows += 1
        return super().reset()[0] + self.rows / 1000, {}


OBSERVATIONS = {
    "box": (spaces.Box(0, 1, (3,)), lambda n: np.eye(3, dtype=np.float32)[n]),
    "matrix": (spaces.Box(0, 1, (3, 2)), lambda n: np.outer(np.eye(3)[n], [1, 0])),
    "scalar": (spaces.Box(-1, 1, (1,)), lambda n: n - 1.0),
    "discrete": (spaces.Discrete(3), int),
    "shifted": (spaces.Discrete(3, start=4), lambda n: np.array([n + 4])),
    "multi": (spaces.MultiDiscrete([3, 2]), lambda n: np.array([n, 1])),
    "binary": (spaces.MultiBinary(3), lambda n: np.eye(3, dtype=np.int8)[n]),
    "tuple": (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), lambda n: (1, n)),
    "dict": (
        spaces.Dict(y=spaces.Discrete(3), x=spaces.Box(0, 1, (2,))),
        lambda n: {"x": np.ones(2, np.float32), "y": n},
    ),
    "cube": (spaces.Box(0, 1, (3, 3, 3)), lambda n: _lit((3, 3, 3), n, 1)),
    "board": (spaces.Box(0, 1, (4, 3, 2)), lambda n: _lit((4, 3, 2), n, 1)),
    "picture": (
        spaces.Box(0, 255, (36, 40, 3), np.uint8),
        lambda n: _lit((3, 40, 3), n, 255).repeat(12, axis=0).astype(np.uint8),
    ),
}
# Each with the one action that answers a cue.
ACTIONS = {
    "discrete": (spaces.Discrete(3), int),
    "shifted": (spaces.Discrete(3, start=-1), lambda n: n - 1),
    "multi": (spaces.MultiDiscrete([3, 2]), lambda n: np.array([n, n % 2])),
    "binary": (spaces.MultiBinary(2), lambda n: np.array([n % 2, n // 2])),
    "box": (spaces.Box(-1, 1, (1,), np.int32), lambda n: np.array([n - 1])),
    "tuple": (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2, start=5)]), lambda n: (n, 6)),
    "dict": (
        spaces.Dict(b=spaces.Discrete(3), a=spaces.Tuple([spaces.MultiBinary(1)])),
        lambda n: {"a": (np.ones(1, np.int8),), "b": n},
    ),
}


def _lit(shape, row, value):
    picture = np.zeros(shape, np.float32)
    picture[row, :, -1] = value
    return picture


class Cue(gymnasium.Env):
    """Four cues, each of which pays 1 for its own action."""

    def __init__(self, sees="box", acts="discrete", reward="float"):
        self.observation_space, self.show = OBSERVATIONS[sees]
        self.action_space, self.answer = ACTIONS[acts]
        self.reward = {"float": float, "array": np.atleast_1d, "pair": lambda x: [x, x]}[reward]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = self.right = 0
        return self.look(), {}

    def look(self):
        self.cue = int(self.np_random.integers(3))
        return self.show(self.cue)

    def step(self, action):
        assert self.action_space.contains(action), action
        given, wanted = (
            spaces.flatten(self.action_space, x) for x in (action, self.answer(self.cue))
        )
        right = float((given == wanted).all())
        self.steps, self.right = self.steps + 1, self.right + right
        info = {"is_success": self.right == 4}
        return self.look(), self.reward(right), self.steps == 4, False, info


class Masking(gymnasium.Wrapper):
    """Allows only the right answer to a cue, and says so in the way that `how` names."""

    def __init__(self, how, acts="discrete"):
        super().__init__(Cue("dict" if how == "beside" else "box", acts))
        self.how = how
        if how == "method":
            self.action_masks = self.mask
        if how == "declared":
            mask = spaces.MultiBinary(3)
            self.observation_space = spaces.Dict(seen=self.observation_space, action_mask=mask)

    def mask(self):
        return np.arange(3) == self.unwrapped.cue

    def tell(self, seen, info):
        mask, cue = self.mask(), self.unwrapped.cue
        if self.how in ("undeclared", "declared"):
            return {"seen": seen, "action_mask": mask}, info
        if self.how == "beside":
            return seen | {"action_mask": mask}, info
        masks = {
            "method": np.ones(3, np.int8),  # Of the wrapped environment, which knows no better.
            "info": mask.tolist(),
            "tuple": (mask, np.array([0, 1])),
            "ragged": [mask.tolist(), [cue % 2 == 0, cue % 2 == 1]],
            "dict": {"b": mask, "a": (np.array([0, 1]),)},
            "numbers": [0, 1, 2],
            "short": [1],
        }
        return seen, info | {"action_mask": masks[self.how]}

    def reset(self, **options):
        return self.tell(*self.env.reset(**options))

    def step(self, action):
        seen, *middle, info = self.env.step(action)
        seen, info = self.tell(seen, info)
        return seen, *middle, info


class Recorded(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        SEEDS.append(seed)
        self.actions = PLAYED[seed] = []
        return self.env.reset(seed=seed)

    def step(self, action):
        self.actions.append(np.ravel(action).tolist())
        return self.env.step(action)


def recorded(kind="Cue", **options):
    made = globals()[kind](**options) if kind in globals() else gymnasium.make(kind, **options)
    return Recorded(made)


class OldStep(Cue):
    def step(self, action):
        seen, reward, done, _, info = super().step(action)
        return seen, reward, done, info


class OldReset(Cue):
    def reset(self, seed=None):
        return super().reset(seed=seed)[0][:2]


class Seedless(Cue):
    def reset(self):
        return super().reset()[0]


def old_and_wrapped():
    return gymnasium.wrappers.TimeLimit(OldStep(), 10)


class Race(pettingzoo.AECEnv):
    """Two moves each. Seat 0 earns 2 at once, unless `late`, and seat 1 earns 3 at the end."""

    metadata = {"name": "race"}  # noqa: RUF012
    _count = itertools.count()

    def __init__(self, fault=None, names="fixed", late=False):
        self.fault, self.names, self.prizes = fault, names, {3: 3} if late else {0: 2, 3: 3}
        self.christen()

    def christen(self):
        tag = {"fixed": "", "counted": next(self._count)}.get(self.names, uuid.uuid4().hex + "x")
        self.possible_agents = [f"runner{tag}_0", f"runner{tag}_1"]

    def observation_space(self, agent):
        return spaces.Box(0, 4, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return self.steps

    def reset(self, seed=None, options=None):
        if self.names == "each reset":
            self.christen()
        self.agents, self.steps = list(self.possible_agents), 0
        self.agent_selection, self.infos = self.agents[0], {agent: {} for agent in self.agents}
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            return self._was_dead_step(action)
        if self.fault != "unzeroed":
            self._cumulative_rewards[mover] = 0
        self._clear_rewards()
        ledger = self._cumulative_rewards if self.fault == "unwritten" else self.rewards
        ledger[mover] = self.prizes.get(self.steps, 0)
        if self.fault != "unaccumulated":
            self._accumulate_rewards()
        if self.fault == "zeroed late":
            self._cumulative_rewards[mover] = 0
        self.steps += 1
        self.terminations = dict.fromkeys(self.agents, self.steps == 4)
        self.agent_selection = self.agents[self.steps % 2]


class Toss(pettingzoo.ParallelEnv):
    """A coin from the global generator decides, between agents that are named anew."""

    metadata = {"name": "toss"}  # noqa: RUF012
    observation_space, action_space = Race.observation_space, Race.action_space

    def __init__(self):
        self.possible_agents = [uuid.uuid4().hex + "x" for _ in range(2)]

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0.0), {}

    def step(self, actions):
        rewards = dict(zip(self.agents, random.sample([[1], [0]], 2), strict=True))
        done, self.agents = dict.fromkeys(self.agents, True), []
        return dict.fromkeys(done, 1.0), rewards, done, {}, {}
