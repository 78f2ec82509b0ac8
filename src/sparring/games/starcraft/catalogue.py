"""The game's units, upgrades and commands, numbered for a network.

Units and upgrades go by the game's internal names, because those are what replays hold.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from pysc2_evolved.lib import actions, units, upgrades

from sparring.games.strategy import Strategy, Vocabulary

LOOPS_PER_MINUTE = 22.4 * 60
# Where pysc2's name is not the game's.
_INTERNAL = {
    "Cocoon": "Egg",
    "Hellbat": "HellionTank",
    "Lurker": "LurkerMP",
    "LurkerDen": "LurkerDenMP",
    "StasisTrap": "OracleStasisTrap",
    "SwarmHost": "SwarmHostMP",
    "AdaptiveTalons": "DiggingClaws",
    "AdrenalGlands": "zerglingattackspeed",
    "AdvancedBallistics": "LiberatorAGRangeUpgrade",
    "AnionPulseCrystals": "PhoenixRangeUpgrade",
    "Blink": "BlinkTech",
    "CloakingField": "BansheeCloak",
    "CombatShield": "ShieldWall",
    "ConcussiveShells": "PunisherGrenades",
    "CorvidReactor": "RavenCorvidReactor",
    "DrillingClaws": "DrillClaws",
    "GraviticBooster": "ObserverGraviticBooster",
    "GravitonCatapult": "CarrierLaunchSpeedUpgrade",
    "GroovedSpines": "EvolveGroovedSpines",
    "HighCapacityFuelTanks": "MedivacIncreaseSpeedBoost",
    "HyperflightRotors": "BansheeSpeed",
    "InfernalPreigniter": "HighCapacityBarrels",
    "LockOn": "CycloneLockOnDamageUpgrade",
    "MetabolicBoost": "zerglingmovementspeed",
    "MuscularAugments": "EvolveMuscularAugments",
    "PathogenGlands": "InfestorEnergyUpgrade",
    "PneumatizedCarapace": "overlordspeed",
    "PsiStorm": "PsiStormTech",
    "ResonatingGlaives": "AdeptPiercingAttack",
    "ShadowStrike": "DarkTemplarBlinkUpgrade",
    "TerranStructureArmor": "TerranBuildingArmor",
    "WeaponRefit": "BattlecruiserEnableSpecializations",
}


def _names(members: Iterable[Any]) -> dict[int, str]:
    return {int(member): _INTERNAL.get(member.name, member.name) for member in members}


_UNLISTED = IntEnum("_UNLISTED", {"MissileTurret": 23})  # pysc2-evolved 1.1 lacks it.
_PLAYABLE = [*units.Protoss, *units.Terran, *_UNLISTED, *units.Zerg]
UNITS = _names([*_PLAYABLE, *units.Neutral])
UPGRADES = _names(upgrades.Upgrades)
KINDS = {unit: number for number, unit in enumerate(UNITS, 1)}  # 0 is any other unit.

# A general command, such as Attack or Lift, stands for each unit's own version of it. The raw
# interface sees the whole map, so there is no camera to move.
COMMANDS = [
    function
    for function in actions.RAW_FUNCTIONS
    if not function.general_id and function.function_type is not actions.raw_move_camera
]
GENERAL = {f.ability_id: f.general_id or f.ability_id for f in actions.RAW_FUNCTIONS}
# For each of the game's abilities, the commands that use it: at a point, at a unit, and so on.
BY_ABILITY: Mapping[int, list[int]] = {
    ability: [n for n, command in enumerate(COMMANDS) if command.ability_id == general]
    for ability, general in GENERAL.items()
    if ability
}

_MAKING, _ADD_ONS = ("Build_", "Train_", "Morph_"), ("TechLab", "Reactor")
_PRODUCTS = {
    *(command.name.split("_")[1] for command in COMMANDS if command.name.startswith(_MAKING)),
    *(f"{host}{part}" for host in ("Barracks", "Factory", "Starport") for part in _ADD_ONS),
    *("NydusCanal", "CreepTumorQueen"),
} - {*_ADD_ONS, "ThorHighImpactMode"}
VOCABULARY = Vocabulary(
    units=tuple(_names(unit for unit in _PLAYABLE if unit.name in _PRODUCTS).values()),
    upgrades=tuple(UPGRADES.values()),
    ahead=4,
)
_SPELLING = {name.lower(): name for name in VOCABULARY.columns}


def buildable(strategy: Strategy) -> Strategy:
    """Return a strategy without what an agent cannot build, such as broodlings and skins."""

    def canonical(names: Iterable[str]) -> list[str]:
        return [own for name in names if (own := _SPELLING.get(name.strip().lower()))]

    counts = {own: count for name, count in strategy.units.items() for own in canonical([name])}
    order, researched = canonical(strategy.order), canonical(strategy.upgrades)
    return Strategy(tuple(order), counts, frozenset(researched))
