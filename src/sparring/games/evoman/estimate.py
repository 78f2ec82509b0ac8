"""A fast approximation of the standard controller, which gives the exact buttons or abstains.

Only the signs of the five output sums matter. They are estimated in single precision, with an
approximate sigmoid, in a form that the compiler vectorises. `pack_weights` bounds the error, and
a sum within the bound is left to the exact controller: a few frames in a thousand.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from sparring.games.evoman.controller import NO_HIDDEN_LAYER, OUTPUTS, PER_HIDDEN_UNIT
from sparring.games.evoman.rules.state import SENSORS

UNCERTAIN = -1
SIGMOID_ERROR = 6e-5
SUM_ERROR = 8e-6  # Of a unit's single-precision sum, as a share of its weights' sizes.
LANES = 16

# Sixteen units of the first layer, side by side. Spare ones have no weights.
BLOCK = np.dtype(
    [
        ("incoming", "f4", (SENSORS, LANES)),
        ("bias", "f4", (LANES,)),
        ("total", "f4", (LANES,)),  # Of the incoming weights.
        ("outgoing", "f4", (OUTPUTS, LANES)),
    ]
)
ROWS = BLOCK.itemsize // (4 * LANES)

f32 = np.float32
_INLINED = {"_nrt": False, "error_model": "numpy", "forceinline": True}
_fused = register_jitable(**_INLINED, fastmath={"contract"})
_reordered = register_jitable(**_INLINED, fastmath={"contract", "reassoc", "nsz"})


def pack_weights(population: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each individual's blocks, its output biases and the bound on its outputs' error."""
    count, layered = len(population), population.shape[1] != NO_HIDDEN_LAYER
    units = population.shape[1] // PER_HIDDEN_UNIT if layered else OUTPUTS
    first = population[:, : (1 + SENSORS) * units].reshape(count, 1 + SENSORS, units)
    if layered:
        second = population[:, (1 + SENSORS) * units :].reshape(count, 1 + units, OUTPUTS)
    else:  # A sigmoid is above 0.5 where its sum is above 0, so pass each on, less 0.5.
        passing = np.vstack([np.full(OUTPUTS, -0.5), np.eye(OUTPUTS)])
        second = np.broadcast_to(passing, (count, *passing.shape))
    biases, outgoing = second[:, 0], second[:, 1:].transpose(0, 2, 1)
    width = -(-units // LANES)
    rows = np.zeros((count, ROWS, width * LANES), f32)
    with np.errstate(all="ignore"):  # Weights that overflow float32 get an infinite margin.
        totals = first[:, 1:].sum(axis=1, keepdims=True)
        rows[:, :, :units] = np.concatenate([first[:, 1:], first[:, :1], totals, outgoing], axis=1)
        errors = SIGMOID_ERROR + SUM_ERROR * (units + abs(first).sum(axis=1, keepdims=True))
        bounds = (abs(outgoing) * errors).sum(axis=2) + SUM_ERROR * abs(biases) + 1e-12
        margins = np.where(np.isfinite(rows).all(axis=(1, 2)), bounds.max(axis=1), np.inf)
        biases = np.array(biases, f32, order="C")
    blocks = rows.reshape(count, ROWS, width, LANES).transpose(0, 2, 1, 3).copy()
    return blocks.ravel().view(BLOCK).reshape(count, width), biases, margins


@_reordered
def estimate(blocks: np.ndarray, biases: np.ndarray, margin: float, sensors: np.ndarray) -> int:
    """Return the buttons as bits, or IN_DOUBT."""
    low, high = extremes(sensors)
    scale = f32(1) / (high - low)
    left, right, jump, shoot, release = biases[0], biases[1], biases[2], biases[3], biases[4]
    for index in range(len(blocks)):
        block = blocks[index]
        for lane in range(LANES):
            total = weighted_sum(block, lane, sensors) - low * block.total[lane]
            activation = rough_sigmoid(total * scale + block.bias[lane])
            left += activation * block.outgoing[0, lane]
            right += activation * block.outgoing[1, lane]
            jump += activation * block.outgoing[2, lane]
            shoot += activation * block.outgoing[3, lane]
            release += activation * block.outgoing[4, lane]
    bits, sure = 0, True
    for bit, total in enumerate((left, right, jump, shoot, release)):
        bits |= (total > 0) << bit
        sure &= abs(total) > margin
    return bits if sure else UNCERTAIN


@_fused
def extremes(sensors: np.ndarray) -> tuple[np.float32, np.float32]:
    low = high = sensors[0]
    for i in range(0, SENSORS, 4):
        a, b, c, d = sensors[i], sensors[i + 1], sensors[i + 2], sensors[i + 3]
        low, high = min(low, min(min(a, b), min(c, d))), max(high, max(max(a, b), max(c, d)))
    return low, high


@_fused
def weighted_sum(block: Any, lane: int, sensors: np.ndarray) -> np.float32:
    """Sum in four chains at once: a frame must wait for this, so its latency is what counts."""
    a = b = c = d = f32(0)
    for i in range(0, SENSORS, 4):
        a += sensors[i] * block.incoming[i, lane]
        b += sensors[i + 1] * block.incoming[i + 1, lane]
        c += sensors[i + 2] * block.incoming[i + 2, lane]
        d += sensors[i + 3] * block.incoming[i + 3, lane]
    return (a + b) + (c + d)


@_fused
def rough_sigmoid(value: np.float32) -> np.float32:
    """The sigmoid within SIGMOID_ERROR, from Lambert's continued fraction for tanh."""
    x = min(max(value * f32(0.5), f32(-4.97)), f32(4.97))
    square = x * x
    above = f32(135135) + square * (f32(17325) + square * (f32(378) + square))
    below = f32(135135) + square * (f32(62370) + square * (f32(3150) + square * f32(28)))
    return f32(0.5) + f32(0.5) * x * above / below
