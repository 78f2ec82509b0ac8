"""The default network without torch, which takes longer to import than small games to learn.

It computes what `modules.Mlp` does, and a test holds the two equal.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sparring.core.game import Space
from sparring.networks.base import FIRST_BIAS, Architecture
from sparring.networks.compiled_network import CompiledNetwork, Passes
from sparring.networks.fast import mlp
from sparring.networks.fast.matmul import aligned, padded
from sparring.networks.fast.vectors import LANES


class CompiledMlp(CompiledNetwork):
    """Its vector holds for each layer a padded [inputs, outputs] matrix and a bias."""

    passes = Passes(mlp.forward, mlp.backward)

    def __init__(self, space: Space, architecture: Architecture, seed: int) -> None:
        super().__init__(space, architecture, seed)
        self.shapes = list(pairwise([space.size, *architecture.hidden, space.choices + 1]))
        widths = [space.size, *(padded(outputs) for _, outputs in self.shapes)]
        widths[-1] = LANES if space.choices < LANES else widths[-1]  # Few outputs need one vector.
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

    def workspace(self, rows: int) -> tuple[mlp.Workspace, int]:
        return mlp.workspace(self.parameters, self.widths, self.offsets, rows), rows

    def _outputs(self, inputs: np.ndarray) -> np.ndarray:
        return mlp.infer(self.parameters, self.widths, self.offsets, inputs)

    def _views(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        views: dict[str, np.ndarray] = {}
        for layer, (matrix, bias) in enumerate(self._layers(vector)):
            views |= {f"layers.{layer}.weight": matrix.T, f"layers.{layer}.bias": bias}
        return views

    def _layers(self, vector: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for layer, (inputs, outputs) in enumerate(self.shapes):
            block = vector[self.offsets[layer] : self.offsets[layer + 1]]
            block = block.reshape(-1, self.widths[layer + 1])
            yield block[:inputs, :outputs], block[-1, :outputs]


def _orthogonal(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    q, r = np.linalg.qr(random.standard_normal((max(rows, columns), min(rows, columns))))
    q *= np.sign(np.diag(r))
    return q if rows >= columns else q.T
