"""PPO's epochs on a compiled network.

An epoch is one compiled call, which needs no GIL, so an actor's thread runs beside it.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from sparring.core.trajectory import Columns, take_rows
from sparring.learners.fast import losses
from sparring.learners.fast.optimiser import CompiledOptimiser, Workspace, descend, require_finite
from sparring.networks import sampling
from sparring.networks.compiled_network import Passes
from sparring.support.compiled import jit
from sparring.support.memory import prefetch_row

_METRICS = ("policy_loss", "value_loss", "entropy", "magnet_kl", "kl", "clipped", "gradient_norm")


class Weights(NamedTuple):
    clip: float
    entropy: float
    magnet: float
    barrier: float
    value: float


class _Steps(NamedTuple):
    legal: np.ndarray
    actions: np.ndarray
    used: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    returns: np.ndarray
    magnet: np.ndarray  # Its log-probabilities; without a magnet, no columns.


def fit(
    optimiser: CompiledOptimiser,
    columns: Columns,
    epochs: Iterable[tuple[np.ndarray, np.ndarray]],
    weights: Weights,
    learning_rate: float,
    max_norm: float,
) -> dict[str, float]:
    """Return the mean metrics. Each epoch is an order of the steps, and where it is cut."""
    rows, inputs, sizes = [], columns["observations"], optimiser.network.sizes
    epoch = _epoch_function(optimiser.network.passes)
    for order, cuts in epochs:
        steps = _Steps(*(take_rows(columns[name], order) for name in _Steps._fields))
        workspace = optimiser.workspace(cuts[1])
        rows.append(
            epoch(workspace, inputs, order, cuts, steps, sizes, weights, learning_rate, max_norm)
        )
        require_finite(rows[-1][:, -1].sum())
    return dict(zip(_METRICS, np.concatenate(rows).mean(axis=0).tolist(), strict=True))


@functools.cache
def _epoch_function(passes: Passes) -> Callable[..., np.ndarray]:
    forward, backward = passes

    @jit(nogil=True)
    def epoch(
        workspace: Workspace,
        inputs: np.ndarray,
        order: np.ndarray,
        cuts: np.ndarray,
        steps: _Steps,
        sizes: np.ndarray,
        weights: Weights,
        learning_rate: float,
        max_norm: float,
    ) -> np.ndarray:
        """Take a step on each minibatch, and return a row of `_METRICS` for each.

        The loss is a mean over rows, so each part of a minibatch can go forward and back while its
        activations are in the cache.
        """
        table = np.zeros((len(cuts) - 1, len(_METRICS)))
        for number in range(len(table)):
            start, stop, metrics = cuts[number], cuts[number + 1], table[number]
            for first in range(start, stop, workspace.part):
                rows = slice(first, min(first + workspace.part, stop))
                seen = _gather(inputs, order[rows])
                outputs, share = forward(workspace.network, seen), len(seen) / (stop - start)
                gradient = _gradient(outputs, steps, rows, sizes, weights, share, metrics)
                backward(workspace.network, seen, gradient, workspace.gradient, first == start)
            metrics[-1] = descend(workspace, learning_rate, max_norm)
        return table

    return epoch


@jit(inline="always")
def _gather(inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    seen = np.empty((len(rows), inputs.shape[1]), np.float32)
    for row in range(len(seen)):
        prefetch_row(inputs, rows[min(row + 12, len(rows) - 1)], min(inputs.strides[0], 256))
        source, target = inputs[rows[row]], seen[row]
        for column in range(len(source)):
            target[column] = source[column]
    return seen


@jit
def _gradient(
    outputs: np.ndarray,
    steps: _Steps,
    rows: slice,
    sizes: np.ndarray,
    weights: Weights,
    share: float,
    metrics: np.ndarray,
) -> np.ndarray:
    """Return the gradient in the outputs of this `share` of a minibatch, and add to its metrics."""
    actions, used = steps.actions[rows], steps.used[rows]
    policy, logs = sampling.softmax(outputs, steps.legal[rows], sizes)
    scales, policy_loss, kl, clipped = losses.clipped_weights(
        logs, sizes, actions, used, steps.log_probs[rows], steps.advantages[rows], weights.clip
    )
    magnet, width = steps.magnet[rows] if weights.magnet else logs, outputs.shape[1]
    gradient, entropy, magnet_kl = losses.policy_gradient(
        policy, logs, sizes, actions, used, scales, weights.entropy, magnet, weights.magnet, width
    )
    if weights.barrier:
        losses.add_barrier(gradient, policy, steps.legal[rows], sizes, used, weights.barrier)
    column, targets = steps.legal.shape[1], steps.returns[rows]
    value_loss = losses.value_gradient(outputs, column, targets, weights.value, gradient)
    for index, mean in enumerate((policy_loss, value_loss, entropy, magnet_kl, kl, clipped)):
        metrics[index] += share * mean
    if share < 1:
        for row in range(len(gradient)):
            for column in range(width):
                gradient[row, column] *= np.float32(share)
    return gradient
