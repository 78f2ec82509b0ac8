"""The eight enemies. Each has a script, which picks its moves, and a turn, which makes them.

A controlled enemy is given its moves instead. Moves are the bits M1 to M6, named in `ENEMIES`.
"""

import numpy as np

from sparring.games.evoman.rules import state
from sparring.games.evoman.rules.physics import (
    collide,
    draw,
    fall,
    fire,
    hurt,
    in_contact,
    inlined,
    jump,
    knock_back,
    moved,
    stepped,
    touched_blocks,
)
from sparring.games.evoman.rules.state import DT, FACTORS, M1, M2, M3, M4, M5, M6, WIDTH, Fight

BULLET_OFFSETS = np.array([(0, 20, 20, 45, 36, 125, 108, 35), (10, 12, 16, 22, 30, 20, 34, 31)])
SHIELD_OFFSETS = np.array([(-25, 50, 7, 7), (-24, 50, 1, 1), (10, 10, -20, 45)])  # Left, right; y.


@inlined
def enemy_turn(fight: Fight, moves: int) -> None:
    """Play the enemy's turn. `moves` counts only if the enemy is controlled."""
    enemy = fight.enemy
    if not fight.controlled:
        moves = script(fight)
    fight.clock += 1
    if fight.number == state.FLASHMAN:
        flashman(fight, moves)
    elif fight.number == state.AIRMAN:
        airman(fight, moves)
    elif fight.number == state.WOODMAN:
        woodman(fight, moves)
    elif fight.number == state.HEATMAN:
        heatman(fight, moves)
    elif fight.number == state.METALMAN:
        metalman(fight, moves)
    elif fight.number == state.CRASHMAN:
        crashman(fight, moves)
    elif fight.number == state.BUBBLEMAN:
        bubbleman(fight, moves)
    else:
        quickman(fight, moves)
    enemy.reload = max(enemy.reload - 1, 0)
    fight.special_reload = max(fight.special_reload - 1, 0)
    if fight.special_reload <= 151:
        fight.frozen = False


@inlined
def script(fight: Fight) -> int:
    """Return the moves that the enemy's script makes in this frame."""
    enemy, t = fight.enemy, fight.clock
    apart = abs(fight.player.x - enemy.x)
    if fight.number == state.FLASHMAN:
        t = t % 260 + 1
        return M1 | M2 * (200 <= t < 260) | M3 * (t == 220) | M4
    if fight.number == state.AIRMAN:
        walk = M1 * (210 <= t <= 250 or 260 <= t <= 300) | M2 * (t == 210 or t == 260)
        return walk | M3 * (t > 300) | M4 * (t == 40 or t == 110 or t == 180)
    if fight.number == state.WOODMAN:
        return M1 * (120 <= t <= 140) | M2 * (t == 130) | M3 * (t > 140) | M4 * (t == 30)
    if fight.number == state.HEATMAN:
        return M1 * (t == 2) | M2 * (t > 50) | M3 * (t == 3) | M4 * (1 <= fight.blaze <= 40)
    if fight.number == state.METALMAN:
        leap = M3 * (1 <= apart - WIDTH <= 50)
        return leap | (M1 * (95 <= t <= 110) if enemy.grounded else M2)
    if fight.number == state.CRASHMAN:
        return M1 * (t == 105) | M2 * (apart <= 1 or enemy.vy > 200)
    if fight.number == state.BUBBLEMAN:
        shoot = M1 * (4 <= t <= 20 and t % 4 == 0) | M3 * (t == 5)
        return shoot | M4 * (50 <= t < 80) | M5 * (t == 50) | M6 * (t == 100)
    dash = M1 * (1 <= t <= 9 or 20 <= t <= 29) | M2 * (t == 1 or t == 20) | M3 * (t == 9 or t == 29)
    return dash | M4 * (40 <= t <= 49) | M5 * (t == 50) | M6 * (apart <= 200)


@inlined
def flashman(fight: Fight, moves: int) -> None:
    """Chases the player, then stops time and fires."""
    enemy = fight.enemy
    old_x, old_y = enemy.x, enemy.y
    if not fight.frozen:
        if moves & M1:
            walk(fight, 100.0)
            if moves & M4:
                turn(fight)
        if contact(fight):
            fight.contacts += 1
            if fight.contacts % 16 == 0:
                jump(enemy, 600.0)
        fall(fight, enemy, 1.0)
        collide(fight, enemy, old_x, old_y, False)
    if moves & M2 and may_use(fight, fight.special_reload):
        fight.frozen = True
        fight.special_reload = 182
    if moves & M3 and may_use(fight, enemy.reload):
        enemy.reload = 182
        for rank in range(8):
            right = BULLET_OFFSETS[0, rank] if enemy.facing > 0 else 46 - BULLET_OFFSETS[0, rank]
            fire(fight, state.BULLET, right, BULLET_OFFSETS[1, rank], rank)


