"""Items that are eaten, used up or taken. Those that change numbers are with those numbers."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A
from sparring.games.pokemon.simulator.dex.tables import item_data, move_data, species_data
from sparring.games.pokemon.simulator.records.beliefs import is_choice
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.health import heal
from sparring.games.pokemon.simulator.rules.queries import (
    foe_of,
    full_hp,
    guard_of,
    show_ability,
    stat_now,
    tell,
    weather_of,
)
from sparring.games.pokemon.simulator.rules.stages import clear_stages
from sparring.support.records import routine

# Pokédex numbers.
DIALGA, PALKIA, GIRATINA, ARCEUS, ZACIAN, ZAMAZENTA, OGERPON = 483, 484, 487, 493, 888, 889, 1017


@routine
def is_bound_to(item: int, mon: Pokemon) -> bool:
    """Return whether an item can be neither taken from this Pokémon nor given to it."""
    own = species_data(mon.own_species)
    masks = (IT.cornerstonemask, IT.hearthflamemask, IT.wellspringmask)
    return (
        (item == IT.boosterenergy and own.paradox)
        or (own.number == ARCEUS and item_data(item).plate != 0)
        or (own.number == OGERPON and item in masks)
        or (own.number == DIALGA and item == IT.adamantcrystal)
        or (own.number == PALKIA and item == IT.lustrousglobe)
        or (own.number == GIRATINA and item == IT.griseouscore)
        or (own.number == ZACIAN and item == IT.rustedsword)
        or (own.number == ZAMAZENTA and item == IT.rustedshield)
    )


@routine
def drop_item(mon: Pokemon) -> int:
    item, mon.item = mon.item, 0
    mon.now.unburdened |= mon.ability == A.unburden and item != 0
    return item


@routine
def take_item(b: Battle, mon: Pokemon) -> int:
    """Take a foe's item away, if it can be taken, and return it."""
    if mon.item and mon.hp and guard_of(b, mon) == A.stickyhold:
        show_ability(b, mon)
        return 0
    return 0 if is_bound_to(mon.item, mon) else drop_item(mon)


@routine
def use_up(b: Battle, mon: Pokemon) -> None:
    tell(b, E.item_lost, mon, mon.item)
    mon.used_item = drop_item(mon)


@routine
def cure(b: Battle, mon: Pokemon) -> bool:
    if not (mon.hp and mon.status):
        return False
    mon.status = 0
    tell(b, E.status, mon)
    return True


@routine
def end_confusion(b: Battle, mon: Pokemon) -> None:
    mon.now.confusion = 0
    tell(b, E.end, mon, V.confusion)


@routine
def most_pp(mon: Pokemon, slot: int) -> int:
    most = move_data(mon.moves[slot]).pp
    return min(most, 5) if mon.now.transformed else most


@routine
def digest(b: Battle, mon: Pokemon, berry: int) -> None:
    if berry == IT.sitrusberry:
        heal(b, mon, full_hp(mon) // 4)
    elif berry == IT.lumberry:
        cure(b, mon)
        end_confusion(b, mon)
    elif berry == IT.chestoberry and mon.status == n.SLEEP:
        cure(b, mon)
    elif berry == IT.leppaberry:
        _restore_pp(b, mon)
    if mon.ability == A.cheekpouch and heal(b, mon, full_hp(mon) // 3):
        show_ability(b, mon)


@routine
def _restore_pp(b: Battle, mon: Pokemon) -> None:
    for only_empty in (True, False):
        for slot in range(4):
            if mon.moves[slot] and mon.pp[slot] < (1 if only_empty else most_pp(mon, slot)):
                mon.pp[slot] = min(mon.pp[slot] + 10, most_pp(mon, slot))
                tell(b, E.leppa, mon, mon.moves[slot])
                return


@routine
def eat(b: Battle, mon: Pokemon) -> bool:
    foe, berry = foe_of(b, mon), mon.item
    if not mon.hp or (foe.hp and foe.now.unnerving):
        return False
    use_up(b, mon)
    digest(b, mon, berry)
    if mon.ability == A.cudchew:
        late = b.turn_over and not (b.sides[0].entering or b.sides[1].entering)
        mon.now.cud, mon.now.chewing = berry, 1 if late else 2
    return True


@routine
def start_paradox(b: Battle, mon: Pokemon) -> None:
    """Raise the highest stat, by Protosynthesis or Quark Drive."""
    if mon.now.paradox or not mon.hp:
        return
    best = n.ATK
    for stat in range(n.DEF, n.SPE + 1):
        best = stat if stat_now(mon, stat) > stat_now(mon, best) else best
    mon.now.paradox = best
    tell(b, E.start, mon, V.paradox, best)


@routine
def field_powers(b: Battle, mon: Pokemon) -> bool:
    sunny = mon.ability == A.protosynthesis and weather_of(b) == n.SUN
    return sunny or (mon.ability == A.quarkdrive and b.terrain == n.ELECTRIC_TERRAIN)


@routine
def check_item(b: Battle, mon: Pokemon) -> None:
    """Eat or use an item whose moment has come."""
    item, now = mon.item, mon.now
    if item == IT.sitrusberry:
        if 2 * mon.hp <= full_hp(mon) and not now.berry_waits and not now.heal_block:
            eat(b, mon)
    elif item == IT.lumberry:
        if mon.status or now.confusion:
            eat(b, mon)
    elif item == IT.chestoberry:
        if mon.status == n.SLEEP:
            eat(b, mon)
    elif item == IT.leppaberry:
        for slot in range(4):
            if mon.item and mon.moves[slot] and not mon.pp[slot]:
                eat(b, mon)
    elif item == IT.boosterenergy and now.booster_ready:
        unpowered = not field_powers(b, mon)
        if unpowered and mon.ability in (A.protosynthesis, A.quarkdrive):
            use_up(b, mon)
            now.boosted_by_item = not now.paradox
            start_paradox(b, mon)


@routine
def check_white_herb(b: Battle, mon: Pokemon) -> None:
    for stat in range(8 if mon.item == IT.whiteherb and mon.hp else 0):
        if mon.now.stages[stat] < 0:
            use_up(b, mon)
            clear_stages(b, mon, only_lowered=True)


@routine
def give_item(b: Battle, mon: Pokemon, item: int) -> None:
    mon.item = item
    if is_choice(item):
        mon.now.choice = 0
    elif item == IT.airballoon:
        tell(b, E.item, mon, item)
    elif item == IT.boosterenergy:
        check_item(b, mon)
    check_white_herb(b, mon)


@routine
def steal_item(b: Battle, thief: Pokemon, victim: Pokemon) -> None:
    """Take an item by Magician or Pickpocket."""
    if thief.item or not victim.item:
        return
    item = take_item(b, victim)
    if item and not thief.hp:
        victim.item = item
    elif item:
        give_item(b, thief, item)
        tell(b, E.item_taken, thief, item, True)
        show_ability(b, thief)
