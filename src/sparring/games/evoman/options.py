"""The options of a fight, read and checked in one place for names, Gymnasium and populations."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from sparring.games.evoman.rules.state import ARENAS, ENEMIES, FIGHT, STARTS, STEPS_AN_OCTAVE
from sparring.support.errors import InputError, unknown
from sparring.support.names import Name

# Each edition's settings. Some installations of the original mix them, so each can be set alone.
EDITIONS = {
    "modern": {"rounding": "nearest", "volley": "fixed"},
    "classic": {"rounding": "truncate", "volley": "random"},
}
MAX_FRAMES = 10**7  # An enemy that falls out of the arena for this long still fits an int32.


@dataclass(frozen=True, kw_only=True)
class Options:
    """Everything about a fight but its enemy. Make one with `read` or `of`, which check it."""

    edition: str = "modern"
    start: str = "fixed"
    rounding: str = "nearest"
    volley: str = "fixed"
    level: int = 2
    contact_hurts: str = "player"
    player_weight: float = 1.0
    enemy_weight: float = 1.0
    win_reward: float = 0.0
    enemy_mode: str = "scripted"
    max_frames: int = 0  # 0 is each enemy's own limit.
    vary: float = 1.0

    @classmethod
    def read(cls, name: Name) -> Self:
        name.allow(*(option.name for option in fields(cls)))
        edition = name.choice("edition", tuple(EDITIONS), "modern")

        def part(key: str) -> str:
            """Read `rounding` or `volley`, given as a value or as the name of an edition."""
            meanings = {called: parts[key] for called, parts in EDITIONS.items()}
            value = name.choice(key, (*meanings.values(), *meanings), edition)
            return meanings.get(value, value)

        limited = "max_frames" in name.options
        return cls(
            edition=edition,
            start=name.choice("start", STARTS, "fixed"),
            rounding=part("rounding"),
            volley=part("volley"),
            level=name.integer("level", 2, 1, 3),
            contact_hurts=name.choice("contact_hurts", ("player", "enemy"), "player"),
            player_weight=name.number("player_weight", 1.0, -1e6, 1e6),
            enemy_weight=name.number("enemy_weight", 1.0, -1e6, 1e6),
            win_reward=name.number("win_reward", 0.0, -1e6, 1e6),
            enemy_mode=name.choice("enemy_mode", ("scripted", "controlled"), "scripted"),
            max_frames=name.integer("max_frames", 0, 1, MAX_FRAMES) if limited else 0,
            vary=name.number("vary", 1.0, 1, 8),
        )

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Read keyword arguments, of which None means the default."""
        given = {key: str(value) for key, value in values.items() if value is not None}
        return cls.read(Name("evoman", options=given))

    def changed(self) -> dict[str, str]:
        """Return the options that a name must spell out."""
        usual = {**vars(Options()), **EDITIONS[self.edition]}
        return {key: str(value) for key, value in vars(self).items() if value != usual[key]}


def enemy_number(enemy: Any) -> int:
    """Return the number of an enemy that is given by number or by name."""
    numbers = {str(number): number for number in ENEMIES}
    numbers |= {facts.name.lower(): number for number, facts in ENEMIES.items()}
    word = str(enemy).strip().lower()
    if word not in numbers:
        raise unknown("EvoMan enemy", str(enemy), numbers)
    return numbers[word]


def enemy_numbers(enemies: Any) -> tuple[int, ...]:
    """Return the numbers in `2`, `"airman"`, `"1+2+4+7"`, `"all"` or a list of enemies."""
    if isinstance(enemies, str):
        enemies = ENEMIES if enemies.strip().lower() == "all" else enemies.split("+")
    numbers = tuple(map(enemy_number, enemies if isinstance(enemies, Iterable) else [enemies]))
    if not numbers:
        raise InputError("No enemies were given. Name at least one, from 1 to 8.")
    return numbers


def new_fights(numbers: tuple[int, ...], options: Options) -> np.ndarray:
    """Return a fight against each of these enemies, as it stands before any random draw."""
    fights = np.zeros(len(numbers), FIGHT)
    arenas = [name for name, blocks in ARENAS.items() for _ in blocks]  # Of each of BLOCKS.
    for fight, number in zip(fights, numbers, strict=True):
        facts, player, enemy = ENEMIES[number], fight["player"], fight["enemy"]
        player["x"], player["y"] = facts.player_start
        enemy["x"], enemy["y"] = facts.start
        player["facing"], enemy["facing"] = 1, -1
        player["life"] = enemy["life"] = 100
        fight["blocks"] = sum(1 << i for i, arena in enumerate(arenas) if arena == facts.arena)
        fight["number"] = number
        fight["frame_limit"] = options.max_frames or facts.frame_limit
        fight["contact_damage"] = facts.contact_damage
        fight["contact_shoves"] = facts.contact_shoves
    fights["level"] = options.level
    fights["rounding"] = 0.5 if options.rounding == "nearest" else 0.0
    fights["contact_hurts_enemy"] = options.contact_hurts == "enemy"
    fights["controlled"] = options.enemy_mode == "controlled"
    fights["random_volley"] = options.volley == "random"
    fights["start"] = STARTS.index(options.start)
    fights["vary"] = round(STEPS_AN_OCTAVE * np.log2(options.vary))
    fights["belt"] = 1
    fights["volley"] = 2
    return fights
