"""What a player is told once: the rules in the first paragraph, then how to read a position."""

from sparring.games.pokemon.showdown.formats import Format
from sparring.games.pokemon.text.details import BRIEF
from sparring.games.pokemon.text.guesses import deals_usual_sets

_BATTLE = (
    "A Pokémon singles battle in the format {}. Each turn both sides choose at once: a move, or "
    "a switch to another Pokémon. Switches come first, then moves by priority and speed. You win "
    "when all of the opponent's Pokémon have fainted."
)
_STAGES = (
    "A stat at +1 is x1.5, at +2 x2 and at -1 x2/3; switching out resets that. Stats are listed "
    'without stages, items or conditions, and "Speed now" has them all. Turns left include the '
    "one being chosen."
)
_GIMMICKS = {
    "gen6": '"mega and MOVE" Mega Evolves first, once a battle.',
    "gen7": '"mega and MOVE" Mega Evolves first, and "zmove and MOVE" makes it a Z-Move: each '
    "once a battle.",
    "gen8": 'Where it is allowed, "dynamax and MOVE" doubles HP and gives Max Moves for three '
    "turns, once a battle.",
    "gen9": '"terastallize and MOVE", once a battle, first changes the Pokémon to its Tera type '
    "for good. Attacks of that type get stronger, and those of its old types stay as strong.",
}
_DAMAGE = (
    "Damage is an estimate, in percent of the target's full HP, over the rolls and the likely "
    "sets, for a hit that lands and is not critical. KO means that it should take the HP that is "
    "left. It allows for stages, weather and screens, but not for what happens first, such as an "
    "ability that acts on coming in, or a change of type. Critical hits mostly ignore screens and "
    "raised defences."
)
_USUAL_SETS = (
    'What follows "Guess" or "about" has not been seen. Its chances are rough, from this '
    "format's sets that fit what the Pokémon has done."
)
_OTHER_SETS = (
    'What follows "Guess" or "about" has not been seen. Guessed moves are those of random '
    "battles. Their stats span no training to full training, and an unseen item counts as none."
)
_ILLUSION = "A Pokémon with Illusion passes for a teammate until it is hit."


def rules(format: Format, detail: str) -> str:
    generation = format.id[:4]
    reading = [_GIMMICKS.get(generation, ""), _STAGES]
    if detail == BRIEF:
        reading.append('What follows "about" is a guess.')
    else:
        reading += [_USUAL_SETS if deals_usual_sets(format.id) else _OTHER_SETS, _DAMAGE]
        reading += [_ILLUSION] if generation >= "gen5" else []
    return f"{_BATTLE.format(format.name)}\n{' '.join(filter(None, reading))}"
