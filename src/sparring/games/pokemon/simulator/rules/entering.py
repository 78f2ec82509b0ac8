"""What acts when a Pokémon enters, or gains an ability."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, S, T
from sparring.games.pokemon.simulator.dex.tables import ability_data, type_effect
from sparring.games.pokemon.simulator.records.events import HAZARD, INDIRECT, E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules import conditions, field, items
from sparring.games.pokemon.simulator.rules.formes import (
    change_forme,
    check_shields,
    has_tera_forme,
)
from sparring.games.pokemon.simulator.rules.health import hurt, set_hp
from sparring.games.pokemon.simulator.rules.leaving import announce_faints
from sparring.games.pokemon.simulator.rules.queries import (
    active,
    faster,
    foe_of,
    full_hp,
    guard_of,
    has_type,
    is_grounded,
    show_ability,
    stat_now,
    tell,
    types_of,
    will_move,
)
from sparring.games.pokemon.simulator.rules.stages import INTIMIDATION, boost_by_ability, lower, one
from sparring.support.records import routine


@routine
def enter(b: Battle) -> None:
    """Run the entry effects of all who have just come in, in four rounds of falling priority."""
    first = faster(b)
    for step in range(4):
        for seat in (first, 1 - first):
            mon = active(b, seat)
            if b.sides[seat].entering and not mon.fainted and not b.winner:
                _entry_round(b, mon, step)
            if step == 3:
                items.check_white_herb(b, mon)
    b.sides[0].entering = b.sides[1].entering = False


@routine
def _entry_round(b: Battle, mon: Pokemon, step: int) -> None:
    ability = mon.ability
    if step == 0:
        if ability == A.terashift and mon.species == S.terapagos:
            change_forme(b, mon, S.terapagosterastal, lasts=True)
        elif unnerves(ability):
            start_ability(b, mon)
    elif step == 1:
        _meet_hazards(b, mon)
        if mon.fainted:
            return
        if ability == A.imposter:
            transform(b, mon, foe_of(b, mon))
        elif not unnerves(ability) and (ability != A.windrider or guard_of(b, mon)):
            start_ability(b, mon)
            trace(b, mon)
        if ability in (A.airlock, A.cloudnine):
            show_ability(b, mon)
        if mon.item == IT.airballoon:
            tell(b, E.item, mon, mon.item)
    elif step == 2:
        if ability == A.shieldsdown:
            check_shields(b, mon)
    else:
        field.check_ice_face(b, mon)
        field.check_paradox(b, mon)
        mon.now.booster_ready = True
        if mon.item == IT.boosterenergy:
            items.check_item(b, mon)


@routine
def unnerves(ability: int) -> bool:
    return ability in (A.unnerve, A.asoneglastrier, A.asonespectrier)


@routine
def hazard_damage(b: Battle, mon: Pokemon, hazard: int) -> int:
    layers = b.sides[mon.side].conditions[hazard]
    if not layers or mon.item == IT.heavydutyboots:
        return 0
    if hazard == n.SPIKES:
        return full_hp(mon) // (10 - 2 * layers) if is_grounded(b, mon) else 0
    first, second = types_of(mon)
    effect = type_effect(T.rock, first) + type_effect(T.rock, second)
    return max(full_hp(mon) * (1 << effect + 2) // 32, 1)


@routine
def _meet_hazards(b: Battle, mon: Pokemon) -> None:
    side, last = b.sides[mon.side], 0
    if side.healing_wish and (mon.hp < full_hp(mon) or mon.status):
        side.healing_wish, mon.status = False, 0
        set_hp(b, mon, full_hp(mon), INDIRECT)
        tell(b, E.healing_wish, mon)
    while not mon.fainted:
        oldest = -1
        for hazard in range(4):
            waits = side.conditions[hazard] > 0 and side.laid[hazard] > last
            if waits and (oldest < 0 or side.laid[hazard] < side.laid[oldest]):
                oldest = hazard
        if oldest < 0:
            return
        last = side.laid[oldest]
        _meet_hazard(b, mon, oldest)
        announce_faints(b)


@routine
def _meet_hazard(b: Battle, mon: Pokemon, hazard: int) -> None:
    if hazard in (n.SPIKES, n.ROCKS):
        damage = hazard_damage(b, mon, hazard)
        if damage:
            hurt(b, mon, damage, HAZARD)
    elif not is_grounded(b, mon):
        return
    elif hazard == n.TOXIC_SPIKES and has_type(mon, T.poison):
        field.remove_conditions(b, mon.side, hazard, hazard)
    elif mon.item == IT.heavydutyboots:
        return
    elif hazard == n.WEB:
        lower(b, mon, foe_of(b, mon), one(n.SPE, -1))
    elif not has_type(mon, T.steel):
        poison = n.POISON + b.sides[mon.side].conditions[hazard] - 1
        conditions.afflict(b, mon, foe_of(b, mon), poison, conditions.HAZARD)


@routine
def _start_field(b: Battle, ability: int) -> bool:
    if ability in (A.drought, A.orichalcumpulse):
        return field.set_weather(b, n.SUN)
    if ability == A.drizzle:
        return field.set_weather(b, n.RAIN)
    if ability == A.sandstream:
        return field.set_weather(b, n.SAND)
    if ability == A.snowwarning:
        return field.set_weather(b, n.SNOW)
    if ability in (A.electricsurge, A.hadronengine):
        return field.set_terrain(b, n.ELECTRIC_TERRAIN)
    if ability == A.grassysurge:
        return field.set_terrain(b, n.GRASSY_TERRAIN)
    return ability == A.psychicsurge and field.set_terrain(b, n.PSYCHIC_TERRAIN)


@routine
def _entry_boost(b: Battle, mon: Pokemon) -> int:
    """Return the stat that a Pokémon's ability raises as it starts, if any."""
    ability, foe = mon.ability, foe_of(b, mon)
    if ability == A.download and foe.hp:
        return n.SPA if stat_now(foe, n.DEF) >= stat_now(foe, n.SPD) else n.ATK
    if ability == A.intrepidsword and not mon.used_sword:
        mon.used_sword = True
        return n.ATK
    if ability == A.dauntlessshield and not mon.used_shield:
        mon.used_shield = True
        return n.DEF
    if ability == A.windrider and b.sides[mon.side].conditions[n.TAILWIND]:
        return n.ATK
    if ability in (A.embodyaspecthearthflame, A.embodyaspectcornerstone):
        return n.ATK if ability == A.embodyaspecthearthflame else n.DEF
    if ability in (A.embodyaspectwellspring, A.embodyaspectteal):
        return n.SPD if ability == A.embodyaspectwellspring else n.SPE
    return 0


