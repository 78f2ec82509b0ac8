"""Gymnasium's spaces, which PettingZoo uses too, as sparring's flat arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.core.errors import InputError
from sparring.core.game import Space

MASK = "action_mask"


class Codec:
    """Translates one agent's observations, masks and actions."""

    def __init__(self, name: str, features: str, observations: Any, actions: Any) -> None:
        self._masked = isinstance(observations, spaces.Dict) and MASK in observations.spaces
        self._key: str | None = None  # The one entry beside the mask, if there is just one.
        if self._masked:
            rest = {key: part for key, part in observations.spaces.items() if key != MASK}
            self._key = next(iter(rest)) if len(rest) == 1 else None
            observations = spaces.Dict(rest) if self._key is None else rest[self._key]
        self._observations, self._actions = observations, actions
        self._array = isinstance(observations, spaces.Box | spaces.MultiBinary)
        own: tuple[int, ...] = observations.shape if self._array else ()
        self._channels_last = len(own) == 3 and own[0] >= min(own[1:])
        shape: tuple[int, ...]
        if len(own) == 3:
            shape = (own[2], own[0], own[1]) if self._channels_last else own
        else:
            shape = (_size(name, observations),)
        self.space = Space(features, tuple(map(int, shape)), _parts(name, actions))
        flat = spaces.flatten_space(observations)
        # Declared bounds as small as a board's or a pendulum's leave a normaliser nothing to do.
        self.bounded = (
            isinstance(flat, spaces.Box)
            and (abs(np.array([flat.low, flat.high], float)) <= 32).all()
        )

    def observation(self, given: Any) -> np.ndarray:
        if self._masked:
            keys = () if self._key else self._observations.spaces
            given = given[self._key] if self._key else {key: given[key] for key in keys}
        if not self._array:
            if isinstance(self._observations, spaces.Discrete) and given not in self._observations:
                raise ValueError(f"the observation {given!r} is not in {self._observations}")
            return np.asarray(spaces.flatten(self._observations, given))
        values = np.asarray(given, np.float32)
        if values.shape != self._observations.shape:
            raise ValueError(
                f"the observation has the shape {values.shape}, "
                f"but its space has {self._observations.shape}"
            )
        return (values.transpose(2, 0, 1) if self._channels_last else values).ravel()

    def mask(self, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
        """Return the legal mask from the observation or the info, or None if neither has one."""
        given = observation[MASK] if self._masked else info.get(MASK)
        if given is None:
            return None
        mask = np.hstack(given) if isinstance(given, tuple) else np.ravel(given)
        if len(mask) != self.space.choices:
            raise ValueError(f"the action mask has {len(mask)} entries, not {self.space.choices}")
        return mask

    def action(self, chosen: list[int]) -> Any:
        space = self._actions
        if isinstance(space, spaces.Discrete):
            return chosen[0] + int(space.start)
        values = np.array(chosen).reshape(space.shape) + getattr(space, "start", 0)
        return values.astype(space.dtype)


def _size(name: str, observations: Any) -> int:
    try:
        return spaces.flatdim(observations)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"{name} has observations of no fixed size ({str(observations)[:80]}). "
            f"Wrap it so that it gives a Box."
        ) from error


def _parts(name: str, actions: Any) -> tuple[int, ...]:
    if isinstance(actions, spaces.Discrete):
        return (int(actions.n),)
    if isinstance(actions, spaces.MultiDiscrete):
        return tuple(actions.nvec.ravel().tolist())
    if isinstance(actions, spaces.MultiBinary):
        return (2,) * int(np.prod(actions.shape))
    kind = "continuous" if isinstance(actions, spaces.Box) else type(actions).__name__
    raise InputError(
        f"{name} has {kind} actions; sparring plays Discrete, MultiDiscrete and MultiBinary ones. "
        f"Wrap it to offer one of those, and name the wrapper as py:MODULE:ATTR."
    )
