"""Proximal policy optimisation, and A2C, which is its special case of one step on each batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sparring.core.trajectory import Trajectory
from sparring.learners import losses
from sparring.learners.base import Learner, LearnerSettings, Metrics, Setup, means
from sparring.learners.fitting import (
    Bench,
    DenseFitter,
    dense_descend,
    dense_forward,
    require_finite,
)
from sparring.networks import Network, sampling
from sparring.support.compiled import jit
from sparring.support.settings import setting
from sparring.support.state import prefixed, section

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


class Batch(NamedTuple):
    """A row for each step."""

    legal: np.ndarray
    actions: np.ndarray
    used: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    targets: np.ndarray
    magnet: np.ndarray  # Its log-probabilities; without a magnet, no columns.


class Loss(NamedTuple):
    sizes: np.ndarray  # Of the action's parts.
    clip: float
    entropy: float
    magnet: float
    value_weight: float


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
        magnet = np.empty((len(trajectory), 0), np.float32)
        if self.magnet:
            outputs = self.magnet.review(steps, self.own_memory(steps))
            magnet = sampling.softmax(outputs, steps["legal"], sizes)[1]
        batch = Batch(
            legal=steps["legal"],
            actions=steps["actions"],
            used=space.used(steps["actions"]),
            log_probs=steps["log_probs"],
            advantages=(advantages - advantages.mean()) / (advantages.std() + 1e-8),
            targets=advantages + steps["values"],
            magnet=magnet,
        )
        # It levels out well before the end, so that the policy has time to come to rest.
        left = settings.entropy_left + (1 - settings.entropy_left) * (1 - self.progress) ** 3
        weights = (settings.clip, settings.entropy * left, settings.magnet, settings.value_weight)
        loss, figures = Loss(sizes, *map(float, weights)), list[Any]()

        if isinstance(self.fitter, DenseFitter):
            inputs, step = self.network.prepare(steps["observations"]), settings.max_gradient
            for _ in range(settings.epochs):
                order, cuts = self.shuffle(len(inputs), len(inputs))
                shuffled = Batch(*(column.take(order, axis=0) for column in batch))
                bench = self.fitter.bench(cuts[1])
                figures += list(_epoch(bench, inputs, order, cuts, shuffled, loss, self.rate, step))
                require_finite(sum(row[-1] for row in figures))
        else:
            columns = batch._asdict()
            for outputs, own in self.passes(
                trajectory, columns, settings.epochs, settings.sequence
            ):
                figures.append(row := np.empty(len(_METRICS)))
                row[-1] = self.descend(_slopes(outputs, Batch(**own), 0, loss, row))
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


@jit(inline="always")
def _slopes(
    outputs: np.ndarray, batch: Batch, first: int, loss: Loss, figures: np.ndarray
) -> np.ndarray:
    """Return the loss's slopes for the batch's rows from `first` on, and fill in its `_METRICS`."""
    rows, sizes = slice(first, first + len(outputs)), loss.sizes
    actions, used = batch.actions[rows], batch.used[rows]
    chances, logs = sampling.softmax(outputs, batch.legal[rows], sizes)
    weights, figures[0], figures[4], figures[5] = losses.clipped_weights(
        logs, sizes, actions, used, batch.log_probs[rows], batch.advantages[rows], loss.clip
    )
    magnet, width = batch.magnet[rows] if loss.magnet else logs, outputs.shape[1]
    slopes, figures[2], figures[3] = losses.policy_slopes(
        chances, logs, sizes, actions, used, weights, loss.entropy, magnet, loss.magnet, width
    )
    column, targets = batch.legal.shape[1], batch.targets[rows]
    figures[1] = losses.value_slopes(outputs, column, targets, loss.value_weight, slopes)
    return slopes


@jit(nogil=True)
def _epoch(
    bench: Bench,
    inputs: np.ndarray,
    order: np.ndarray,
    cuts: np.ndarray,
    shuffled: Batch,
    loss: Loss,
    learning_rate: float,
    max_norm: float,
) -> np.ndarray:
    """Take a step on each minibatch, and return a row of `_METRICS` for each.

    As one call it needs no GIL, so an actor's thread runs beside it at full speed.
    """
    figures = np.empty((len(cuts) - 1, len(_METRICS)))
    for number in range(len(figures)):
        first = cuts[number]
        seen = np.empty((cuts[number + 1] - first, inputs.shape[1]), np.float32)
        for row in range(len(seen)):
            source, target = inputs[order[first + row]], seen[row]
            for column in range(len(source)):
                target[column] = source[column]
        slopes = _slopes(dense_forward(bench, seen), shuffled, first, loss, figures[number])
        figures[number, -1] = dense_descend(bench, seen, slopes, learning_rate, max_norm)
    return figures
