"""What every network has: an architecture, weights as arrays, and an optional normaliser."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core.game import Space
from sparring.support.errors import InputError, unknown
from sparring.support.loading import load_object
from sparring.support.names import Name
from sparring.support.settings import Settings, setting

# Torch modules by name. Each is made as `Module(space, architecture)`; see `torch_network`.
MODULES = {
    "mlp": "sparring.networks.modules:Mlp",
    "lstm": "sparring.networks.modules:Lstm",
    "conv": "sparring.networks.modules:Conv",
    "scorer": "sparring.networks.scorer:Scorer",
    "embedding": "sparring.networks.embedding:Embedding",
    "pointer": "sparring.networks.pointer:Pointer",
    "rts": "sparring.networks.rts:Rts",
}
FIRST_BIAS = 0.2  # The standard deviation of the first layer's biases at the start.
SCORE_GAIN, VALUE_GAIN = 0.01, 0.1  # Of the last layers: the first policy is close to uniform.
FORBIDDEN = -1e9  # The logit of a choice that an action's earlier parts rule out.
# Tells an autoregressive network what was chosen for a part: (part, [n, size] logits) -> [n].
Choose = Callable[[int, np.ndarray], np.ndarray]
_CLIP = 10.0  # Normalised features are held within this many standard deviations.


@dataclass(frozen=True, kw_only=True)
class Architecture(Settings):
    network: str = setting("mlp", f"{', '.join(MODULES)}, or py:MODULE:CLASS for your own.")
    hidden: tuple[int, ...] = setting((64, 64), "Widths of the hidden layers.", 1, 4096)
    memory: int = setting(64, "Width of the LSTM.", 1, 4096)
    channels: tuple[int, ...] = setting((32, 32), "Channels of the convolutions.", 1, 1024)
    entity_width: int = setting(32, "For rts: width of each unit's encoding.", 1, 1024)
    attention_layers: int = setting(1, "For rts: layers of attention among units.", 0, 16)
    attention_heads: int = setting(2, "For rts: heads of each attention.", 1, 64)
    normalise: bool = setting(False, "Scale features by their running mean and deviation.")

    def __post_init__(self) -> None:
        kind, colon, rest = self.network.partition(":")
        object.__setattr__(self, "network", kind.lower() + colon + rest)
        if self.network not in MODULES and not self.network.startswith("py:"):
            raise unknown("network", self.network, [*MODULES, "py:MODULE:CLASS"])
        if max(len(self.hidden), len(self.channels)) > 16:
            raise InputError("hidden and channels may list at most 16 layers; list fewer.")


def load_network_class(network: str) -> Any:
    """Return the class in the setting `py:MODULE:CLASS`."""
    return load_object(Name("py", network.removeprefix("py:")))


class Network(ABC):
    """A policy and its value estimate, for one space."""

    memory_size = 0
    device = "cpu"  # Where it computes. It takes and returns NumPy arrays on any device.
    autoregressive = False  # Whether a part's logits depend on what the earlier parts chose.

    def __init__(self, space: Space, architecture: Architecture, seed: int) -> None:
        self.space, self.architecture = space, architecture
        self.sizes = np.array(space.actions)
        # Rows: how many observations were seen, their mean, and their variance.
        self.moments = np.tile([[0.0], [0.0], [1.0]], space.size)
        # Saved with their action probabilities, which are checked again on loading.
        self.probes = np.random.default_rng(0).random((4, space.size), np.float32)

    @abstractmethod
    def forward(
        self, inputs: np.ndarray, memory: np.ndarray, choose: Choose | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return float32 outputs and the next memory, from `prepare`d observations.

        An output row holds the logits, then the value, then perhaps padding. It does not depend
        on the other rows of the batch. Without `choose`, each part takes its likeliest choice.
        """

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """Return a copy of the weights, named as in the torch module."""

    @abstractmethod
    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Copy weights in."""

    def infer(
        self, observations: np.ndarray, memory: np.ndarray, choose: Choose | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        return self.forward(self.prepare(observations), memory, choose)

    def outputs_for(self, steps: Mapping[str, np.ndarray], memory: np.ndarray) -> np.ndarray:
        """Return the outputs for recorded steps, given the actions that were taken."""
        actions = steps["actions"]
        return self.infer(steps["observations"], memory, lambda part, _: actions[:, part])[0]

    def prepare(self, observations: np.ndarray) -> np.ndarray:
        if self.architecture.normalise:
            _, mean, variance = self.moments
            observations = ((observations - mean) / np.sqrt(variance + 1e-8)).clip(-_CLIP, _CLIP)
        return np.ascontiguousarray(observations, np.float32)

    def track_observations(self, observations: np.ndarray) -> None:
        """Take observations from training into the normaliser, and keep a few as probes."""
        self.probes = observations[:: max(1, len(observations) // 4)][:4].copy()
        if self.architecture.normalise:
            count, mean, variance = self.moments
            total = count + len(observations)
            share, shift = len(observations) / total, observations.mean(0, np.float64) - mean
            spread = observations.var(0, np.float64) + (1 - share) * shift**2
            self.moments = np.stack(
                [total, mean + share * shift, (1 - share) * variance + share * spread]
            )

    def copy(self) -> "Network":
        """Return a network for use in training that shares nothing with this one."""
        twin = self._untrained()
        twin.load(self.tensors())
        twin.use_float32()
        return twin

    def _untrained(self) -> "Network":
        return type(self)(self.space, self.architecture, 0)

    def use_float32(self) -> None:  # noqa: B027
        """Compute in float32, which is faster, although a row's last digits vary with its batch."""

    def move_towards(self, other: "Network", rate: float) -> None:
        """Move each weight this share of the way to another network's."""
        own, theirs = self.weights(), other.weights()
        moved = {k: v + rate * (theirs[k] - v) for k, v in own.items() if v.dtype.kind == "f"}
        self.set_weights(theirs | moved)
        self.moments = other.moments.copy()

    def tensors(self) -> dict[str, np.ndarray]:
        """Return a copy of all that is needed to act."""
        tensors = {f"weights.{name}": values for name, values in self.weights().items()}
        if self.architecture.normalise:
            tensors["normaliser"] = self.moments.copy()
        return tensors

    def load(self, tensors: Mapping[str, np.ndarray]) -> None:
        prefix = "weights."
        self.set_weights(
            {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
        )
        if self.architecture.normalise:
            self.moments = tensors["normaliser"].reshape(self.moments.shape).copy()
