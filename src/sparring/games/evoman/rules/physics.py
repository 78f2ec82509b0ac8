"""Moving, colliding and hurting: the parts of the rules that every fighter and shot shares.

Several steps land on or next to half a pixel, so the order of each product is part of the rules.
Nothing here may be compiled with `fastmath`.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from sparring.core.seeds import uniform
from sparring.games.evoman.rules.state import (
    BLOCKS,
    DT,
    FACTORS,
    FLASHMAN,
    HEIGHT,
    MAX_SHOTS,
    QUICKMAN,
    SCREEN_HEIGHT,
    SCREEN_WIDTH,
    SHOT_SIZES,
    WIDTH,
    Fight,
    Fighter,
    Shot,
)
from sparring.support.compiled import OPTIONS

# A function that is compiled into its callers. It gets no Python entry point, which takes time to
# compile, and no reference counting, which would cost more than the rules themselves.
inlined = register_jitable(_nrt=False, forceinline=True, **OPTIONS)


def _touched_along(axis: int, size: int) -> np.ndarray:
    """Tabulate, as bits, the blocks that a fighter overlaps at each coordinate on one axis."""
    places = np.arange(-size - 1, BLOCKS[:, axis + 2].max() + 2)[:, None]
    spans = (places + size >= BLOCKS[:, axis]) & (places <= BLOCKS[:, axis + 2])
    return (spans << np.arange(len(BLOCKS))).sum(axis=1).astype(np.int32)


_TOUCHED_AT_X, _TOUCHED_AT_Y = _touched_along(0, WIDTH), _touched_along(1, HEIGHT)


@inlined
def stepped(fight: Fight, coordinate: int, step: float) -> int:
    """Return the coordinate after a step, rounded or truncated according to the edition."""
    exact = coordinate + step
    return int(exact + math.copysign(fight.rounding, exact))


@inlined
def moved(fight: Fight, coordinate: int, speed: float) -> int:
    """Return the coordinate after one frame at `speed` pixels a second."""
    return stepped(fight, coordinate, speed * DT)


@inlined
def draw(fight: Fight, count: int) -> int:
    """Return the fight's next random number, below `count`."""
    fight.draws += 1
    return int(uniform(fight.seed, fight.draws) * count)


@inlined
def touched_blocks(fight: Fight, x: int, y: int) -> int:
    """Return, as bits, the blocks with which a fighter at (x, y) shares at least a corner."""
    column = min(np.uint64(x + WIDTH + 1), np.uint64(len(_TOUCHED_AT_X) - 1))
    row = min(np.uint64(y + HEIGHT + 1), np.uint64(len(_TOUCHED_AT_Y) - 1))
    return _TOUCHED_AT_X[column] & _TOUCHED_AT_Y[row] & fight.blocks


@inlined
def in_contact(fight: Fight) -> bool:
    player, enemy = fight.player, fight.enemy
    return (abs(player.x - enemy.x) < WIDTH) & (abs(player.y - enemy.y) < HEIGHT)


@inlined
def overlaps(shot: Shot, x: int, y: int, width: int, height: int) -> bool:
    across = (shot.x < x + width) & (shot.x + shot.width > x)
    return across & (shot.y < y + height) & (shot.y + shot.height > y)


@inlined
def fully_out(shot: Shot) -> bool:
    beside = (shot.x + shot.width < 1) | (shot.x > SCREEN_WIDTH)
    return beside | (shot.y + shot.height < 1) | (shot.y > SCREEN_HEIGHT)


@inlined
def clipped(shot: Shot) -> bool:
    beside = (shot.x + shot.width < 1) | (shot.x > SCREEN_WIDTH)
    return beside | (shot.y < 1) | (shot.y + shot.height > SCREEN_HEIGHT)


@inlined
def fall(fight: Fight, fighter: Fighter, drag: float) -> None:
    """Apply gravity. `drag` scales the step: 1 on land."""
    weight = FACTORS[fighter.weight]
    fighter.vy = min(fighter.vy + 100.0 * weight, 400.0 * weight)
    fighter.y = stepped(fight, fighter.y, fighter.vy * DT * drag)


@inlined
def jump(fighter: Fighter, strength: float) -> None:
    fighter.vy = -strength * FACTORS[fighter.spring]
    fighter.grounded = False


@inlined
def collide(fight: Fight, fighter: Fighter, old_x: int, old_y: int, is_player: bool) -> None:
    """Stop a fighter at each face of the terrain that it crossed since (old_x, old_y)."""
    # These three are not caught by the sides of a block that they were above.
    clears_edges = is_player or fight.number == FLASHMAN or fight.number == QUICKMAN
    climbs = not is_player and fight.number == FLASHMAN
    touched = touched_blocks(fight, fighter.x, fighter.y)
    fighter.grounded = False
    while touched:
        block: int = trailing_zeros(touched)  # type: ignore[call-arg]
        touched &= touched - 1
        left, top = BLOCKS[block, 0], BLOCKS[block, 1]
        right, bottom = BLOCKS[block, 2], BLOCKS[block, 3]
        was_above = old_y + HEIGHT <= top
        if was_above and fighter.y + HEIGHT > top:
            fighter.y = top - HEIGHT
            fighter.vy = 0.0
            fighter.grounded = True
        if old_y >= bottom and fighter.y < bottom:
            fighter.y = bottom
        if was_above and clears_edges:
            continue
        if old_x + WIDTH <= left and fighter.x + WIDTH > left:
            fighter.x = left - WIDTH
            if climbs and fighter.x < 600:
                fighter.vy = -600.0
        if old_x >= right and fighter.x < right:
            fighter.x = right
            if climbs and fighter.x > 29:
                fighter.vy = -600.0


@inlined
def knock_back(fight: Fight, speed: float) -> None:
    fight.player.x = min(max(moved(fight, fight.player.x, speed), 60), 620)


@inlined
def hurt(fighter: Fighter, damage: float) -> None:
    fighter.life = max(fighter.life - damage, 0.0)


@inlined
def make_shot(shot: Shot, kind: int, x: int, y: int, direction: int, rank: int) -> None:
    shot.kind = kind
    shot.width = SHOT_SIZES[kind, 0]
    shot.height = SHOT_SIZES[kind, 1]
    shot.x = x
    shot.y = y
    shot.direction = direction
    shot.rank = rank
    shot.age = 0
    shot.phase = 0


@inlined
def fire(fight: Fight, kind: int, right: int, down: int, rank: int) -> None:
    """Add an enemy shot, `right` and `down` from the enemy's corner."""
    if fight.shot_count < MAX_SHOTS and not fight.enemy.misfires >> rank & 1:
        enemy = fight.enemy
        shot = fight.shots[fight.shot_count]
        make_shot(shot, kind, enemy.x + right, enemy.y + down, enemy.facing, rank)
        fight.shot_count += 1
