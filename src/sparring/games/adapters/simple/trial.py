"""Random matches that are played as a `SimpleGame` is opened, to find its mistakes at once."""

import logging
import random
from dataclasses import dataclass, field

import numpy as np

from sparring.core.game import RUNNING
from sparring.core.graph import Move
from sparring.games.adapters.simple.match import Match
from sparring.games.adapters.simple.rules import Rules
from sparring.games.adapters.simple.states import generators_in
from sparring.support import generators
from sparring.support.errors import InputError

_MATCHES, _FEWEST_MATCHES, _STEPS = 64, 2, 1_000
_REPLAYED_STEPS = 200
_USE_RNG = "Draw from `rng`, as in `def reset(self, rng)` and `def step(self, action, rng)`."

log = logging.getLogger(__name__)


@dataclass
class Trial:
    """What the random matches showed."""

    matches: list[Match] = field(default_factory=list)
    movers: set[tuple[int, ...]] = field(default_factory=set)
    masks: set[tuple[bool, ...]] = field(default_factory=set)
    largest: float = 0  # Of the observations' magnitudes.
    draws_in_step: bool = False

    @property
    def steps(self) -> int:
        return sum(match.steps for match in self.matches)

    @property
    def has_luck(self) -> bool:
        """Whether anything was drawn, or the seats had to guess each other's moves."""
        return (0, 1) in self.movers or any(map(_position, self.matches))


def try_out(rules: Rules) -> Trial:
    trial, choices = Trial(), random.Random(0)
    shared = generators.find(rules.template, with_shared=True)[1]
    watch = generators.Watch(generators.global_generators() | shared)
    _check_own_generators(rules)
    for seed in range(_MATCHES):
        if seed >= _FEWEST_MATCHES and trial.steps >= _STEPS:
            break
        replayed = max(_REPLAYED_STEPS - trial.steps, 0)
        views = _play(rules, seed, choices, trial)
        if watch.used():  # Perhaps by another thread, so the match is played again to be sure.
            again = Match(rules, seed)
            for move in trial.matches[-1].moves():
                again.step(move)
            for path in watch.used():
                raise InputError(
                    f"{rules.name} draws from the global generator `{_short(path)}`, "
                    f"so a seed cannot repeat its matches. {_USE_RNG}"
                )
        _replay(trial.matches[-1], seed, views[:replayed])
    if trial.masks == {(False, True)}:
        raise InputError(
            f"{rules.name}'s legal() never allows action 0. Return True or False for each action, "
            f"and not the numbers of the legal ones."
        )
    if len(trial.movers) == 1 and len(only := min(trial.movers)) < rules.seats:
        log.warning(
            f"Only seat {only[0]} moved in {len(trial.matches)} random matches of {rules.name}. "
            f"Does its step() pass the turn on, as in self.turn = 1 - self.turn?"
        )
    return trial


def random_move(match: Match, choices: random.Random) -> Move:
    return tuple(choices.choice(match.legal(seat).nonzero()[0].tolist()) for seat in match.movers)


def _short(path: str) -> str:
    """Return the variable at the end of a path from `generators.find`, or a module's name."""
    return path.rpartition(".")[2] if path.startswith(".") else path


def _views(match: Match) -> list[object]:
    return [match.view(seat) for seat in range(match.rules.seats)]


def _play(rules: Rules, seed: int, choices: random.Random, trial: Trial) -> list[object]:
    """Add a match to the trial, and return what the seats saw before each step and at the end."""
    match, views = Match(rules, seed), list[object]()
    if "text" in rules.takes:
        match.text(match.movers[0])
    drawn = _position(match)
    while match.status == RUNNING:
        views.append(_views(match))
        trial.movers.add(match.movers)
        for seat in match.movers:
            trial.largest = max(trial.largest, float(np.abs(match.observe(seat)).max()))
            trial.masks.add(tuple(match.legal(seat).tolist()))
        match.step(random_move(match, choices))
    trial.matches.append(match)
    trial.draws_in_step |= _position(match) != drawn
    return [*views, _views(match)]


def _position(match: Match) -> object:
    """Return how far the match's generator has got."""
    return None if isinstance(match.draws, int) else match.draws.bit_generator.state


def _replay(played: Match, seed: int, views: list[object]) -> None:
    """Refuse a game that its seed and actions do not fix, or whose copies are not independent."""
    name, match = played.rules.name, Match(played.rules, seed)
    for expected, move in zip(views, [*played.moves(), None], strict=False):
        if _views(match) != expected:
            raise InputError(
                f"{name} went differently when a match was played again from its seed. Keep all "
                f"of a match in attributes of `self`, change them only in reset() and step(), and "
                f"draw only from the `rng` that those two can take."
            )
        if move is not None:
            before, match = match, match.branch(match.draws)
            match.step(move)
            if _views(before) != expected:
                raise InputError(
                    f"{name}'s matches share their state: a step() in one changed another. Make "
                    f"every list or array of a match in reset(), as an attribute of `self`, and "
                    f"have observe() and legal() change nothing."
                )


def _check_own_generators(rules: Rules) -> None:
    """Refuse a generator that begins every match alike, as one made in `__init__` would."""
    first, second = (generators_in(Match(rules, seed).state) for seed in range(2))
    for attribute, generator in first.items():
        if second.get(attribute) == generator:
            raise InputError(
                f"{rules.name} has a generator of its own in `{attribute}`, which would give "
                f"every match the same draws. {_USE_RNG}"
            )
