"""What each status move does. Each routine returns whether the move worked."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import FOE, FOE_SIDE, SELF
from sparring.games.pokemon.simulator.dex.names import A, M
from sparring.games.pokemon.simulator.dex.tables import move_data, species_data
from sparring.games.pokemon.simulator.records.events import INDIRECT, E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules import conditions, field, items
from sparring.games.pokemon.simulator.rules.entering import transform
from sparring.games.pokemon.simulator.rules.health import drain, heal, knock_out, lose_hp, set_hp
from sparring.games.pokemon.simulator.rules.queries import (
    HALF,
    can_switch,
    draw,
    full_hp,
    guard_of,
    scale,
    show_ability,
    slot_of,
    stat_now,
    tell,
    weather_of,
    will_move,
)
from sparring.games.pokemon.simulator.rules.stages import boost, clear_stages, lower, one
from sparring.support.records import routine


@routine
def use_status_move(b: Battle, user: Pokemon, foe: Pokemon) -> bool:
    if b.use.target == SELF:
        return _on_self(b, user, foe)
    return _on_foe(b, user, foe) if b.use.target == FOE else _on_field(b, user, foe)


@routine
def turn_count(b: Battle) -> int:
    """Return the games' count of turns, which has 8 bits. A late Wish may therefore never come."""
    return (b.turn - 1) % 256


@routine
def end_substitute(b: Battle, mon: Pokemon) -> bool:
    if not mon.now.substitute:
        return False
    mon.now.substitute = 0
    tell(b, E.end, mon, V.substitute)
    return True


@routine
def _on_field(b: Battle, user: Pokemon, foe: Pokemon) -> bool:
    move, data = b.use.move, move_data(b.use.move)
    if data.side_condition >= 0:
        seat = foe.side if b.use.target == FOE_SIDE else user.side
        return field.add_condition(b, seat, data.side_condition)
    if data.weather:
        user.now.leaving = data.selfswitch and can_switch(b, user.side)
        return field.set_weather(b, data.weather) or user.now.leaving
    if move == M.courtchange:
        return field.swap_conditions(b)
    if move == M.trickroom:
        b.trick_room = 0 if b.trick_room else 5
        tell(b, E.trick_room, user, b.trick_room > 0)
    elif move == M.haze:
        clear_stages(b, user)
        clear_stages(b, foe)
    elif move == M.healbell:
        cured = items.cure(b, user)
        for number in range(6 * user.side, 6 * user.side + 6):
            mon = b.pokemon[number]
            if mon.status:
                mon.status, cured = 0, True
                tell(b, E.cure_bench, mon, species_data(mon.own_species).base)
        return cured
    return True


