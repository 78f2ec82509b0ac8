"""Gives poke-env the species and moves that a format has and its own data lacks.

Import this only once poke-env is known to be installed.
"""

from collections import defaultdict
from typing import Any

from poke_env.battle import Move, PokemonType
from poke_env.data import GenData

from sparring.games.pokemon.showdown.dex import Dex

_STATS = ("hp", "atk", "def", "spa", "spd", "spe")
_UNSET = {"basePower": 0, "priority": 0, "accuracy": True, "pp": 1, "flags": {}, "secondary": None}
# poke-env has one set of data for each generation, which the formats of that generation share.
_current: dict[int, Dex] = {}
_added: defaultdict[int, set[tuple[str, str]]] = defaultdict(set)


def known_type(name: str) -> str:
    """Return a type's name, or `???`, which is neutral, for one that poke-env cannot hold."""
    return name if name.upper() in PokemonType.__members__ else "???"


def extend_data(dex: Dex) -> None:
    """Add missing entries only, so that a bot has the same data as it would on a server."""
    if _current.get(dex.gen) is dex:
        return
    _current[dex.gen] = dex
    data, added = GenData.from_gen(dex.gen), _added[dex.gen]
    for key, move in dex.moves.items():
        if key not in data.moves or ("move", key) in added:
            data.moves[key] = _move_entry(move)
            added.add(("move", key))
    for key, species in dex.all_species.items():
        if key not in data.pokedex or ("species", key) in added:
            data.pokedex[key] = _species_entry(species)
            added.add(("species", key))
        data.pokedex[key]["types"] = [*map(known_type, data.pokedex[key].get("types", ()))]
    Move.should_be_stored.cache_clear()


def _move_entry(move: dict[str, Any]) -> dict[str, Any]:
    entry = _UNSET | move | {"type": known_type(move.get("type", ""))}
    hits = move.get("multihit")
    if isinstance(hits, list) and hits != [2, 5]:  # poke-env has only 2-5.
        entry["multihit"] = sum(hits) // 2
    return entry


def _species_entry(species: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": species["name"],
        "baseSpecies": species["base"],
        "types": species["types"],
        "baseStats": dict(zip(_STATS, species["stats"], strict=True)),
        "abilities": {str(slot): name for slot, name in enumerate(species["abilities"])},
        "heightm": species["height"],
        "weightkg": species["weight"],
    }
