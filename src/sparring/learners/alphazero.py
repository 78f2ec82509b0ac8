"""AlphaZero: the agent plays by search, and its network learns what the search found."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparring.core.game import Game
from sparring.core.trajectory import Columns, Trajectory
from sparring.learners.base import Learner, Metrics, Setup, means
from sparring.learners.fast import losses
from sparring.networks import Network, sampling
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.search import MOST, SearchPlayer
from sparring.players.search.player import POLICIES
from sparring.support.settings import setting

if TYPE_CHECKING:
    from torch import Tensor

    from sparring.learners.tensors import Batch, Outputs


class AlphaZero(Learner):
    class Settings(Learner.Settings):
        learning_rate: float = 2e-3
        minibatch: int = 256
        max_gradient: float = 5.0
        discount: float = 1.0
        simulations: int = setting(32, "Simulations of the search for each decision.", 1, MOST)
        buffer: int = setting(100_000, "Rows that the replay buffer holds.", 2)
        reuse: float = setting(8.0, "How often a step is replayed, on average.", 1e-3, 1000)
        lam: float = setting(
            0.7, "Weight of later searches in a value's target; it falls to 0.", 0, 1
        )
        value_weight: float = setting(2.0, "Weight of the value loss.")
        epsilon: float = setting(
            0.1, "Share of random moves, for positions off the best lines.", 0, 1
        )

    family = "alphazero"
    has_compiled_update = searches = True
    untuned_defaults: ClassVar[Mapping[str, Any]] = {"rollout": 4, "steps": 100_000}
    self_play_defaults: ClassVar[Mapping[str, Any]] = {"live_share": 1.0}

    def __init__(self, network: Network, settings: Settings, setup: Setup) -> None:
        super().__init__(network, settings, setup)
        self.symmetries = setup.symmetries
        self._not_own |= {"symmetries", "ring"}
        self.ring: Columns = {}
        self._seen = self._steps = 0

    @classmethod
    def player(cls, agent: Agent, game: Game, settings: Settings) -> AgentPlayer:
        return SearchPlayer(agent, game, settings.simulations)

    def exploration(self, progress: float) -> float:
        return float(self.settings.epsilon)

    def loss(self, outputs: "Outputs", batch: "Batch") -> tuple["Tensor", Metrics]:
        policy_loss = -(batch.policies * outputs.log_policy).sum(1).mean()
        value_loss = (outputs.values - batch.returns).square().mean() / 2
        entropy = -(outputs.policy * outputs.log_policy).sum(1).mean()
        metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        return policy_loss + self.settings.value_weight * value_loss, metrics

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, steps, rows = self.settings, trajectory.steps, []
        lam = settings.lam * (1 - self.progress)
        returns = (steps["values"] + lam * self.advantages(trajectory, lam)) / self.reward_scale
        new = {name: steps[name] for name in ("observations", "legal", POLICIES)}
        new["returns"] = returns.astype(np.float32)
        at = (self._seen + np.arange(len(trajectory))) % settings.buffer
        for name, values in new.items():
            if name not in self.ring:
                self.ring[name] = np.zeros((settings.buffer, *values.shape[1:]), values.dtype)
            self.ring[name][at] = values
        self._seen += len(trajectory)
        while self._steps * settings.minibatch < self._seen * settings.reuse:
            at = self.random.integers(min(self._seen, settings.buffer), size=settings.minibatch)
            batch = {name: ring.take(at, axis=0) for name, ring in self.ring.items()}
            for number, (features, actions) in enumerate(self.symmetries, 1):
                own = slice(number, None, len(self.symmetries) + 1)
                for name, order in (
                    ("observations", features),
                    ("legal", actions),
                    (POLICIES, actions),
                ):
                    batch[name][own] = batch[name][own].take(order, axis=1)
            batch["observations"] = self.network.prepare(batch["observations"])
            batch["returns"] *= self.reward_scale
            rows.append(self.step(batch))
            self._steps += 1
        return means(rows)

    def _gradient(self, outputs: np.ndarray, batch: Columns) -> tuple[np.ndarray, Metrics]:
        policy, logs = sampling.softmax(outputs, batch["legal"], self.network.sizes)
        gradient, choices = np.zeros_like(outputs), logs.shape[1]
        gradient[:, :choices] = (policy - batch[POLICIES]) / len(outputs)
        gradient[np.abs(gradient) < 1e-12] = 0  # Subnormal numbers are slow.
        value_loss = losses.value_gradient(
            outputs, choices, batch["returns"], self.settings.value_weight, gradient
        )
        policy_loss = -np.vdot(batch[POLICIES], logs) / len(outputs)
        entropy = -np.vdot(policy, logs) / len(outputs)
        return gradient, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
