"""Random draws as pure functions of a key, so that no result depends on the order of play.

A game's key is made from (seed, deal) and a player's from (seed, match, seat, decision).
`mix` and `uniform` can be called from compiled code.
"""

import numpy as np

from sparring.support.compiled import jit

# Tags for `derive`, which give each purpose an independent random stream.
DEAL, PLAYER, LINEUP, EVALUATION, WEIGHTS, LEARNER, TRAINING, MATCH = range(1, 9)


@jit(inline="always")
def mix(key: np.uint64, number: int) -> np.uint64:
    """Return the key that follows from `key` and `number` (SplitMix64)."""
    z = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@jit(inline="always")
def uniform(key: np.uint64, number: int) -> float:
    """Return draw `number` of `key`, in [0, 1)."""
    return (mix(key, number) >> np.uint64(11)) * 2.0**-53


@jit
def _keys(key: np.uint64, numbers: np.ndarray) -> np.ndarray:
    out = np.empty(len(numbers), np.uint64)
    for i in range(len(numbers)):
        out[i] = mix(key, numbers[i])
    return out


@jit
def uniforms(keys: np.ndarray, number: int) -> np.ndarray:
    """Return draw `number` of each key."""
    out = np.empty(len(keys))
    for i in range(len(keys)):
        out[i] = uniform(keys[i], number)
    return out


def derive(seed: int, *path: int) -> int:
    """Return an independent seed, below 2**63, for the purpose that `path` names."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)[0]) >> 1


def keys(seed: int, numbers: np.ndarray) -> np.ndarray:
    """Return a uint64 key for each of `numbers`, from a seed that `derive` made."""
    return _keys(np.uint64(seed), numbers)
