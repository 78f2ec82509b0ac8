"""What a fight consists of: one flat record, and the tables that set it up.

A whole fight is one NumPy record with no pointers. Compiled code passes it by reference at no
cost, a batch of fights is an array of them, and saving a fight is copying its bytes.
"""

from typing import Any, NamedTuple

import numpy as np

# Records of the dtypes below. Their fields are attributes in compiled code and in a `np.recarray`.
Fight = Any
Fighter = Any
Shot = Any

SCREEN_WIDTH, SCREEN_HEIGHT = 736, 512
WIDTH, HEIGHT = 43, 59  # Of both fighters.
DT = 0.033  # Seconds a frame.
SENSORS = 20
SENSED_SHOTS = 8

BUTTONS = ("left", "right", "jump", "shoot", "release")
LEFT, RIGHT, JUMP, SHOOT, RELEASE = 1, 2, 4, 8, 16  # The buttons as bits.
M1, M2, M3, M4, M5, M6 = 1, 2, 4, 8, 16, 32  # An enemy's moves as bits.

# Kinds of shot, with their (width, height).
PELLET, BULLET, TORNADO, SHIELD, LEAF, EMBER, BLADE, BOMB, DART, BUBBLE, BOOMERANG = range(11)
SHOT_KINDS = {
    "pellet": (13, 7),
    "bullet": (15, 7),
    "tornado": (23, 23),
    "shield leaf": (23, 23),
    "falling leaf": (23, 23),
    "ember": (13, 7),
    "blade": (23, 23),
    "bomb": (23, 40),
    "dart": (15, 7),
    "bubble": (23, 23),
    "boomerang": (15, 7),
}
SHOT_SIZES = np.array(list(SHOT_KINDS.values()), np.int32)
# A pellet crosses the screen in 40 frames and the gun fires every 13. The original has room for
# 8 enemy shots; we keep any beyond those in play, unsensed.
MAX_PELLETS, MAX_SHOTS = 4, 24

# Each arena's blocks as (left, top, right, bottom). The order matters when a fighter settles.
_WALLS = [(0, 2, 735, 30), (1, 30, 60, 480), (677, 32, 735, 482)]
ARENAS = {
    "steps": [
        (30, 385, 127, 420),
        (0, 2, 740, 29),
        (1, 30, 29, 383),
        (706, 31, 735, 288),
        (415, 353, 512, 388),
        (513, 320, 609, 386),
        (608, 289, 712, 355),
        (128, 352, 223, 420),
        (223, 320, 320, 382),
        (320, 289, 415, 385),
    ],
    "flat": [*_WALLS, (4, 419, 735, 514)],
    "ridges": [
        *_WALLS,
        (62, 418, 128, 445),
        (576, 416, 676, 443),
        (127, 384, 193, 418),
        (288, 386, 388, 413),
        (479, 386, 578, 419),
        (191, 354, 287, 391),
        (384, 354, 478, 389),
    ],
    "water": [(0, 2, 733, 10), (0, 2, 29, 480), (703, 3, 733, 482), (2, 481, 731, 509)],
}
BLOCKS = np.array([block for arena in ARENAS.values() for block in arena], np.int32)
SPIKES = (1, 12, 734, 158)  # In the water arena only.


class Enemy(NamedTuple):
    """The fixed facts about one of the eight enemies."""

    name: str
    arena: str
    player_start: tuple[int, int]
    start: tuple[int, int]
    frame_limit: int
    contact_damage: float  # At level 1.
    contact_shoves: bool
    moves: tuple[str, ...]
    random_starts: tuple[int, ...] = (640, 500, 400, 300)


LIGHT, NORMAL, HEAVY = 0.3, 1.0, 3.0  # What a hit costs at level 1.
FLASHMAN, AIRMAN, WOODMAN, HEATMAN, METALMAN, CRASHMAN, BUBBLEMAN, QUICKMAN = range(1, 9)

