"""A fight in words, for people and language models, and in named facts, for reward functions."""

from types import MappingProxyType

import numpy as np

from sparring.games.evoman.rules.state import ENEMIES, HEIGHT, MAX_SHOTS, SHOT_KINDS, WIDTH, Fight
from sparring.games.evoman.views import PLAYER

RULES = """\
EvoMan is a platform shooter between a player and one enemy, at 30 frames a second, on a screen \
736 pixels wide and 512 high; x runs to the right and y downwards. Both are 43 wide and 59 high, \
and start with 100 life. The player wins when the enemy's life reaches 0, loses when only its own \
does, and draws when the frames run out. The player walks about 7 pixels a frame (half that under \
water), jumps from the ground, cuts a jump short with release, and can shoot once every 13 frames, \
level, the way it faces. Most enemy shots hurt in every frame in which they touch the player, and \
so does the enemy's body. Under water, a full jump ends in deadly spikes. An action is held for 3 \
frames."""

FACTS = MappingProxyType(
    {
        "player_life": "The player's life, from 100 down to 0.",
        "enemy_life": "The enemy's life, from 100 down to 0. The player wins at 0.",
        "frame": "Frames begun so far, at 30 a second.",
        "frame_limit": "The frame after which the fight is a draw.",
        "enemy": "Which enemy this is, from 1 to 8.",
        "player_x": "The player's left edge, in pixels; the screen is 736 wide.",
        "player_y": "The player's top edge, in pixels downwards; the screen is 512 high.",
        "enemy_x": "The enemy's left edge.",
        "enemy_y": "The enemy's top edge.",
        "player_facing": "+1 if the player faces right, -1 if left.",
        "enemy_facing": "+1 if the enemy faces right, -1 if left.",
        "player_grounded": "1 if the player stands on something, else 0.",
        "player_reload": "Frames until the player can shoot again; 0 when ready.",
        "enemy_immune": "1 while the player's shots cannot hurt the enemy, else 0.",
        "distance": "Pixels between the two fighters' centres.",
        "player_shots": "How many of the player's shots are in flight.",
        "enemy_shots": "How many of the enemy's shots are in flight.",
        "nearest_shot": "Pixels from the player to the nearest enemy shot; 1000 if there is none.",
    }
)


def facts(fights: np.ndarray) -> np.ndarray:
    """Return float64 [n, len(FACTS)]. They are the same for both seats."""
    player, enemy, shots = fights["player"], fights["enemy"], fights["shots"]
    to_shots = np.hypot(
        player["x"][:, None] - shots["x"] + (WIDTH - shots["width"]) / 2,
        player["y"][:, None] - shots["y"] + (HEIGHT - shots["height"]) / 2,
    )
    in_flight = np.arange(MAX_SHOTS) < fights["shot_count"][:, None]
    values = {
        "frame": fights["frame"],
        "frame_limit": fights["frame_limit"],
        "enemy": fights["number"],
        "player_grounded": player["grounded"],
        "player_reload": player["reload"],
        "enemy_immune": fights["immune"],
        "distance": np.hypot(player["x"] - enemy["x"], player["y"] - enemy["y"]),
        "player_shots": fights["pellet_count"],
        "enemy_shots": fights["shot_count"],
        "nearest_shot": to_shots.min(axis=1, where=in_flight, initial=1000),
    }
    for field in ("life", "x", "y", "facing"):
        values |= {f"player_{field}": player[field], f"enemy_{field}": enemy[field]}
    return np.stack([values[name] for name in FACTS], axis=1, dtype=np.float64)


def text(fight: Fight, seat: int) -> str:
    """Return what is on the screen."""
    player, name = fight["player"], ENEMIES[int(fight["number"])].name
    gun = f"ready in {player['reload']} frames" if player["reload"] else "ready"
    lines = [
        f"Frame {fight['frame']} of {fight['frame_limit']}. "
        + (f"You are the player, against {name}." if seat == PLAYER else f"You are {name}."),
        f"Player: {_fighter(player)}, gun {gun}{', frozen' if fight['frozen'] else ''}.",
        f"{name}: {_fighter(fight['enemy'])}{', immune' if fight['immune'] else ''}.",
        f"{name}'s shots: {_shots(fight['shots'][: fight['shot_count']])}.",
        f"Player's shots: {_shots(fight['pellets'][: fight['pellet_count']])}.",
    ]
    return "\n".join(lines)


def _fighter(fighter: np.void) -> str:
    return (
        f"life {fighter['life']:.3g}, centre ({fighter['x'] + WIDTH // 2}, "
        f"{fighter['y'] + HEIGHT // 2}), facing {'right' if fighter['facing'] > 0 else 'left'}, "
        f"{'on the ground' if fighter['grounded'] else 'in the air'}"
    )


def _shots(shots: np.ndarray) -> str:
    kinds = list(SHOT_KINDS)
    described = (
        f"{kinds[shot['kind']]} at "
        f"({shot['x'] + shot['width'] // 2}, {shot['y'] + shot['height'] // 2})"
        for shot in shots
    )
    return "; ".join(described) or "none"
