"""An agent in training, with a learner for each of its networks."""

import contextlib
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.core.abilities import symmetries
from sparring.core.trajectory import Trajectory
from sparring.learners import LEARNERS, learner_name
from sparring.learners.base import Learner, Metrics, Setup
from sparring.learners.reward_inputs import Facts
from sparring.learners.shaping import Shaper, transitions
from sparring.networks import Architecture, make_network, on_device
from sparring.players.agent import Agent
from sparring.players.agent_file import require_finite, to_bytes
from sparring.players.scripted import allowed_mask, read_actions
from sparring.registry import PlayerLike
from sparring.support.errors import Failure, InputError, SparringError, describe
from sparring.support.state import Arrays, numbered, sections
from sparring.support.user_code import is_own
from sparring.training.actor import ActorConfig, ActorSettings
from sparring.training.config import TrainConfig
from sparring.training.inputs import Inputs, name_of, reward_code

_SHAPING = "shaping"
# Operations in one step of an actor. Below this, a GPU's round trip takes longer than the CPU does.
_LARGE = 2e7


def new_agent(config: TrainConfig, inputs: Inputs, index: int) -> Agent:
    """Return an agent with one network for each space among the config's seats."""
    game, seats, architecture = inputs.game, config.seats, Architecture.pick(config.settings)
    spaces = list(dict.fromkeys(game.space(seat) for seat in seats))
    networks, allowed = [], {}
    for number, space in enumerate(spaces):
        seed = seeds.derive(config.seed, seeds.WEIGHTS, index, number)
        networks.append(make_network(space, architecture, seed))
        if inputs.start and space in inputs.start.networks:
            networks[-1].load(inputs.start.networks[space].tensors())
        if actions := config.settings["actions"]:
            allowed[space] = allowed_mask(read_actions(actions), space)
    info: dict[str, Any] = {"game": game.name, "game_version": game.version}
    info |= {"algo": learner_name(config.algo), "step": 0}
    info["seats"] = {str(seat): spaces.index(game.space(seat)) for seat in seats}
    if inputs.learner.duelling:
        info["duelling"] = True
    return Agent(networks, info=info, greedy=inputs.learner.greedy, allowed=allowed)


def acting_device(config: TrainConfig, agent: Agent) -> str:
    """Return where the agent computes. No clock decides it, so that a seed still fixes the run."""
    if chosen := str(config.settings["act_on"]).strip().lower():
        return chosen
    if config.device == "cpu":
        return "cpu"
    from sparring.networks.torch_network import operations

    rows = config.settings["slots"] / config.workers
    return config.device if rows * max(map(operations, agent.networks.values())) > _LARGE else "cpu"


