"""Pokémon singles on the real Showdown simulator, with no server."""

from sparring.games.pokemon.game import PokemonGame

make = PokemonGame
