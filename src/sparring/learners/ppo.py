"""Proximal policy optimisation, and A2C, which is its special case of one step on each batch."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparring.core.trajectory import Trajectory
from sparring.learners.base import Learner, Metrics, Setup, clock_setting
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
    average of the policy, damps it too and leaves no bias behind. Under a low entropy bonus a bad
    action is all but never taken, so nobody learns to answer it; a log barrier keeps it in play.
    What circling is left cancels in an average of the weights.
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
        barrier: float = setting(0.0, "Weight of a log barrier, which keeps every action in play.")
        average: float = setting(0.0, "End with the mean weights of this last share.", 0, 1)
        discount_per: str = clock_setting()
        sequence: int = setting(16, "Steps that a recurrent network's gradient goes back.", 1, 4096)

    family = "ppo"
    has_compiled_update = True
    saves_itself = ("magnet", "_mean", "_averaged")
    self_play_defaults: ClassVar[Mapping[str, Any]] = {
        "magnet": 0.3,
        "magnet_rate": 0.02,
        "entropy": 0.25,
        "entropy_left": 0.08,
    }

    def __init__(self, network: Network, settings: Settings, setup: Setup) -> None:
        super().__init__(network, settings, setup)
        self.magnet = network.copy() if settings.magnet else None
        self._mean, self._averaged = network.copy() if settings.average else None, 0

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
        if settings.barrier:
            mean_logs = outputs.by_part(outputs.log_policy) / outputs.by_part(batch.legal.float())
            loss = loss - settings.barrier * outputs.total(mean_logs).mean()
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
        if self._mean and self.progress >= 1 - settings.average:
            self._averaged += 1
            self._mean.move_towards(self.network, 1 / self._averaged)
        elif self._averaged:  # The run has been given a longer budget.
            self._averaged = 0
        return metrics

    def conclude(self) -> None:
        if self._mean and self._averaged:
            self.network.load(self._mean.tensors())
            self._averaged = 0

    @property
    def entropy_weight(self) -> float:
        """It levels out well before the end, so that the policy has time to converge."""
        left = self.settings.entropy_left
        return self.settings.entropy * (left + (1 - left) * (1 - self.progress) ** 3)

    def fit(self, trajectory: Trajectory, epochs: int = 1, **columns: np.ndarray) -> Metrics:
        if not self.compiled:
            return super().fit(trajectory, epochs, **columns)
        settings, steps = self.settings, len(trajectory)
        regularisers = (self.entropy_weight, settings.magnet, settings.barrier)
        weights = (settings.clip, *regularisers, settings.value_weight)
        return fast.fit(
            self.optimiser,
            self.columns(trajectory, columns),
            (self.shuffle(steps, steps) for _ in range(epochs)),
            fast.Weights(*map(float, weights)),
            self.learning_rate,
            settings.max_gradient,
        )

    def save(self) -> Arrays:
        arrays = super().save() | prefixed("magnet", self.magnet.tensors() if self.magnet else {})
        if self._mean:
            arrays |= prefixed("mean", self._mean.tensors() | {"count": np.array([self._averaged])})
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().restore(arrays)
        if self.magnet:
            self.magnet.load(section(arrays, "magnet"))
        if self._mean:
            self._mean.load(section(arrays, "mean"))
            self._averaged = int(arrays["mean.count"][0])


class A2C(PPO):
    """One gradient step on all of each batch, where the ratios are 1 and nothing is clipped."""

    family = "a2c"
    defaults: ClassVar[Mapping[str, Any]] = {"epochs": 1, "minibatch": 2**20, "clip": 1e6}
    untuned_defaults: ClassVar[Mapping[str, Any]] = {"slots": 128, "rollout": 8}
    self_play_defaults: ClassVar[Mapping[str, Any]] = {}
