"""Layers from which compiled networks are made, each with its backward pass.

They work on a block of rows, given by addresses, and check no bounds. A network's weights lie in
one vector, and a layer holds offsets into it, which serve for the gradient too. A block's
activations lie in one buffer, and the loss's gradients in them, the deltas, in a second like it.
Every offset is in bytes. A backward pass adds to the gradient that is there.
"""

from typing import Any, NamedTuple

import numpy as np

from sparring.networks.fast import sparse
from sparring.networks.fast.vectors import LANES, PLAIN, pointer
from sparring.support.compiled import jit
from sparring.support.memory import address

BLOCK = 128  # Rows taken through all layers at once, so that their activations stay in the cache.
_ONE = np.ones(1, np.float32)


class Rows(NamedTuple):
    """Where a matrix lies."""

    start: int  # The address of its first row.
    stride: int  # Numbers from one row to the next.


class Dense(NamedTuple):
    """A linear layer. Its matrix is [inputs, width], where the columns past `outputs` are zero."""

    matrix: int
    bias: int
    transposed: (
        int  # Of the [outputs, input_width] copy for the backward pass, then a row of zeros.
    )
    place: int  # Of its results: [BLOCK, width] for each slot that it is applied to.
    inputs: int
    input_width: int
    outputs: int
    width: int


class Readout(NamedTuple):
    """A linear layer with one output. Its bias follows its weights."""

    weights: int
    inputs: int


class Table(NamedTuple):
    """Embeddings, [tokens, width], as wide as the layer to whose results they are added."""

    start: int
    tokens: int


class Bags(NamedTuple):
    """Weighted tokens, `size` in each row."""

    size: int
    tokens: Rows
    weights: Rows


@jit
def _row(rows: Rows, row: int) -> Any:
    return pointer(rows.start + 4 * row * rows.stride)


@jit
def columns_from(rows: Rows, first: int) -> Rows:
    return Rows(rows.start + 4 * first, rows.stride)


@jit
def results(buffer: int, layer: Dense, slot: int) -> Rows:
    """Return where a layer's activations, or its deltas, lie for one slot."""
    return Rows(buffer + layer.place + 4 * slot * BLOCK * layer.width, layer.width)


@jit
def layer_at(table: np.ndarray, index: int) -> Dense:
    """Return a layer from an array of them. A tuple would be compiled anew for each length."""
    row = table[index]
    return Dense(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7])


@jit
def bias(vector: int, layer: Dense) -> Rows:
    """Return a layer's bias, or its gradient, as a matrix all of whose rows are that one."""
    return Rows(vector + layer.bias, 0)


@jit
def zeros(transposes: int, layer: Dense) -> Rows:
    """Return zeros in the shape of a layer's inputs."""
    return Rows(transposes + layer.transposed + 4 * layer.outputs * layer.input_width, 0)


@jit
def ones() -> Rows:
    """Return a column of ones."""
    return Rows(address(_ONE), 0)


