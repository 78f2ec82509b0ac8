"""The features of each move and each Pokémon. Side 0 is the player's; place 0 is the active one."""

import math
from typing import Any

import numpy as np

from sparring.games.pokemon.features import damage as d
from sparring.games.pokemon.features import records as r
from sparring.support.compiled import jit

_SUBSTITUTE, _LEECH_SEED, _ENCORE, _YAWN, _SALT_CURE, _TRAPPED = map(
    r.VOLATILES.index,
    ("substitute", "leechseed", "encore", "yawn", "saltcure", "partiallytrapped"),
)


@jit
def describe_all(
    chart: np.ndarray,
    moves: np.ndarray,
    situations: np.ndarray,
    sides: np.ndarray,
    pokemon: np.ndarray,
    move_rows: np.ndarray,
    pokemon_rows: np.ndarray,
) -> None:
    """Fill `move_rows` [n, 8] and `pokemon_rows` [n, 2, 6], which start as zeros."""
    picks, after = np.zeros((3, r.CANDIDATES)), np.empty(2, pokemon.dtype)
    attacks, duels = np.zeros((2, 6, 6, 3)), np.zeros((2, 6, 6))
    for n in range(len(situations)):
        now, teams, rows = situations[n], pokemon[n], pokemon_rows[n]
        _match_up(chart, moves, now, teams, picks, attacks, duels)
        for side in range(2):
            for place in range(6):
                if teams[side, place].present:
                    _describe_pokemon(moves, teams[side, place], rows[side, place])
            _describe_chances(chart, moves, now, sides[n], teams, side, picks, attacks, duels, rows)
        best = 0.0
        for action in range(8):
            if now.legal[action]:
                row = move_rows[n, action]
                after[0], after[1] = teams[0, 0], teams[1, 0]
                move = moves[now.moves[action % 4]]
                row.low_pp = 1 / max(now.pp[action % 4], 1)
                row.repeats = now.moves[action % 4] == after[0].last_move
                gimmick = now.gimmick if action >= 4 else 0
                _describe_attack(chart, now, move, gimmick, after, teams[1], rows[1, 0], row)
                _describe_effects(chart, now, move, sides[n], after[0], after[1], teams[0], row)
                _look_ahead(chart, moves, now, move, after, teams[1], picks, row)
                row.duel_gain = row.duel - rows[0, 0].duel
                row.sweep_gain = row.sweep - rows[0, 0].mean_duel
                best = max(best, row.share * row.accuracy)
        for action in range(8):
            row = move_rows[n, action]
            row.behind_best = row.legal * (best - row.share * row.accuracy)
        for place in range(6):
            rows[0, place].legal = now.legal[8 + place]


@jit
def _match_up(
    chart: np.ndarray,
    moves: np.ndarray,
    now: Any,
    teams: np.ndarray,
    picks: np.ndarray,
    attacks: np.ndarray,
    duels: np.ndarray,
) -> None:
    """Fill [side, its place, opposing place] with each best attack, and with each duel."""
    for i in range(6):
        for j in range(6):
            own, foe = teams[0, i], teams[1, j]
            ours, theirs, value = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0
            if own.hp > 0 and foe.hp > 0:
                ours = d.best_attack(chart, moves, now, own, foe, picks)
                theirs = d.best_attack(chart, moves, now, foe, own, picks)
                value = _duel(now, own, foe, ours, theirs)
            for k in range(3):
                attacks[0, i, j, k], attacks[1, j, i, k] = ours[k], theirs[k]
            duels[0, i, j], duels[1, j, i] = value, -value


@jit
def _duel(now: Any, own: Any, foe: Any, ours: Any, theirs: Any) -> float:
    first = d.outspeeds(now, own, foe)
    first += (1 - first) * ours[2] - first * theirs[2] * (1 - ours[2])
    deals = ours[0] * max(d.can_move(own), 0.4) + _residual_damage(foe)
    takes = theirs[0] * max(d.can_move(foe), 0.4) + _residual_damage(own)
    return d.duel(own.hp * 1.0, deals, foe.hp * 1.0, takes, first)


