"""Finding what a `SimpleGame` hides from a seat, so that a search never reads it.

From each of a seat's decisions in some random matches, play goes on to its next decision several
times, with other draws and other moves by the opponent. If two of these *samples* look the same to
the seat and their states differ, the attributes that differ are hidden. Half of the samples differ
from the first in a single pick, since two whole deals of a large deck hardly ever look the same.
"""

import bisect
import itertools
import random
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core.game import RUNNING
from sparring.core.graph import Move
from sparring.games.adapters.simple.match import Match
from sparring.games.adapters.simple.rules import Rules
from sparring.games.adapters.simple.scripted import Scripted
from sparring.games.adapters.simple.states import attributes, generators_in, leaves
from sparring.games.adapters.simple.trial import random_move

_STEPS, _MATCHES = 4_000, 40  # For each seat; the match that is under way is played to its end.
_SAMPLES, _DEALS = 8, 400  # From each decision, and from the first reset.
_PLAYOUTS, _PLAYOUT_STEPS, _REDRAWS = 2, 200, 64
_SEEDS = 2**16  # A pick among more numbers than this may be the seed of anything.


class _Picks(Scripted):
    """Takes each pick from a list of uniform numbers, which it extends as needed."""

    def __init__(self, source: random.Random, uniforms: Sequence[float] = ()) -> None:
        self.source, self.uniforms, self.used = source, list(uniforms), 0
        self.ways, self.seeded = 1, False

    def pick(self, count: int, weights: Sequence[float] | None = None) -> int:
        self.ways *= count
        self.seeded |= count > _SEEDS
        if weights is None:
            return int(self._next() * count)
        sums = list(itertools.accumulate(weights))
        return bisect.bisect(sums, self._next() * sums[-1])

    def random(self, size: Any = None, dtype: Any = np.float64) -> Any:
        self.ways *= _SEEDS
        if size is None:
            return self._next()
        return np.array([self._next() for _ in np.ndindex(size)], dtype).reshape(size)

    def other(self, method: str) -> Any:
        self.ways *= _SEEDS
        self.seeded |= method in ("bit_generator", "bytes", "spawn")
        return getattr(np.random.default_rng(int(self._next() * 2**53)), method)

    def _next(self) -> float:
        if self.used == len(self.uniforms):
            self.uniforms.append(self.source.random())
        self.used += 1
        return self.uniforms[self.used - 1]


@dataclass
class _Sample:
    match: Match  # At the seat's next decision, or at its end.
    picks: _Picks
    watched: list[Any]  # What the seat would have seen on the way, had it looked.


