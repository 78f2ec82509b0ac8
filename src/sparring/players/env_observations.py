"""Letting an agent take observations, and give actions, in a Gymnasium environment's format."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.adapters.spaces import Codec, Features, mask_in


def is_raw(codec: Codec, given: Any) -> bool:
    """Return whether one observation or a batch is the environment's, and not already features."""
    if isinstance(given, Features):
        return False
    if isinstance(given, tuple) and isinstance(codec.without_mask, spaces.Tuple):
        return len(given) == len(codec.without_mask)
    try:
        values = np.asarray(given, np.float32)
    except (TypeError, ValueError):
        return True
    space, own, shapes = codec.space, codec.without_mask, {values.shape, values.shape[1:]}
    if not {space.shape, (space.size,)} & shapes:
        return True
    if isinstance(own, spaces.Discrete) and values.ndim == 1:  # One-hot, or a batch of n values?
        whole = isinstance(given, np.ndarray) and given.dtype.kind in "iu"
        return whole and not np.count_nonzero(values) == values.sum() == 1
    return codec.ambiguous and space.shape in shapes


def to_features(codec: Codec, given: Any, legal: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the features and the flat mask of one observation, or of each in a batch."""
    legal = mask_in(given, {}) if legal is None else legal
    try:
        seen = codec.observation(given)
    except (TypeError, ValueError, LookupError) as error:
        try:
            rows = np.stack([codec.observation(row) for row in _rows(codec.without_mask, given)])
        except (TypeError, ValueError, LookupError):
            raise ValueError(f"{type(error).__name__}: {error}") from None
        masks = None if legal is None else [*map(codec.mask, _rows(codec.actions, legal))]
        return rows, None if masks is None else np.stack(masks)
    return seen, None if legal is None else codec.mask(legal)


def to_actions(codec: Codec, actions: np.ndarray, single: bool) -> Any:
    """Return int64 [n, parts] choices as an environment's action, or a vector environment's."""
    own = [codec.action(row) for row in actions.tolist()]
    return own[0] if single else _stack(own)


def _rows(space: Any, batch: Any) -> list[Any]:
    """Take a batch apart: a list of observations, or a vector environment's structure of arrays."""
    if isinstance(batch, Mapping):
        parts = space.spaces if isinstance(space, spaces.Dict) else {}
        columns = [_rows(parts.get(key), part) for key, part in batch.items()]
        return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(batch, tuple) and isinstance(space, spaces.Tuple):
        return list(zip(*map(_rows, space.spaces, batch), strict=True))
    return list(batch)


def _stack(actions: list[Any]) -> Any:
    if isinstance(actions[0], dict):
        return {key: _stack([action[key] for action in actions]) for key in actions[0]}
    if isinstance(actions[0], tuple):
        return tuple(_stack(list(part)) for part in zip(*actions, strict=True))
    return np.array(actions)
