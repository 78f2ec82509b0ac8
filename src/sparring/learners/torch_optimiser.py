"""Adam for any torch module, on any device, with the gradient from autograd."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from sparring.core.trajectory import Columns
from sparring.learners.fast.optimiser import BETAS, EPSILON, MOMENTS, require_finite
from sparring.learners.tensors import Batch, Outputs
from sparring.networks import Network
from sparring.networks.torch_network import make_module, open_device, run, weights_of
from sparring.support.errors import InputError
from sparring.support.state import Arrays, section


class TorchOptimiser:
    """Trains a float32 copy of the network. It stays in evaluation mode, as the acting one is."""

    def __init__(self, network: Network, device: str) -> None:
        self.network, self.device = network, open_device(device)
        self.module = make_module(network.space, network.architecture, 0, device)
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.RNNBase) and not layer.dropout:
                layer.train()  # cuDNN has no backward pass otherwise.
        self._copy_weights()
        self.parameters = {n: p for n, p in self.module.named_parameters() if p.requires_grad}
        self._fused = self.device.type in ("cpu", "cuda")
        # For each parameter. Making a `torch.optim.Adam` would take a second, to import Dynamo.
        self._states = [
            {key: torch.zeros_like(parameter) for key in MOMENTS}
            | {"step": torch.zeros((), device=self.device if self._fused else "cpu")}
            for parameter in self.parameters.values()
        ]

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
                for parameter in self.parameters.values():
                    parameter.grad = None
                total.backward()
            case other:
                raise InputError(
                    f"loss() returned {repr(other)[:80]}. Return one number that torch has "
                    f"computed from the outputs, and a dictionary of metrics: `return loss, {{}}`."
                )
        return {**metrics, "gradient_norm": self._descend(learning_rate, max_norm)}

    def publish(self) -> None:
        """Give the acting network the new weights."""
        self.network.set_weights(weights_of(self.module))

    def save(self) -> Arrays:
        states = ({key: x.cpu().numpy().copy() for key, x in own.items()} for own in self._states)
        return {f"{i}.{key}": x for i, own in enumerate(states) for key, x in own.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from `save`, or that of a `CompiledOptimiser`, and from the network's weights."""
        self._copy_weights()
        for index, name in enumerate(self.parameters):
            own = section(state, str(index))
            if "steps" in state:
                own = {key: state[f"moments.{row}.{name}"] for row, key in enumerate(MOMENTS)}
                own["step"] = state["steps"]
            for key, values in own.items():
                live = self._states[index][key]
                live.copy_(torch.tensor(values).reshape(live.shape))

    @torch.no_grad()
    def _descend(self, learning_rate: float, max_norm: float) -> float:
        """Take a clipped step, and return the gradient's norm before clipping."""
        pairs = zip(self.parameters.values(), self._states, strict=True)
        reached = [(parameter, own) for parameter, own in pairs if parameter.grad is not None]
        parameters = [parameter for parameter, _ in reached]
        gradients: list[Any] = [parameter.grad for parameter in parameters]
        norm = torch.nn.utils.get_total_norm(gradients)
        if require_finite(float(norm)) > max_norm:
            torch.nn.utils.clip_grads_with_norm_(parameters, max_norm, norm)
        means, squares, steps = ([own[key] for _, own in reached] for key in (*MOMENTS, "step"))
        options: dict[str, Any] = {"beta1": BETAS[0], "beta2": BETAS[1], "eps": EPSILON}
        options |= {"amsgrad": False, "maximize": False, "weight_decay": 0, "fused": self._fused}
        adam([*parameters], gradients, means, squares, [], steps, lr=learning_rate, **options)
        return float(norm)

    def _copy_weights(self) -> None:
        weights = self.network.weights()
        self.module.load_state_dict({name: torch.tensor(v) for name, v in weights.items()})
