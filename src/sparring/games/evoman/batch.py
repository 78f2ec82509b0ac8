"""The compiled half of a table: one call for each of start, observe, act and advance."""

import math
from typing import Any

import numpy as np

from sparring.core.game import OVER, RUNNING, TIME_LIMIT
from sparring.games.evoman.rules.frame import (
    enemy_half,
    is_over,
    knocked_out,
    player_half,
    randomise,
    read_sensors,
)
from sparring.games.evoman.rules.physics import inlined
from sparring.games.evoman.rules.state import FIGHT, MAX_SHOTS, SENSED_SHOTS, SENSORS, SHOT, Fight
from sparring.games.evoman.views import ENEMY, HOLD_FRAMES, PLAYER, write_features
from sparring.support.compiled import jit
from sparring.support.memory import prefetch_row

STATS = ("player_life", "enemy_life", "frames", "gain", "fitness", "double_knockout")
NOBODY = -1

SEAT = np.dtype(
    [
        ("bits", "i8"),  # The buttons or moves last chosen.
        ("hold", "i4"),  # The frames that a choice lasts in this seat's view.
        ("held", "i4"),  # The frames that this one still lasts.
        ("asked", "?"),  # Whether it has had a decision yet.
        ("sensors", "f4", (SENSORS,)),  # At the present decision.
        ("before", "f4", (SENSORS,)),  # At the one before.
    ],
    align=True,
)
MATCH = np.dtype(
    [
        ("seats", SEAT, (2,)),
        ("paid", "f8"),  # The player's rewards so far.
        ("mid_frame", "?"),  # The enemy has had its half of the frame, and the player has not.
        ("fight", FIGHT),
    ],
    align=True,
)
Match = Any  # A record of that dtype.
_IN_USE = MATCH.itemsize - (MAX_SHOTS - SENSED_SHOTS) * SHOT.itemsize  # Bytes, as a rule.
_SEAT_BYTES = SEAT.itemsize


@jit(_nrt=False)
def start(
    matches: np.ndarray,
    openings: np.ndarray,
    slots: np.ndarray,
    deals: np.ndarray,
    seeds: np.ndarray,
    views: np.ndarray,
) -> None:
    """Begin matches from `openings`, one for each enemy, which the deals take in turn."""
    for row in range(len(slots)):
        matches[slots[row]] = openings[deals[row] % len(openings)]
        match = matches[slots[row]]
        randomise(match.fight, seeds[row])
        for seat in range(views.shape[1]):
            match.seats[seat].hold = HOLD_FRAMES[views[row, seat]]


@jit(_nrt=False)
def observe(matches: np.ndarray, seat: int, slots: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the seat's features in the default view, still to be scaled."""
    for row in range(len(slots)):
        prefetch_row(matches, slots[row] + 6, _SEAT_BYTES)
        own = matches[slots[row]].seats[seat]
        write_features(own.sensors, own.before, own.bits, out[row])


@jit(_nrt=False)
def act(
    matches: np.ndarray, seat: int, slots: np.ndarray, actions: np.ndarray, meanings: np.ndarray
) -> None:
    """Store actions as bits. `meanings` maps a choice to its bits, and part i is shifted by i."""
    for row in range(len(slots)):
        own = matches[slots[row]].seats[seat]
        own.held = own.hold
        own.bits = 0
        for part in range(actions.shape[1]):
            own.bits |= meanings[actions[row, part]] << part


@jit(_nrt=False, nogil=True)
def advance(
    matches: np.ndarray,
    player_weight: float,
    enemy_weight: float,
    win_reward: float,
    status: np.ndarray,
    waiting: np.ndarray,
    returns: np.ndarray,
    outcomes: np.ndarray,
    stats: np.ndarray,
) -> None:
    """Play each match in which no seat is waiting, to its next decision or its end."""
    seats = waiting.shape[1]
    for slot in range(len(matches)):
        if status[slot] != RUNNING or waiting[slot, 0] or waiting[slot, seats - 1]:
            continue
        prefetch_row(matches, slot + 2, _IN_USE)
        match = matches[slot]
        fight = match.fight
        next_seat = run(match)
        earned = enemy_weight * (100 - fight.enemy.life) - player_weight * (100 - fight.player.life)
        for seat in range(seats):
            returns[slot, seat] += earned - match.paid if seat == PLAYER else match.paid - earned
            if seat == next_seat or next_seat == NOBODY:
                sense(match, seat)
        match.paid = earned
        if next_seat == NOBODY:
            status[slot] = finish(fight, outcomes[slot], stats[slot])
            if outcomes[slot, PLAYER] > 0:
                for seat in range(seats):
                    returns[slot, seat] += win_reward if seat == PLAYER else -win_reward
        else:
            waiting[slot, next_seat] = True


@jit(inline="always")  # With `@inlined`, both halves of a frame would be optimised twice.
def run(match: Match) -> int:
    """Play until a seat's action has run out, and return that seat, or NOBODY at the end."""
    fight, player, enemy = match.fight, match.seats[PLAYER], match.seats[ENEMY]
    while True:
        if not match.mid_frame:
            if fight.controlled:
                if enemy.held == 0:
                    return ENEMY
                enemy.held -= 1
            enemy_half(fight, enemy.bits)
            match.mid_frame = True
        if fight.frozen:
            player.held = 0  # So that it chooses afresh when time goes on.
        elif player.held == 0:
            return PLAYER
        else:
            player.held -= 1
        player_half(fight, player.bits)
        match.mid_frame = False
        if is_over(fight):
            return NOBODY


@inlined
def sense(match: Match, seat: int) -> None:
    own = match.seats[seat]
    if not own.asked:  # Nothing has changed at a first decision.
        own.asked = True
        read_sensors(match.fight, own.sensors)
    for i in range(SENSORS):
        own.before[i] = own.sensors[i]
    read_sensors(match.fight, own.sensors)


@inlined
def finish(fight: Fight, outcomes: np.ndarray, stats: np.ndarray) -> int:
    """Fill in a finished fight's outcomes and `STATS`, and return its status."""
    player_life, enemy_life = fight.player.life, fight.enemy.life
    outcome = 1 if enemy_life == 0 else -1 if player_life == 0 else 0
    for seat in range(len(outcomes)):
        outcomes[seat] = outcome if seat == PLAYER else -outcome
    stats[0] = player_life
    stats[1] = enemy_life
    stats[2] = fight.frame
    stats[3] = player_life - enemy_life
    stats[4] = 0.9 * (100 - enemy_life) + 0.1 * player_life - math.log(fight.frame)
    stats[5] = player_life == 0 and enemy_life == 0
    return OVER if knocked_out(fight) else TIME_LIMIT
