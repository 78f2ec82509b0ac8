"""An agent in training, with a learner for each of its networks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.core.trajectory import Trajectory
from sparring.learners import LEARNERS
from sparring.learners.base import Learner, Metrics, Setup
from sparring.networks import Architecture, make_network
from sparring.players.agent import Agent
from sparring.players.agent_file import require_finite, to_bytes
from sparring.players.scripted import allowed_mask, read_actions
from sparring.registry import PlayerLike
from sparring.support.state import Arrays, numbered, sections
from sparring.training.actor import Brief
from sparring.training.config import Plan

_SHAPING = "shaping"


def new_agent(plan: Plan, index: int = 0) -> Agent:
    """Return an agent with one network for each space among the plan's seats."""
    game, seats, architecture = plan.rules, plan.seats, Architecture.pick(plan.settings)
    spaces = list(dict.fromkeys(game.space(seat) for seat in seats))
    networks, allowed = [], {}
    for number, space in enumerate(spaces):
        seed = seeds.derive(plan.seed, seeds.WEIGHTS, index, number)
        networks.append(make_network(space, architecture, seed))
        if plan.start and space in plan.start.networks:
            networks[-1].load(plan.start.networks[space].tensors())
        if plan.routine.actions:
            allowed[space] = allowed_mask(read_actions(plan.routine.actions), space)
    info = {"game": game.name, "game_version": game.version, "algo": plan.algo, "step": 0}
    info["seats"] = {str(seat): spaces.index(game.space(seat)) for seat in seats}
    return Agent(networks, info=info, greedy=LEARNERS[plan.algo].greedy, allowed=allowed)


class Trainee:
    def __init__(self, plan: Plan, agent: Agent, index: int = 0) -> None:
        self.plan, self.agent, self.index = plan, agent, index
        self.steps = self.updates = 0
        self.frozen = False
        self.forget()

    @property
    def seats(self) -> tuple[int, ...]:
        return tuple(map(int, self.agent.info["seats"]))

    def forget(self) -> None:
        """Begin again with new learners, from the weights that the agent has now."""
        plan, kind = self.plan, LEARNERS[self.plan.algo]
        settings, path = (
            kind.kind.pick(plan.settings),
            (seeds.LEARNER, self.index, self.updates),
        )
        game, self.learners = plan.rules, list[Learner]()
        for number, (space, network) in enumerate(self.agent.networks.items()):
            setup = Setup(
                device=plan.device,
                seed=seeds.derive(plan.seed, *path, number),
                bonuses=(*game.bonuses, *([] if plan.reward_source is None else [_SHAPING])),
                opponent=game.space(1 - self.seats[number]) if game.seats == 2 else None,
                guide=plan.guide.networks.get(space) if plan.guide else None,
            )
            self.learners.append(kind(network, settings, setup))

    def brief(self, fixed: Mapping[str, PlayerLike]) -> Brief:
        """Return what this trainee's actors must know."""
        plan, routine, guide = self.plan, self.plan.routine, self.plan.guide
        recurrent = guide and any(network.memory_size for network in guide.networks.values())
        return Brief(
            game=plan.game,
            agent=to_bytes(self.agent),
            seats=self.seats,
            fixed=fixed,
            slots=routine.slots,
            teacher=plan.teacher if plan.algo == "clone" else None,
            shadow=to_bytes(guide) if guide and recurrent else None,
            networks=tuple(
                network.architecture.network
                for agent in filter(None, (self.agent, guide))
                for network in agent.networks.values()
            ),
            extras=(
                *self.learners[0].extras,
                *(["facts"] if plan.shaper else []),
                *(["bonuses"] if plan.rules.bonuses else []),
            ),
            match_steps=routine.match_steps,
            match_seconds=routine.match_seconds,
        )

    def learn(self, trajectories: Sequence[Trajectory], progress: float) -> Metrics:
        """Update each network from the trajectories of its space."""
        metrics: Metrics = {}
        for number, learner in enumerate(self.learners):
            own = [t for t in trajectories if t.space == learner.network.space]
            if own and not self.frozen:
                suffix = f"_seat{self.seats[number]}" if len(self.learners) > 1 else ""
                trajectory = Trajectory.join(own)
                bonuses, figures = self._bonuses(trajectory)
                figures |= learner.learn(trajectory, progress, bonuses)
                metrics |= {name + suffix: value for name, value in figures.items()}
        self.steps += sum(map(len, trajectories))
        self.updates += 1
        return metrics

    def _bonuses(self, trajectory: Trajectory) -> tuple[Arrays, Metrics]:
        """Return each step's further rewards, and the means of their components."""
        bonuses, means = {}, {}
        if names := self.plan.rules.bonuses:
            gains = trajectory.following("bonuses") - trajectory.steps["bonuses"]
            bonuses = dict(zip(names, gains.T, strict=True))
            means = {f"bonus.{name}": float(gain.mean()) for name, gain in bonuses.items()}
        if shaper := self.plan.shaper:
            facts = (trajectory.steps["facts"], trajectory.following("facts"))
            bonuses[_SHAPING], components = shaper.shape(*facts)
            means |= {f"reward.{name}": mean for name, mean in components.items()}
        return bonuses, means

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
            learner.network.probes, learner.seed = (
                networks[number]["probes"],
                header["seeds"][number],
            )
            learner.restore(states[number])
