"""Who a trainee plays next."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.players.agent import Weights
from sparring.registry import PlayerLike
from sparring.support.state import Arrays, numbered, sections
from sparring.training.actor import LIVE, Harvest, Opponent
from sparring.training.config import Plan
from sparring.training.settings import PoolSettings
from sparring.training.trainee import Trainee

_AGAINST = "against"


class Matchmaker:
    """The plainest one: a fixed opponent, or none in a game of one seat."""

    def __init__(self, plan: Plan, trainees: Sequence[Trainee]) -> None:
        self.plan, self.trainees = plan, trainees
        # Opponents that actors make for themselves, by key.
        self.fixed: dict[str, PlayerLike] = {}
        if plan.against is not None and not plan.self_play:
            self.fixed[_AGAINST] = plan.against

    def opponents(self, trainee: Trainee, turn: int) -> list[Opponent]:
        """Return the opponents for the run's order number `turn`."""
        return [Opponent(key, 1.0) for key in self.fixed]

    def review(self, trainee: Trainee, harvests: Sequence[Harvest]) -> None:
        """Take note of the matches from which a trainee has just learnt."""

    def report(self) -> dict[str, Any] | None:
        """Return who has played whom since the last report, if that is worth logging."""
        return None

    def save(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {}

    def restore(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        """Go on from `save`."""


class SelfPlay(Matchmaker):
    """The live agent, and a pool of its frozen snapshots.

    Each batch meets one snapshot, so that its rows go through the network together.
    """

    def __init__(self, plan: Plan, trainees: Sequence[Trainee]) -> None:
        super().__init__(plan, trainees)
        self.settings = PoolSettings.pick(plan.settings)
        self.pool: dict[int, Weights] = {0: trainees[0].agent.tensors()}  # By update, oldest first.

    def opponents(self, trainee: Trainee, turn: int) -> list[Opponent]:
        live, updates = self.settings.live_share, list(self.pool)
        update = updates[seeds.derive(self.plan.seed, seeds.LINEUP, turn) % len(updates)]
        both = [Opponent(LIVE, live), Opponent(f"snapshot {update}", 1 - live, self.pool[update])]
        return [opponent for opponent in both if opponent.share]

    def review(self, trainee: Trainee, harvests: Sequence[Harvest]) -> None:
        if trainee.updates % self.settings.snapshot_every == 0:
            self.pool[trainee.updates] = trainee.agent.tensors()
            if len(self.pool) > self.settings.snapshots:
                del self.pool[min(self.pool)]

    def save(self) -> tuple[dict[str, Any], Arrays]:
        arrays: dict[str, np.ndarray] = {}
        for update, weights in self.pool.items():
            arrays |= numbered(str(update), weights)
        return {"pool": list(self.pool)}, arrays

    def restore(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        count = len(self.trainees[0].learners)
        self.pool = {update: sections(arrays, str(update), count) for update in header["pool"]}
