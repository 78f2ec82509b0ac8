"""One frame: the arena, its fighters and shots, the life bars, and at the end the result."""

import functools
from collections.abc import Sequence

import numpy as np
from PIL import Image

from sparring.core.film import RATE, Caption
from sparring.games.drawing import FAINT, GOLD, INK, PANEL, PAPER, bar, card, paste, text_sprite
from sparring.games.evoman.picture import fighters, scenery, shots
from sparring.games.evoman.picture.fighters import COLOURS, HERO
from sparring.games.evoman.rules import state
from sparring.games.evoman.rules.state import (
    ENEMIES,
    HEIGHT,
    SCREEN_HEIGHT,
    SCREEN_WIDTH,
    WIDTH,
    Fight,
)

HEADER = 64  # The life bars' strip, above the arena.
BARS = ((20, 34, 310, 52), (426, 34, 716, 52))  # The player's and the enemy's.
MEMORY = 12  # The frames for which a bar shows what was just lost.
_SIDES = ("player", "enemy")
_CARD_DELAY = 10  # Frames between the last blow and the result.
_NO_CAPTION = Caption()


def draw(
    fight: Fight, before: Sequence[Fight] = (), caption: Caption = _NO_CAPTION, since_end: int = 0
) -> np.ndarray:
    """Return uint8 [576, 736, 3]. The frames `before` this one show who walks and who was hit."""
    number, frame = int(fight["number"]), int(fight["frame"])
    image = _background(number, caption.note, bool(fight["frozen"])).copy()
    if number == state.METALMAN:
        paste(image, scenery.belt(int(fight["belt"]), frame % 8), SCREEN_WIDTH / 2, HEADER + 429)
    for side, who in (("enemy", number), ("player", HERO)):
        _fighter(image, fight, before, side, who, since_end)
    if not since_end:
        pellets = fight["pellets"][: fight["pellet_count"]]
        for shot in (*fight["shots"][: fight["shot_count"]], *pellets):
            x, y = shot["x"] + shot["width"] / 2, HEADER + shot["y"] + shot["height"] / 2
            turn = (frame // 2 + int(shot["rank"])) % shots.TURNS
            paste(image, shots.sprite(int(shot["kind"]), bool(shot["direction"] < 0), turn), x, y)
    image.paste(_header(number, tuple(caption.players)))  # Over whatever has left the arena.
    for seat, (side, who) in enumerate(zip(_SIDES, (HERO, number), strict=True)):
        life, box = float(fight[side]["life"]), BARS[seat]
        if before:
            bar(image, box, float(before[0][side]["life"]) / 100, INK, seat == 1)
        bar(image, box, life / 100, COLOURS[who], seat == 1)
        paste(image, text_sprite(_points(life), 15), box[0 if seat else 2], 19, 1 - seat)
    paste(image, text_sprite(f"{frame / RATE:.1f} s", 17), SCREEN_WIDTH / 2, 42)
    if since_end > _CARD_DELAY:
        paste(image, _result(fight, caption), SCREEN_WIDTH / 2, HEADER + 150)
    return np.array(image)


def _fighter(
    image: Image.Image, fight: Fight, before: Sequence[Fight], side: str, who: int, since_end: int
) -> None:
    own = fight[side]
    x, y = own["x"] + WIDTH / 2, HEADER + own["y"] + HEIGHT / 2
    if since_end and own["life"] == 0:
        if since_end < fighters.BURST:
            paste(image, fighters.burst(who, since_end), x, y)
        return
    walking = bool(before) and before[-1][side]["x"] != own["x"]
    stride = fighters.STANDING if own["grounded"] else fighters.LEAPING
    if walking and own["grounded"]:
        stride = int(fight["frame"]) // 3 % 4
    look = ""
    if who == HERO and fight["frozen"]:
        look = fighters.FROZEN
    elif who != HERO and fight["immune"]:
        look = fighters.IMMUNE
    if before and before[-min(3, len(before))][side]["life"] > own["life"]:
        look = fighters.HURT
    flicker = (int(fight["frame"]) + since_end) // 4 % 2
    paste(image, fighters.sprite(who, bool(own["facing"] < 0), stride, flicker, look), x, y)


@functools.lru_cache(maxsize=4)
def _background(number: int, note: str, frozen: bool) -> Image.Image:
    image, arena = Image.new("RGB", (SCREEN_WIDTH, HEADER + SCREEN_HEIGHT)), scenery.arena(number)
    if frozen:
        arena = Image.blend(arena, Image.new("RGB", arena.size, "#9fdcff"), 0.2)
        paste(arena, text_sprite("TIME STOPS", 20), SCREEN_WIDTH / 2, 70)
    image.paste(arena, (0, HEADER))
    paste(image, text_sprite(note, 13, INK, 600), SCREEN_WIDTH / 2, image.height - 15)
    return image


@functools.lru_cache(maxsize=4)
def _header(number: int, players: tuple[str, ...]) -> Image.Image:
    image = Image.new("RGB", (SCREEN_WIDTH, HEADER), PAPER)
    for seat, (name, who) in enumerate(zip(_names(number, players), (HERO, number), strict=True)):
        bar(image, BARS[seat], 1, PANEL)
        paste(image, text_sprite(name, 15, COLOURS[who], 240), BARS[seat][2 * seat], 19, seat)
    paste(image, text_sprite(f"ENEMY {number}", 11, FAINT), SCREEN_WIDTH / 2, 19)
    return image


def _names(number: int, players: Sequence[str]) -> tuple[str, str]:
    enemy = ENEMIES[number].name
    return players[0] if players else "Player", f"{players[1]} as {enemy}" if players[1:] else enemy


def _points(life: float) -> str:
    return f"{round(life, 1):g}" if not 0 < life < 0.1 else "0.1"


def _result(fight: Fight, caption: Caption) -> Image.Image:
    number, lives = int(fight["number"]), [float(fight[side]["life"]) for side in _SIDES]
    detail = f"Life {_points(lives[0])} to {_points(lives[1])} after {fight['frame']:,} frames"
    outcome = caption.outcomes[0] if caption.outcomes else 0
    if outcome is None or None in caption.outcomes:
        return card("Stopped by an error", detail, GOLD)
    if outcome == 0:
        return card("Time ran out", detail, GOLD)
    winner = _names(number, caption.players)[outcome < 0]
    return card(f"{winner} wins", detail, COLOURS[HERO if outcome > 0 else number])
