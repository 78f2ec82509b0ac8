"""The standard controller of the EvoMan course: a small sigmoid network, as one flat vector.

With h hidden units the vector is h biases, 20 x h weights, 5 biases and h x 5 weights. With none
it is 5 biases and 20 x 5 weights.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from sparring.games.evoman.rules.physics import inlined
from sparring.games.evoman.rules.state import BUTTONS, SENSORS
from sparring.support.compiled import jit
from sparring.support.errors import InputError

OUTPUTS = len(BUTTONS)
# 105 is not of the form 26 h + 5, so a vector's length tells its shape.
NO_HIDDEN_LAYER = (SENSORS + 1) * OUTPUTS
PER_HIDDEN_UNIT = 1 + SENSORS + OUTPUTS


def as_population(population: ArrayLike) -> np.ndarray:
    """Return float64 [individuals, weights], checked. One vector is a population of one."""
    try:
        given = np.asarray(population)
        if given.dtype.kind == "c":
            raise TypeError
        weights = np.array(given, np.float64, order="C", ndmin=2)
    except (TypeError, ValueError):
        raise InputError(
            "The population is not a table of numbers. Give one row of weights for each "
            "individual, all of the same length."
        ) from None
    if weights.ndim != 2:
        raise InputError(
            f"The population has shape {weights.shape}. Give it as [individual, weight]."
        )
    check_length(weights.shape[1], "Each individual")
    for row in np.flatnonzero(~np.isfinite(weights).all(axis=1)):
        check_finite(weights[row], f"individual {row}")
    return weights


def check_length(count: int, holder: str) -> None:
    hidden, spare = divmod(count - OUTPUTS, PER_HIDDEN_UNIT)
    if count != NO_HIDDEN_LAYER and (spare or hidden < 1):
        raise InputError(
            f"{holder} has {count} numbers, which fits no EvoMan controller. The usual one, with "
            f"10 hidden units, has 265; one with h has 26h + 5, and one with none has 105."
        )


def check_finite(weights: np.ndarray, holder: str) -> None:
    for index in np.flatnonzero(~np.isfinite(weights)):
        raise InputError(
            f"The weight at index {index} of {holder} is {weights[index]}. Every weight must be "
            f"a finite number; look for a mutation or a division that went wrong."
        )


@jit
def decide(weights: np.ndarray, sensors: np.ndarray) -> np.ndarray:
    """Return one controller's outputs, int64 [n, 5], for [n, 20] sensors."""
    actions = np.empty((len(sensors), OUTPUTS), np.int64)
    inputs, sums = np.empty(SENSORS), np.empty(OUTPUTS)
    for row in range(len(sensors)):
        bits = pressed(weights, sensors[row], inputs, sums)
        for output in range(OUTPUTS):
            actions[row, output] = bits >> output & 1
    return actions


@inlined
def pressed(weights: np.ndarray, sensors: np.ndarray, inputs: np.ndarray, sums: np.ndarray) -> int:
    """Return the outputs above 0.5, as bits. `inputs` and `sums` are scratch buffers."""
    low = high = np.float64(sensors[0])
    for i in range(SENSORS):
        low, high = min(low, sensors[i]), max(high, sensors[i])
    for i in range(SENSORS):
        inputs[i] = (sensors[i] - low) / (high - low)
    if len(weights) == NO_HIDDEN_LAYER:
        for output in range(OUTPUTS):
            sums[output] = first_layer(weights, inputs, output, OUTPUTS)
    else:
        hidden = len(weights) // PER_HIDDEN_UNIT
        second = (1 + SENSORS) * hidden
        sums[:] = 0.0
        for unit in range(hidden):
            activation = sigmoid(first_layer(weights, inputs, unit, hidden))
            for output in range(OUTPUTS):
                sums[output] += activation * weights[second + OUTPUTS * (1 + unit) + output]
        for output in range(OUTPUTS):
            sums[output] += weights[second + output]
    bits = 0
    for output in range(OUTPUTS):
        bits |= (sigmoid(sums[output]) > 0.5) << output
    return bits


@inlined
def first_layer(weights: np.ndarray, inputs: np.ndarray, unit: int, units: int) -> float:
    total = 0.0
    for i in range(SENSORS):
        total += inputs[i] * weights[units * (1 + i) + unit]
    return total + weights[unit]


@inlined
def sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(-value))
