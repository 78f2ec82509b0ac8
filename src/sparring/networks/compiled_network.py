"""The default network without torch, which takes longer to import than small games to learn.

It computes what `modules.Mlp` does, and a test holds the two equal.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from sparring.core.game import Space
from sparring.networks.base import FIRST_BIAS, Architecture, Choose, Network
from sparring.networks.fast import mlp
from sparring.networks.fast.matmul import aligned, padded


class CompiledMlp(Network):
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
        return mlp.infer(self.parameters, self.widths, self.offsets, inputs), None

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
