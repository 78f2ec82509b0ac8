"""What the embedding network reads, and its sizes. The torch module and its twin share them."""

import math
from itertools import accumulate
from typing import NamedTuple

from sparring.core.game import Space
from sparring.networks.base import Architecture
from sparring.support.errors import InputError

TOKENS = 1536  # Species, moves, abilities, items and types share one vocabulary.
TEAM = 6  # The player's Pokémon come first, then the opponent's. The first of each is active.
# The rows of `moves`: the player's, the same with Terastallization, then the opponent's.
OWN_MOVES, MOVE_ACTIONS, MOVES = 4, 8, 14
POOLS = 6  # The trunk reads both active Pokémon, both benches and both sides' moves.
EMBEDDING_DEVIATION = 0.05  # At the start.


class Shape(NamedTuple):
    field: int  # The number of features of the field,
    pokemon: int  # of each Pokémon,
    move: int  # and of each move.
    bag: int  # The number of tokens of each Pokémon.

    @property
    def blocks(self) -> dict[str, tuple[int, ...]]:
        return {
            "field": (self.field,),
            "pokemon": (2 * TEAM, self.pokemon),
            "pokemon_tokens": (2 * TEAM, self.bag),
            "pokemon_weights": (2 * TEAM, self.bag),
            "moves": (MOVES, self.move),
            "move_tokens": (MOVES,),
        }

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self.blocks.values()]

    @property
    def starts(self) -> list[int]:
        return list(accumulate(self.sizes[:-1], initial=0))


def shape_of(space: Space, architecture: Architecture) -> Shape:
    """Return the space's sizes, or refuse what the network cannot be made for."""
    last = {name: sizes[-1] for name, sizes in space.blocks if sizes}
    shape = Shape(*(last.get(name, 0) for name in ("field", "pokemon", "moves", "pokemon_tokens")))
    if not (
        min(shape) > 0
        and tuple(space.blocks) == tuple(shape.blocks.items())
        and space.shape == (sum(shape.sizes),)
        and space.actions == (MOVE_ACTIONS + TEAM,)
    ):
        raise InputError(
            f"network=embedding needs the blocks {', '.join(shape.blocks)} for {2 * TEAM} Pokémon "
            f"and {MOVES} moves, and {MOVE_ACTIONS + TEAM} actions, which {space} lacks. "
            f"Choose network=mlp."
        )
    if architecture.normalise:
        raise InputError(
            "network=embedding reads ids, which normalise=true would garble. Set normalise=false."
        )
    if len(architecture.hidden) < 2:
        raise InputError("network=embedding needs at least two widths, such as hidden=64+256+256.")
    return shape
