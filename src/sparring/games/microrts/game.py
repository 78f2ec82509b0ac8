"""The game: its maps, fog and time limit, and where strategies and replays come from."""

import operator
from collections.abc import Mapping
from dataclasses import replace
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
from sparring.games.microrts.site import Site
from sparring.games.microrts.table import FACTS, STATS, MicroRTSTable
from sparring.support.errors import InputError, require, unknown
from sparring.support.mirror import locate
from sparring.support.names import Name, parse

_RULES = ("fog", "ticks")
_SIDE_OPTIONS = ("noise", "record", "replays", "build_order", "blank", "follow", "score", "damage")

_COMMON = {
    **{"network": "pointer", "hidden": (32, 128, 128)},
    # For network=rts. The map is a small window round the asked unit, and the rows of units are
    # relative to it. So convolutions and attention among the units add more time than skill.
    **{"memory": 32, "channels": (), "attention_layers": 0, "sequence": 8},
    **{"discount": 0.999, "discount_per": "ticks", "reward_scale": 1.0, "max_gradient": 1.0},
    **{"rollout": 32, "evaluate_matches": 100, "final_matches": 200, "table_matches": 50},
}
_BY_ALGO: dict[str, dict[str, Any]] = {
    "clone": {"epochs": 2, "minibatch": 256, "learning_rate": 3e-3, "value_weight": 0.05},
    "ppo": {"learning_rate": 5e-4, "entropy": 0.001, "lam": 0.9, "minibatch": 512, "slots": 256},
    # A barracks pays hundreds of decisions later. With a shorter trace, or without the clip and the
    # teacher, a clone unlearns it before its value has learnt what it is worth.
    "vtrace": {
        **{"learning_rate": 3e-4, "minibatch": 2048, "epochs": 2, "clip": 0.15, "slots": 128},
        **{"rollout": 128, "sequence": 128, "lam": 0.99, "trace": 0.99, "upgo": 0.02},
        **{"critics": False, "value_weight": 0.2, "entropy": 1e-4, "teacher_kl": 0.02},
        "strategy_kl": 0.2,
    },
    "dqn": {"discount": 0.997},  # For each decision.
}
# On the smallest maps the first workers' fights decide. A short trace learns those faster, and
# large minibatches bear a learning rate that is ten times as high.
_SMALL_SIDE = 8
_SMALL_VTRACE = {
    **{"learning_rate": 3e-3, "epochs": 3, "clip": 0.2, "slots": 512, "rollout": 32},
    **{"sequence": 32, "lam": 0.9, "trace": 0.9, "value_weight": 0.3, "teacher_kl": 0.001},
    "fine_tuning": {"learning_rate": 3e-4},  # The high one sets a strong agent back.
}
# PPO's usual self-play, with its high entropy bonus, and small batches both unlearn a clone.
_PPO_SELF_PLAY = {
    **{"magnet": 0.0, "entropy": 3e-4, "learning_rate": 4e-4, "lam": 0.97},
    **{"rollout": 128, "minibatch": 2048, "epochs": 3},
}
# With a small share of the steps, an exploiter from the supervised start never catches up.
_LEAGUE = {"main_share": 0.8, "branch": True, "league_exploiters": 0, "bot_share": 0.2}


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
        name.allow(*_RULES, *_SIDE_OPTIONS)
        require("jpype", "microrts")
        engine.javac()
        names = maps.find_all(name.variant)
        self.name = str(replace(name, variant="+".join(names)))
        self.sites = [Site(x, name.integer("ticks", maps.time_limit(x), 1, 10**6)) for x in names]
        self._files = [locate(x).absolute() for x in dict.fromkeys(names) if maps.is_file(x)]
        self.fog, self.damage = name.flag("fog"), name.number("damage", 0, 0, 1000)
        self.noise, self.score = name.number("noise", 0, 0, 1), name.number("score", 0, 0, 1000)
        self.record = _folder(name.options["record"]) if "record" in name.options else None
        source, build_order = name.options.get("replays"), name.options.get("build_order")
        self.blank = name.number("blank", strategy.BLANK if build_order is None else 0, 0, 1)
        if source is not None:
            replays = read_replays(source)
            for site in self.sites:
                site.take(replays, source)
        if build_order is not None:
            named = strategy.Strategy.parse(build_order, VOCABULARY.units)
            for site in self.sites:
                site.strategies = [named]
        self.follow = name.number("follow", 1, 0, 1000)
        guided, scored = bool(self.sites[0].strategies), bool(self.score or self.damage)
        self.bonuses = (*VOCABULARY.bonuses * guided, *("score",) * scored)

    def source_files(self) -> list[Path]:
        return self._files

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
        limits = ((site.ticks, site.layout.width, site.layout.height) for site in self.sites)
        ticks, *size = map(max, zip(*limits, strict=True))
        bounds = (ticks, 2, *size, len(KINDS), *size)
        if any(len(row) != ORDER or any(map(operator.ge, row, bounds)) for row in orders):
            raise InputError(f"{source} has an order that {self.name} lacks. Record it again.")
        script, nothing = np.array(orders, np.int32).reshape(-1, ORDER), strategy.Strategy.of([])
        match = Replay("", tuple(bots.REPLAY_VIEWS), None, ticks, (nothing,) * 2, script)
        game = MicroRTSGame(parse(self.name).without(*_SIDE_OPTIONS))
        for site in game.sites:  # The match's seed picks the map, as it did in play.
            site.wins = [[match], [match]]
        return game, bots.REPLAY_VIEWS

    def worst_return(self, seat: int) -> float:
        return -1.0

    def defaults(self, algo: str) -> Mapping[str, Any]:
        modes = {"self": _PPO_SELF_PLAY if algo == "ppo" else {}, "league": _LEAGUE}
        tuned = _BY_ALGO.get(algo, {})
        if algo == "vtrace" and all(maps.longer_side(x.name) <= _SMALL_SIDE for x in self.sites):
            tuned = tuned | _SMALL_VTRACE
        return _COMMON | tuned | modes


def _folder(text: str) -> Path:
    path = locate(text).absolute()
    if not text or any(part.is_file() for part in (path, *path.parents)):
        raise InputError(f"record is {text!r}, which cannot be a folder; name one that can.")
    return path
