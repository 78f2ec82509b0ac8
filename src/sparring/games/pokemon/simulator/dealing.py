"""Sets up a battle from two of the generator's teams."""

from sparring.core.seeds import uniform
from sparring.games.pokemon.simulator.dex.names import HP
from sparring.games.pokemon.simulator.dex.tables import move_data, set_data, stat_of
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.formes import take_shape
from sparring.support.records import Key, clear, routine


@routine
def seat_teams(b: Battle, seed: Key) -> None:
    """Empty a battle, and number its Pokémon."""
    clear(b)
    b.seed = seed
    for number in range(12):
        mon = b.pokemon[number]
        mon.number, mon.side = number, number // 6
        b.sides[mon.side].order[number % 6], b.sides[mon.side].alive = number, 6


@routine
def give_set(mon: Pokemon, number: int, species: int) -> None:
    """Give a Pokémon all of a set but its moves, in one of its formes."""
    dealt = set_data(number)
    mon.level, mon.item, mon.tera_type = dealt.level, dealt.item, dealt.tera
    mon.dealt_species, mon.own_species = dealt.species, species
    mon.dealt_ability = mon.own_ability = dealt.ability
    for stat in range(6):
        mon.spread[stat] = dealt.spread[stat]
    take_shape(mon, species)
    mon.hp = mon.stats[HP] = stat_of(species, HP, mon.level, mon.spread[HP])


@routine
def teach(mon: Pokemon, move: int, spent: int = 0) -> None:
    """Put a move in the first empty slot, unless the Pokémon has it."""
    for slot in range(4):
        if mon.moves[slot] == move:
            return
        if not mon.moves[slot]:
            mon.moves[slot] = mon.own_moves[slot] = move
            mon.pp[slot] = max(move_data(move).pp - spent, 0)
            return


@routine
def deal(b: Battle, number: int, dealt: int, gender: int) -> None:
    """Make one Pokémon. Its moves are shuffled, as the generator's are."""
    mon, moves = b.pokemon[number], set_data(dealt).moves
    give_set(mon, dealt, set_data(dealt).enters_as)
    mon.gender = gender
    for slot in range(4):
        teach(mon, moves[slot])
        other = (
            int(uniform(b.seed, 2**40 + 4 * number + slot) * (slot + 1)) if moves[slot] else slot
        )
        mon.moves[slot], mon.moves[other] = mon.moves[other], mon.moves[slot]
    for slot in range(4):
        mon.own_moves[slot], mon.pp[slot] = mon.moves[slot], move_data(mon.moves[slot]).pp
