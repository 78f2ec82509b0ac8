"""From a move's use to its last hit: what is in its way, whether it lands, and the hits."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, S, T
from sparring.games.pokemon.simulator.dex.tables import move_data
from sparring.games.pokemon.simulator.records.events import DIRECT, INDIRECT, E
from sparring.games.pokemon.simulator.records.state import BOUNCED, CALLED, Battle, Pokemon
from sparring.games.pokemon.simulator.rules import aiming, field, items, reactions, side_effects
from sparring.games.pokemon.simulator.rules.checks import check_all
from sparring.games.pokemon.simulator.rules.damage import ROLLS, fixed_damage, rolled_damage
from sparring.games.pokemon.simulator.rules.formes import change_forme
from sparring.games.pokemon.simulator.rules.health import drain, lose_hp, set_hp
from sparring.games.pokemon.simulator.rules.leaving import announce_faints
from sparring.games.pokemon.simulator.rules.queries import (
    ONE,
    PLUS_30,
    chain,
    chance,
    draw,
    full_hp,
    guard_of,
    has_type,
    is_grounded,
    scale,
    show_ability,
    tell,
)
from sparring.games.pokemon.simulator.rules.status_moves import end_substitute, use_status_move
from sparring.support.records import routine

# How a move ended. One that was held up did nothing, but Stomping Tantrum does not count it.
FAILED, HELD_UP, WORKED = range(3)


@routine
def bounces(b: Battle, target: Pokemon) -> bool:
    """Return whether Magic Bounce sends the move in use back, which is then its follow-up."""
    use = b.use
    if move_data(use.move).reflectable and use.how != BOUNCED:
        use.follow_up = use.move if guard_of(b, target) == A.magicbounce else 0
    return use.follow_up != 0


@routine
def reach(b: Battle, user: Pokemon, target: Pokemon) -> int:
    """Take a move past its target's defences, and carry it out."""
    use = b.use
    if use.priority > 0 and b.terrain == n.PSYCHIC_TERRAIN and is_grounded(b, target):
        return FAILED
    unseen = user.ability == A.unseenfist and use.contact
    if target.now.protected and move_data(use.move).protect and not unseen:
        return HELD_UP
    if bounces(b, target):
        return FAILED
    if aiming.ability_stops(b, target):
        reactions.absorb(b, target)
        return FAILED
    if aiming.type_stops(b, user, target):
        levitates = guard_of(b, target) == A.levitate and not has_type(target, T.flying)
        if levitates and use.type == T.ground:
            show_ability(b, target)
        return FAILED
    if aiming.is_unaffected(b, user, target) or not _lands(b, user, target):
        return FAILED
    if use.category != n.STATUS:
        _attack(b, user, target)
    elif use.move == M.yawn and target.status:
        return FAILED
    elif not aiming.meets_substitute(b, target):
        if not use_status_move(b, user, target):
            return FAILED
        check_all(b)
    return WORKED


@routine
def accuracy_of(b: Battle, user: Pokemon, target: Pokemon) -> int:
    """Return the percent chance that the move in use lands, or 0 if it cannot miss."""
    use, by = b.use, ONE
    if A.noguard in (user.ability, target.ability) or target.now.glaive_rush:
        return 0
    if use.move == M.toxic and has_type(user, T.poison):
        return 0
    if user.ability == A.compoundeyes:
        by = PLUS_30
    elif user.ability == A.hustle and use.category == n.PHYSICAL:
        by = 3277
    if user.item == IT.widelens:
        by = chain(by, 4505)
    aim = 0 if guard_of(b, target) == A.unaware else user.now.stages[n.ACCURACY]
    keen = user.ability in (A.keeneye, A.mindseye, A.unaware) or use.move == M.sacredsword
    evasion = 0 if keen else target.now.stages[n.EVASION]
    if use.hit > 1:  # Later hits take the stages first, one at a time, and are not rounded.
        exact = use.accuracy * _accuracy_stage(aim) * _accuracy_stage(-evasion)
        whole = int(exact + 1e-9)
        return scale(whole, by) if exact - whole < 1e-9 else whole + 1
    stage = min(max(aim - evasion, -6), 6)
    return scale(use.accuracy, by) * (3 + max(stage, 0)) // (3 - min(stage, 0))


@routine
def _accuracy_stage(stage: int) -> float:
    return (3 + max(stage, 0)) / (3 - min(stage, 0))


@routine
def _lands(b: Battle, user: Pokemon, target: Pokemon) -> bool:
    accuracy = accuracy_of(b, user, target)
    return accuracy == 0 or chance(b, accuracy, 100)


@routine
def _count_hits(b: Battle, user: Pokemon) -> int:
    hits, loaded = b.use.hits, user.item == IT.loadeddice
    if move_data(b.use.move).fewest_hits == 2 and hits == 5 and user.ability != A.skilllink:
        roll = draw(b, 20)
        hits = 2 if roll < 7 else 3 if roll < 14 else 4 if roll < 17 else 5
        return 5 - draw(b, 2) if hits < 4 and loaded else hits
    return hits - draw(b, 7) if hits == 10 and loaded else hits


