"""Pokémon singles on the real Showdown simulator, with no server, or on a compiled one."""

from sparring.core.game import Game
from sparring.games.pokemon.compiled_game import CompiledGame
from sparring.games.pokemon.game import PokemonGame
from sparring.support.names import Name


def make(name: Name) -> Game:
    compiled = name.choice("engine", ("showdown", "compiled"), "showdown") == "compiled"
    return CompiledGame(name) if compiled else PokemonGame(name)
