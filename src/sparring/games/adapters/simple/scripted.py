"""A stand-in for NumPy's Generator that splits each discrete draw into single picks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

# NumPy itself checks each call's arguments, and gives the type and shape of its result.
_NUMPY = np.random.default_rng(0)


class Scripted(ABC):
    @abstractmethod
    def pick(self, count: int, weights: Sequence[float] | None = None) -> int:
        """Return a number below `count`. They are equally likely, unless there are weights."""

    @abstractmethod
    def other(self, method: str) -> Any:
        """Return any other member of a Generator."""

    def __getattr__(self, name: str) -> Any:
        return self.other(name)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        like = _NUMPY.integers(low, high, size, dtype, endpoint)
        bounds = (0, low) if high is None else (low, high)
        lows, highs = (np.broadcast_to(x, np.shape(like)).ravel().tolist() for x in bounds)
        picks = [
            int(a) + self.pick(int(b) - int(a) + endpoint) for a, b in zip(lows, highs, strict=True)
        ]
        if np.ndim(like):
            return np.array(picks, like.dtype).reshape(like.shape)
        return type(like)(picks[0]) if size is None else np.array(picks[0], dtype)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        _NUMPY.choice(a, size, replace, p, axis, shuffle)
        items = np.asarray(a)
        count = items.shape[axis] if items.ndim else int(items)
        shape = () if size is None else tuple(np.atleast_1d(size))
        weights = None if p is None else np.array(p, np.float64).tolist()
        if replace or weights:
            picks = []
            for _ in range(math.prod(shape)):
                picks.append(self.pick(count, weights))
                if weights and not replace:
                    weights = [w * (i != picks[-1]) for i, w in enumerate(weights)]
        else:
            picks = self._order(count, math.prod(shape))
        chosen = picks[0] if size is None else np.array(picks, np.int64).reshape(shape)
        return items.take(chosen, axis) if items.ndim else chosen

    def permutation(self, x: Any, axis: int = 0) -> np.ndarray:
        count = _NUMPY.permutation(x, axis).shape[axis]
        order = np.array(self._order(count, count), np.int64)
        return np.asarray(x).take(order, axis) if np.ndim(x) else order

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
        else:
            for place, item in enumerate([x[i] for i in self._order(len(x), len(x))]):
                x[place] = item

    def _order(self, count: int, taken: int) -> list[int]:
        """Return the first places of a Fisher-Yates shuffle, where one pick moves few items."""
        moved: dict[int, int] = {}
        for place in range(taken):
            other = place + self.pick(count - place)
            moved[place], moved[other] = moved.get(other, other), moved.get(place, place)
        return [moved[place] for place in range(taken)]
