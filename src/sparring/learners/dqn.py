"""Deep Q-learning with a duelling head and double, n-step targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparring.core.trajectory import Columns, Trajectory
from sparring.learners import losses
from sparring.learners.base import Learner, LearnerSettings, Metrics, Setup, means
from sparring.learners.replay import Replay
from sparring.networks import Network
from sparring.support.errors import InputError
from sparring.support.settings import setting
from sparring.support.state import prefixed, section


@dataclass(frozen=True, kw_only=True)
class DQNSettings(LearnerSettings):
    minibatch: int = setting(256, "Steps in one gradient step.", 1, 2**20)
    max_gradient: float = setting(10.0, "The gradient's norm is clipped to this.", 1e-6)
    buffer: int = setting(100_000, "Rows that the replay buffer holds.", 2)
    warm_up: int = setting(2_000, "Steps gathered before the first gradient step.")
    reuse: float = setting(4.0, "How often a step is replayed, on average.", 1e-3, 1000)
    n_step: int = setting(3, "Rewards summed before a target bootstraps.", 1, 1000)
    double: bool = setting(True, "The live network picks the action that the target one values.")
    target_every: int = setting(100, "Gradient steps between copies to the target network.", 1)
    epsilon_start: float = setting(1.0, "Share of random actions at the start.", 0, 1)
    epsilon_end: float = setting(0.02, "Share of random actions at the end.", 0, 1)
    epsilon_share: float = setting(0.2, "Share of the run over which it falls.", 0, 1)


class DQN(Learner):
    """An action of several parts is worth the sum of its parts' advantages."""

    kind = DQNSettings
    settings: DQNSettings
    defaults: ClassVar[Mapping[str, Any]] = {"slots": 64, "rollout": 16}
    greedy = True

    def __init__(self, network: Network, settings: DQNSettings, setup: Setup) -> None:
        if network.memory_size or network.autoregressive:
            raise InputError(
                f"dqn values single steps and independent parts, so it cannot train the network "
                f"{network.architecture.network}. Choose network=mlp, or ppo."
            )
        super().__init__(network, settings, setup)
        self.replay, self.target = Replay(network.space, settings.buffer), network.copy()
        self.seen = self.descents = 0

    def exploration(self, progress: float) -> float:
        settings = self.settings
        done = min(1.0, progress / settings.epsilon_share) if settings.epsilon_share else 1.0
        return settings.epsilon_start + done * (settings.epsilon_end - settings.epsilon_start)

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, sizes = self.settings, self.network.sizes
        self.replay.add(trajectory, settings.n_step, settings.discount)
        self.seen += len(trajectory)
        figures = []
        while self.descents * settings.minibatch < (self.seen - settings.warm_up) * settings.reuse:
            batch = self.replay.sample(settings.minibatch, self.random)
            targets = self.targets(batch)
            outputs = self.fitter.forward(self.network.prepare(batch["observations"]))
            taken = (batch["legal"], sizes, batch["actions"])
            values = losses.action_values(outputs, *taken)
            errors = values - targets
            norm = self.descend(losses.action_value_slopes(errors, *taken, outputs.shape[1]))
            figures.append((np.abs(errors).mean(), values.mean(), norm))
            self.descents += 1
            if self.descents % settings.target_every == 0:
                self.fitter.publish()
                self.target.load(self.network.tensors())
        return means(("td_error", "action_value", "gradient_norm"), figures) if figures else {}

    def targets(self, batch: Columns) -> np.ndarray:
        following, legal, sizes = batch["next_observations"], batch["next_legal"], self.target.sizes
        valued, _ = self.target.infer(following, np.zeros((len(legal), 0), np.float32))
        ranked = valued
        if self.settings.double:
            ranked = self.fitter.forward(self.network.prepare(following))
        best = losses.action_values(valued, legal, sizes, losses.best_actions(ranked, legal, sizes))
        return batch["rewards"] * self.reward_scale + batch["discounts"] * best

    def save(self) -> dict[str, np.ndarray]:
        state = super().save() | {"counts": np.array([self.seen, self.descents])}
        return (
            state
            | prefixed("replay", self.replay.save())
            | prefixed("target", self.target.tensors())
        )

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        super().restore(state)
        self.seen, self.descents = state["counts"].tolist()
        self.replay.restore(section(state, "replay"))
        self.target.load(section(state, "target"))
