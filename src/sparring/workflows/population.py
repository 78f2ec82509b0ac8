"""Score a population of EvoMan course controllers in one call, for evolutionary algorithms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.arena import Arena
from sparring.core.player import Player, Turn
from sparring.core.results import FixedSchedule, Matches
from sparring.games.evoman.controller import as_population
from sparring.games.evoman.options import Options, enemy_numbers
from sparring.games.evoman.population import Population
from sparring.support.errors import InputError

SLOTS = 1024  # Each of the arena's steps plays this many whole fights.


@dataclass(frozen=True)
class Scores:
    """How each fight ended. Every array is [individual, enemy]."""

    fitness: np.ndarray  # 0.9 (100 - enemy life) + 0.1 player life - ln frames
    player_life: np.ndarray
    enemy_life: np.ndarray
    frames: np.ndarray

    @property
    def gain(self) -> np.ndarray:
        return self.player_life - self.enemy_life


class _Individual(Player):
    """The seat that a `Population`'s table plays by itself."""

    name = "individual"

    def act(self, turn: Turn) -> np.ndarray:
        raise AssertionError("the table plays this seat, and never asks")


def evoman_fitness(
    population: ArrayLike | Iterable[Any],
    enemies: Sequence[int | str] | int | str = "all",
    *,
    controller: Any = None,
    edition: str = "modern",
    level: int = 2,
    start: str = "fixed",
    contact_hurts: str = "player",
    rounding: str | None = None,
    volley: str | None = None,
    max_frames: int | None = None,
    seed: int = 0,
) -> Scores:
    """Play each individual once against each of `enemies`, as the course's game would.

    `population` is [individual, weight]: 265 weights for the usual 10 hidden units, 26 h + 5 for
    h of them, or 105 for none. Every individual meets the same random draws, so its scores do not
    depend on the rest of the population. For fresh draws, change `seed` or name an enemy twice.

    With a `controller`, as the course's `Environment` takes, individuals are whatever it acts by.
    """
    options = Options.of(
        edition=edition,
        level=level,
        start=start,
        contact_hurts=contact_hurts,
        rounding=rounding,
        volley=volley,
        max_frames=max_frames,
    )
    individuals = as_population(population) if controller is None else _listed(population)  # type: ignore[arg-type]
    game = Population(individuals, enemy_numbers(enemies), options, controller)
    shape = (len(individuals), len(game.enemies))
    numbers = np.arange(shape[0] * shape[1])
    matches = Matches(numbers, numbers % shape[1], np.zeros((len(numbers), 1), np.int64))
    slots = min(max(len(matches), 1), SLOTS)
    with Arena(game, FixedSchedule([_Individual()], matches), seed=seed, slots=slots) as arena:
        stats = arena.play().stats
    column = {name: stats[:, i].reshape(shape).copy() for i, name in enumerate(game.stats)}
    frames = column["frames"].astype(np.int64)
    return Scores(column["fitness"], column["player_life"], column["enemy_life"], frames)


def _listed(population: Any) -> list[Any]:
    if not isinstance(population, Iterable) or isinstance(population, Mapping | str):
        raise InputError(f"The population is a {type(population).__name__}; give a list.")
    return list(population)
