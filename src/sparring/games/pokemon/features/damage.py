"""Estimates of damage, speed and duels (one-on-one matchups), from `POKEMON` and `MOVE` records.

Damage is the mean roll, as a share of the defender's full HP. A trait between 0 and 1 is the
chance that an opponent has it. `now` is the `SITUATION`.
"""

import math
from typing import Any

import numpy as np

from sparring.games.pokemon.features import records as r
from sparring.support.compiled import jit

LOWEST_ROLL, MEAN_ROLL = 0.85, 0.925
LONGEST_DUEL = 8  # Turns.


@jit
def stage(boost: float) -> float:
    return (2 + boost) / 2 if boost >= 0 else 2 / (2 - boost)


@jit
def blend(chance: float, factor: float) -> float:
    """Return the mean of a factor that applies with some chance."""
    return 1 + chance * (factor - 1)


@jit
def has_type(pokemon: Any, kind: int) -> bool:
    if pokemon.terastallized and pokemon.tera_type != r.STELLAR:
        return pokemon.tera_type == kind
    return pokemon.type1 == kind or pokemon.type2 == kind


@jit
def type_factor(chart: np.ndarray, kind: int, pokemon: Any) -> float:
    if pokemon.terastallized and pokemon.tera_type != r.STELLAR:
        return chart[kind, pokemon.tera_type] * 1.0
    return chart[kind, pokemon.type1] * chart[kind, pokemon.type2] * 1.0


@jit
def grounded(pokemon: Any) -> float:
    return 0.0 if has_type(pokemon, r.FLYING) or pokemon.floating else pokemon.takes[r.GROUND] * 1.0


@jit
def stat(pokemon: Any, which: int, boost: float) -> float:
    value = pokemon.stats[which] * stage(boost)
    if pokemon.surge == which:
        value *= 1.5 if which == r.SPE else 1.3
    return value * 0.5 if pokemon.slowed and which in (r.ATK, r.SPE) else value


@jit
def speed(now: Any, pokemon: Any) -> float:
    value = stat(pokemon, r.SPE, pokemon.boosts[r.SPE]) * pokemon.stat[r.SPE]
    value *= pokemon.speed_in[now.weather] * pokemon.speed_on[now.terrain]
    value *= (1 + pokemon.tailwind) * (1 + pokemon.unburden * pokemon.unburdened)
    if pokemon.status == r.PARALYSIS:
        value *= 0.5 if now.gen >= 7 else 0.25
    return value


@jit
def outspeeds(now: Any, first: Any, second: Any) -> float:
    """Return the chance that `first` moves before `second`, priority aside."""
    # Average over whether each holds a Choice Scarf. Comparing their mean speeds would be wrong.
    chance = 0.0
    mine, theirs = speed(now, first) / first.stat[r.SPE], speed(now, second) / second.stat[r.SPE]
    scarf, their_scarf = 2.0 * first.stat[r.SPE] - 2, 2.0 * second.stat[r.SPE] - 2
    for a in range(2):
        for b in range(2):
            lead = mine * (1 + a / 2) - theirs * (1 + b / 2)
            weight = (scarf if a else 1 - scarf) * (their_scarf if b else 1 - their_scarf)
            chance += weight * (0.5 if abs(lead) < 0.5 else 1.0 if lead > 0 else 0.0)
    return 1 - chance if now.trick_room else chance


@jit
def priority(now: Any, move: Any, user: Any) -> float:
    value = move.priority * 1.0
    if move.category == r.STATUS and user.prankster > 0.5:
        value += 1
    if move.type == r.FLYING and user.gale_wings > 0.5 and user.hp == 1:
        value += 1
    if move.drain + move.heal > 0 and user.triage > 0.5:
        value += 3
    return value + 1 if move.rule == r.GLIDE and now.terrain == r.GRASSY_TERRAIN else value


@jit
def move_type(now: Any, move: Any, user: Any) -> int:
    if move.rule == r.TERA_BLAST and user.terastallized:
        return user.tera_type
    if move.rule == r.FIRST_TYPE or (move.rule == r.LAST_TYPE and user.type2 == r.TYPELESS):
        return user.type1
    if move.rule == r.LAST_TYPE:
        return user.type2
    if move.rule == r.WEATHER_BALL:
        return (r.FIRE, r.WATER, r.ROCK, r.ICE, r.NORMAL)[now.weather]
    if move.type == r.NORMAL and (user.normal_becomes != r.WATER or move.sound):
        return user.normal_becomes
    return move.type


