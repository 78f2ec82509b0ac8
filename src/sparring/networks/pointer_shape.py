"""What the pointer network reads of a space. The torch module and its twin share it."""

import math
from typing import NamedTuple

from sparring.core.game import Space
from sparring.networks.base import Architecture
from sparring.support.errors import InputError


class EntitySet(NamedTuple):
    start: int  # Its first column in the observation.
    rows: int
    features: int

    @property
    def leading(self) -> int:
        """The first rows, such as the nearest units, which have a mean of their own."""
        return max(1, self.rows // 4)


class Shape(NamedTuple):
    fields: list[range]  # The columns of all blocks but the sets.
    sets: list[EntitySet]
    plain: int  # The choices of the parts that point at nothing.
    targets: list[int]  # For each other part, the number of its set.


def shape_of(space: Space, architecture: Architecture) -> Shape:
    """Return how the space is read, or refuse what the network cannot be made for."""
    fields, sets, start = list[range](), dict[str, EntitySet](), 0
    for name, sizes in space.blocks:
        stop = start + math.prod(sizes)
        if len(sizes) == 2:
            sets[name] = EntitySet(start, *sizes)
        else:
            joins = fields and fields[-1].stop == start
            fields.append(range(fields.pop().start if joins else start, stop))
        start = stop
    names = [name for name in space.pointers if name]
    first = len(space.actions) - len(names)
    if not (
        fields
        and names
        and start == space.size
        and len(set(names)) == len(names)
        and tuple(space.pointers[first:]) == tuple(names)
        and tuple(name in sets and sets[name].rows for name in names) == space.actions[first:]
        and all(each.rows > 1 for each in sets.values())
        and not any(name.startswith("mask.") or name.endswith(".kind") for name, _ in space.blocks)
    ):
        raise InputError(
            f"network=pointer needs scalars and sets of entities, without masks or ids, and an "
            f"action whose last parts each choose a row of another set, as microrts has. This "
            f"game has {space}. Choose network=mlp or network=rts."
        )
    if architecture.normalise:
        raise InputError("network=pointer needs absent rows to stay zero. Set normalise=false.")
    if len(architecture.hidden) < 2:
        raise InputError("network=pointer needs at least two widths, such as hidden=32+128+128.")
    targets = [list(sets).index(name) for name in names]
    return Shape(fields, list(sets.values()), sum(space.actions[:first]), targets)