@routine
def _on_self(b: Battle, user: Pokemon, foe: Pokemon) -> bool:
    move, data, now, side = b.use.move, move_data(b.use.move), user.now, b.sides[user.side]
    if data.heal:
        if not heal(b, user, (full_hp(user) + 1) // 2):
            return False
        now.roosting = move == M.roost and not user.terastallized
    elif move in (M.moonlight, M.morningsun, M.synthesis, M.shoreup):
        weather, best = weather_of(b), n.SAND if move == M.shoreup else n.SUN
        share = 2732 if weather == best else 1024 if weather and move != M.shoreup else HALF
        heal(b, user, scale(full_hp(user), share))
    elif move == M.rest:
        if not conditions.afflict(b, user, user, n.SLEEP, conditions.REST):
            return False
        user.sleep = 3
        heal(b, user, full_hp(user))
    elif move in (M.substitute, M.shedtail):
        return _make_substitute(b, user, move == M.shedtail)
    elif move in (M.bellydrum, M.filletaway, M.clangoroussoul):
        return _boost_at_a_cost(b, user, move)
    elif move == M.protect:
        now.protected, now.stall, now.protect_odds = True, 2, min(3 * max(now.protect_odds, 1), 729)
        tell(b, E.start, user, V.protect)
    elif move == M.wish:
        if side.wish:
            return False
        side.wish, side.wish_turn = full_hp(user) // 2, turn_count(b)
    elif move == M.healingwish:
        if not can_switch(b, user.side):
            return False
        side.healing_wish = True
        knock_out(b, user)
    elif move == M.revivalblessing:
        side.reviving = side.alive < 6
        return side.reviving
    elif move == M.teleport:
        now.leaving = True
    elif move == M.sleeptalk:
        return _talk_in_sleep(b, user)
    elif move == M.destinybond:
        now.destiny_bond = True
        tell(b, E.start, user, V.destinybond)
    elif move == M.magnetrise:
        if now.magnet_rise:
            return False
        now.magnet_rise = 5
        tell(b, E.start, user, V.magnetrise)
    elif move == M.noretreat and not now.shackled:
        boost(b, user, data.stages)
        now.no_retreat = True
        tell(b, E.start, user, V.noretreat)
    elif move == M.curse:
        draw(b, 100)  # Its stages are a side effect that always comes.
        boost(b, user, one(n.ATK, 1) | one(n.DEF, 1) | one(n.SPE, -1))
    elif move == M.takeheart:
        return boost(b, user, one(n.SPA, 1) | one(n.SPD, 1)) | items.cure(b, user)
    elif move == M.tidyup:
        tidied = end_substitute(b, user) | end_substitute(b, foe)
        for seat in range(2):
            tidied |= field.remove_conditions(b, seat, n.SPIKES, n.WEB)
        return boost(b, user, one(n.ATK, 1) | one(n.SPE, 1)) or tidied
    else:
        return boost(b, user, data.stages)
    return True


@routine
def _make_substitute(b: Battle, user: Pokemon, sheds: bool) -> bool:
    cost = (full_hp(user) + 1) // 2 if sheds else full_hp(user) // 4
    if user.now.substitute or user.hp <= cost or (sheds and not can_switch(b, user.side)):
        return False
    user.now.substitute = full_hp(user) // 4
    user.now.leaving = user.now.shedding = sheds
    tell(b, E.start, user, V.substitute)
    conditions.free_from_binding(b, user)
    lose_hp(b, user, cost)
    return True


@routine
def _boost_at_a_cost(b: Battle, user: Pokemon, move: int) -> bool:
    cost = full_hp(user) * (33 if move == M.clangoroussoul else 50) // 100
    stages = one(n.ATK, 12) if move == M.bellydrum else move_data(move).stages
    if user.hp <= cost or not boost(b, user, stages):
        return False
    lose_hp(b, user, cost)
    return True


@routine
def _can_be_called(move: int) -> bool:
    return move != 0 and not move_data(move).nosleeptalk and not move_data(move).charge


@routine
def _talk_in_sleep(b: Battle, user: Pokemon) -> bool:
    count = 0
    for slot in range(4):
        count += _can_be_called(user.moves[slot])
    left = draw(b, count) if count else -1
    for slot in range(4):
        if _can_be_called(user.moves[slot]):
            b.use.follow_up = user.moves[slot] if left == 0 else b.use.follow_up
            left -= 1
    return count > 0


@routine
def _on_foe(b: Battle, user: Pokemon, foe: Pokemon) -> bool:
    move, data, now = b.use.move, move_data(b.use.move), foe.now
    if data.status:
        return conditions.afflict(b, foe, user, data.status, conditions.STATUS_MOVE)
    if data.forceswitch:
        now.dragged = can_switch(b, foe.side)
        return now.dragged
    if move in (M.trick, M.switcheroo):
        return _swap_items(b, user, foe)
    if move == M.transform:
        return transform(b, user, foe)
    if move == M.encore:
        return _encore(b, foe)
    if move == M.yawn:
        return _yawn(b, foe)
    if move == M.defog:
        return _defog(b, user, foe)
    if move == M.taunt:
        if now.taunt or not conditions.mind_is_open(b, foe):
            return False
        now.taunt = 3 + (now.turns > 0 and not will_move(b, foe))
        tell(b, E.start, foe, V.taunt)
    elif move == M.leechseed:
        if now.seeded:
            return False
        now.seeded = True
        tell(b, E.start, foe, V.leechseed)
    elif move == M.curse:
        if now.cursed:
            return False
        now.cursed = True
        tell(b, E.start, foe, V.curse)
        lose_hp(b, user, full_hp(user) // 2)
    elif move == M.painsplit:
        shared = max((user.hp + foe.hp) // 2, 1)
        set_hp(b, foe, shared, INDIRECT)
        set_hp(b, user, shared, INDIRECT)
    elif move == M.partingshot:
        lowered = lower(b, foe, user, one(n.ATK, -1) | one(n.SPA, -1))
        user.now.leaving = lowered or foe.ability == A.mirrorarmor
    elif move == M.strengthsap:
        strength = stat_now(foe, n.ATK)
        if now.stages[n.ATK] == -6:
            return False
        return lower(b, foe, user, one(n.ATK, -1)) | drain(b, user, foe, strength)
    return True


@routine
def _swap_items(b: Battle, user: Pokemon, foe: Pokemon) -> bool:
    for item in (user.item, foe.item):
        if items.is_bound_to(item, user) or items.is_bound_to(item, foe):
            return False
    given, taken = items.drop_item(user), items.drop_item(foe)
    for mon, new, old in ((foe, given, taken), (user, taken, given)):
        if new:
            items.give_item(b, mon, new)
            tell(b, E.item_taken, mon, new)
        elif old:
            tell(b, E.item_lost, mon, old)
    return given + taken > 0


@routine
def _encore(b: Battle, foe: Pokemon) -> bool:
    now, slot = foe.now, slot_of(foe, foe.now.last_move)
    if now.encore or slot < 0 or not foe.pp[slot] or move_data(now.last_move).failencore:
        return False
    if not conditions.mind_is_open(b, foe):
        return False
    now.encore, now.encored_move = 3 + (not will_move(b, foe)), now.last_move
    tell(b, E.start, foe, V.encore)
    return True


@routine
def _yawn(b: Battle, foe: Pokemon) -> bool:
    if foe.now.yawn or conditions.is_veiled(b, foe):
        return False
    if conditions.ability_prevents(b, foe, n.SLEEP) and guard_of(b, foe) != A.comatose:
        show_ability(b, foe)
        return False
    if conditions.kept_awake(b, foe):
        return False
    foe.now.yawn = 2
    tell(b, E.start, foe, V.yawn)
    return True


@routine
def _defog(b: Battle, user: Pokemon, foe: Pokemon) -> bool:
    shielded = foe.now.substitute > 0 and not b.use.infiltrates
    worked = not shielded and lower(b, foe, user, one(n.EVASION, -1))
    field.remove_conditions(b, foe.side, n.REFLECT, n.VEIL)
    for seat in range(2):
        worked |= field.remove_conditions(b, seat, n.SPIKES, n.WEB)
    field.set_terrain(b, 0)
    return worked
