"""A Pokémon's turn to move: what keeps it from moving, what the move costs, and what follows."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import FIELD, FOE, FOE_SIDE, SELF
from sparring.games.pokemon.simulator.dex.names import IT, A, M, T
from sparring.games.pokemon.simulator.dex.tables import move_data
from sparring.games.pokemon.simulator.records.beliefs import is_choice
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import (
    BOUNCED,
    CALLED,
    CHOSEN,
    DANCED,
    LOCKED,
    Battle,
    Pokemon,
)
from sparring.games.pokemon.simulator.rules import aiming, conditions, items, reactions
from sparring.games.pokemon.simulator.rules.checks import check_all
from sparring.games.pokemon.simulator.rules.damage import ROLLS, base_damage
from sparring.games.pokemon.simulator.rules.health import hurt, knock_out
from sparring.games.pokemon.simulator.rules.hitting import (
    FAILED,
    HELD_UP,
    WORKED,
    bounces,
    reach,
    take_hit,
)
from sparring.games.pokemon.simulator.rules.leaving import announce_faints
from sparring.games.pokemon.simulator.rules.queries import (
    can_switch,
    chance,
    draw,
    foe_of,
    full_hp,
    guard_of,
    has_type,
    show_ability,
    slot_of,
    stat_now,
    tell,
    types_of,
    weather_of,
    will_move,
)
from sparring.games.pokemon.simulator.rules.stages import boost, one
from sparring.games.pokemon.simulator.rules.status_moves import use_status_move
from sparring.support.records import clear, routine


@routine
def take_turn(b: Battle, user: Pokemon, move: int, priority: int) -> None:
    prankster = user.ability == A.prankster and move_data(move).category == n.STATUS
    if user.now.encore and move != M.struggle:
        move = user.now.encored_move
    worked = _attempt(b, user, move, CHOSEN, priority, prankster)
    dancer, dance = foe_of(b, user), b.use.move
    if worked and move_data(dance).dance and dancer.ability == A.dancer:
        announce_faints(b)
        if not dancer.fainted and not b.winner:
            _attempt(b, dancer, dance, DANCED, 0, False)
            dancer.now.rampage = 0


@routine
def locked_move(mon: Pokemon) -> int:
    """Return the move that a Pokémon must go on with, if any."""
    now = mon.now
    return M.recharge if now.recharging else now.rampage_move if now.rampage else now.charging


@routine
def is_forbidden(mon: Pokemon, move: int) -> bool:
    """Return whether Disable, Heal Block, Throat Chop or Taunt rules a move out."""
    now, data = mon.now, move_data(move)
    return (
        (now.disable > 0 and move == now.disabled_move)
        or (now.heal_block > 0 and data.heals)
        or (now.throat_chop > 0 and data.sound)
        or (now.taunt > 0 and data.category == n.STATUS)
    )


@routine
def _attempt(b: Battle, user: Pokemon, move: int, how: int, priority: int, prankster: bool) -> bool:
    now, slot = user.now, slot_of(user, move)
    clear(b.use)
    now.actions += 1
    now.glaive_rush, now.failed = False, not now.recharging
    if not _can_move(b, user, move):
        now.destiny_bond, now.charging = False, 0
        _discharge(b, user, move_data(move).type)
        return False
    now.destiny_bond &= move == M.destinybond
    if how == CHOSEN and locked_move(user):
        how = LOCKED
    lacks_pp = how == CHOSEN and move != M.struggle and (slot < 0 or not user.pp[slot])
    if lacks_pp or (move == M.focuspunch and now.lost_focus):
        tell(b, E.cant, user)
        return False
    if how == CHOSEN and slot >= 0:
        user.pp[slot] -= 1
    if how != DANCED:
        now.last_move = move
    worked = _use(b, user, move, how, priority, prankster)
    follow_up = b.use.follow_up
    if follow_up:
        if worked:
            _use(b, user, follow_up, CALLED, priority, prankster)
            check_all(b)
        else:
            _use(b, foe_of(b, user), follow_up, BOUNCED, priority, False)
        if b.use.follow_up:  # What Sleep Talk called was bounced.
            _use(b, foe_of(b, user), follow_up, BOUNCED, priority, False)
    b.last_success = b.use.move if worked else 0
    _after_move(b, user)
    return worked


@routine
def _can_move(b: Battle, user: Pokemon, move: int) -> bool:
    now = user.now
    if now.recharging:
        now.recharging = now.loafing = False
        return _cant(b, user)
    if user.status == n.SLEEP:
        user.sleep -= 2 if user.ability == A.earlybird else 1
        if user.sleep <= 0:
            items.cure(b, user)
        else:
            tell(b, E.cant, user, True)
            if move != M.sleeptalk:
                return False
    elif user.status == n.FREEZE and not move_data(move).defrost:
        if not chance(b, 1, 5):
            return _cant(b, user)
        items.cure(b, user)
    if user.ability == A.truant:
        now.loafing = not now.loafing
        if not now.loafing:
            return _cant(b, user)
    if now.flinched or is_forbidden(user, move) or (now.confusion and _hurts_itself(b, user)):
        return _cant(b, user)
    if (now.loves and chance(b, 1, 2)) or (user.status == n.PARALYSIS and chance(b, 1, 4)):
        return _cant(b, user)
    if not is_choice(user.item):
        now.choice = 0
    elif now.choice and now.choice != move and move != M.struggle:
        tell(b, E.move, user, move, CHOSEN)
        return False
    return True


@routine
def _cant(b: Battle, user: Pokemon) -> bool:
    tell(b, E.cant, user)
    return False


@routine
def _hurts_itself(b: Battle, mon: Pokemon) -> bool:
    mon.now.confusion -= 1
    if not mon.now.confusion:
        items.end_confusion(b, mon)
    elif chance(b, 33, 100):
        damage = base_damage(mon.level, 40, stat_now(mon, n.ATK), stat_now(mon, n.DEF))
        take_hit(b, mon, mon, max(damage * (100 - draw(b, ROLLS)) // 100, 1))
        return True
    return False


@routine
def _use(b: Battle, user: Pokemon, move: int, how: int, priority: int, prankster: bool) -> bool:
    """Use a move, and return whether it worked."""
    foe, use, data, now = foe_of(b, user), b.use, move_data(move), user.now
    aiming.aim(b, user, foe, move)
    use.how, use.priority, use.prankster = how, priority, prankster
    if move == M.shellsidearm and not aiming.side_arm_lead(user, foe) and chance(b, 1, 2):
        use.category, use.contact = n.PHYSICAL, True
    if user.status == n.FREEZE and data.defrost:
        items.cure(b, user)
    if (now.heal_block and data.heals) or (now.throat_chop and data.sound):
        now.failed = True
        return _cant(b, user)
    if is_choice(user.item) and not now.choice and how != BOUNCED:
        now.choice = move
    tell(b, E.move, user, move, how)
    if how == BOUNCED:
        show_ability(b, user)
    pressed = foe.ability == A.pressure and (use.target in (FOE, FIELD) or data.mustpressure)
    slot = slot_of(user, now.last_move)
    if pressed and how in (CHOSEN, CALLED) and slot >= 0:
        user.pp[slot] = max(user.pp[slot] - 1, 0)
    result = _launch(b, user, foe)
    now.failed = result == FAILED
    if result == WORKED:
        boost(b, user, data.final_stages)
        if not use.sheer_force and move != M.futuresight:
            reactions.after_success(b, user, foe)
    return result == WORKED


@routine
def _launch(b: Battle, user: Pokemon, foe: Pokemon) -> int:
    use, move, guard = b.use, b.use.move, guard_of(b, foe)
    if move_data(move).charge and _charges(b, user):
        return HELD_UP
    if move == M.doubleshock and not has_type(user, T.electric):
        return HELD_UP
    hasty = use.priority > 0 and use.target == FOE
    if (guard == A.queenlymajesty and hasty) or (guard == A.damp and move == M.explosion):
        show_ability(b, foe)
        return FAILED
    if move == M.explosion:
        knock_out(b, user)
    if move == M.futuresight:
        return _foresee(b, user, b.sides[foe.side].future_by != 0)
    if use.target == FOE and foe.fainted:
        return FAILED
    if not can_work(b, user, foe) or not _survives_repetition(b, user):
        return FAILED
    _change_type(b, user)
    if use.target != FOE:
        if (use.target == FOE_SIDE and bounces(b, foe)) or not use_status_move(b, user, foe):
            return FAILED
        if use.target == SELF and not use.follow_up:
            check_all(b)
        return WORKED
    result = reach(b, user, foe)
    if result != WORKED and move_data(move).hascrashdamage:
        hurt(b, user, full_hp(user) // 2)
    return result


@routine
def _charges(b: Battle, user: Pokemon) -> bool:
    """Return whether a two-turn move spends this turn charging."""
    move = b.use.move
    if user.now.charging:
        user.now.charging = 0
        return False
    tell(b, E.start, user, V.charging, move)
    if move == M.meteorbeam:
        boost(b, user, one(n.SPA, 1))
    if move != M.solarbeam or weather_of(b) != n.SUN:
        if user.item != IT.powerherb:
            user.now.charging = move
            return True
        items.use_up(b, user)
    tell(b, E.end, user, V.charging)
    return False


@routine
def _foresee(b: Battle, user: Pokemon, taken: bool) -> int:
    if taken:
        return FAILED
    side = b.sides[1 - user.side]
    side.future_by, side.future_turn = user.number + 1, b.turn + 1
    tell(b, E.future_sight, user)
    return WORKED


@routine
def can_work(b: Battle, user: Pokemon, foe: Pokemon) -> bool:
    """Return whether the move in use has what it needs."""
    move = b.use.move
    if move in (M.fakeout, M.firstimpression):
        return user.now.actions <= 1
    if move in (M.suckerpunch, M.thunderclap):
        attacks = move_data(b.sides[foe.side].move).category != n.STATUS
        return will_move(b, foe) and attacks and not foe.now.recharging
    asleep = user.status == n.SLEEP or user.ability == A.comatose
    if move == M.rest:
        return not asleep and user.hp < full_hp(user)
    return not (
        (move == M.sleeptalk and not asleep)
        or (move == M.auroraveil and weather_of(b) != n.SNOW)
        or (move == M.mirrorcoat and not user.now.mirrored)
        or (move == M.noretreat and user.now.no_retreat)
        or (move == M.poltergeist and not foe.item)
        or (move == M.teleport and not can_switch(b, user.side))
    )


@routine
def _survives_repetition(b: Battle, user: Pokemon) -> bool:
    now = user.now
    if b.use.move == M.destinybond and now.destiny_bond:
        now.destiny_bond = False
        return False
    if b.use.move != M.protect:
        return True
    if not b.sides[1 - user.side].move:  # It fails as the turn's last action.
        return False
    if now.stall and not chance(b, 1, now.protect_odds):
        now.stall = now.protect_odds = 0
        return False
    return True


@routine
def _change_type(b: Battle, user: Pokemon) -> None:
    use = b.use
    if user.ability not in (A.protean, A.libero) or user.now.changed_type or user.terastallized:
        return
    first, second = types_of(user)
    differs = first != use.type or second != 0
    if differs and use.how != BOUNCED and use.move not in (M.sleeptalk, M.struggle):
        user.types[0], user.types[1], user.now.changed_type = use.type, 0, True
        show_ability(b, user)
        tell(b, E.types, user, use.type)


@routine
def _discharge(b: Battle, user: Pokemon, kind: int) -> None:
    if user.now.charged and kind == T.electric:
        user.now.charged = False
        tell(b, E.end, user, V.charge)


@routine
def _after_move(b: Battle, user: Pokemon) -> None:
    foe = foe_of(b, user)
    if b.use.douses and not user.fainted and foe.status == n.BURN:
        items.cure(b, foe)
    user.now.beak_blast &= b.use.move != M.beakblast
    if user.now.rampage == 1:
        conditions.end_rampage(b, user)
    _discharge(b, user, b.use.type)
    items.check_white_herb(b, user)
    items.check_white_herb(b, foe)
    announce_faints(b)