class Trainee:
    def __init__(self, config: TrainConfig, inputs: Inputs, index: int = 0) -> None:
        self.config, self.inputs, self.index = config, inputs, index
        self.agent = new_agent(config, inputs, index)
        self.acts_on = acting_device(config, self.agent)
        self.agent.move_to(self.acts_on)
        self.steps = self.updates = 0
        self.frozen = False
        self.reset_learners()

    def reset_learners(self) -> None:
        """Begin again with new learners, from the weights that the agent has now."""
        config, game, guide = self.config, self.inputs.game, self.inputs.guide
        kind, self.learners = self.inputs.learner, list[Learner]()
        for number, (space, network) in enumerate(self.agent.networks.items()):
            seat, teacher = config.seats[number], guide.networks.get(space) if guide else None
            setup = Setup(
                device=config.device,
                seed=seeds.derive(config.seed, seeds.LEARNER, self.index, self.updates, number),
                bonuses=(*game.bonuses, *([] if config.reward is None else [_SHAPING])),
                facts=tuple(game.facts),
                opponent=game.space(game.opponent_seat(seat)) if game.seats > 1 else None,
                teacher=teacher and on_device(teacher, self.acts_on),
                symmetries=symmetries(game, seat) if kind.searches else (),
            )
            with self._running_learner(setup.seed, "cpu"):
                self.learners.append(kind(network, kind.Settings.pick(config.settings), setup))

    def actor_config(self, fixed: Mapping[str, PlayerLike]) -> ActorConfig:
        config, inputs, guide = self.config, self.inputs, self.inputs.guide
        reward: Any = config.reward
        read = None
        if reward is not None and not inputs.battle_reward:
            read = Facts.of(inputs.game).read_by(reward_code(config))
        recurrent = guide and any(network.memory_size for network in guide.networks.values())
        return ActorConfig(
            game=config.game,
            agent=to_bytes(self.agent),
            seats=config.seats,
            fixed=fixed,
            settings=ActorSettings.pick(config.settings),
            player=partial(inputs.learner.player, settings=self.learners[0].settings),
            device="cpu" if config.ray else self.acts_on,  # A cluster's actors reserve no GPU.
            against=config.against if inputs.opponent else None,
            teacher=config.teacher if self.inputs.learner.imitates else None,
            observer=to_bytes(guide) if guide and recurrent else None,
            networks=tuple(
                network.architecture.network
                for agent in filter(None, (self.agent, guide))
                for network in agent.networks.values()
            ),
            extras=(
                *self.learners[0].extras,
                *(read.columns if read else []),
                *(["bonuses"] if inputs.game.bonuses else []),
            ),
            facts=tuple(inputs.game.facts) if read else (),
            details=tuple(read.details) if read else (),
            reward=(reward, name_of(reward)) if inputs.battle_reward else None,
        )

    def learn(
        self, trajectories: Sequence[Trajectory], progress: float, shaper: Shaper | None = None
    ) -> Metrics:
        """Update each network from the trajectories of its space."""
        metrics: Metrics = {}
        for number, learner in enumerate(self.learners):
            own = [t for t in trajectories if t.space == learner.network.space]
            if own and not self.frozen:
                suffix = f"_seat{self.config.seats[number]}" if len(self.learners) > 1 else ""
                trajectory = Trajectory.join(own)
                bonuses, found = self._bonuses(trajectory, shaper)
                with self._running_learner(learner.seed + 1 + learner.updates, learner.device):
                    found |= learner.learn(trajectory, progress, bonuses)
                metrics |= {name + suffix: value for name, value in found.items()}
        self.steps += sum(map(len, trajectories))
        self.updates += 1
        self._note_reward_scales()
        return metrics

    def conclude(self) -> None:
        for learner in self.learners:
            with self._running_learner(learner.seed, learner.device):
                learner.conclude()

    def _bonuses(self, trajectory: Trajectory, shaper: Shaper | None) -> tuple[Arrays, Metrics]:
        """Return each step's further rewards, and the means of their components."""
        bonuses, means = {}, {}
        if names := self.inputs.game.bonuses:
            gains = trajectory.following("bonuses") - trajectory.steps["bonuses"]
            bonuses = dict(zip(names, gains.T, strict=True))
            means = {f"bonus.{name}": float(gain.mean()) for name, gain in bonuses.items()}
        if self.inputs.battle_reward:
            bonuses[_SHAPING] = trajectory.following("earned")
            means["reward.total"] = float(bonuses[_SHAPING].mean())
        if shaper:
            bonuses[_SHAPING], components = shaper.shape(*transitions(trajectory))
            means |= {f"reward.{name}": mean for name, mean in components.items()}
        return bonuses, means

    @contextlib.contextmanager
    def _running_learner(self, seed: int, device: str) -> Iterator[None]:
        """Make the torch draws of a user's learner repeatable, and its exceptions one message."""
        if self.inputs.learner in LEARNERS.values():
            yield
            return
        with contextlib.ExitStack() as stack:
            if "torch" in sys.modules:
                from sparring.networks.torch_network import seeded

                stack.enter_context(seeded(seed, device))
            try:
                yield
            except SparringError:
                raise
            except Exception as error:
                frames = [
                    f for f in traceback.extract_tb(error.__traceback__) if is_own(f.filename)
                ]
                place = f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else ""
                raise (Failure if self.updates > 1 else InputError)(
                    f"The learner {learner_name(self.config.algo)} raised {describe(error)}{place}."
                    f" Correct it; saved agents are untouched."
                ) from error

    def save(self) -> tuple[dict[str, Any], Arrays]:
        require_finite(self.agent)
        networks = self.agent.networks.values()
        arrays = numbered("network", [{**n.tensors(), "probes": n.probes} for n in networks])
        arrays |= numbered("learner", [learner.save() for learner in self.learners])
        header = {"steps": self.steps, "updates": self.updates}
        return {**header, "seeds": [learner.seed for learner in self.learners]}, arrays

    def restore(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.steps, self.updates, count = header["steps"], header["updates"], len(self.learners)
        networks, states = sections(arrays, "network", count), sections(arrays, "learner", count)
        for number, learner in enumerate(self.learners):
            learner.network.load(networks[number])
            learner.network.probes = networks[number]["probes"]
            learner.seed = header["seeds"][number]
            learner.restore(states[number])
        if self.updates:
            self._note_reward_scales()

    def _note_reward_scales(self) -> None:
        """Let the agent give its values in the game's own units."""
        scales = [each.reward_scale if each.trains_values else None for each in self.learners]
        self.agent.info["reward_scales"] = scales
