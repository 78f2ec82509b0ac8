"""An opposing Pokémon's likely set and stats, from the sets that the general features use."""

import functools
import re
from collections import Counter
from dataclasses import dataclass
from typing import TypeVar

from sparring.games.pokemon.battle.sides import Seen
from sparring.games.pokemon.battle.viewpoint import MOVES
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.text.clues import Past

Set = tuple[str, str, list[str], str]  # Ability, item, moves and Tera type.
Stats = tuple[int, ...]  # HP first.
Key = TypeVar("Key")


@dataclass(frozen=True)
class Guess:
    """Chances by id, likeliest first. `moves` has only those that have not been seen."""

    builds: dict[tuple[str, str], float]  # Of each ability with an item.
    moves: dict[str, float]
    tera_types: dict[str, float]
    illusion: str = ""  # A species with Illusion that fits its moves, if its own sets do not.

    def chances(self, part: int) -> dict[str, float]:
        """Return those of the abilities (0) or of the items (1)."""
        chances: dict[str, float] = {}
        for build, chance in self.builds.items():
            chances[build[part]] = chances.get(build[part], 0) + chance
        return dict(sorted(chances.items(), key=lambda pair: -pair[1]))


def deals_usual_sets(format_id: str) -> bool:
    """Return whether the format's sets are those of its generation's random battles."""
    return bool(re.fullmatch(r"gen\d(unrated)?random(battle(blitz)?|roulette)", format_id))


def guess(
    dex: Dex, seen: Seen, ability: str | None, past: Past, usual: bool, scarf: bool | None
) -> Guess:
    """`ability` is the one that it has now, if known. Without `usual` sets, no item is guessed."""
    sets = _fitting(dex, seen, past, scarf)
    abilities = dex.species(seen.species)["abilities"] if dex.gen >= 3 else [""]
    builds, moves, tera_types = Counter[tuple[str, str]](), Counter[str](), Counter[str]()
    for set_ability, item, set_moves, tera in sets:
        if len(abilities) == 1:  # A change of forme may have replaced the set's.
            set_ability = abilities[0]
        builds[ability or set_ability, item if seen.item is None else seen.item] += 1
        tera_types.update([tera] if tera else [])
        for move in set_moves:
            if move not in seen.moves and (len(seen.moves) < MOVES or _plain(move) in seen.moves):
                moves[move] += 1
    if not (usual and sets):
        possible = [x for x in abilities if x not in past.ruled_out] or abilities
        possible = [ability] if ability else possible
        even = {(x, seen.item or ""): 1 / len(possible) for x in possible}
        return Guess(even, _shares(moves, len(sets)), {})
    return Guess(
        _shares(builds, len(sets)),
        _shares(moves, len(sets)),
        _shares(tera_types, len(sets)),
        _illusion(dex, seen),
    )


def _fitting(dex: Dex, seen: Seen, past: Past, scarf: bool | None) -> list[Set]:
    """Return the sampled sets that the fewest observations contradict."""
    first_item = None if past.traded else seen.item or past.lost_item or None
    sets, wrongs = _dealt(dex, seen.species), []
    for ability, item, moves, tera in sets:
        wrong = sum(not _has(moves, move) for move in seen.moves)
        wrong += seen.ability != ability if seen.ability else ability in past.ruled_out
        wrong += past.contradictions(ability, item) if seen.item is None else 0
        wrong += scarf not in (None, item == "choicescarf")
        wrongs.append(wrong + (first_item not in (None, item)) + (seen.tera not in ("", tera)))
    fewest = min(wrongs, default=0)
    return [found for found, wrong in zip(sets, wrongs, strict=True) if wrong == fewest]


def stats_of(dex: Dex, species: str, level: int, usual: bool) -> list[Stats]:
    """Return the stats that the format gives, or else the least and the most that are common."""
    # The points from IVs and EVs, and the nature.
    spreads = [(52, 1.0)] if usual else [(31, 1.0), (94, 1.1)]
    if dex.gen <= 2:  # Every stat can be at its most.
        spreads = [(93, 1.0)]
    found = []
    for points, nature in spreads:
        hp, *rest = ((2 * base + points) * level // 100 for base in dex.species(species)["stats"])
        hp = 1 if species == "shedinja" else hp + level + 10
        found.append((hp, *(int((stat + 5) * nature) for stat in rest)))
    return found


def _shares(counts: Counter[Key], total: int) -> dict[Key, float]:
    return {key: count / total for key, count in counts.most_common()}


def _plain(move: str) -> str:
    """The protocol does not give Hidden Power's type."""
    return "hiddenpower" if move.startswith("hiddenpower") else move


def _has(moves: list[str], move: str) -> bool:
    return move in map(_plain, moves)


@functools.lru_cache(maxsize=1024)
def _dealt(dex: Dex, species: str) -> list[Set]:
    return dex.dealt(species)


@functools.cache
def _illusionists(dex: Dex) -> list[str]:
    return [key for key, data in dex.all_species.items() if "illusion" in data["abilities"]]


def _illusion(dex: Dex, seen: Seen) -> str:
    def knows(species: str, move: str) -> bool:
        return any(_has(moves, move) for _, _, moves, _ in _dealt(dex, species))

    strange = [move for move in seen.moves if not knows(seen.species, move)]
    fitting = (x for x in _illusionists(dex) if strange and all(knows(x, m) for m in strange))
    return next(fitting, "")
