"""The forward and backward pass of a network over sets of entities, a block of rows at a time.

Each entity, such as a Pokémon, a move or a unit, is a slot with activations of its own. A trunk
reads their means, and heads score them. Observations are read in place.
"""

from typing import NamedTuple

import numpy as np

from sparring.networks.fast import layers
from sparring.networks.fast.layers import (
    BLOCK,
    Bags,
    Dense,
    Readout,
    Rows,
    Table,
    bias,
    columns_from,
    layer_at,
    results,
)
from sparring.networks.fast.vectors import GATED, PLAIN, RELU
from sparring.support.compiled import jit
from sparring.support.memory import address

UNWEIGHTED = -1
# Numba would compile a function anew for each plain constant that it is given.
_PLAIN, _RELU, _GATED, _ONLY = np.int64(PLAIN), np.int64(RELU), np.int64(GATED), np.int64(0)


class Pool(NamedTuple):
    """A mean that the trunk reads, of an encoder's slots from `first` to before `stop`."""

    first: int
    stop: int
    column: int  # Among the means.


class Encoder(NamedTuple):
    """Gives each of its slots relu(linear(features) + weighted embeddings).

    Without tokens it has no bias either, so a slot of zeros stays zero and costs next to nothing.
    """

    layer: Dense
    table: Table
    slots: int
    bag: int  # Tokens in each slot.
    # The columns of the observation at which these begin.
    features: int
    tokens: int
    weights: int  # Or `UNWEIGHTED`, for a bag of one token.
    pools: tuple[Pool, Pool]


class Head(NamedTuple):
    """Gives each of an encoder's first slots a logit."""

    option: Dense
    context: Dense
    score: Readout
    encoder: Dense
    slots: int
    column: int  # Of the first logit in the outputs.


class Field(NamedTuple):
    """A part of the trunk's first layer that reads adjacent columns of the observation."""

    layer: Dense
    column: int


class Plan(NamedTuple):
    encoders: tuple[Encoder, ...]
    means: int  # Their place among the activations.
    fields: tuple[Field, ...]
    trunk: np.ndarray  # A `Dense` in each row. The first reads the means.
    plain: Dense  # Gives the first logits, which belong to no entity. It may have no outputs.
    heads: tuple[Head, ...]
    value_hidden: Dense
    value: Readout
    actions: int  # Their logits come first in the outputs, then the value.


class Workspace(NamedTuple):
    parameters: np.ndarray
    plan: Plan
    activations: np.ndarray
    deltas: np.ndarray
    transposes: np.ndarray


class _Addresses(NamedTuple):
    parameters: int
    activations: int
    deltas: int
    transposes: int
    gradient: int


