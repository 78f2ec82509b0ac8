"""Gymnasium's environments, as games with one seat: `gym:ID`."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium

from sparring.core.errors import InputError, unknown
from sparring.core.game import Game, Table
from sparring.core.loading import load_module
from sparring.core.names import Name
from sparring.games.environments import EnvironmentGame, EnvironmentTable, build, keywords
from sparring.games.spaces import MASK, Codec

_PPO = {"minibatch": 256, "epochs": 8, "learning_rate": 2e-3, "lam": 0.9, "entropy": 0.003}


def make(name: Name) -> Game:
    module, _, identifier = name.variant.rpartition(":")
    if not identifier:
        raise InputError("Name one of Gymnasium's environments, as in gym:CartPole-v1.")
    if module:  # Importing it registers the environment.
        build(name, lambda: load_module(name))
    else:
        known = {key.lower(): key for key in gymnasium.registry}
        for spec in sorted(gymnasium.registry.values(), key=lambda spec: spec.version or 0):
            known[spec.id.lower().rpartition("-v")[0] or spec.id.lower()] = spec.id
        if identifier.lower() not in known:
            raise unknown("Gymnasium environment", identifier, gymnasium.registry)
        name = Name(name.kind, known[identifier.lower()], name.options)

    def factory() -> gymnasium.Env:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Once a slot is too often.
            return gymnasium.make(name.variant, **{"disable_env_checker": True} | keywords(name))

    return GymGame(name, factory, build(name, factory)).guarded()


class GymGame(EnvironmentGame):
    """A match is won if its last info says so, or else by reaching the reward threshold.

    With neither, it has no winner, and only its return means anything.
    """

    seats = 1

    def __init__(self, name: Name, factory: Callable[[], Any], sample: gymnasium.Env) -> None:
        super().__init__(name, factory)
        features = f"gym:{type(sample.unwrapped).__name__}/1"
        self.codecs = [Codec(self.name, features, sample.observation_space, sample.action_space)]
        self.threshold = sample.spec.reward_threshold if sample.spec else None
        self.masks_by_method = hasattr(sample.unwrapped, "action_masks")
        sample.close()

    def defaults(self, algo: str) -> Mapping[str, Any]:
        """A step of Python costs more than learning from it, so each batch is used harder."""
        own: dict[str, Any] = {"steps": 100_000, "evaluate_matches": 20, "final_matches": 100}
        if algo == "ppo":
            own |= _PPO
        return {**super().defaults(algo), **own}

    def open(self, slots: int) -> Table:
        return GymTable(self, slots)


class GymTable(EnvironmentTable):
    game: GymGame

    def reset(self, slot: int, seed: int) -> None:
        self._ask(slot, *self.environments[slot].reset(seed=seed))

    def step(self, slot: int, moves: dict[int, Any]) -> None:
        observation, reward, terminated, truncated, info = self.environments[slot].step(moves[0])
        self.returns[slot, 0] += float(reward)
        if terminated:
            self.end(slot, False, [info])
        elif truncated or self.out_of_steps(slot):
            self.show(slot, 0, observation, info)
            self.end(slot, True, [info])
        else:
            self._ask(slot, observation, info)

    def outcome(self, slot: int, infos: list[Mapping[str, Any]]) -> list[int]:
        if self.game.threshold is not None:
            infos = [{"is_success": self.returns[slot, 0] >= self.game.threshold, **infos[0]}]
        return super().outcome(slot, infos)

    def _ask(self, slot: int, observation: Any, info: Mapping[str, Any]) -> None:
        if self.game.masks_by_method and MASK not in info:
            info = {MASK: self.environments[slot].get_wrapper_attr("action_masks")()}
        self.show(slot, 0, observation, info)
        self.waiting[slot, 0] = True
