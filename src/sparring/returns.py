"""Return estimators, as pure functions of time-major arrays.

`rewards[t]` followed the action taken in the state worth `values[t]`, and `discounts[t]` is 0
where that action ended the match. All three are [T, ...]. `bootstrap_value`, [...], is the value
of the state after the last step. Results are float32 if `values` is, and otherwise float64.
"""

import numpy as np
from numpy.typing import ArrayLike

from sparring.support.compiled import jit
from sparring.support.errors import InputError
from sparring.support.names import check_range

__all__ = ["gae", "td_lambda", "upgo", "vtrace"]


def gae(
    *,
    rewards: ArrayLike,
    discounts: ArrayLike,
    values: ArrayLike,
    bootstrap_value: ArrayLike,
    lam: float,
) -> np.ndarray:
    """Return generalised advantage estimates, not normalised."""
    check_range("lam", lam, 0, 1)
    r, d, v, following = _arrays(rewards, discounts, values, bootstrap_value)
    return _sum_backwards(r + d * following - v, d * lam)


def td_lambda(
    *,
    rewards: ArrayLike,
    discounts: ArrayLike,
    values: ArrayLike,
    bootstrap_value: ArrayLike,
    lam: float,
) -> np.ndarray:
    """Return TD(lambda) targets, without importance weights."""
    advantages = gae(
        rewards=rewards,
        discounts=discounts,
        values=values,
        bootstrap_value=bootstrap_value,
        lam=lam,
    )
    return advantages + np.asarray(values, advantages.dtype)


def vtrace(
    *,
    rewards: ArrayLike,
    discounts: ArrayLike,
    values: ArrayLike,
    bootstrap_value: ArrayLike,
    log_rhos: ArrayLike,
    lam: float = 1.0,
    clip_rho: float = 1.0,
    clip_pg_rho: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return V-trace's value targets and policy-gradient advantages.

    `log_rhos` is the log of the target policy's probability over the behaviour policy's. The
    advantages bootstrap from lam * target + (1 - lam) * value.
    """
    check_range("lam", lam, 0, 1)
    r, d, v, following = _arrays(rewards, discounts, values, bootstrap_value)
    with np.errstate(over="ignore"):
        rhos = np.exp(_like(v, log_rhos, "log_rhos", v.shape))
    errors = r + d * following - v
    corrections = _sum_backwards(np.minimum(rhos, clip_rho) * errors, d * lam * np.minimum(rhos, 1))
    ahead = d * lam * _shift(corrections, 0)
    return v + corrections, np.minimum(rhos, clip_pg_rho) * (errors + ahead)


def upgo(
    *, rewards: ArrayLike, discounts: ArrayLike, values: ArrayLike, bootstrap_value: ArrayLike
) -> np.ndarray:
    """Return upgoing returns: they follow the trajectory while it does no worse than expected."""
    r, d, v, following = _arrays(rewards, discounts, values, bootstrap_value)
    one_step = r + d * following
    return v + _sum_backwards(one_step - v, d * _shift(one_step >= v, False))


def _arrays(
    rewards: ArrayLike, discounts: ArrayLike, values: ArrayLike, bootstrap_value: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return rewards, discounts, values and next values. Nothing is broadcast."""
    v = np.asarray(values)
    v = v if v.dtype == np.float32 else v.astype(np.float64)
    if v.ndim == 0:
        raise InputError("values is a single number; give an array with time as its first axis.")
    return (
        _like(v, rewards, "rewards", v.shape),
        _like(v, discounts, "discounts", v.shape),
        v,
        _shift(v, _like(v, bootstrap_value, "bootstrap_value", v.shape[1:])),
    )


def _like(values: np.ndarray, given: ArrayLike, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(given, values.dtype)
    if array.shape != shape:
        raise InputError(
            f"{name} has shape {array.shape}; with values of shape {values.shape} it needs {shape}."
        )
    return array


def _shift(array: np.ndarray, last: ArrayLike) -> np.ndarray:
    shifted = np.empty_like(array)
    shifted[:-1], shifted[-1:] = array[1:], last
    return shifted


def _sum_backwards(terms: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Return x, where x[t] = terms[t] + decays[t] * x[t + 1]."""
    total = np.array(terms, order="C")
    if total.size:
        flat = (len(total), -1)
        _scan(total.reshape(flat), np.ascontiguousarray(decays, total.dtype).reshape(flat))
    return total


@jit
def _scan(total: np.ndarray, decays: np.ndarray) -> None:
    for column in range(total.shape[1]):
        for t in range(len(total) - 2, -1, -1):
            total[t, column] += decays[t, column] * total[t + 1, column]