class HiddenSearch:
    def __init__(self, rules: Rules, seat: int) -> None:
        self.rules, self.seat, self.source, self.steps = rules, seat, random.Random(seat), 0
        self._records: set[str] = set()  # Attributes that play overwrites, or appends to.

    def reason(self) -> str | None:
        """Return what a search from this seat would wrongly read, as a phrase, or None."""
        for number in range(_MATCHES):
            match, count = None, _SAMPLES if number else _DEALS
            while match is None or match.status == RUNNING:
                move = random_move(match, self.source) if match else ()
                samples = self._samples(match, move, count)
                if found := next(self._faults(samples), None):
                    return found
                match = self.source.choice(samples).match
                count = _SAMPLES if self.steps < _STEPS else 2
            if self.steps >= _STEPS:
                break
        return None

    def reason_after(self, start: Match, move: Move) -> str | None:
        """Return the same for the play that follows one of the seat's decisions."""
        return next(self._faults(self._samples(start, move, _SAMPLES)), None)

    def _samples(self, start: Match | None, move: Move, count: int) -> list[_Sample]:
        action = move[start.movers.index(self.seat)] if start else 0
        samples = [self._sample(start, action, ())]
        first = samples[0].picks
        for number in range(min(count, 8 * (first.ways - 1))):
            uniforms = list(first.uniforms) if number % 2 else []
            if uniforms:
                uniforms[self.source.randrange(first.used)] = self.source.random()
            samples.append(self._sample(start, action, uniforms))
        return samples

    def _sample(self, start: Match | None, action: int, uniforms: Sequence[float]) -> _Sample:
        picks, watched = _Picks(self.source, uniforms), list[Any]()
        match = start.branch(picks) if start else Match(self.rules, picks)
        moved = start is None
        while match.status == RUNNING and not (moved and self.seat in match.movers):
            watched.append(match.observe(self.seat).tobytes())
            move = []
            for seat in match.movers:
                legal = match.legal(seat).nonzero()[0].tolist()
                move.append(action if seat == self.seat else legal[picks.pick(len(legal))])
            match.step(tuple(move))
            moved, self.steps = True, self.steps + 1
        return _Sample(match, picks, watched)

    def _faults(self, samples: list[_Sample]) -> Iterator[str]:
        running = [sample for sample in samples if sample.match.status == RUNNING]
        if not running:
            return
        first, redraws = running[0].match, "redraw" in self.rules.takes
        for name in self._not_redrawn(first, set(generators_in(first.state))):
            yield f"`{name}` holds a random generator, and so the draws that are to come"
        states = [attributes(sample.match.state) for sample in running]
        if not redraws and any(state != states[0] for state in states):
            if any(sample.picks.seeded for sample in running):
                yield "it draws a seed from `rng`, and what follows from that may be hidden"
            for sample, state in zip(running, states, strict=True):
                yield from self._unseen_reals(first, states[0], sample.match, state)
        alike: dict[Hashable, int] = {}
        for index, sample in enumerate(running):
            twin = alike.setdefault(sample.match.view(self.seat), index)
            names = _differing(states[twin], states[index])
            if names and not self._is_harmless(running[twin], sample, names):
                for name in self._not_redrawn(sample.match, names):
                    yield f"seat {self.seat} cannot see all of `{name}`"

    def _unseen_reals(
        self, a: Match, of_a: dict[str, Hashable], b: Match, of_b: dict[str, Hashable]
    ) -> Iterator[str]:
        """Real numbers never look the same twice, but fewer of them cannot reveal more."""
        names = sorted(_differing(of_a, of_b))
        reals = {name: _reals(of_b.get(name)) - _reals(of_a.get(name)) for name in names}
        if count := len(set().union(*reals.values())):
            seen = np.count_nonzero(a.observe(self.seat) != b.observe(self.seat))
            if count > seen + (a.returns != b.returns):
                listed = ", ".join(f"`{name}`" for name in names if reals[name])
                yield f"seat {self.seat} cannot see all of {listed}"

    def _not_redrawn(self, match: Match, names: set[str]) -> list[str]:
        before = attributes(match.state) if names else {}
        for key in range(_REDRAWS if "redraw" in self.rules.takes else 0):
            if not names:
                break
            (other := match.branch(key)).redraw(self.seat)
            names = names - _differing(before, attributes(other.state))
        return sorted(names)

    def _is_harmless(self, a: _Sample, b: _Sample, names: set[str]) -> bool:
        """Return whether they differ only in what does not matter, such as the order of two dice.

        Playing alike is not enough, as a secret may matter only now and then. The seat must also
        have been shown the difference on the way, or it must lie in records of the past.
        """
        shown = a.watched != b.watched
        for _ in range(_PLAYOUTS):
            key = self.source.getrandbits(63)
            if not self._play_alike(a.match.branch(key), b.match.branch(key), names):
                return False
        return shown or names <= self._records

    def _play_alike(self, a: Match, b: Match, names: set[str]) -> bool:
        """Play both on with the same moves and draws, and note which attributes are records."""
        before = attributes(a.state)
        for _ in range(_PLAYOUT_STEPS):
            if any(a.view(seat) != b.view(seat) for seat in a.movers):
                return False
            a.step(move := random_move(a, self.source))
            b.step(move)
            self.steps += 2
            if (a.status, a.movers, a.payoffs) != (b.status, b.movers, b.payoffs):
                return False
            if a.status != RUNNING:
                break
            left = _differing(now := attributes(a.state), attributes(b.state))
            self._records |= names - left
            self._records |= {name for name in names if _extends(now.get(name), before.get(name))}
            if not left:
                break
        return True


def _extends(now: Any, before: Any) -> bool:
    growing = isinstance(now, tuple | str) and type(now) is type(before) and len(now) > len(before)
    return growing and now[: len(before)] == before


def _differing(a: dict[str, Hashable], b: dict[str, Hashable]) -> set[str]:
    return {name for name, _ in a.items() ^ b.items()}


def _reals(frozen: Hashable) -> set[float]:
    return {abs(x) for x in leaves(frozen) if isinstance(x, float) and x % 1}
