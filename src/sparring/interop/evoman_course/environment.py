"""`Environment`, with the course's keywords and methods."""

import functools
import logging
from pathlib import Path
from typing import Any

import numpy as np

from sparring.games.evoman.options import Options, enemy_number, enemy_numbers, new_fights
from sparring.games.evoman.rules.state import SENSORS
from sparring.games.evoman.scripts import fight_out
from sparring.interop.evoman_course import state
from sparring.interop.evoman_course.controller import Controller
from sparring.support.errors import InputError, unknown
from sparring.support.files import append

log = logging.getLogger(__name__)

LOG = "evoman_logs.txt"
# The keywords that are words: the first is the default.
_WORDS = {
    "multiplemode": ("no", "yes"),
    "contacthurt": ("player", "enemy"),
    "randomini": ("no", "yes"),
    "playermode": ("ai",),
    "enemymode": ("static", "ai"),
    "inputscoded": ("no",),
    "loadplayer": ("yes",),
    "loadenemy": ("yes",),
    "logs": ("on", "off"),
    "savelogs": ("yes", "no"),
}
_NOT_OFFERED = {
    ("playermode", "human"): "To play yourself, run: sparring watch evoman:1 human",
    ("inputscoded", "yes"): "Bin the sensors in your controller.",
    ("loadplayer", "no"): "A fight has both fighters.",
    ("loadenemy", "no"): "A fight has both fighters.",
}
# These are for the window and the keyboard, and change no result.
_DISPLAY = {"speed": "fastest", "visuals": False, "sound": "off", "fullscreen": False}
_DISPLAY |= {"clockprec": "low", "overturetime": 100, "use_joystick": False, "timeexpire": 3000}
_KEYWORDS: dict[str, Any] = {key: words[0] for key, words in _WORDS.items()} | _DISPLAY
_KEYWORDS |= dict.fromkeys(("player_controller", "enemy_controller", "solutions"))
_KEYWORDS |= {"level": 2, "edition": "modern", "rounding": None, "volley": None}


class NotOffered(InputError, AttributeError):
    """A part of the original's interface that we lack. `hasattr` answers no to it."""


class Fighter:
    """`env.player` or `env.enemy`: a fighter in the present or the last fight."""

    def __init__(self, environment: "Environment", name: str) -> None:
        self._environment, self._name = environment, name

    @property
    def life(self) -> float:
        return float(self._environment._fights[self._name]["life"][0])

    def __getattr__(self, name: str) -> Any:
        raise NotOffered(f"sparring's fighters have a life, and no {name}. Use the sensors.")


