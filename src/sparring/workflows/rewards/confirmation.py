"""Testing the best reward on new seeds, since the best score of many is biased upwards."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.evaluation.intervals import wilson
from sparring.workflows.rewards.trials import Score

BETTER, WORSE, UNCLEAR, FAILED = "better", "worse", "unclear", "failed"


def compare(baseline: Sequence[Score], winner: Sequence[Score]) -> dict[str, Any]:
    """Return the gain in win rate between agents trained on new seeds, with its 95% interval."""
    error = next((score.error for score in winner if score.error), None)
    gain = interval = None
    if not error:
        plain, shaped = (np.mean([s.win_rate for s in side]) for side in (baseline, winner))
        gain = float(shaped - plain)
        if len(winner) > 1:
            half = _half_width(baseline, winner)
            interval = [max(gain - half, -1.0), min(gain + half, 1.0)]
    verdict = FAILED if error else UNCLEAR
    if interval and not interval[0] <= 0 <= interval[1]:
        verdict = BETTER if interval[0] > 0 else WORSE
    return {
        "baseline": [score.win_rate for score in baseline],
        "best": [None if score.error else score.win_rate for score in winner],
        "gain": gain,
        "interval": interval,
        "verdict": verdict,
        "error": error,
    }


def does_harm(baseline: Score, winner: Score, confirmation: Mapping[str, Any] | None) -> bool:
    """Return whether the winner is worse than no reward.

    Without a clear verdict, that means that its Wilson interval lies below the baseline's.
    """
    if confirmation and confirmation["verdict"] != UNCLEAR:
        return bool(confirmation["verdict"] != BETTER)
    rates = confirmation or {"baseline": [baseline.win_rate], "best": [winner.win_rate]}
    matches = winner.matches * len(rates["best"])
    plain, shaped = (float(np.mean(rates[side])) for side in ("baseline", "best"))
    return wilson(shaped * matches, matches)[1] < wilson(plain * matches, matches)[0]


def _half_width(*sides: Sequence[Score]) -> float:
    """Return half of Welch's interval. Each agent is one sample, since training is random too."""
    from scipy import stats

    variances = []
    for side in sides:
        rates, matches = [score.win_rate for score in side], side[0].matches
        # A few agents can agree by chance, so the binomial variance is a lower limit.
        rate = (np.mean(rates) * matches + 2) / (matches + 4)
        variances.append(max(np.var(rates, ddof=1), rate * (1 - rate) / matches) / len(side))
    freedom = sum(variances) ** 2 / sum(v**2 for v in variances) * (len(sides[0]) - 1)
    return float(stats.t.ppf(0.975, freedom) * math.sqrt(sum(variances)))
