"""Cloning: the network learns to choose what a teacher chose, and what the teacher then earned."""

from dataclasses import dataclass

import numpy as np

from sparring.core.trajectory import Trajectory
from sparring.learners import losses
from sparring.learners.base import Learner, LearnerSettings, Metrics, means
from sparring.networks import sampling
from sparring.support.settings import setting


@dataclass(frozen=True, kw_only=True)
class CloneSettings(LearnerSettings):
    learning_rate: float = setting(3e-3, "Adam's step size at the start.")
    minibatch: int = setting(256, "Steps in one gradient step.", 1, 2**20)
    lam: float = setting(0.95, "The lambda of the value targets.", 0, 1)
    epochs: int = setting(2, "Passes over each batch.", 1, 1000)
    value_weight: float = setting(0.5, "Weight of the value loss, which prepares for --from.")
    sequence: int = setting(16, "Steps that a recurrent network's gradient goes back.", 1, 4096)


class Clone(Learner):
    kind = CloneSettings
    settings: CloneSettings

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, steps, space = self.settings, trajectory.steps, trajectory.space
        sizes, used = self.network.sizes, space.used(steps["actions"])
        # Agreement is measured before the network has seen these steps.
        outputs = self.network.review(steps, self.own_memory(steps))
        agreed = (losses.best_actions(outputs, steps["legal"], sizes) == steps["actions"]) | ~used
        values = outputs[:, space.choices].copy()
        columns = {"legal": steps["legal"], "actions": steps["actions"], "used": used}
        columns["targets"] = values + self.advantages(trajectory, values, settings.lam)

        figures = []
        for outputs, batch in self.passes(trajectory, columns, settings.epochs, settings.sequence):
            probabilities, logs = sampling.softmax(outputs, batch["legal"], sizes)
            weights = batch["used"].astype(np.float32)
            taken = (sizes, batch["actions"], batch["used"], weights)
            slopes, entropy, _ = losses.policy_slopes(
                probabilities, logs, *taken, 0.0, logs, 0.0, outputs.shape[1]
            )
            value_loss = losses.value_slopes(
                outputs, space.choices, batch["targets"], settings.value_weight, slopes
            )
            loss = -(sampling.chosen(logs, batch["actions"], sizes) * weights).sum(axis=1).mean()
            figures.append((loss, value_loss, entropy, self.descend(slopes)))
        metrics = means(("policy_loss", "value_loss", "entropy", "gradient_norm"), figures)
        return {**metrics, "agreement": float(agreed.all(axis=1).mean())}
