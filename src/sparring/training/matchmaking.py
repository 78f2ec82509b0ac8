"""Who a trainee plays next."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.evaluation.totals import own
from sparring.players.agent import Weights
from sparring.players.opponents import Itself, fixed_members
from sparring.registry import PlayerLike
from sparring.support.mirror import as_at_origin
from sparring.support.names import SELF
from sparring.support.privacy import without_secrets
from sparring.support.settings import Settings, setting
from sparring.support.state import Arrays, numbered, sections
from sparring.training.actor import Opponent, Rollout, fixed_key
from sparring.training.config import TrainConfig
from sparring.training.payoffs import DECAY, decayed, rates_of
from sparring.training.trainee import Trainee


@dataclass(frozen=True, kw_only=True)
class SelfPlaySettings(Settings):
    live_share: float = setting(0.9, "Share of self-play against the live agent.", 0, 1)
    snapshots: int = setting(16, "Frozen snapshots kept for the rest.", 1, 1000)
    snapshot_every: int = setting(10, "Updates between snapshots.", 1)


class Matchmaker:
    """The interface, which by itself serves a game of one seat."""

    stage = 0  # Of a curriculum.

    def __init__(self, config: TrainConfig, trainees: Sequence[Trainee]) -> None:
        self.config, self.trainees, self.rule = config, trainees, trainees[0].inputs.rule
        # Opponents that actors make for themselves, by key.
        self.fixed: dict[str, PlayerLike] = {}

    def turn(self, batch: int) -> int:
        """Return the index of the trainee that plays the run's batch number `batch`."""
        return batch % len(self.trainees)

    def opponents(self, trainee: Trainee, batch: int) -> list[Opponent]:
        """Return the opponents for the run's batch number `batch`."""
        return []

    def record(
        self, trainee: Trainee, rollouts: Sequence[Rollout], total_steps: float
    ) -> dict[str, Any] | None:
        """Take note of the matches from which a trainee has just learnt. Return any promotion.

        `total_steps` is how many the whole run is expected to have.
        """
        return None

    def label(self, key: str) -> str | None:
        """Return the name under which results against an opponent are logged, if they are."""
        return None

    def report(self) -> dict[str, Any] | None:
        """Return who has played whom since the last report, if that is worth logging."""
        return None

    def save(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {}

    def restore(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        """Go on from `save`."""


def outcomes_by_opponent(rollouts: Sequence[Rollout]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield an opponent's key, and the trainee's outcomes in finished matches against it."""
    for rollout in rollouts:
        for key, rows in rollout.opponents.items():
            assert rollout.results is not None
            rows = rows[~rollout.results.failed[rows]]
            yield key, own(rollout.results.outcomes[rows], rollout.seats[rows])


def distinct(names: Sequence[str]) -> list[str]:
    """Return names with a number after each that has occurred before."""
    seen, numbered_names = Counter[str](), []
    for name in names:
        seen[name] += 1
        numbered_names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered_names


class Stages(Matchmaker):
    """Fixed opponents and self-play, in one stage or in a curriculum of several.

    Self-play meets the live agent and a pool of its frozen snapshots. Each batch meets one
    snapshot, so that its rows go through the network together.
    """

    def __init__(self, config: TrainConfig, trainees: Sequence[Trainee]) -> None:
        super().__init__(config, trainees)
        plan = trainees[0].inputs.opponents
        assert plan
        self.plan, self.settings = plan, SelfPlaySettings.pick(config.settings)
        self.shares: list[dict[str, float]] = []  # In each stage, by key.
        self.names: dict[str, str] = {}  # Of the fixed players.
        for stage in plan.stages:
            fixed = fixed_members(stage)
            keys = [fixed_key(len(self.names) + number) for number in range(len(fixed))]
            names = distinct([as_at_origin(without_secrets(x.name)) for _, x in fixed])
            self.names |= dict(zip(keys, names, strict=True))
            live = sum(share for share, player in stage.members() if isinstance(player, Itself))
            shares = {key: share for key, (share, _) in zip(keys, fixed, strict=True)}
            self.shares.append(shares | ({SELF: live} if live else {}))
        # By update, oldest first.
        self.pool: dict[int, Weights] = {0: trainees[0].agent.tensors()} if plan.meets_self else {}
        self._counts: dict[str, list[float]] = {}  # For a rule, by key: as in `Payoffs.counts`.
        self._recent: deque[list[int]] = deque()  # This stage's wins and matches, by batch.

    def opponents(self, trainee: Trainee, batch: int) -> list[Opponent]:
        shares, updates = dict(self.shares[self.stage]), list(self.pool) * self._meets_self
        draw = seeds.derive(self.config.seed, seeds.LINEUP, batch)
        odds = self._odds_by_rule([*shares, *map(_snapshot_key, updates)])
        if odds is not None:
            edges = odds[len(shares) :].cumsum()
            shares = dict(zip(shares, odds.tolist(), strict=False))
        opponents = [Opponent(key, share) for key, share in shares.items()]
        if updates and odds is None:
            live, update = self.settings.live_share, updates[draw % len(updates)]
            opponents[-1] = Opponent(SELF, shares[SELF] * live)
            opponents.append(self._snapshot(update, shares[SELF] * (1 - live)))
        elif updates and edges[-1]:
            update = updates[(edges / edges[-1]).searchsorted(draw % 2**53 / 2**53, side="right")]
            opponents.append(self._snapshot(update, float(edges[-1])))
        return [opponent for opponent in opponents if opponent.share]

    def record(
        self, trainee: Trainee, rollouts: Sequence[Rollout], total_steps: float
    ) -> dict[str, Any] | None:
        promotes, wins, matches = self.stage < len(self.plan.promote_at), 0, 0
        for key, outcomes in outcomes_by_opponent(rollouts) if self.rule or promotes else ():
            if self.rule and key != SELF:
                self._counts[key] = decayed(self._counts.get(key, [0, 0]), outcomes, DECAY).tolist()
            if key != SELF and key in self.shares[self.stage]:
                wins, matches = wins + int((outcomes > 0).sum()), matches + len(outcomes)
        if self.pool and trainee.updates % self.settings.snapshot_every == 0:
            self.pool[trainee.updates] = trainee.agent.tensors()
            if len(self.pool) > self.settings.snapshots:
                del self.pool[min(self.pool)]
            kept = {*self.names, *map(_snapshot_key, self.pool)}
            self._counts = {key: counts for key, counts in self._counts.items() if key in kept}
        return self._promote(wins, matches) if promotes and matches else None

    def label(self, key: str) -> str | None:
        if len(self.names) == 1 and not self.pool:
            return None
        return SELF if key == SELF else self.names.get(key, "snapshots")

    def save(self) -> tuple[dict[str, Any], Arrays]:
        arrays: dict[str, np.ndarray] = {}
        for update, weights in self.pool.items():
            arrays |= numbered(str(update), weights)
        header = {"pool": list(self.pool), "stage": self.stage, "recent": list(self._recent)}
        return header | {"counts": self._counts}, arrays

    def restore(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        count = len(self.trainees[0].learners)
        if updates := header.get("pool"):
            self.pool = {update: sections(arrays, str(update), count) for update in updates}
        self.stage = min(header.get("stage", 0), len(self.shares) - 1)
        self._recent, self._counts = deque(header.get("recent", ())), {**header.get("counts", {})}

    @property
    def _meets_self(self) -> bool:
        return SELF in self.shares[self.stage]

    def _snapshot(self, update: int, share: float) -> Opponent:
        return Opponent(_snapshot_key(update), share, self.pool[update])

    def _odds_by_rule(self, keys: list[str]) -> np.ndarray | None:
        if not self.rule:
            return None
        rates = rates_of(np.array([self._counts.get(key, [0, 0]) for key in keys], np.float64))
        names = distinct([self.names.get(key, key) for key in keys])
        return self.rule.odds(SELF, dict(zip(names, rates.tolist(), strict=True)))

    def _promote(self, wins: int, matches: int) -> dict[str, Any] | None:
        """Whole batches are counted: of one batch's matches, those begun last are the shortest."""
        self._recent.append([wins, matches])
        wins, matches = map(sum, zip(*self._recent, strict=True))
        while matches - self._recent[0][1] >= self.plan.matches:
            oldest = self._recent.popleft()
            wins, matches = wins - oldest[0], matches - oldest[1]
        if matches < self.plan.matches or wins / matches < self.plan.promote_at[self.stage]:
            return None
        self.stage += 1
        self._recent.clear()
        against = [self.names.get(key, key) for key in self.shares[self.stage]]
        return {"stage": self.stage, "against": against, "wins": wins, "matches": matches}


def _snapshot_key(update: int) -> str:
    return f"snapshot {update}"
