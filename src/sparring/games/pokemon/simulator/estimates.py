"""What moves would do in the likeliest battle, by the simulator's own rules."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import FOE, FOE_SIDE
from sparring.games.pokemon.simulator.dex.names import IT, A, M
from sparring.games.pokemon.simulator.dex.tables import move_data
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules import aiming, conditions
from sparring.games.pokemon.simulator.rules.damage import fixed_damage, rolled_damage
from sparring.games.pokemon.simulator.rules.field import has_room
from sparring.games.pokemon.simulator.rules.queries import full_hp, guard_of, is_grounded
from sparring.games.pokemon.simulator.rules.using import can_work
from sparring.support.records import flattened, routine

MEAN_ROLL = 0.925


@routine
@flattened
def most_damage(b: Battle, user: Pokemon, target: Pokemon, move: int) -> float:
    """Return the HP that an attack takes at the highest roll, and leave it as the move in use."""
    use, data = b.use, move_data(move)
    aiming.aim(b, user, target, move)
    if data.category == n.STATUS or not move:
        return 0.0
    if aiming.ability_stops(b, target) or aiming.type_stops(b, user, target):
        return 0.0
    fixed = fixed_damage(b, user, target)
    if fixed:
        return max(fixed, 0) / MEAN_ROLL
    use.crit, hits = data.crit_stage >= 3, float(use.hits)
    if data.fewest_hits < data.most_hits and user.ability != A.skilllink:
        hits = 4.5 if user.item == IT.loadeddice else 3.1
    use.hit = 2 if move == M.tripleaxel else 1
    aiming.weigh_types(b, target)
    damage = rolled_damage(b, user, target, 0)
    if aiming.is_masked(b, target):
        return damage * (hits - 1) + full_hp(target) / 8
    holds = guard_of(b, target) == A.sturdy or target.item == IT.focussash
    if holds and hits == 1 and target.hp == full_hp(target):
        return min(damage, target.hp - 1.0)
    return damage * hits


@routine
def knockout_odds(damage: float, hp: float) -> float:
    """Return the share of rolls that take `hp`, given the highest."""
    return min((damage - hp) / (0.16 * damage) + 1 / 16, 1.0) if damage >= hp > 0 else 0.0


@routine
def is_useless(b: Battle, user: Pokemon, target: Pokemon) -> bool:
    """Return whether the move in use would plainly fail, if nothing changed before it."""
    move, data, now = b.use.move, move_data(b.use.move), target.now
    if move not in (M.suckerpunch, M.thunderclap, M.mirrorcoat) and not can_work(b, user, target):
        return True
    if move in (M.fakeout, M.firstimpression) and user.now.actions:
        return True
    if data.reflectable and guard_of(b, target) == A.magicbounce:
        return True
    if data.side_condition >= 0:
        return not has_room(
            b, target.side if data.target == FOE_SIDE else user.side, data.side_condition
        )
    if move == M.futuresight:
        return b.sides[target.side].future_by != 0
    if b.use.target != FOE:
        return (
            (
                data.heals
                and move != M.wish
                and move != M.revivalblessing
                and user.hp == full_hp(user)
            )
            or (move == M.revivalblessing and b.sides[user.side].alive == 6)
            or (move == M.wish and b.sides[user.side].wish != 0)
            or (move in (M.substitute, M.shedtail) and user.now.substitute > 0)
            or (move == M.substitute and 4 * user.hp <= full_hp(user))
            or (move in (M.bellydrum, M.filletaway, M.shedtail) and 2 * user.hp <= full_hp(user))
            or (data.weather != 0 and data.weather == b.weather and not data.selfswitch)
        )
    if aiming.ability_stops(b, target) or aiming.type_stops(b, user, target):
        return True
    if aiming.is_unaffected(b, user, target):
        return True
    if b.use.priority > 0 and b.terrain == n.PSYCHIC_TERRAIN and is_grounded(b, target):
        return True
    if data.category == n.STATUS and aiming.meets_substitute(b, target):
        return True
    status = n.SLEEP if move == M.yawn else data.status
    if status:
        awake = conditions.kept_awake(b, target) or conditions.sleep_clause(b, target.side)
        return (
            target.status != 0
            or (status == n.SLEEP and (awake or now.yawn > 0))
            or conditions.type_prevents(b, target, user, status)
            or conditions.ability_prevents(b, target, status)
        )
    return (
        (move == M.leechseed and now.seeded)
        or (move == M.taunt and now.taunt > 0)
        or (move == M.encore and (now.encore > 0 or not now.last_move))
    )
