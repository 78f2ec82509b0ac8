"""The Nash equilibrium of greatest entropy in a zero-sum table (Balduzzi et al., 2018).

Unlike a rating, a player's mean result against it does not change when the table gains a copy of
another player, or any number of weak ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import linprog, nnls
from scipy.special import logsumexp, softmax

from sparring.support.errors import Failure

_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Equilibrium:
    rows: np.ndarray  # [m]: the row side's weights.
    columns: np.ndarray  # [n]
    value: float  # What the row side gets.


def nash_equilibrium(payoffs: np.ndarray) -> Equilibrium:
    """Solve the [m, n] table of what the row side gets from the column side."""
    payoffs = np.asarray(payoffs, np.float64)
    rows, columns = _max_entropy_maximin(payoffs), _max_entropy_maximin(-payoffs.T)
    for weights, gains in ((rows, payoffs @ columns), (columns, -rows @ payoffs)):
        # The L2 penalty leaves a tiny weight on strategies that are almost best responses.
        short = gains < gains.max() - 10 * _NEGLIGIBLE * np.ptp(payoffs)
        weights[(weights < _NEGLIGIBLE) | (short & (weights < 100 * _NEGLIGIBLE))] = 0
        weights /= weights.sum()
    return Equilibrium(rows, columns, float(rows @ payoffs @ columns))


def _max_entropy_maximin(payoffs: np.ndarray) -> np.ndarray:
    """Return the weights of greatest entropy among those that secure the table's value.

    They are softmax(surplus @ multipliers), with a Lagrange multiplier for each constraint "gets at
    least the value against this column". A row that no equilibrium uses would need infinite
    multipliers, so they get an L2 penalty, `ridge`, which is annealed until it no longer matters.
    """
    payoffs = payoffs / (np.ptp(payoffs) or 1)
    surplus = payoffs - _value(payoffs)
    multipliers = np.zeros(payoffs.shape[1])
    for ridge in np.logspace(-1, -11, 11):
        multipliers = _solve_dual(surplus, multipliers, ridge)
    return softmax(surplus @ multipliers)


def _value(payoffs: np.ndarray) -> float:
    rows, columns = payoffs.shape
    solution = linprog(
        c=np.append(np.zeros(rows), -1),
        A_ub=np.hstack([-payoffs.T, np.ones((columns, 1))]),
        b_ub=np.zeros(columns),
        A_eq=[np.append(np.ones(rows), 0)],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    if not solution.success:
        raise Failure(f"The table's equilibrium was not found: {solution.message}")
    weights = np.maximum(solution.x[:rows], 0)
    # The solver's objective may be slightly infeasible, so take what its weights guarantee.
    return float((weights @ payoffs).min() / weights.sum())


def _solve_dual(surplus: np.ndarray, multipliers: np.ndarray, ridge: float) -> np.ndarray:
    """Minimise the dual over non-negative multipliers: Newton's method with a line search."""

    def dual(multipliers: np.ndarray) -> float:
        return float(logsumexp(surplus @ multipliers) + ridge / 2 * multipliers @ multipliers)

    for _ in range(50):
        weights = softmax(surplus @ multipliers)
        mean = weights @ surplus
        gradient, centred = mean + ridge * multipliers, surplus - mean
        hessian = centred.T * weights @ centred + ridge * np.eye(len(multipliers))
        lower = np.linalg.cholesky(hessian)
        target = lower.T @ multipliers - solve_triangular(lower, gradient, lower=True)
        step = nnls(lower.T, target, maxiter=50 * len(multipliers))[0] - multipliers
        start, slope, length = dual(multipliers), gradient @ step, 1.0
        if slope > -1e-15:
            break
        while length > 1e-9 and dual(multipliers + length * step) > start + length * slope / 10:
            length /= 2
        if length <= 1e-9:
            break
        multipliers = multipliers + length * step
    return multipliers
