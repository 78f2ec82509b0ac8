"""The damage of one hit of the move in use. Nothing here changes the battle."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, T
from sparring.games.pokemon.simulator.dex.tables import move_data, species_data, staged
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.power import power_of
from sparring.games.pokemon.simulator.rules.queries import (
    DOUBLE,
    HALF,
    ONE,
    ONE_AND_A_HALF,
    PLUS_20,
    PLUS_30,
    PLUS_THIRD,
    THREE_QUARTERS,
    ability_beside,
    chain,
    faster,
    full_hp,
    guard_of,
    has_type,
    plain_types,
    scale,
    weather_of,
)
from sparring.support.records import routine

ROLLS = 16
PIKACHU = 25
_LIFE_ORB = 5324


@routine
def fixed_damage(b: Battle, user: Pokemon, target: Pokemon) -> int:
    """Return the damage of a move that has no power, and 0 for any other."""
    move = b.use.move
    if move in (M.seismictoss, M.nightshade):
        return user.level
    if move in (M.superfang, M.ruination):
        return max(target.hp // 2, 1)
    if move == M.endeavor:
        return target.hp - user.hp
    return user.now.mirrored if move == M.mirrorcoat else 0


@routine
def base_damage(level: int, power: int, attack: int, defence: int) -> int:
    return (2 * level // 5 + 2) * power * attack // max(defence, 1) // 50 + 2


@routine
def rolled_damage(b: Battle, user: Pokemon, target: Pokemon, roll: int) -> int:
    """Return the damage for a roll from 0, the highest. `weigh_types` has been called."""
    use, weather = b.use, weather_of(b)
    attack, defence = _attack(b, user, target), _defence(b, user, target)
    damage = base_damage(user.level, power_of(b, user, target), attack, defence)
    if weather in (n.SUN, n.RAIN) and use.type in (T.fire, T.water):
        helped = (use.type == T.fire) == (weather == n.SUN) or use.move == M.hydrosteam
        damage = scale(damage, ONE_AND_A_HALF if helped else HALF)
    if use.crit:
        damage = damage * 3 // 2
    damage = scale(damage * (100 - roll) // 100, _same_type_bonus(user, use.type))
    damage = damage << use.effect if use.effect >= 0 else damage >> -use.effect
    burned = user.status == n.BURN and user.ability != A.guts and use.move != M.facade
    if burned and use.category == n.PHYSICAL:
        damage = scale(damage, HALF)
    return max(scale(damage, _final_multiplier(b, user, target)), 1) % 65536


@routine
def _same_type_bonus(user: Pokemon, kind: int) -> int:
    if kind == T.typeless:
        return ONE
    native, current = kind in plain_types(user), has_type(user, kind)
    if user.terastallized and user.tera_type == T.stellar:
        return DOUBLE if native else PLUS_20
    doubly = user.terastallized and native and current
    if current and user.ability == A.adaptability:
        return 9216 if doubly else DOUBLE
    return DOUBLE if doubly else ONE_AND_A_HALF if native or current else ONE


@routine
def _attack(b: Battle, user: Pokemon, target: Pokemon) -> int:
    use, guard, item = b.use, guard_of(b, target), user.item
    physical = use.category == n.PHYSICAL
    owner = target if use.move == M.foulplay else user
    stat = n.DEF if use.move == M.bodypress else n.ATK if physical else n.SPA
    stage = owner.now.stages[stat]
    value = staged(
        owner.stats[stat], 0 if guard == A.unaware or (use.crit and stage < 0) else stage
    )
    if physical and user.ability == A.hustle:
        value = scale(value, ONE_AND_A_HALF)
    by = _attack_by_ability(b, user, physical)
    if (
        (use.type == T.fire and guard in (A.thickfat, A.heatproof, A.waterbubble))
        or (use.type == T.ice and guard == A.thickfat)
        or (use.type == T.ghost and guard == A.purifyingsalt)
    ):
        by = chain(by, HALF)
    if item == (IT.choiceband if physical else IT.choicespecs):
        by = chain(by, ONE_AND_A_HALF)
    elif item == IT.lightball and species_data(user.own_species).number == PIKACHU:
        by *= 2
    if user.ability == A.stakeout and not target.now.turns:
        by *= 2
    ruin = A.tabletsofruin if physical else A.vesselofruin
    if (target.ability == ruin or ability_beside(b, user) == ruin) and user.ability != ruin:
        by = chain(by, THREE_QUARTERS)
    return scale(value, by)


@routine
def _attack_by_ability(b: Battle, user: Pokemon, physical: bool) -> int:
    ability, kind = user.ability, b.use.type
    if user.now.paradox == (n.ATK if physical else n.SPA):
        return PLUS_30
    if physical:
        if ability in (A.hugepower, A.purepower):
            return DOUBLE
        if ability == A.guts and user.status:
            return ONE_AND_A_HALF
        if ability == A.orichalcumpulse and weather_of(b) == n.SUN:
            return PLUS_THIRD
        if user.now.slow_start:
            return HALF
    elif ability == A.hadronengine and b.terrain == n.ELECTRIC_TERRAIN:
        return PLUS_THIRD
    cornered = 3 * user.hp <= full_hp(user) and (
        (ability == A.blaze and kind == T.fire)
        or (ability == A.torrent and kind == T.water)
        or (ability == A.overgrow and kind == T.grass)
        or (ability == A.swarm and kind == T.bug)
    )
    if (
        cornered
        or (user.now.flash_fire and kind == T.fire)
        or (ability == A.dragonsmaw and kind == T.dragon)
        or (ability == A.rockypayload and kind == T.rock)
    ):
        return ONE_AND_A_HALF
    if ability == A.transistor and kind == T.electric:
        return PLUS_30
    return DOUBLE if ability == A.waterbubble and kind == T.water else ONE


@routine
def _defence(b: Battle, user: Pokemon, target: Pokemon) -> int:
    use, weather, by = b.use, weather_of(b), ONE
    physical = use.category == n.PHYSICAL or use.move in (M.psyshock, M.psystrike, M.secretsword)
    stat = n.DEF if physical else n.SPD
    stage = target.now.stages[stat]
    ignored = user.ability == A.unaware or use.move == M.sacredsword or (use.crit and stage > 0)
    value = staged(target.stats[stat], 0 if ignored else stage)
    if weather == (n.SNOW if physical else n.SAND) and has_type(
        target, T.ice if physical else T.rock
    ):
        value = scale(value, ONE_AND_A_HALF)
    if target.now.paradox == stat:
        by = PLUS_30
    elif physical and guard_of(b, target) == A.furcoat:
        by = DOUBLE
    eviolite = target.item == IT.eviolite and species_data(target.own_species).evolves
    if eviolite or (target.item == IT.assaultvest and not physical):
        by = chain(by, ONE_AND_A_HALF)
    ruin = A.swordofruin if physical else A.beadsofruin
    if (user.ability == ruin or ability_beside(b, user) == ruin) and target.ability != ruin:
        by = chain(by, THREE_QUARTERS)
    return scale(value, by)


@routine
def _final_multiplier(b: Battle, user: Pokemon, target: Pokemon) -> int:
    use, guard, screens = b.use, guard_of(b, target), b.sides[target.side].conditions
    ability = item = defence = ONE
    if user.ability == A.sniper and use.crit:
        ability = ONE_AND_A_HALF
    elif user.ability == A.tintedlens and use.effect < 0:
        ability = DOUBLE
    if user.item == IT.lifeorb:
        item = _LIFE_ORB
    elif user.item == IT.expertbelt and use.effect > 0:
        item = PLUS_20
    if guard in (A.filter, A.solidrock, A.prismarmor) and use.effect > 0:
        defence = THREE_QUARTERS
    elif (
        (guard in (A.multiscale, A.shadowshield) and target.hp == full_hp(target))
        or (guard == A.icescales and use.category == n.SPECIAL)
        or (guard == A.punkrock and move_data(use.move).sound)
        or (guard == A.fluffy and use.contact)
    ):
        defence = HALF
    defence <<= target.now.glaive_rush + (guard == A.fluffy and use.type == T.fire)
    # The rounding depends on the order, and the faster Pokémon's multipliers come first.
    if ability != ONE and faster(b) == target.side:
        by = chain(chain(defence, ability), item)
    else:
        by = chain(chain(ability, item), defence)
    screened = (
        screens[n.VEIL] or screens[n.REFLECT if use.category == n.PHYSICAL else n.LIGHT_SCREEN]
    )
    return chain(by, HALF) if screened and not use.crit and not use.infiltrates else by
