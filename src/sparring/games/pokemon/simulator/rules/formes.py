"""Changes of forme."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import S
from sparring.games.pokemon.simulator.dex.tables import species_data, stat_of
from sparring.games.pokemon.simulator.records.events import INDIRECT, E
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.health import set_hp
from sparring.games.pokemon.simulator.rules.queries import full_hp, shown_species, tell
from sparring.support.records import routine


@routine
def take_shape(mon: Pokemon, species: int) -> None:
    """Give a Pokémon a species' types and stats, HP apart."""
    data = species_data(species)
    mon.species, mon.types[0], mon.types[1] = species, data.types[0], data.types[1]
    for stat in range(n.ATK, n.SPE + 1):
        mon.stats[stat] = stat_of(species, stat, mon.level, mon.spread[stat])
    mon.speed = mon.stats[n.SPE]


@routine
def change_forme(b: Battle, mon: Pokemon, species: int, lasts: bool = False) -> None:
    """A forme that lasts survives a switch, and brings its ability and its HP."""
    take_shape(mon, species)
    tell(b, E.forme, mon, species, lasts)
    if lasts:
        mon.own_species = species
        mon.ability = mon.own_ability = species_data(species).ability
        gained = stat_of(species, n.HP, mon.level, mon.spread[n.HP]) - full_hp(mon)
        if gained:
            mon.stats[n.HP] += gained
            set_hp(b, mon, max(mon.hp + gained, 1), INDIRECT)


@routine
def check_shields(b: Battle, mon: Pokemon) -> None:
    forme = S.miniormeteor if 2 * mon.hp > full_hp(mon) else S.minior
    if not mon.now.transformed and mon.species != forme:
        change_forme(b, mon, forme)


@routine
def announce(b: Battle, kind: int, mon: Pokemon, looks: Pokemon) -> None:
    """Report that a Pokémon is in play, with the looks of itself or of another."""
    tell(b, kind, mon, shown_species(looks.species), looks.level + 128 * looks.gender)


@routine
def break_illusion(b: Battle, mon: Pokemon) -> None:
    if mon.now.disguise:
        mon.now.disguise = 0
        announce(b, E.unmask, mon, mon)


@routine
def has_tera_forme(species: int) -> bool:
    return species_data(species).base in (S.ogerpon, S.terapagos)
