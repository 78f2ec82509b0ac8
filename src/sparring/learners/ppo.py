"""Proximal policy optimisation, and A2C, which is its special case of one step on each batch."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparring.core.trajectory import Trajectory
from sparring.learners.base import Learner, Metrics, Setup
from sparring.learners.fast import ppo as fast
from sparring.networks import Network, sampling
from sparring.support.settings import setting
from sparring.support.state import Arrays, prefixed, section

if TYPE_CHECKING:
    from torch import Tensor

    from sparring.learners.tensors import Batch, Outputs


class PPO(Learner):
    """With a magnet, this is magnetic mirror descent (Sokota et al., 2023).

    Self-play by plain gradients circles an equilibrium. A high entropy bonus damps the circling
    but moves the fixed point, so it is lowered slowly. The magnet, a KL penalty towards a moving
    average of the policy, damps it too and leaves no bias behind.
    """

    class Settings(Learner.Settings):
        lam: float = setting(0.95, "The lambda of generalised advantage estimation.", 0, 1)
        epochs: int = setting(2, "Passes over each batch.", 1, 1000)
        clip: float = setting(0.2, "Probability ratios are clipped to 1 +/- this.", 1e-6, 1e6)
        entropy: float = setting(0.01, "Weight of the entropy bonus at the start.")
        entropy_left: float = setting(1.0, "Share of it left at the end.", 0, 1)
        value_weight: float = setting(0.5, "Weight of the value loss.")
        magnet: float = setting(0.0, "Weight of the pull towards a slow copy of the policy.")
        magnet_rate: float = setting(0.01, "How far that copy follows per update; 0 stays.", 0, 1)
        sequence: int = setting(16, "Steps that a recurrent network's gradient goes back.", 1, 4096)

    family = "ppo"
    has_compiled_update = True
    saves_itself = ("magnet",)
    self_play_defaults: ClassVar[Mapping[str, Any]] = {
        "magnet": 0.3,
        "magnet_rate": 0.02,
        "entropy": 0.25,
        "entropy_left": 0.08,
    }

    def __init__(self, network: Network, settings: Settings, setup: Setup) -> None:
        super().__init__(network, settings, setup)
        self.magnet = network.copy() if settings.magnet else None

    def loss(self, outputs: "Outputs", batch: "Batch") -> tuple["Tensor", Metrics]:
        settings = self.settings
        log_ratio = outputs.log_prob - outputs.total(batch.log_probs)
        ratio = log_ratio.clamp(max=10).exp()
        surrogate = ratio * batch.advantages
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip) * batch.advantages
        policy_loss = -surrogate.minimum(clipped).mean()
        value_loss = (outputs.values - batch.returns).square().mean() / 2
        entropy = outputs.entropy.mean()
        magnet_kl = outputs.kl(batch.magnet).mean() if self.magnet else 0.0

        loss = policy_loss + settings.value_weight * value_loss
        loss = loss - self.entropy_weight * entropy + settings.magnet * magnet_kl
        return loss, {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "magnet_kl": magnet_kl,
            "kl": (ratio - 1 - log_ratio).mean(),
            "clipped": (clipped < surrogate).float().mean(),
        }

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, steps = self.settings, trajectory.steps
        advantages = self.advantages(trajectory, settings.lam)
        magnet = np.empty((len(trajectory), 0), np.float32)
        if self.magnet:
            outputs = self.magnet.outputs_for(steps, self.own_memory(steps))
            magnet = sampling.softmax(outputs, steps["legal"], self.network.sizes)[1]
        metrics = self.fit(
            trajectory,
            settings.epochs,
            advantages=(advantages - advantages.mean()) / (advantages.std() + 1e-8),
            returns=advantages + steps["values"],
            magnet=magnet,
        )
        if self.magnet and settings.magnet_rate:
            self.magnet.move_towards(self.network, settings.magnet_rate)
        return metrics

    @property
    def entropy_weight(self) -> float:
        """It levels out well before the end, so that the policy has time to converge."""
        left = self.settings.entropy_left
        return self.settings.entropy * (left + (1 - left) * (1 - self.progress) ** 3)

    def fit(self, trajectory: Trajectory, epochs: int = 1, **columns: np.ndarray) -> Metrics:
        if not self.compiled:
            return super().fit(trajectory, epochs, **columns)
        settings, steps = self.settings, len(trajectory)
        weights = (settings.clip, self.entropy_weight, settings.magnet, settings.value_weight)
        return fast.fit(
            self.optimiser,
            self.columns(trajectory, columns),
            (self.shuffle(steps, steps) for _ in range(epochs)),
            fast.Weights(*map(float, weights)),
            self.learning_rate,
            settings.max_gradient,
        )

    def save(self) -> Arrays:
        return super().save() | prefixed("magnet", self.magnet.tensors() if self.magnet else {})

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().restore(arrays)
        if self.magnet:
            self.magnet.load(section(arrays, "magnet"))


class A2C(PPO):
    """One gradient step on all of each batch, where the ratios are 1 and nothing is clipped."""

    family = "a2c"
    defaults: ClassVar[Mapping[str, Any]] = {"epochs": 1, "minibatch": 2**20, "clip": 1e6}
    untuned_defaults: ClassVar[Mapping[str, Any]] = {"slots": 128, "rollout": 8}
    self_play_defaults: ClassVar[Mapping[str, Any]] = {}