@routine
def start_ability(b: Battle, mon: Pokemon) -> None:
    ability, foe, now = mon.ability, foe_of(b, mon), mon.now
    now.unnerving, now.tracing = unnerves(ability), ability == A.trace
    stat = _entry_boost(b, mon)
    if ability in (A.pressure, A.moldbreaker, A.unnerve) or _start_field(b, ability):
        show_ability(b, mon)
    elif stat:
        boost_by_ability(b, mon, one(stat, 1))
    elif ability == A.intimidate and foe.hp:
        show_ability(b, mon)
        if not foe.now.substitute:
            lower(b, foe, mon, one(n.ATK, -1), INTIMIDATION)
    elif ability == A.frisk and foe.hp and foe.item:
        show_ability(b, mon)
        tell(b, E.item, foe, foe.item)
    elif ability in (A.airlock, A.cloudnine):
        field.notice_weather(b)
    elif ability == A.slowstart:
        now.slow_start = 5
        tell(b, E.start, mon, V.slowstart)
    elif ability == A.supremeoverlord and b.sides[mon.side].fallen:
        now.fallen = min(b.sides[mon.side].fallen, 5)
        show_ability(b, mon)
        tell(b, E.start, mon, V.fallen, now.fallen)
    elif ability == A.truant:
        now.loafing = now.turns > 0 and not will_move(b, mon)


@routine
def trace(b: Battle, mon: Pokemon) -> None:
    """Copy the foe's ability, as soon as there is one that can be copied."""
    foe = foe_of(b, mon)
    if not (mon.now.tracing and foe.hp and foe.ability):
        return
    flags = ability_data(foe.ability)
    if not flags.notrace and not flags.cantsuppress:
        mon.ability = foe.ability
        tell(b, E.trace, mon, mon.ability)
        start_ability(b, mon)


@routine
def imitate(mon: Pokemon, model: Pokemon) -> None:
    """Give a Pokémon all that Transform copies."""
    mon.now.transformed, mon.species, mon.hits_taken = True, model.species, model.hits_taken
    mon.types[0], mon.types[1] = model.types[0], model.types[1]
    mon.ability = 0 if ability_data(model.ability).notransform else model.ability
    for stat in range(1, 8):
        mon.now.stages[stat] = model.now.stages[stat]
    for stat in range(n.ATK, n.SPE + 1):
        mon.stats[stat] = model.stats[stat]
    for slot in range(4):
        mon.own_pp[slot], mon.moves[slot] = mon.pp[slot], model.moves[slot]
        mon.pp[slot] = items.most_pp(mon, slot)


@routine
def transform(b: Battle, mon: Pokemon, model: Pokemon) -> bool:
    if model.fainted or model.now.disguise or model.now.substitute:
        return False
    if mon.now.transformed or model.now.transformed:
        return False
    if has_tera_forme(model.species) and (mon.terastallized or model.terastallized):
        return False
    imitate(mon, model)
    tell(b, E.transform, mon)
    start_ability(b, mon)
    return True
