"""What a learner's `loss` is given: a minibatch and the network's outputs, as torch tensors."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from sparring.core.game import Space
from sparring.core.trajectory import Columns
from sparring.networks.base import FORBIDDEN


class Batch:
    """Each column is an attribute, which is moved to the device when it is first used."""

    def __init__(self, arrays: Columns, device: torch.device) -> None:
        self.arrays, self.device = arrays, device

    def __getattr__(self, name: str) -> Tensor:
        if name not in vars(self).get("arrays", ()):
            raise AttributeError(f"the batch has no {name}, only {', '.join(self.arrays)}")
        array = self.arrays[name]
        array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
        return vars(self).setdefault(name, torch.from_numpy(array).to(self.device))


class Outputs:
    """The network's outputs for N steps, and the policy that they give over the legal actions.

    An action may have several parts, whose choices lie side by side. A part that had no effect on
    a step counts in neither its `log_prob`, its `entropy` nor its `kl`.
    """

    def __init__(self, outputs: Tensor, batch: Batch, space: Space) -> None:
        self.logits, self.values = outputs[:, :-1], outputs[:, -1]  # [N, choices] unmasked, [N]
        self._batch, self._sizes = batch, list(space.actions)

    @cached_property
    def policy(self) -> Tensor:
        """[N, choices]: the probability of each choice."""
        return self._logs.exp()

    @cached_property
    def log_policy(self) -> Tensor:
        """[N, choices]: their logarithms, with 0 for the choices that cannot be made."""
        return self._logs.masked_fill(self._logs < FORBIDDEN / 2, 0)

    @property
    def log_prob(self) -> Tensor:
        """[N]: the log-probability of the action that was taken."""
        return self.total(self.chosen(self._logs))

    @property
    def entropy(self) -> Tensor:
        """[N]: the policy's entropy."""
        return -self.total(self.by_part(self.policy * self.log_policy))

    def kl(self, log_policy: Tensor) -> Tensor:
        """[N]: KL(policy || other), from the other's [N, choices] log-probabilities."""
        return self.total(self.by_part(self.policy * (self.log_policy - log_policy)))

    def chosen(self, columns: Tensor) -> Tensor:
        """From [N, choices] to the [N, parts] entries of the actions that were taken."""
        places = self._batch.arrays["actions"] + np.cumsum([0, *self._sizes[:-1]])
        return columns.gather(1, torch.from_numpy(places).to(columns.device))

    def by_part(self, columns: Tensor) -> Tensor:
        """From [N, choices] to the [N, parts] sums over each part's choices."""
        return self._for_each_part(lambda part: part.sum(1, keepdim=True), columns)

    def total(self, parts: Tensor) -> Tensor:
        """From [N, parts] to the [N] sums over the parts that were used."""
        return (parts * self._batch.used).sum(1)

    @cached_property
    def _logs(self) -> Tensor:
        masked = self.logits.masked_fill(~self._batch.legal, -1e30)
        return self._for_each_part(lambda part: part.log_softmax(1), masked)

    def _for_each_part(self, function: Callable[[Tensor], Tensor], columns: Tensor) -> Tensor:
        if len(self._sizes) == 1:
            return function(columns)
        return torch.cat([*map(function, columns.split(self._sizes, 1))], 1)
