"""Strategies, AlphaStar's z: what a winner built, as a policy's input and as rewards.

The target strategy comes from a replay or an option, never from the match in play. Pseudo-rewards
measure how close the seat's own builds come to it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparring.core import seeds
from sparring.support.errors import unknown

ORDER_LENGTH = 20
ACTIVE = 0.25  # The probability that a pseudo-reward is paid in a match.
BLANK = 0.1  # The share of matches without a strategy.
_KINDS = ("units", "upgrades", "effects")
_ORDER_WEIGHT, _STATISTIC_WEIGHT = 4.0, 6.0  # A win is worth 1.
_FADE = (1.0, 0.5, 0.25)  # Scales the statistics' rewards in each 8 minutes; 0 after that.
# Indices of random draws. They are high so as not to collide with the game's, from the same key.
_BLANK_DRAW, _PICK_DRAW, _ACTIVE_DRAWS = 101, 102, 103


@dataclass(frozen=True)
class Strategy:
    order: tuple[str, ...] = ()  # The first `ORDER_LENGTH` things built.
    units: Mapping[str, int] = field(default_factory=dict)  # How many of each were ever built.
    upgrades: frozenset[str] = frozenset()
    effects: frozenset[str] = frozenset()

    @classmethod
    def of(cls, built: Sequence[str]) -> Self:
        """Return the strategy of a player that built these units, in this order."""
        return cls(tuple(built[:ORDER_LENGTH]), dict(Counter(built)))

    @classmethod
    def parse(cls, text: str, units: Sequence[str]) -> Self:
        """Return the strategy of a build order such as `Pylon+Gateway`, in any letter case."""
        names = {name.lower(): name for name in units}
        words = [word.strip().lower() for word in text.split("+")]
        for word in words:
            if word not in names:
                raise unknown("unit in build_order", word, names)
        return cls.of([names[word] for word in words])

    def as_json(self) -> dict[str, Any]:
        sets = {"upgrades": sorted(self.upgrades), "effects": sorted(self.effects)}
        return {"build_order": list(self.order), "units": dict(self.units), **sets}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        order = tuple(map(str, data["build_order"]))
        units = {str(name): int(n) for name, n in dict(data.get("units", Counter(order))).items()}
        sets = (frozenset(map(str, data.get(kind, ()))) for kind in _KINDS[1:])
        return cls(order[:ORDER_LENGTH], units, *sets)


def edit_distance(first: Sequence[str], second: Sequence[str]) -> int:
    """Return the fewest insertions, deletions and replacements that turn one into the other."""
    row = list(range(len(second) + 1))
    for name in first:
        row = _next_row(row, name, second)
    return row[-1]


def _next_row(row: list[int], name: str, target: Sequence[str]) -> list[int]:
    """Return the next row of the Levenshtein table against `target`, after appending `name`."""
    after = [row[0] + 1]
    for i, wanted in enumerate(target):
        after.append(min(row[i] + (name != wanted), row[i + 1] + 1, after[i] + 1))
    return after


def draw(strategies: Sequence[Strategy], key: int, blank: float = BLANK) -> Strategy | None:
    """Return one of the strategies, or with probability `blank` none."""
    if not strategies or seeds.uniform(np.uint64(key), _BLANK_DRAW) < blank:
        return None
    return strategies[int(seeds.uniform(np.uint64(key), _PICK_DRAW) * len(strategies))]


@dataclass(frozen=True)
class Vocabulary:
    """What can be built in a game. Other names count in distances, but have no feature."""

    units: tuple[str, ...]
    upgrades: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    ahead: int = ORDER_LENGTH  # How many of the order's coming items the policy sees one by one.

    @cached_property
    def columns(self) -> dict[str, int]:
        names = dict.fromkeys((*self.units, *self.upgrades, *self.effects))
        return {name: column for column, name in enumerate(names)}

    @property
    def size(self) -> int:
        """The width of `Tracker.features`."""
        return 2 + (self.ahead + 3) * len(self.columns)

    @property
    def bonuses(self) -> tuple[str, ...]:
        return ("build_order", *(kind for kind in _KINDS if getattr(self, kind)), "unit_counts")


@dataclass
class _Progress:
    """One seat's progress towards its target in one match."""

    target: Strategy | None
    weights: dict[str, float]  # Of the rewards that are active.
    row: list[int]  # The edit distances from the order so far to each prefix of the target's.
    order: list[str] = field(default_factory=list)
    made: dict[str, Counter[str]] = field(default_factory=lambda: {k: Counter() for k in _KINDS})


