"""What a learner is: it turns trajectories of one space into new weights for one network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from sparring import returns
from sparring.core import seeds
from sparring.core.game import Space
from sparring.core.trajectory import Columns, Trajectory, closed
from sparring.learners.fitting import make_fitter
from sparring.networks import Network
from sparring.support.errors import Failure
from sparring.support.settings import Settings, setting
from sparring.support.state import prefixed, section

Metrics = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(Settings):
    learning_rate: float = setting(1e-3, "Adam's step size at the start.")
    decay: bool = setting(True, "Let the learning rate fall in a line to 0 at the end.")
    max_gradient: float = setting(0.5, "The gradient's norm is clipped to this.", 1e-6)
    discount: float = setting(0.99, "What a reward is worth one decision earlier.", 0, 1)
    reward_scale: float = setting(0.0, "Rewards are multiplied by this; 0 scales returns to 1.")
    minibatch: int = setting(1024, "Steps in one gradient step.", 1, 2**20)


@dataclass(frozen=True)
class Setup:
    """What a learner is told of its circumstances."""

    device: str = "cpu"
    seed: int = 0
    bonuses: tuple[str, ...] = ()  # The rewards that there are besides the game's own.
    opponent: Space | None = None  # What the other seat sees, if there is one.
    guide: Network | None = None  # A frozen policy to stay near.


class Learner(ABC):
    kind: ClassVar[type[LearnerSettings]]  # Of its settings.
    defaults: ClassVar[Mapping[str, Any]] = {}  # For any setting, where the usual does not suit.
    greedy: ClassVar[bool] = False  # Whether its outputs are action values, not logits.
    extras: tuple[str, ...] = ()  # The further columns that actors must record for it.

    def __init__(self, network: Network, settings: Any, setup: Setup) -> None:
        self.network, self.settings, self.seed = network, settings, setup.seed
        self.fitter = make_fitter(network, setup.device)
        self.updates = 0
        # Of discounted reward sums: their count, the sum of their squares, and the largest.
        self._sums = np.zeros(3)

    def learn(
        self, trajectory: Trajectory, progress: float, bonuses: Columns | None = None
    ) -> Metrics:
        """Update the network. `progress` goes from 0 to 1 over the run.

        `bonuses` are further rewards for each step, by name. They are added to the game's.
        """
        self.progress, self.bonuses = progress, bonuses or {}
        if bonuses:
            total = trajectory.rewards + sum(bonuses.values())
            trajectory = replace(trajectory, rewards=total.astype(np.float32))
        if not np.isfinite(trajectory.rewards).all():
            raise Failure(
                "The game gave a reward that is NaN or infinite, so training stopped; saved "
                "agents are untouched. Correct the reward, then resume."
            )
        settings = self.settings
        if not settings.reward_scale:
            self._measure(trajectory)
        if self.network.architecture.normalise and not self.network.moments[0].any():
            # These choices and values came from unscaled features; they only set the scale.
            self.network.notice(trajectory.steps["observations"])
            return {}
        self.rate = settings.learning_rate * (1 - progress if settings.decay else 1)
        self.random = np.random.default_rng(seeds.derive(self.seed, self.updates))
        metrics = self.update(trajectory)
        self.fitter.publish()
        self.network.notice(trajectory.steps["observations"])
        self.updates += 1
        return {**metrics, "learning_rate": self.rate}

    @abstractmethod
    def update(self, trajectory: Trajectory) -> Metrics:
        """Take gradient steps with `descend`, drawing only from `self.random`."""

    def exploration(self, progress: float) -> float:
        """Return the share of uniformly random actions that actors should take."""
        return 0.0

    def save(self) -> dict[str, np.ndarray]:
        state = {"updates": np.array([self.updates]), "sums": self._sums.copy()}
        return state | prefixed("fitter", self.fitter.save())

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from `save`, once the network has its weights back."""
        self.updates, self._sums = int(state["updates"][0]), state["sums"].copy()
        self.fitter.restore(section(state, "fitter"))

    @property
    def reward_scale(self) -> float:
        if self.settings.reward_scale:
            return float(self.settings.reward_scale)
        count, squares, largest = self._sums
        # Rare rewards have a tiny mean square; the second term keeps them from being blown up.
        return float(1 / max(np.sqrt(squares / count), largest / 5)) if largest else 1.0

    def descend(self, slopes: np.ndarray) -> float:
        return self.fitter.descend(slopes, self.rate, self.settings.max_gradient)

    def values(self, columns: Columns) -> np.ndarray:
        """Return the network's value estimates for steps or tails."""
        outputs, _ = self.network.infer(columns["observations"], self.own_memory(columns))
        return outputs[:, self.network.space.choices]

    def own_memory(self, columns: Columns) -> np.ndarray:
        return columns["memory"][:, : self.network.memory_size]

    def advantages(self, trajectory: Trajectory, values: np.ndarray, lam: float) -> np.ndarray:
        """Return generalised advantage estimates, in scaled rewards."""
        tail_values, open_ = np.zeros(len(trajectory.lengths), np.float32), ~trajectory.terminal
        if open_.any():
            tails = {name: trajectory.tails[name][open_] for name in ("observations", "memory")}
            tail_values[open_] = self.values(tails)
        rewards = trajectory.rewards * self.reward_scale
        series = closed(rewards, trajectory.lengths, tail_values, self.settings.discount)
        return returns.gae(**series, values=values, bootstrap_value=0, lam=lam)

    def passes(
        self, trajectory: Trajectory, columns: Columns, epochs: int, sequence: int
    ) -> Iterator[tuple[np.ndarray, Columns]]:
        """Yield the fitter's outputs for each shuffled minibatch, with its rows of `columns`.

        A network with memory gets sequences of at most `sequence` steps, each from the memory
        that it had when it acted.
        """
        inputs = self.network.prepare(trajectory.steps["observations"])
        memory, recurrent = self.own_memory(trajectory.steps), self.network.memory_size > 0
        if recurrent:
            starts, lengths = chunks(trajectory.lengths, sequence)
        for _ in range(epochs):
            order, cuts = self.shuffle(len(trajectory), len(starts) if recurrent else len(inputs))
            for start, stop in pairwise(cuts):
                rows = picked = order[start:stop]
                context: tuple[np.ndarray, ...] = ()
                if recurrent:
                    rows = spans(starts[picked], lengths[picked])
                    context = (memory[starts[picked]], lengths[picked])
                batch = {name: values.take(rows, axis=0) for name, values in columns.items()}
                seen = inputs.take(rows, axis=0)
                yield self.fitter.forward(seen, batch["actions"], *context), batch

    def shuffle(self, steps: int, pieces: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a random order of a batch's pieces, and where it is cut into minibatches."""
        count = min(pieces, max(1, round(steps / self.settings.minibatch)))
        size, longer = divmod(pieces, count)
        cuts = np.arange(count + 1)
        return self.random.permutation(pieces), cuts * size + np.minimum(cuts, longer)

    def _measure(self, trajectory: Trajectory) -> None:
        series = closed(trajectory.rewards, trajectory.lengths, 0, self.settings.discount)
        sums = returns.gae(**series, values=np.zeros(len(trajectory)), bootstrap_value=0, lam=1)
        self._sums[:2] += len(sums), np.square(sums).sum()
        self._sums[2] = max(self._sums[2], np.abs(sums).max())


def chunks(lengths: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut sequences into pieces of at most `most` steps. Returns their first rows and lengths."""
    ends = np.cumsum(lengths)
    within = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)
    starts = np.flatnonzero(within % most == 0)
    return starts, np.diff(starts, append=ends[-1])


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the rows of these pieces, laid end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def means(names: Sequence[str], rows: Sequence[Sequence[float]]) -> Metrics:
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))
