"""EvoMan, a platform shooter against eight enemies, simulated frame for frame as the original.

`views`, `batch` and `game` make a `Game` of the `rules`. `controller` is the network that the
EvoMan course evolves, and `course` plays a saved one.
"""

from sparring.games.evoman.game import EvoMan
from sparring.games.evoman.options import Options, enemy_numbers
from sparring.games.evoman.rules.state import ENEMIES
from sparring.support.names import Name

__all__ = ["EvoMan", "make", "title"]


def make(name: Name) -> EvoMan:
    """Return the game `evoman:ENEMIES[,key=value...]`. With no enemies named, all are played."""
    return EvoMan(enemy_numbers(name.variant or "all"), Options.read(name))


def title(variant: str) -> str | None:
    """Return the enemies of `2` or `1+4` by name."""
    names = {str(number): enemy.name for number, enemy in ENEMIES.items()} | {"all": "All enemies"}
    numbers = variant.split("+")
    return " + ".join(map(names.__getitem__, numbers)) if names.keys() >= {*numbers} else None
