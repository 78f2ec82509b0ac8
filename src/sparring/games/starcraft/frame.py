"""One player's view of one game loop: the units in its observation, and what they can do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from s2clientprotocol import query_pb2, raw_pb2

from sparring.games.starcraft.catalogue import BY_ABILITY, COMMANDS, UNITS
from sparring.games.starcraft.terrain import Terrain

Query = Callable[[Any], Any]  # From a RequestQuery to the game's ResponseQuery.
_SHARES = (4, 2, 1)  # Of the rows, for own, enemy and neutral units, when not all of them fit.
_GAS_BUILDINGS = ("Refinery", "Assimilator", "Extractor")
_ANY, _OWN, _FOREIGN, _GEYSER, _RESOURCE = range(5)
_TARGETS = {
    **dict.fromkeys(_GAS_BUILDINGS, _GEYSER),
    **dict.fromkeys(("Gather", "CalldownMULE"), _RESOURCE),
    **dict.fromkeys(
        (
            *("Load", "UnloadAllAt", "Repair", "Heal", "Restore", "Transfusion", "InjectLarva"),
            *("ChronoBoost", "ChronoBoostEnergyCost", "SupplyDrop", "ViperConsume"),
        ),
        _OWN,
    ),
    **dict.fromkeys(
        (
            *("Attack", "Charge", "CausticSpray", "Contaminate", "Feedback", "GhostSnipe"),
            *("InterferenceMatrix", "LockOn", "NeuralParasite", "WidowMineAttack", "YamatoGun"),
        ),
        _FOREIGN,
    ),
}
_TARGET_OF = np.array([_TARGETS.get(c.name.split("_")[-2], _ANY) for c in COMMANDS])
_AT_UNIT = np.array([any(arg.name == "target_unit_tag" for arg in c.args) for c in COMMANDS])


@dataclass(frozen=True)
class Frame:
    observation: Any  # The game's own message.
    terrain: Terrain
    units: Sequence[Any]  # The player's own come first.
    actors: np.ndarray  # bool [commands, units]: who can carry out each command now.
    targets: np.ndarray  # bool [commands, units]: whom it can be aimed at.

    @classmethod
    def of(cls, observation: Any, terrain: Terrain, rows: int, query: Query | None) -> Self:
        """Without `query`, every own unit is taken to be able to carry out any command."""
        units = _select_units(observation.raw_data.units, rows)
        own = np.array([unit.alliance == raw_pb2.Self for unit in units], np.bool_)
        actors = np.tile(own, (len(COMMANDS), 1))
        if query and own.any():
            able = abilities(query, [unit.tag for unit in units[: own.sum()]])
            actors[:] = False
            for row, unit in enumerate(units):
                for ability in able.get(unit.tag, ()):
                    actors[BY_ABILITY.get(ability, []), row] = True
        return cls(observation, terrain, units, actors, _targets(units, own)[_TARGET_OF])

    @property
    def possible(self) -> np.ndarray:
        """bool [commands]. The first, which does nothing, always is."""
        possible = self.actors.any(axis=1) & (self.targets.any(axis=1) | ~_AT_UNIT)
        possible[0] = True
        return possible


def abilities(query: Query, tags: Sequence[int]) -> Mapping[int, list[int]]:
    """Ask the game what each unit can do now. It weighs resources, technology and cooldowns."""
    asked = [query_pb2.RequestQueryAvailableAbilities(unit_tag=tag) for tag in tags]
    answers = query(query_pb2.RequestQuery(abilities=asked)).abilities
    return {answer.unit_tag: [a.ability_id for a in answer.abilities] for answer in answers}


def positions(units: Sequence[Any]) -> np.ndarray:
    return np.array([(unit.pos.x, unit.pos.y) for unit in units]).reshape(-1, 2)


def by_side(units: Sequence[Any]) -> tuple[list[Any], list[Any], list[Any]]:
    """Return the own, enemy and other units."""
    groups: tuple[list[Any], list[Any], list[Any]] = ([], [], [])
    for unit in units:
        groups[{raw_pb2.Self: 0, raw_pb2.Enemy: 1}.get(unit.alliance, 2)].append(unit)
    return groups


def _select_units(everything: Sequence[Any], rows: int) -> list[Any]:
    """Return at most `rows` units. Those far from the player's own are dropped first."""
    own, *others = by_side([unit for unit in everything if unit.tag])
    own.sort(key=lambda unit: (UNITS.get(unit.unit_type) == "CreepTumorBurrowed", unit.tag))
    if own:
        here = positions(own)
        for group in others:
            gaps = ((positions(group)[:, None] - here) ** 2).sum(axis=2).min(axis=1)
            group[:] = [group[index] for index in gaps.argsort(kind="stable")]
    groups = (own, *others)
    ranks = np.concatenate([np.arange(len(g)) / s for g, s in zip(groups, _SHARES, strict=True)])
    listed = [unit for group in groups for unit in group]
    return [listed[index] for index in np.sort(ranks.argsort(kind="stable")[:rows])]


def _targets(units: Sequence[Any], own: np.ndarray) -> np.ndarray:
    """Return bool [kinds of target, units]."""
    names = [UNITS.get(unit.unit_type, "") for unit in units]
    # Newer builds have kinds of resource that pysc2 lacks. Those show their contents once seen.
    minerals, gas, geysers = (np.zeros(len(units), np.bool_) for _ in range(3))
    for row, (unit, name) in enumerate(zip(units, names, strict=True)):
        minerals[row] = "MineralField" in name or unit.mineral_contents > 0
        gas[row] = name in _GAS_BUILDINGS or name.endswith("Geyser") or unit.vespene_contents > 0
        geysers[row] = gas[row] and unit.alliance == raw_pb2.Neutral
    return np.stack([np.ones_like(own), own, ~own, geysers, minerals | (gas & own)])
