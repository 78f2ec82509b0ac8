"""Reading `.SC2Replay` files, without the game."""

import functools
import importlib.util
import io
import json
import os
import runpy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.games.starcraft.builds import WORKERS, Builds
from sparring.support import files
from sparring.support.errors import InputError, require
from sparring.support.mirror import locate

SUFFIX = ".sc2replay"
MAX_BYTES = 2**27
_MAGIC = b"MPQ\x1b"
_TRACKER = "replay.tracker.events"
_FIRST_TRACKED = (2, 0, 8)
_RESULTS = {1: "Win", 2: "Loss", 3: "Tie"}
_RACES = {race[:4]: race for race in WORKERS.values()}
_HUMAN, _COMPUTER = 1, 2
# The game records sprays, dances, skins and its own bookkeeping as upgrades.
_NOT_RESEARCH = ("Spray", "RewardDance", "GameHeart", "GhostAlternate")


@dataclass(frozen=True, kw_only=True)
class Side:
    """One player of a replay. Units and upgrades have the game's own internal names."""

    player: int
    name: str
    race: str  # Terran, Protoss or Zerg, in whatever language the game was played.
    result: str  # Win, Loss, Tie or Undecided.
    build_order: list[str]
    build_loops: list[int]  # The game loop of each item.
    units: dict[str, int]  # How many of each were made in the whole match.
    upgrades: list[str]


@dataclass(frozen=True, kw_only=True)
class Replay:
    file: str
    map: str
    version: str
    base_build: int
    game_loops: int
    players: list[Side]


def find_replays(source: str | os.PathLike[str]) -> list[Path]:
    """Return a file itself, or all the replays in and below a folder."""
    path = locate(source)
    if not os.path.isdir(path):
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() == SUFFIX and file.is_file() and not file.name.startswith("._")
    )
    if not found:
        raise InputError(f"There is no .SC2Replay file in {source}. Name a folder that has some.")
    return found


def read_bytes(path: Path) -> bytes:
    data = files.read_bytes(path, "replay", MAX_BYTES)
    if data.startswith(b"PK"):
        raise InputError(f"{path} is a zip archive. Unpack it, and name the folder.")
    if not data.startswith(_MAGIC):
        state = "not a StarCraft II replay, or is damaged" if data else "empty"
        raise InputError(f"{path} is {state}. Name a .SC2Replay file as the game saved it.")
    return data


def read_replay(path: Path, *, builds: bool = True) -> Replay:
    """Return who played and who won. With `builds`, which needs tracker events, what they built."""
    decoders, mpyq = protocol(), require("mpyq", "starcraft")
    data = read_bytes(path)
    try:
        return _read(path, mpyq.MPQArchive(io.BytesIO(data), listfile=False), decoders, builds)
    except InputError:
        raise
    except Exception as error:  # Neither library checks its input, so any error may come.
        raise InputError(
            f"{path} is damaged or cut short, and cannot be read. Copy or download it again."
        ) from error


def read_replays(source: Path, *, builds: bool = True) -> tuple[list[Replay], list[InputError]]:
    """Return the replays in a file or folder that can be read, and an error for each other one."""
    replays, errors = [], []
    for path in find_replays(source):
        try:
            replays.append(read_replay(path, builds=builds))
        except InputError as error:
            errors.append(error)
    return replays, errors


@functools.cache
def protocol() -> Mapping[str, Any]:
    """Return s2protocol's newest decoders.

    The parts that are read here describe their own layout, so these decode every build, also
    those that s2protocol has no module for. The file is run directly, because the package that
    holds it imports `imp`, which Python 3.12 removed.
    """
    require("s2protocol", "starcraft")
    spec = importlib.util.find_spec("s2protocol.versions")
    assert spec and spec.origin
    modules = Path(spec.origin).parent.glob("protocol*.py")
    return runpy.run_path(str(max(modules, key=lambda f: int(f.stem.removeprefix("protocol")))))


