"""The embedding network without torch. A test holds it equal to `embedding.Embedding`."""

from sparring.networks.compiled_entities import CompiledEntities
from sparring.networks.embedding_shape import (
    EMBEDDING_DEVIATION,
    MOVE_ACTIONS,
    MOVES,
    OWN_MOVES,
    TEAM,
    TOKENS,
    Shape,
    shape_of,
)
from sparring.networks.fast.entities import UNWEIGHTED, Encoder, Plan, Pool
from sparring.networks.fast.layout import Layout


class CompiledEmbedding(CompiledEntities):
    def _plan(self, layout: Layout) -> Plan:
        shape = shape_of(self.space, self.architecture)
        members, _, moves = encoders = _encoders(layout, shape, self.architecture.hidden[0])
        scored = [("move_score", moves, MOVE_ACTIONS), ("switch_score", members, TEAM)]
        return self._above(encoders, [range(shape.field)], 0, scored)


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
