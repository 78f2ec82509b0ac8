"""PettingZoo's environments, AEC and parallel: `pettingzoo:classic/connect_four-v3`."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import InputError, require, unknown
from sparring.core.game import Game, Table
from sparring.core.names import Name
from sparring.games.environments import EnvironmentGame, EnvironmentTable, build, keywords
from sparring.games.spaces import Codec


def make(name: Name) -> Game:
    pettingzoo = require("pettingzoo", "pettingzoo")
    if not name.variant:
        raise InputError("Name one of PettingZoo's games: pettingzoo:classic/connect_four-v3.")
    # Where there are both, the parallel form cannot show one seat the other's move.
    kinds = dict.fromkeys(pettingzoo.aec_registry, "aec")
    kinds |= dict.fromkeys(pettingzoo.parallel_registry, "parallel")
    known = {key.lower().rpartition("-v")[0]: key for key in sorted(kinds)}
    known |= {key.lower(): key for key in kinds}
    spelled = re.sub(r"_v(\d+)$", r"-v\1", name.variant.lower())
    if spelled not in known:
        raise unknown("PettingZoo environment", name.variant, kinds)
    name = Name(name.kind, known[spelled], name.options)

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
        if self.seats not in (1, 2):
            raise InputError(
                f"{self.name} has {self.seats} possible agents; sparring seats one or two. "
                f"Choose another game, or give it an option that leaves two."
            )
        title = getattr(sample, "metadata", {}).get("name", type(sample.unwrapped).__name__)
        self.codecs = []
        for agent in self.agents:
            # player_0 and player_1 share a network; adversary_0 and agent_0 do not.
            role = re.sub(r"_?\d+$", "", str(agent))
            observations, actions = sample.observation_space(agent), sample.action_space(agent)
            features = f"pettingzoo:{title}:{role}/1"
            self.codecs.append(Codec(self.name, features, observations, actions))
        sample.close()

    def open(self, slots: int) -> Table:
        return ParallelTable(self, slots) if self.parallel else TurnTable(self, slots)


class _AgentTable(EnvironmentTable):
    """Agents may leave one at a time; the match ends when all have."""

    game: PettingZooGame

    def __init__(self, game: PettingZooGame, slots: int) -> None:
        super().__init__(game, slots)
        self.seat_of = {agent: seat for seat, agent in enumerate(game.agents)}
        self.infos: list[list[Mapping[str, Any]]] = [[] for _ in range(slots)]
        self.cut = [False] * slots

    def begin(self, slot: int) -> None:
        self.infos[slot], self.cut[slot] = [{} for _ in self.seat_of], False


class TurnTable(_AgentTable):
    def reset(self, slot: int, seed: int) -> None:
        self.begin(slot)
        self.environments[slot].reset(seed=seed)
        self._next(slot)

    def step(self, slot: int, moves: dict[int, Any]) -> None:
        self.environments[slot].step(*moves.values())
        self._next(slot)

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        agent = self.game.agents[seat]
        for slot in slots[~self.waiting[slots, seat]].tolist():  # It has not been shown this move.
            environment = self.environments[slot]
            if environment is not None and agent in environment.agents:
                self.show(slot, seat, environment.observe(agent), {})
        return super().observe(seat, view, slots)

    def _next(self, slot: int) -> None:
        """Go round to the next agent that must act, collecting from those that have finished.

        `last` gives all that an agent has earned since it acted, during the other's move too.
        """
        environment = self.environments[slot]
        while environment.agents:
            seat = self.seat_of[environment.agent_selection]
            observation, reward, terminated, truncated, info = environment.last()
            self.returns[slot, seat] += float(reward)
            self.infos[slot][seat] = info
            if not terminated:
                self.show(slot, seat, observation, info)
            if terminated or truncated:
                self.cut[slot] |= not terminated
                environment.step(None)
            elif self.out_of_steps(slot):
                self._cut_short(slot, seat)
                break
            else:
                self.waiting[slot, seat] = True
                return
        self.end(slot, self.cut[slot], self.infos[slot])

    def _cut_short(self, slot: int, collected: int) -> None:
        environment, self.cut[slot] = self.environments[slot], True
        for agent in environment.agents:
            if (seat := self.seat_of[agent]) != collected:
                self.returns[slot, seat] += float(environment._cumulative_rewards[agent])


class ParallelTable(_AgentTable):
    def reset(self, slot: int, seed: int) -> None:
        self.begin(slot)
        observations, infos = self.environments[slot].reset(seed=seed)
        self._ask(slot, self.environments[slot].agents, observations, infos)

    def step(self, slot: int, moves: dict[int, Any]) -> None:
        environment = self.environments[slot]
        actions = {self.game.agents[seat]: move for seat, move in moves.items()}
        observations, rewards, terminated, truncated, infos = environment.step(actions)
        for agent, seat in self.seat_of.items():
            self.returns[slot, seat] += float(rewards.get(agent, 0))
            self.infos[slot][seat] = infos.get(agent, self.infos[slot][seat])
            if truncated.get(agent) and not terminated.get(agent):
                self.cut[slot] = True
                self.show(slot, seat, observations[agent], {})
        playing = [a for a in environment.agents if not (terminated.get(a) or truncated.get(a))]
        self._ask(slot, playing, observations, infos)

    def _ask(self, slot: int, agents: list[Any], observations: Any, infos: Any) -> None:
        for agent in agents:
            self.show(slot, self.seat_of[agent], observations[agent], infos.get(agent, {}))
            self.waiting[slot, self.seat_of[agent]] = True
        if not agents or self.out_of_steps(slot):
            self.end(slot, self.cut[slot] or bool(agents), self.infos[slot])
