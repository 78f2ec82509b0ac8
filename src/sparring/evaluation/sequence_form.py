"""Best responses on a game tree, in sequence form.

A *sequence* is all that one seat has been told and has done so far. A strategy is the probability
of playing each sequence, and a mix drawn once a match is just the weighted mean of its members'.
Sequence 0 is the empty one. An information set's sequences, one per legal action, lie side by side.
"""

from collections.abc import Callable

import numpy as np

from sparring.core.game import Table
from sparring.core.tree import Histories
from sparring.evaluation.policies import Members, policy
from sparring.support.compiled import jit

MAX_NODES = 2_000_000
TableAt = Callable[[int, np.ndarray], Table]  # From a seat, and nodes at which it is to move.
Values = tuple[list[float], list[float]]


def tree_values(tree: Histories, table_at: TableAt, members: Members) -> Values:
    """Return, by seat, a best response's expected return and the player's own."""
    assert tree.knowledge is not None
    seats, widths = tree.returns.shape[1], tree.legal.sum(axis=1)
    ends = tree.count == 0
    luck = _reach(tree.parent, tree.chance)[ends]

    forms, plans = [], []
    for seat in range(seats):
        sequences, sets = _sequences(
            tree.first, tree.count, tree.obs_ids, tree.knowledge, widths, seat
        )
        forms.append((sequences[ends], sets))
        plan = np.zeros(1 + sets[:, 2].sum())
        table = table_at(seat, sets[:, 3])
        for weight, member in members:
            plan += weight * _plan(sets, policy(member, table, seat, sets[:, 3]))
        plans.append(plan)

    best, own = [], []
    for seat, (sequences, sets) in enumerate(forms):
        weights = luck * tree.returns[ends, seat]
        if seats == 2:
            weights *= plans[1 - seat][forms[1 - seat][0]]
        payoffs = np.bincount(sequences, weights, len(plans[seat]))
        own.append(float(payoffs @ plans[seat]))
        best.append(float(_best(sets, payoffs)))
    return best, own


@jit
def _reach(parent: np.ndarray, chance: np.ndarray) -> np.ndarray:
    reach = chance.copy()
    for node in range(1, len(reach)):
        reach[node] *= reach[parent[node]]
    return reach


@jit
def _sequences(
    first: np.ndarray,
    count: np.ndarray,
    obs_ids: np.ndarray,
    knowledge: np.ndarray,
    widths: np.ndarray,
    seat: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the seat's sequence at each node, and its information sets.

    A set is a row of (the sequence before it, its first sequence, how many, one of its nodes).
    Sets are told apart by the sequence before them too, so the seat never forgets.
    """
    sequences, sets = np.zeros(len(first), np.int64), np.empty((len(first), 4), np.int64)
    starts = {(0, -1, -1): 0}
    found, size = 0, 1
    for node in range(len(first)):
        obs_id, children = obs_ids[node, seat], sequences[first[node] : first[node] + count[node]]
        if obs_id < 0:
            children[:] = sequences[node]
            continue
        key, width = (sequences[node], knowledge[node, seat], obs_id), widths[obs_id]
        if key not in starts:
            starts[key] = size
            sets[found, 0], sets[found, 1] = sequences[node], size
            sets[found, 2], sets[found, 3] = width, node
            found, size = found + 1, size + width
        start, stride = starts[key], count[node] // width if seat == 0 else 1
        for branch in range(count[node]):
            children[branch] = start + branch // stride % width
    return sequences, sets[:found]


@jit
def _plan(sets: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the probability of playing each sequence, from that of each sequence's last action."""
    plan = np.ones(1 + len(shares))
    for row in range(len(sets)):
        for sequence in range(sets[row, 1], sets[row, 1] + sets[row, 2]):
            plan[sequence] = plan[sets[row, 0]] * shares[sequence - 1]
    return plan


@jit
def _best(sets: np.ndarray, payoffs: np.ndarray) -> float:
    values = payoffs.copy()
    for row in range(len(sets) - 1, -1, -1):
        best = -np.inf
        for sequence in range(sets[row, 1], sets[row, 1] + sets[row, 2]):
            best = max(best, values[sequence])
        values[sets[row, 0]] += best
    return values[0]
