"""Proximal policy optimisation, and A2C, which is its special case of one step on each batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparring.core.settings import setting
from sparring.core.state import prefixed, section
from sparring.core.trajectory import Trajectory
from sparring.learners import losses
from sparring.learners.base import Learner, LearnerSettings, Metrics, Setup, means
from sparring.players import sampling
from sparring.players.networks import Network

_METRICS = ("policy_loss", "value_loss", "entropy", "magnet_kl", "kl", "clipped", "gradient_norm")


@dataclass(frozen=True, kw_only=True)
class PPOSettings(LearnerSettings):
    lam: float = setting(0.95, "The lambda of generalised advantage estimation.", 0, 1)
    epochs: int = setting(2, "Passes over each batch.", 1, 1000)
    clip: float = setting(0.2, "Probability ratios are clipped to 1 +/- this.", 1e-6, 1e6)
    entropy: float = setting(0.01, "Weight of the entropy bonus at the start.")
    entropy_left: float = setting(1.0, "Share of it left at the end.", 0, 1)
    value_weight: float = setting(0.5, "Weight of the value loss.")
    magnet: float = setting(0.0, "Weight of the pull towards a slow copy of the policy.")
    magnet_rate: float = setting(0.01, "How far that copy follows per update; 0 stays.", 0, 1)
    sequence: int = setting(16, "Steps that a recurrent network's gradient goes back.", 1, 4096)


class PPO(Learner):
    """With a magnet, this is magnetic mirror descent (Sokota et al., 2023).

    Self-play by plain gradients circles an equilibrium. A high entropy bonus damps the circling
    but moves the point of rest, so it is lowered slowly. The magnet damps it too, and because it
    follows the policy, it leaves no bias behind.
    """

    kind = PPOSettings
    settings: PPOSettings

    def __init__(self, network: Network, settings: PPOSettings, setup: Setup) -> None:
        super().__init__(network, settings, setup)
        self.magnet = network.copy() if settings.magnet else None

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, steps, space = self.settings, trajectory.steps, trajectory.space
        sizes = self.network.sizes
        advantages = self.advantages(trajectory, steps["values"], settings.lam)
        columns = {name: steps[name] for name in ("legal", "actions", "log_probs")}
        columns["used"] = space.used(steps["actions"])
        columns["targets"] = advantages + steps["values"]
        columns["advantages"] = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        if self.magnet:
            outputs = self.magnet.review(steps, self.own_memory(steps))
            columns["magnet"] = sampling.softmax(outputs, steps["legal"], sizes)[1]

        # It levels out well before the end, so that the policy has time to come to rest.
        left = settings.entropy_left + (1 - settings.entropy_left) * (1 - self.progress) ** 3
        figures, temperature = [], settings.entropy * left
        for outputs, batch in self.passes(trajectory, columns, settings.epochs, settings.sequence):
            probabilities, logs = sampling.softmax(outputs, batch["legal"], sizes)
            taken = (sizes, batch["actions"], batch["used"])
            weights, loss, kl, clipped = losses.clipped_weights(
                logs, *taken, batch["log_probs"], batch["advantages"], settings.clip
            )
            terms = (weights, temperature, batch.get("magnet", logs), settings.magnet)
            slopes, entropy, magnet_kl = losses.policy_slopes(
                probabilities, logs, *taken, *terms, outputs.shape[1]
            )
            value_loss = losses.value_slopes(
                outputs, space.choices, batch["targets"], settings.value_weight, slopes
            )
            norm = self.descend(slopes)
            figures.append((loss, value_loss, entropy, magnet_kl, kl, clipped, norm))
        if self.magnet and settings.magnet_rate:
            self.magnet.approach(self.network, settings.magnet_rate)
        return means(_METRICS, figures)

    def save(self) -> dict[str, np.ndarray]:
        return super().save() | prefixed("magnet", self.magnet.tensors() if self.magnet else {})

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        super().restore(state)
        if self.magnet:
            self.magnet.load(section(state, "magnet"))


class A2C(PPO):
    """One gradient step on all of each batch, where the ratios are 1 and nothing is clipped."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "epochs": 1,
        "minibatch": 2**20,
        "clip": 1e6,
        "slots": 128,
        "rollout": 8,
    }
