"""A sequential test of "the player is better than its opponent"."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sparring.support.errors import InputError

BETTER, NOT_BETTER, UNDECIDED = "better", "not better", "undecided"


@dataclass(frozen=True, kw_only=True)
class SPRT:
    """The settings of a sequential test. A match scores 1 if won, 1/2 if drawn and 0 if lost."""

    margin: float = 0.05  # The smallest effect to detect: a mean score of 1/2 + margin.
    alpha: float = 0.01  # Bounds P("better") when the mean score is 1/2 or less.
    beta: float = 0.05  # Bounds P("not better") when it is 1/2 + margin or more.

    def __post_init__(self) -> None:
        for key, value in asdict(self).items():
            if not 0 < value < 0.5:
                raise InputError(f"{key} is {value}; choose a value between 0 and 0.5, like 0.05.")


class Martingale:
    """A betting test of "the mean score is at most `null`" against "it is `margin` more".

    Each score multiplies a ratio by 1 + stake * (score - null). For wins and losses at the margin
    that is Wald's ratio. The stake follows the earlier scores, so the test is settled sooner by
    draws and pairs, which vary less, and by a lead far beyond the margin. As the stake depends on
    the past only, the ratio is a supermartingale under the null for any scores in [0, 1], and
    reaches 1 / alpha with probability at most alpha (Ville's inequality): the error rate is not
    an approximation.
    """

    _PRIOR = 8  # The stake starts as though this many wins and losses had been seen.

    def __init__(self, null: float, margin: float) -> None:
        self.null, self.margin = null, margin
        self.log_ratio, self.count = 0.0, self._PRIOR
        self.total, self.squares = 0.0, self._PRIOR * null * (1 - null)

    def add(self, scores: np.ndarray) -> np.ndarray:
        """Take more scores, and return the log ratio after each."""
        gains, counts = scores - self.null, self.count + np.arange(len(scores))
        # Running sums start from the carried total, so rounding does not depend on batching.
        totals = np.cumsum(np.append(self.total, gains))
        squares = np.cumsum(np.append(self.squares, gains**2))
        # Bet on the mean lead so far minus its standard error, but on no less than the margin.
        leads = np.maximum(self.margin, (totals - np.sqrt(squares))[:-1] / counts)
        stakes = np.minimum(leads * counts / squares[:-1], 0.9 / self.null)
        path = np.cumsum(np.append(self.log_ratio, np.log1p(stakes * gains)))
        self.log_ratio, self.total, self.squares = path[-1], totals[-1], squares[-1]
        self.count += len(scores)
        return path[1:]


class SequentialTest:
    """Reads matches in the order of their numbers, until the verdict is settled."""

    def __init__(self, settings: SPRT, paired: bool) -> None:
        self.settings, self.unit = settings, 2 if paired else 1
        self.verdict, self.matches = UNDECIDED, 0
        self._for = Martingale(0.5, settings.margin)
        self._against = Martingale(0.5 - settings.margin, settings.margin)  # The opponent's score.

    def add(self, outcomes: np.ndarray, failed: np.ndarray) -> None:
        """Take the player's outcomes from match `self.matches` on. Half a pair is left unread."""
        whole = len(outcomes) // self.unit * self.unit
        if self.verdict != UNDECIDED or not whole:
            return
        # A failed match counts against both verdicts, so errors can never settle the test.
        own, other = (
            np.where(failed, 0, (1 + sign * outcomes) / 2)[:whole].reshape(-1, self.unit).mean(1)
            for sign in (1, -1)
        )
        better = self._for.add(own) >= -math.log(self.settings.alpha)
        settled = better | (self._against.add(other) >= -math.log(self.settings.beta))
        if settled.any():
            first = int(settled.argmax())
            self.verdict, whole = BETTER if better[first] else NOT_BETTER, (first + 1) * self.unit
        self.matches += whole

    def as_json(self) -> dict[str, Any]:
        return {"verdict": self.verdict, **asdict(self.settings)}
