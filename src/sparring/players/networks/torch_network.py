"""Any torch module as a network.

A module is made as `Module(space, architecture)`. Without memory it maps observations
[N, *space.shape] to logits [N, space.choices] and values [N]. With an attribute `memory_size`
it maps observations [T, B, *space.shape] and memory [B, memory_size] to logits [T, B, choices],
values [T, B] and the memory after the last step. A sequence never crosses the end of a match.

A module with `autoregressive = True` gets a last argument, `choose(part, logits)`, which returns
the choice for that part of the action: drawn when acting, and as recorded when learning. It calls
it once for each part, in order, and gives the logit `FORBIDDEN` to what earlier choices rule out.
"""

import pkgutil
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.errors import InputError, SparringError, describe
from sparring.core.game import Space
from sparring.players.networks.base import (
    MODULES,
    Architecture,
    Choose,
    Network,
    load_network_class,
)


class TorchNetwork(Network):
    """Acts on the CPU, and by default in float64: float32 products vary with the batch's size."""

    def __init__(self, space: Space, architecture: Architecture, seed: int) -> None:
        super().__init__(space, architecture, seed)
        self.module = make_module(space, architecture, seed).eval().requires_grad_(False)
        self.memory_size = int(getattr(self.module, "memory_size", 0))
        self.autoregressive = bool(getattr(self.module, "autoregressive", False))
        self.module, self._dtype = self.module.double(), torch.float64
        try:
            self.forward(self.probes, np.zeros((len(self.probes), self.memory_size), np.float32))
        except Exception as error:
            raise InputError(
                f"The network {architecture.network} fails on {space}: {describe(error)}. "
                f"docs/training.md says what a network takes and returns."
            ) from error

    def hurry(self) -> None:
        self.module, self._dtype = self.module.float(), torch.float32

    def forward(
        self, inputs: np.ndarray, memory: np.ndarray, choose: Choose | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        def pick(part: int, logits: Tensor) -> Tensor:
            if choose is None:
                return logits.argmax(dim=-1)
            chosen = choose(part, logits.flatten(0, -2).float().numpy())
            return torch.tensor(chosen).reshape(logits.shape[:-1])

        with torch.inference_mode():
            x = torch.tensor(inputs, dtype=self._dtype)
            if not self.memory_size:
                return run(self.module, self.space, x, None, pick)[0].float().numpy(), None
            outputs, after = run(
                self.module, self.space, x[None], torch.tensor(memory, dtype=self._dtype), pick
            )
            assert after is not None
            return outputs[0].float().numpy(), after.float().numpy()

    def weights(self) -> dict[str, np.ndarray]:
        return weights_of(self.module)

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.module.load_state_dict({name: torch.tensor(v) for name, v in weights.items()})


def make_module(space: Space, architecture: Architecture, seed: int) -> nn.Module:
    name = architecture.network
    kind = pkgutil.resolve_name(MODULES[name]) if name in MODULES else load_network_class(name)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InputError(f"{name} is not a subclass of torch.nn.Module; name a class that is.")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        try:
            return kind(space, architecture)
        except SparringError:
            raise
        except Exception as error:
            raise InputError(
                f"Cannot make the network {name}: {describe(error)}. "
                f"Its constructor must take (space, architecture)."
            ) from error


def run(
    module: nn.Module,
    space: Space,
    inputs: Tensor,
    memory: Tensor | None,
    choose: Callable[[int, Tensor], Tensor],
) -> tuple[Tensor, Tensor | None]:
    """Return the logits with the value as a last column, and the next memory."""
    batch, inputs = inputs.shape[:-1], inputs.unflatten(-1, space.shape or (1,))
    last = [choose] if getattr(module, "autoregressive", False) else []
    if memory is None:
        (logits, values), after = module(inputs, *last), None
    else:
        logits, values, after = module(inputs, memory, *last)
    if logits.shape != (*batch, space.choices):
        raise ValueError(f"its logits have shape {[*logits.shape]}, not {[*batch, space.choices]}")
    return torch.cat([logits, values.reshape(*batch, 1)], dim=-1), after


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {
        name: (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy().copy()
        for name, tensor in module.state_dict().items()
    }