@jit
def base_power(now: Any, move: Any, user: Any, target: Any) -> float:
    rule, power = move.rule, move.power * 1.0
    if rule == r.PLAIN:
        return power
    if rule == r.BY_WEIGHT:
        steps = 1
        for weight in (10, 25, 50, 100, 200):
            steps += target.weight >= weight
        return 20.0 * steps * (1 - target.dynamaxed)
    if rule == r.BY_WEIGHT_RATIO:
        steps = max(1, min(int(user.weight / max(target.weight, 0.1)), 5))
        return (20.0 + 20 * steps) * (1 - target.dynamaxed)
    if rule == r.BY_HP:
        return power * user.hp
    if rule == r.BY_LOST_HP:
        return min(200.0, 15 / max(user.hp, 0.01) + 5)
    if rule == r.BY_BOOSTS:
        for boost in user.boosts:
            power += 20 * max(boost, 0)
    elif rule == r.BY_SLOWNESS:
        power = min(150.0, 25 * speed(now, target) / speed(now, user) + 1)
    elif rule == r.BY_SPEED:
        power = min(150.0, max(40.0, 40 * speed(now, user) / speed(now, target)))
    elif rule == r.BY_HITS:
        power *= 1 + min(user.hits_taken, 6)
    elif rule == r.BY_FAINTED:
        power *= 1 + user.allies_fainted
    elif rule == r.IF_NO_ITEM:
        power *= 2 - user.has_item
    elif rule == r.IF_TARGET_ITEM and now.gen >= 6:
        power *= blend(target.has_item, 1.5)
    elif rule == r.IF_FIRST:
        power *= 1 + outspeeds(now, user, target)
    elif rule == r.NEEDS_ITEM:
        power *= target.has_item
    elif rule == r.NEEDS_FIRST_TURN:
        power *= user.first_turn
    elif rule == r.TERRAIN_BOOST:
        power *= 1.5 if now.terrain in (r.ELECTRIC_TERRAIN, r.PSYCHIC_TERRAIN) else 1.0
    elif (
        (rule == r.IF_STATUS and user.status < r.SLEEP)
        or (rule == r.IF_FOE_STATUS and target.status != r.HEALTHY)
        or (rule == r.WEATHER_BALL and now.weather != r.CLEAR)
    ):
        power *= 2
    return power


@jit
def effectiveness(chart: np.ndarray, now: Any, move: Any, user: Any, target: Any) -> float:
    """Return the factor from types and from the target's ability: 0 where it is immune."""
    kind = move_type(now, move, user)
    factor = type_factor(chart, kind, target)
    if move.rule == r.FREEZE_DRY and has_type(target, r.WATER):
        factor *= 4
    elif factor == 0 and kind in (r.NORMAL, r.FIGHTING):
        factor = user.scrappy * 1.0
    elif kind == r.GROUND and target.floating:
        factor = 0.0
    if move.category == r.STATUS:
        factor = 1.0 if factor > 0 or not move.checks_type else 0.0
    guard = target.takes[kind] * blend(move.sound, target.takes_sound)
    guard *= blend(move.bullet, target.takes_bullet) * blend(move.wind, target.takes_wind)
    if factor > 1:
        guard *= target.takes_effective
        factor *= user.effective
    elif move.category != r.STATUS:
        guard *= 1 - target.wonder_guard
        factor *= user.resisted if factor < 1 else 1.0
    if priority(now, move, user) > 0:
        guard *= 1 - target.blocks_priority
        factor *= 1 - grounded(target) if now.terrain == r.PSYCHIC_TERRAIN else 1.0
    return factor * blend(1 - max(user.breaker, move.breaker), guard)


@jit
def accuracy(now: Any, move: Any, user: Any, target: Any) -> float:
    if (move.rule == r.STORM and now.weather == r.RAIN) or (
        move.rule == r.BLIZZARD and now.weather == r.SNOW
    ):
        return 1.0
    boost = user.boosts[r.ACCURACY] - target.boosts[r.EVASION]
    return min(1.0, move.accuracy * user.accuracy * stage(boost * 2 / 3))


