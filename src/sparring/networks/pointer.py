"""A small network for units on a map: `rts` without memory, attention or autoregression.

A block `(rows, features)` of `Space.blocks` is a set of entities, whose absent rows are zero, and
whose first feature is 1 in the others. All rows of a set share their weights. The trunk reads the
other blocks as they are, and two means of each set: of its first quarter, and of the rest. A part
of the action that `Space.pointers` gives a set scores each of its rows.
"""

import torch
from torch import Tensor, nn

from sparring.core.game import Space
from sparring.networks.base import SCORE_GAIN, VALUE_GAIN, Architecture
from sparring.networks.parts import Score, linear
from sparring.networks.pointer_shape import shape_of


class Pointer(nn.Module):
    """`hidden` is the width for each entity, then those of the trunk's layers."""

    def __init__(self, space: Space, architecture: Architecture) -> None:
        super().__init__()
        self.shape = shape = shape_of(space, architecture)
        width, *layers = architecture.hidden
        self.encoders = nn.ModuleList(linear(s.features, width, bias=False) for s in shape.sets)
        inputs = sum(map(len, shape.fields)) + 2 * len(shape.sets) * width
        self.trunk = nn.ModuleList()
        for outputs in layers:
            self.trunk.append(linear(inputs, outputs))
            inputs = outputs
        self.plain = linear(inputs, shape.plain, SCORE_GAIN) if shape.plain else None
        self.heads = nn.ModuleList(Score(width, inputs) for _ in shape.targets)
        self.value_hidden, self.value = linear(inputs, width), linear(width, 1, VALUE_GAIN)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        read, sets = [x[:, columns.start : columns.stop] for columns in self.shape.fields], []
        for own, encoder in zip(self.shape.sets, self.encoders, strict=True):
            rows = x[:, own.start : own.start + own.rows * own.features]
            sets.append(encoder(rows.unflatten(1, (own.rows, own.features))).relu())
            read += [sets[-1][:, : own.leading].mean(1), sets[-1][:, own.leading :].mean(1)]
        state = torch.cat(read, dim=1)
        for layer in self.trunk:
            state = layer(state).relu()
        logits = [self.plain(state)] if self.plain else []
        logits += [h(sets[i], state) for i, h in zip(self.shape.targets, self.heads, strict=True)]
        return torch.cat(logits, dim=1), self.value(self.value_hidden(state).relu())[:, 0]