@jit
def _residual_damage(pokemon: Any) -> float:
    """Return the HP lost at the end of each turn."""
    loss = 0.0
    if pokemon.status == r.TOXIC:
        loss = min(pokemon.status_turns + 2, 8) / 16
    elif pokemon.status in (r.BURN, r.POISONED):
        loss = 1 / 16 if pokemon.status == r.BURN else 1 / 8
    spared = 1.0 if pokemon.recovery == 1 else pokemon.magic_guard
    return loss * (1 - spared) - pokemon.recovery / 8


@jit
def _describe_pokemon(moves: np.ndarray, pokemon: Any, row: Any) -> None:
    row.present, row.alive, row.hp = 1, pokemon.hp > 0, pokemon.hp
    if pokemon.status != r.HEALTHY:
        row.status[min(pokemon.status, r.SLEEP)] = 1
        row.status_turns = min(pokemon.status_turns, 6) / 3
    row.terastallized = pokemon.terastallized
    for which in range(5):
        value = pokemon.stats[which] * pokemon.stat[which] / 200
        value *= pokemon.max_hp / 280 if which in (r.DEF, r.SPD) else 1.0
        row.stats[which] = max(-2.0, math.log(value + 0.01))
    for i in range(r.CANDIDATES):
        move, has = moves[pokemon.moves[i]], pokemon.chances[i]
        row.certainty += has * has / 4
        if move.category == r.STATUS:
            row.sets_up = max(row.sets_up, has * (move.own_boosts.max() > 0))
            row.inflicts = max(row.inflicts, has * move.inflicts.sum())
        row.heals = max(row.heals, has * (move.heal + move.wish > 0))
        row.sets_hazards = max(row.sets_hazards, has * (move.hazard >= 0))
        row.clears = max(row.clears, has * move.clears)
        row.pivots = max(row.pivots, has * move.pivot)
        row.protects = max(row.protects, has * move.protect)
    row.regenerator, row.choice = pokemon.regenerator, pokemon.choice
    row.locked = pokemon.choice * (pokemon.last_move > 0)
    row.recovery, row.likes_status = pokemon.recovery, pokemon.likes_status
    row.snowballs, row.intimidate = pokemon.snowballs, pokemon.intimidate
    row.speed_boost, row.absorbs = pokemon.speed_boost, pokemon.absorbs
    row.sets_field, row.traps = pokemon.sets_field, pokemon.traps
    row.imposter, row.unaware = pokemon.imposter, pokemon.unaware


