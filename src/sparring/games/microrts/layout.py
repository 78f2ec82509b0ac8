"""The observation and the action. `java/View.java` fills in all but the strategy."""

import math

from sparring.core.game import Space
from sparring.games.strategy import Vocabulary

TYPES = ("resource", "base", "barracks", "worker", "light", "heavy", "ranged")  # By engine number.
KINDS = ("wait", "move", "harvest", "return", "attack", *(f"build {name}" for name in TYPES[1:]))
WAIT, MOVE, HARVEST, RETURN, ATTACK = range(5)
DELAYS = (1, 2, 4, 10)
STEPS = ("up", "right", "down", "left")
UNITS = 12  # The asked unit's targets, and then its nearest neighbours.
VOCABULARY = Vocabulary(TYPES[1:], ahead=3)

_BLOCKS = (
    ("state", (99,)),
    ("units", (UNITS, 36)),
    ("steps", (len(STEPS), 40)),
    ("map", (8, 7, 7)),
    ("strategy", (VOCABULARY.size,)),
)
SPACE = Space(
    features="microrts/1",
    shape=(sum(math.prod(shape) for _, shape in _BLOCKS),),
    actions=(len(KINDS), len(DELAYS), len(STEPS), UNITS),
    blocks=_BLOCKS,
    action_names=(
        *KINDS,
        *(f"delay {delay}" for delay in DELAYS),
        *STEPS,
        *(f"unit {row + 1}" for row in range(UNITS)),
    ),
    arguments=((1,), (2,), (), (), (3,), *[(2,)] * len(TYPES[1:])),
    pointers=("", "", "steps", "units"),
)
