"""The multilayer perceptron, compiled: a shared ReLU trunk, then logits and a value.

It is `modules.Mlp` without torch, which takes longer to import than small games take to learn.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from sparring.core.game import Space
from sparring.networks.base import FIRST_BIAS, Architecture, Choose, Network
from sparring.networks.fast.matmul import GATED, PLAIN, RELU, address, aligned, matmul, padded
from sparring.support.compiled import jit

_BLOCK = 64  # Rows taken through all layers at once, so that they stay in the first-level cache.


class Dense(Network):
    """All weights lie in one vector: for each layer a padded [inputs, outputs] matrix and a bias.

    Padding starts at zero and gets no gradient, so it stays there. Its width depends on the
    processor, so only `named` forms are stored.
    """

    def __init__(self, space: Space, architecture: Architecture, seed: int) -> None:
        super().__init__(space, architecture, seed)
        self.shapes = list(pairwise([space.size, *architecture.hidden, space.choices + 1]))
        widths = [space.size, *(padded(outputs) for _, outputs in self.shapes)]
        self.widths = np.array(widths)
        self.offsets = np.cumsum([0, *((n + 1) * m for n, m in pairwise(widths))])
        self.parameters = aligned(self.offsets[-1])
        self._scratch = aligned(_BLOCK * sum(widths[1:]))
        random = np.random.default_rng(seed)
        layers = list(self._layers(self.parameters))
        for matrix, _ in layers:
            matrix[...] = np.sqrt(2) * _orthogonal(random, *matrix.shape)
        if architecture.hidden:  # Without a bias, an observation of zeros would reach no unit.
            layers[0][1][...] = FIRST_BIAS * random.standard_normal(architecture.hidden[0])
        head = layers[-1][0]
        head[:, :-1] *= 0.01  # The first policy is close to uniform.
        head[:, -1] *= 0.1

    def forward(
        self, inputs: np.ndarray, memory: np.ndarray, choose: Choose | None = None
    ) -> tuple[np.ndarray, None]:
        if inputs.shape[1:] != (self.widths[0],):
            raise ValueError(f"observations of shape {inputs.shape} do not fit {self.space}")
        return _infer(self.parameters, self.widths, self.offsets, inputs, self._scratch), None

    def weights(self) -> dict[str, np.ndarray]:
        return self.named(self.parameters)

    def named(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        """Return a copy of a vector laid out like `parameters`, as torch names and shapes it."""
        weights = {}
        for layer, (matrix, bias) in enumerate(self._layers(vector)):
            weights[f"layers.{layer}.weight"] = matrix.T.copy()
            weights[f"layers.{layer}.bias"] = bias.copy()
        return weights

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.fill(self.parameters, weights)

    def fill(self, vector: np.ndarray, weights: Mapping[str, np.ndarray]) -> None:
        """Undo `named`."""
        for layer, (matrix, bias) in enumerate(self._layers(vector)):
            matrix[...] = weights[f"layers.{layer}.weight"].reshape(matrix.T.shape).T
            bias[...] = weights[f"layers.{layer}.bias"].reshape(bias.shape)

    def _layers(self, vector: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for layer, (inputs, outputs) in enumerate(self.shapes):
            block = vector[self.offsets[layer] : self.offsets[layer + 1]]
            block = block.reshape(-1, self.widths[layer + 1])
            yield block[:inputs, :outputs], block[-1, :outputs]


def _orthogonal(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    q, r = np.linalg.qr(random.standard_normal((max(rows, columns), min(rows, columns))))
    q *= np.sign(np.diag(r))
    return q if rows >= columns else q.T


@jit(nogil=True)
def _infer(
    parameters: np.ndarray,
    widths: np.ndarray,
    offsets: np.ndarray,
    inputs: np.ndarray,
    scratch: np.ndarray,
) -> np.ndarray:
    outputs = np.empty((len(inputs), widths[-1]), np.float32)
    forward(parameters, widths, offsets, inputs, scratch, outputs, np.bool_(False))
    return outputs


@jit(nogil=True)
def forward(
    parameters: np.ndarray,
    widths: np.ndarray,
    offsets: np.ndarray,
    inputs: np.ndarray,
    hidden: np.ndarray,
    outputs: np.ndarray,
    keep: bool,
) -> None:
    """Fill `outputs`. With `keep`, `hidden` gets every block's activations, for `backward`."""
    layers, place = len(widths) - 1, address(hidden)
    for first in range(0, len(inputs), _BLOCK):
        rows = min(_BLOCK, len(inputs) - first)
        source = address(inputs) + 4 * first * widths[0]
        place = place if keep else address(hidden)
        for layer in range(layers):
            n, m = widths[layer], widths[layer + 1]
            matrix = address(parameters) + 4 * offsets[layer]
            if layer == layers - 1:
                target, finish = address(outputs) + 4 * first * m, PLAIN
            else:
                target, finish = place, RELU
                place += 4 * _BLOCK * m
            matmul(rows, n, m, source, n, 1, matrix, matrix + 4 * n * m, 0, target, 0, finish)
            source = target


@jit(nogil=True)
def backward(
    parameters: np.ndarray,
    widths: np.ndarray,
    offsets: np.ndarray,
    inputs: np.ndarray,
    hidden: np.ndarray,
    slopes: np.ndarray,
    scratch: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Set `gradient`, laid out like `parameters`, from the loss's `slopes` in the outputs."""
    layers, widest = len(widths) - 1, 0
    for layer in range(1, layers + 1):
        widest = max(widest, widths[layer])
    # `scratch` holds the transposed matrices, two blocks of slopes, a row of zeros and one of ones.
    for layer in range(1, layers):
        n, m, offset = widths[layer], widths[layer + 1], offsets[layer]
        for j in range(m):
            for i in range(n):
                scratch[np.uint64(offset + j * n + i)] = parameters[np.uint64(offset + i * m + j)]
    blocks = address(scratch) + 4 * len(parameters)
    zeros = blocks + 8 * _BLOCK * widest
    ones = zeros + 4 * widest
    scratch[len(parameters) + (2 * _BLOCK + 1) * widest] = 1
    gradient[:] = 0

    place = address(hidden)
    for first in range(0, len(inputs), _BLOCK):
        rows = min(_BLOCK, len(inputs) - first)
        for layer in range(1, layers):
            place += 4 * _BLOCK * widths[layer]
        slope, source = address(slopes) + 4 * first * widths[-1], place
        for layer in range(layers - 1, -1, -1):
            n, m = widths[layer], widths[layer + 1]
            source = source - 4 * _BLOCK * n if layer else address(inputs) + 4 * first * n
            matrix = address(gradient) + 4 * offsets[layer]
            bias = matrix + 4 * n * m
            matmul(n, rows, m, source, 1, n, slope, matrix, m, matrix, 0, PLAIN)
            matmul(1, rows, m, ones, 0, 0, slope, bias, 0, bias, 0, PLAIN)
            if layer:
                transposed = address(scratch) + 4 * offsets[layer]
                target = blocks + 4 * _BLOCK * widest * (layer % 2)
                matmul(rows, m, n, slope, m, 1, transposed, zeros, 0, target, source, GATED)
                slope = target


def workspace(network: Dense, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `hidden` and `scratch` arrays for a backward pass over up to `rows` rows."""
    hidden = aligned((rows + _BLOCK) * int(network.widths[1:-1].sum()) + 1)
    widest = int(network.widths[1:].max())
    return hidden, aligned(len(network.parameters) + (2 * _BLOCK + 1) * widest + 1)
