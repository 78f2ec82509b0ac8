"""Deep Q-learning with a duelling head and double, n-step targets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparring.core.trajectory import Columns, Trajectory
from sparring.learners.base import Learner, Metrics, Setup, means
from sparring.learners.fast import losses
from sparring.learners.replay import Replay
from sparring.networks import Network
from sparring.support.errors import InputError
from sparring.support.settings import setting
from sparring.support.state import Arrays, prefixed, section

if TYPE_CHECKING:
    from torch import Tensor

    from sparring.learners.tensors import Batch, Outputs


class DQN(Learner):
    """The logits are advantages. An action of several parts has the sum of its parts'."""

    class Settings(Learner.Settings):
        minibatch: int = 256
        max_gradient: float = 10.0
        buffer: int = setting(100_000, "Rows that the replay buffer holds.", 2)
        warm_up: int = setting(2_000, "Steps gathered before the first gradient step.")
        reuse: float = setting(4.0, "How often a step is replayed, on average.", 1e-3, 1000)
        n_step: int = setting(3, "Rewards summed before a target bootstraps.", 1, 1000)
        double: bool = setting(
            True, "The live network picks the action that the target one values."
        )
        target_every: int = setting(100, "Gradient steps between copies to the target network.", 1)
        epsilon_start: float = setting(1.0, "Share of random actions at the start.", 0, 1)
        epsilon_end: float = setting(0.02, "Share of random actions at the end.", 0, 1)
        epsilon_share: float = setting(0.2, "Share of the run over which it falls.", 0, 1)

    family = "dqn"
    has_compiled_update = True
    saves_itself = ("replay", "target", "_seen", "_steps")
    untuned_defaults: ClassVar[Mapping[str, Any]] = {"slots": 64, "rollout": 16}
    greedy = duelling = True

    def __init__(self, network: Network, settings: Settings, setup: Setup) -> None:
        if network.memory_size or network.autoregressive:
            raise InputError(
                f"dqn values single steps and independent parts, so it cannot train the network "
                f"{network.architecture.network}. Choose network=mlp, or ppo."
            )
        super().__init__(network, settings, setup)
        self.replay, self.target = Replay(network.space, settings.buffer), network.copy()
        self._seen = self._steps = 0

    def loss(self, outputs: "Outputs", batch: "Batch") -> tuple["Tensor", Metrics]:
        from torch.nn.functional import huber_loss

        mean = outputs.by_part(outputs.logits * batch.legal) / outputs.by_part(batch.legal)
        q = outputs.values + (outputs.chosen(outputs.logits) - mean).sum(1)
        metrics = {"td_error": (q - batch.targets).abs().mean(), "action_value": q.mean()}
        return huber_loss(q, batch.targets), metrics

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, rows = self.settings, []
        self.replay.add(trajectory, settings.n_step, settings.discount)
        self._seen += len(trajectory)
        while self._steps * settings.minibatch < (self._seen - settings.warm_up) * settings.reuse:
            batch = self.replay.sample(settings.minibatch, self.random)
            batch["targets"] = self.targets(batch)
            batch["observations"] = self.network.prepare(batch["observations"])
            batch["used"] = trajectory.space.used(batch["actions"])
            rows.append(self.step(batch))
            self._steps += 1
            if self._steps % settings.target_every == 0:
                self.optimiser.publish()
                self.target.load(self.network.tensors())
        return means(rows)

    def targets(self, batch: Columns) -> np.ndarray:
        following, legal, sizes = batch["next_observations"], batch["next_legal"], self.target.sizes
        ranked = valued = self.target.infer(following, following[:, :0])[0]
        if self.settings.double:
            ranked = self.optimiser.infer(self.network.prepare(following))
        best = losses.action_values(valued, legal, sizes, losses.best_actions(ranked, legal, sizes))
        return batch["rewards"] * self.reward_scale + batch["discounts"] * best

    def exploration(self, progress: float) -> float:
        settings = self.settings
        done = min(1.0, progress / settings.epsilon_share) if settings.epsilon_share else 1.0
        return settings.epsilon_start + done * (settings.epsilon_end - settings.epsilon_start)

    def save(self) -> Arrays:
        arrays = super().save() | {"counts": np.array([self._seen, self._steps])}
        arrays |= prefixed("replay", self.replay.save())
        return arrays | prefixed("target", self.target.tensors())

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().restore(arrays)
        self._seen, self._steps = arrays["counts"].tolist()
        self.replay.restore(section(arrays, "replay"))
        self.target.load(section(arrays, "target"))

    def _gradient(self, outputs: np.ndarray, batch: Columns) -> tuple[np.ndarray, Metrics]:
        taken = (batch["legal"], self.network.sizes, batch["actions"])
        q = losses.action_values(outputs, *taken)
        errors = q - batch["targets"]
        metrics = {"td_error": np.abs(errors).mean(), "action_value": q.mean()}
        return losses.huber_gradient(errors, *taken, outputs.shape[1]), metrics
