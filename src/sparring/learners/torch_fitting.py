"""Gradient steps for any torch module, on any device."""

from collections.abc import Mapping

import numpy as np
import torch

from sparring.learners.fitting import BETAS, EPSILON, Fitter, require_finite
from sparring.networks import Network
from sparring.networks.torch_network import make_module, run, weights_of
from sparring.support.errors import InputError, describe
from sparring.support.state import section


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


class TorchFitter(Fitter):
    """Fits a float32 copy of the network. It stays in evaluation mode, as the one that acts is."""

    def __init__(self, network: Network, device: str) -> None:
        self.network, self.device = network, open_device(device)
        self.module = make_module(network.space, network.architecture, 0)
        self.module.to(self.device)
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.RNNBase) and not layer.dropout:
                layer.train()  # cuDNN has no backward pass otherwise.
        self._fetch()
        self.parameters = [p for p in self.module.parameters() if p.requires_grad]
        fused = self.device.type in ("cpu", "cuda")
        self.optimiser = torch.optim.Adam(self.parameters, betas=BETAS, eps=EPSILON, fused=fused)

    def forward(
        self,
        inputs: np.ndarray,
        actions: np.ndarray | None = None,
        memory: np.ndarray | None = None,
        lengths: np.ndarray | None = None,
    ) -> np.ndarray:
        x, space = self._tensor(inputs).clone(), self.network.space  # It may be changed in place.
        taken = self._tensor(np.zeros((len(x), 0), np.int64) if actions is None else actions)
        if not self.network.memory_size:
            self._outputs = run(self.module, space, x, None, lambda part, _: taken[:, part])[0]
        else:
            assert memory is not None and lengths is not None
            sequence = np.repeat(np.arange(len(lengths)), lengths)
            time = np.arange(len(inputs)) - (np.cumsum(lengths) - lengths)[sequence]
            places = (self._tensor(time), self._tensor(sequence))
            padded = x.new_zeros(int(lengths.max()), len(lengths), space.size)
            choices = taken.new_zeros(*padded.shape[:2], taken.shape[1])
            padded[places], choices[places] = x, taken
            start = self._tensor(memory)
            outputs, _ = run(self.module, space, padded, start, lambda part, _: choices[..., part])
            self._outputs = outputs[places]
        return self._outputs.detach().cpu().numpy()

    def descend(self, slopes: np.ndarray, learning_rate: float, max_norm: float) -> float:
        self.optimiser.zero_grad()
        self._outputs.backward(self._tensor(slopes))
        norm = require_finite(float(torch.nn.utils.clip_grad_norm_(self.parameters, max_norm)))
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.optimiser.step()
        return norm

    def publish(self) -> None:
        self.network.set_weights(weights_of(self.module))

    def save(self) -> dict[str, np.ndarray]:
        return {
            f"{index}.{name}": values.cpu().numpy().copy()
            for index, state in self.optimiser.state_dict()["state"].items()
            for name, values in state.items()
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._fetch()
        saved = {
            index: {name: torch.tensor(values) for name, values in own.items()}
            for index in range(len(self.parameters))
            if (own := section(state, str(index)))
        }
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": saved})

    def _fetch(self) -> None:
        weights = self.network.weights()
        self.module.load_state_dict({name: torch.tensor(v) for name, v in weights.items()})

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)
