"""A seat's statistics, and its frame as text and as a picture."""

from collections import Counter

import numpy as np

from sparring.games.starcraft.catalogue import UNITS
from sparring.games.starcraft.frame import Frame, by_side, positions
from sparring.games.starcraft.match import Seat
from sparring.games.starcraft.terrain import CELLS

SEAT_STATS = {
    "supply": "Supply in use.",
    "army": "Supply in use by the army.",
    "workers": "Supply in use by workers.",
    "minerals_collected": "Minerals collected so far.",
    "vespene_collected": "Vespene gas collected so far.",
    "minerals_spent": "Minerals spent so far.",
    "vespene_spent": "Vespene gas spent so far.",
    "killed_units": "What the enemy units that were killed had cost, in minerals and gas.",
    "killed_structures": "The same for buildings.",
    "score": "The game's own score.",
    "commands": "Commands given so far.",
    "dropped": "Commands that no picked unit could carry out, or not on that target.",
}
_PIXELS = 16  # Along a cell's side.
_COLOURS = ((70, 220, 90), (235, 70, 60), (90, 190, 230))  # Own, enemy and neutral.


def seat_stats(seat: Seat) -> list[float]:
    seen = seat.frame.observation
    player, details = seen.player_common, seen.score.score_details
    return [
        *(player.food_used, player.food_army, player.food_workers),
        *(details.collected_minerals, details.collected_vespene),
        *(details.spent_minerals, details.spent_vespene),
        *(details.killed_value_units, details.killed_value_structures),
        *(seen.score.score, seat.commands, seat.dropped),
    ]


def text(frame: Frame) -> str:
    seen, player = frame.observation, frame.observation.player_common
    lines = [
        f"Game loop {seen.game_loop}: {player.minerals} minerals, {player.vespene} gas, "
        f"supply {player.food_used}/{player.food_cap}."
    ]
    for side, units in zip(("Own", "Enemy"), by_side(seen.raw_data.units), strict=False):
        counts = Counter(UNITS.get(unit.unit_type, "unknown") for unit in units)
        listed = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
        lines.append(f"{side} units: {listed or 'none in sight'}.")
    return "\n".join(lines)


def draw(frame: Frame) -> np.ndarray:
    """Return the map with the north up, dimmed where the player cannot see."""
    raw, terrain, size = frame.observation.raw_data, frame.terrain, CELLS * _PIXELS
    playable, height, walkable = terrain.planes[:3]
    shade = playable * 25 + walkable * (30 + 90 * height)
    shade *= 1 + terrain.plane(raw.map_state.visibility, 2) / 2
    picture = np.kron(shade, np.ones((_PIXELS, _PIXELS))).astype(np.uint8)[..., None].repeat(3, 2)
    for units, colour in reversed(list(zip(by_side(raw.units), _COLOURS, strict=True))):
        for unit, (x, y) in zip(units, terrain.scale(positions(units)) * size, strict=True):
            half = max(1.0, unit.radius * size / terrain.side * 0.8)
            rows, columns = (slice(max(0, round(at - half)), round(at + half)) for at in (y, x))
            picture[rows, columns] = colour
    return picture[::-1].copy()