def _read(path: Path, archive: Any, decoders: Mapping[str, Any], builds: bool) -> Replay:
    header = decoders["decode_replay_header"](archive.header["user_data_header"]["content"])
    if not header["m_signature"].startswith(b"StarCraft II replay"):
        raise InputError(f"{path} is not a StarCraft II replay, or is damaged. Name another file.")
    release = tuple(header["m_version"][f"m_{part}"] for part in ("major", "minor", "revision"))
    version = ".".join(map(str, release))
    tracked = archive.read_file(_TRACKER) if builds else b""
    if builds and not tracked:
        _check_index(archive)
        cause = (
            "the game records them only since version 2.0.8"
            if release < _FIRST_TRACKED
            else "some replays, such as anonymised ones, are saved without them"
        )
        raise InputError(
            f"{path} (version {version}) has no tracker events, which say what was built: "
            f"{cause}. Use a replay that a player saved with version 2.0.8 or later."
        )
    events = list(decoders["decode_replay_tracker_events"](tracked))
    details = decoders["decode_replay_details"](
        archive.read_file("replay.details") or archive.read_file("replay.details.backup")
    )
    summary = json.loads(archive.read_file("replay.gamemetadata.json") or "{}")
    return Replay(
        file=str(path),
        map=_text(details["m_title"]),
        version=version,
        base_build=header["m_version"]["m_baseBuild"],
        game_loops=header["m_elapsedGameLoops"],
        players=list(_sides(details["m_playerList"] or [], events, summary.get("Players", []))),
    )


def _sides(
    listed: list[dict[str, Any]], events: list[dict[str, Any]], summary: list[dict[str, Any]]
) -> Iterator[Side]:
    """Yield the players from a replay's list of them, its tracker events and its summary."""
    builds, races = _count(events)
    summaries = {entry.get("PlayerID"): entry for entry in summary}
    for number, entry in zip(_numbers(len(listed), events), listed, strict=True):
        own, known = builds.get(number, Builds()), summaries.get(number, {})
        # The list names a race in the player's language, so it is the last resort.
        race = races.get(number) or _RACES.get(known.get("AssignedRace", ""))
        yield Side(
            player=number,
            name=_text(entry["m_name"]).rpartition("<sp/>")[2],  # After the clan's tag.
            race=race or _text(entry["m_race"]),
            result=_RESULTS.get(entry["m_result"]) or known.get("Result", "Undecided"),
            build_order=[item.name for item in own.order],
            build_loops=[item.loop for item in own.order],
            units=own.units,
            upgrades=own.upgrades,
        )


def _count(events: Iterable[dict[str, Any]]) -> tuple[dict[int, Builds], dict[int, str]]:
    """Return what each player built, and the race of its first workers."""
    builds: dict[int, Builds] = {}
    races: dict[int, str] = {}
    owners: dict[int, int] = {}
    for event in events:
        loop = event["_gameloop"]
        if "m_unitTypeName" in event:  # A unit's birth, start or morph. A morph names no owner.
            tag = event["m_unitTagIndex"] << 32 | event["m_unitTagRecycle"]
            kind = _text(event["m_unitTypeName"])
            owner = owners[tag] = event.get("m_upkeepPlayerId", owners.get(tag, 0))
            builds.setdefault(owner, Builds()).see(loop, tag, kind)
            if kind in WORKERS:
                races.setdefault(owner, WORKERS[kind])
        elif "m_upgradeTypeName" in event:
            upgrade = _text(event["m_upgradeTypeName"])
            if loop and event["m_count"] > 0 and not upgrade.startswith(_NOT_RESEARCH):
                builds.setdefault(event["m_playerId"], Builds()).research(loop, upgrade)
    return builds, races


def _numbers(count: int, events: Iterable[dict[str, Any]]) -> list[int]:
    """Return the number by which events know each listed player. A lobby may leave gaps."""
    seated = sorted(
        (event["m_slotId"], event["m_playerId"])
        for event in events
        if event.get("m_slotId") is not None and event["m_type"] in (_HUMAN, _COMPUTER)
    )
    return [number for _, number in seated] if len(seated) == count else [*range(1, count + 1)]


def _check_index(archive: Any) -> None:
    """Raise if a part is missing because the archive's index is damaged."""
    names = archive.read_file("(listfile)").decode().split()
    if any(archive.get_hash_table_entry(name) is None for name in names):
        raise LookupError("a listed part is not in the index")
    if _TRACKER in names:
        block = archive.block_table[archive.get_hash_table_entry(_TRACKER).block_table_index]
        if block.size or block.archived_size:
            raise LookupError("the tracker events cannot be reached")


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")
