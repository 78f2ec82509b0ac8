"""A model in the arena. Actions are sampled from its logits with the match's random keys."""

import inspect
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from sparring.core.game import Game, Space
from sparring.core.player import NOT_FINITE, Choice, Opinion, Player, Turn
from sparring.games.adapters.environments import UNMASKED
from sparring.games.adapters.spaces import Codec
from sparring.networks import sampling
from sparring.players.sb3 import PACKAGES, inputs
from sparring.players.sb3.loading import Model
from sparring.support import generators
from sparring.support.errors import InputError
from sparring.support.names import Name


class ModelPlayer(Player):
    copyable = True

    def __init__(self, name: Name, model: Model, game: Game) -> None:
        self.name, self.model, self.policy = str(name), model, model.policy
        self._actions = self.policy.action_space
        if isinstance(self._actions, spaces.Box):
            raise InputError(f"{name} has continuous actions; choose a model with discrete ones.")
        self._codec = Codec(self.name, "", spaces.Discrete(1), self._actions)
        self._value_based = not hasattr(self.policy, "get_distribution")
        self.greedy = name.flag("greedy", self._value_based)
        self._maskable = "action_masks" in inspect.signature(self.policy.predict).parameters
        # A subclass that overrides `predict` must be asked through it, and not for its logits.
        methods = (
            self.policy.predict,
            self.policy._predict,
            (model.algorithm or self.policy).predict,
        )
        self._custom = not all(method.__module__.startswith(PACKAGES) for method in methods)
        if hasattr(self.policy, "lstm_actor"):
            self._layers, _, width = self.policy.lstm_hidden_state_shape
            self.memory_size = 2 * self._layers * width
        self._inputs: dict[tuple[Space, str], inputs.Inputs | None] = {}
        form = self._form(game.space(0)) if UNMASKED in game.views else None
        # A model that was trained without masks plays its environment as in its own library.
        if not name.flag("masks", self._maskable or not (form and form.own)):
            if UNMASKED not in game.views:
                raise InputError(f"{game.name} cannot play an illegal action. Leave masks= out.")
            self.view = UNMASKED

    def check(self, game: Game, seat: int) -> None:
        super().check(game, seat)
        space = game.space(seat)
        if self._form(space) is None or space.actions != self._codec.space.actions:
            raise InputError(
                f"{self.name} does not fit seat {seat} of {game.name}: it was trained on "
                f"{str(self.policy.observation_space)[:200]} with the actions {self._actions}, and "
                f"this seat has {space}. Name the environment that it was trained on, with the "
                f"same wrappers, as py:MODULE:ATTR."
            )

    def act(self, turn: Turn) -> Choice:
        if self._custom:
            return Choice(np.array([self._predict(turn, row) for row in range(len(turn))]))
        probabilities, memory = self._policy(turn)
        return Choice(
            sampling.sample(probabilities, np.array(turn.space.actions), turn.keys)[0], memory
        )

    def probabilities(self, turn: Turn) -> np.ndarray | None:
        return None if self._custom else self._policy(turn)[0]

    def opinion(self, turn: Turn) -> Opinion | None:
        if (probabilities := self.probabilities(turn)) is None:
            return None
        values = np.full(len(turn), np.nan)
        if hasattr(self.policy, "predict_values") and not self.memory_size:
            with torch.no_grad():
                seen = self.policy.obs_to_tensor(self._observations(turn))[0]
                values = self.policy.predict_values(seen).cpu().numpy().ravel()
        statistics = self.model.statistics  # Its critic may have learnt normalised returns.
        return Opinion(probabilities, values, not (statistics and statistics.norm_reward))

    def _form(self, space: Space) -> inputs.Inputs | None:
        if (key := (space, space.environment)) not in self._inputs:
            self._inputs[key] = inputs.choose(self.policy.observation_space, space)
        return self._inputs[key]

    def _observations(self, turn: Turn) -> Any:
        form = self._form(turn.space)
        assert form
        seen, statistics = form.batch(turn), self.model.statistics
        return seen if statistics is None else statistics.normalize_obs(seen)

    def _policy(self, turn: Turn) -> tuple[np.ndarray, np.ndarray | None]:
        self.policy.set_training_mode(False)
        with torch.no_grad():
            seen = self.policy.obs_to_tensor(self._observations(turn))[0]
            outputs, memory = self._logits(seen, turn.memory)
        logits, sizes = np.ascontiguousarray(outputs.cpu().numpy(), np.float32), turn.space.actions
        for row in np.flatnonzero(np.isnan(logits).any(axis=1)).tolist():
            turn.fail(row, NOT_FINITE)
        logits = np.nan_to_num(logits).clip(-1e30, 1e30)  # A policy may mask with infinities.
        if not (self.greedy or self._value_based):
            return sampling.softmax(logits, turn.legal, np.array(sizes))[0], memory
        share = 0.0 if self.greedy else self.model.exploration
        best = sampling.greedy_policy(logits, turn.legal, sizes)
        return (1 - share) * best + share * sampling.uniform_policy(turn.legal, sizes), memory

    def _logits(self, seen: Any, memory: np.ndarray) -> tuple[torch.Tensor, np.ndarray | None]:
        """Return every part's logits or action values side by side, and the next memory."""
        policy, after = self.policy, None
        if hasattr(policy, "q_net"):
            return policy.q_net(seen), None
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(seen).mean(dim=1), None
        if self._value_based:
            return policy.action_net(policy.extract_features(seen, policy.features_extractor)), None
        if self.memory_size:
            rows, device = len(memory), policy.device
            before = torch.as_tensor(memory, device=device).reshape(rows, 2, self._layers, -1)
            states = tuple(before.permute(1, 2, 0, 3).contiguous())
            found, states = policy.get_distribution(seen, states, torch.zeros(rows, device=device))
            after = torch.stack(states).permute(2, 0, 1, 3).reshape(rows, -1).cpu().numpy()
        else:
            found = policy.get_distribution(seen)
        parts = getattr(found, "distributions", None) or found.distribution
        if isinstance(parts, torch.distributions.Bernoulli):
            return torch.stack([0 * parts.logits, parts.logits], dim=2).flatten(1), after
        parts = parts if isinstance(parts, list) else [parts]
        return torch.cat([part.logits for part in parts], dim=1), after

    def _predict(self, turn: Turn, row: int) -> np.ndarray:
        one = turn.rows(np.array([row]))
        masks = {"action_masks": one.legal} if self._maskable else {}
        notes = turn.notes(row)
        with generators.globally_seeded(int(turn.keys[row])):
            action, notes["state"] = (self.model.algorithm or self.policy).predict(
                self._observations(one), notes.get("state"), deterministic=self.greedy, **masks
            )
        return np.ravel(action).astype(np.int64)
