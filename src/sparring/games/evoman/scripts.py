"""A fight in which controllers written in Python, as the course's are, act in every frame.

A small controller takes ten microseconds, so all else in a frame is one compiled call.
"""

from typing import Any

import numpy as np

from sparring.games.evoman.rules import frame
from sparring.games.evoman.rules.state import BUTTONS, ENEMIES, SENSORS
from sparring.support.compiled import jit
from sparring.support.errors import InputError

_PLAYER, _ENEMY, _OVER, _BEGIN = range(4)


def fight_out(
    fights: np.ndarray,
    seed: np.uint64,
    player: Any,
    solution: Any,
    enemy: Any = None,
    enemy_solution: Any = None,
) -> None:
    """Play the one new fight in `fights`. Each controller is given its solution to act by."""
    controls = [_control_of(player)]
    if fights["controlled"][0]:
        controls.append(_control_of(enemy))
    if hasattr(player, "set"):
        player.set(solution, SENSORS)
    moves = ENEMIES[int(fights["number"][0])].moves
    frame.begin(fights, seed, np.empty(SENSORS, np.float32))
    turn, bits, empty, control = _BEGIN, 0, np.empty, controls[0]
    while (turn := _play_on(fights, turn, bits, sensors := empty(SENSORS))) != _OVER:
        if turn == _ENEMY:
            bits = _bits(controls[1](sensors, enemy_solution), moves)
            continue
        answer = control(sensors, solution)
        try:  # The usual answer, without a loop.
            left, right, jump, shoot, release = answer
            bits = 1 if left == 1 else 0
            bits += (2 if right == 1 else 0) + (4 if jump == 1 else 0)
            bits += (8 if shoot == 1 else 0) + (16 if release == 1 else 0)
        except (TypeError, ValueError):
            bits = _bits(answer, BUTTONS)


def _control_of(controller: Any) -> Any:
    if isinstance(controller, type) or not callable(getattr(controller, "control", None)):
        raise InputError(
            f"The controller is {repr(controller)[:60]}. Give an object, not a class, with a "
            f"method control(sensors, solution)."
        )
    return controller.control


def _bits(answer: Any, names: tuple[str, ...]) -> int:
    try:
        return sum(1 << bit for bit in range(len(names)) if answer[bit] == 1)
    except (TypeError, ValueError, LookupError):
        raise InputError(
            f"A controller returned {repr(answer)[:80]}. Return at least {len(names)} values, "
            f"each 1 to press it: {', '.join(names)}."
        ) from None


@jit(_nrt=False)
def _play_on(fights: np.ndarray, turn: int, bits: int, sensors: np.ndarray) -> int:
    """Take the answer of the side whose `turn` it was, and return whose is next."""
    fight = fights[0]
    while True:
        if turn == _PLAYER:
            frame.player_half(fight, bits)
            if frame.is_over(fight):
                return _OVER
        if fight.controlled and turn != _ENEMY:
            frame.read_sensors(fight, sensors)
            return _ENEMY
        frame.enemy_half(fight, bits)  # A scripted enemy ignores them.
        if not fight.frozen:
            frame.read_sensors(fight, sensors)
            return _PLAYER
        turn = _PLAYER
