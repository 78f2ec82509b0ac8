"""Cloning: the network learns to choose what a teacher chose, and what the teacher then earned."""

from typing import TYPE_CHECKING

import numpy as np

from sparring.core.trajectory import Columns, Trajectory
from sparring.learners.base import Learner, Metrics, clock_setting
from sparring.learners.fast import losses
from sparring.networks import sampling
from sparring.support.settings import setting

if TYPE_CHECKING:
    from torch import Tensor

    from sparring.learners.tensors import Batch, Outputs


class Clone(Learner):
    class Settings(Learner.Settings):
        learning_rate: float = 3e-3
        minibatch: int = 256
        lam: float = setting(0.95, "The lambda of the value targets.", 0, 1)
        epochs: int = setting(2, "Passes over each batch.", 1, 1000)
        value_weight: float = setting(0.5, "Weight of the value loss, which prepares for --from.")
        discount_per: str = clock_setting()
        sequence: int = setting(16, "Steps that a recurrent network's gradient goes back.", 1, 4096)

    family = "clone"
    has_compiled_update = True
    imitates = True

    def loss(self, outputs: "Outputs", batch: "Batch") -> tuple["Tensor", Metrics]:
        policy_loss = -outputs.log_prob.mean()
        value_loss = (outputs.values - batch.returns).square().mean() / 2
        metrics = {"policy_loss": policy_loss, "value_loss": value_loss}
        loss = policy_loss + self.settings.value_weight * value_loss
        return loss, metrics | {"entropy": outputs.entropy.mean()}

    def update(self, trajectory: Trajectory) -> Metrics:
        steps, space = trajectory.steps, trajectory.space
        # Agreement is measured before the network has learnt from these steps.
        outputs = self.network.outputs_for(steps, self.own_memory(steps))
        best = losses.best_actions(outputs, steps["legal"], self.network.sizes)
        agreed = ((best == steps["actions"]) | ~space.used(steps["actions"])).all(axis=1)
        values = outputs[:, space.choices].copy()
        returns = values + self.advantages(trajectory, self.settings.lam, values)
        metrics = self.fit(trajectory, self.settings.epochs, returns=returns)
        return metrics | {"agreement": agreed.mean()}

    def _gradient(self, outputs: np.ndarray, batch: Columns) -> tuple[np.ndarray, Metrics]:
        sizes, actions, used = self.network.sizes, batch["actions"], batch["used"]
        policy, logs = sampling.softmax(outputs, batch["legal"], sizes)
        weights = used.astype(np.float32)
        gradient, entropy, _ = losses.policy_gradient(
            policy, logs, sizes, actions, used, weights, 0.0, logs, 0.0, outputs.shape[1]
        )
        value_loss = losses.value_gradient(
            outputs, logs.shape[1], batch["returns"], self.settings.value_weight, gradient
        )
        policy_loss = -(sampling.chosen(logs, actions, sizes) * weights).sum(axis=1).mean()
        return gradient, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
