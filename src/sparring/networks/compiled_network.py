"""What the compiled twins of torch modules share, and what a compiled update needs of them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sparring.networks.base import Choose, Network


class Passes(NamedTuple):
    """A network's compiled functions for training, on a part of a minibatch.

    `forward(workspace, inputs)` returns the outputs, and keeps the activations.
    `backward(workspace, inputs, output_gradient, gradient, begin)` then adds the part's share to
    `gradient`, which it clears if told to `begin` a minibatch.
    """

    forward: Callable[..., np.ndarray]
    backward: Callable[..., None]


class CompiledNetwork(Network):
    """All weights lie in one vector, with each matrix padded.

    Padding starts at zero and gets no gradient, so it stays there. Its width depends on the
    processor, so only `named` forms are stored.
    """

    passes: ClassVar[Passes]
    parameters: np.ndarray

    @abstractmethod
    def workspace(self, rows: int) -> tuple[Any, int]:
        """Return what `passes` need for minibatches of up to `rows`, and the rows in a part."""

    @abstractmethod
    def _outputs(self, inputs: np.ndarray) -> np.ndarray:
        """Return the outputs. Several threads may call this at once."""

    @abstractmethod
    def _views(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        """Return views of a vector like `parameters`, as torch names, shapes and orders them."""

    def forward(
        self, inputs: np.ndarray, memory: np.ndarray, choose: Choose | None = None
    ) -> tuple[np.ndarray, None]:
        if inputs.shape[1:] != (self.space.size,):
            raise ValueError(f"observations of shape {inputs.shape} do not fit {self.space}")
        return self._outputs(inputs), None

    def weights(self) -> dict[str, np.ndarray]:
        return self.named(self.parameters)

    def named(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        """Return a copy of a vector laid out like `parameters`, as torch names and shapes it."""
        return {name: view.copy() for name, view in self._views(vector).items()}

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.fill(self.parameters, weights)

    def fill(self, vector: np.ndarray, weights: Mapping[str, np.ndarray]) -> None:
        """Undo `named`."""
        for name, view in self._views(vector).items():
            view[...] = weights[name].reshape(view.shape)
