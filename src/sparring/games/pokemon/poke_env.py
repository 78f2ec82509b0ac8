"""`poke-env:MODULE:CLASS`: the user's own poke-env player, unchanged."""

from sparring.core.game import Game
from sparring.core.player import Player
from sparring.games.pokemon import PokemonGame
from sparring.games.pokemon.compiled_game import CompiledGame, needs_showdown
from sparring.support.errors import InputError, require
from sparring.support.loading import load_object
from sparring.support.names import Name
from sparring.support.user_code import making


def make(name: Name, game: Game) -> Player:
    """Options become the class's arguments, read as Python values where they can be."""
    if isinstance(game, CompiledGame):
        raise needs_showdown(name)
    if not isinstance(game, PokemonGame):
        raise InputError(f"{name} plays only Pokémon, not {game.name}; choose another player.")
    base = require("poke_env.player", "pokemon").Player
    from sparring.games.pokemon.hosting import HostedPlayer

    kind = load_object(name)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(
            f"{name.variant} is not a subclass of poke-env's Player. "
            f"Name one that is, such as poke-env:poke_env.player:RandomPlayer."
        )
    with making(str(name)):
        return HostedPlayer(str(name), kind, game.format.id, name.keywords())
