"""A wholly new learner: advantage-weighted regression (Peng et al., 2019), on fresh batches.

sparring train rps-w --seat 1 --algo py:examples/own_learner.py:AWR --set temperature=0.5
"""

import numpy as np

import sparring


class AWR(sparring.Learner):
    """Imitate your own actions, each weighted by how much better than expected it turned out."""

    class Settings(sparring.Learner.Settings):
        temperature: float = sparring.setting(1.0, "Lower favours the best actions more.", 1e-3)
        max_weight: float = sparring.setting(20.0, "No action counts for more than this.", 1)
        lam: float = sparring.setting(0.9, "The lambda of the advantages.", 0, 1)
        epochs: int = sparring.setting(2, "Passes over each batch.", 1)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.scale = 1.0  # Attributes are saved with each checkpoint, so `resume` has it too.

    def update(self, trajectory):
        settings = self.settings
        advantages = self.advantages(trajectory, settings.lam)
        self.scale = 0.9 * self.scale + 0.1 * (float(advantages.std()) + 1e-8)
        exponents = advantages / (self.scale * settings.temperature)
        weights = np.exp(np.minimum(exponents, np.log(settings.max_weight)))
        returns = advantages + trajectory.steps["values"]
        metrics = self.fit(trajectory, settings.epochs, weights=weights, returns=returns)
        return metrics | {"advantage_scale": self.scale}

    def loss(self, outputs, batch):
        policy_loss = -(batch.weights * outputs.log_prob).mean()
        value_loss = (outputs.values - batch.returns).square().mean()
        metrics = {"policy_loss": policy_loss, "value_loss": value_loss}
        return policy_loss + value_loss / 2, metrics | {"entropy": outputs.entropy.mean()}
