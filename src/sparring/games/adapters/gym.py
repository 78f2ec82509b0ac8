"""Gymnasium's environments, as games with one seat: `gym:ID`."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import gymnasium

from sparring.core.game import DEFAULT_VIEW, Game, Table
from sparring.games.adapters.chance import repeatable
from sparring.games.adapters.environments import (
    UNMASKED,
    EnvironmentGame,
    EnvironmentTable,
    build,
    first_observation,
    keywords,
    number,
)
from sparring.games.adapters.spaces import Codec, mask_in
from sparring.support.errors import InputError, unknown
from sparring.support.loading import load_module
from sparring.support.names import Name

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

    @repeatable
    def factory() -> gymnasium.Env:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # It would repeat for each slot.
            return gymnasium.make(name.variant, **{"disable_env_checker": True} | keywords(name))

    return GymGame(name, factory, build(name, factory)).guarded()


class GymGame(EnvironmentGame):
    """A match is won if its last info says so, or else by reaching the reward threshold.

    With neither, it has no winner, and only its return means anything.
    """

    seats = 1
    views = (DEFAULT_VIEW, UNMASKED)

    def __init__(self, name: Name, factory: Callable[[], Any], sample: gymnasium.Env) -> None:
        super().__init__(name, factory)
        features = f"gym:{type(sample.unwrapped).__name__}/1"
        self.codecs = [Codec(self.name, features, sample.observation_space, sample.action_space)]
        self.threshold = sample.spec.reward_threshold if sample.spec else None
        self.masks_by_method = sample.has_wrapper_attr("action_masks")
        # A wrapper may change the actions, so its own method overrides the mask in the info.
        self.masks_by_wrapper = any(hasattr(layer, "action_masks") for layer in _wrappers(sample))
        sample.close()

    def defaults(self, algo: str) -> Mapping[str, Any]:
        """A step in Python costs more than learning from it, so each batch gets more updates."""
        own: dict[str, Any] = {"steps": 100_000, "evaluate_matches": 20, "final_matches": 100}
        if algo == "ppo":
            own |= _PPO
        return {**super().defaults(algo), **own}

    def open(self, slots: int) -> Table:
        return GymTable(self, slots)


class GymTable(EnvironmentTable):
    game: GymGame

    def reset(self, slot: int, seed: int) -> None:
        observation, info = first_observation(self.environments[slot].reset(seed=seed))
        self.told[slot][0].update(info)
        self._ask(slot, observation, info)

    def step(self, slot: int, moves: dict[int, Any]) -> None:
        observation, reward, terminated, truncated, info = self.environments[slot].step(moves[0])
        self.returns[slot, 0] += number(reward)
        if info:
            self.told[slot][0].update(info)
        if terminated:
            self.store_terminal(slot, 0, observation)
            self.end(slot, False, [info])
        elif truncated or self.out_of_steps(slot):
            self.store_truncated(slot, 0, observation, partial(self._mask, slot, observation, info))
            self.end(slot, True, [info])
        else:
            self._ask(slot, observation, info)

    def outcome(self, slot: int, infos: list[Mapping[str, Any]]) -> list[int]:
        if self.game.threshold is not None and infos[0].get("is_success") is None:
            infos = [{**infos[0], "is_success": self.returns[slot, 0] >= self.game.threshold}]
        return super().outcome(slot, infos)

    def _ask(self, slot: int, observation: Any, info: Mapping[str, Any]) -> None:
        self.store(slot, 0, observation, self._mask(slot, observation, info))
        self.waiting[slot, 0] = True

    def _mask(self, slot: int, observation: Any, info: Mapping[str, Any]) -> Any:
        mask = mask_in(observation, info)
        if self.game.masks_by_wrapper or (mask is None and self.game.masks_by_method):
            masks = self.environments[slot].get_wrapper_attr("action_masks")
            mask = masks() if callable(masks) else masks
        return mask


def _wrappers(environment: gymnasium.Env) -> Iterator[gymnasium.Wrapper]:
    while isinstance(environment, gymnasium.Wrapper):
        yield environment
        environment = environment.env
