"""How each kind of shot flies and hits. Each kind's function says whether the shot lives on."""

import numpy as np

from sparring.games.evoman.rules import state
from sparring.games.evoman.rules.physics import (
    clipped,
    fully_out,
    hurt,
    inlined,
    knock_back,
    moved,
    overlaps,
    stepped,
)
from sparring.games.evoman.rules.state import (
    DT,
    FACTORS,
    HEAVY,
    HEIGHT,
    LIGHT,
    NORMAL,
    WIDTH,
    Fight,
    Shot,
)

TORNADO_REACH = np.array([100, 380, 440, 270, 220, 300])
TORNADO_HEIGHT = np.array([30, 70, 120, -40, 80, 130])
EMBER_STAND_OFF = np.array([50, 20, -10])
EMBER_ARC = np.array([0.55, 0.60, 0.65])
FLOOR = 410  # Where embers, bombs and boomerangs come to rest.


@inlined
def shots_turn(fight: Fight, old: int) -> None:
    """Play the turns of the enemy's `old` oldest shots; any others were made in this frame."""
    kept = 0
    for index in range(fight.shot_count):
        if index >= old or fly(fight, fight.shots[index]):
            if kept != index:
                fight.shots[kept] = fight.shots[index]
            kept += 1
    fight.shot_count = kept


@inlined
def pellets_turn(fight: Fight, old: int) -> None:
    """Play the turns of the player's `old` oldest shots."""
    kept = 0
    for index in range(fight.pellet_count):
        if index >= old or pellet(fight, fight.pellets[index]):
            if kept != index:
                fight.pellets[kept] = fight.pellets[index]
            kept += 1
    fight.pellet_count = kept


@inlined
def pellet(fight: Fight, shot: Shot) -> bool:
    if clipped(shot):
        return False
    shot.x = moved(fight, shot.x, 600.0 * shot.direction)
    if not overlaps(shot, fight.enemy.x, fight.enemy.y, WIDTH, HEIGHT):
        return True
    if not fight.immune:
        hurt(fight.enemy, 20 / fight.level)
        fight.immune = fight.number == state.HEATMAN
    return False


@inlined
def fly(fight: Fight, shot: Shot) -> bool:
    shot.age += 1
    if shot.kind == state.BULLET:
        return bullet(fight, shot)
    if shot.kind == state.TORNADO:
        return tornado(fight, shot)
    if shot.kind == state.SHIELD or shot.kind == state.LEAF:
        return leaf(fight, shot)
    if shot.kind == state.EMBER:
        return ember(fight, shot)
    if shot.kind == state.BLADE:
        return blade(fight, shot)
    if shot.kind == state.BOMB:
        return bomb(fight, shot)
    if shot.kind == state.BOOMERANG:
        return boomerang(fight, shot)
    return dart_or_bubble(fight, shot)


@inlined
def bullet(fight: Fight, shot: Shot) -> bool:
    if fully_out(shot):
        return False
    shot.x = across(fight, shot, 300.0 * shot.direction)
    return not strike(fight, shot, HEAVY, False)


@inlined
def tornado(fight: Fight, shot: Shot) -> bool:
    if fully_out(shot):
        return False
    if shot.age <= 12:
        if shot.direction * (shot.x - fight.enemy.x) <= TORNADO_REACH[shot.rank]:
            shot.x = across(fight, shot, 1400.0 * shot.direction)
        if shot.y >= fight.enemy.y - TORNADO_HEIGHT[shot.rank]:
            shot.y = down(fight, shot, -550.0)
    elif shot.age > 50:
        shot.x = across(fight, shot, 650.0 * shot.direction)
        knock_back(fight, 150.0 * shot.direction)
    strike(fight, shot, NORMAL, False)
    block_pellets(fight, shot)
    return True


@inlined
def leaf(fight: Fight, shot: Shot) -> bool:
    if fully_out(shot):
        return False
    if shot.kind == state.SHIELD:
        if shot.age >= 50:
            shot.x = across(fight, shot, 550.0 * shot.direction)
    elif shot.age >= 40:
        shot.y = down(fight, shot, 300.0)
        if shot.age % 10 == 9:
            shot.x = across(fight, shot, 1000.0 * shot.direction)
            shot.direction = -shot.direction
    strike(fight, shot, NORMAL, True)
    block_pellets(fight, shot)
    return True