@jit
def _padded(columns: int) -> int:
    return LANES * max(2, -(-columns // LANES))


@jit
def _product(
    count: int,
    depth: int,
    columns: int,
    x: Rows,
    matrix: int,
    start: Rows,
    out: Rows,
    gate: int,
    finish: int,
) -> None:
    left, ends = (x.start, x.stride, 1), (start.start, start.stride, out.start, gate, finish)
    sparse.product(count, depth, _padded(columns), out.stride, *left, matrix, *ends)


@jit
def _add_transposed_product(
    count: int, inputs: int, columns: int, x: Rows, y: Rows, out: int
) -> None:
    """Add x.T @ y to the matrix at `out`, which is as wide as `y`."""
    left, ends = (x.start, 1, x.stride), (out, y.stride, out, 0, PLAIN)
    sparse.product(inputs, count, _padded(columns), y.stride, *left, y.start, *ends)


@jit
def dense(
    parameters: int, layer: Dense, count: int, x: Rows, start: Rows, out: Rows, finish: int
) -> None:
    """Set out = finish(start + x @ matrix). `start` is the bias, or a sum that includes it."""
    matrix = parameters + layer.matrix
    _product(count, layer.inputs, layer.outputs, x, matrix, start, out, out.start, finish)


@jit
def add_matrix_gradient(gradient: int, layer: Dense, count: int, x: Rows, delta: Rows) -> None:
    _add_transposed_product(count, layer.inputs, layer.outputs, x, delta, gradient + layer.matrix)


@jit
def add_bias_gradient(gradient: int, layer: Dense, count: int, delta: Rows) -> None:
    _add_transposed_product(count, np.int64(1), layer.outputs, ones(), delta, gradient + layer.bias)


@jit
def input_delta(
    transposes: int,
    layer: Dense,
    count: int,
    delta: Rows,
    start: Rows,
    out: Rows,
    x: Rows,
    finish: int,
) -> None:
    """Set out = finish(start + delta @ matrix.T), where the layer's inputs `x` are the gate."""
    matrix = transposes + layer.transposed
    _product(count, layer.outputs, layer.inputs, delta, matrix, start, out, x.start, finish)


@jit
def transpose(parameters: int, layer: Dense, transposes: int) -> None:
    """Bring the copy that `input_delta` reads up to date."""
    source = _row(Rows(parameters + layer.matrix, 0), 0)
    for j in range(layer.outputs):
        target = _row(Rows(transposes + layer.transposed, layer.input_width), j)
        for i in range(layer.inputs):
            target[i] = source[i * layer.width + j]


@jit
def relu_backward(count: int, columns: int, activations: Rows, delta: Rows, out: Rows) -> None:
    """Set `out` to the deltas of a ReLU's inputs, given those of its results."""
    for row in range(count):
        active, source, target = _row(activations, row), _row(delta, row), _row(out, row)
        for j in range(_padded(columns)):
            value = source[j]
            target[j] = np.float32(0) if active[j] <= 0 else value


@jit
def clear_rows(count: int, out: Rows) -> None:
    target = _row(out, 0)
    for i in range(count * out.stride):
        target[i] = 0


@jit
def add_rows(count: int, columns: int, scale: float, source: Rows, out: Rows) -> None:
    for row in range(count):
        x, target = _row(source, row), _row(out, row)
        for j in range(columns):
            target[j] += np.float32(scale) * x[j]


@jit
def scale_rows(count: int, columns: int, scale: float, out: Rows) -> None:
    for row in range(count):
        target = _row(out, row)
        for j in range(columns):
            target[j] *= np.float32(scale)


@jit
def embed(
    vector: int, table: Table, layer: Dense, count: int, bags: Bags, rows: Rows, backwards: bool
) -> None:
    """Set `rows` to the layer's bias plus the weighted embeddings, given the parameters.

    `backwards`, given the gradient and the deltas, add to the gradient of the embeddings.
    """
    size, tokens, weights = bags
    named = (tokens.start, tokens.stride, weights.start, weights.stride)
    ends = (vector + table.start, table.tokens, vector + layer.bias, rows.start)
    sparse.bags(count, size, _padded(layer.outputs), layer.width, *named, *ends, backwards)


@jit(fastmath={"reassoc", "contract"})
def read_out(parameters: int, layer: Readout, count: int, x: Rows, out: Rows) -> None:
    """Set the first column of `out`."""
    weights = _row(Rows(parameters + layer.weights, 0), 0)
    for row in range(count):
        source, total = _row(x, row), np.float32(0)
        for j in range(layer.inputs):
            total += source[j] * weights[j]
        _row(out, row)[0] = total + weights[layer.inputs]


@jit
def read_out_backward(
    parameters: int, gradient: int, layer: Readout, count: int, x: Rows, delta: Rows
) -> None:
    """Go back through a readout and the ReLU before it, given the first column of `delta`.

    The deltas replace the activations `x`, which spares the cache a second matrix.
    """
    _add_transposed_product(count, np.int64(1), layer.inputs, delta, x, gradient + layer.weights)
    weights = _row(Rows(parameters + layer.weights, 0), 0)
    sums = _row(Rows(gradient + layer.weights, 0), 0)
    for row in range(count):
        scale, target = _row(delta, row)[0], _row(x, row)
        sums[layer.inputs] += scale
        for j in range(layer.inputs):
            value = scale * weights[j]
            target[j] = np.float32(0) if target[j] <= 0 else value
