"""Who a trainee plays next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.players.agent import Weights
from sparring.registry import PlayerLike
from sparring.support.settings import Settings, setting
from sparring.support.state import Arrays, numbered, sections
from sparring.training.actor import Opponent, Rollout
from sparring.training.config import SELF, TrainConfig
from sparring.training.trainee import Trainee

_AGAINST = "against"


@dataclass(frozen=True, kw_only=True)
class SelfPlaySettings(Settings):
    live_share: float = setting(0.9, "Share of self-play against the live agent.", 0, 1)
    snapshots: int = setting(16, "Frozen snapshots kept for the rest.", 1, 1000)
    snapshot_every: int = setting(10, "Updates between snapshots.", 1)


class Matchmaker:
    """A fixed opponent, or none in a game of one seat."""

    def __init__(self, config: TrainConfig, trainees: Sequence[Trainee]) -> None:
        self.config, self.trainees = config, trainees
        # Opponents that actors make for themselves, by key.
        self.fixed: dict[str, PlayerLike] = {}
        if config.against is not None and not config.self_play:
            self.fixed[_AGAINST] = config.against

    def opponents(self, trainee: Trainee, batch: int) -> list[Opponent]:
        """Return the opponents for the run's batch number `batch`."""
        return [Opponent(key, 1.0) for key in self.fixed]

    def record(self, trainee: Trainee, rollouts: Sequence[Rollout]) -> None:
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

    def __init__(self, config: TrainConfig, trainees: Sequence[Trainee]) -> None:
        super().__init__(config, trainees)
        self.settings = SelfPlaySettings.pick(config.settings)
        self.pool: dict[int, Weights] = {0: trainees[0].agent.tensors()}  # By update, oldest first.

    def opponents(self, trainee: Trainee, batch: int) -> list[Opponent]:
        live, updates = self.settings.live_share, list(self.pool)
        update = updates[seeds.derive(self.config.seed, seeds.LINEUP, batch) % len(updates)]
        both = [Opponent(SELF, live), Opponent(f"snapshot {update}", 1 - live, self.pool[update])]
        return [opponent for opponent in both if opponent.share]

    def record(self, trainee: Trainee, rollouts: Sequence[Rollout]) -> None:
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
