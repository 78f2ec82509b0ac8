"""Switching out and fainting."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import A, M, S
from sparring.games.pokemon.simulator.dex.tables import species_data, stat_of
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.field import notice_weather
from sparring.games.pokemon.simulator.rules.formes import (
    announce,
    change_forme,
    has_tera_forme,
    take_shape,
)
from sparring.games.pokemon.simulator.rules.health import knock_out, percent
from sparring.games.pokemon.simulator.rules.items import cure
from sparring.games.pokemon.simulator.rules.queries import (
    active,
    foe_of,
    full_hp,
    in_play,
    show_ability,
    tell,
)
from sparring.games.pokemon.simulator.rules.stages import boost_by_ability, one
from sparring.support.records import clear, routine


@routine
def _leave(b: Battle, mon: Pokemon) -> None:
    suppressed_weather = mon.ability in (A.airlock, A.cloudnine)
    for slot in range(4 if mon.now.transformed else 0):
        mon.moves[slot], mon.pp[slot] = mon.own_moves[slot], mon.own_pp[slot]
    mon.ability = 0
    clear(mon.now)
    take_shape(mon, mon.own_species)
    foe_of(b, mon).now.shackled = False
    if suppressed_weather:
        notice_weather(b)


@routine
def switch(b: Battle, seat: int, place: int) -> None:
    """Bring in the Pokémon at a place in a side's order. Its entry effects come later."""
    side, old = b.sides[seat], active(b, seat)
    substitute = old.now.substitute if old.now.shedding else 0
    if old.hp:
        if old.ability == A.regenerator:
            old.hp = min(old.hp + full_hp(old) // 3, full_hp(old))
        elif old.ability == A.naturalcure and cure(b, old):
            show_ability(b, old)
        elif old.ability == A.zerotohero and old.species == S.palafin:
            change_forme(b, old, S.palafinhero, lasts=True)
        _leave(b, old)
        side.move, side.will_tera, side.will_prepare = 0, False, False
    old.now.leaving = False
    side.order[0], side.order[place] = side.order[place], side.order[0]
    send_out(b, seat)
    if substitute:
        active(b, seat).now.substitute = substitute
        tell(b, E.start, active(b, seat), V.substitute)


@routine
def send_out(b: Battle, seat: int) -> None:
    side = b.sides[seat]
    mon = looks = active(b, seat)
    mon.ability, side.entering = mon.own_ability, True
    for place in range(5 if mon.ability == A.illusion else 0, 0, -1):
        last = b.pokemon[side.order[place]]
        if not last.fainted:
            if not (mon.terastallized and has_tera_forme(last.species)):
                mon.now.disguise, looks = last.number + 1, last
            break
    announce(b, E.switch, mon, looks)
    tell(b, E.enters_with, mon, percent(mon.hp, full_hp(mon)), mon.status)
    if mon.terastallized:
        tell(b, E.tera, mon, mon.tera_type)


@routine
def announce_faints(b: Battle) -> None:
    """Remove those who have no HP left, and end the battle if a side has nobody."""
    if not b.fainting_count:
        return
    place = 0
    while place < b.fainting_count:  # Destiny Bond adds to them.
        _faint(b, b.pokemon[b.fainting[place]], b.knocked_out_by[place])
        place += 1
    last, attacker = b.pokemon[b.fainting[place - 1]], b.knocked_out_by[place - 1] - 1
    b.fainting_count = 0
    if not b.winner and not (b.sides[0].alive and b.sides[1].alive):
        # If nobody is left, the side that fainted last wins.
        b.winner = 1 if b.sides[0].alive else 2 if b.sides[1].alive else last.side + 1
    elif attacker >= 0 and in_play(b, attacker):
        _celebrate(b, b.pokemon[attacker])


@routine
def _faint(b: Battle, mon: Pokemon, attacker: int) -> None:
    side, foe = b.sides[mon.side], foe_of(b, mon)
    side.alive, side.fallen = side.alive - 1, min(side.fallen + 1, 100)
    tell(b, E.faint, mon)
    if mon.now.destiny_bond and attacker == foe.number + 1 and b.use.move != M.futuresight:
        knock_out(b, foe)
    if foe.ability == A.soulheart:
        boost_by_ability(b, foe, one(n.SPA, 1))
    if mon.terastallized and species_data(mon.own_species).base in (
        S.ogerpon,
        S.terapagos,
        S.morpeko,
    ):
        mon.own_species, mon.own_ability = mon.dealt_species, mon.dealt_ability
        mon.stats[n.HP] = stat_of(mon.own_species, n.HP, mon.level, mon.spread[n.HP])
    mon.fainted, mon.terastallized, mon.status = True, False, 0
    _leave(b, mon)


@routine
def _celebrate(b: Battle, mon: Pokemon) -> None:
    if mon.ability in (A.moxie, A.chillingneigh, A.asoneglastrier):
        boost_by_ability(b, mon, one(n.ATK, 1))
    elif mon.ability in (A.grimneigh, A.asonespectrier):
        boost_by_ability(b, mon, one(n.SPA, 1))
    elif mon.ability == A.battlebond and mon.hp and not (mon.used_bond or mon.now.transformed):
        mon.used_bond = True
        boost_by_ability(b, mon, one(n.ATK, 1) | one(n.SPA, 1) | one(n.SPE, 1))
        show_ability(b, mon)