class Tracker:
    """One seat of a table: what it has built in each slot, and how near that is to its strategy.

    `totals` holds each pseudo-reward's sum so far: the fall in its distance to the target,
    divided by the order's length, the vocabulary's size or the target's number of units.
    `features` is zero without a strategy. With one it holds a 1, the share of the order that is
    done, and a row over the vocabulary for each coming item, for the rest of the order, for what
    is wanted in all, and for what is still missing.
    """

    def __init__(self, vocabulary: Vocabulary, slots: int, weight: float = 1.0) -> None:
        self.vocabulary, self.weight = vocabulary, weight
        self.features = np.zeros((slots, vocabulary.size), np.float32)
        self.totals = np.zeros((slots, len(vocabulary.bonuses)))
        self._columns = {name: column for column, name in enumerate(vocabulary.bonuses)}
        self._progress = [_Progress(None, {}, [0]) for _ in range(slots)]

    def start(self, slot: int, target: Strategy | None, key: int) -> None:
        """Begin a match. `key` draws the rewards that are active in it."""
        progress = self._progress[slot] = _Progress(target, {}, [0])
        self.features[slot], self.totals[slot] = 0, 0
        if target is None:
            return
        progress.row = list(range(len(target.order) + 1))
        weights = {k: _STATISTIC_WEIGHT / max(1, len(getattr(self.vocabulary, k))) for k in _KINDS}
        weights["build_order"] = _ORDER_WEIGHT / ORDER_LENGTH
        weights["unit_counts"] = _STATISTIC_WEIGHT / max(ORDER_LENGTH, sum(target.units.values()))
        for name, column in self._columns.items():
            if seeds.uniform(np.uint64(key), _ACTIVE_DRAWS + column) < ACTIVE:
                progress.weights[name] = self.weight * weights[name]
        self._encode(slot, progress, target)

    def add(
        self, slot: int, name: str, kind: str = "units", minutes: float = 0.0, ordered: bool = True
    ) -> None:
        """Count one thing as built. Unless it is `ordered`, it stays out of the build order."""
        progress = self._progress[slot]
        progress.made[kind][name] += 1
        if ordered := ordered and len(progress.order) < ORDER_LENGTH:
            progress.order.append(name)
        if (target := progress.target) is None:
            return
        gains, count = dict[str, float](), progress.made[kind][name]
        if ordered:
            before, progress.row = progress.row[-1], _next_row(progress.row, name, target.order)
            gains["build_order"] = before - progress.row[-1]
        fade = _FADE[int(minutes // 8)] if minutes < 8 * len(_FADE) else 0.0
        wanted = target.units.get(name, 0) if kind == "units" else name in getattr(target, kind)
        if count == 1:
            gains[kind] = fade if wanted else -fade
        if kind == "units":
            gains["unit_counts"] = fade if count <= wanted else -fade
        for reward in gains.keys() & progress.weights.keys():
            self.totals[slot, self._columns[reward]] += progress.weights[reward] * gains[reward]
        self._encode(slot, progress, target)

    def bonuses(self, slots: np.ndarray, score: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Return `Table.bonuses`: the named columns among `totals` and the game's own `score`."""
        columns = self._columns | {"score": -1}
        return np.column_stack([self.totals[slots], score])[:, [columns[name] for name in names]]

    def played(self, slot: int) -> Strategy:
        """Return what the seat has built so far."""
        progress = self._progress[slot]
        units, upgrades, effects = progress.made.values()
        return Strategy(tuple(progress.order), dict(units), frozenset(upgrades), frozenset(effects))

    def _encode(self, slot: int, progress: _Progress, target: Strategy) -> None:
        columns, ahead = self.vocabulary.columns, self.vocabulary.ahead
        features = self.features[slot]
        # Progress is the target's nearest prefix, so building something else skips no item.
        done = progress.row.index(min(progress.row))
        features[:] = 0
        features[:2] = 1, done / max(1, len(target.order))
        rows = features[2:].reshape(ahead + 3, -1)
        for place, name in enumerate(target.order[done:]):
            if name in columns:
                rows[min(place, ahead), columns[name]] += 1 if place < ahead else 1 / ORDER_LENGTH
        for kind, made in progress.made.items():
            for name, count in Counter(getattr(target, kind)).items():
                if name in columns:
                    rows[-2:, columns[name]] = count**0.5 / 3, max(0, count - made[name]) ** 0.5 / 3