@inlined
def airman(fight: Fight, moves: int) -> None:
    """Sends out tornadoes, whose wind pushes the player away."""
    enemy = fight.enemy
    old_x, old_y = enemy.x, enemy.y
    if moves & M1 and (enemy.grounded or not fight.controlled):
        walk(fight, 200.0)
        if moves & M2:
            jump(enemy, 900.0)
    if moves & M3:
        enemy.facing = -enemy.facing
        fight.clock = 0
    land(fight, old_x, old_y)
    if moves & M4 and may_use(fight, enemy.reload):
        enemy.reload = 91
        for rank in range(6):
            fire(fight, state.TORNADO, 10, 59, rank)


@inlined
def woodman(fight: Fight, moves: int) -> None:
    """Throws a shield of leaves, while others fall from above."""
    enemy = fight.enemy
    old_x, old_y = enemy.x, enemy.y
    if moves & M1:
        walk(fight, 180.0)
        if moves & M2 and enemy.grounded:
            jump(enemy, 700.0)
    if moves & M3:
        turn(fight)
        fight.clock = 20
    land(fight, old_x, old_y)
    if moves & M4 and may_use(fight, enemy.reload):
        enemy.reload = 91
        side = 1 if enemy.facing > 0 else 0
        for rank in range(4):
            fire(fight, state.SHIELD, SHIELD_OFFSETS[side, rank], SHIELD_OFFSETS[2, rank], rank)
        for rank in range(4):
            before = fight.shot_count
            fire(fight, state.LEAF, 100 + 150 * rank - enemy.x, 100 - enemy.y, rank)
            if fight.shot_count > before:
                fight.shots[before].direction = 1


@inlined
def heatman(fight: Fight, moves: int) -> None:
    """Lobs embers, and answers fire with a charge during which he cannot be hurt."""
    enemy = fight.enemy
    old_x, old_y = enemy.x, enemy.y
    if fight.blaze > 0:
        fight.blaze -= 1
    elif fight.just_fired:
        fight.blaze = 100
    if moves & M4:
        walk(fight, 600.0)
        if fight.blaze == 1:
            enemy.facing = -enemy.facing
        if in_contact(fight):
            fight.blaze = 0
    elif fight.blaze == 0:
        if moves & M1 and enemy.grounded:
            jump(enemy, 900.0)
        fight.immune = False
    if moves & M2:
        turn(fight)
        fight.clock = 1
    land(fight, old_x, old_y)
    if moves & M3 and may_use(fight, enemy.reload):
        enemy.reload = 152
        if fight.blaze == 0:
            for rank in range(3):
                fire(fight, state.EMBER, 0, 0, rank)
        else:
            fight.clock -= 1


@inlined
def metalman(fight: Fight, moves: int) -> None:
    """Throws blades from the air, above a conveyor belt, and leaps away from the player."""
    enemy = fight.enemy
    old_x, old_y = enemy.x, enemy.y
    run_belt(fight)
    if moves & M3 and enemy.grounded:
        jump(enemy, 900.0)
        fight.crossing = True
    if fight.crossing:
        walk(fight, 900.0)
        fight.crossing = not rebound(fight, 200, 500)
    if (moves & M1 or fight.just_fired) and enemy.grounded:
        jump(enemy, 900.0)
    if moves & M2 and enemy.reload == 0:
        enemy.reload = 91
        fight.clock = 0
        for rank in range(fight.volley):
            fire(fight, state.BLADE, 30 * rank * enemy.facing, 20 * rank * enemy.facing, rank)
        fight.volleys += 1
        draw_volley(fight)
    if fight.just_fired:
        fire(fight, state.BLADE, 0, 0, 0)
    land(fight, old_x, old_y)


@inlined
def draw_volley(fight: Fight) -> None:
    fight.volley = 1 + draw(fight, 3) if fight.random_volley else 2


@inlined
def run_belt(fight: Fight) -> None:
    """Carry the player once for every block that it touches, walls included."""
    player = fight.player
    touched = touched_blocks(fight, player.x, player.y)
    while touched:
        touched &= touched - 1
        carried = moved(fight, player.x, 100.0 * fight.belt)
        player.x = 61 if carried < 60 else min(carried, 622)
        if fight.frame % 120 == 0:
            fight.belt = -fight.belt


