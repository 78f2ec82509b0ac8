"""A Nash equilibrium of a table in which one side's gain need not be the other's loss.

Such a table may have many. A mixed-integer programme (Sandholm et al., 2005) finds the one with
the highest sum of payoffs. Its time grows exponentially, so in a large table it begins with the
best few strategies, and adds best responses until there are no more (the double oracle).
"""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from sparring.support.errors import Failure

WHOLE = 16  # A side with at most so many strategies is solved with all of them.
_TOLERANCE = 1e-5  # Of the payoffs' range.


def equilibrium(
    first: np.ndarray, second: np.ndarray, symmetric: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each side's weights. Each table has its own side's strategies as rows.

    With `symmetric` the two tables are the same, and so are the two mixtures.
    """
    scale = max(np.ptp(first), np.ptp(second)) or 1
    tables = [(table - table.min()) / scale for table in (first, second)]
    kept = [np.sort(np.argsort(-table.mean(axis=1), kind="stable")[:WHOLE]) for table in tables]
    while True:
        small = tables[0][np.ix_(*kept)], tables[1][np.ix_(*kept[::-1])]
        weights = [np.zeros(len(table)) for table in tables]
        weights[0][kept[0]], weights[1][kept[1]] = _best(small[:1] if symmetric else small)
        grown = False
        for side, table in enumerate(tables):
            gains = table @ weights[1 - side]
            if gains.max() > gains[kept[side]].max() + _TOLERANCE:
                kept[side], grown = np.union1d(kept[side], [gains.argmax()]), True
        if not grown:
            return weights[0], weights[1]


def _best(tables: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each side's variables are its weights, whether each may be above 0, and its payoff."""
    starts = np.cumsum([0, *(2 * len(table) + 1 for table in tables)])
    variables = np.eye(starts[-1])
    sides = [
        np.split(variables[start : start + 2 * len(table) + 1], [len(table), 2 * len(table)])
        for start, table in zip(starts, tables, strict=False)
    ]
    constraints = []
    for table, (weights, used, payoff), (others, _, _) in zip(
        tables, sides, sides[::-1], strict=True
    ):
        regrets = payoff - table @ others
        constraints += [
            LinearConstraint(weights.sum(axis=0), 1, 1),
            LinearConstraint(used - weights, 0),
            LinearConstraint(regrets, 0),
            LinearConstraint(regrets + used, ub=1),  # What is used has no regret.
        ]
    solution = milp(
        -sum(payoff[0] for _, _, payoff in sides),
        integrality=sum(used.sum(axis=0) for _, used, _ in sides),
        bounds=Bounds(0, 1),
        constraints=constraints,
    )
    if not solution.success:
        raise Failure(f"The table's equilibrium was not found: {solution.message}")
    found = [weights @ solution.x for weights, _, _ in (sides[0], sides[-1])]
    first, second = (np.where(weights > 1e-6, weights, 0) for weights in found)
    return first / first.sum(), second / second.sum()
