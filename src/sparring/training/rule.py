"""The user's own matchmaking rule: `rule(member, payoffs)` gives a weight to each opponent."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sparring.support.errors import InputError
from sparring.support.user_calls import located


class RuleError(InputError):
    """Training saves before it raises this."""


class Rule:
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.name = function, name

    def odds(self, member: str, payoffs: Mapping[str, float]) -> np.ndarray | None:
        """Return each opponent's probability, or None if the rule leaves it to the built-in one."""
        try:
            given = self.function(member, dict(payoffs))
        except Exception as error:
            raise self._refusal(f"raised {located(error)}", "Correct it") from error
        if given is None:
            return None
        if isinstance(given, Mapping):
            for name in given.keys() - payoffs.keys():
                raise self._refusal(f"gave a weight to {name!r}", f"Use the names {[*payoffs]}")
            given = [given.get(name, 0) for name in payoffs]
        try:
            weights = np.array(given, np.float64).reshape(len(payoffs))
        except (TypeError, ValueError):
            raise self._refusal(
                f"returned {repr(given)[:80]} for {len(payoffs)} opponents",
                "Return a list with a number for each of `payoffs`, or a dictionary by name",
            ) from None
        for name, weight in zip(payoffs, weights.tolist(), strict=True):
            if not 0 <= weight < np.inf:
                raise self._refusal(f"gave {name} the weight {weight:g}", "Give 0 or more")
        if not weights.any():
            raise self._refusal(
                f"gave all of {member}'s opponents the weight 0", "Give one at least more than 0"
            )
        weights /= weights.max()  # Their sum could overflow.
        return np.asarray(weights / weights.sum())

    def _refusal(self, fault: str, fix: str) -> RuleError:
        return RuleError(f"The matchmaking rule {self.name} {fault}. {fix}.")
