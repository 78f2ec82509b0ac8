"""The rules that a player is told once, and how to read a position."""

from sparring.games.pokemon.showdown.formats import Format


def rules(format: Format, detail: str) -> str:
    return (
        f"A Pokémon singles battle in the format {format.name}. Each turn both sides "
        f"choose at once: a move, or a switch to another Pokémon. Switches come first, then "
        f"moves by priority and speed. You win when all of the opponent's Pokémon have fainted."
    )
