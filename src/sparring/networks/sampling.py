"""From logits and a legal mask to probabilities and actions, compiled."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sparring.core.seeds import uniform
from sparring.networks.base import Choose
from sparring.support.compiled import jit

_FLOOR = np.float32(-60.0)  # A choice this far below the likeliest has probability 0.


@intrinsic
def _power_of_two(typing_context: Any, exponent: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biased = builder.add(arguments[0], ir.IntType(32)(127))
        return builder.bitcast(builder.shl(biased, ir.IntType(32)(23)), ir.FloatType())

    return types.float32(types.int32), generate


@jit(fastmath={"contract"})
def _exp(x: np.ndarray, out: np.ndarray) -> None:
    """Exponentiate numbers in [-60, 0] to float32 accuracy. Unlike libm's, this vectorises."""
    f = np.float32
    for i in range(len(x)):
        n = np.floor(x[i] * f(1.442695041) + f(0.5))
        r = x[i] - n * f(0.693359375) + n * f(2.12194440e-4)  # x - n ln 2, in two exact steps.
        series = f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720))
        series = f(1) + r * (f(1) + r * (f(1 / 2) + r * (f(1 / 6) + r * series)))
        out[i] = series * _power_of_two(np.int32(n))  # type: ignore[call-arg]


@jit(nogil=True)
def softmax(logits: np.ndarray, legal: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the probabilities and log-probabilities of each part's choices, both 0 if illegal.

    `logits` may have more columns than `legal`. A row with a non-finite logit comes out as NaN.
    """
    count, choices = legal.shape
    logs = np.empty((count, choices), np.float32)
    probabilities = np.empty((count, choices), np.float32)
    for row in range(count):
        stop = np.uint64(0)
        for size in sizes:
            start, stop = stop, stop + np.uint64(size)
            top, nan = np.float32(-np.inf), np.float32(0)
            for j in range(start, stop):
                logit = logits[row, j] if legal[row, j] else np.float32(-3e38)
                top = logit if logit > top else top
                nan += logit * np.float32(0)  # 0 unless a logit is NaN or infinite.
            for j in range(start, stop):
                logs[row, j] = min(max(logits[row, j] - top, _FLOOR), np.float32(0)) + nan
    _exp(logs.reshape(-1), probabilities.reshape(-1))
    for row in range(count):
        stop = np.uint64(0)
        for size in sizes:
            start, stop = stop, stop + np.uint64(size)
            total = np.float32(0)
            for j in range(start, stop):
                total += probabilities[row, j] if legal[row, j] else np.float32(0)
            scale, shift = np.float32(1) / total, np.log(total)
            for j in range(start, stop):
                allowed = legal[row, j] & (logs[row, j] != _FLOOR)
                probabilities[row, j] = probabilities[row, j] * scale if allowed else np.float32(0)
                logs[row, j] = logs[row, j] - shift if legal[row, j] else np.float32(0)
    return probabilities, logs


def sample(
    weights: np.ndarray, sizes: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each part's choice from float32 probabilities. Returns actions and log-probabilities.

    A choice of probability 0 is never drawn. A part with nothing to draw gives -1.
    """
    return _sample(weights, sizes, keys, 0)


@jit
def _sample(
    weights: np.ndarray, sizes: np.ndarray, keys: np.ndarray, first_part: int
) -> tuple[np.ndarray, np.ndarray]:
    actions = np.empty((len(keys), len(sizes)), np.int64)
    log_probs = np.empty((len(keys), len(sizes)), np.float32)
    for row in range(len(keys)):
        start = 0
        for part in range(len(sizes)):
            left, action = uniform(keys[row], first_part + part), -1
            for j in range(sizes[part]):
                weight = weights[row, np.uint64(start + j)]
                action = j if (weight > 0) & (left >= 0) else action
                left -= weight
            actions[row, part] = action
            log_probs[row, part] = np.log(weights[row, start + max(action, 0)])
            start += sizes[part]
    return actions, log_probs


def parts(sizes: tuple[int, ...]) -> list[slice]:
    """Return the columns of each part of an action."""
    stops = np.cumsum(sizes).tolist()
    return [slice(stop - size, stop) for size, stop in zip(sizes, stops, strict=True)]


def chooser(legal: np.ndarray, sizes: tuple[int, ...], keys: np.ndarray | None) -> Choose:
    """Return an autoregressive network's `choose`, which draws each part as `sample` would."""
    columns = parts(sizes)

    def choose(part: int, logits: np.ndarray) -> np.ndarray:
        mask = np.ascontiguousarray(legal[:, columns[part]])
        if keys is None:
            return np.where(mask, logits, -np.inf).argmax(axis=1)
        size = np.array([sizes[part]])
        weights = softmax(np.ascontiguousarray(logits), mask, size)[0]
        return np.maximum(_sample(weights, size, keys, part)[0][:, 0], 0)

    return choose


def chosen(columns: np.ndarray, actions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return from [n, choices] the [n, parts] entries of the actions."""
    return np.take_along_axis(columns, actions + np.cumsum(sizes) - sizes, axis=1)


def uniform_policy(legal: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    """Return the probabilities of a uniform choice among the legal ones."""
    probabilities = legal.astype(np.float32)
    for part in [slice(None)] if len(sizes) == 1 else parts(sizes):
        probabilities[:, part] /= np.maximum(probabilities[:, part].sum(axis=1, keepdims=True), 1)
    return probabilities


def greedy_policy(logits: np.ndarray, legal: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    """Return probabilities that put everything on the legal choice with the highest logit."""
    scores = np.where(legal, logits[:, : legal.shape[1]], -np.inf)
    probabilities, rows = np.zeros(legal.shape, np.float32), np.arange(len(legal))
    for part in parts(sizes):
        best = part.start + scores[:, part].argmax(axis=1)
        probabilities[rows, best] = np.isfinite(scores[rows, best])
    return probabilities
