"""The embedding network without torch. A test holds it equal to `embedding.Embedding`."""

import numpy as np

from sparring.core.game import Space
from sparring.networks.base import Architecture
from sparring.networks.compiled_network import CompiledNetwork, Passes
from sparring.networks.embedding_shape import (
    EMBEDDING_DEVIATION,
    MOVE_ACTIONS,
    MOVES,
    OWN_MOVES,
    POOLS,
    SCORE_GAIN,
    TEAM,
    TOKENS,
    VALUE_GAIN,
    Shape,
    shape_of,
)
from sparring.networks.fast import embedding
from sparring.networks.fast.embedding import UNWEIGHTED, Encoder, Head, Plan, Pool, Workspace
from sparring.networks.fast.layers import BLOCK, Dense
from sparring.networks.fast.layout import Layout
from sparring.networks.fast.matmul import aligned


class CompiledEmbedding(CompiledNetwork):
    passes = Passes(embedding.forward, embedding.backward)

    def __init__(self, space: Space, architecture: Architecture, seed: int) -> None:
        super().__init__(space, architecture, seed)
        self._layout = Layout()
        self.plan = _plan(self._layout, shape_of(space, architecture), *architecture.hidden)
        self.parameters = self._zeros("parameters")
        self._layout.initialise(self.parameters, seed)

    def workspace(self, rows: int) -> tuple[Workspace, int]:
        buffers = map(self._zeros, ("activations", "activations", "transposes"))
        return Workspace(self.parameters, self.plan, *buffers), BLOCK

    def _outputs(self, inputs: np.ndarray) -> np.ndarray:
        return embedding.infer(
            self.parameters, self.plan, self._layout.sizes["activations"], inputs
        )

    def _views(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        return self._layout.views(vector)

    def _zeros(self, kind: str) -> np.ndarray:
        return aligned(self._layout.sizes[kind])


def _plan(layout: Layout, shape: Shape, width: int, *widths: int) -> Plan:
    encoders = _encoders(layout, shape, width)
    trunk, inputs = [], shape.field + POOLS * width
    for index, outputs in enumerate(widths):
        trunk.append(layout.dense(f"trunk.{index}", inputs, outputs))
        inputs = outputs
    field, trunk[0] = layout.split_inputs(trunk[0], shape.field)

    def head(name: str, encoder: Dense, slots: int, column: int) -> Head:
        option = layout.dense(f"{name}.option", width, width, 1.0, slots, bias=False)
        context = layout.dense(f"{name}.context", inputs, width, 1.0)
        score = layout.readout(f"{name}.score", width, SCORE_GAIN)
        return Head(option, context, score, encoder, slots, column)

    members, _, moves = encoders
    heads = (
        head("move_score", moves.layer, MOVE_ACTIONS, 0),
        head("switch_score", members.layer, TEAM, MOVE_ACTIONS),
    )
    value = layout.dense("value_hidden", inputs, width), layout.readout("value", width, VALUE_GAIN)
    means = layout.activations(trunk[0].input_width)
    return Plan(
        encoders, means, field, np.array(trunk, np.int64), heads, *value, MOVE_ACTIONS + TEAM
    )


def _encoders(layout: Layout, shape: Shape, width: int) -> tuple[Encoder, Encoder, Encoder]:
    _, pokemon, tokens, weights, moves, move_tokens = shape.starts
    pokemon_table = layout.table("pokemon_table", TOKENS, width, EMBEDDING_DEVIATION)
    move_table = layout.table("move_table", TOKENS, width, EMBEDDING_DEVIATION)

    def team(name: str, side: int) -> Encoder:
        layer, skip = layout.dense(name, shape.pokemon, width, slots=TEAM), side * TEAM * shape.bag
        starts = (pokemon + side * TEAM * shape.pokemon, tokens + skip, weights + skip)
        pools = Pool(0, 1, side * width), Pool(1, TEAM, (2 + side) * width)
        return Encoder(layer, pokemon_table, TEAM, shape.bag, *starts, pools)

    members, foes = team("member", 0), team("foe", 1)
    layer = layout.dense("move", shape.move, width, slots=MOVES)
    pools = Pool(0, OWN_MOVES, 4 * width), Pool(MOVE_ACTIONS, MOVES, 5 * width)
    return (
        members,
        foes,
        Encoder(layer, move_table, MOVES, 1, moves, move_tokens, UNWEIGHTED, pools),
    )
