"""The forward and backward pass of a ReLU perceptron whose weights lie in one padded vector."""

from typing import NamedTuple

import numpy as np

from sparring.networks.fast import repeats
from sparring.networks.fast.matmul import aligned, matmul
from sparring.networks.fast.sparse import product
from sparring.networks.fast.vectors import GATED, LANES, PLAIN, RELU
from sparring.support.compiled import jit
from sparring.support.memory import address

_BLOCK = 64  # Rows taken through all layers at once, so that they stay in the first-level cache.
_LARGE = 2**11  # Weights in a layer, from which it pays to look for zeros in what it multiplies.


class Workspace(NamedTuple):
    parameters: np.ndarray
    widths: np.ndarray
    offsets: np.ndarray
    hidden: np.ndarray
    scratch: np.ndarray


@jit(inline="always")
def _multiply(weights: int, arguments: tuple[int, ...]) -> None:
    if weights < _LARGE or arguments[2] == LANES:
        matmul(*arguments)
    else:
        product(*arguments)


@jit(nogil=True)
def infer(
    parameters: np.ndarray, widths: np.ndarray, offsets: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """Return the outputs. Each call has its own activations, so threads may share the weights."""
    inputs, places = repeats.distinct(inputs)
    outputs = np.empty((len(inputs), widths[-1]), np.float32)
    size = 16
    for width in widths[1:]:  # An array's own `sum` would have numba import SciPy at every start.
        size += _BLOCK * width
    hidden = np.empty(size, np.float32)
    hidden = hidden[-address(hidden) % 64 // 4 :]  # Begin on a cache line.
    _fill(parameters, widths, offsets, inputs, hidden, outputs, np.bool_(False))
    return repeats.spread(outputs, places)


@jit(nogil=True, inline="always")
def forward(workspace: Workspace, inputs: np.ndarray) -> np.ndarray:
    """Return the outputs, and keep the activations for `backward`."""
    parameters, widths, offsets, hidden, _ = workspace
    inputs, places = repeats.distinct(inputs)
    outputs = np.empty((len(inputs), widths[-1]), np.float32)
    keep = np.bool_(True)  # Numba would compile anew for a literal.
    _fill(parameters, widths, offsets, inputs, hidden, outputs, keep)
    return repeats.spread(outputs, places)


@jit(nogil=True)
def _fill(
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
            bias = matrix + 4 * n * m
            _multiply(n * m, (rows, n, m, m, source, n, 1, matrix, bias, 0, target, 0, finish))
            source = target


@jit(nogil=True)
def backward(
    workspace: Workspace,
    inputs: np.ndarray,
    output_gradient: np.ndarray,
    gradient: np.ndarray,
    begin: bool,
) -> None:
    """Add to `gradient`, laid out like `parameters`, given the gradient in the outputs."""
    inputs, places = repeats.distinct(inputs)
    output_gradient = repeats.summed(output_gradient, places, len(inputs))
    parameters, widths, offsets, hidden, scratch = workspace
    layers, widest = len(widths) - 1, 0
    for layer in range(1, layers + 1):
        widest = max(widest, widths[layer])
    # `scratch` holds the transposed matrices, two blocks of deltas, a row of zeros and one of ones.
    for layer in range(1, layers):
        n, m, offset = widths[layer], widths[layer + 1], offsets[layer]
        for j in range(m):
            for i in range(n):
                scratch[np.uint64(offset + j * n + i)] = parameters[np.uint64(offset + i * m + j)]
    blocks = address(scratch) + 4 * len(parameters)
    zeros = blocks + 8 * _BLOCK * widest
    ones = zeros + 4 * widest
    scratch[len(parameters) + (2 * _BLOCK + 1) * widest] = 1
    if begin:
        gradient[:] = 0

    place = address(hidden)
    for first in range(0, len(inputs), _BLOCK):
        rows = min(_BLOCK, len(inputs) - first)
        for layer in range(1, layers):
            place += 4 * _BLOCK * widths[layer]
        delta, source = address(output_gradient) + 4 * first * widths[-1], place
        for layer in range(layers - 1, -1, -1):
            n, m = widths[layer], widths[layer + 1]
            source = source - 4 * _BLOCK * n if layer else address(inputs) + 4 * first * n
            matrix = address(gradient) + 4 * offsets[layer]
            bias = matrix + 4 * n * m
            _multiply(n * m, (n, rows, m, m, source, 1, n, delta, matrix, m, matrix, 0, PLAIN))
            matmul(1, rows, m, m, ones, 0, 0, delta, bias, 0, bias, 0, PLAIN)
            if layer:
                transposed = address(scratch) + 4 * offsets[layer]
                target = blocks + 4 * _BLOCK * widest * (layer % 2)
                ends = (zeros, 0, target, source, GATED)
                _multiply(n * m, (rows, m, n, n, delta, m, 1, transposed, *ends))
                delta = target


def workspace(
    parameters: np.ndarray, widths: np.ndarray, offsets: np.ndarray, rows: int
) -> Workspace:
    """Return the arrays for a backward pass over up to `rows` rows."""
    hidden = aligned((rows + _BLOCK) * int(widths[1:-1].sum()) + 1)
    scratch = aligned(len(parameters) + (2 * _BLOCK + 1) * int(widths[1:].max()) + 1)
    return Workspace(parameters, widths, offsets, hidden, scratch)
