"""PPO's epochs on the compiled perceptron.

An epoch is one compiled call, which needs no GIL, so an actor's thread runs beside it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sparring.core.trajectory import Columns, take_rows
from sparring.learners.fast import losses
from sparring.learners.fast.optimiser import (
    CompiledOptimiser,
    Workspace,
    descend,
    forward,
    require_finite,
)
from sparring.networks import sampling
from sparring.support.compiled import jit

_METRICS = ("policy_loss", "value_loss", "entropy", "magnet_kl", "kl", "clipped", "gradient_norm")


class Weights(NamedTuple):
    clip: float
    entropy: float
    magnet: float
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
    for order, cuts in epochs:
        steps = _Steps(*(take_rows(columns[name], order) for name in _Steps._fields))
        workspace = optimiser.workspace(cuts[1])
        rows.append(
            _epoch(workspace, inputs, order, cuts, steps, sizes, weights, learning_rate, max_norm)
        )
        require_finite(rows[-1][:, -1].sum())
    return dict(zip(_METRICS, np.concatenate(rows).mean(axis=0).tolist(), strict=True))


@jit(nogil=True)
def _epoch(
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
    """Take a step on each minibatch, and return a row of `_METRICS` for each."""
    table = np.empty((len(cuts) - 1, len(_METRICS)))
    for number in range(len(table)):
        rows, metrics = slice(cuts[number], cuts[number + 1]), table[number]
        seen = np.empty((rows.stop - rows.start, inputs.shape[1]), np.float32)
        for row in range(len(seen)):
            source, target = inputs[order[rows.start + row]], seen[row]
            for column in range(len(source)):
                target[column] = source[column]
        outputs, actions, used = forward(workspace, seen), steps.actions[rows], steps.used[rows]
        policy, logs = sampling.softmax(outputs, steps.legal[rows], sizes)
        scales, metrics[0], metrics[4], metrics[5] = losses.clipped_weights(
            logs, sizes, actions, used, steps.log_probs[rows], steps.advantages[rows], weights.clip
        )
        magnet, width = steps.magnet[rows] if weights.magnet else logs, outputs.shape[1]
        gradient, metrics[2], metrics[3] = losses.policy_gradient(
            policy,
            logs,
            sizes,
            actions,
            used,
            scales,
            weights.entropy,
            magnet,
            weights.magnet,
            width,
        )
        column, targets = steps.legal.shape[1], steps.returns[rows]
        metrics[1] = losses.value_gradient(outputs, column, targets, weights.value, gradient)
        metrics[6] = descend(workspace, seen, gradient, learning_rate, max_norm)
    return table
