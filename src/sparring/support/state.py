"""Saved state is flat: arrays under dotted names."""

from collections.abc import Mapping, Sequence

import numpy as np

Arrays = dict[str, np.ndarray]


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": values for name, values in arrays.items()}


def section(state: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    """Return the arrays named `prefix.NAME`, by NAME."""
    start = f"{prefix}."
    return {name.removeprefix(start): v for name, v in state.items() if name.startswith(start)}


def numbered(prefix: str, parts: Sequence[Mapping[str, np.ndarray]]) -> Arrays:
    return {f"{prefix}.{i}.{k}": v for i, part in enumerate(parts) for k, v in part.items()}


def sections(state: Mapping[str, np.ndarray], prefix: str, count: int) -> list[Arrays]:
    """Return the `count` parts that `numbered` was given."""
    state = section(state, prefix)
    return [section(state, str(i)) for i in range(count)]
