"""A network for real-time strategy, after AlphaStar's (Vinyals et al., 2019).

The space alone says what it reads and which heads it has. Of `Space.blocks`,

- `(n,)` holds scalars;
- `(rows, features)` is a set of entities, whose first feature is 0 for padding;
- `NAME.kind`, `(rows,)`, gives each row of the set NAME a whole number, which is embedded;
- `(channels, height, width)` is the map, of which there may be one;
- `mask.K`, `(actions[0], actions[K])`, says what each type of action allows for part K. A
  narrower one holds bits, in fractions of 2**24: choice j is bit j % 24 of column j // 24.

`Space.pointers` names the set or map that a part chooses from. A part with one choice more than
its set has rows is one pick of a selection: that last choice means "no more", and a run of such
parts never picks a row twice, nor one that the mask of an earlier pick forbade.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.core.game import Space
from sparring.networks.base import FORBIDDEN, SCORE_GAIN, Architecture
from sparring.networks.parts import linear
from sparring.networks.rts_encoders import Entities, Spatial
from sparring.support.errors import InputError

_BITS = 24  # The bits of a mask that one float32 holds exactly.
_SLOPE = -100.0  # Logits that fall this much per choice make the first legal choice certain.


class Rts(nn.Module):
    """Encoders, an LSTM core, and a head for each part of the action, which sees those before."""

    autoregressive = True
    uses: Tensor  # bool [types, parts]

    def __init__(self, space: Space, architecture: Architecture) -> None:
        super().__init__()
        self.space, self.shapes = space, dict(space.blocks)
        read = {name: s for name, s in self.shapes.items() if not name.startswith("mask.")}
        self.scalars = [n for n, s in read.items() if len(s) == 1 and not n.endswith(".kind")]
        self.sets = [name for name, shape in read.items() if len(shape) == 2]
        self.maps = [name for name, shape in read.items() if len(shape) == 3]
        self.pointers = space.pointers or ("",) * len(space.actions)
        self._check(architecture)

        first, width = architecture.hidden[0], architecture.hidden[-1]
        self.scalar = linear(sum(self.shapes[name][0] for name in self.scalars), first)
        self.entities = nn.ModuleList(
            Entities(self.shapes[name][1], f"{name}.kind" in read, first, architecture)
            for name in self.sets
        )
        joined, half = first + sum(e.outputs for e in self.entities), (first + 1) // 2  # type: ignore[misc]
        if self.maps:
            self.spatial = Spatial(self.shapes[self.maps[0]], architecture.channels, half)
            joined += half
        self.trunk = nn.Sequential()
        for inputs, outputs in pairwise([joined, *architecture.hidden[1:]]):
            self.trunk.extend([linear(inputs, outputs), nn.ReLU()])
        self.core, self.memory_size = nn.LSTM(width, architecture.memory), 2 * architecture.memory
        # A skip connection around the LSTM feeds `intent`, AlphaStar's autoregressive embedding.
        self.intent = linear(width + architecture.memory, width)
        self.value = nn.Sequential(
            linear(width + architecture.memory, half), nn.ReLU(), linear(half, 1, 0.1)
        )
        self.heads = nn.ModuleList(
            self._head(size, block, width, architecture.entity_width)
            for size, block in zip(space.actions, self.pointers, strict=True)
        )
        types = torch.arange(space.actions[0])[:, None].expand(-1, len(space.actions))
        self.register_buffer("uses", torch.tensor(space.used(types.numpy())), persistent=False)

    def forward(
        self, x: Tensor, memory: Tensor, choose: Callable[[int, Tensor], Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        batch, sizes = x.shape[:2], [math.prod(shape) for shape in self.shapes.values()]
        pieces = zip(self.shapes.items(), x.flatten(0, 1).split(sizes, dim=1), strict=True)
        blocks = {name: piece.unflatten(1, shape) for (name, shape), piece in pieces}
        summaries = [self.scalar(torch.cat([blocks[name] for name in self.scalars], dim=1)).relu()]
        options: dict[str, tuple[Tensor, ...]] = {"": ()}  # What each kind of head chooses among.
        for name, encoder in zip(self.sets, self.entities, strict=True):
            rows, summary = encoder(blocks[name], blocks.get(f"{name}.kind"), summaries[0])
            options[name] = (rows, blocks[name][..., 0] > 0)
            summaries.append(summary)
        for name in self.maps:
            planes, summary = self.spatial(blocks[name])
            options[name] = (blocks[name], planes)
            summaries.append(summary)
        encoded = self.trunk(torch.cat(summaries, dim=1))
        state = tuple(half.contiguous() for half in memory[None].chunk(2, dim=-1))
        core_output, state = self.core(encoded.unflatten(0, batch), state)
        features = torch.cat([encoded, core_output.flatten(0, 1)], dim=1)

        def pick(part: int, logits: Tensor) -> Tensor:
            return choose(part, logits.unflatten(0, batch)).flatten()

        logits = self._decide(self.intent(features), blocks, options, pick)
        values = self.value(features).reshape(batch)
        return logits.unflatten(0, batch), values, torch.cat(state, dim=-1)[0]

    def _decide(
        self,
        intent: Tensor,
        blocks: dict[str, Tensor],
        options: dict[str, tuple[Tensor, ...]],
        pick: Callable[[int, Tensor], Tensor],
    ) -> Tensor:
        """Run the heads in order. Each choice that has an effect is added to the intent."""
        every = torch.arange(intent.shape[0], device=intent.device)
        kind, taken, outputs = torch.zeros_like(every), None, []
        for part, (head, block) in enumerate(zip(self.heads, self.pointers, strict=True)):
            logits, used = head(intent.relu(), *options[block]), self.uses[kind, part, None]
            selects = isinstance(head, _Pointer) and head.stop is not None
            if not selects or taken is None or block != self.pointers[part - 1]:
                taken = torch.zeros_like(logits, dtype=torch.bool) if selects else None
            if (mask := blocks.get(f"mask.{part}")) is not None:
                forbidden = _forbidden(mask[every, kind], logits.shape[1])
                if taken is None:
                    logits = logits.masked_fill(forbidden, FORBIDDEN)
                else:
                    taken = taken | forbidden
            if taken is not None:
                logits = logits.masked_fill(taken, FORBIDDEN)
            if part:
                # Unused parts are deterministic, so that equal matches have equal fingerprints.
                fixed = torch.arange(logits.shape[1], device=logits.device) * _SLOPE
                logits = torch.where(used, logits, fixed.to(logits.dtype))
            outputs.append(logits)
            choice = pick(part, logits)
            kind = kind if part else choice
            if taken is not None:
                picked = functional.one_hot(choice, logits.shape[1]).bool()
                taken = taken | picked | picked[:, -1:]
                taken[:, -1] = False
            if part + 1 < len(self.heads):
                intent = intent + used * head.embed(choice, *options[block])  # type: ignore[operator]
        return torch.cat(outputs, dim=1)

    def _head(self, size: int, block: str, width: int, entity_width: int) -> nn.Module:
        if not block:
            return _Categorical(width, size)
        shape = self.shapes.get(block, (0,))
        if block in self.sets and size - shape[0] in (0, 1):
            return _Pointer(width, entity_width, selects=size > shape[0])
        if block in self.maps and size == shape[1] * shape[2]:
            return _Location(width, shape, self.spatial.channels)
        raise InputError(
            f"A part of {size} choices cannot point at the block {block!r} of {self.space}. "
            f"Give it a choice for each row of a set, or for each cell of the map."
        )

    def _check(self, architecture: Architecture) -> None:
        if not self.scalars or not self.sets or len(self.maps) > 1:
            raise InputError(
                f"network=rts needs scalars, a set of units and at most one map, as microrts "
                f"has, but this game has {self.space}. Choose network=mlp."
            )
        if len(architecture.hidden) < 2:
            raise InputError("network=rts needs at least two widths, such as hidden=128+128.")
        if (
            architecture.attention_layers
            and architecture.entity_width % architecture.attention_heads
        ):
            raise InputError("Choose an entity_width that is a multiple of attention_heads.")
        if architecture.normalise:
            raise InputError("network=rts reads flags and ids as they are; leave normalise out.")


def _forbidden(mask: Tensor, size: int) -> Tensor:
    """Return bool [n, size] from rows of a mask, which may be packed into bits."""
    if mask.shape[1] == size:
        return mask <= 0
    choices = torch.arange(size, device=mask.device)
    return ((mask * 2**_BITS).long()[:, choices // _BITS] >> (choices % _BITS)) & 1 == 0


class _Categorical(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.logits, self.choices = linear(width, size, SCORE_GAIN), nn.Embedding(size, width)
        nn.init.normal_(self.choices.weight, 0, 0.1)

    def forward(self, intent: Tensor) -> Tensor:
        return self.logits(intent)

    def embed(self, choice: Tensor) -> Tensor:
        return self.choices(choice)


class _Pointer(nn.Module):
    """Scores each row of a set by the dot product of its encoding and a query."""

    def __init__(self, width: int, entity_width: int, selects: bool) -> None:
        super().__init__()
        self.query = linear(width, entity_width, SCORE_GAIN)
        self.chosen = linear(entity_width, width, 0.5)
        self.stop = linear(width, 1, SCORE_GAIN) if selects else None

    def forward(self, intent: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        logits = (rows * self.query(intent)[:, None]).sum(dim=2)
        logits = functional.pad(logits, (0, present.shape[1] - rows.shape[1]))
        logits = logits.masked_fill(~present, FORBIDDEN)
        return logits if self.stop is None else torch.cat([logits, self.stop(intent)], dim=1)

    def embed(self, choice: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        every, count = torch.arange(rows.shape[0], device=rows.device), rows.shape[1]
        return self.chosen(rows[every, choice.clamp(max=count - 1)] * (choice < count)[:, None])


class _Location(nn.Module):
    """Scores each cell by what is on it, by what is around it, and by where it lies."""

    def __init__(self, width: int, shape: tuple[int, ...], channels: int) -> None:
        super().__init__()
        self.widths = [shape[0], channels, shape[1], shape[2]]
        self.query = linear(width, sum(self.widths), SCORE_GAIN)
        self.chosen = linear(shape[0] + 2, width, 0.5)

    def forward(self, intent: Tensor, cells: Tensor, planes: Tensor) -> Tensor:
        fine, coarse, rows, columns = self.query(intent).split(self.widths, dim=1)
        around = torch.einsum("nc,nchw->nhw", coarse, planes)[:, None]
        logits = functional.interpolate(around, cells.shape[2:])[:, 0]
        logits = logits + torch.einsum("nc,nchw->nhw", fine, cells)
        return (logits + rows[:, :, None] + columns[:, None]).flatten(1)

    def embed(self, choice: Tensor, cells: Tensor, planes: Tensor) -> Tensor:
        count, _, height, width = cells.shape
        every = torch.arange(count, device=cells.device)
        row, column = choice // width, choice % width
        place = torch.stack([row / height, column / width], dim=1).to(cells.dtype)
        return self.chosen(torch.cat([cells[every, :, row, column], place], dim=1))