@jit
def _power_factor(now: Any, move: Any, kind: int, user: Any, target: Any) -> float:
    """Return what the user's type, its traits and the field do to an attack."""
    own = 1.0 if user.type1 == kind or user.type2 == kind else 0.0
    if user.terastallized and user.tera_type == kind:
        factor = 1.5 + 0.5 * own + user.adaptability * (0.5 - 0.25 * own)
    else:
        factor = 1 + max(own, user.protean) * (0.5 + 0.5 * user.adaptability)
    factor *= user.power * user.deals[kind] * (user.pinch[kind] if user.hp <= 1 / 3 else 1.0)
    factor *= 1 + 0.1 * user.overlord * min(user.allies_fainted, 5)
    if move.type == r.NORMAL and kind == user.normal_becomes and kind not in (r.NORMAL, r.WATER):
        factor *= 1.2
    if now.weather in (r.SUN, r.RAIN) and kind in (r.FIRE, r.WATER):
        factor *= 1.5 if (now.weather == r.SUN) == (kind == r.FIRE) else 0.5
    if now.terrain < r.MISTY_TERRAIN and kind == (r.ELECTRIC, r.GRASS, r.PSYCHIC)[now.terrain]:
        factor *= blend(grounded(user), 1.3)
    elif now.terrain == r.MISTY_TERRAIN and kind == r.DRAGON:
        factor *= blend(grounded(target), 0.5)
    return factor


@jit
def _move_factor(move: Any, power: float, user: Any, target: Any) -> float:
    """Return what depends on the kind of move; Max Moves and Z-Moves lose all of it."""
    factor = blend(move.contact, user.contact * target.takes_contact) * move.crit
    factor *= blend(move.punch, user.punch) * blend(move.bite, user.bite)
    factor *= blend(move.pulse, user.pulse) * blend(move.slicing, user.slicing)
    factor *= blend(move.sound, user.sound) * blend(move.secondary, user.secondary)
    factor *= (user.recoil if move.recoil else 1.0) * (user.weak_moves if power <= 60 else 1.0)
    variable = 3 < move.hits < 4
    return factor * (move.hits + (5 - move.hits) * user.skill_link if variable else move.hits)


@jit
def damage(
    chart: np.ndarray, now: Any, move: Any, user: Any, target: Any, z_move: bool = False
) -> float:
    """Return the share of the target's full HP that a hit takes."""
    if move.category == r.STATUS:
        return 0.0
    factor = effectiveness(chart, now, move, user, target)
    if factor == 0:
        return 0.0
    max_hp, kind = target.max_hp * (1 + target.dynamaxed), move_type(now, move, user)
    if z_move or user.dynamaxed:
        power = (move.z_power if z_move else move.max_power) * 1.0
    elif move.rule in (r.BY_LEVEL, r.FIXED):
        return (user.level if move.rule == r.BY_LEVEL else move.power) / max_hp
    elif move.rule == r.HALVES:
        return target.hp / 2
    elif move.rule == r.LEVELS_HP:
        return max(target.hp - user.hp * user.max_hp / max_hp, 0.0)
    else:
        power = base_power(now, move, user, target)
        factor *= _move_factor(move, power, user, target)
        if user.terastallized and user.tera_type == kind and move.hits == 1 and move.priority <= 0:
            power = max(power, 60.0)
    if power == 0:
        return 0.0

    category = move.category
    if move.rule == r.BEST_STAT or (move.rule == r.TERA_BLAST and user.terastallized):
        physical = stat(user, r.ATK, user.boosts[r.ATK]) > stat(user, r.SPA, user.boosts[r.SPA])
        category = r.PHYSICAL if physical else r.SPECIAL
    usual = r.ATK if category == r.PHYSICAL else r.SPA
    attacking = move.attack if move.attack >= 0 else usual
    defending = move.defence if move.defence >= 0 else usual + 1
    source = target if move.uses_target else user
    attack = stat(source, attacking, source.boosts[attacking] * (1 - target.unaware))
    ignored = max(user.unaware, move.ignores_boosts)
    defence = stat(target, defending, target.boosts[defending] * (1 - ignored))
    if (now.weather == r.SAND and defending == r.SPD and has_type(target, r.ROCK)) or (
        now.weather == r.SNOW and defending == r.DEF and has_type(target, r.ICE) and now.gen >= 9
    ):
        defence *= 1.5
    # Choice items do nothing during Dynamax.
    attack *= 1.0 if user.dynamaxed and user.choice else user.stat[usual]
    defence *= target.stat[defending]

    if category == r.PHYSICAL and user.status != r.HEALTHY:
        burnt = user.status == r.BURN and move.rule != r.IF_STATUS and user.when_ill < 1.25
        factor *= 0.5 if burnt else user.when_ill
    factor *= _power_factor(now, move, kind, user, target) * target.takes_category[category]
    factor *= blend(target.screens[category] * (1 - user.infiltrator), 0.5)
    if target.hp == 1:
        factor *= target.takes_at_full
    points = (int(0.4 * user.level) + 2) * power * attack / defence / 50 + 1.5
    return points * factor * MEAN_ROLL / max_hp


