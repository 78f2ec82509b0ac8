"""The built-in torch modules. `torch_network` describes what a module must do."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from sparring.core.game import Space
from sparring.networks.base import FIRST_BIAS, Architecture
from sparring.networks.parts import convolutions, linear
from sparring.support.errors import InputError


class Layers(nn.Module):
    """ReLU layers, then one that gives the logits and, last, the value."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], choices: int) -> None:
        super().__init__()
        layers = [linear(n, m) for n, m in pairwise([inputs, *hidden, choices + 1])]
        with torch.no_grad():
            layers[-1].weight[:-1] *= 0.01  # The first policy is close to uniform.
            layers[-1].weight[-1] *= 0.1
            if hidden:
                layers[0].bias.normal_(0, FIRST_BIAS)
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        *trunk, head = self.layers
        for layer in trunk:
            x = layer(x).relu()
        outputs = head(x)
        return outputs[..., :-1], outputs[..., -1]


class Mlp(Layers):
    def __init__(self, space: Space, architecture: Architecture) -> None:
        super().__init__(space.size, architecture.hidden, space.choices)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return super().forward(x.flatten(1))


class Conv(nn.Module):
    """3x3 convolutions over [channels, height, width]. Large pictures are halved as they go."""

    def __init__(self, space: Space, architecture: Architecture) -> None:
        super().__init__()
        if len(space.shape) != 3:
            raise InputError(
                f"network=conv needs observations of shape [channels, height, width], but these "
                f"have shape {list(space.shape)}. Choose network=mlp."
            )
        self.convolutions, shape = convolutions(space.shape, architecture.channels)
        self.head = Layers(math.prod(shape), architecture.hidden, space.choices)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.head(self.convolutions(x).flatten(1))


class Lstm(nn.Module):
    """The first hidden layer feeds an LSTM, and the others read both."""

    def __init__(self, space: Space, architecture: Architecture) -> None:
        super().__init__()
        first, *others = architecture.hidden or (architecture.memory,)
        self.memory_size = 2 * architecture.memory
        self.encoder = linear(space.size, first)
        nn.init.normal_(self.encoder.bias, 0, FIRST_BIAS)
        self.core = nn.LSTM(first, architecture.memory)
        self.head = Layers(first + architecture.memory, tuple(others), space.choices)

    def forward(self, x: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        encoded = self.encoder(x.flatten(2)).relu()
        state = tuple(half.contiguous() for half in memory[None].chunk(2, dim=-1))
        core_output, state = self.core(encoded, state)
        logits, values = self.head(torch.cat([encoded, core_output], dim=-1))
        return logits, values, torch.cat(state, dim=-1)[0]
