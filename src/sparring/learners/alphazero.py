"""AlphaZero: the agent plays by search, and its network learns what the search found."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparring import returns
from sparring.core import seeds
from sparring.core.game import Game
from sparring.core.player import Choice, Turn
from sparring.core.trajectory import Columns, Trajectory
from sparring.learners.base import Learner, Metrics, Setup, means
from sparring.learners.fast import losses
from sparring.learners.replay import Ring, row_bytes, state_row
from sparring.networks import Network, sampling
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.search import MOST, SearchPlayer
from sparring.support.settings import setting
from sparring.support.state import Arrays, prefixed, section

if TYPE_CHECKING:
    from torch import Tensor

    from sparring.learners.tensors import Batch, Outputs

_BUFFER_ROWS, _BUFFER_BYTES = 200_000, 2**28  # By default it holds whichever is less.
_WINDOW = 3  # Early targets are poor, so only the latest third of all steps is replayed.


class ExploringSearch(SearchPlayer):
    """It searches at every decision, but in a match's opening, or by epsilon, moves at random.

    Each slot has an opening of its own length, which both seats therefore know.
    """

    def __init__(self, agent: Agent, game: Game, simulations: int, opening: int) -> None:
        super().__init__(agent, game, simulations)
        self.opening, self.seats = opening, game.seats
        self.memory_size = 1  # The seat's decisions so far.

    def act(self, turn: Turn) -> Choice:
        found, sizes = self.search.run(turn), turn.space.actions
        opening = self.seats * turn.memory[:, 0] + turn.seat < turn.slots % (self.opening + 1)
        anything = seeds.uniforms(turn.keys, 1) < self.exploration
        shares = sampling.uniform_policy(
            np.where(anything[:, None], turn.legal, found.viable), sizes
        )
        drawn = sampling.sample(shares, np.array(sizes), turn.keys)[0]
        explored = opening | anything
        return Choice(
            np.where(explored[:, None], drawn, found.actions[:, None]),
            turn.memory + 1,
            values=(found.values * self.guide.scale(turn.seat)).astype(np.float32),
            extras={"policies": found.policies, "explored": explored},
        )


class AlphaZero(Learner):
    class Settings(Learner.Settings):
        learning_rate: float = 3e-3
        minibatch: int = 256
        max_gradient: float = 5.0
        discount: float = 1.0
        simulations: int = setting(32, "Simulations of the search for each decision.", 1, MOST)
        buffer: int = setting(0, "Rows that the replay buffer holds; 0 goes by their size.")
        reuse: float = setting(4.0, "How often a step is replayed, on average.", 1e-3, 1000)
        lam: float = setting(
            0.8, "A value's target: 0 is the search's, 1 the match's result.", 0, 1
        )
        value_weight: float = setting(2.0, "Weight of the value loss.")
        opening: int = setting(14, "Matches begin with up to so many random moves.")
        epsilon: float = setting(0.02, "Share of random moves after the opening.", 0, 1)

    family = "alphazero"
    has_compiled_update = searches = True
    saves_itself = ("replay", "symmetries", "_steps")
    untuned_defaults: ClassVar[Mapping[str, Any]] = {"rollout": 16, "steps": 100_000}
    self_play_defaults: ClassVar[Mapping[str, Any]] = {"live_share": 1.0}

    def __init__(self, network: Network, settings: Settings, setup: Setup) -> None:
        super().__init__(network, settings, setup)
        space = network.space
        row = state_row(space) | {"policies": np.zeros(space.choices, np.float32)}
        row["returns"] = np.zeros((), np.float32)
        rows = settings.buffer or min(_BUFFER_ROWS, _BUFFER_BYTES // row_bytes(row))
        self.replay, self.symmetries, self._steps = Ring(space, rows, row), setup.symmetries, 0

    @classmethod
    def player(cls, agent: Agent, game: Game, settings: Settings) -> AgentPlayer:
        return ExploringSearch(agent, game, settings.simulations, settings.opening)

    def exploration(self, progress: float) -> float:
        return float(self.settings.epsilon)

    def loss(self, outputs: "Outputs", batch: "Batch") -> tuple["Tensor", Metrics]:
        policy_loss = -(batch.policies * outputs.log_policy).sum(1).mean()
        value_loss = (outputs.values - batch.returns).square().mean() / 2
        metrics = {"policy_loss": policy_loss, "value_loss": value_loss}
        loss = policy_loss + self.settings.value_weight * value_loss
        return loss, metrics | {"entropy": outputs.entropy.mean()}

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, rows = self.settings, []
        self.replay.append(
            trajectory.steps | {"returns": self.targets(trajectory) / self.reward_scale}
        )
        window = min(len(self.replay), max(len(trajectory), self.replay.written // _WINDOW))
        while self._steps * settings.minibatch < self.replay.written * settings.reuse:
            ages = self.random.integers(window, size=settings.minibatch)
            batch = self.replay.take((self.replay.written - 1 - ages) % self.replay.capacity)
            self._apply_symmetries(batch)
            batch["observations"] = self.network.prepare(batch["observations"])
            batch["returns"] *= self.reward_scale
            batch["used"] = np.ones((len(ages), 1), np.bool_)
            rows.append(self.step(batch))
            self._steps += 1
        return means(rows)

    def targets(self, trajectory: Trajectory) -> np.ndarray:
        """Return lambda-returns of the searches' values. None looks past a random move."""
        lams = self.settings.lam * ~trajectory.steps["explored"]
        discounts = lams * self.settings.discount
        discounts[trajectory.last] = 0
        errors = lams * self.advantages(trajectory, lam=0)
        series = {"rewards": errors, "discounts": discounts, "values": np.zeros(len(lams))}
        return trajectory.steps["values"] + returns.gae(**series, bootstrap_value=0, lam=1)

    def save(self) -> Arrays:
        arrays = super().save() | {"steps": np.array([self._steps])}
        return arrays | prefixed("replay", self.replay.save())

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().restore(arrays)
        self._steps = int(arrays["steps"][0])
        self.replay.restore(section(arrays, "replay"))

    def _apply_symmetries(self, batch: Columns) -> None:
        """Show an equal share of the rows under each symmetry, and one share as it was played."""
        for number, (features, actions) in enumerate(self.symmetries, 1):
            own = slice(number, None, len(self.symmetries) + 1)
            for name, order in {
                "observations": features,
                "legal": actions,
                "policies": actions,
            }.items():
                batch[name][own] = batch[name][own].take(order, axis=1)

    def _gradient(self, outputs: np.ndarray, batch: Columns) -> tuple[np.ndarray, Metrics]:
        policy, logs = sampling.softmax(outputs, batch["legal"], self.network.sizes)
        gradient, choices = np.zeros_like(outputs), logs.shape[1]
        weight = self.settings.value_weight
        gradient[:, :choices] = (policy - batch["policies"]) / len(outputs)
        gradient[np.abs(gradient) < 1e-12] = 0  # Subnormal numbers are slow.
        value_loss = losses.value_gradient(outputs, choices, batch["returns"], weight, gradient)
        policy_loss = -(batch["policies"] * logs).sum() / len(outputs)
        entropy = -(policy * logs).sum() / len(outputs)
        return gradient, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