@jit
def ko_chance(dealt: float, move: Any, target: Any) -> float:
    """Return the chance that a hit's roll is high enough."""
    if dealt <= 0:
        return 0.0
    chance = min(1.0, max(0.0, (1 - target.hp * MEAN_ROLL / dealt) / (1 - LOWEST_ROLL)))
    if move.hits == 1:
        chance *= (1 - target.disguise) * (1 - target.endures if target.hp == 1 else 1.0)
        chance *= 1 - target.substitute * (1 - move.sound)
    return chance


@jit
def is_slow(now: Any, move: Any, user: Any) -> float:
    """Return the chance that a move needs a turn to charge."""
    if user.dynamaxed or (move.rule == r.SOLAR and now.weather == r.SUN):
        return 0.0
    return move.charge * (1.0 - user.power_herb)


@jit
def can_move(pokemon: Any) -> float:
    """Return the chance that its status lets a Pokémon move."""
    if pokemon.status == r.SLEEP:
        return (0.0, 1 / 3, 0.5, 1.0)[min(int(pokemon.status_turns), 3)]
    return 0.2 if pokemon.status == r.FROZEN else 0.75 if pokemon.status == r.PARALYSIS else 1.0


@jit
def best_attack(
    chart: np.ndarray, moves: np.ndarray, now: Any, user: Any, target: Any, picks: np.ndarray
) -> tuple[float, float, float]:
    """Return the mean damage of the user's best move, its KO chance, and that of priority moves.

    The means are over which moves it has. `picks[0]` is filled with each move's chance of being
    the best; the other rows are scratch space.
    """
    locked = max(user.choice * (1 - user.dynamaxed), user.encored) if user.last_move else 0.0
    spared, spared_by_priority = 1.0, 1.0
    for i in range(r.CANDIDATES):
        move, has, mean = moves[user.moves[i]], user.chances[i] * 1.0, 0.0
        has *= 1.0 if user.moves[i] == user.last_move else 1 - locked
        if has > 0.01 and move.category != r.STATUS:
            dealt = damage(chart, now, move, user, target)
            hits = 1.0 if user.dynamaxed else accuracy(now, move, user, target)
            hits *= (1 - 0.5 * is_slow(now, move, user)) * (1 - 0.7 * move.delayed)
            ko = has * hits * ko_chance(dealt, move, target)
            mean = hits * min(dealt, 1.5) * (1 - 0.4 * max(move.self_ko, move.recharge))
            spared = min(spared, 1 - ko)
            if priority(now, move, user) > 0:
                spared_by_priority = min(spared_by_priority, 1 - ko)
        picks[0, i], picks[1, i], picks[2, i] = 0.0, has, mean
    expected, lacks_better = 0.0, 1.0
    while lacks_better > 0.01:
        best = 0
        for i in range(1, r.CANDIDATES):
            if picks[2, i] > picks[2, best]:
                best = i
        if picks[2, best] <= 0:
            break
        picks[0, best] = lacks_better * picks[1, best]
        expected += picks[0, best] * picks[2, best]
        lacks_better -= picks[0, best]
        picks[2, best] = 0
    return expected, 1 - spared, 1 - spared_by_priority


@jit
def duel(hp: float, deals: float, foe_hp: float, takes: float, first: float) -> float:
    """Return the result if both repeat their best attack, in [-1, 1], scaled by the HP left."""
    if hp <= 0 or foe_hp <= 0:
        return (0.3 + 0.7 * hp if hp > 0 else 0.0) - (0.3 + 0.7 * foe_hp if foe_hp > 0 else 0.0)
    needs = math.ceil(foe_hp / max(deals, 0.001))
    lasts = math.ceil(hp / max(takes, 0.001))
    if min(needs, lasts) > LONGEST_DUEL:
        return 0.0
    value = 0.0
    for head_start in range(2):
        if needs < lasts + head_start:
            result = 0.3 + 0.7 * (hp - (needs - head_start) * takes)
        else:
            result = -0.3 - 0.7 * (foe_hp - (lasts - 1 + head_start) * deals)
        value += result * (first if head_start else 1 - first)
    return value
