"""What each seat sees and does: the default view, for networks, and the course's raw one."""

import math

import numpy as np

from sparring.core.game import DEFAULT_VIEW, Space
from sparring.games.evoman.rules.physics import inlined
from sparring.games.evoman.rules.state import BUTTONS, JUMP, LEFT, RELEASE, RIGHT, SENSORS, SHOOT
from sparring.support.compiled import jit

PLAYER, ENEMY = 0, 1
COURSE_VIEW = "course"
VIEWS = (DEFAULT_VIEW, COURSE_VIEW)
HOLD_FRAMES = np.array([3, 1])  # How long an action lasts in each view.
MOST_MOVES = 6

# Left beats right, and jump and release never act in the same frame, so 18 of 32 are enough.
COMBINATIONS = np.array(
    [
        walk | leap | shoot
        for shoot in (0, SHOOT)
        for leap in (0, JUMP, RELEASE)
        for walk in (0, LEFT, RIGHT)
    ]
)
MOVE_COMBINATIONS = np.arange(2**MOST_MOVES)  # An enemy's choice is its moves' bits.

# Square roots keep a near miss distinct from a hit, while far things stay within about 1.5.
_IS_FACING = np.isin(np.arange(SENSORS), (2, 3))
SCALES = np.where(_IS_FACING, [[1.0], [math.sqrt(0.5)]], [[1 / 16], [1 / 8]]).astype("f4").ravel()


def combination_name(bits: int, names: tuple[str, ...]) -> str:
    return "+".join(name for bit, name in enumerate(names) if bits >> bit & 1) or "wait"


def _default_space(features: str, names: tuple[str, ...], combinations: np.ndarray) -> Space:
    return Space(
        features,
        shape=(2 * SENSORS + len(names),),
        actions=(len(combinations),),
        action_names=tuple(combination_name(bits, names) for bits in combinations.tolist()),
    )


SPACES = {
    (PLAYER, DEFAULT_VIEW): _default_space("evoman/1", BUTTONS, COMBINATIONS),
    (ENEMY, DEFAULT_VIEW): _default_space(
        "evoman-enemy/1", tuple(f"m{move + 1}" for move in range(MOST_MOVES)), MOVE_COMBINATIONS
    ),
    (PLAYER, COURSE_VIEW): Space("evoman-course/1", (SENSORS,), (2,) * len(BUTTONS)),
    (ENEMY, COURSE_VIEW): Space("evoman-course-enemy/1", (SENSORS,), (2,) * MOST_MOVES),
}


@inlined
def write_features(sensors: np.ndarray, before: np.ndarray, bits: int, out: np.ndarray) -> None:
    """Fill `out` with the sensors, their changes since `before`, and the last action, unscaled."""
    for i in range(SENSORS):
        out[i], out[SENSORS + i] = sensors[i], sensors[i] - before[i]
    for bit in range(len(out) - 2 * SENSORS):
        out[2 * SENSORS + bit] = bits >> bit & 1


@jit
def scale_features(features: np.ndarray, scales: np.ndarray) -> None:
    """Take signed square roots, in one long loop that is vectorised, and scale them."""
    flat = features.reshape(features.size)
    for i in range(len(flat)):
        flat[i] = math.copysign(math.sqrt(abs(flat[i])), flat[i])
    for row in range(len(features)):
        for i in range(len(scales)):
            features[row, i] *= scales[i]
