"""PettingZoo's environments, AEC and parallel: `pettingzoo:classic/connect_four-v3`."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from sparring.core.game import MAX_SEATS, Game, Table
from sparring.games.adapters.chance import repeatable
from sparring.games.adapters.environments import (
    BrokenContract,
    EnvironmentGame,
    EnvironmentTable,
    build,
    first_observation,
    keywords,
    number,
)
from sparring.games.adapters.spaces import Codec, mask_in
from sparring.support.errors import InputError, require, unknown
from sparring.support.names import Name


def make(name: Name) -> Game:
    pettingzoo = require("pettingzoo", "pettingzoo")
    if not name.variant:
        raise InputError("Name one of PettingZoo's games: pettingzoo:classic/connect_four-v3.")
    # The parallel form is preferred, since it cannot leak one seat's move to the other.
    kinds = dict.fromkeys(pettingzoo.aec_registry, "aec")
    kinds |= dict.fromkeys(pettingzoo.parallel_registry, "parallel")
    known = {key.lower().rpartition("-v")[0]: key for key in sorted(kinds)}
    known |= {key.lower(): key for key in kinds}
    spelled = re.sub(r"_v(\d+)$", r"-v\1", name.variant.lower())
    if spelled not in known:
        raise unknown("PettingZoo environment", name.variant, kinds)
    name = Name(name.kind, known[spelled], name.options)

    @repeatable
    def factory() -> Any:
        return pettingzoo.make(kinds[name.variant], name.variant, **keywords(name))

    return PettingZooGame(name, factory, build(name, factory)).guarded()


class PettingZooGame(EnvironmentGame):
    """Seats follow `possible_agents`. The higher return wins, unless the last infos say who did."""

    slots = 64

    def __init__(self, name: Name, factory: Callable[[], Any], sample: Any) -> None:
        super().__init__(name, factory)
        self.parallel = isinstance(sample, require("pettingzoo", "pettingzoo").ParallelEnv)
        self.agents = list(getattr(sample, "possible_agents", ()))
        self.seats = len(self.agents)
        if not 1 <= self.seats <= MAX_SEATS:
            raise InputError(
                f"{self.name} has {self.seats} possible agents; sparring seats one or two. "
                f"Choose another game, or give it an option that leaves two."
            )
        title = getattr(sample, "metadata", {}).get("name", type(sample.unwrapped).__name__)
        roles, another = _roles(sample), build(name, factory)
        if roles != _roles(another):  # Names that differ between instances cannot identify roles.
            roles = [f"seat{seat}" for seat in range(self.seats)]
        self.codecs = []
        for agent, role in zip(self.agents, roles, strict=True):
            observations, actions = sample.observation_space(agent), sample.action_space(agent)
            features = f"pettingzoo:{title}:{role}/1"
            self.codecs.append(Codec(self.name, features, observations, actions))
        sample.close()
        another.close()

    def open(self, slots: int) -> Table:
        return ParallelTable(self, slots) if self.parallel else AECTable(self, slots)


def _roles(environment: Any) -> list[str]:
    """player_0 and player_1 share a network; adversary_0 and agent_0 do not."""
    return [re.sub(r"_?\d+$", "", str(agent)) for agent in environment.possible_agents]


class _AgentTable(EnvironmentTable):
    """Agents may leave one at a time; the match ends when all have."""

    game: PettingZooGame

    def __init__(self, game: PettingZooGame, slots: int) -> None:
        super().__init__(game, slots)
        self.agents = [game.agents] * slots  # Each slot's, in the order of the seats.
        self.infos: list[list[Mapping[str, Any]]] = [[] for _ in range(slots)]
        self.timed_out = [False] * slots

    def begin(self, slot: int, environment: Any) -> None:
        """Learn the agents' names, which an instance or a reset may make anew."""
        present = list(environment.agents)
        lists = (self.game.agents, list(environment.possible_agents), present)
        self.agents[slot] = next(names for names in lists if set(present) <= set(names))
        self.infos[slot], self.timed_out[slot] = [{} for _ in range(self.game.seats)], False


