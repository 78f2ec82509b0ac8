"""Adam for any torch module, on any device, with the gradient from autograd."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.core.trajectory import Columns
from sparring.learners.fast.optimiser import BETAS, EPSILON, MOMENTS, require_finite
from sparring.learners.tensors import Batch, Outputs
from sparring.networks import Network
from sparring.networks.torch_network import make_module, run, weights_of
from sparring.support.errors import InputError, describe
from sparring.support.state import Arrays, section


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


class TorchOptimiser:
    """Trains a float32 copy of the network. It stays in evaluation mode, as the acting one is."""

    def __init__(self, network: Network, device: str) -> None:
        self.network, self.device = network, open_device(device)
        self.module = make_module(network.space, network.architecture, 0).to(self.device)
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.RNNBase) and not layer.dropout:
                layer.train()  # cuDNN has no backward pass otherwise.
        self._copy_weights()
        self.parameters = [p for p in self.module.parameters() if p.requires_grad]
        fused = self.device.type in ("cpu", "cuda")
        self.adam = torch.optim.Adam(self.parameters, betas=BETAS, eps=EPSILON, fused=fused)

    def forward(self, batch: Batch) -> Tensor:
        """Return a row of logits, and last the value, for each of the batch's steps."""
        x, space = batch.observations.clone(), self.network.space  # A module may change it.
        if not self.network.memory_size:
            return run(self.module, space, x, None, lambda part, _: batch.actions[:, part])[0]
        lengths = batch.arrays["lengths"]
        sequence = np.repeat(np.arange(len(lengths)), lengths)
        time = np.arange(len(x)) - (np.cumsum(lengths) - lengths)[sequence]
        places = tuple(torch.from_numpy(index).to(self.device) for index in (time, sequence))
        padded = x.new_zeros(int(lengths.max()), len(lengths), space.size)
        actions = batch.actions.new_zeros(*padded.shape[:2], len(space.actions))
        padded[places], actions[places] = x, batch.actions
        memory = batch.first_memory
        return run(self.module, space, padded, memory, lambda part, _: actions[..., part])[0][
            places
        ]

    def infer(self, inputs: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self.forward(Batch({"observations": inputs}, self.device)).cpu().numpy()

    @torch.enable_grad()
    def step(
        self, loss: Callable[..., Any], columns: Columns, learning_rate: float, max_norm: float
    ) -> dict[str, Any]:
        batch = Batch(columns, self.device)
        outputs = self.forward(batch)
        if outputs.requires_grad:  # Products of the tiniest entries would be subnormal, and slow.
            outputs.register_hook(lambda gradient: gradient.hardshrink(1e-15))
        match loss(Outputs(outputs, batch, self.network.space), batch):
            case (Tensor(requires_grad=True) as total, Mapping() as metrics) if total.numel() == 1:
                self.adam.zero_grad()
                total.backward()
            case other:
                raise InputError(
                    f"loss() returned {repr(other)[:80]}. Return one number that torch has "
                    f"computed from the outputs, and a dictionary of metrics: `return loss, {{}}`."
                )
        norm = require_finite(float(torch.nn.utils.clip_grad_norm_(self.parameters, max_norm)))
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        return {**metrics, "gradient_norm": norm}

    def publish(self) -> None:
        """Give the acting network the new weights."""
        self.network.set_weights(weights_of(self.module))

    def save(self) -> Arrays:
        return {
            f"{index}.{name}": values.cpu().numpy().copy()
            for index, state in self.adam.state_dict()["state"].items()
            for name, values in state.items()
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from `save`, or that of a `CompiledOptimiser`, and from the network's weights."""
        self._copy_weights()
        saved = {}
        for index, name in enumerate(
            n for n, p in self.module.named_parameters() if p.requires_grad
        ):
            own = section(state, str(index))
            if "steps" in state:
                own = {key: state[f"moments.{row}.{name}"] for row, key in enumerate(MOMENTS)}
                own["step"] = state["steps"][0].astype(np.float32)
            if own:
                saved[index] = {key: torch.tensor(values) for key, values in own.items()}
        self.adam.load_state_dict({**self.adam.state_dict(), "state": saved})

    def _copy_weights(self) -> None:
        weights = self.network.weights()
        self.module.load_state_dict({name: torch.tensor(v) for name, v in weights.items()})
