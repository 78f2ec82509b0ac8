"""An agent's policy and critic as one torch module, for the user's own torch code."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from sparring.networks import Network, sampling
from sparring.networks.torch_network import make_module, run

if TYPE_CHECKING:
    from sparring.players.agent import Agent


class AgentModule(nn.Module):
    """A float32 copy of a network, with the agent's normaliser, action mask and greediness.

    Observations are features with a batch axis, flat or in the space's shape.
    """

    allowed: Tensor
    mean: Tensor
    mean_error: Tensor
    deviation: Tensor

    def __init__(self, agent: "Agent", network: Network) -> None:
        super().__init__()
        self.space, self.memory_size = network.space, network.memory_size
        self.greedy, self.duelling = agent.greedy, bool(agent.info.get("duelling"))
        self.reward_scale = agent.reward_scale(network) or np.nan
        self.autoregressive = network.autoregressive
        self.parts = sampling.parts(self.space.actions)
        self.network = make_module(self.space, network.architecture, 0)
        self.network.load_state_dict({k: torch.tensor(v) for k, v in network.weights().items()})
        allowed = agent.restrict(self.space, np.ones(self.space.choices, np.bool_))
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
        the earlier ones, `choices` [N, parts] gives those; by default, or where an entry is
        negative, they are the likeliest. Values are NaN if the agent has no critic.
        """
        seen = observations.reshape(-1, self.space.size).to(self.mean.dtype)
        seen = ((seen - self.mean - self.mean_error) / self.deviation).clip(-self.limit, self.limit)
        mask = self.allowed if legal is None else self.allowed & legal.bool()

        def masked(part: int, logits: Tensor) -> Tensor:
            return logits.masked_fill(~mask[..., self.parts[part]], -torch.inf)

        def choose(part: int, logits: Tensor) -> Tensor:
            likeliest = masked(part, logits).argmax(dim=-1)
            if choices is None:
                return likeliest
            given = choices[:, part].reshape(likeliest.shape)
            return torch.where(given < 0, likeliest, given)

        if self.memory_size:
            before = seen.new_zeros(seen.shape[0], self.memory_size) if memory is None else memory
            outputs, after = run(self.network, self.space, seen[None], before, choose)
            outputs = outputs[0]
        else:
            outputs, after = run(self.network, self.space, seen, None, choose)
        logits = [masked(part, outputs[:, columns]) for part, columns in enumerate(self.parts)]
        probabilities = torch.cat([self._probabilities(part) for part in logits], dim=1)
        values = outputs[:, -1]
        for columns, own in zip(self.parts, logits, strict=True) if self.duelling else ():
            counted = mask[..., columns].to(values.dtype)  # As in `Agent.values`.
            values = values + own.amax(1) - (outputs[:, columns] * counted).sum(1) / counted.sum(-1)
        # A part without a legal choice gets zeros, so that it never seems to have chosen one.
        answer = (probabilities.masked_fill(~mask, 0), values / self.reward_scale)
        return answer if after is None else (*answer, after)

    def _probabilities(self, logits: Tensor) -> Tensor:
        if self.greedy:
            return torch.zeros_like(logits).scatter(1, logits.argmax(dim=1, keepdim=True), 1.0)
        return logits.softmax(dim=1)
