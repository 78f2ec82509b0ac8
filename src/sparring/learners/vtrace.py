"""AlphaStar's learner (Vinyals et al., 2019): V-trace, UPGO, a teacher and a critic per reward."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparring import returns
from sparring.core.game import Space
from sparring.core.trajectory import Columns, Trajectory, closed
from sparring.learners import losses
from sparring.learners.base import Learner, LearnerSettings, Metrics, Setup, chunks, means, spans
from sparring.learners.fitting import make_fitter
from sparring.networks import Architecture, Network, make_network, sampling
from sparring.support.settings import setting
from sparring.support.state import prefixed, section

GAME = "game"  # The name of the game's own reward.


@dataclass(frozen=True, kw_only=True)
class VTraceSettings(LearnerSettings):
    lam: float = setting(0.8, "The lambda of the critics' targets.", 0, 1)
    trace: float = setting(0.9, "The lambda of V-trace.", 0, 1)
    correction: bool = setting(True, "Weigh steps by how far the actors' policy lagged.")
    upgo: float = setting(1.0, "Weight of the upgoing policy update, on the game's reward.")
    bonus_weight: float = setting(1.0, "Weight of the policy gradient of any other reward.")
    entropy: float = setting(0.01, "Weight of the entropy, as a share of its maximum.")
    teacher_kl: float = setting(0.002, "Weight of KL(teacher || agent).")
    warm_up: int = setting(0, "Steps in which only the critics learn.")
    sequence: int = setting(32, "The length to which sequences are cut.", 1, 4096)
    critic_hidden: tuple[int, ...] = setting((64, 64), "Widths of each critic's layers.", 1, 4096)
    critic_sees_opponent: bool = setting(True, "Critics also get the other seat's observation.")


class VTrace(Learner):
    """The critics are networks of their own, which are no part of the agent.

    So nothing that they see can reach the policy's probabilities. They read the observation and
    the policy's memory, and perhaps the opponent's view.
    """

    kind = VTraceSettings
    settings: VTraceSettings
    defaults: ClassVar[Mapping[str, Any]] = {"queue": 1, "slots": 128}

    def __init__(self, network: Network, settings: VTraceSettings, setup: Setup) -> None:
        super().__init__(network, settings, setup)
        self.guide, self.seen = setup.guide and setup.guide.copy(), 0
        size = network.space.size + network.memory_size
        if setup.opponent and settings.critic_sees_opponent:
            self.extras, size = ("opponent",), size + setup.opponent.size
        shape = Architecture(
            hidden=settings.critic_hidden, normalise=network.architecture.normalise
        )
        self.critics = {
            name: make_fitter(
                make_network(Space("critic", (size,), ()), shape, setup.seed + i), setup.device
            )
            for i, name in enumerate((GAME, *setup.bonuses))
        }

    def critic_inputs(self, columns: Columns) -> np.ndarray:
        seen = (columns["observations"], self.own_memory(columns))
        return np.concatenate([*seen, *(columns[name] for name in self.extras)], axis=1)

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, steps = self.settings, trajectory.steps
        rewards = {GAME: trajectory.rewards - sum(self.bonuses.values()), **self.bonuses}
        columns = {name: steps[name] for name in ("legal", "actions", "log_probs")}
        columns["used"] = trajectory.space.used(steps["actions"])
        columns["inputs"] = self.network.prepare(steps["observations"])
        columns["critic"] = self.critic_inputs(steps)
        for name, critic in self.critics.items():
            columns[f"reward.{name}"] = (rewards[name] * self.reward_scale).astype(np.float32)
            critic.network.notice(columns["critic"])
        if self.guide:
            memory = steps["memory"][:, self.network.memory_size :]
            outputs = self.guide.review(steps, memory)
            columns["teacher"] = sampling.softmax(outputs, steps["legal"], self.network.sizes)[0]

        # Each piece bootstraps from the state after it: the next piece's first, or a tail.
        starts, lengths = chunks(trajectory.lengths, settings.sequence)
        after = np.roll(columns["critic"][starts], -1, axis=0)
        ends_sequence = np.isin(starts + lengths - 1, trajectory.last)
        after[ends_sequence] = self.critic_inputs(trajectory.tails)
        goes_on = np.ones(len(starts), np.bool_)
        goes_on[ends_sequence] = ~trajectory.terminal

        figures, memory = [], self.own_memory(steps)
        order, cuts = self.shuffle(len(trajectory), len(starts))
        for picked in np.split(order, cuts[1:-1]):
            rows = spans(starts[picked], lengths[picked])
            batch = {name: values.take(rows, axis=0) for name, values in columns.items()}
            pieces = Pieces(lengths[picked], memory[starts[picked]], after[picked], goes_on[picked])
            figures.append(self._step(batch, pieces))
        self.seen += len(trajectory)
        return means(list(figures[0]), [list(row.values()) for row in figures])

    def _step(self, batch: Columns, pieces: "Pieces") -> Metrics:
        settings, sizes, used = self.settings, self.network.sizes, batch["used"]
        outputs = self.fitter.forward(
            batch["inputs"], batch["actions"], pieces.memory, pieces.lengths
        )
        probabilities, logs = sampling.softmax(outputs, batch["legal"], sizes)
        taken = sampling.chosen(logs, batch["actions"], sizes)
        log_rhos = np.where(used, taken - batch["log_probs"], 0) * settings.correction
        rhos = np.exp(np.minimum(log_rhos, 0))
        metrics, weights = {"rho": float(rhos[used].mean())}, np.zeros_like(taken)
        for name in self.critics:
            series, metrics[f"value_loss.{name}"] = self._criticise(name, batch, pieces)
            # Each part of the action is corrected by its own ratio, not by the product of all.
            by_part: dict[str, Any] = {
                key: np.repeat(x[:, None], len(sizes), 1) for key, x in series.items()
            }
            _, advantages = returns.vtrace(
                **by_part,
                bootstrap_value=np.zeros(len(sizes)),
                log_rhos=log_rhos,
                lam=settings.trace,
            )
            terms = {
                f"policy_loss.{name}": (1 if name == GAME else settings.bonus_weight, advantages)
            }
            if name == GAME:
                upgoing = returns.upgo(**series, bootstrap_value=0) - series["values"]
                terms["upgo_loss"] = (settings.upgo, rhos * upgoing[:, None])
            for term, (weight, advantages) in terms.items():
                metrics[term] = float(-(advantages * taken * used).sum() / len(used))
                weights += weight * advantages

        slopes, _, _ = losses.policy_slopes(
            probabilities,
            logs,
            sizes,
            batch["actions"],
            used,
            weights,
            0.0,
            logs,
            0.0,
            outputs.shape[1],
        )
        metrics["entropy"], metrics["teacher_kl"] = losses.add_regularisers(
            slopes,
            probabilities,
            logs,
            sizes,
            used,
            settings.entropy,
            batch.get("teacher", probabilities),
            settings.teacher_kl if self.guide else 0.0,
        )
        if self.seen >= settings.warm_up:
            metrics["gradient_norm"] = self.descend(slopes)
        return metrics

    def _criticise(self, name: str, batch: Columns, pieces: "Pieces") -> tuple[Columns, float]:
        """Take a step with one critic. Returns its series for `sparring.returns`, and its loss."""
        settings, critic, count = self.settings, self.critics[name], len(batch["critic"])
        inputs = critic.network.prepare(np.concatenate([batch["critic"], pieces.after]))
        outputs = critic.forward(inputs)
        tail_values = np.where(pieces.goes_on, outputs[count:, 0], 0)
        series = closed(batch[f"reward.{name}"], pieces.lengths, tail_values, settings.discount)
        series["values"] = outputs[:count, 0].copy()
        targets = returns.td_lambda(**series, bootstrap_value=0, lam=settings.lam)
        slopes = np.zeros_like(outputs)
        loss = losses.value_slopes(outputs, 0, targets, 1.0, slopes)
        critic.descend(slopes, self.rate, settings.max_gradient)
        return series, loss

    def save(self) -> dict[str, np.ndarray]:
        state = super().save() | {"seen": np.array([self.seen])}
        for name, critic in self.critics.items():
            critic.publish()
            state |= prefixed(
                f"critic.{name}", critic.network.tensors() | prefixed("fitter", critic.save())
            )
        return state

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        super().restore(state)
        self.seen = int(state["seen"][0])
        for name, critic in self.critics.items():
            if own := section(state, f"critic.{name}"):  # A reward may have been added since.
                critic.network.load(own)
                critic.restore(section(own, "fitter"))


@dataclass(frozen=True)
class Pieces:
    """The sequences that a minibatch consists of, a row each."""

    lengths: np.ndarray
    memory: np.ndarray  # The policy's, at the start.
    after: np.ndarray  # The critics' input in the state that follows.
    goes_on: np.ndarray  # Whether that state is worth anything.
