"""Which form of a seat's observations a model was trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

from sparring.core.game import Space
from sparring.core.player import Turn
from sparring.games.adapters.spaces import codec_of


@dataclass(frozen=True)
class Inputs:
    space: Any  # Of one observation, before the model's own preprocessing.
    own: Callable[[Any], Any] | None = None  # From the environment's observation; None: features.

    def batch(self, turn: Turn) -> Any:
        if self.own is None:
            return turn.observations.reshape(len(turn), *self.space.shape)
        rows = [self.own(turn.table.original(turn.seat, slot)) for slot in turn.slots.tolist()]
        if isinstance(self.space, spaces.Dict):
            parts = self.space.spaces.items()
            return {key: _stack(part, [row[key] for row in rows]) for key, part in parts}
        return _stack(self.space, rows)


def choose(wanted: Any, space: Space) -> Inputs | None:
    """Return the form of a seat's observations that fits a model's space, if any does."""
    features = Inputs(spaces.Box(-np.inf, np.inf, space.shape))
    # Only the Gymnasium export declares these bounds.
    exported = isinstance(wanted, spaces.Box) and (wanted.high == np.finfo(np.float32).max).all()
    forms = [features]
    if (codec := codec_of(space)) and not (exported and wanted.shape == space.shape):
        inner = codec.without_mask

        def whole(given: Any) -> Any:
            return given if inner is not codec.observations else codec.unmasked(given)

        def flat(given: Any) -> Any:
            return spaces.flatten(codec.observations, whole(given))

        forms = [
            Inputs(codec.observations, whole),
            Inputs(inner, codec.unmasked),
            Inputs(spaces.Box(-np.inf, np.inf, (spaces.flatdim(codec.observations),)), flat),
            features,
        ]
    return next((form for form in forms if _alike(wanted, form.space)), None)


def _alike(wanted: Any, given: Any) -> bool:
    if isinstance(wanted, spaces.Dict) or isinstance(given, spaces.Dict):
        keys = isinstance(wanted, type(given)) and wanted.keys() == given.keys()
        return keys and all(_alike(wanted[key], given[key]) for key in wanted.spaces)
    if isinstance(wanted, spaces.Discrete) and isinstance(given, spaces.Discrete):
        return bool(wanted.n == given.n)
    if isinstance(wanted, spaces.MultiDiscrete) and isinstance(given, spaces.MultiDiscrete):
        return np.array_equal(wanted.nvec, given.nvec)
    if not all(isinstance(x, spaces.Box | spaces.MultiBinary) for x in (wanted, given)):
        return False
    # Stable-Baselines3 transposes images to channels first, and stores that space.
    transposed = is_image_space(wanted) and wanted.shape == given.shape[-1:] + given.shape[:-1]
    return transposed or wanted.shape == given.shape


def _stack(space: Any, rows: list[Any]) -> np.ndarray:
    return np.stack([np.reshape(row, space.shape) for row in rows]).astype(space.dtype)
