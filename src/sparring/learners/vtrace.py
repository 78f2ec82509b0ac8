"""AlphaStar's learner (Vinyals et al., 2019): V-trace, UPGO, a teacher and a critic per reward."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparring import returns
from sparring.core.game import Space
from sparring.core.trajectory import Columns, Trajectory, bootstrapped
from sparring.learners.base import Learner, Metrics, Setup, chunks, clock_setting, means
from sparring.learners.fast import losses
from sparring.learners.fast.optimiser import CompiledOptimiser
from sparring.networks import Architecture, CompiledMlp, Network, sampling
from sparring.support.settings import setting
from sparring.support.state import Arrays, prefixed, section

if TYPE_CHECKING:
    from torch import Tensor

    from sparring.learners.tensors import Batch, Outputs

GAME = "game"  # The name of the game's own reward.
_SERIES = ("rewards", "discounts", "values")


class VTrace(Learner):
    """The critics are small networks of their own, on the CPU, and no part of the agent.

    So nothing that they see can reach the policy's probabilities. They read the observation and
    the policy's memory, and perhaps the opponent's view. `loss` is then the policy's alone.
    Without `critics`, the agent's own value serves for the sum of all rewards, which is faster.
    """

    class Settings(Learner.Settings):
        lam: float = setting(0.8, "The lambda of the critics' targets.", 0, 1)
        trace: float = setting(0.9, "The lambda of V-trace.", 0, 1)
        epochs: int = setting(1, "Passes over each batch.", 1, 1000)
        clip: float = setting(0.0, "As in PPO, push no ratio past 1 +/- this; 0 for no limit.")
        correction: bool = setting(True, "Weigh steps by how far the actors' policy lagged.")
        upgo: float = setting(1.0, "Weight of the upgoing policy update, on the game's reward.")
        bonus_weight: float = setting(1.0, "Weight of the policy gradient of any other reward.")
        entropy: float = setting(0.01, "Weight of the entropy, as a share of its maximum.")
        teacher_kl: float = setting(0.002, "Weight of KL(teacher || agent).")
        strategy_kl: float = setting(0.0, "Added to it while a given build order is unfinished.")
        warm_up: int = setting(0, "Steps before the policy gradient begins.")
        discount_per: str = clock_setting()
        sequence: int = setting(32, "The length to which sequences are cut.", 1, 4096)
        critics: bool = setting(
            True, "A critic for each reward; or else the agent's value for all."
        )
        value_weight: float = setting(0.5, "Without critics: weight of the value loss.")
        critic_hidden: tuple[int, ...] = setting((64, 64), "Widths of a critic's layers.", 1, 4096)
        critic_sees_opponent: bool = setting(True, "Critics also get the other seat's observation.")

    family = "vtrace"
    has_compiled_update = True
    saves_itself = ("critics", "teacher", "extras", "_seen")
    untuned_defaults: ClassVar[Mapping[str, Any]] = {"queue": 1, "slots": 128}
    guided = corrects_lag = True

    def __init__(self, network: Network, settings: Settings, setup: Setup) -> None:
        self.trains_values = not settings.critics
        super().__init__(network, settings, setup)
        self.teacher, self._seen = setup.teacher and setup.teacher.copy(), 0
        size = network.space.size + network.memory_size
        if settings.critics and setup.opponent and settings.critic_sees_opponent:
            self.extras, size = (*self.extras, "opponent"), size + setup.opponent.size
        space = Space("critic", (size,), ())
        shape = Architecture(
            hidden=settings.critic_hidden, normalise=network.architecture.normalise
        )
        self.critics = {
            name: CompiledOptimiser(CompiledMlp(space, shape, setup.seed + i))
            for i, name in enumerate((GAME, *setup.bonuses) if settings.critics else ())
        }

    def loss(self, outputs: "Outputs", batch: "Batch") -> tuple["Tensor", Metrics]:
        taken, value_loss = outputs.chosen(outputs.log_policy), None
        if not self.critics:
            values = outputs.values.detach().cpu().numpy()
            targets = self._targets(GAME, batch.arrays, values, batch.arrays["tail_values"])
            value_loss = (outputs.values - taken.new_tensor(targets)).square().mean() / 2
        advantages, metrics = self._advantages(taken.detach().cpu().numpy(), batch.arrays)
        policy_loss = -outputs.total(taken.new_tensor(advantages) * taken).mean()
        # Each part's entropy is a share of the most that its possible choices allow.
        choices = outputs.by_part(outputs.policy > 0)
        share = (choices > 1) / choices.clamp(min=2).log()
        entropy = -outputs.total(
            share * outputs.by_part(outputs.policy * outputs.log_policy)
        ).mean()
        loss = policy_loss - self.settings.entropy * entropy
        teacher_kl: Any = 0.0
        if self.teacher:
            gaps = batch.teacher.xlogy(batch.teacher) - batch.teacher * outputs.log_policy
            by_step = outputs.total(outputs.by_part(gaps))
            teacher_kl, loss = by_step.mean(), loss + (batch.teacher_weights * by_step).mean()
        if value_loss is not None:
            loss = loss + self.settings.value_weight * value_loss
            metrics[f"value_loss.{GAME}"] = value_loss
        return loss, metrics | {"entropy": entropy, "teacher_kl": teacher_kl}

    def update(self, trajectory: Trajectory) -> Metrics:
        settings, steps = self.settings, trajectory.steps
        columns = self.columns(
            trajectory, {"discounts": np.full(len(trajectory), self.discounts(trajectory))}
        )
        rewards = {GAME: trajectory.rewards}
        if self.critics:
            rewards = {GAME: trajectory.rewards - sum(self.bonuses.values()), **self.bonuses}
            columns["critic"] = self.critic_inputs(steps)
        for name in self.critics or rewards:
            columns[f"rewards.{name}"] = (rewards[name] * self.reward_scale).astype(np.float32)
        for critic in self.critics.values():
            critic.network.track_observations(columns["critic"])
        if self.teacher:
            outputs = self.teacher.outputs_for(
                steps, steps["memory"][:, self.network.memory_size :]
            )
            columns["teacher"] = sampling.softmax(outputs, steps["legal"], self.network.sizes)[0]
            building = _in_build_order(trajectory.space, steps["observations"])
            columns["teacher_weights"] = settings.teacher_kl + building * settings.strategy_kl

        # Each piece bootstraps from the state after it: the next piece's first, or a tail.
        starts, lengths = chunks(trajectory.lengths, settings.sequence)
        after = np.roll(columns["critic" if self.critics else "values"][starts], -1, axis=0)
        ends_sequence = np.isin(starts + lengths - 1, trajectory.last)
        after[ends_sequence] = (
            self.critic_inputs(trajectory.tails) if self.critics else self.tail_values(trajectory)
        )
        goes_on = np.ones(len(starts), np.bool_)
        goes_on[ends_sequence] = ~trajectory.terminal

        rows, epochs = [], range(settings.epochs)
        for picked in (x for _ in epochs for x in self.shuffled(len(trajectory), len(starts))):
            batch = self.minibatch(columns, starts[picked], lengths[picked])
            if self.critics:
                metrics = self._fit_critics(batch, after[picked], goes_on[picked])
                rows.append(metrics | (self.step(batch) if self._warm else {}))
            else:
                rows.append(self.step(batch | {"tail_values": after[picked]}))
        self._seen += len(trajectory)
        return means(rows)

    def critic_inputs(self, columns: Columns) -> np.ndarray:
        seen = (columns["observations"], self.own_memory(columns))
        other = [columns["opponent"]] if "opponent" in self.extras else []
        return np.concatenate([*seen, *other], axis=1)

    def save(self) -> Arrays:
        arrays = super().save() | {"seen": np.array([self._seen])}
        for name, critic in self.critics.items():
            own = critic.network.tensors() | prefixed("fitter", critic.save())
            arrays |= prefixed(f"critic.{name}", own)
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().restore(arrays)
        self._seen = int(arrays["seen"][0])
        for name, critic in self.critics.items():
            if own := section(arrays, f"critic.{name}"):  # A reward may have been added since.
                critic.network.load(own)
                critic.restore(section(own, "fitter"))

    @property
    def _warm(self) -> bool:
        return bool(self._seen >= self.settings.warm_up)

    def _fit_critics(self, batch: Columns, after: np.ndarray, goes_on: np.ndarray) -> Metrics:
        inputs, metrics = np.concatenate([batch["critic"], after]), {}
        for name, critic in self.critics.items():
            own = {"observations": critic.network.prepare(inputs), "goes_on": goes_on}
            gradient = partial(self._critic_gradient, name, batch)
            found = critic.step(gradient, own, self.learning_rate, self.settings.max_gradient)
            metrics[f"value_loss.{name}"] = found["loss"]
        return metrics

    def _critic_gradient(
        self, name: str, batch: Columns, outputs: np.ndarray, own: Columns
    ) -> tuple[np.ndarray, Metrics]:
        values, after = np.split(outputs[:, 0], [len(batch["critic"])])
        targets = self._targets(name, batch, values, np.where(own["goes_on"], after, 0))
        gradient = np.zeros_like(outputs)
        return gradient, {"loss": losses.value_gradient(outputs, 0, targets, 1.0, gradient)}

    def _targets(
        self, name: str, batch: Columns, values: np.ndarray, tail_values: np.ndarray
    ) -> np.ndarray:
        """Return a reward's TD(lambda) targets, and leave its series for V-trace in `batch`."""
        rewards, settings = batch[f"rewards.{name}"], self.settings
        series = bootstrapped(rewards, batch["lengths"], tail_values, batch["discounts"])
        series["values"] = values.copy()
        batch |= {f"{key}.{name}": series[key] for key in _SERIES}
        return returns.td_lambda(**series, bootstrap_value=0, lam=settings.lam)

    def _advantages(self, taken: np.ndarray, batch: Columns) -> tuple[np.ndarray, Metrics]:
        """Return the weight of each [N, parts] log-probability, over all rewards and UPGO."""
        settings, used, parts = self.settings, batch["used"], taken.shape[1]
        # Each part of the action is corrected by its own ratio, not by the product of all.
        changes = np.where(used, taken - batch["log_probs"], 0)
        log_rhos = changes * settings.correction
        rhos, terms = np.exp(np.minimum(log_rhos, 0)), {}
        for name in self.critics or (GAME,):
            series = {key: batch[f"{key}.{name}"] for key in _SERIES}
            wide: dict[str, Any] = {k: np.repeat(x[:, None], parts, 1) for k, x in series.items()}
            _, advantages = returns.vtrace(
                **wide, bootstrap_value=np.zeros(parts), log_rhos=log_rhos, lam=settings.trace
            )
            terms[f"policy_loss.{name}"] = (
                1 if name == GAME else settings.bonus_weight,
                advantages,
            )
            if name == GAME:
                upgoing = returns.upgo(**series, bootstrap_value=0) - series["values"]
                terms["upgo_loss"] = (settings.upgo, rhos * upgoing[:, None])
        metrics, total = {"rho": rhos[used].mean()}, np.zeros_like(taken)
        for term, (weight, advantages) in terms.items():
            metrics[term] = -(advantages * taken * used).sum() / len(used)
            total += self._warm * weight * advantages
        if settings.clip:
            total[np.expm1(changes.clip(max=10)) * np.sign(total) > settings.clip] = 0
        return total, metrics

    def _gradient(self, outputs: np.ndarray, batch: Columns) -> tuple[np.ndarray, Metrics]:
        sizes, actions, used = self.network.sizes, batch["actions"], batch["used"]
        policy, logs = sampling.softmax(outputs, batch["legal"], sizes)
        column = logs.shape[1]
        if not self.critics:
            targets = self._targets(GAME, batch, outputs[:, column], batch["tail_values"])
        advantages, metrics = self._advantages(sampling.chosen(logs, actions, sizes), batch)
        gradient, _, _ = losses.policy_gradient(
            policy, logs, sizes, actions, used, advantages, 0.0, logs, 0.0, outputs.shape[1]
        )
        teacher = policy, np.zeros(len(policy))
        if self.teacher:
            teacher = batch["teacher"], batch["teacher_weights"]
        metrics["entropy"], metrics["teacher_kl"] = losses.add_regularisers(
            gradient, policy, logs, sizes, used, self.settings.entropy, *teacher
        )
        if not self.critics:
            metrics[f"value_loss.{GAME}"] = losses.value_gradient(
                outputs, column, targets, self.settings.value_weight, gradient
            )
        return gradient, metrics


def _in_build_order(space: Space, observations: np.ndarray) -> np.ndarray:
    """Return the steps that have a strategy whose build order is unfinished.

    The block `strategy` begins with a 1 if there is one, and with the share of it that is done.
    """
    start = 0
    for name, shape in space.blocks:
        if name == "strategy":
            return np.asarray(observations[:, start] > observations[:, start + 1])
        start += math.prod(shape)
    return np.zeros(len(observations), np.bool_)
