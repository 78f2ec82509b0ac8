"""Any torch module as a network.

A module is made as `Module(space, architecture)`. Without memory it maps observations
[N, *space.shape] to logits [N, space.choices] and values [N]. With an attribute `memory_size`
it maps observations [T, B, *space.shape] and memory [B, memory_size] to logits [T, B, choices],
values [T, B] and the memory after the last step. A sequence never crosses the end of a match.

A module with `autoregressive = True` gets a last argument, `choose(part, logits)`, which returns
the choice for that part of the action: drawn when acting, and as recorded when learning. It calls
it once for each part, in order, and gives the logit `FORBIDDEN` to what earlier choices rule out.
"""

import contextlib
import pkgutil
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.game import Space
from sparring.networks.base import MODULES, Architecture, Choose, Network, load_network_class
from sparring.networks.precision import Float64
from sparring.support.errors import InputError, SparringError, describe

# One thread at a time: a user's module may keep values on itself, and a new one draws its weights
# from torch's global generator.
_USERS_CODE = threading.RLock()


class TorchNetwork(Network):
    """Acts by default in float64, as float32 products vary with the batch's size."""

    def __init__(
        self, space: Space, architecture: Architecture, seed: int, device: str = "cpu"
    ) -> None:
        super().__init__(space, architecture, seed)
        self.device, self.module = device, make_module(space, architecture, seed, device)
        self.module.requires_grad_(False)
        self.memory_size = int(getattr(self.module, "memory_size", 0))
        self.autoregressive = bool(getattr(self.module, "autoregressive", False))
        self._types = [tensor.dtype for tensor in _tensors(self.module)]
        self._dtype = torch.float32
        if torch.device(device).type != "mps":  # Apple's GPUs have no float64.
            self._use_float64()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _pack_recurrent_weights(self.module)

    def _untrained(self) -> "TorchNetwork":
        return TorchNetwork(self.space, self.architecture, 0, self.device)

    def _use_float64(self) -> None:
        self.module.double()
        self._dtype = torch.float64
        try:
            self.forward(self.probes, np.zeros((len(self.probes), self.memory_size), np.float32))
        except Exception as error:
            if self.architecture.network in MODULES:
                raise _unfit(self.architecture, self.space, error) from error
            self.use_float32()  # It insists on float32, in which `make_module` has tried it.

    def use_float32(self) -> None:
        self._dtype = torch.float32
        for tensor, dtype in zip(_tensors(self.module), self._types, strict=True):
            tensor.data = tensor.data.to(dtype)
        _pack_recurrent_weights(self.module)

    def forward(
        self, inputs: np.ndarray, memory: np.ndarray, choose: Choose | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        def pick(part: int, logits: Tensor) -> Tensor:
            if choose is None:
                return logits.argmax(dim=-1)
            chosen = choose(part, _array(logits.flatten(0, -2)).copy())
            return torch.tensor(chosen, device=self.device).reshape(logits.shape[:-1])

        own, nothing = self.architecture.network not in MODULES, contextlib.nullcontext()
        widen = own and self._dtype == torch.float64
        with torch.inference_mode():
            x, before = self._tensor(inputs), None
            if self.memory_size:
                x, before = x[None], self._tensor(memory)
            with Float64() if widen else nothing, _USERS_CODE if own else nothing:
                outputs, after = run(self.module, self.space, x, before, pick)
            if after is None:
                return _array(outputs), None
            return _array(outputs[0]), _array(after)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device).to(self._dtype)

    def weights(self) -> dict[str, np.ndarray]:
        return weights_of(self.module)

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.module.load_state_dict({name: torch.tensor(v) for name, v in weights.items()})


