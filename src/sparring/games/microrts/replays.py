"""Replays: every order of a match, as JSON. The engine has no chance, so they play back exactly."""

import functools
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparring.games.microrts.layout import KINDS, TYPES
from sparring.games.microrts.maps import ALIASES, MAX_SIDE
from sparring.games.strategy import Strategy
from sparring.storage.tensors import FORMAT, check_format
from sparring.support.errors import InputError, describe
from sparring.support.files import read_text, write_atomically
from sparring.support.mirror import locate

KIND = "microrts-replay"
ORDER = 7  # Tick, seat, the unit's x and y, the index in `KINDS`, and the x and y aimed at.
_RECORD = "Record some by playing on microrts:MAP,record=FOLDER."


@dataclass(frozen=True)
class Replay:
    map: str
    players: tuple[str, ...]  # A bot's name, or "agent".
    winner: int | None
    ticks: int
    strategies: tuple[Strategy, ...]  # What each seat built.
    orders: np.ndarray  # int32 [n, ORDER], by tick.
    digest: str | None = None  # Of the map, if it is the user's.

    def save(self, folder: Path) -> None:
        """Write it under a name made from its content, so that copies of a match count once."""
        plain = {"format": FORMAT, "kind": KIND, "map": self.map, "players": self.players}
        plain |= {"map_digest": self.digest} if self.digest else {}
        counters = {"winner": self.winner, "ticks": self.ticks}
        strategies = [strategy.as_json() for strategy in self.strategies]
        document = {**plain, **counters, "strategies": strategies, "orders": self.orders.tolist()}
        text = json.dumps(document, separators=(",", ":"))
        digest = hashlib.sha256(text.encode()).hexdigest()[:12]
        write_atomically(folder / f"{'_'.join(self.players)}_{digest}.json", text + "\n")


def read_replay(path: Path) -> Replay:
    text = read_text(path, "replay")
    try:
        data = json.loads(text)
        if not isinstance(data, dict) or data.get("kind") != KIND:
            raise ValueError(f"its kind is not {KIND}")
        check_format(data, str(path))
        orders = np.array(data["orders"], np.int32).reshape(len(data["orders"]), ORDER)
        strategies = tuple(map(Strategy.from_json, data["strategies"]))
        name, ticks, digest = data["map"], int(data["ticks"]), data.get("map_digest")
        if not isinstance(name, str) or not isinstance(digest, str | None):
            raise ValueError("its map has no name")
        side = int(name.partition("x")[0]) if name in ALIASES else MAX_SIDE
        bounds = (ticks, 2, side, side, len(KINDS), side, side)
        if ((orders < (0, 0, 0, 0, 1, 0, 0)) | (orders >= bounds)).any():
            raise ValueError("an order is out of range")
        if (np.diff(orders[:, 0]) < 0).any():
            raise ValueError("its orders are not sorted by tick")
        if len(strategies) != 2 or repr(data["winner"]) not in ("0", "1", "None"):
            raise ValueError("it needs a strategy for each seat, and a winner of 0, 1 or null")
        if unknown_units := {name for z in strategies for name in z.order} - set(TYPES):
            raise ValueError(f"{min(unknown_units)!r} is not a unit")
        players = tuple(map(str, data["players"]))
        return Replay(name, players, data["winner"], ticks, strategies, orders, digest)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError, RecursionError) as e:
        raise InputError(
            f"{path} is not a whole microRTS replay ({describe(e)}). Remove it, or record it again."
        ) from e


def read_replays(source: str) -> tuple[Replay, ...]:
    """Return the replay in a file, or those in a folder, in the order of their names."""
    path = locate(source).absolute()
    if not source or not os.path.exists(path):
        raise InputError(f"There is no replay or folder at {source!r}. {_RECORD}")
    files = [path]
    if path.is_dir():
        # A Mac leaves a hidden `._NAME` beside each file that it copies to another kind of disk.
        files = [
            f for f in sorted(path.iterdir()) if f.suffix.lower() == ".json" and f.name[0] != "."
        ]
    if not files:
        raise InputError(f"{source} holds no replays. {_RECORD}")
    return _read(tuple((file, file.lstat().st_mtime_ns) for file in files))


@functools.lru_cache(maxsize=2)  # Each member of a league, and each evaluation, makes the game.
def _read(files: tuple[tuple[Path, int], ...]) -> tuple[Replay, ...]:
    return tuple(read_replay(file) for file, _ in files)