@routine
def _attack(b: Battle, user: Pokemon, target: Pokemon) -> None:
    use, move = b.use, b.use.move
    if move == M.hyperspacefury and target.now.protected:
        target.now.protected, target.now.stall, target.now.protect_odds = False, 0, 0
    rechecks = move_data(move).multiaccuracy
    rechecks &= user.item != IT.loadeddice and user.ability != A.skilllink
    landed, last = 0, 0
    for hit in range(1, _count_hits(b, user) + 1):
        use.hit = hit
        if hit > 1 and (not target.hp or (user.status == n.SLEEP and use.how != CALLED)):
            break
        if hit > 1 and rechecks and not _lands(b, user, target):
            last = max(last, 0)  # After a miss, hits on a substitute count as on its owner.
            break
        landed, last = hit, _hit(b, user, target)
        use.total += max(last, 0)
        check_all(b)
        if not user.hp:
            break
    announce_faints(b)
    side_effects.recoil(b, user, use.total)
    if last >= 0:
        target.hits_taken += landed
        target.now.hit_by = user.number + 1 if last else target.now.hit_by
    check_all(b)
    if last >= 0 and not use.sheer_force:
        reactions.react_to_attack(b, user, target)


@routine
def _hit(b: Battle, user: Pokemon, target: Pokemon) -> int:
    """Deal one hit, and return its damage, or -1 if a substitute took it."""
    move, share = b.use.move, move_data(b.use.move).drain
    if move in (M.brickbreak, M.psychicfangs, M.ragingbull):
        field.remove_conditions(b, target.side, n.REFLECT, n.VEIL)
    elif move == M.poltergeist:
        tell(b, E.item, target, target.item)
    elif move == M.surf and user.ability == A.gulpmissile and user.species == S.cramorant:
        weak = 2 * user.hp <= full_hp(user)
        change_forme(b, user, S.cramorantgorging if weak else S.cramorantgulping)
    fixed, reached = fixed_damage(b, user, target), not aiming.meets_substitute(b, target)
    damage = fixed or _roll_damage(b, user, target, reached)
    if reached:
        damage = take_hit(b, target, user, damage)
        drain(b, user, target, (damage * share + 50) // 100)
        side_effects.on_hit(b, user, target)
    else:
        _hit_substitute(b, user, target, min(damage, target.now.substitute))
    side_effects.on_user(b, user)
    side_effects.secondaries(b, user, target, reached)
    if not reached:
        return -1
    reactions.react_to_hit(b, user, target, damage, not fixed)
    side_effects.after_hit(b, user, target, True)
    return damage


@routine
def _roll_damage(b: Battle, user: Pokemon, target: Pokemon, reached: bool) -> int:
    use = b.use
    stage = move_data(use.move).crit_stage + (user.item == IT.scopelens)
    use.crit = stage >= 3 or chance(b, 1, (24, 8, 2)[stage])
    use.crit &= guard_of(b, target) != A.shellarmor and not (
        reached and aiming.is_masked(b, target)
    )
    use.all_out = use.move == M.ficklebeam and chance(b, 3, 10)
    aiming.weigh_types(b, target)
    if use.effect > 0:
        tell(b, E.super_effective, target)
    return rolled_damage(b, user, target, draw(b, ROLLS))


@routine
def _hit_substitute(b: Battle, user: Pokemon, target: Pokemon, damage: int) -> None:
    if damage == target.now.substitute:
        end_substitute(b, target)
    else:
        target.now.substitute -= damage
        tell(b, E.substitute_hit, target)
    side_effects.recoil(b, user, damage)
    drain(b, user, target, (damage * move_data(b.use.move).drain + 99) // 100)
    side_effects.after_hit(b, user, target, False)
    reactions.pop_balloon(b, target)


@routine
def take_hit(b: Battle, mon: Pokemon, attacker: Pokemon, damage: int) -> int:
    """Deal a move's damage, or that of confusion, and return how much was taken."""
    own = attacker.number == mon.number
    if mon.ability in (A.berserk, A.angershell):
        mon.now.berry_waits = own or not (move_data(b.use.move).most_hits > 1 or b.use.sheer_force)
        mon.now.berry_waits &= own or b.use.move != M.beatup
    if aiming.is_masked(b, mon) and not (own and mon.ability == A.iceface):
        mon.now.busted = True
        set_hp(b, mon, mon.hp, INDIRECT if own else DIRECT)
        return 0
    if damage >= mon.hp == full_hp(mon):
        if guard_of(b, mon) == A.sturdy:
            show_ability(b, mon)
            damage = mon.hp - 1
        elif mon.item == IT.focussash:
            items.use_up(b, mon)
            damage = mon.hp - 1
    return lose_hp(b, mon, damage, INDIRECT if own else DIRECT, attacker.number + 1)