class AECTable(_AgentTable):
    def __init__(self, game: PettingZooGame, slots: int) -> None:
        super().__init__(game, slots)
        # Each seat's sum of `rewards` since its last `last()`, and its reward in the latest step.
        self._pending: list[list[float]] = [[] for _ in range(slots)]
        self._latest: list[list[float]] = [[] for _ in range(slots)]
        # These only validate calls. Reading attributes through them costs as much as a small game's
        # step, so the state is read from the layer below.
        wrappers = require("pettingzoo.utils.wrappers", "pettingzoo")
        self._checkers = (wrappers.OrderEnforcingWrapper, wrappers.AssertOutOfBoundsWrapper)

    def reset(self, slot: int, seed: int) -> None:
        self.environments[slot].reset(seed=seed)
        self.begin(slot, self._below_checkers(slot))
        self._pending[slot] = [0.0] * self.game.seats
        self._next(slot)

    def step(self, slot: int, moves: dict[int, Any]) -> None:
        self.environments[slot].step(*moves.values())
        self._next(slot)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        for slot in slots[~self.waiting[slots, seat]].tolist():  # Its stored observation is stale.
            environment, agent = self.environments[slot], self.agents[slot][seat]
            if environment is not None and agent in environment.agents:
                self.store_observation(slot, seat, environment.observe(agent))
        return super().observe(seat, view, slots)

    def _below_checkers(self, slot: int) -> Any:
        environment = self.environments[slot]
        while type(environment) in self._checkers:
            environment = environment.env
        return environment

    def _next(self, slot: int) -> None:
        """Go round to the next agent that must act, collecting from those that have finished.

        `last` gives all that an agent has earned since it acted, during the other's move too.
        """
        environment, agents = self._below_checkers(slot), self.agents[slot]
        rewards, pending = environment.rewards, self._pending[slot]
        self._latest[slot] = [number(rewards.get(agent, 0)) for agent in agents]
        for seat, reward in enumerate(self._latest[slot]):
            pending[seat] += reward
        while environment.agents:
            seat = agents.index(environment.agent_selection)
            observation, reward, terminated, truncated, info = environment.last()
            self._add_reward(slot, seat, number(reward), terminated or truncated)
            self.infos[slot][seat] = info
            if info:
                self.told[slot][seat].update(info)
            if terminated:
                self.store_terminal(slot, seat, observation)
            elif truncated or self.out_of_steps(slot):
                self.store_truncated(slot, seat, observation, partial(mask_in, observation, info))
            else:
                self.store(slot, seat, observation, mask_in(observation, info))
            if terminated or truncated:
                self.timed_out[slot] |= not terminated
                environment.step(None)
            elif self.out_of_steps(slot):
                self.timed_out[slot] = True
                self.returns[slot] += pending
                if len(environment.agents) > 1:  # The other seat is not to move.
                    self.forget_mask(slot, self.game.opponent_seat(seat))
                break
            else:
                self.waiting[slot, seat] = True
                return
        self.end(slot, self.timed_out[slot], self.infos[slot])

    def _add_reward(self, slot: int, seat: int, reward: float, over: bool) -> None:
        """Add the reward from `last`, which must be the sum of `rewards` since the agent acted."""
        pending, self._pending[slot][seat] = self._pending[slot][seat], 0.0
        agrees = math.isclose(reward, pending, rel_tol=1e-4, abs_tol=1e-5)
        if math.isfinite(reward + pending) and not agrees:
            # Tolerate a final payoff that was written to only one of the two, as it is unambiguous.
            final = over and not self.returns[slot, seat] and pending == self._latest[slot][seat]
            if not final or (reward and pending):
                raise BrokenContract(
                    f"breaks PettingZoo's contract for rewards: last() gives "
                    f"{self.agents[slot][seat]} {reward:g} from _cumulative_rewards, but its "
                    f"rewards since it last acted add up to {pending:g}. In step(), set the "
                    f"mover's _cumulative_rewards to 0, call _clear_rewards(), set the rewards, "
                    f"and then call _accumulate_rewards()"
                )
            reward += pending
        self.returns[slot, seat] += reward


class ParallelTable(_AgentTable):
    def reset(self, slot: int, seed: int) -> None:
        observations, infos = first_observation(self.environments[slot].reset(seed=seed))
        self.begin(slot, self.environments[slot])
        for agent, told in zip(self.agents[slot], self.told[slot], strict=True):
            told.update(infos.get(agent) or ())
        self._ask(slot, self.environments[slot].agents, observations, infos)

    def step(self, slot: int, moves: dict[int, Any]) -> None:
        environment, agents = self.environments[slot], self.agents[slot]
        actions = {agents[seat]: move for seat, move in moves.items()}
        observations, rewards, terminated, truncated, infos = environment.step(actions)
        for seat, agent in enumerate(agents):
            self.returns[slot, seat] += number(rewards.get(agent, 0))
            self.infos[slot][seat] = infos.get(agent, self.infos[slot][seat])
            self.told[slot][seat].update(self.infos[slot][seat] or ())
            if terminated.get(agent) and agent in observations:
                self.store_terminal(slot, seat, observations[agent])
            elif truncated.get(agent) and not terminated.get(agent):
                self.timed_out[slot] = True
                find_mask = partial(mask_in, observations[agent], infos.get(agent, {}))
                self.store_truncated(slot, seat, observations[agent], find_mask)
        playing = [a for a in environment.agents if not (terminated.get(a) or truncated.get(a))]
        self._ask(slot, playing, observations, infos)

    def _ask(self, slot: int, agents: list[Any], observations: Any, infos: Any) -> None:
        for agent in agents:
            seat, observation = self.agents[slot].index(agent), observations[agent]
            self.store(slot, seat, observation, mask_in(observation, infos.get(agent, {})))
            self.waiting[slot, seat] = True
        if not agents or self.out_of_steps(slot):
            self.end(slot, self.timed_out[slot] or bool(agents), self.infos[slot])
