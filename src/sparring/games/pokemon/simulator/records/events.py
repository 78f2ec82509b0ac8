"""What both sides are told. The rules report these, and so does the reader of Showdown's protocol.

An event is (kind, side, first, second); each comment gives the last two.
"""

from sparring.games.pokemon.simulator.dex.names import constants

E = constants(
    (
        "",
        "turn",
        "upkeep",
        "switch",  # species, level + 128 * gender
        "enters_with",  # HP in percent, status
        "unmask",  # as for a switch, when an Illusion breaks
        "hp",  # percent, cause
        "faint",
        "revive",  # base species, percent
        "status",  # status or none, whether by Rest
        "cure_bench",  # base species
        "move",  # move, how it was used
        "cant",  # whether asleep
        "super_effective",
        "stage",  # stat, change
        "clear_stages",  # whether only the lowered ones
        "start",  # volatile, detail
        "end",  # volatile
        "substitute_hit",
        "types",  # both
        "forme",  # species, whether it lasts
        "transform",
        "tera",  # type
        "ability",  # ability
        "trace",  # ability
        "item",  # item, as held
        "item_lost",  # item
        "item_taken",  # item, whether the other side is left with none
        "leppa",  # move
        "condition",  # side condition, whether it starts
        "court_change",
        "future_sight",
        "healing_wish",  # as it is granted
        "weather",  # weather or none
        "terrain",  # terrain or none
        "trick_room",  # whether it starts
    )
)
# The causes of a change of HP.
DIRECT, HAZARD, INDIRECT = range(3)
# The volatile conditions that are announced, under the protocol's names.
VOLATILES = (
    *("", "substitute", "confusion", "taunt", "encore", "disable", "leechseed", "yawn"),
    *("saltcure", "healblock", "throatchop", "magnetrise", "attract", "charge", "flashfire"),
    *("slowstart", "paradox", "bound", "trapped", "noretreat", "curse", "destinybond"),
    *("glaiverush", "recharging", "charging", "rampage", "protect", "fallen"),
)
V = constants(VOLATILES)
VOLATILE_COUNT = len(VOLATILES)
