"""Torch modules as users write them."""

import time

import torch
from torch import nn


class Plain(nn.Module):
    def __init__(self, space, architecture):
        super().__init__()
        self.size, self.body = space.size, nn.Linear(space.size, 32)
        self.policy, self.value = nn.Linear(32, space.choices), nn.Linear(32, 1)

    def features(self, x):
        return self.body(x)

    def forward(self, x):
        hidden = self.features(x).tanh()
        return self.policy(hidden).squeeze(), self.value(hidden)


class Casts(Plain):
    def features(self, x):
        return self.body(x.float()).to(torch.float32).type(torch.FloatTensor)


class MakesTensors(Plain):
    def __init__(self, space, architecture):
        super().__init__(space, architecture)
        self.projection = torch.randn(space.size, space.size)
        self.register_buffer("used", torch.ones(space.size, dtype=torch.bool))

    def features(self, x):
        x /= 2
        picked = nn.functional.one_hot(x.argmax(1), self.size).float() @ torch.eye(self.size)
        return self.body((x * self.used) @ self.projection + picked)


class Lazy(Plain):
    def __init__(self, space, architecture):
        super().__init__(space, architecture)
        self.body = nn.Sequential(nn.LazyLinear(32), nn.BatchNorm1d(32), nn.Dropout())


class InDouble(Plain):
    def __init__(self, space, architecture):
        super().__init__(space, architecture)
        self.double()

    def features(self, x):
        return self.body(x.double())


class InsistsOnFloat32(Plain):
    def features(self, x):
        return self.body(torch.FloatTensor(x))


class Recurrent(Plain):
    memory_size = 32

    def __init__(self, space, architecture):
        super().__init__(space, architecture)
        self.body = nn.GRU(space.size, 32)

    def forward(self, x, memory):
        hidden, after = self.body(x.float(), memory.float().unsqueeze(0))
        return self.policy(hidden), self.value(hidden), after


class OnlyInDouble(Plain):
    def features(self, x):
        return self.body(x.double())


class Forgetful(torch.nn.Module):
    """Keeps a value on itself between two layers, where another thread could overwrite it."""

    def __init__(self, space, architecture):
        super().__init__()
        self.layer = torch.nn.Linear(space.size, space.choices + 1)

    def forward(self, x):
        self.kept = self.layer(x)
        time.sleep(0.001)
        return self.kept[:, :-1], self.kept[:, -1]