@inlined
def crashman(fight: Fight, moves: int) -> None:
    """Runs to and fro, leaps at a player who fires, and drops bombs."""
    player, enemy = fight.player, fight.enemy
    old_x, old_y = enemy.x, enemy.y
    rebound(fight, 60, 637)
    strength = 1500 * (abs(player.x - enemy.x) / 490 + 0.1)
    walk(fight, strength if enemy.vy < 0 else 180.0)
    if (moves & M1 or fight.just_fired) and enemy.grounded:
        if not fight.controlled and abs(player.x - enemy.x) >= WIDTH:
            enemy.facing = -1 if player.x < enemy.x else 1
        fight.clock = 0
        jump(enemy, strength)
    if moves & M3:
        enemy.facing = -enemy.facing
    if moves & M2 and may_use(fight, enemy.reload) and not (enemy.grounded or fight.thrown):
        enemy.reload = 91
        fight.thrown = True
        fire(fight, state.BOMB, 0, 0, 0)
    land(fight, old_x, old_y)


@inlined
def bubbleman(fight: Fight, moves: int) -> None:
    """Swims at the player under a ceiling of spikes, with darts and bouncing bubbles."""
    enemy = fight.enemy
    old_x, old_y = enemy.x, enemy.y
    pace = (abs(fight.player.x - enemy.x) / 490 + 0.3) * FACTORS[enemy.pace]
    if moves & M1 and may_use(fight, enemy.reload):
        enemy.reload = 91
        fire(fight, state.DART, 0, 0, 0)
    if moves & M3 and may_use(fight, fight.special_reload):
        bubbles = 0
        for index in range(fight.shot_count):
            bubbles += fight.shots[index].kind == state.BUBBLE
        if bubbles == 0:
            fight.special_reload = 91
            fire(fight, state.BUBBLE, 0, 0, 0)
            fire(fight, state.BUBBLE, 30 * enemy.facing, -30, 1)
    if moves & M4:
        enemy.x = stepped(fight, enemy.x, enemy.facing * 600 * pace * DT * 0.7)
    if moves & M5 and enemy.grounded:
        jump(enemy, 1500.0)
    if moves & M6:
        turn(fight)
        fight.clock = 0
    fall(fight, enemy, 0.4)
    if contact(fight):
        enemy.x = min(max(enemy.x, 70), 610)
    collide(fight, enemy, old_x, old_y, False)


@inlined
def quickman(fight: Fight, moves: int) -> None:
    """Dashes about and throws boomerangs that home in."""
    enemy = fight.enemy
    old_x, old_y = enemy.x, enemy.y
    if moves & M1:
        walk(fight, 730.0)
        if moves & M2 and enemy.grounded:
            jump(enemy, 900.0)
        if moves & M3:
            turn(fight)
    elif moves & M4:
        walk(fight, 900.0)
    elif moves & M5:
        fight.clock = 0
    if moves & M6 and enemy.reload == 0 and not (enemy.grounded or fight.thrown):
        enemy.reload = 152
        fight.thrown = True
        for rank in range(3):
            fire(fight, state.BOOMERANG, 60 * rank, 0, rank)
    land(fight, old_x, old_y)


@inlined
def may_use(fight: Fight, reload: int) -> bool:
    """Most scripts fire whether or not the weapon is ready; a controller has to wait."""
    return reload == 0 or not fight.controlled


@inlined
def walk(fight: Fight, speed: float) -> None:
    enemy = fight.enemy
    enemy.x = moved(fight, enemy.x, speed * enemy.facing * FACTORS[enemy.pace])


@inlined
def turn(fight: Fight) -> None:
    """A script turns the enemy towards the player; a controller turns him round."""
    player, enemy = fight.player, fight.enemy
    if fight.controlled:
        enemy.facing = -enemy.facing
    elif abs(player.x - enemy.x) > WIDTH:
        enemy.facing = -1 if player.x < enemy.x else 1


@inlined
def rebound(fight: Fight, low: int, high: int) -> bool:
    """Turn the enemy round at a bound that he has passed, and say whether he had."""
    enemy = fight.enemy
    if low <= enemy.x <= high:
        return False
    enemy.x = low if enemy.x < low else high
    enemy.facing = -enemy.facing
    return True


@inlined
def contact(fight: Fight) -> bool:
    """Apply the damage of body contact, and return whether there is contact."""
    if not in_contact(fight):
        return False
    victim = fight.enemy if fight.contact_hurts_enemy else fight.player
    hurt(victim, fight.level * fight.contact_damage)
    if fight.contact_shoves:
        knock_back(fight, 50.0 * fight.enemy.facing)
    return True


@inlined
def land(fight: Fight, old_x: int, old_y: int) -> None:
    """End a move as most enemies do: contact, gravity, terrain."""
    contact(fight)
    fall(fight, fight.enemy, 1.0)
    collide(fight, fight.enemy, old_x, old_y, False)
    if fight.enemy.grounded:
        fight.thrown = False
