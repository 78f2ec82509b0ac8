"""What a name such as `starcraft:AbyssalReef,race=zerg,difficulty=hard` asks for."""

import re
from pathlib import Path
from typing import Any

from pysc2_evolved import maps
from pysc2_evolved.env import enums, sc2_env

from sparring.games.starcraft.controls import LONGEST_DELAY, Controls
from sparring.games.starcraft.engine import MapFile
from sparring.games.strategy import BLANK
from sparring.support.errors import InputError, unknown
from sparring.support.mirror import locate
from sparring.support.names import Name

RACES = ("terran", "protoss", "zerg", "random")
DIFFICULTIES = {level.name.replace("_", "-"): level for level in enums.Difficulty}
_KEYS = (
    *("race", "opponent_race", "difficulty", "build", "delay", "fog", "loops", "units", "picks"),
    *("replays", "build_order", "blank", "follow", "score", "playback", "record"),
)


class Options:
    def __init__(self, name: Name) -> None:
        name.allow(*_KEYS)
        self.map = _find_map(name.variant or "Simple64")
        race = name.choice("race", RACES, "terran")
        self.races = (race, name.choice("opponent_race", RACES, race))
        level = name.options.get("difficulty")
        self.difficulty = None if level is None else find_difficulty(level)
        self.build = name.choice("build", list(enums.BotBuild.__members__), "random")
        self.fog = name.flag("fog", True)
        longest = sc2_env.MAX_STEP_COUNT
        usual = self.sc2_map.game_steps_per_episode or longest
        self.loops = name.integer("loops", usual, 1, longest)
        chosen = name.options.get("delay", "agent").lower() == "agent"
        self.controls = Controls(
            rows=name.integer("units", 256, 16, 1024),
            picks=name.integer("picks", 16, 1, 64),
            delay=0 if chosen else name.integer("delay", 0, 1, LONGEST_DELAY),
        )
        self.blank = name.number("blank", 0 if "build_order" in name.options else BLANK, 0, 1)
        self.follow, self.score = name.number("follow", 1, 0), name.number("score", 0, 0)
        self.replays, self.build_order = _path(name, "replays"), name.options.get("build_order")
        self.playback = _path(name, "playback") or self.replays
        self.record = _path(name, "record", exists=False)
        if self.solo and (given := name.options.keys() & {"difficulty", "opponent_race", "build"}):
            raise InputError(f"{self.map} is a map for one player; leave {min(given)} out.")

    @property
    def sc2_map(self) -> Any:
        """pysc2's map."""
        return MapFile(self.map) if isinstance(self.map, Path) else maps.get(self.map)

    @property
    def solo(self) -> bool:
        """Whether the map is a mini-game, which is played for its score."""
        return bool(self.sc2_map.players == 1)

    def players(self, difficulty: str | None) -> list[Any]:
        """Return pysc2's players, the second of whom is the game's bot at `difficulty`."""
        own, other = (enums.Race[race] for race in self.races)
        if self.solo:
            return [sc2_env.Agent(own, "seat 0")]
        if difficulty is None:
            return [sc2_env.Agent(own, "seat 0"), sc2_env.Agent(other, "seat 1")]
        bot = sc2_env.Bot(other, DIFFICULTIES[difficulty], enums.BotBuild[self.build])
        return [sc2_env.Agent(own, "seat 0"), bot]


def find_difficulty(text: str) -> str:
    """Return a difficulty's name, from any spelling of it or from its number, 1 to 10."""
    for name, level in DIFFICULTIES.items():
        if _plain(text) in (_plain(name), str(level.value)):
            return name
    raise unknown("difficulty", text, DIFFICULTIES)


def _find_map(text: str) -> str | Path:
    if text.lower().endswith(".sc2map") and (file := locate(text)).is_file():
        return file.absolute()
    listed = maps.get_maps()
    for name, kind in listed.items():
        if _plain(text).removesuffix("sc2map") in (_plain(name), _plain(kind.filename or name)):
            return str(name)
    near = unknown("StarCraft II map", text, sorted(map(str.lower, listed)))
    raise InputError(
        f"{near} Name one of pysc2's, such as Simple64 or AbyssalReef, or a .SC2Map file."
    )


def _plain(text: str) -> str:
    return re.sub(r"[\s_'.-]", "", text.lower())


def _path(name: Name, key: str, exists: bool = True) -> Path | None:
    if key not in name.options:
        return None
    path = locate(name.options[key])
    if not name.options[key] or (exists and not path.exists()):
        raise InputError(f"{key} is {name.options[key]!r}, which does not exist. Check the path.")
    if not exists and path.is_file():
        raise InputError(f"{key} is {name.options[key]!r}, which is a file. Name a folder.")
    return path.absolute()
