"""The pieces from which the built-in torch modules are made."""

import math

from torch import nn


def linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def convolutions(
    shape: tuple[int, ...], widths: tuple[int, ...]
) -> tuple[nn.Sequential, tuple[int, int, int]]:
    """Return 3x3 convolutions, which halve a large picture as they go, and their output's shape."""
    channels, height, width = shape
    layers = nn.Sequential()
    for wider in widths:
        stride = 2 if min(height, width) > 16 else 1
        layers.extend([nn.Conv2d(channels, wider, 3, stride, padding=1), nn.ReLU()])
        channels, height, width = wider, -(-height // stride), -(-width // stride)
    return layers, (channels, height, width)
