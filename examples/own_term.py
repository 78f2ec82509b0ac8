"""PPO with one more term. Run: sparring train rps-w --algo py:examples/own_term.py:SmallValues"""

import sparring


class SmallValues(sparring.PPO):
    class Settings(sparring.PPO.Settings):
        size_weight: float = 0.01  # --set size_weight=0.1

    def loss(self, outputs, batch):
        loss, metrics = super().loss(outputs, batch)
        size = outputs.values.square().mean()
        return loss + self.settings.size_weight * size, metrics | {"size": size}
