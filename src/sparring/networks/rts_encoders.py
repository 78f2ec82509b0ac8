"""How `rts` reads an observation: sets of units by attention, and the map by convolutions."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.networks.base import Architecture
from sparring.networks.parts import convolutions, linear

KINDS = 1024  # The ids in a block `NAME.kind` are below this.
_IGNORED = -1e4  # Added to the attention logits of padding.


class Entities(nn.Module):
    """Encodes each row of a set, and pools the rows into a permutation-invariant summary."""

    def __init__(self, features: int, kinds: bool, context: int, shape: Architecture) -> None:
        super().__init__()
        width, self.heads = shape.entity_width, shape.attention_heads
        self.first, self.second = linear(features, width), linear(width, width)
        self.kinds = nn.Embedding(KINDS, width) if kinds else None
        self.layers = nn.ModuleList(
            _SelfAttention(width, self.heads) for _ in range(shape.attention_layers)
        )
        self.query = linear(context, self.heads * width, 1.0)
        self.outputs = (self.heads + 1) * width

    def forward(self, rows: Tensor, kinds: Tensor | None, context: Tensor) -> tuple[Tensor, Tensor]:
        """Return the rows' encodings, less any padding that the whole batch has, and a summary."""
        present, count = rows[..., 0] > 0, rows.shape[1]
        if not torch.compiler.is_compiling():  # An exported graph's shapes cannot follow its data.
            count = 1 + int((present.any(dim=0) * torch.arange(count, device=rows.device)).max())
        present = present[:, :count].to(rows.dtype)
        x = self.first(rows[:, :count].contiguous())
        if self.kinds is not None and kinds is not None:
            x = x + self.kinds(kinds[:, :count].long().clamp(0, KINDS - 1))
        x, ignored = self.second(x.relu()).relu(), (1 - present[:, None]) * _IGNORED
        for layer in self.layers:
            x = layer(x, ignored)
        x = x * present[..., None]
        queries = self.query(context).unflatten(1, (self.heads, -1))
        attention = (queries @ x.mT / math.sqrt(x.shape[2]) + ignored).softmax(dim=-1)
        return x, torch.cat([(attention @ x).flatten(1), x.max(dim=1).values], dim=1)


class _SelfAttention(nn.Module):
    """A transformer layer. Its output is never negative, so zero padding cannot win max-pooling."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.projections, self.mix = linear(width, 3 * width, 1.0), linear(width, width, 0.5)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), linear(width, 2 * width), nn.ReLU(), linear(2 * width, width, 0.5)
        )

    def forward(self, x: Tensor, ignored: Tensor) -> Tensor:
        projected = self.projections(self.norm(x)).unflatten(2, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        seen = functional.scaled_dot_product_attention(queries, keys, values, ignored[:, None])
        x = x + self.mix(seen.transpose(1, 2).flatten(2))
        return (x + self.feed(x)).relu()


class Spatial(nn.Module):
    """3x3 convolutions, which halve a large map as they go, and then a dense layer."""

    def __init__(self, shape: tuple[int, ...], widths: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.convolutions, shape = convolutions(shape, widths)
        self.channels, self.summary = shape[0], linear(math.prod(shape), outputs)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last convolution's planes, and a summary."""
        planes = self.convolutions(planes)
        return planes, self.summary(planes.flatten(1)).relu()
