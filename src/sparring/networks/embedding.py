"""A network that knows species, moves, abilities, items and types by learnt embeddings.

Like `scorer`, it scores every move with one set of weights, and every switch with another.
"""

import torch
from torch import Tensor, nn

from sparring.core.game import Space
from sparring.networks.base import VALUE_GAIN, Architecture
from sparring.networks.embedding_shape import (
    EMBEDDING_DEVIATION,
    MOVE_ACTIONS,
    OWN_MOVES,
    POOLS,
    TEAM,
    TOKENS,
    shape_of,
)
from sparring.networks.fast.sparse import TOKEN_SCALE
from sparring.networks.parts import Score, linear


class Embedding(nn.Module):
    """`hidden` is the width for each move or Pokémon, then those of the trunk's layers."""

    def __init__(self, space: Space, architecture: Architecture) -> None:
        super().__init__()
        self.shape = shape = shape_of(space, architecture)
        width, *layers = architecture.hidden
        self.pokemon_table, self.move_table = _table(width), _table(width)
        self.member, self.foe = linear(shape.pokemon, width), linear(shape.pokemon, width)
        self.move = linear(shape.move, width)
        self.trunk, inputs = nn.ModuleList(), shape.field + POOLS * width
        for outputs in layers:
            self.trunk.append(linear(inputs, outputs))
            inputs = outputs
        self.move_score, self.switch_score = Score(width, inputs), Score(width, inputs)
        self.value_hidden, self.value = linear(inputs, width), linear(width, 1, VALUE_GAIN)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        blocks = zip(x.split(self.shape.sizes, dim=1), self.shape.blocks.values(), strict=True)
        field, pokemon, tokens, weights, moves, move_tokens = (
            block.unflatten(1, shape) for block, shape in blocks
        )
        bags = nn.functional.embedding_bag(
            _ids(tokens).flatten(0, 1),
            self.pokemon_table.weight,
            mode="sum",
            per_sample_weights=weights.flatten(0, 1),
        ).unflatten(0, (-1, 2 * TEAM))
        team = (self.member(pokemon[:, :TEAM]) + bags[:, :TEAM]).relu()
        foes = (self.foe(pokemon[:, TEAM:]) + bags[:, TEAM:]).relu()
        moves = (self.move(moves) + self.move_table(_ids(move_tokens))).relu()
        groups = (team[:, 1:], foes[:, 1:], moves[:, :OWN_MOVES], moves[:, MOVE_ACTIONS:])
        battle = torch.cat([field, team[:, 0], foes[:, 0], *(g.mean(1) for g in groups)], dim=1)
        for layer in self.trunk:
            battle = layer(battle).relu()
        scores = [self.move_score(moves[:, :MOVE_ACTIONS], battle), self.switch_score(team, battle)]
        return torch.cat(scores, dim=1), self.value(self.value_hidden(battle).relu())[:, 0]


def _table(width: int) -> nn.Embedding:
    table = nn.Embedding(TOKENS, width)
    nn.init.normal_(table.weight, 0, EMBEDDING_DEVIATION)
    return table


def _ids(tokens: Tensor) -> Tensor:
    return (tokens * TOKEN_SCALE).nan_to_num(0).clamp(0, TOKENS - 1).long()
