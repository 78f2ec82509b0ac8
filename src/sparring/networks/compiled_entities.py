"""What the compiled networks over sets of entities share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from sparring.core.game import Space
from sparring.networks.base import SCORE_GAIN, VALUE_GAIN, Architecture
from sparring.networks.compiled_network import CompiledNetwork, Passes
from sparring.networks.fast import entities
from sparring.networks.fast.entities import Encoder, Field, Head, Plan, Workspace
from sparring.networks.fast.layers import BLOCK, Dense
from sparring.networks.fast.layout import Layout
from sparring.networks.fast.matmul import aligned


class CompiledEntities(CompiledNetwork):
    passes = Passes(entities.forward, entities.backward)

    def __init__(self, space: Space, architecture: Architecture, seed: int) -> None:
        super().__init__(space, architecture, seed)
        self._layout = Layout()
        self.plan = self._plan(self._layout)
        self.parameters = self._zeros("parameters")
        self._layout.initialise(self.parameters, seed)

    @abstractmethod
    def _plan(self, layout: Layout) -> Plan:
        """Add the encoders to `layout`, and then the rest by `_above`."""

    def _above(
        self,
        encoders: tuple[Encoder, ...],
        fields: Sequence[range],
        plain: int,
        scored: Sequence[tuple[str, Encoder, int]],
    ) -> Plan:
        """Add the trunk, which reads the columns `fields` and then the means, and the heads.

        `plain` logits come first. Each of `scored` is a head's name, its encoder and its slots.
        """
        layout, (width, *widths) = self._layout, self.architecture.hidden
        trunk, inputs = [], sum(map(len, fields)) + sum(len(e.pools) for e in encoders) * width
        for index, outputs in enumerate(widths):
            trunk.append(layout.dense(f"trunk.{index}", inputs, outputs))
            inputs = outputs
        parts = []
        for columns in fields:
            part, trunk[0] = layout.split_inputs(trunk[0], len(columns))
            parts.append(Field(part, columns.start))
        logits = layout.dense("plain", inputs, plain, SCORE_GAIN) if plain else Dense(*[0] * 8)
        heads, column = [], plain
        for name, encoder, slots in scored:
            option = layout.dense(f"{name}.option", width, width, 1.0, slots, bias=False)
            context = layout.dense(f"{name}.context", inputs, width, 1.0)
            score = layout.readout(f"{name}.score", width, SCORE_GAIN)
            heads.append(Head(option, context, score, encoder.layer, slots, column))
            column += slots
        hidden = layout.dense("value_hidden", inputs, width)
        value = layout.readout("value", width, VALUE_GAIN)
        means, table = layout.activations(trunk[0].input_width), np.array(trunk, np.int64)
        return Plan(encoders, means, (*parts,), table, logits, (*heads,), hidden, value, column)

    def workspace(self, rows: int) -> tuple[Workspace, int]:
        buffers = map(self._zeros, ("activations", "activations", "transposes"))
        return Workspace(self.parameters, self.plan, *buffers), BLOCK

    def _outputs(self, inputs: np.ndarray) -> np.ndarray:
        return entities.infer(self.parameters, self.plan, self._layout.sizes["activations"], inputs)

    def _views(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        return self._layout.views(vector)

    def _zeros(self, kind: str) -> np.ndarray:
        return aligned(self._layout.sizes[kind])