# fmt: off
ENEMIES = {
    FLASHMAN: Enemy("FlashMan", "steps", (50, 297), (640, 202), 1000, NORMAL, False,
                    ("walk", "freeze", "fire", "turn")),
    AIRMAN: Enemy("AirMan", "flat", (101, 321), (588, 324), 1000, NORMAL, False,
                  ("walk", "jump", "turn", "fire"), random_starts=(630, 610, 560, 530)),
    WOODMAN: Enemy("WoodMan", "flat", (101, 321), (588, 324), 1000, NORMAL, True,
                   ("walk", "jump", "turn", "fire")),
    HEATMAN: Enemy("HeatMan", "flat", (101, 321), (537, 324), 1500, LIGHT, True,
                   ("jump", "turn", "fire", "charge")),
    METALMAN: Enemy("MetalMan", "flat", (101, 321), (500, 324), 1000, LIGHT, True,
                    ("jump", "volley", "leap")),
    CRASHMAN: Enemy("CrashMan", "flat", (101, 321), (588, 324), 2200, LIGHT, True,
                    ("leap", "bomb", "turn")),
    BUBBLEMAN: Enemy("BubbleMan", "water", (59, 417), (635, 417), 1000, LIGHT, True,
                     ("dart", "idle", "bubbles", "swim", "jump", "turn")),
    QUICKMAN: Enemy("QuickMan", "ridges", (72, 291), (628, 308), 1000, LIGHT, False,
                    ("dash", "jump", "turn", "sprint", "restart", "throw")),
}
# fmt: on

STARTS = ("fixed", "random", "any")
FIXED_START, RANDOM_START, ANY_START = range(3)
STEPS_AN_OCTAVE = 32
# By a signed byte's unsigned value. Index 0 is exactly 1, which leaves the original's rules.
FACTORS = 2.0 ** (np.arange(256, dtype=np.uint8).view(np.int8) / STEPS_AN_OCTAVE)

# Runs store these records as bytes, so a new field takes the place of padding, and is 0 as a rule.
FIGHTER = np.dtype(
    [
        ("life", "f8"),
        ("vy", "f8"),
        ("x", "i4"),
        ("y", "i4"),
        ("facing", "i4"),  # +1 is right.
        ("reload", "i4"),  # Frames until the weapon is ready.
        ("grounded", "?"),
        # How this fight varies the enemy, each as an index into FACTORS.
        ("pace", "u1"),
        ("spring", "u1"),
        ("weight", "u1"),
        ("shot_pace", "u1"),
        ("shot_rise", "u1"),
        ("shot_damage", "u1"),
        ("misfires", "u1"),  # The ranks of shots that it leaves out, as bits.
    ],
    align=True,
)

SHOT = np.dtype(
    [
        ("x", "i4"),
        ("y", "i4"),
        ("age", "i4"),  # Turns taken.
        ("width", "i2"),
        ("height", "i2"),
        ("kind", "i1"),
        ("direction", "i1"),
        ("rank", "i1"),  # Its place among the shots made with it.
        ("phase", "i1"),  # An ember's turns on the floor; 1 while a bubble rises.
    ],
    align=True,
)

FIGHT = np.dtype(
    [
        ("player", FIGHTER),
        ("enemy", FIGHTER),
        # The rules of this fight.
        ("level", "f8"),
        ("rounding", "f8"),  # Added to a coordinate's size before its fraction is dropped.
        ("contact_damage", "f8"),
        ("number", "i4"),  # Which enemy, 1 to 8.
        ("frame_limit", "i4"),
        ("blocks", "i4"),  # Those of BLOCKS that make up the arena, as bits.
        ("contact_shoves", "?"),
        ("contact_hurts_enemy", "?"),
        ("controlled", "?"),
        ("random_volley", "?"),
        ("start", "u1"),  # An index into STARTS.
        ("vary", "u1"),  # The most steps by which a factor may lie from 1.
        ("solid_shots", "?"),  # Every shot of the enemy's stops the player's.
        # Its progress.
        ("frame", "i4"),
        ("clock", "i4"),  # The timer of the enemy's script.
        ("special_reload", "i4"),  # Of FlashMan's freeze and BubbleMan's bubbles.
        ("contacts", "i4"),  # FlashMan: frames of body contact so far.
        ("blaze", "i4"),  # HeatMan: counts down to and through his charge.
        ("belt", "i4"),  # MetalMan: the conveyor's direction.
        ("volley", "i4"),  # MetalMan: blades in the next volley.
        ("volleys", "i4"),  # MetalMan: volleys so far.
        ("just_fired", "?"),  # The player shot in its last turn.
        ("frozen", "?"),  # FlashMan has stopped time.
        ("immune", "?"),  # HeatMan takes nothing from shots.
        ("crossing", "?"),  # MetalMan is on his way to the other side.
        ("thrown", "?"),  # CrashMan or QuickMan has thrown since he last landed.
        ("draws", "i4"),  # Random numbers used so far.
        ("seed", "u8"),
        ("pellet_count", "i4"),
        ("shot_count", "i4"),
        ("pellets", SHOT, (MAX_PELLETS,)),  # The player's shots, oldest first.
        ("shots", SHOT, (MAX_SHOTS,)),  # The enemy's.
    ],
    align=True,
)
