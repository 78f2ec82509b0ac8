"""StarCraft II, through pysc2-evolved's raw interface. Replays are read without the game."""

from sparring.core.game import Game
from sparring.games.starcraft import library
from sparring.support.errors import InputError
from sparring.support.names import Name


def make(name: Name) -> Game:
    library.load()
    from sparring.games.starcraft.game import StarCraftGame

    return StarCraftGame(name)


def missing() -> list[str]:
    try:
        library.installation()
    except InputError as error:
        return [str(error)]
    return []