@inlined
def ember(fight: Fight, shot: Shot) -> bool:
    left, right = fight.player.x, fight.player.x + WIDTH
    stand_off = EMBER_STAND_OFF[shot.rank]
    arc = abs(left - fight.enemy.x) * EMBER_ARC[shot.rank]
    if shot.direction < 0:
        if shot.x > left + stand_off:
            shot.x = across(fight, shot, -650.0)
        climbs = shot.x > left + arc
    else:
        if shot.x < right - stand_off:
            shot.x = across(fight, shot, 650.0)
        climbs = shot.x < right - arc - 10
    shot.y = min(down(fight, shot, -500.0 if climbs else 700.0), FLOOR)
    if shot.y == FLOOR:
        shot.phase += 1
    if shot.phase == 31 or clipped(shot):
        return False
    strike(fight, shot, LIGHT, True)
    return True


@inlined
def blade(fight: Fight, shot: Shot) -> bool:
    shot.x = across(fight, shot, 550.0 * shot.direction)
    if shot.y + shot.height < fight.player.y + HEIGHT:
        shot.y = down(fight, shot, 300.0)
    if fully_out(shot):
        return False
    strike(fight, shot, LIGHT, True)
    return True


@inlined
def bomb(fight: Fight, shot: Shot) -> bool:
    if shot.age == 71:
        return False
    shot.y = min(down(fight, shot, 500.0), FLOOR)
    strike(fight, shot, LIGHT, True)
    return True


@inlined
def dart_or_bubble(fight: Fight, shot: Shot) -> bool:
    if shot.kind == state.DART:
        shot.x = across(fight, shot, 500.0 * shot.direction)
    else:
        pace, rise = FACTORS[fight.enemy.shot_pace], FACTORS[fight.enemy.shot_rise]
        shot.x = stepped(fight, shot.x, shot.direction * 200 * DT * 0.5 * pace)
        shot.y = stepped(fight, shot.y, (-200 if shot.phase else 200) * DT * 0.4 * rise)
        if shot.y >= 460 or shot.y <= 350:
            shot.phase = 1 - shot.phase
    if fully_out(shot):
        return False
    strike(fight, shot, LIGHT, True)
    return True


@inlined
def boomerang(fight: Fight, shot: Shot) -> bool:
    if shot.age <= 30:
        shot.y = min(down(fight, shot, 500.0), FLOOR)
    else:
        shot.y = down(fight, shot, -700.0)
    offset = shot.x - fight.player.x
    if abs(offset) > 10 and abs(offset + shot.width - WIDTH) > 10:
        shot.x = across(fight, shot, -400.0 if offset > 0 else 400.0)
    if fully_out(shot):
        return False
    strike(fight, shot, LIGHT, False)
    return True


@inlined
def across(fight: Fight, shot: Shot, speed: float) -> int:
    return moved(fight, shot.x, speed * FACTORS[fight.enemy.shot_pace])


@inlined
def down(fight: Fight, shot: Shot, speed: float) -> int:
    return moved(fight, shot.y, speed * FACTORS[fight.enemy.shot_rise])


@inlined
def strike(fight: Fight, shot: Shot, damage: float, shoves: bool) -> bool:
    """Hurt the player if the shot overlaps it, and say whether it does."""
    if fight.solid_shots:
        block_pellets(fight, shot)
    if not overlaps(shot, fight.player.x, fight.player.y, WIDTH, HEIGHT):
        return False
    hurt(fight.player, fight.level * damage * FACTORS[fight.enemy.shot_damage])
    if shoves:
        knock_back(fight, 100.0 * shot.direction)
    return True


@inlined
def block_pellets(fight: Fight, shot: Shot) -> None:
    kept = 0
    for index in range(fight.pellet_count):
        other = fight.pellets[index]
        if not overlaps(shot, other.x, other.y, other.width, other.height):
            if kept != index:
                fight.pellets[kept] = other
            kept += 1
    fight.pellet_count = kept
