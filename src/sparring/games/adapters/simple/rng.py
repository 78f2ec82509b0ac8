"""The `rng` that a `SimpleGame` draws from.

There is one, and it has no state: each call goes to the generator of the match that is being
played. So a game may keep it in an attribute, and a copy of the game still holds no future draws.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.support.errors import Failure


class _Playing(threading.local):
    generator: Callable[[], Any] | None = None  # Set only during a call that may draw.


playing = _Playing()


def _generator() -> Any:
    if playing.generator is None:
        raise Failure(
            "A game drew from `rng` outside reset(), step() and redraw(). Draw in one of those, "
            "and keep the result in an attribute."
        )
    return playing.generator()


class Rng(np.random.Generator):
    @property
    def bit_generator(self) -> Any:
        return _generator().bit_generator

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"`rng` is a NumPy Generator, which has no `{name}`. Use rng.integers(low, high) "
            f"(without `high` itself), rng.choice(items), rng.permutation(items) or rng.random()"
        )

    def __reduce__(self) -> str:  # type: ignore[override]
        return "RNG"

    def __repr__(self) -> str:
        return "rng"

    __str__ = __repr__


def _forward(name: str) -> Callable[..., Any]:
    def method(self: Rng, *arguments: Any, **keywords: Any) -> Any:
        return getattr(_generator(), name)(*arguments, **keywords)

    method.__name__ = name
    return method


for _name in dir(np.random.Generator):
    if not _name.startswith("_") and callable(getattr(np.random.Generator, _name)):
        setattr(Rng, _name, _forward(_name))

RNG = Rng(np.random.PCG64(0))
