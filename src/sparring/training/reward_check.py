"""Refusing to train on a user's game that has winners, but rewards nothing."""

from collections.abc import Sequence

import numpy as np

from sparring.evaluation.totals import own
from sparring.games.adapters.guarded import GuardedGame
from sparring.learners import LEARNERS
from sparring.support.errors import Failure
from sparring.training.actor import Rollout
from sparring.training.config import TrainConfig
from sparring.training.inputs import Inputs

_MATCHES = 20  # A game may reward only some of its wins, such as those that end before a limit.
_RESULTS = ("lost", "drawn", "won")


class RewardCheck:
    """Watches a run until its first reward. A sparse one is awaited while matches end alike."""

    def __init__(self, config: TrainConfig, inputs: Inputs, baseline: bool) -> None:
        self._game = game = inputs.game
        # The user's own learner may make its own rewards.
        needs_rewards = inputs.learner in LEARNERS.values() and config.teacher is None
        excused = baseline or config.reward is not None or game.bonuses
        self._watching = isinstance(game, GuardedGame) and needs_rewards and not excused
        self._counts = np.zeros(len(_RESULTS), np.int64)

    def add(self, rollouts: Sequence[Rollout]) -> None:
        if not self._watching:
            return
        if any(t.rewards.any() for rollout in rollouts for t in rollout.trajectories):
            self._watching = False
            return
        for rollout in rollouts:
            if (results := rollout.results) is not None:
                outcomes = own(results.outcomes, rollout.seats)[~results.failed]
                self._counts += np.bincount(outcomes + 1, minlength=len(_RESULTS))
        if sorted(self._counts)[-2] >= _MATCHES:  # Two different results are common.
            tally = ", ".join(
                f"{x} {n:,}" for x, n in zip(_RESULTS, self._counts, strict=True) if n
            )
            raise Failure(
                f"{self._game.name} has given no reward in any match ({tally}), so there is "
                f"nothing to learn from. A table must add rewards to `returns`, as in "
                f"self.returns[ended] += self.outcomes[ended]. Or train with --reward."
            )
