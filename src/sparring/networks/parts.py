"""The pieces from which the built-in torch modules are made."""

import math

from torch import Tensor, nn

from sparring.networks.base import SCORE_GAIN


def linear(inputs: int, outputs: int, gain: float = math.sqrt(2), bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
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


class Score(nn.Module):
    """Scores options [N, options, width], given the state's encoding [N, context]."""

    def __init__(self, width: int, context: int, option_bias: bool = False) -> None:
        super().__init__()
        self.option = linear(width, width, 1.0, option_bias)  # The context's bias can serve both.
        self.context, self.score = linear(context, width, 1.0), linear(width, 1, SCORE_GAIN)

    def forward(self, options: Tensor, state: Tensor) -> Tensor:
        return self.score((self.option(options) + self.context(state)[:, None]).relu())[..., 0]
