"""The end of a turn. Each step is taken by both Pokémon, the faster first, before the next."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, S, T
from sparring.games.pokemon.simulator.dex.tables import item_data
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules import conditions, field, items
from sparring.games.pokemon.simulator.rules.aiming import aim
from sparring.games.pokemon.simulator.rules.checks import check_all
from sparring.games.pokemon.simulator.rules.formes import change_forme, check_shields
from sparring.games.pokemon.simulator.rules.health import drain, heal, hurt
from sparring.games.pokemon.simulator.rules.hitting import reach
from sparring.games.pokemon.simulator.rules.leaving import announce_faints
from sparring.games.pokemon.simulator.rules.queries import (
    active,
    chance,
    faster,
    foe_of,
    full_hp,
    has_type,
    in_play,
    is_grounded,
    rank_speed,
    show_ability,
    slot_of,
    tell,
    weather_of,
)
from sparring.games.pokemon.simulator.rules.reactions import pay_life_orb
from sparring.games.pokemon.simulator.rules.stages import boost_by_ability, one
from sparring.games.pokemon.simulator.rules.status_moves import turn_count
from sparring.support.records import clear, routine

FUTURE, WISH, RECOVERY, SEEDS, POISON, BURN, CURSE, CHIP, TIMERS, FIELD, LATE, FORMES, LAST = range(
    13
)


@routine
def residual(b: Battle) -> None:
    for seat in range(2):
        rank_speed(b, active(b, seat))
    first, terrain = faster(b), b.terrain
    if b.weather:
        _weather(b, first)
    for step in range(LAST + 1):
        lasting = terrain if terrain == b.terrain else 0  # One that began just now does not act.
        if step == FIELD:
            _count_down_field(b, lasting)
        for seat in (first, 1 - first):
            if b.winner:
                return
            if step <= WISH or active(b, seat).hp:
                _take_step(b, active(b, seat), step, lasting)
                announce_faints(b)
    tell(b, E.upkeep, active(b, 0))


@routine
def _weather(b: Battle, first: int) -> None:
    b.weather_turns -= 1
    if not b.weather_turns:
        field.set_weather(b, 0)
        return
    weather = weather_of(b)
    for seat in (first, 1 - first):
        mon = active(b, seat)
        ability, shown = mon.ability, False
        if weather == n.SAND and ability not in (A.overcoat, A.sandforce, A.sandrush):
            if not (has_type(mon, T.rock) or has_type(mon, T.ground) or has_type(mon, T.steel)):
                hurt(b, mon, full_hp(mon) // 16)
        elif weather == n.SNOW and ability == A.icebody:
            shown = heal(b, mon, full_hp(mon) // 16)
        elif weather == n.RAIN and ability == A.dryskin:
            shown = heal(b, mon, full_hp(mon) // 8)
        elif weather == n.SUN and ability == A.dryskin:
            shown = hurt(b, mon, full_hp(mon) // 8) > 0
        if shown:
            show_ability(b, mon)
    check_all(b)
    announce_faints(b)


@routine
def _take_step(b: Battle, mon: Pokemon, step: int, terrain: int) -> None:
    side, now, foe, full = b.sides[mon.side], mon.now, foe_of(b, mon), full_hp(mon)
    if step == FUTURE and side.future_by and turn_count(b) >= side.future_turn:
        user, side.future_by = b.pokemon[side.future_by - 1], 0
        if not mon.fainted:
            _future_hit(b, user, mon)
    elif step == WISH and side.wish and turn_count(b) > side.wish_turn:
        heal(b, mon, side.wish)
        side.wish = 0
    elif step == RECOVERY:
        _recover(b, mon, terrain)
    elif step == SEEDS and now.seeded and foe.hp:
        drain(b, foe, mon, hurt(b, mon, full // 8))
    elif step == POISON and mon.status >= n.POISON:
        now.toxic = min(now.toxic + (mon.status == n.TOXIC), 15)
        if mon.ability != A.poisonheal:
            hurt(b, mon, full // 16 * now.toxic if mon.status == n.TOXIC else full // 8)
        elif heal(b, mon, full // 8):
            show_ability(b, mon)
    elif step == BURN and mon.status == n.BURN:
        hurt(b, mon, full // (32 if mon.ability == A.heatproof else 16))
    elif step == CURSE and now.cursed:
        hurt(b, mon, full // 4)
    elif step == CHIP:
        _chip(b, mon)
    elif step == TIMERS:
        _count_down(b, mon)
    elif step == LATE:
        _late_ability(b, mon, foe)
        announce_faints(b)
        status = n.BURN if mon.item == IT.flameorb else n.TOXIC if mon.item == IT.toxicorb else 0
        if status and conditions.afflict(b, mon, mon, status, conditions.OTHER):
            tell(b, E.item, mon, mon.item)
    elif step == FORMES:
        if mon.ability == A.hungerswitch and not mon.terastallized:
            change_forme(b, mon, S.morpekohangry if mon.species == S.morpeko else S.morpeko)
        elif mon.ability == A.shieldsdown:
            check_shields(b, mon)
        items.check_white_herb(b, mon)
    elif step == LAST:
        _forget_turn(b, mon)


@routine
def _future_hit(b: Battle, user: Pokemon, target: Pokemon) -> None:
    item, present = user.item, in_play(b, user.number)
    user.item = item if present else 0
    aim(b, user, target, M.futuresight)
    b.use.breaks = False
    reach(b, user, target)
    if present:
        pay_life_orb(b, user)
    else:
        user.item = item
    clear(b.use)


@routine
def _recover(b: Battle, mon: Pokemon, terrain: int) -> None:
    if terrain == n.GRASSY_TERRAIN and is_grounded(b, mon):
        heal(b, mon, full_hp(mon) // 16)
    if mon.status and (
        (mon.ability == A.hydration and weather_of(b) == n.RAIN)
        or (mon.ability == A.shedskin and chance(b, 33, 100))
    ):
        show_ability(b, mon)
        items.cure(b, mon)
    if mon.item == IT.leftovers and heal(b, mon, full_hp(mon) // 16):
        tell(b, E.item, mon, mon.item)


@routine
def _chip(b: Battle, mon: Pokemon) -> None:
    now = mon.now
    if now.salt_cure:
        hurt(b, mon, full_hp(mon) // (4 if has_type(mon, T.water) or has_type(mon, T.steel) else 8))
    if now.bound:
        now.bound -= 1
        if now.bound and in_play(b, now.bound_by - 1) and b.pokemon[now.bound_by - 1].now.turns:
            hurt(b, mon, full_hp(mon) // 8)
        else:
            conditions.free_from_binding(b, mon)


@routine
def _tick(b: Battle, mon: Pokemon, turns: int, volatile: int) -> int:
    if turns == 1:
        tell(b, E.end, mon, volatile)
    return max(turns - 1, 0)


@routine
def _count_down(b: Battle, mon: Pokemon) -> None:
    now = mon.now
    if now.encore:
        slot = slot_of(mon, now.encored_move)
        now.encore = _tick(b, mon, now.encore if slot >= 0 and mon.pp[slot] else 1, V.encore)
    now.taunt = _tick(b, mon, now.taunt, V.taunt)
    now.disable = _tick(b, mon, now.disable, V.disable)
    now.magnet_rise = _tick(b, mon, now.magnet_rise, V.magnetrise)
    now.heal_block = _tick(b, mon, now.heal_block, V.healblock)
    now.throat_chop = _tick(b, mon, now.throat_chop, V.throatchop)
    drowsy, now.yawn = now.yawn, _tick(b, mon, now.yawn, V.yawn)
    if drowsy == 1:
        conditions.afflict(b, mon, foe_of(b, mon), n.SLEEP, conditions.YAWN)
    now.roosting = False


@routine
def _count_down_field(b: Battle, terrain: int) -> None:
    for seat in range(2):
        turns = b.sides[seat].conditions
        for condition in range(n.REFLECT, n.TAILWIND + 1):
            if turns[condition] == 1:
                field.remove_conditions(b, seat, condition, condition)
            turns[condition] = max(turns[condition] - 1, 0)
    if b.trick_room == 1:
        tell(b, E.trick_room, active(b, 0), False)
    b.trick_room = max(b.trick_room - 1, 0)
    if terrain:
        b.terrain_turns -= 1
        if not b.terrain_turns:
            field.set_terrain(b, 0)


@routine
def _late_ability(b: Battle, mon: Pokemon, foe: Pokemon) -> None:
    ability, now = mon.ability, mon.now
    if ability == A.speedboost and now.turns:
        boost_by_ability(b, mon, one(n.SPE, 1))
    elif ability == A.slowstart and now.turns:
        now.slow_start = _tick(b, mon, now.slow_start, V.slowstart)
    elif ability == A.baddreams and (foe.status == n.SLEEP or foe.ability == A.comatose):
        hurt(b, foe, full_hp(foe) // 8)
    elif ability == A.harvest and (weather_of(b) == n.SUN or chance(b, 1, 2)):
        if not mon.item and item_data(mon.used_item).berry:
            mon.item, mon.used_item = mon.used_item, 0
            show_ability(b, mon)
            tell(b, E.item, mon, mon.item)
    elif ability == A.cudchew and now.chewing:
        now.chewing -= 1
        if not now.chewing:
            show_ability(b, mon)
            tell(b, E.item_lost, mon, now.cud)
            items.digest(b, mon, now.cud)


@routine
def _forget_turn(b: Battle, mon: Pokemon) -> None:
    now = mon.now
    now.protected = now.flinched = now.beak_blast = now.focusing = now.lost_focus = False
    now.mirrored, now.stall = 0, max(now.stall - 1, 0)
    now.protect_odds *= now.stall
    if now.rampage == 1:
        conditions.end_rampage(b, mon)
    elif now.rampage:
        now.rampage, now.rampage_left = 0 if mon.status == n.SLEEP else 1, now.rampage_left - 1
