"""The game: a map, its fog and time limit, and where strategies and replays come from."""

import operator
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from sparring.core.abilities import Rows
from sparring.core.game import DEFAULT_VIEW, Game, Space
from sparring.core.player import Player
from sparring.games import strategy
from sparring.games.microrts import bots, engine, maps
from sparring.games.microrts.layout import KINDS, SPACE, VOCABULARY
from sparring.games.microrts.replays import ORDER, Replay, read_replays
from sparring.games.microrts.table import FACTS, STATS, MicroRTSTable
from sparring.support.errors import InputError, require, unknown
from sparring.support.mirror import locate
from sparring.support.names import Name, parse

_OPTIONS = ("fog", "ticks", "noise", "record", "replays", "build_order", "blank", "follow", "score")

_NETWORK = {"network": "rts", "hidden": (128, 128), "memory": 32}
# The map is a small window round the asked unit, and the rows of units are relative to it. So
# convolutions and attention among the units add more time than they add skill.
_NETWORK |= {"channels": (), "attention_layers": 0}
_COMMON = {**_NETWORK, "discount": 0.997, "reward_scale": 1.0, "sequence": 8, "max_gradient": 1.0}
_COMMON |= {"rollout": 32, "evaluate_matches": 100, "final_matches": 200, "table_matches": 50}
_BY_ALGO: dict[str, dict[str, Any]] = {
    "clone": {"epochs": 2, "minibatch": 256, "learning_rate": 3e-3, "value_weight": 0.05},
    "ppo": {"learning_rate": 5e-4, "entropy": 0.001, "lam": 0.9, "minibatch": 512, "slots": 256},
    "vtrace": {"learning_rate": 3e-4, "minibatch": 512, "entropy": 0.002},
}


class MicroRTSGame(Game):
    version = f"1, gym-microrts {engine.VERSION}"
    views = (DEFAULT_VIEW, *bots.ENGINE_BOTS, bots.LOSER)
    slots = 512  # A forward pass has the fixed cost of about a hundred rows.
    winnable = True
    stats = STATS
    facts = MappingProxyType(FACTS)
    bots = MappingProxyType(bots.BOTS)
    rules = (
        "A real-time strategy game on a grid. Workers harvest resources, return them to a base, "
        "and build bases (cost 10) and barracks (5). A base builds workers (1), and barracks "
        "build light, heavy and ranged soldiers (2). Every order takes some ticks and cannot be "
        "called off. You are asked about one idle unit at a time. You win when the opponent has "
        "no units or buildings left."
    )

    def __init__(self, name: Name) -> None:
        name.allow(*_OPTIONS)
        require("jpype", "microrts")
        engine.javac()
        self.map = maps.find(name.variant)
        self.name = str(replace(name, variant=self.map))
        self._files = [locate(self.map).absolute()] * maps.is_file(self.map)
        if self._files:
            self.layout  # noqa: B018  It is read now, as the file may change.
        limit = maps.time_limit(self.map)
        self.fog, self.ticks = name.flag("fog"), name.integer("ticks", limit, 1, 10**6)
        self.noise, self.score = name.number("noise", 0, 0, 1), name.number("score", 0, 0, 1000)
        self.record = _folder(name.options["record"]) if "record" in name.options else None
        self.wins = self._wins(name.options.get("replays"))
        # What a seat is given to follow: the build order named, or else what a winner built.
        self.strategies = [r.strategies[seat] for seat in (0, 1) for r in self.wins[seat]]
        build_order = name.options.get("build_order")
        self.blank = name.number("blank", strategy.BLANK if build_order is None else 0, 0, 1)
        if build_order is not None:
            self.strategies = [strategy.Strategy.parse(build_order, VOCABULARY.units)]
        self.follow = name.number("follow", 1, 0, 1000)
        self.bonuses = (*VOCABULARY.bonuses * bool(self.strategies), *("score",) * bool(self.score))

    @cached_property
    def layout(self) -> maps.Map:
        return maps.read(self.map)

    @property
    def digest(self) -> str | None:
        """By this a replay knows the user's map, whatever its file is called."""
        return self.layout.digest if self._files else None

    def source_files(self) -> list[Path]:
        return self._files

    def _wins(self, source: str | None) -> list[list[Replay]]:
        """Return the replays that each seat won."""
        replays = () if source is None else read_replays(source)
        own = [r for r in replays if (r.digest or r.map) == (self.digest or self.map)]
        wins = [[r for r in own if r.winner == seat] for seat in (0, 1)]
        for replay in own:
            if (
                replay.orders[:, [2, 3, 5, 6]] >= (self.layout.width, self.layout.height) * 2
            ).any():
                raise InputError(f"A replay in {source} has an order off the map. Remove it.")
        if replays and not any(wins):
            raise InputError(f"No replay in {source} has a winner on {self.map}; record some.")
        return wins

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return SPACE

    def open(self, slots: int) -> MicroRTSTable:
        return MicroRTSTable(self, slots)

    def bot(self, name: Name) -> Player:
        name.allow()
        plain = {word.replace("-", ""): word for word in bots.BOTS}
        word = plain.get(name.variant.lower().replace("-", "").replace("_", ""))
        if word is None:
            raise unknown("microRTS bot", name.variant, bots.BOTS)
        if word == bots.WINNER:
            return bots.Winner()
        return bots.Loser(word) if word == bots.LOSER else bots.EngineBot(word)

    def following(self, orders: Rows, source: str) -> tuple[Game, list[str]]:
        """Return a game that replays `orders`. No seed reproduces bots with timed searches."""
        size = self.layout.width, self.layout.height
        bounds = (self.ticks, 2, *size, len(KINDS), *size)
        if any(len(row) != ORDER or any(map(operator.ge, row, bounds)) for row in orders):
            raise InputError(f"{source} has an order that {self.name} lacks. Record it again.")
        script, nothing = np.array(orders, np.int32).reshape(-1, ORDER), strategy.Strategy.of([])
        match = Replay(self.map, tuple(bots.REPLAY_VIEWS), None, self.ticks, (nothing,) * 2, script)
        game = MicroRTSGame(rules_only(parse(self.name)))
        game.wins = [[match], [match]]
        return game, bots.REPLAY_VIEWS

    def worst_return(self, seat: int) -> float:
        return -1.0

    def defaults(self, algo: str) -> Mapping[str, Any]:
        modes = {"self": {"magnet": 0.0}, "league": {"lineup": 2}}
        return _COMMON | _BY_ALGO.get(algo, {}) | modes


def _folder(text: str) -> Path:
    path = locate(text).absolute()
    if not text or any(part.is_file() for part in (path, *path.parents)):
        raise InputError(f"record is {text!r}, which cannot be a folder; name one that can.")
    return path


def rules_only(name: Name) -> Name:
    """Keep only the options that affect the rules. Others may name folders that no longer exist."""
    return name.without(*(key for key in name.options if key not in ("fog", "ticks")))