@contextlib.contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch's draws on the CPU and on `device`, and put the generators back afterwards.

    `torch.manual_seed` would also reseed every other device, for good.
    """
    target = torch.device(device)
    others = [] if target.type == "cpu" else [target]
    with torch.random.fork_rng(others, device_type=target.type):
        torch.default_generator.manual_seed(seed)
        for other in others:
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        yield


def open_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.ones(1, device=device).cpu()
    except Exception as error:
        reason = describe(error).splitlines()[0][:160]
        raise InputError(
            f"Cannot use the device {name!r} ({reason}). Choose one that torch has here, "
            f"such as cpu, cuda or mps."
        ) from error
    return device


def make_module(
    space: Space, architecture: Architecture, seed: int, device: str = "cpu"
) -> nn.Module:
    """Return a module in evaluation mode, with the weights of `seed`, whatever the device."""
    module = _construct(space, architecture, seed)
    if seed and architecture.network not in MODULES:
        # A random tensor that is neither a parameter nor a buffer is not saved. Every copy must
        # draw the same one.
        weights, module = module.state_dict(), _construct(space, architecture, 0)
        module.load_state_dict(weights)
    module.to(open_device(device))
    if device != "cpu" and architecture.network not in MODULES:
        try:
            with _USERS_CODE, seeded(0, device):
                _try_out(module, space, device)
        except Exception as error:
            raise InputError(
                f"The network {architecture.network} works on the CPU but not on {device}: "
                f"{describe(error)}. Keep its tensors as parameters or buffers, and make new "
                f"ones with device=x.device."
            ) from error
    return module


def operations(network: Network) -> int:
    """Return the floating-point operations in the matrix products of one decision."""
    from torch.utils.flop_counter import FlopCounterMode

    # In float64, recurrent layers are plain products, which the counter knows.
    counted = TorchNetwork(network.space, network.architecture, 0)
    with FlopCounterMode(display=False) as counter:
        counted.forward(
            np.ones((1, network.space.size), np.float32),
            np.zeros((1, network.memory_size), np.float32),
        )
    return counter.get_total_flops()


def _construct(space: Space, architecture: Architecture, seed: int) -> nn.Module:
    name = architecture.network
    kind = pkgutil.resolve_name(MODULES[name]) if name in MODULES else load_network_class(name)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InputError(f"{name} is not a subclass of torch.nn.Module; name a class that is.")
    with _USERS_CODE, seeded(seed):
        try:
            module: nn.Module = kind(space, architecture)
        except SparringError:
            raise
        except Exception as error:
            raise InputError(
                f"Cannot make the network {name}: {describe(error)}. "
                f"Its constructor must take (space, architecture)."
            ) from error
        module.eval()
        if name not in MODULES:
            try:
                _try_out(module, space, "cpu")
            except Exception as error:
                raise _unfit(architecture, space, error) from error
    return module


def _try_out(module: nn.Module, space: Space, device: str) -> None:
    """Run a user's module as a learner will. This also gives lazy layers their weights."""
    x, memory = torch.rand(4, space.size).to(device), None
    if size := int(getattr(module, "memory_size", 0)):
        x, memory = x[None], x.new_zeros(4, size)
    with torch.no_grad():
        run(module, space, x, memory, lambda _, logits: logits.argmax(dim=-1))


def _unfit(architecture: Architecture, space: Space, error: Exception) -> InputError:
    return InputError(
        f"The network {architecture.network} fails on {space}: {describe(error)}. "
        f"docs/training.md says what a network takes and returns."
    )


def _pack_recurrent_weights(module: nn.Module) -> None:
    """cuDNN wants a layer's weights in one block, and warns at every call if they are not."""
    for layer in module.modules():
        if isinstance(layer, nn.RNNBase):
            layer.flatten_parameters()


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()


def _tensors(module: nn.Module) -> list[Tensor]:
    return [*module.parameters(), *module.buffers()]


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
        after = after.reshape(memory.shape)
    shape = (*batch, space.choices)
    # A module's own squeeze() also takes away a batch of one.
    if [n for n in logits.shape if n != 1] != [n for n in shape if n != 1]:
        raise ValueError(f"its logits have shape {[*logits.shape]}, not {[*shape]}")
    outputs = torch.cat([logits.reshape(shape), values.reshape(*batch, 1)], dim=-1)
    return outputs.to(inputs.dtype), after


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {
        name: (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy().copy()
        for name, tensor in module.state_dict().items()
    }
