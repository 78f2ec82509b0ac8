"""One frame of a fight, in the two halves between which the player reads its sensors."""

import numpy as np

from sparring.games.evoman.rules import physics, state
from sparring.games.evoman.rules.enemies import draw_volley, enemy_turn
from sparring.games.evoman.rules.physics import collide, draw, fall, inlined, jump, stepped
from sparring.games.evoman.rules.shots import pellets_turn, shots_turn
from sparring.games.evoman.rules.state import (
    DT,
    HEIGHT,
    SENSED_SHOTS,
    SENSORS,
    SPIKES,
    WIDTH,
    Fight,
)
from sparring.support.compiled import jit

RANDOM_STARTS = np.array([enemy.random_starts for enemy in state.ENEMIES.values()])
NO_MOVES = np.int64(0)  # For a scripted enemy. Numba would compile anew for a literal 0.


@inlined
def randomise(fight: Fight, seed: int) -> None:
    """Make a new fight's random draws."""
    fight.seed = seed
    start = RANDOM_STARTS[fight.number - 1, draw(fight, 4)]
    if fight.start == state.RANDOM_START or (fight.start == state.ANY_START and draw(fight, 5)):
        fight.enemy.x = start
    draw_volley(fight)
    if fight.vary:
        vary(fight)


@inlined
def vary(fight: Fight) -> None:
    """Draw the enemy's physics and shots, and the side from which it begins."""
    player, enemy, most = fight.player, fight.enemy, int(fight.vary)
    enemy.pace, enemy.shot_pace = factor(fight, most), factor(fight, most)
    enemy.shot_rise, enemy.shot_damage = factor(fight, most), factor(fight, most)
    enemy.spring, enemy.weight = factor(fight, most // 2), factor(fight, most // 2)
    fight.contact_damage *= state.FACTORS[factor(fight, most)]
    fight.solid_shots = draw(fight, 2)
    if draw(fight, 2):
        enemy.misfires = draw(fight, 256)
    if draw(fight, 2):
        player.x, enemy.x = min(enemy.x, 620), player.x  # Further right is inside a wall.
        player.y, enemy.y = enemy.y, player.y
        player.facing, enemy.facing = -1, 1


@inlined
def factor(fight: Fight, most: int) -> int:
    """Draw an index into FACTORS."""
    return (draw(fight, 2 * most + 1) - most) % 256


# The halves are cached on their own, so whatever else calls them need not compile the rules again.
@jit(_nrt=False)
def enemy_half(fight: Fight, moves: int) -> None:
    """Begin a frame: the enemy's turn, then those of its shots."""
    fight.frame += 1
    old = fight.shot_count
    enemy_turn(fight, moves)
    shots_turn(fight, old)


@jit(_nrt=False)
def player_half(fight: Fight, buttons: int) -> None:
    """Finish a frame: the player's turn, unless it is frozen, then those of its shots."""
    old = fight.pellet_count
    if not fight.frozen:
        player_turn(fight, buttons)
    pellets_turn(fight, old)


@inlined
def knocked_out(fight: Fight) -> bool:
    return (fight.player.life == 0) | (fight.enemy.life == 0)


@inlined
def is_over(fight: Fight) -> bool:
    """Whether the frame just finished was the last."""
    return knocked_out(fight) | (fight.frame >= fight.frame_limit)


@inlined
def player_turn(fight: Fight, buttons: int) -> None:
    player = fight.player
    old_x, old_y = player.x, player.y
    in_water = fight.number == state.BUBBLEMAN
    drag = 0.5 if in_water else 1.0
    if buttons & state.RELEASE and not player.grounded:
        player.vy = 0.0
    if buttons & (state.LEFT | state.RIGHT):
        player.facing = -1 if buttons & state.LEFT else 1
        player.x = stepped(fight, player.x, player.facing * 200 * DT * drag)
    if buttons & state.JUMP and player.grounded:
        jump(player, 2000.0 if in_water else 900.0)
    fall(fight, player, drag)
    collide(fight, player, old_x, old_y, True)
    fight.just_fired = buttons & state.SHOOT != 0 and player.reload == 0
    if fight.just_fired:
        player.reload = 13
        x = player.x + WIDTH if player.facing > 0 else player.x
        if fight.pellet_count < state.MAX_PELLETS:
            pellet = fight.pellets[fight.pellet_count]
            physics.make_shot(pellet, state.PELLET, x, player.y + 29, player.facing, 0)
            fight.pellet_count += 1
    player.reload = max(player.reload - 1, 0)
    left, top, right, bottom = SPIKES
    if in_water and top - HEIGHT <= player.y <= bottom and left - WIDTH <= player.x <= right:
        player.life = 0.0


@inlined
def read_sensors(fight: Fight, sensors: np.ndarray) -> None:
    """Fill `sensors`, [20]: distances from the player's centre, and both facings."""
    player, enemy = fight.player, fight.enemy
    sensors[0] = player.x - enemy.x
    sensors[1] = player.y - enemy.y
    sensors[2] = player.facing
    sensors[3] = enemy.facing
    for index in range(4, SENSORS):
        sensors[index] = 0
    for index in range(min(fight.shot_count, SENSED_SHOTS)):
        shot = fight.shots[index]
        sensors[4 + 2 * index] = player.x - shot.x + (WIDTH - shot.width) * 0.5
        sensors[5 + 2 * index] = player.y - shot.y + (HEIGHT - shot.height) * 0.5


@jit(_nrt=False)
def begin(fights: np.ndarray, seed: int, sensors: np.ndarray) -> None:
    """Read the sensors of a lone new fight, then make its draws."""
    read_sensors(fights[0], sensors)
    randomise(fights[0], seed)


@jit(_nrt=False)
def play(
    fights: np.ndarray, buttons: int, volleys: np.ndarray, sensors: np.ndarray
) -> tuple[float, float, bool]:
    """Play a whole frame of a lone fight, and return both lives and whether it is over.

    `volleys` are the sizes of MetalMan's first volleys, in place of the edition's.
    """
    fight = fights[0]
    if fight.volleys < len(volleys):
        fight.volley = volleys[fight.volleys]
    enemy_half(fight, NO_MOVES)
    player_half(fight, buttons)
    read_sensors(fight, sensors)
    return fight.player.life, fight.enemy.life, is_over(fight)
