"""The records that compiled code reads and writes. Every field is four bytes wide."""

import numpy as np

VERSION = "pokemon/1"  # Raise it whenever the meaning of any feature changes.

TYPES = (
    *("Normal", "Fire", "Water", "Electric", "Grass", "Ice", "Fighting", "Poison", "Ground"),
    *("Flying", "Psychic", "Bug", "Rock", "Ghost", "Dragon", "Dark", "Steel", "Fairy", "Stellar"),
    "",
)
NORMAL, FIRE, WATER, ELECTRIC, GRASS, ICE, FIGHTING, POISON, GROUND, FLYING = range(10)
PSYCHIC, BUG, ROCK, GHOST, DRAGON, DARK, STEEL, FAIRY, STELLAR, TYPELESS = range(10, 20)
STATUSES = ("brn", "par", "psn", "tox", "slp", "frz", "")
BURN, PARALYSIS, POISONED, TOXIC, SLEEP, FROZEN, HEALTHY = range(7)
WEATHERS = {
    **{"sunnyday": 0, "desolateland": 0, "raindance": 1, "primordialsea": 1, "sandstorm": 2},
    **{"snow": 3, "snowscape": 3, "hail": 3},
}
SUN, RAIN, SAND, SNOW, CLEAR = range(5)
TERRAINS = ("electricterrain", "grassyterrain", "psychicterrain", "mistyterrain")
ELECTRIC_TERRAIN, GRASSY_TERRAIN, PSYCHIC_TERRAIN, MISTY_TERRAIN, NO_TERRAIN = range(5)
HAZARDS = {"stealthrock": 1, "spikes": 3, "toxicspikes": 2, "stickyweb": 1}  # Most layers.
SCREENS = ("reflect", "lightscreen", "auroraveil", "tailwind")
VOLATILES = (
    *("substitute", "confusion", "leechseed", "taunt", "encore", "yawn", "saltcure", "healblock"),
    *("partiallytrapped", "mustrecharge", "charging", "perish1", "perish2", "disable", "dynamax"),
)
GIMMICKS = ("", "terastallize", "dynamax", "zmove", "mega", "ultra")
_, TERA, DYNAMAX, Z_MOVE, _, _ = range(6)
ATK, DEF, SPA, SPD, SPE, ACCURACY, EVASION = range(7)
PHYSICAL, SPECIAL, STATUS = range(3)
CANDIDATES = 8  # How many possible moves are considered for an opposing Pokémon.

# Rules of moves that Showdown's data does not spell out.
PLAIN, BY_WEIGHT, BY_WEIGHT_RATIO, BY_HP, BY_LOST_HP, BY_BOOSTS, BY_SLOWNESS, BY_SPEED = range(8)
BY_HITS, BY_FAINTED, IF_STATUS, IF_FOE_STATUS, IF_NO_ITEM, IF_TARGET_ITEM, IF_FIRST = range(8, 15)
NEEDS_ITEM, NEEDS_FIRST_TURN, NEEDS_SNOW, WEATHER_BALL, TERA_BLAST, FIRST_TYPE = range(15, 21)
LAST_TYPE, BEST_STAT, FREEZE_DRY, BY_LEVEL, FIXED, HALVES, LEVELS_HP, SPLITS_HP = range(21, 29)
TERRAIN_BOOST, GLIDE, STORM, BLIZZARD, SOLAR, REST, CURSE, SUN_HEAL = range(29, 37)


def record(whole: str, real: str) -> np.dtype:
    """Return a record of int32 fields, then float32 ones. `name*3` is an array of three."""
    fields: list[tuple] = []
    for names, kind in ((whole, np.int32), (real, np.float32)):
        for name, _, count in (word.partition("*") for word in names.split()):
            fields.append((name, kind, (int(count),)) if count else (name, kind))
    return np.dtype(fields)


def width(dtype: np.dtype) -> int:
    return dtype.itemsize // 4


MOVE = record(
    "type category rule attack defence weather terrain hazard screen volatile",
    """power max_power z_power accuracy priority hits crit uses_target ignores_boosts breaker
    checks_type contact punch bite pulse slicing sound bullet wind powder secondary aimed
    own_boosts*5 foe_boosts*5 inflicts*6 flinch heal drain recoil cost pivot phaze clears protect
    self_ko charge recharge rampage sucker haze trick wish delayed revive cures asleep trick_room
    """,
)

# What an ability and an item do. An opponent's are averaged over the sets that it may have.
FACTORS = record(
    "",
    """stat*5 power accuracy contact punch bite pulse slicing sound recoil secondary weak_moves
    effective resisted when_ill speed_in*5 speed_on*5 deals*20 pinch*20 takes*20 takes_category*2
    takes_contact takes_sound takes_bullet takes_wind takes_at_full takes_effective""",
)
FLAGS = record(
    "",
    """adaptability breaker unaware contrary prankster gale_wings triage scrappy skill_link
    protean endures disguise wonder_guard regenerator magic_guard boots reflects blocks_priority
    keeps_stats defiant blocks*6 thorns choice recovery likes_status snowballs intimidate
    speed_boost no_recoil infiltrator absorbs sets_field traps imposter overlord unburden
    power_herb has_item""",
)
# What a Pokémon is, which seldom changes and is cached...
BUILD = record(
    f"type1 type2 normal_becomes moves*{CANDIDATES}",
    f"level max_hp stats*5 weight chances*{CANDIDATES}",
)
# ...and how it is now.
STATE = record(
    "status tera_type terastallized last_move surge",
    """present hp status_turns hits_taken allies_fainted tailwind screens*2
    boosts*7 dynamaxed substitute floating encored first_turn unburdened slowed""",
)
POKEMON = np.dtype(BUILD.descr + FACTORS.descr + FLAGS.descr + STATE.descr)
SITUATION = record("gen weather terrain trick_room gimmick free_switch moves*4 legal*14", "pp*4")

# The observation's blocks.
FIELD = record(
    "",
    """turn move_asked switch_asked previewing reviving foe_yet_to_move trapped gimmick_offered
    weather*4 weather_age terrain*4 trick_room""",
)
SIDE = record(
    "",
    f"""hazards*4 screens*4 boosts*7 volatiles*{len(VOLATILES)} left unseen hp used_gimmick
    just_in protections wish future_sight last_was_status""",
)
MOVE_FEATURES = record(
    "",
    """legal gimmick category*3 low_pp fails accuracy priority first immune effectiveness damage
    share ko ko_first two_hits behind_best bench_damage threat ko_risk hp_after foe_hp_after duel
    duel_gain sweep sweep_gain own_boosts*4 foe_drops inflicts*5 flinch heal cost pivot phaze
    hazard clears protect screen field substitute wears_down disrupts self_ko slow rampage sucker
    haze trick wish revive cures thorns repeats""",
)
# A Pokémon against the opposing active one, and against the whole opposing team.
POKEMON_FEATURES = record(
    "",
    """legal present alive hp status*5 status_turns terastallized stats*5 entry first damage share
    ko priority_ko threat threat_share ko_risk priority_risk aimed entry_risk duel entry_duel
    mean_duel worst_duel certainty sets_up heals sets_hazards clears pivots inflicts protects
    regenerator choice locked recovery likes_status snowballs intimidate speed_boost absorbs
    sets_field traps imposter unaware""",
)
BLOCKS = (
    ("field", (width(FIELD),)),
    ("sides", (2, width(SIDE))),
    ("moves", (8, width(MOVE_FEATURES))),
    ("team", (6, width(POKEMON_FEATURES))),
    ("foes", (6, width(POKEMON_FEATURES))),
)
