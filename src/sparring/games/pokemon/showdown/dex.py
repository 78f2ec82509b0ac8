"""Showdown's own data for one generation: species, moves, types and the usual sets."""

import functools
import math
from typing import Any

from sparring.games.pokemon.showdown import engine


class Dex:
    def __init__(self, data: dict[str, Any]) -> None:
        self.gen: int = data["gen"]
        self.chart: dict[str, dict[str, float]] = data["chart"]  # [attack][defender]
        self.moves: dict[str, dict[str, Any]] = data["moves"]
        self.items: dict[str, str] = data["items"]
        self.abilities: dict[str, str] = data["abilities"]
        self.all_species: dict[str, dict[str, Any]] = data["species"]
        self._sets: dict[str, list[tuple[str, int]]] = data["sets"]
        self._samples: dict[str, dict[str, list[str]]] = data["samples"]  # A Tera type for each.
        # Showdown's line on what each does, under `moves`, `items` and `abilities`.
        self.descriptions: dict[str, dict[str, str]] = data["descriptions"]

    def species(self, species: str) -> dict[str, Any]:
        """Return a species' data. A server may be newer than this dex, so none is an error."""
        return self.all_species.get(species) or self.all_species["mew"] | {"name": species}

    def base_of(self, species: str) -> str:
        return self.all_species[species]["base"] if species in self.all_species else species

    def multiplier(self, attack: str, defences: tuple[str, ...]) -> float:
        return math.prod(self.chart.get(attack, {}).get(kind, 1) for kind in defences)

    def sets(self, species: str) -> list[tuple[str, str, list[str], int]]:
        """Return the (ability, item, moves, count) of sets that random battles give a species."""
        data = self.species(species)
        for name in (species, data["entersAs"], data["base"]):
            if name in self._sets:
                split = ((ids.split(","), count) for ids, count in self._sets[name])
                return [(ids[0], ids[1], ids[2:], count) for ids, count in split]
        return []

    def dealt(self, species: str) -> list[tuple[str, str, list[str], str]]:
        """Return the (ability, item, moves, Tera type) of each set that was sampled for a species.

        Unlike `sets`, it includes those of the formes that look like it until they change.
        """
        data = self.species(species)
        for name in (species, data["entersAs"], data["base"]):
            formes = (name + end for end in ("", "mega", "megax", "megay", "primal", "gmax"))
            found = [
                (ids.split(","), tera)
                for forme in formes
                for ids, tera_types in self._samples.get(forme, {}).items()
                for tera in tera_types
            ]
            if found:
                return [(ids[0], ids[1], ids[2:], tera) for ids, tera in found]
        return []


@functools.cache
def load(mod: str) -> Dex:
    return Dex(engine.ask("dex", mod=mod))