@jit(nogil=True)
def infer(parameters: np.ndarray, plan: Plan, size: int, inputs: np.ndarray) -> np.ndarray:
    """Return the outputs. Each call has its own activations, so threads may share the weights."""
    activations = np.empty(size + 16, np.float32)
    activations = activations[-address(activations) % 64 // 4 :]  # Begin on a cache line.
    return _outputs(parameters, plan, activations, inputs)


@jit(nogil=True, inline="always")
def forward(workspace: Workspace, inputs: np.ndarray) -> np.ndarray:
    """Return the outputs of one block, and keep its activations for `backward`."""
    return _outputs(workspace.parameters, workspace.plan, workspace.activations, inputs)


@jit
def _outputs(
    parameters: np.ndarray, plan: Plan, activations: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    outputs = np.zeros((len(inputs), plan.actions + 1), np.float32)
    weights, buffer = address(parameters), address(activations)
    for first in range(0, len(inputs), BLOCK):
        count = min(BLOCK, len(inputs) - first)
        seen, out = _rows(inputs, first), _rows(outputs, first)
        means = _means(buffer, plan)
        layers.clear_rows(count, means)
        for encoder in plan.encoders:
            _encode(weights, buffer, encoder, count, seen, means)
        state = _trunk(weights, buffer, plan, count, seen)
        layer = plan.plain
        if layer.outputs:
            logits = results(buffer, layer, _ONLY)
            layers.dense(weights, layer, count, state, bias(weights, layer), logits, _PLAIN)
            layers.add_rows(count, layer.outputs, 1.0, logits, out)
        for head in plan.heads:
            _score(weights, buffer, head, count, state, out)
        layer = plan.value_hidden
        hidden = results(buffer, layer, _ONLY)
        layers.dense(weights, layer, count, state, bias(weights, layer), hidden, _RELU)
        layers.read_out(weights, plan.value, count, hidden, columns_from(out, plan.actions))
    return outputs


@jit(nogil=True)
def backward(
    workspace: Workspace,
    inputs: np.ndarray,
    output_gradient: np.ndarray,
    gradient: np.ndarray,
    begin: bool,
) -> None:
    """Add one block's share to `gradient`. To `begin` a minibatch, clear it first.

    It uses up the activations that `forward` kept.
    """
    parameters, plan, activations, deltas, transposes = workspace
    at = _Addresses(
        address(parameters),
        address(activations),
        address(deltas),
        address(transposes),
        address(gradient),
    )
    if begin:
        _clear(gradient)
        _transpose(at, plan)
    count, seen = len(inputs), _rows(inputs, _ONLY)
    _heads_backward(at, plan, count, _rows(output_gradient, _ONLY))
    _trunk_backward(at, plan, count, seen)
    for encoder in plan.encoders:
        _encode_backward(at, plan, encoder, count, seen)


@jit
def _rows(matrix: np.ndarray, first: int) -> Rows:
    return Rows(address(matrix) + 4 * first * matrix.shape[1], matrix.shape[1])


@jit
def _clear(vector: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] = 0


@jit
def _means(buffer: int, plan: Plan) -> Rows:
    return Rows(buffer + plan.means, layer_at(plan.trunk, _ONLY).input_width)


@jit
def _slot(encoder: Encoder, seen: Rows, slot: int) -> tuple[Rows, Bags]:
    """Return a slot's features and its tokens."""
    features = columns_from(seen, encoder.features + slot * encoder.layer.inputs)
    tokens = columns_from(seen, encoder.tokens + slot * encoder.bag)
    weights = columns_from(seen, encoder.weights + slot * encoder.bag)
    return features, Bags(
        encoder.bag, tokens, layers.ones() if encoder.weights == UNWEIGHTED else weights
    )


@jit
def _encode(
    parameters: int, buffer: int, encoder: Encoder, count: int, seen: Rows, means: Rows
) -> None:
    """Encode each slot, and add it to its mean."""
    layer = encoder.layer
    for slot in range(encoder.slots):
        out, (features, bags) = results(buffer, layer, slot), _slot(encoder, seen, slot)
        start = out if encoder.bag else bias(parameters, layer)
        if encoder.bag:
            layers.embed(parameters, encoder.table, layer, count, bags, out, np.bool_(False))
        layers.dense(parameters, layer, count, features, start, out, _RELU)
        for first, stop, column in encoder.pools:
            if first <= slot < stop:
                layers.add_rows(
                    count, layer.outputs, 1 / (stop - first), out, columns_from(means, column)
                )


@jit
def _encode_backward(at: _Addresses, plan: Plan, encoder: Encoder, count: int, seen: Rows) -> None:
    """Go back from the means and the heads. Slots take turns in one matrix of deltas."""
    layer, means = encoder.layer, _means(at.deltas, plan)
    delta = results(at.deltas, layer, _ONLY)
    for first, stop, column in encoder.pools:
        layers.scale_rows(count, layer.outputs, 1 / (stop - first), columns_from(means, column))
    for slot in range(encoder.slots):
        own, scored = results(at.activations, layer, slot), False
        pooled = layers.zeros(at.transposes, layer_at(plan.trunk, _ONLY))
        for first, stop, column in encoder.pools:
            if first <= slot < stop:
                pooled = columns_from(means, column)
        for head in plan.heads:
            if head.encoder.place == layer.place and slot < head.slots:
                hidden, scored = results(at.activations, head.option, slot), True
                layers.add_matrix_gradient(at.gradient, head.option, count, own, hidden)
                layers.input_delta(
                    at.transposes, head.option, count, hidden, pooled, delta, own, _GATED
                )
        if not scored:
            layers.relu_backward(count, layer.outputs, own, pooled, delta)
        features, bags = _slot(encoder, seen, slot)
        layers.add_matrix_gradient(at.gradient, layer, count, features, delta)
        if encoder.bag:
            layers.add_bias_gradient(at.gradient, layer, count, delta)
            layers.embed(at.gradient, encoder.table, layer, count, bags, delta, np.bool_(True))


@jit
def _trunk(parameters: int, buffer: int, plan: Plan, count: int, seen: Rows) -> Rows:
    """Return the state's encoding."""
    x, first = _means(buffer, plan), layer_at(plan.trunk, _ONLY)
    start, out = bias(parameters, first), results(buffer, first, _ONLY)
    for layer, column in plan.fields:
        layers.dense(parameters, layer, count, columns_from(seen, column), start, out, _PLAIN)
        start = out
    for index in range(len(plan.trunk)):
        layer = layer_at(plan.trunk, index)
        out = results(buffer, layer, _ONLY)
        start = bias(parameters, layer) if index else out
        layers.dense(parameters, layer, count, x, start, out, _RELU)
        x = out
    return x


@jit
def _trunk_backward(at: _Addresses, plan: Plan, count: int, seen: Rows) -> None:
    for index in range(len(plan.trunk) - 1, -1, -1):
        layer = layer_at(plan.trunk, index)
        source = layer_at(plan.trunk, index - 1).place if index else plan.means
        delta, finish = results(at.deltas, layer, _ONLY), _GATED if index else _PLAIN
        _dense_backward(at, layer, count, delta, source, np.bool_(True), finish)
    for layer, column in plan.fields:
        delta = results(at.deltas, layer, _ONLY)
        layers.add_matrix_gradient(at.gradient, layer, count, columns_from(seen, column), delta)


@jit
def _score(parameters: int, buffer: int, head: Head, count: int, state: Rows, out: Rows) -> None:
    context, start = results(buffer, head.context, _ONLY), bias(parameters, head.context)
    layers.dense(parameters, head.context, count, state, start, context, _PLAIN)
    for slot in range(head.slots):
        option, hidden = results(buffer, head.encoder, slot), results(buffer, head.option, slot)
        layers.dense(parameters, head.option, count, option, context, hidden, _RELU)
        logit = columns_from(out, head.column + slot)
        layers.read_out(parameters, head.score, count, hidden, logit)


@jit
def _heads_backward(at: _Addresses, plan: Plan, count: int, output_gradient: Rows) -> None:
    """Go back to the state's encoding. The options' deltas wait in place of their activations."""
    state = layer_at(plan.trunk, len(plan.trunk) - 1).place
    for index, head in enumerate(plan.heads):
        context = results(at.deltas, head.context, _ONLY)
        layers.clear_rows(count, context)
        for slot in range(head.slots):
            hidden = results(at.activations, head.option, slot)
            logit = columns_from(output_gradient, head.column + slot)
            layers.read_out_backward(at.parameters, at.gradient, head.score, count, hidden, logit)
            layers.add_rows(count, head.option.outputs, 1.0, hidden, context)
        _dense_backward(at, head.context, count, context, state, index == 0, _PLAIN)
    if plan.plain.outputs:
        delta = results(at.deltas, plan.plain, _ONLY)
        layers.clear_rows(count, delta)
        layers.add_rows(count, plan.plain.outputs, 1.0, output_gradient, delta)
        _dense_backward(at, plan.plain, count, delta, state, np.bool_(False), _PLAIN)
    hidden = results(at.activations, plan.value_hidden, _ONLY)
    value = columns_from(output_gradient, plan.actions)
    layers.read_out_backward(at.parameters, at.gradient, plan.value, count, hidden, value)
    _dense_backward(at, plan.value_hidden, count, hidden, state, np.bool_(False), _GATED)


@jit
def _dense_backward(
    at: _Addresses, layer: Dense, count: int, delta: Rows, source: int, first: bool, finish: int
) -> None:
    """Go back through a layer whose inputs are the activations at the place `source`.

    The `first` layer to do so sets their deltas, and the others add to them.
    """
    width = layer.input_width
    x, x_delta = Rows(at.activations + source, width), Rows(at.deltas + source, width)
    layers.add_matrix_gradient(at.gradient, layer, count, x, delta)
    layers.add_bias_gradient(at.gradient, layer, count, delta)
    start = layers.zeros(at.transposes, layer) if first else x_delta
    layers.input_delta(at.transposes, layer, count, delta, start, x_delta, x, finish)


@jit
def _transpose(at: _Addresses, plan: Plan) -> None:
    for index in range(len(plan.trunk)):
        layers.transpose(at.parameters, layer_at(plan.trunk, index), at.transposes)
    for head in plan.heads:
        layers.transpose(at.parameters, head.option, at.transposes)
        layers.transpose(at.parameters, head.context, at.transposes)
    layers.transpose(at.parameters, plan.plain, at.transposes)
    layers.transpose(at.parameters, plan.value_hidden, at.transposes)
