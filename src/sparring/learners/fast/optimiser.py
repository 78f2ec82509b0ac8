"""Adam for a compiled network."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sparring.core.trajectory import Columns
from sparring.networks.compiled_network import CompiledNetwork, Passes
from sparring.networks.fast.matmul import aligned
from sparring.support.compiled import jit
from sparring.support.errors import Failure
from sparring.support.state import Arrays, numbered, sections

BETAS, EPSILON = (0.9, 0.999), 1e-6
MOMENTS = ("exp_avg", "exp_avg_sq")  # As torch names them.
# From outputs and their minibatch to the loss's gradient in those outputs, and its metrics.
Gradient = Callable[[np.ndarray, Columns], tuple[np.ndarray, dict[str, float]]]


def require_finite(norm: float) -> float:
    if not math.isfinite(norm):
        raise Failure(
            "The loss became NaN or infinite, so training stopped; saved agents are untouched. "
            "Lower learning_rate, or set normalise=true if the observations are large."
        )
    return norm


class Workspace(NamedTuple):
    """The arrays that compiled code needs for a gradient step."""

    network: Any  # What its `passes` take.
    part: int  # The most rows that they take at once.
    parameters: np.ndarray
    gradient: np.ndarray
    moments: np.ndarray
    steps: np.ndarray  # int64 [1]


class CompiledOptimiser:
    """Changes the network's own weights."""

    def __init__(self, network: CompiledNetwork) -> None:
        self.network, self.steps = network, np.zeros(1, np.int64)
        self.gradient = aligned(len(network.parameters))
        self.moments = aligned(2, len(network.parameters))
        self._rows = 0

    def workspace(self, rows: int) -> Workspace:
        """Return the arrays for minibatches of up to so many rows."""
        if rows > self._rows:
            network, self._rows = self.network, rows
            arrays = (network.parameters, self.gradient, self.moments, self.steps)
            self._workspace = Workspace(*network.workspace(int(rows)), *arrays)
        return self._workspace

    def infer(self, inputs: np.ndarray) -> np.ndarray:
        return self.network.forward(inputs, inputs[:, :0])[0]

    def step(
        self, gradient: Gradient, batch: Columns, learning_rate: float, max_norm: float
    ) -> dict[str, float]:
        inputs = np.ascontiguousarray(batch["observations"], np.float32)
        workspace = self.workspace(len(inputs))
        passes, whole = self.network.passes, len(inputs) <= workspace.part
        outputs = passes.forward(workspace.network, inputs) if whole else self.infer(inputs)
        output_gradient, metrics = gradient(outputs, batch)
        assert output_gradient.shape == outputs.shape  # Compiled code checks no bounds.
        norm = _step_function(passes)(workspace, inputs, output_gradient, learning_rate, max_norm)
        return metrics | {"gradient_norm": require_finite(norm)}

    def publish(self) -> None:
        """The network has the new weights already."""

    def save(self) -> Arrays:
        moments = numbered("moments", [self.network.named(row) for row in self.moments])
        return {**moments, "steps": self.steps.copy()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from `save`, or from that of a `TorchOptimiser`."""
        if "steps" in state:
            self.steps[:], moments = state["steps"], sections(state, "moments", 2)
        elif state:
            self.steps[:], names = state["0.step"], list(enumerate(self.network.weights()))
            moments = [{name: state[f"{i}.{key}"] for i, name in names} for key in MOMENTS]
        else:
            return
        for row, saved in zip(self.moments, moments, strict=True):
            self.network.fill(row, saved)


@functools.cache
def _step_function(passes: Passes) -> Callable[..., float]:
    forward, backward = passes

    @jit(nogil=True)
    def step(
        workspace: Workspace,
        inputs: np.ndarray,
        output_gradient: np.ndarray,
        learning_rate: float,
        max_norm: float,
    ) -> float:
        network, part = workspace.network, workspace.part
        for first in range(0, len(inputs), part):
            seen, delta = inputs[first : first + part], output_gradient[first : first + part]
            if len(inputs) > part:  # Only one part's activations are kept.
                forward(network, seen)
            backward(network, seen, delta, workspace.gradient, first == 0)
        return descend(workspace, learning_rate, max_norm)

    return step


@jit(inline="always")
def descend(workspace: Workspace, learning_rate: float, max_norm: float) -> float:
    """Return the gradient's norm, and take a clipped step unless that is NaN or infinite."""
    _, _, parameters, gradient, moments, steps = workspace
    norm = math.sqrt(_sum_of_squares(gradient))
    if math.isfinite(norm):
        steps[0] += 1
        scale = min(1.0, max_norm / (norm + 1e-6))
        _adam(parameters, gradient, moments, scale, learning_rate, steps[0])
    return norm


@jit(fastmath={"reassoc"})
def _sum_of_squares(vector: np.ndarray) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += np.float64(vector[i]) ** 2
    return total


@jit
def _adam(
    parameters: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    scale: float,
    learning_rate: float,
    steps: int,
) -> None:
    f = np.float32
    rate, correction = f(learning_rate / (1 - BETAS[0] ** steps)), f(1 / (1 - BETAS[1] ** steps))
    means, squares = moments[0], moments[1]
    for i in range(len(parameters)):
        clipped = gradient[i] * f(scale)
        mean = f(BETAS[0]) * means[i] + f(1 - BETAS[0]) * clipped
        # A dead unit's moments would otherwise decay into subnormal numbers, which are slow.
        means[i] = mean if abs(mean) > f(1e-25) else f(0)
        squares[i] = f(BETAS[1]) * squares[i] + f(1 - BETAS[1]) * clipped * clipped + f(1e-30)
        parameters[i] -= rate * means[i] / (np.sqrt(squares[i] * correction) + f(EPSILON))
