"""Running a module in float64 although its code asks for float32."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class Float64(TorchFunctionMode):
    """Widens the float32 tensors that go into each torch function, and those that come out.

    They come from `x.float()`, `torch.zeros(...)` or a plain attribute, which `module.double()`
    does not reach.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        keywords = {key: _wide(value) for key, value in (kwargs or {}).items()}
        return _wide(func(*map(_wide, args), **keywords))


def _wide(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.double() if value.dtype == torch.float32 else value
    if type(value) in (list, tuple):
        return type(value)(map(_wide, value))
    return value
