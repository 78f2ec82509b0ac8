"""An agent's policy and critic as one torch module, for the user's own torch code."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.networks import Network, sampling
from sparring.networks.torch_network import make_module, run


class AgentModule(nn.Module):
    """A float32 copy of a network, with the agent's normaliser, action mask and greediness.

    Observations are features with a batch axis, flat or in the space's shape.
    """

    allowed: Tensor
    mean: Tensor
    mean_error: Tensor
    deviation: Tensor

    def __init__(self, network: Network, allowed: np.ndarray, greedy: bool, scale: float) -> None:
        super().__init__()
        self.reward_scale = scale
        self.space, self.greedy, self.memory_size = network.space, greedy, network.memory_size
        self.parts = sampling.parts(self.space.actions)
        self.network = make_module(self.space, network.architecture, 0)
        self.network.load_state_dict({k: torch.tensor(v) for k, v in network.weights().items()})
        self.register_buffer("allowed", torch.tensor(allowed))
        # Without a normaliser, the mean is 0, the variance 1 and the clipping limit infinite.
        _, mean, variance = network.moments
        self.limit = float(network.prepare(np.full((1, self.space.size), np.inf)).max())
        # The mean is kept as two float32s, since one loses digits and some devices lack float64.
        statistics = {"mean": mean, "mean_error": mean - mean.astype(np.float32)}
        for name, values in (statistics | {"deviation": np.sqrt(variance + 1e-8)}).items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))
        self.eval()

    def forward(
        self,
        observations: Tensor,
        legal: Tensor | None = None,
        memory: Tensor | None = None,
        choices: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """Return probabilities [N, choices] and values [N], then the next memory if it has one.

        `memory` is zero by default, as when a match begins. Where a part of the action depends on
        the earlier ones, `choices` [N, parts] gives those; by default they are the likeliest.
        """
        seen = observations.reshape(-1, self.space.size).to(self.mean.dtype)
        seen = ((seen - self.mean - self.mean_error) / self.deviation).clip(-self.limit, self.limit)
        mask = self.allowed if legal is None else self.allowed & (legal != 0)

        def masked(part: int, logits: Tensor) -> Tensor:
            return logits.masked_fill(~mask[..., self.parts[part]], -torch.inf)

        def choose(part: int, logits: Tensor) -> Tensor:
            if choices is None:
                return masked(part, logits).argmax(dim=-1)
            return choices[:, part].reshape(logits.shape[:-1])

        if self.memory_size:
            before = seen.new_zeros(seen.shape[0], self.memory_size) if memory is None else memory
            outputs, after = run(self.network, self.space, seen[None], before, choose)
            outputs = outputs[0]
        else:
            outputs, after = run(self.network, self.space, seen, None, choose)
        logits = [masked(part, outputs[:, columns]) for part, columns in enumerate(self.parts)]
        probabilities = torch.cat([self._probabilities(part) for part in logits], dim=1)
        answer = (probabilities, outputs[:, -1] / self.reward_scale)
        return answer if after is None else (*answer, after)

    def _probabilities(self, logits: Tensor) -> Tensor:
        if self.greedy:
            return torch.zeros_like(logits).scatter(1, logits.argmax(dim=1, keepdim=True), 1.0)
        return logits.softmax(dim=1)
