"""The power of the move in use. Nothing here changes the battle."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, T
from sparring.games.pokemon.simulator.dex.tables import item_data, move_data, species_data
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules import items
from sparring.games.pokemon.simulator.rules.aiming import beat_up_member
from sparring.games.pokemon.simulator.rules.queries import (
    DOUBLE,
    HALF,
    ONE,
    ONE_AND_A_HALF,
    PLUS_20,
    PLUS_30,
    PLUS_THIRD,
    ability_beside,
    chain,
    full_hp,
    guard_of,
    has_type,
    is_grounded,
    scale,
    weather_of,
    will_move,
)
from sparring.support.records import routine

LATIAS, LATIOS = 380, 381


@routine
def power_of(b: Battle, user: Pokemon, target: Pokemon) -> int:
    use, data = b.use, move_data(b.use.move)
    power = max(_plain_power(b, user, target), 1)
    by = _by_ability(b, user, target, power)
    if use.type == T.fire and guard_of(b, target) == A.dryskin:
        by = chain(by, 5120)
    if _item_helps(user, use.type):
        by = chain(by, PLUS_20)
    if use.type == T.electric and user.now.charged:
        by *= 2
    if user.ability == A.punkrock and data.sound:
        by = chain(by, PLUS_30)
    if b.terrain:
        by = chain(by, _by_terrain(b, user, target))
    power = max(scale(power, chain(by, _by_move(b, user, target))), 1)
    # Terastallization lifts weak moves of its type, unless they are quick, multiple or variable.
    lifted = user.terastallized and (user.tera_type == T.stellar or has_type(user, use.type))
    plain = data.priority <= 0 and data.most_hits == 1 and 0 < data.power < 150
    return max(power, 60) if lifted and plain else power


@routine
def _weight(b: Battle, mon: Pokemon) -> int:
    weight, guard = species_data(mon.species).weight, guard_of(b, mon)
    return 2 * weight if guard == A.heavymetal else max(weight >> (guard == A.lightmetal), 1)


@routine
def _plain_power(b: Battle, user: Pokemon, target: Pokemon) -> int:
    move = b.use.move
    power = move_data(move).power
    if move in (M.lowkick, M.grassknot):
        for least in (0, 100, 250, 500, 1000, 2000):
            power += 20 * (_weight(b, target) >= least)
    elif move in (M.heavyslam, M.heatcrash):
        power = 20 + 20 * min(max(_weight(b, user) // _weight(b, target), 1), 5)
    elif move in (M.eruption, M.waterspout, M.dragonenergy):
        power = power * user.hp // full_hp(user)
    elif move in (M.storedpower, M.powertrip):
        for stat in range(8):
            power += 20 * max(user.now.stages[stat], 0)
    elif move == M.ragefist:
        power = min(50 + 50 * user.hits_taken, 350)
    elif move == M.tripleaxel:
        power = 20 * b.use.hit
    elif move == M.beatup:
        member = b.pokemon[max(beat_up_member(b, user, b.use.hit), 0)]
        power = 5 + species_data(member.dealt_species).stats[n.ATK] // 10
    elif (
        (move == M.acrobatics and not user.item)
        or (move == M.hex and (target.status != 0 or target.ability == A.comatose))
        or (move == M.avalanche and user.now.hit_by == target.number + 1)
        or (move == M.payback and target.now.turns > 0 and not will_move(b, target))
        or (move in (M.stompingtantrum, M.temperflare) and user.now.failed_before)
        or (move == M.weatherball and weather_of(b) != 0)
    ):
        power *= 2
    return power


@routine
def _by_ability(b: Battle, user: Pokemon, target: Pokemon, power: int) -> int:
    use, data, ability = b.use, move_data(b.use.move), user.ability
    if (
        (ability == A.technician and power <= 60)
        or (ability == A.sharpness and data.slicing)
        or (ability == A.strongjaw and data.bite)
        or (ability == A.megalauncher and data.pulse)
        or (ability == A.toxicboost and user.status >= n.POISON and use.category == n.PHYSICAL)
    ):
        return ONE_AND_A_HALF
    sandy = use.type in (T.rock, T.ground, T.steel)
    if (
        use.sheer_force
        or ability_beside(b, user) == A.powerspot
        or (ability == A.toughclaws and use.contact)
        or (ability == A.analytic and not will_move(b, target))
        or (ability == A.sandforce and sandy and weather_of(b) == n.SAND)
    ):
        return PLUS_30
    if (
        use.converted
        or (ability == A.ironfist and data.punch)
        or (ability == A.reckless and (data.recoil > 0 or data.hascrashdamage))
    ):
        return PLUS_20
    return (ONE * (10 + user.now.fallen) + 5) // 10


@routine
def _item_helps(user: Pokemon, kind: int) -> bool:
    item, number = user.item, species_data(user.own_species).number
    if item in (IT.cornerstonemask, IT.hearthflamemask, IT.wellspringmask):
        return number == items.OGERPON
    if item == IT.adamantcrystal:
        return number == items.DIALGA and kind in (T.dragon, T.steel)
    if item in (IT.lustrousglobe, IT.lustrousorb):
        return number == items.PALKIA and kind in (T.dragon, T.water)
    if item == IT.griseouscore:
        return number == items.GIRATINA and kind in (T.dragon, T.ghost)
    if item == IT.souldew:
        return number in (LATIAS, LATIOS) and kind in (T.dragon, T.psychic)
    return (
        item_data(item).plate == kind
        or (item == IT.magnet and kind == T.electric)
        or (item == IT.silkscarf and kind == T.normal)
        or (item == IT.silverpowder and kind == T.bug)
    )


@routine
def _by_terrain(b: Battle, user: Pokemon, target: Pokemon) -> int:
    if b.terrain == n.GRASSY_TERRAIN and b.use.move == M.earthquake and is_grounded(b, target):
        return HALF
    helped = b.use.type == (0, T.electric, T.grass, T.psychic)[b.terrain]
    return PLUS_30 if helped and is_grounded(b, user) else ONE


@routine
def _by_move(b: Battle, user: Pokemon, target: Pokemon) -> int:
    move = b.use.move
    if (
        b.use.all_out
        or (move == M.facade and user.status not in (0, n.SLEEP))
        or (move == M.lashout and user.now.lowered)
        or (move == M.fusionbolt and b.last_success == M.fusionflare)
        or (move == M.fusionflare and b.last_success == M.fusionbolt)
    ):
        return DOUBLE
    if (
        (move == M.knockoff and target.item != 0 and not items.is_bound_to(target.item, target))
        or (move == M.expandingforce and b.terrain == n.PSYCHIC_TERRAIN and is_grounded(b, user))
        or (move == M.psyblade and b.terrain == n.ELECTRIC_TERRAIN)
    ):
        return ONE_AND_A_HALF
    if move in (M.collisioncourse, M.electrodrift) and b.use.effect > 0:
        return PLUS_THIRD
    return HALF if move == M.solarbeam and weather_of(b) > n.SUN else ONE
