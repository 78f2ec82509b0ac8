"""A network that scores each move and each switch from its features and the battle's.

All moves share one set of weights, and so do all Pokémon. What is learnt of one therefore holds
for the others, whatever their place in the team.
"""

import math

import torch
from torch import Tensor, nn

from sparring.core.game import Space
from sparring.networks.base import Architecture
from sparring.networks.parts import Score, linear
from sparring.support.errors import InputError

_BLOCKS = ("field", "sides", "moves", "team", "foes")


class Scorer(nn.Module):
    """`hidden` is the width for each move or Pokémon, then those of the layers for the battle."""

    def __init__(self, space: Space, architecture: Architecture) -> None:
        super().__init__()
        shapes = dict(space.blocks)
        if tuple(shapes) != _BLOCKS:
            raise InputError(
                f"network=scorer needs the moves and teams of a Pokémon game, which {space} "
                f"lacks. Choose network=mlp."
            )
        if len(architecture.hidden) < 2:
            raise InputError("network=scorer needs at least two widths, such as hidden=64+128.")
        self.shapes = list(shapes.values())
        self.sizes = [math.prod(shape) for shape in self.shapes]
        width, *layers = architecture.hidden
        self.move, self.member, self.foe = (linear(shapes[b][1], width) for b in _BLOCKS[2:])
        # The battle: the field, both sides, both active Pokémon, both benches and the moves.
        inputs = self.sizes[0] + self.sizes[1] + 5 * width
        self.battle = nn.Sequential()
        for outputs in layers:
            self.battle.extend([linear(inputs, outputs), nn.ReLU()])
            inputs = outputs
        self.move_score = Score(width, inputs, option_bias=True)
        self.switch_score = Score(width, inputs, option_bias=True)
        self.value = nn.Sequential(linear(inputs, width), nn.ReLU(), linear(width, 1, 0.1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        field, sides, moves, team, foes = x.split(self.sizes, dim=1)
        moves = self.move(moves.unflatten(1, self.shapes[2])).relu()
        team = self.member(team.unflatten(1, self.shapes[3])).relu()
        foes = self.foe(foes.unflatten(1, self.shapes[4])).relu()
        pooled = (team[:, 0], foes[:, 0], team.mean(1), foes.mean(1), moves[:, :4].mean(1))
        battle = self.battle(torch.cat([field, sides, *pooled], dim=1))
        scores = [self.move_score(moves, battle), self.switch_score(team, battle)]
        return torch.cat(scores, dim=1), self.value(battle)[:, 0]
