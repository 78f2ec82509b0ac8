"""Every history of a small game, as arrays."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Histories:
    """Node 0 is the root. A node's children lie side by side, after it.

    A decision's children are in the order of the legal actions, with seat 1's changing fastest
    where both seats move.
    """

    first: np.ndarray  # int64 [nodes]: the first child.
    count: np.ndarray  # int64 [nodes]: how many children; 0 where the match is over.
    parent: np.ndarray  # int64 [nodes]
    chance: np.ndarray  # float64 [nodes]: the probability of this child of chance, or else 1.
    returns: np.ndarray  # float64 [nodes, seats]: the rewards so far.
    obs_ids: np.ndarray  # int64 [nodes, seats]: a row of `legal`; -1 if not to move.
    legal: np.ndarray  # bool [distinct observations, actions]
    # int64 [nodes, seats]: the information set of a seat that is to move.
    # None if the game has hidden information but gives no information states.
    knowledge: np.ndarray | None

    def __len__(self) -> int:
        return len(self.first)


@dataclass(frozen=True)
class Tree(Histories):
    """Histories with all that a table needs to play on them."""

    outcomes: np.ndarray  # int8 [nodes, seats], where the match is over.
    observations: np.ndarray  # float32 [distinct observations, size]
