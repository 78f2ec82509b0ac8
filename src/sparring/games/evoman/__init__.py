"""EvoMan, a platform shooter against eight enemies, simulated frame for frame as the original.

`views`, `batch` and `game` make a `Game` of the `rules`. `controller` is the network that the
EvoMan course evolves, and `course` plays a saved one.
"""

from sparring.games.evoman.game import EvoMan
from sparring.games.evoman.options import Options, enemy_numbers
from sparring.support.names import Name

__all__ = ["EvoMan", "make"]


def make(name: Name) -> EvoMan:
    """Return the game `evoman:ENEMIES[,key=value...]`. With no enemies named, all are played."""
    return EvoMan(enemy_numbers(name.variant or "all"), Options.read(name))
