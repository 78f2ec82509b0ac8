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
    rows, columns = _most_even_maximin(payoffs), _most_even_maximin(-payoffs.T)
    for weights, gains in ((rows, payoffs @ columns), (columns, -rows @ payoffs)):
        # The ridge leaves a trace of weight on a reply that falls just short of the best.
        short = gains < gains.max() - 10 * _NEGLIGIBLE * np.ptp(payoffs)
        weights[(weights < _NEGLIGIBLE) | (short & (weights < 100 * _NEGLIGIBLE))] = 0
        weights /= weights.sum()
    return Equilibrium(rows, columns, float(rows @ payoffs @ columns))


def _most_even_maximin(payoffs: np.ndarray) -> np.ndarray:
    """Return the weights of greatest entropy among those that secure the table's value.

    They are softmax(surplus @ prices), where a column's price is the Lagrange multiplier of
    "gets at least the value against this column". A row that no equilibrium uses needs infinite
    prices, so the prices bear a ridge, which is then shrunk until it no longer matters.
    """
    payoffs = payoffs / (np.ptp(payoffs) or 1)
    surplus = payoffs - _value(payoffs)
    prices = np.zeros(payoffs.shape[1])
    for ridge in np.logspace(-1, -11, 11):
        prices = _best_prices(surplus, prices, ridge)
    return softmax(surplus @ prices)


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
    # What these weights really secure: the solver's own figure may be a hair out of reach.
    return float((weights @ payoffs).min() / weights.sum())


def _best_prices(surplus: np.ndarray, prices: np.ndarray, ridge: float) -> np.ndarray:
    """Minimise the dual over prices of at least 0, by Newton's method."""

    def dual(prices: np.ndarray) -> float:
        return float(logsumexp(surplus @ prices) + ridge / 2 * prices @ prices)

    for _ in range(50):
        weights = softmax(surplus @ prices)
        mean = weights @ surplus
        gradient, centred = mean + ridge * prices, surplus - mean
        hessian = centred.T * weights @ centred + ridge * np.eye(len(prices))
        lower = np.linalg.cholesky(hessian)
        target = lower.T @ prices - solve_triangular(lower, gradient, lower=True)
        step = nnls(lower.T, target, maxiter=50 * len(prices))[0] - prices
        start, slope, length = dual(prices), gradient @ step, 1.0
        if slope > -1e-15:
            break
        while length > 1e-9 and dual(prices + length * step) > start + length * slope / 10:
            length /= 2
        if length <= 1e-9:
            break
        prices = prices + length * step
    return prices
