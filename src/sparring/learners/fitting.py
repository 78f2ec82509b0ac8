"""Gradient steps. A learner gives its loss's slopes in a network's outputs; a fitter does the rest.

So each loss is written once, for the compiled perceptron and for torch modules on any device.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sparring.networks import Network
from sparring.networks.fast import dense
from sparring.networks.fast.matmul import aligned
from sparring.support.compiled import jit
from sparring.support.errors import Failure
from sparring.support.state import numbered, sections

BETAS, EPSILON = (0.9, 0.999), 1e-6  # Adam's.


class Fitter(ABC):
    network: Network

    @abstractmethod
    def forward(
        self,
        inputs: np.ndarray,
        actions: np.ndarray | None = None,
        memory: np.ndarray | None = None,
        lengths: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the outputs for `prepare`d observations, and keep what `descend` needs.

        For a network with memory, the rows are sequences of these `lengths`, laid end to end,
        and `memory` has a row for the start of each. An autoregressive one needs the `actions`.
        """

    @abstractmethod
    def descend(self, slopes: np.ndarray, learning_rate: float, max_norm: float) -> float:
        """Take one Adam step, with the gradient clipped, and return its norm before clipping."""

    def publish(self) -> None:  # noqa: B027
        """Make `network` act with the fitted weights."""

    @abstractmethod
    def save(self) -> dict[str, np.ndarray]:
        """Return the optimiser's state."""

    @abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from the optimiser's state and from the weights that `network` has now."""


def make_fitter(network: Network, device: str) -> Fitter:
    if isinstance(network, dense.Dense) and device == "cpu":
        return DenseFitter(network)
    from sparring.learners.torch_fitting import TorchFitter

    return TorchFitter(network, device)


def require_finite(norm: float) -> float:
    if not math.isfinite(norm):
        raise Failure(
            "The loss became NaN or infinite, so training stopped; saved agents are untouched. "
            "Lower learning_rate, or set normalise=true if the observations are large."
        )
    return norm


class Bench(NamedTuple):
    """All that compiled code needs to fit a `dense.Dense`."""

    parameters: np.ndarray
    widths: np.ndarray
    offsets: np.ndarray
    hidden: np.ndarray
    scratch: np.ndarray
    gradient: np.ndarray
    moments: np.ndarray
    steps: np.ndarray  # int64 [1]


class DenseFitter(Fitter):
    network: dense.Dense

    def __init__(self, network: dense.Dense) -> None:
        self.network, self.steps = network, np.zeros(1, np.int64)
        self.gradient = aligned(len(network.parameters))
        self.moments = aligned(2, len(network.parameters))
        self._rows = 0

    def bench(self, rows: int) -> Bench:
        """Return the arrays for minibatches of up to so many rows."""
        if rows > self._rows:
            network, self._rows = self.network, rows
            layout = (network.parameters, network.widths, network.offsets)
            room = dense.workspace(network, rows)
            self._bench = Bench(*layout, *room, self.gradient, self.moments, self.steps)
        return self._bench

    def forward(
        self,
        inputs: np.ndarray,
        actions: np.ndarray | None = None,
        memory: np.ndarray | None = None,
        lengths: np.ndarray | None = None,
    ) -> np.ndarray:
        self._inputs = np.ascontiguousarray(inputs, np.float32)
        return dense_forward(self.bench(len(inputs)), self._inputs)

    def descend(self, slopes: np.ndarray, learning_rate: float, max_norm: float) -> float:
        assert slopes.shape == (len(self._inputs), self.network.widths[-1])
        slopes = np.ascontiguousarray(slopes, np.float32)
        norm = dense_descend(self._bench, self._inputs, slopes, learning_rate, max_norm)
        return require_finite(norm)

    def save(self) -> dict[str, np.ndarray]:
        moments = numbered("moments", [self.network.named(row) for row in self.moments])
        return {**moments, "steps": self.steps.copy()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.steps[:] = state["steps"]
        for row, saved in zip(self.moments, sections(state, "moments", 2), strict=True):
            self.network.fill(row, saved)


@jit(nogil=True, inline="always")
def dense_forward(bench: Bench, inputs: np.ndarray) -> np.ndarray:
    outputs = np.empty((len(inputs), bench.widths[-1]), np.float32)
    keep = np.bool_(True)  # Numba would compile anew for a literal.
    dense.forward(
        bench.parameters, bench.widths, bench.offsets, inputs, bench.hidden, outputs, keep
    )
    return outputs


@jit(nogil=True, inline="always")
def dense_descend(
    bench: Bench, inputs: np.ndarray, slopes: np.ndarray, learning_rate: float, max_norm: float
) -> float:
    """Return the gradient's norm, and take a step unless that is NaN or infinite."""
    parameters, widths, offsets, hidden, scratch, gradient, moments, steps = bench
    dense.backward(parameters, widths, offsets, inputs, hidden, slopes, scratch, gradient)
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
        slope = gradient[i] * f(scale)
        mean = f(BETAS[0]) * means[i] + f(1 - BETAS[0]) * slope
        # A dead unit's moments would otherwise decay into subnormal numbers, which are slow.
        means[i] = mean if abs(mean) > f(1e-25) else f(0)
        squares[i] = f(BETAS[1]) * squares[i] + f(1 - BETAS[1]) * slope * slope + f(1e-30)
        parameters[i] -= rate * means[i] / (np.sqrt(squares[i] * correction) + f(EPSILON))