class Environment:
    """Fights between controllers and EvoMan's enemies. Keywords are also its attributes."""

    def __init__(self, experiment_name: str = "test", **keywords: Any) -> None:
        vars(self).update(_KEYWORDS, experiment_name=experiment_name, enemies=[1])
        for name, value in keywords.items():
            self.update_parameter(name, value)
        self.enemyn = enemy_numbers(self.enemies)[0]
        self._fights = self._opening(self.enemyn)
        self.player, self.enemy = Fighter(self, "player"), Fighter(self, "enemy")
        for name in ("player_controller", "enemy_controller"):
            if getattr(self, name) is None:
                setattr(self, name, Controller())

    def __getattr__(self, name: str) -> Any:
        raise NotOffered(
            f"sparring's Environment has no {name}. docs/evoman.md lists what it offers."
        )

    def __setattr__(self, name: str, value: Any) -> None:
        """Check a keyword where it is given, whichever way that is."""
        if name in _WORDS:
            if isinstance(value, str) and (remedy := _NOT_OFFERED.get((name, value))):
                raise InputError(f"sparring does not offer {name}={value!r}. {remedy}")
            if not isinstance(value, str) or value not in _WORDS[name]:
                known = " or ".join(map(repr, _WORDS[name]))
                raise InputError(f"{name} is {value!r}; give {known}.")
        elif name == "enemies":
            enemy_numbers(value)
        elif name == "visuals" and value and value != "no":
            _warn_of_no_window()
        super().__setattr__(name, value)

    def update_parameter(self, name: str, value: Any) -> None:
        if name not in (known := [*_KEYWORDS, "enemies", "experiment_name"]):
            raise unknown("keyword", str(name), known)
        setattr(self, name, value)

    def play(self, pcont: Any = "None", econt: Any = "None") -> tuple[Any, ...]:
        """Return the fitness, the two lives and the frames, of one enemy or of them all."""
        enemies = enemy_numbers(self.enemies)
        if self.multiplemode == "no":
            return self.run_single(enemies[0], pcont, econt)
        if len(enemies) < 2:
            raise InputError('multiplemode="yes" needs two or more enemies. Add one, or set "no".')
        results = [self.run_single(enemy, pcont, econt) for enemy in enemies]
        return tuple(self.cons_multi(np.array(column)) for column in zip(*results, strict=True))

    def run_single(self, enemyn: Any, pcont: Any = "None", econt: Any = "None") -> tuple[Any, ...]:
        self.enemyn = enemy_number(enemyn)
        self._fights = fights = self._opening(self.enemyn)
        # A fight without chance leaves the generator alone, for the script's own draws.
        chance = self.randomini == "yes" or fights["random_volley"][0]
        seed = np.random.randint(2**63, dtype=np.uint64) if chance else np.uint64(0)
        player, enemy = (
            Controller() if given is None else given
            for given in (self.player_controller, self.enemy_controller)
        )
        fight_out(fights, seed, player, pcont, enemy, econt)
        fitness = self.fitness_single()
        player_life, enemy_life, frames = self.player.life, self.enemy.life, self.time
        if self.logs == "on":
            self.print_logs(
                f"Enemy {self.enemyn}: fitness {fitness}, player life {player_life:g}, "
                f"enemy life {enemy_life:g}, {frames} frames"
            )
        return fitness, player_life, enemy_life, frames

    def fitness_single(self) -> Any:
        lives = 0.9 * (100 - self.get_enemylife()) + 0.1 * self.get_playerlife()
        return lives - np.log(self.get_time())

    def cons_multi(self, values: np.ndarray) -> Any:
        return values.mean() - values.std()

    @property
    def time(self) -> int:
        return int(self._fights["frame"][0])

    def get_playerlife(self) -> float:
        return self.player.life

    def get_enemylife(self) -> float:
        return self.enemy.life

    def get_time(self) -> int:
        return self.time

    def get_num_sensors(self) -> int:
        return SENSORS

    def update_solutions(self, solutions: Any) -> None:
        self.solutions = solutions

    def get_solutions(self) -> Any:
        return self.solutions

    def save_state(self) -> None:
        state.save(Path(self.experiment_name), self.solutions)

    def load_state(self) -> None:
        self.solutions = state.load(Path(self.experiment_name))

    def state_to_log(self) -> None:
        keys = ("enemies", "level", "edition", *_WORDS)
        self.print_logs("\n".join(f"{key}: {getattr(self, key)}" for key in keys))

    def print_logs(self, text: Any) -> None:
        if self.logs == "on":
            print(text)
            if self.savelogs == "yes":
                append(Path(self.experiment_name, LOG), f"{text}\n")

    def _opening(self, enemy: int) -> np.ndarray:
        rules = (self.edition, self.rounding, self.volley, self.level, self.contacthurt)
        texts = (value if value is None else str(value) for value in rules)
        data = _opening(enemy, *texts, self.randomini == "yes", self.enemymode == "ai")
        return data.copy()


@functools.cache
def _opening(
    enemy: int,
    edition: str,
    rounding: str | None,
    volley: str | None,
    level: str,
    contact_hurts: str,
    random: bool,
    controlled: bool,
) -> np.ndarray:
    options = Options.of(
        edition=edition,
        rounding=rounding,
        volley=volley,
        level=level,
        contact_hurts=contact_hurts,
        start="random" if random else "fixed",
        enemy_mode="controlled" if controlled else "scripted",
    )
    return new_fights((enemy,), options)


@functools.cache
def _warn_of_no_window() -> None:
    log.warning(
        "visuals=True opens no window. To see a standard controller's fight, run: "
        "sparring watch evoman:1 course:FILE --out fight.mp4"
    )
