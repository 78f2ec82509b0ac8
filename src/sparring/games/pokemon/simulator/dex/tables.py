"""The installed Showdown's data, for compiled code. Importing this may install Showdown."""

import numpy as np

from sparring.games.pokemon.simulator.dex import data
from sparring.games.pokemon.simulator.dex.data import Ability, Item, Move, Set, Species
from sparring.games.pokemon.simulator.dex.names import HP
from sparring.support.records import routine

_ARRAYS = data.load()
# A file does not keep the flag that says that a record is aligned.
SPECIES, SETS = _ARRAYS["species"].view(Species.dtype), _ARRAYS["sets"].view(Set.dtype)
MOVES, ITEMS = _ARRAYS["moves"].view(Move.dtype), _ARRAYS["items"].view(Item.dtype)
ABILITIES = _ARRAYS["abilities"].view(Ability.dtype)
CHART, TEAMS = _ARRAYS["chart"], _ARRAYS["teams"]
SPECIES_NAMES: list[str] = _ARRAYS["species_names"].tolist()
SPECIES_IDS = {name: number for number, name in enumerate(SPECIES_NAMES)}
SPECIES_IDS |= {look: SPECIES_IDS[plain] for look, plain in _ARRAYS["looks"].T.tolist()}
# `SETS` is sorted by kind, and each kind's commonest set comes first.
_FIRST_SETS = np.searchsorted(SETS["kind"], np.arange(len(SPECIES) + 1))
_SHARES = np.cumsum(SETS["count"], dtype=np.float64) / SETS["count"].sum(dtype=np.float64)
_TERA_FORMES = np.array(
    [
        SPECIES_IDS.get(f"{name}tera") or SPECIES_IDS.get(f"{name}tealtera", 0)
        for name in SPECIES_NAMES
    ]
)

# Numba copies a table into each function that reads it, so only these do.


@routine
def species_data(species: int) -> Species:
    return SPECIES[species]


@routine
def move_data(move: int) -> Move:
    return MOVES[move]


@routine
def ability_data(ability: int) -> Ability:
    return ABILITIES[ability]


@routine
def item_data(item: int) -> Item:
    return ITEMS[item]


@routine
def set_data(number: int) -> Set:
    return SETS[number]


@routine
def type_effect(attack: int, defence: int) -> int:
    """Return 1 for a weakness, -1 for a resistance, `IMMUNE`, or 0."""
    return CHART[attack, defence]


@routine
def sets_of(kind: int) -> tuple[int, int]:
    """Return where a kind's sets begin and end in `SETS`."""
    return _FIRST_SETS[kind], _FIRST_SETS[kind + 1]


@routine
def random_set(uniform: float) -> int:
    """Return a set, each as often as the generator deals it."""
    low, high = 0, len(_SHARES) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if uniform < _SHARES[middle] else (middle + 1, high)
    return low


@routine
def tera_forme(species: int) -> int:
    """Return the forme that one of Ogerpon's takes as it Terastallizes, or 0 for others."""
    return _TERA_FORMES[species]


@routine
def stat_of(species: int, stat: int, level: int, spread: int) -> int:
    """Return a stat. Every set has a neutral nature."""
    scaled = (2 * species_data(species).stats[stat] + spread) * level // 100
    return scaled + (level + 10 if stat == HP else 5)


@routine
def staged(stat: int, stage: int) -> int:
    return stat * (2 + stage) // 2 if stage >= 0 else stat * 2 // (2 - stage)
