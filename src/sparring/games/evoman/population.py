"""A table that plays a population's controllers itself, a whole fight in each step.

Asking a seat for each action would cost more than so small a network, so no seat waits.
"""

from typing import Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW, RUNNING, Deals, Game, Space, Table
from sparring.games.evoman import batch, views
from sparring.games.evoman.controller import OUTPUTS, pressed
from sparring.games.evoman.estimate import UNCERTAIN, estimate, pack_weights
from sparring.games.evoman.options import Options, new_fights
from sparring.games.evoman.rules.frame import (
    NO_MOVES,
    enemy_half,
    is_over,
    player_half,
    randomise,
    read_sensors,
)
from sparring.games.evoman.rules.state import SENSORS
from sparring.games.evoman.scripts import fight_out
from sparring.support.compiled import jit


class Population(Game):
    """Each individual in turn against each enemy. A deal's number is the enemy's place."""

    name = "evoman population"
    seats = 1
    stats = batch.STATS

    def __init__(
        self, individuals: Any, enemies: tuple[int, ...], options: Options, controller: Any = None
    ) -> None:
        """Without a `controller`, the individuals are the standard one's weights."""
        self.individuals, self.controller = individuals, controller
        self.enemies, self.options = enemies, options

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return views.SPACES[views.PLAYER, views.COURSE_VIEW]

    def open(self, slots: int) -> Table:
        return (_Compiled if self.controller is None else _Scripted)(self, slots)


class _PopulationTable(Table):
    def __init__(self, game: Population, slots: int) -> None:
        super().__init__(game, slots)
        self._population = game
        self._openings = new_fights(game.enemies, game.options)
        self._individuals, self._enemies = np.zeros((2, slots), np.int64)
        self._seeds = np.zeros(slots, np.uint64)
        self._started = 0

    def start(self, deals: Deals) -> None:
        # All individuals get the same deals, so a match's individual follows from its start order.
        numbers = self._started + np.arange(len(deals.slots))
        self._started += len(numbers)
        self._individuals[deals.slots] = numbers // len(self._openings)
        self._enemies[deals.slots], self._seeds[deals.slots] = deals.numbers, deals.seeds

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        raise AssertionError("no seat waits at this table")

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        raise AssertionError("no seat waits at this table")


class _Compiled(_PopulationTable):
    def __init__(self, game: Population, slots: int) -> None:
        super().__init__(game, slots)
        self._controllers = (game.individuals, *pack_weights(game.individuals))

    def advance(self) -> None:
        lineup = (self._individuals, self._openings, self._enemies, self._seeds)
        _play(*self._controllers, *lineup, self.status, self.outcomes, self.stats)


class _Scripted(_PopulationTable):
    def advance(self) -> None:
        game = self._population
        for slot in np.flatnonzero(self.status == RUNNING):
            fights, individual = self._openings[[self._enemies[slot]]], self._individuals[slot]
            fight_out(fights, self._seeds[slot], game.controller, game.individuals[individual])
            self.status[slot] = _finish(fights, self.outcomes[slot], self.stats[slot])


@jit
def _finish(fights: np.ndarray, outcomes: np.ndarray, stats: np.ndarray) -> int:
    return batch.finish(fights[0], outcomes, stats)


@jit
def _play(
    population: np.ndarray,
    blocks: np.ndarray,
    biases: np.ndarray,
    margins: np.ndarray,
    individuals: np.ndarray,
    openings: np.ndarray,
    enemies: np.ndarray,
    seeds: np.ndarray,
    status: np.ndarray,
    outcomes: np.ndarray,
    stats: np.ndarray,
) -> None:
    fights, sensors = np.empty(1, openings.dtype), np.empty(SENSORS, np.float32)
    inputs, sums = np.empty(SENSORS), np.empty(OUTPUTS)
    for slot in range(len(status)):
        if status[slot] != RUNNING:
            continue
        who = individuals[slot]
        weights, own_blocks, own_biases = population[who], blocks[who], biases[who]
        fights[0] = openings[enemies[slot]]
        fight = fights[0]
        randomise(fight, seeds[slot])
        while not is_over(fight):
            enemy_half(fight, NO_MOVES)
            buttons = 0
            if not fight.frozen:
                read_sensors(fight, sensors)
                buttons = estimate(own_blocks, own_biases, margins[who], sensors)
                if buttons == UNCERTAIN:
                    buttons = pressed(weights, sensors, inputs, sums)
            player_half(fight, buttons)
        status[slot] = batch.finish(fight, outcomes[slot], stats[slot])
