"""Gives a compiled network's layers their places, and the names that its torch module has."""

import math
from typing import NamedTuple

import numpy as np

from sparring.networks.fast.layers import BLOCK, Dense, Readout, Table
from sparring.networks.fast.matmul import padded


class _Entry(NamedTuple):
    offset: int
    shape: tuple[int, ...]  # As in torch.
    strides: tuple[int, ...]
    deviation: float  # Of its first values.


def width_of(columns: int) -> int:
    """Return the width of a row. Rows a large power of two apart would share few cache sets."""
    width = padded(columns)
    return width if width % 128 else width + 16


class Layout:
    """Add the layers in the order of the torch module's parameters. Sizes count numbers."""

    def __init__(self) -> None:
        self.sizes = dict.fromkeys(("parameters", "transposes", "activations"), 0)
        self._entries: dict[str, _Entry] = {}

    def dense(
        self,
        name: str,
        inputs: int,
        outputs: int,
        gain: float = math.sqrt(2),
        slots: int = 1,
        bias: bool = True,
    ) -> Dense:
        """Add a linear layer, whose first weights are as large as an orthogonal matrix's."""
        width, input_width = width_of(outputs), width_of(inputs)
        matrix = self._take("parameters", (inputs + 1) * width)
        end, deviation = matrix + 4 * inputs * width, gain / math.sqrt(max(inputs, outputs))
        self._entries[f"{name}.weight"] = _Entry(
            matrix, (outputs, inputs), (4, 4 * width), deviation
        )
        if bias:
            self._entries[f"{name}.bias"] = _Entry(end, (outputs,), (4,), 0)
        transposed = self._take("transposes", (outputs + 1) * input_width)
        place = self.activations(slots * width)
        return Dense(matrix, end, transposed, place, inputs, input_width, outputs, width)

    def split_inputs(self, layer: Dense, first: int) -> tuple[Dense, Dense]:
        """Return a layer as two whose products add up: of its `first` inputs, and of the others.

        Only the second can pass deltas back.
        """
        others, width = layer.inputs - first, width_of(layer.inputs - first)
        second = layer._replace(
            matrix=layer.matrix + 4 * first * layer.width,
            transposed=self._take("transposes", (layer.outputs + 1) * width),
            inputs=others,
            input_width=width,
        )
        return layer._replace(inputs=first), second

    def readout(self, name: str, inputs: int, gain: float) -> Readout:
        start = self._take("parameters", padded(inputs + 1))
        deviation = gain / math.sqrt(inputs)
        self._entries[f"{name}.weight"] = _Entry(start, (1, inputs), (4 * inputs, 4), deviation)
        self._entries[f"{name}.bias"] = _Entry(start + 4 * inputs, (1,), (4,), 0)
        return Readout(start, inputs)

    def table(self, name: str, tokens: int, outputs: int, deviation: float) -> Table:
        width = width_of(outputs)
        start = self._take("parameters", tokens * width)
        self._entries[f"{name}.weight"] = _Entry(
            start, (tokens, outputs), (4 * width, 4), deviation
        )
        return Table(start, tokens)

    def activations(self, width: int) -> int:
        """Return the offset of room for so many numbers in each row of a block."""
        # Whole vectors are read from a part of a row, so the last may reach past it.
        return self._take("activations", BLOCK * width + padded(1))

    def views(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        """Return the parts of a vector of parameters, as torch names and shapes them."""
        return {
            name: np.ndarray(entry.shape, np.float32, vector, entry.offset, entry.strides)
            for name, entry in self._entries.items()
        }

    def initialise(self, parameters: np.ndarray, seed: int) -> None:
        random = np.random.default_rng(seed)
        for name, view in self.views(parameters).items():
            if deviation := self._entries[name].deviation:
                view[...] = deviation * random.standard_normal(view.shape, np.float32)

    def _take(self, vector: str, size: int) -> int:
        """Return the offset, in bytes, of room that begins on a cache line."""
        start = self.sizes[vector]
        self.sizes[vector] += -(-size // 16) * 16
        return 4 * start