@jit
def _describe_chances(
    chart: np.ndarray,
    moves: np.ndarray,
    now: Any,
    sides: np.ndarray,
    teams: np.ndarray,
    side: int,
    picks: np.ndarray,
    attacks: np.ndarray,
    duels: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Describe how each Pokémon of a side would fare against the opposing ones."""
    rival, hazards = teams[1 - side, 0], sides[side].hazards
    # Whoever switches in takes the move that was meant for the one that left.
    picks[0] = 0
    if rival.hp > 0 and teams[side, 0].present:
        d.best_attack(chart, moves, now, rival, teams[side, 0], picks)
    for place in range(6):
        pokemon, row = teams[side, place], rows[side, place]
        if pokemon.hp <= 0:
            continue
        spikes = (0.0, 1 / 8, 1 / 6, 1 / 4)[min(round(hazards[1] * 3), 3)] * d.grounded(pokemon)
        rocks = hazards[0] * d.type_factor(chart, r.ROCK, pokemon) / 8
        row.entry = (rocks + spikes) * (1 - pokemon.boots)
        count, worst = 0, 1.0
        for other in range(6):
            if teams[1 - side, other].hp > 0:
                count += 1
                row.mean_duel += (duels[side, place, other] - row.mean_duel) / count
                worst = min(worst, duels[side, place, other])
                row.worst_duel = worst
        if rival.hp <= 0:
            continue
        ours, theirs = attacks[side, place, 0], attacks[1 - side, 0, place]
        row.first, row.duel = d.outspeeds(now, pokemon, rival), duels[side, place, 0]
        row.damage, row.ko, row.priority_ko = ours[0], ours[1], ours[2]
        row.threat, row.ko_risk, row.priority_risk = theirs[0], theirs[1], theirs[2]
        row.share, row.threat_share = min(ours[0] / rival.hp, 1), min(theirs[0] / pokemon.hp, 1)
        for i in range(r.CANDIDATES):
            if picks[0, i] > 0:
                dealt = d.damage(chart, now, moves[rival.moves[i]], rival, pokemon)
                row.aimed += picks[0, i] * min(dealt, 1.5)
        hp = pokemon.hp * 1.0
        if place > 0:
            hp -= row.entry + (0.0 if now.free_switch else row.aimed * d.can_move(rival))
        row.entry_risk = min(1 - hp / pokemon.hp, 1)
        first = max(row.first, ours[2])
        row.entry_duel = d.duel(hp, ours[0], rival.hp * 1.0, theirs[0], first)


@jit
def _describe_attack(
    chart: np.ndarray,
    now: Any,
    move: Any,
    gimmick: int,
    after: np.ndarray,
    foes: np.ndarray,
    foe_row: Any,
    row: Any,
) -> None:
    """Describe a move's damage. `after[0]`, a copy of the user, takes on the gimmick."""
    user, target, z_move = after[0], after[1], gimmick == r.Z_MOVE
    user.terastallized |= gimmick == r.TERA
    user.dynamaxed = 1.0 if gimmick == r.DYNAMAX else user.dynamaxed
    row.legal, row.gimmick, row.category[move.category] = 1, gimmick > 0, 1
    sure = z_move or user.dynamaxed > 0
    row.accuracy = 1.0 if sure else d.accuracy(now, move, user, target)
    priority = 0.0 if sure else d.priority(now, move, user)
    row.priority = max(-1.0, min(priority / 2, 1.0))
    if not target.present or target.hp <= 0:
        return
    row.first = d.outspeeds(now, user, target) * (1 - foe_row.priority_ko)
    if priority != 0:
        row.first = priority > 0
    if move.category != r.STATUS or move.aimed:
        factor = d.effectiveness(chart, now, move, user, target)
        row.immune, row.effectiveness = factor < 0.01, math.log2(max(factor, 0.125)) / 3
    dealt = d.damage(chart, now, move, user, target, z_move)
    row.slow = d.is_slow(now, move, user) + move.delayed
    row.damage, row.share = min(dealt, 1.5), min(dealt / target.hp, 1)
    row.ko = row.accuracy * d.ko_chance(dealt, move, target) * (1 - row.slow)
    row.ko_first, row.two_hits = row.ko * row.first, 2 * dealt >= target.hp
    count = 0
    for place in range(1, 6):
        if foes[place].hp > 0:
            count += 1
            share = min(d.damage(chart, now, move, user, foes[place], z_move) / foes[place].hp, 1)
            row.bench_damage += (share - row.bench_damage) / count


@jit
def _can_get(now: Any, status: int, target: Any) -> float:
    if target.status != r.HEALTHY or (
        (status == r.BURN and d.has_type(target, r.FIRE))
        or (status == r.PARALYSIS and d.has_type(target, r.ELECTRIC) and now.gen >= 6)
        or (status in (r.POISONED, r.TOXIC) and d.has_type(target, r.POISON))
        or (status in (r.POISONED, r.TOXIC) and d.has_type(target, r.STEEL))
    ):
        return 0.0
    covered = now.terrain == r.MISTY_TERRAIN or (
        now.terrain == r.ELECTRIC_TERRAIN and status == r.SLEEP
    )
    return (1 - target.blocks[status]) * (1 - covered * d.grounded(target))


@jit
def _lands(chart: np.ndarray, now: Any, move: Any, user: Any, target: Any) -> float:
    """Return the chance that a move's effects reach the target, accuracy aside."""
    chance = min(d.effectiveness(chart, now, move, user, target) * 8, 1.0)
    chance *= 1 - target.substitute * (1 - max(move.sound, user.infiltrator))
    if move.category != r.STATUS:
        return chance * (user.secondary < 1.15)  # Sheer Force trades effects for power.
    if (move.powder or move.volatile == _LEECH_SEED) and d.has_type(target, r.GRASS):
        return 0.0
    return chance * (1 - target.reflects) * (1 - user.prankster * d.has_type(target, r.DARK))


@jit
def _describe_effects(
    chart: np.ndarray,
    now: Any,
    move: Any,
    sides: np.ndarray,
    user: Any,
    target: Any,
    team: np.ndarray,
    row: Any,
) -> None:
    """Describe what else a move would achieve now, and apply it to the copies of both Pokémon."""
    if user.dynamaxed:  # A Max Move has none of its base move's effects.
        row.protect = row.fails = move.category == r.STATUS
        return
    own, foe, lands = sides[0], sides[1], _lands(chart, now, move, user, target)
    works = 1.0 - row.immune
    for which in range(5):
        change = move.own_boosts[which] * works * (1 - 2 * user.contrary)
        if move.rule == r.CURSE and d.has_type(user, r.GHOST):
            change = 0.0
        change = max(-6.0, min(user.boosts[which] + change, 6.0)) - user.boosts[which]
        user.boosts[which] += change
        row.own_boosts[(0, 1, 0, 2, 3)[which]] += max(-1.0, min(change / 2, 1.5))
        drop = move.foe_boosts[which] * lands * (1 - target.keeps_stats - 2 * target.contrary)
        target.boosts[which] = max(-6.0, min(target.boosts[which] + drop, 6.0))
        row.foe_drops -= drop * (1 - 2 * target.defiant) / 2
    for status in range(r.HEALTHY):
        chance = move.inflicts[status] * lands * _can_get(now, status, target)
        row.inflicts[min(status, r.SLEEP)] += chance * (1 - 2 * target.likes_status)
        if chance > 0.7:
            target.status, target.status_turns = status, 0
    row.flinch = move.flinch * lands * row.first * (row.damage > 0)

    heal = move.heal * 1.0
    if move.rule == r.SUN_HEAL and now.weather != r.CLEAR:
        heal = 2 / 3 if now.weather == r.SUN else 1 / 4
    dealt = min(row.damage, target.hp) * target.max_hp / user.max_hp
    if move.rule == r.SPLITS_HP:
        heal = (target.hp * target.max_hp / user.max_hp - user.hp) / 2
    if move.rule == r.REST and user.status == r.SLEEP:
        heal = 0.0
    row.heal = max(-1.0, min(heal + move.drain * dealt, 1 - user.hp))
    row.thorns = move.contact * target.thorns
    row.cost = move.cost + move.recoil * dealt * (1 - user.no_recoil) + row.thorns / 6
    if move.rule == r.REST and row.heal > 0:
        user.status, user.status_turns = r.SLEEP, 0

    if move.hazard >= 0 and foe.hazards[move.hazard] < 1:
        row.hazard = (foe.left - 1 / 3) * (1 - target.reflects * (move.category == r.STATUS))
    row.clears = move.clears * works * own.hazards.sum() * (own.left - 1 / 3)
    row.screen = move.screen >= 0 and own.screens[move.screen] == 0
    row.screen *= move.rule != r.NEEDS_SNOW or now.weather == r.SNOW
    row.field = move.trick_room * (1 - 2 * now.trick_room) + (
        0 <= move.weather != now.weather or 0 <= move.terrain != now.terrain
    )
    if move.volatile == _SUBSTITUTE:
        row.substitute = user.hp > move.cost and not user.substitute
    elif move.volatile >= 0 and foe.volatiles[move.volatile] == 0:
        if move.volatile in (_LEECH_SEED, _SALT_CURE, _TRAPPED):
            row.wears_down = lands
        elif move.volatile == _ENCORE:
            row.disrupts = lands * (0.25 * (target.last_move > 0) + 0.75 * foe.last_was_status)
        elif move.volatile != _YAWN:
            row.disrupts = lands * 0.5
    elif move.volatile == _YAWN:
        row.inflicts[r.SLEEP] = 0
    row.pivot = move.pivot * works * (own.left > 0.5)
    row.phaze = move.phaze * works * (foe.left > 0.5)
    row.haze = (move.haze + row.phaze) * (foe.boosts[:5].sum() - move.haze * own.boosts[:5].sum())
    row.protect = move.protect / 3**own.protections
    row.trick = move.trick * lands * (user.choice - target.choice)
    row.wish = move.wish * (1 - own.wish)
    row.revive = move.revive * (user.allies_fainted > 0)
    for place in range(6):
        row.cures += move.cures * (team[place].hp > 0 and team[place].status != r.HEALTHY) / 2
    row.self_ko, row.rampage, row.sucker = move.self_ko, move.rampage, move.sucker
    row.slow += move.recharge / 2

    achieved = row.damage + row.heal + row.hazard + row.clears + row.screen + row.field
    achieved += np.maximum(row.own_boosts, 0).sum() + np.abs(row.inflicts).sum() + row.foe_drops
    achieved += row.substitute + row.wears_down + row.disrupts + row.pivot + row.phaze + row.haze
    achieved += row.protect + row.trick + row.wish + row.revive + row.cures
    if move.asleep:
        achieved = (user.status == r.SLEEP) * 1.0
    row.fails = achieved <= 0.001 or move.cost >= user.hp or move.delayed * own.future_sight > 0


@jit
def _look_ahead(
    chart: np.ndarray,
    moves: np.ndarray,
    now: Any,
    move: Any,
    after: np.ndarray,
    foes: np.ndarray,
    picks: np.ndarray,
    row: Any,
) -> None:
    """Play out this turn against the opponent's best attack, then the duels that would follow."""
    user, target = after[0], after[1]
    if not target.present or target.hp <= 0:
        return
    theirs = d.best_attack(chart, moves, now, target, user, picks)
    if row.first < 0.5:  # It is struck before any of its move's effects.
        row.threat, row.ko_risk, _ = d.best_attack(chart, moves, now, foes[0], user, picks)
    else:
        row.threat, row.ko_risk, _ = theirs
    answers = d.can_move(foes[0]) * (1 - row.ko_first) * (1 - row.flinch) * (1 - row.protect)
    row.ko_risk *= answers
    acts = 1 - row.ko_risk * (1 - row.first)
    heal = row.heal if row.first >= 0.5 else max(row.heal, move.heal * (1 - user.dynamaxed))
    hp = user.hp - min(row.threat, user.hp + row.heal * row.first) * answers
    hp += acts * (heal - row.cost) - row.self_ko
    dealt = min(row.damage, target.hp) * row.accuracy * acts * (1 - min(row.slow, 1) / 2)
    user.hp, target.hp = max(0.0, min(hp, 1.0)), target.hp - dealt
    if row.ko * acts > 0.6:
        target.hp = 0
    if row.ko_risk > 0.6 and row.heal * row.first <= 0:
        user.hp = 0
    row.hp_after, row.foe_hp_after = user.hp, target.hp
    user.last_move, user.first_turn = 0, 0
    ours = d.best_attack(chart, moves, now, user, target, picks)
    row.duel = row.sweep = _duel(now, user, target, ours, theirs)
    count = 1
    for place in range(1, 6):
        foe = foes[place]
        if foe.hp > 0:
            count += 1
            ours = d.best_attack(chart, moves, now, user, foe, picks)
            theirs = d.best_attack(chart, moves, now, foe, user, picks)
            row.sweep += (_duel(now, user, foe, ours, theirs) - row.sweep) / count
