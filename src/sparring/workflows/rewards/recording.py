"""Transitions of random play, on which a candidate is tried before any training is spent."""

from dataclasses import dataclass

import numpy as np

from sparring.core import seeds
from sparring.core.arena import Arena
from sparring.core.trajectory import Columns, Recorder
from sparring.evaluation.schedules import pair_up
from sparring.evaluation.summary import summarise
from sparring.learners.reward_inputs import Facts
from sparring.learners.shaping import transitions
from sparring.support.errors import Failure
from sparring.support.names import SELF
from sparring.training.actor import extra_columns
from sparring.workflows.rewards.config import SearchConfig


@dataclass(frozen=True)
class Recording:
    facts: Facts
    batches: list[tuple[Columns, Columns]]  # Each seat's transitions.
    rewards: np.ndarray  # float32 [N]: the game's own.
    win_rate: float
    decisions: float  # In a match, on average.


def record(config: SearchConfig) -> Recording:
    game, training, count = config.game, config.training, config.counts.recorded
    against = None if str(training["against"]).lower() == SELF else training["against"]
    pairing = pair_up(game, "random", against, training["seat"])
    facts = Facts.of(game, pairing.seats[0])
    extras = extra_columns(game, facts.columns, list(facts.details))
    recorders = {(0, seat): Recorder(game.space(seat), extras) for seat in pairing.seats}
    seed = seeds.derive(training["seed"], seeds.TRAINING, 0, 0)
    limits = training["settings"]
    with Arena(
        game,
        pairing.schedule(np.arange(count), seed),
        seed=seed,
        slots=min(game.slots, count),
        recorders=recorders,
        max_steps=limits["match_steps"],
    ) as arena:
        found = summarise(pairing, arena.play(), seed)
    taken = [trajectory for recorder in recorders.values() if (trajectory := recorder.take())]
    if found.errors:
        found.require_measured()
    if not taken:
        reason = found.failures[0].reason if found.errors else "it had no decision to make"
        raise Failure(f"A random player left no transitions in {game.name}: {reason}.")
    return Recording(
        facts,
        batches=[transitions(trajectory) for trajectory in taken],
        rewards=np.concatenate([trajectory.rewards for trajectory in taken]),
        win_rate=found.win_rate or 0.0,
        decisions=sum(map(len, taken)) / count,
    )
