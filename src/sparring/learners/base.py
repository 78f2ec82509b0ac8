"""What a learner is: it turns trajectories of one space into new weights for one network."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparring import returns
from sparring.core import seeds
from sparring.core.game import Game, Space
from sparring.core.trajectory import Columns, Trajectory, bootstrapped, take_rows
from sparring.learners.fast.optimiser import CompiledOptimiser
from sparring.networks import Network
from sparring.networks.compiled_network import CompiledNetwork
from sparring.players.agent import Agent, AgentPlayer
from sparring.storage import objects
from sparring.support import settings as declared
from sparring.support.errors import Failure, InputError, unknown
from sparring.support.settings import setting
from sparring.support.state import Arrays, prefixed, section

if TYPE_CHECKING:
    from torch import Tensor, nn

    from sparring.learners.tensors import Batch, Outputs

log = logging.getLogger(__name__)

Metrics = dict[str, Any]  # Numbers, or tensors of one number.


@dataclass(frozen=True)
class Setup:
    """What a learner is told of its run."""

    device: str = "cpu"
    seed: int = 0
    bonuses: tuple[str, ...] = ()  # The rewards that there are besides the game's own.
    facts: tuple[str, ...] = ()  # The names of the game's.
    opponent: Space | None = None  # What the other seat sees, if there is one.
    teacher: Network | None = None  # A frozen policy to stay near.
    # Orders of the features and of the actions under which the game stays the same.
    symmetries: tuple[tuple[np.ndarray, np.ndarray], ...] = ()


def clock_setting() -> Any:
    """Declare `discount_per`, in a learner that takes its discounts from `discounts`."""
    return setting("", "Discount as this fact rises, such as ticks, and not by decisions.")


class Learner:
    """Subclass it with an `update` and a `loss`, or subclass a built-in learner.

    A subclass's attributes are saved with each checkpoint.
    """

    class Settings(declared.Settings):
        learning_rate: float = setting(1e-3, "Adam's step size at the start.")
        decay: bool = setting(True, "Let the learning rate fall in a line to 0 at the end.")
        max_gradient: float = setting(0.5, "The gradient's norm is clipped to this.", 1e-6)
        discount: float = setting(0.99, "What a reward is worth one decision earlier.", 0, 1)
        reward_scale: float = setting(0.0, "Rewards are multiplied by this; 0 scales returns to 1.")
        minibatch: int = setting(1024, "Steps in one gradient step.", 1, 2**20)

    declared.declare(Settings)

    family: ClassVar[str] = ""  # Games tune their defaults by this, so subclasses keep them.
    defaults: ClassVar[Mapping[str, Any]] = {}  # For any setting. They win over a game's.
    untuned_defaults: ClassVar[Mapping[str, Any]] = {}  # These give way to a game's.
    self_play_defaults: ClassVar[Mapping[str, Any]] = {}
    greedy: ClassVar[bool] = False  # Its outputs are action values, and its agent takes the best.
    duelling: ClassVar[bool] = False  # Its logits are advantages, to be added to its value.
    imitates: ClassVar[bool] = False  # A teacher plays in the agent's place.
    guided: ClassVar[bool] = False  # It is given a frozen teacher to stay near.
    searches: ClassVar[bool] = False  # Its `player` looks ahead, by default against itself.
    corrects_lag: ClassVar[bool] = False  # It is made for actors that play with older weights.
    has_compiled_update: ClassVar[bool] = False  # For its own `loss`, on a compiled network.
    trains_values = True  # Whether the network's values estimate returns.
    saves_itself: ClassVar[tuple[str, ...]] = ()  # Attributes that its own `save` deals with.
    extras: tuple[str, ...] = ()  # The further columns that actors must record for it.

    def __init_subclass__(cls) -> None:
        """What a subclass of a family sets, in `defaults` or `Settings`, adds to its `defaults`."""
        own, base = vars(cls), super(cls, cls)
        if "Settings" in own and not issubclass(cls.Settings, base.Settings):  # type: ignore[attr-defined]
            raise InputError(
                f"{cls.__name__}.Settings must extend its learner's. Write "
                f"`class Settings({cls.__bases__[0].__name__}.Settings):`."
            )
        values = {}
        if "Settings" in own and "__dataclass_fields__" not in vars(cls.Settings):
            values = declared.declare(cls.Settings)
        elif "Settings" in own:  # Its author has made it a dataclass.
            annotated = cls.Settings.__annotations__
            values = {f.name: f.default for f in fields(cls.Settings) if f.name in annotated}
        if "family" not in own:
            cls.defaults = {**base.defaults, **values, **own.get("defaults", {})}  # type: ignore[attr-defined]

    def __init__(self, network: Network, settings: Any, setup: Setup) -> None:
        self.network = network
        self.settings = settings
        self.device = setup.device
        self.seed = setup.seed
        self.updates, self.learning_rate = 0, settings.learning_rate
        self.progress = 0.0
        self.bonuses: Columns = {}
        self._clock = None
        if fact := getattr(settings, "discount_per", ""):
            if fact not in setup.facts:
                raise unknown("fact for discount_per", fact, setup.facts)
            self._clock, self.extras = setup.facts.index(fact), (*self.extras, "facts")
        self.random = np.random.default_rng(self.seed)
        # Of discounted reward sums: their count, the sum of their squares, and the largest.
        self._sums = np.zeros(3)
        plain = isinstance(network, CompiledNetwork) and setup.device == "cpu"
        self.compiled = plain and self._has_built_in_loss()
        if self.compiled:
            assert isinstance(network, CompiledNetwork)
            self.optimiser: Any = CompiledOptimiser(network)
        else:
            from sparring.learners.torch_optimiser import TorchOptimiser

            self.optimiser = TorchOptimiser(network, setup.device)
        self._not_own = {*vars(self), *self.saves_itself, "_not_own"}

    # What a subclass provides.

    def update(self, trajectory: Trajectory) -> Metrics:
        """Learn from a batch, by `fit` or `step`. Draw from `self.random` or from torch."""
        raise NotImplementedError("define update(self, trajectory)")

    def loss(self, outputs: "Outputs", batch: "Batch") -> tuple["Tensor", Metrics]:
        """Return a minibatch's loss, and the figures to log."""
        raise NotImplementedError("define loss(self, outputs, batch)")

    @classmethod
    def player(cls, agent: Agent, game: Game, settings: Any) -> AgentPlayer:
        """Return the player that acts for the agent, and for its snapshots, in training."""
        return AgentPlayer(agent)

    def exploration(self, progress: float) -> float:
        """Return the share of uniformly random actions that actors should take."""
        return 0.0

    def conclude(self) -> None:
        """Give the network its last weights, once the budget is spent. It may be called again."""

    # What it may use.

    @property
    def module(self) -> "nn.Module":
        """The torch module that is being trained."""
        if self.compiled:
            raise InputError("A built-in loss trains no torch module. Override loss() to get one.")
        return self.optimiser.module

    @property
    def reward_scale(self) -> float:
        if self.settings.reward_scale:
            return float(self.settings.reward_scale)
        count, squares, largest = self._sums
        # Rare rewards have a tiny mean square; the second term keeps them from being blown up.
        return float(1 / max(np.sqrt(squares / count), largest / 5)) if largest else 1.0

    def advantages(
        self, trajectory: Trajectory, lam: float, values: np.ndarray | None = None
    ) -> np.ndarray:
        """Return generalised advantage estimates in scaled rewards, by default from the values
        that were recorded in play.
        """
        rewards, tail_values = trajectory.rewards * self.reward_scale, self.tail_values(trajectory)
        series = bootstrapped(rewards, trajectory.lengths, tail_values, self.discounts(trajectory))
        values = trajectory.steps["values"] if values is None else values
        return returns.gae(**series, values=values, bootstrap_value=0, lam=lam)

    def discounts(self, trajectory: Trajectory) -> np.ndarray | float:
        """Return the discount from each step to the next.

        Where an agent chooses how often it is asked, a discount for each decision would let it put
        off a loss by deciding more. One for each tick of the game's clock does not.
        """
        if self._clock is None:
            return float(self.settings.discount)
        passed = (trajectory.following("facts") - trajectory.steps["facts"])[:, self._clock]
        return np.asarray(self.settings.discount ** passed.clip(0), np.float32)

    def tail_values(self, trajectory: Trajectory) -> np.ndarray:
        """Return the network's value of the state after each sequence, and 0 if its match ended."""
        values, open_ = np.zeros(len(trajectory.lengths), np.float32), ~trajectory.terminal
        if open_.any():
            tails = {name: trajectory.tails[name][open_] for name in ("observations", "memory")}
            outputs, _ = self.network.infer(tails["observations"], self.own_memory(tails))
            values[open_] = outputs[:, self.network.space.choices]
        return values

    def fit(self, trajectory: Trajectory, epochs: int = 1, **columns: np.ndarray) -> Metrics:
        """Take a step on each shuffled minibatch of the steps and these further `columns`."""
        columns = self.columns(trajectory, columns)
        # A recurrent network gets whole sequences, each from the memory that it had when it acted.
        most = getattr(self.settings, "sequence", 16) if self.network.memory_size else 1
        starts, lengths = chunks(trajectory.lengths, most)
        return means(
            self.step(self.minibatch(columns, starts[picked], lengths[picked]))
            for _ in range(epochs)
            for picked in self.shuffled(len(trajectory), len(starts))
        )

    def step(self, batch: Columns) -> Metrics:
        """Take one Adam step on `loss`, with the gradient clipped."""
        loss, clip = self._gradient if self.compiled else self.loss, self.settings.max_gradient
        return numbers(self.optimiser.step(loss, batch, self.learning_rate, clip))

    def columns(self, trajectory: Trajectory, more: Columns) -> Columns:
        """Return the steps as a loss sees them, with the observations that the network takes."""
        steps = trajectory.steps
        for name, values in more.items():
            if np.shape(values)[:1] != (len(trajectory),):
                raise InputError(f"The column {name} needs a row for each of the batch's steps.")
        return steps | {
            "observations": self.network.prepare(steps["observations"]),
            "used": trajectory.space.used(steps["actions"]),
            "rewards": trajectory.rewards * np.float32(self.reward_scale),
            **{name: np.asarray(values) for name, values in more.items()},
        }

    def minibatch(self, columns: Columns, starts: np.ndarray, lengths: np.ndarray) -> Columns:
        """Return the rows of these sequences, laid end to end."""
        rows = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(
            lengths.sum()
        )
        batch = {name: take_rows(values, rows) for name, values in columns.items()}
        return batch | {
            "lengths": lengths,
            "first_memory": take_rows(self.own_memory(columns), starts),
        }

    def shuffled(self, steps: int, sequences: int) -> Iterator[np.ndarray]:
        """Yield the numbers of the sequences in each minibatch."""
        order, cuts = self.shuffle(steps, sequences)
        return (order[start:stop] for start, stop in pairwise(cuts))

    def shuffle(self, steps: int, sequences: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a random order of a batch's sequences, and where it is cut into minibatches."""
        count = min(sequences, max(1, round(steps / self.settings.minibatch)))
        size, longer = divmod(sequences, count)
        cuts = np.arange(count + 1)
        return self.random.permutation(sequences), cuts * size + np.minimum(cuts, longer)

    def own_memory(self, columns: Columns) -> np.ndarray:
        return columns["memory"][:, : self.network.memory_size]

    # What the training loop calls.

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
        settings, observations = self.settings, trajectory.steps["observations"]
        if not settings.reward_scale:
            self._track_returns(trajectory)
        if self.network.architecture.normalise and not self.network.moments[0].any():
            # These choices and values came from unscaled features; they only set the scale.
            self.network.track_observations(observations)
            return {}
        self.learning_rate = settings.learning_rate * (1 - progress if settings.decay else 1)
        self.random = np.random.default_rng(seeds.derive(self.seed, self.updates))
        before = set(vars(self))
        metrics = numbers(self.update(trajectory) or {})
        self.optimiser.publish()
        self.network.track_observations(observations)
        for name in vars(self).keys() - before:
            if hasattr(getattr(self, name), "state_dict"):
                raise InputError(f"Make self.{name} in __init__, or `resume` could not fill it.")
        self.updates += 1
        return {**metrics, "learning_rate": self.learning_rate}

    def save(self) -> Arrays:
        arrays = {"updates": np.array([self.updates]), "sums": self._sums.copy()}
        for name in sorted(vars(self).keys() - self._not_own):  # A subclass's attributes.
            try:
                packed = objects.pack(getattr(self, name), type(self).__module__)
                arrays |= prefixed(f"own.{name}", packed)
            except objects.Unsaveable as kind:
                self._not_own.add(name)
                log.warning(
                    f"The learner's {name} holds a {kind}, which is not saved, so it begins afresh "
                    f"on `resume`. Keep what matters as plain data, arrays, tensors or modules."
                )
        return arrays | prefixed("fitter", self.optimiser.save())

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Go on from `save`, once the network has its weights back."""
        self.updates, self._sums = int(arrays["updates"][0]), arrays["sums"].copy()
        self.optimiser.restore(section(arrays, "fitter"))
        own, home = section(arrays, "own"), type(self).__module__
        for name in sorted({key.partition(".")[0] for key in own}):
            live = getattr(self, name, None)
            try:
                setattr(self, name, objects.unpack(section(own, name), live, home, self.device))
            except objects.Unsaveable as kind:
                raise InputError(
                    f"The learner's {name} held a {kind}, which `resume` can fill but not make. "
                    f"Make it in __init__, and resume with --allow-changes (in Python, "
                    f"allow_changes=True)."
                ) from None

    def _gradient(self, outputs: np.ndarray, batch: Columns) -> tuple[np.ndarray, Metrics]:
        """Return the gradient of `loss` in the outputs, and its metrics, without torch."""
        raise NotImplementedError

    def _has_built_in_loss(self) -> bool:
        """Return whether a compiled update does just what this class's methods would."""
        methods = {"loss", "fit", "step", "minibatch", "shuffled"}
        owner = next(kind for kind in type(self).__mro__ if vars(kind).keys() & methods)
        return vars(owner).get("has_compiled_update", False)

    def _track_returns(self, trajectory: Trajectory) -> None:
        series = bootstrapped(trajectory.rewards, trajectory.lengths, 0, self.discounts(trajectory))
        sums = returns.gae(**series, values=np.zeros(len(trajectory)), bootstrap_value=0, lam=1)
        self._sums[:2] += len(sums), np.square(sums).sum()
        self._sums[2] = max(self._sums[2], np.abs(sums).max())


def chunks(lengths: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut sequences into pieces of at most `most` steps. Returns their first rows and lengths."""
    ends = np.cumsum(lengths)
    within = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)
    starts = np.flatnonzero(within % most == 0)
    return starts, np.diff(starts, append=ends[-1])


def numbers(metrics: Metrics) -> dict[str, float]:
    plain = {}
    for name, value in metrics.items():
        try:
            plain[str(name)] = float(value.item() if hasattr(value, "item") else value)
        except (TypeError, ValueError, RuntimeError):
            raise InputError(f"The metric {name} is {repr(value)[:60]}; give one number.") from None
    return plain


def means(rows: Iterable[Metrics]) -> Metrics:
    """Return each metric's mean over the rows that have it."""
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {name: sum(values) / len(values) for name, values in columns.items()}
