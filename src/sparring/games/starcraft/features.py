"""Encoding a frame as an observation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from s2clientprotocol import common_pb2, raw_pb2

from sparring.core.game import Space
from sparring.games.starcraft import catalogue
from sparring.games.starcraft.catalogue import BY_ABILITY, COMMANDS, KINDS, UPGRADES, VOCABULARY
from sparring.games.starcraft.controls import DELAY, LONGEST_DELAY, TYPE, Controls
from sparring.games.starcraft.frame import Frame, by_side, positions
from sparring.games.starcraft.terrain import CELLS

VERSION = "starcraft/1"
_RACES = (common_pb2.Terran, common_pb2.Zerg, common_pb2.Protoss)
_UPGRADE_COLUMNS = {upgrade: column for column, upgrade in enumerate(UPGRADES)}
# Each of these fields is encoded as sqrt(value / scale).
_PLAYER_SCALES = {
    **{"minerals": 1000, "vespene": 1000, "food_used": 200, "food_cap": 200, "food_army": 200},
    **{"food_workers": 100, "idle_worker_count": 20, "army_count": 100, "warp_gate_count": 20},
    "larva_count": 20,
}
_UNIT_SCALES = {
    **{"health": 1500, "shield": 1000, "energy": 200, "radius": 3, "weapon_cooldown": 32},
    **{"mineral_contents": 1800, "vespene_contents": 2250, "build_progress": 1},
    **{"assigned_harvesters": 16, "ideal_harvesters": 16, "cargo_space_taken": 8},
    **{"attack_upgrade_level": 3, "armor_upgrade_level": 3, "shield_upgrade_level": 3},
    **{"is_flying": 1, "is_burrowed": 1, "is_powered": 1, "is_hallucination": 1, "is_active": 1},
}
_ORDERS = ("Attack", "Move", "Harvest", "Build", "Train", "Research", "Morph")
_ORDER_BITS = len(COMMANDS).bit_length()
# For each command: its category, one-hot, and its index in binary.
_ORDER_FEATURES = np.array(
    [
        [c.name.startswith(word) for word in _ORDERS] + [n >> b & 1 for b in range(_ORDER_BITS)]
        for n, c in enumerate(COMMANDS)
    ],
    np.float32,
)
_STATES = 14
UNIT_FEATURES = _STATES + 2 + len(_UNIT_SCALES) + _ORDER_FEATURES.shape[1]
PLANES = 11
SCALARS = 4 + len(_PLAYER_SCALES) + 2 * len(_RACES) + len(UPGRADES) + 2 * len(COMMANDS)
SCALARS += 2 * (len(KINDS) + 1)


def make_space(controls: Controls) -> Space:
    blocks = (
        ("strategy", (VOCABULARY.size,)),
        ("scalars", (SCALARS,)),
        ("units", (controls.rows, UNIT_FEATURES)),
        ("units.kind", (controls.rows,)),
        ("map", (PLANES, CELLS, CELLS)),
        *controls.mask_blocks,
    )
    return Space(
        VERSION,
        (sum(math.prod(shape) for _, shape in blocks),),
        controls.sizes,
        blocks,
        action_names=controls.names,
        arguments=controls.arguments,
        pointers=controls.pointers,
    )


def encode(
    frame: Frame,
    controls: Controls,
    strategy: np.ndarray,
    races: Sequence[int],
    last: Sequence[int] | None,
) -> np.ndarray:
    """Return one flat observation. `races` are the player's own and its opponent's, if known."""
    units, kinds = np.zeros((controls.rows, UNIT_FEATURES)), np.zeros(controls.rows)
    if count := len(frame.units):
        units[:count] = _units(frame)
        kinds[:count] = [KINDS.get(unit.unit_type, 0) for unit in frame.units]
    sides = by_side(frame.observation.raw_data.units)
    blocks = (strategy, _scalars(frame, sides, races, last), units, kinds, _map(frame, sides))
    flat = [block.ravel() for block in (*blocks, *controls.masks(frame))]
    return np.concatenate(flat, dtype=np.float32)


def _scalars(
    frame: Frame, sides: Sequence[list[Any]], races: Sequence[int], last: Sequence[int] | None
) -> np.ndarray:
    seen, player = frame.observation, frame.observation.player_common
    minutes = seen.game_loop / catalogue.LOOPS_PER_MINUTE
    upgrades, before = np.zeros(len(UPGRADES)), np.zeros(len(COMMANDS))
    upgrades[[_UPGRADE_COLUMNS[u] for u in seen.raw_data.player.upgrade_ids if u in UPGRADES]] = 1
    if last:
        before[last[TYPE]] = 1
    counts = [
        np.bincount([KINDS.get(unit.unit_type, 0) for unit in units], minlength=len(KINDS) + 1)
        for units in sides[:2]
    ]
    room = np.clip((player.food_cap - player.food_used) / 16, -1, 1)
    waited = last[DELAY] / LONGEST_DELAY if last else 0
    return np.concatenate(
        [
            [minutes / 20, min(minutes / 4, 1), room, waited],
            np.sqrt([getattr(player, name) / scale for name, scale in _PLAYER_SCALES.items()]),
            [race == each for race in races for each in _RACES],
            upgrades,
            before,
            frame.possible,
            np.sqrt(np.concatenate(counts) / 16),
        ]
    )


def _units(frame: Frame) -> np.ndarray:
    states = [
        (
            1,
            unit.alliance == raw_pb2.Self,
            unit.alliance == raw_pb2.Enemy,
            unit.display_type == raw_pb2.Snapshot,
            unit.display_type == raw_pb2.Hidden,
            unit.cloak in (raw_pb2.Cloaked, raw_pb2.CloakedDetected, raw_pb2.CloakedAllied),
            unit.health / max(unit.health_max, 1),
            unit.shield / max(unit.shield_max, 1),
            math.sin(unit.facing),
            math.cos(unit.facing),
            unit.add_on_tag > 0,
            len(unit.buff_ids) > 0,
            math.sqrt(len(unit.orders) / 5),
            unit.orders[0].progress if unit.orders else 0,
        )
        for unit in frame.units
    ]
    amounts = np.array([[getattr(unit, name) for name in _UNIT_SCALES] for unit in frame.units])
    abilities = (unit.orders[0].ability_id if unit.orders else 0 for unit in frame.units)
    orders = [BY_ABILITY.get(ability, [0])[0] for ability in abilities]
    return np.hstack(
        [
            states,
            frame.terrain.scale(positions(frame.units)) * 2 - 1,
            # A weapon's cooldown can be negative, and some neutral units have vast health.
            np.sqrt((amounts / list(_UNIT_SCALES.values())).clip(0, 4)),
            _ORDER_FEATURES[orders],
        ]
    )


def _map(frame: Frame, sides: Sequence[list[Any]]) -> np.ndarray:
    raw, terrain = frame.observation.raw_data, frame.terrain
    return np.stack(
        [
            *terrain.planes,
            terrain.plane(raw.map_state.visibility, 2),
            terrain.plane(raw.map_state.creep),
            *(terrain.density(positions(units)) for units in sides),
            terrain.density([(at.x, at.y) for effect in raw.effects for at in effect.pos]),
        ]
    )
