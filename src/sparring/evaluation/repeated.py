"""Best responses in a repeated matrix game, by backward induction.

A *situation* is what the player sees: 0 before the first round, then 1 + the last joint action.
A mix is drawn once a match, so its best response also keeps a belief about which member it faces.
"""

from collections.abc import Sequence

import numpy as np

from sparring.core.abilities import NotExact, RepeatedMatrix
from sparring.core.player import Player
from sparring.evaluation.policies import Members, policy

MAX_WORK = 2 * 10**10  # Multiplications, which take some seconds.
MAX_BRANCHES = 3_000_000  # Of a best response to a mix, times the mix's members.


def matrix_values(
    game: RepeatedMatrix, members: Members, seats: Sequence[int]
) -> tuple[dict[int, float], dict[int, float]]:
    """Return the expected return of a best response to the player in each of `seats`.

    It is keyed by the responder's seat, and comes with the player's own against itself, if it
    takes both.
    """
    joint = game.payoffs[..., 0].size
    if game.rounds * (joint * len(members)) ** 2 > MAX_WORK:
        raise NotExact("the game has too many actions and rounds for this player")
    weights = np.array([weight for weight, _ in members])
    shares = {seat: np.array([_ask(game, m, seat) for _, m in members]) for seat in seats}
    respond = _best if len(members) == 1 else _best_against_mix
    best = {1 - seat: respond(game, 1 - seat, weights, shares[seat]) for seat in seats}
    own = _own(game, weights, shares[0], shares[1]) if len(seats) == 2 else []
    return best, dict(enumerate(own))


def _ask(game: RepeatedMatrix, player: Player, seat: int) -> np.ndarray:
    """Return the player's [situation, action] probabilities."""
    table = game.situations()
    count = len(table.status)
    return policy(player, table, seat, np.arange(count)).reshape(count, -1)


def _from_seat(game: RepeatedMatrix, seat: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the seat's payoffs and the situations that follow, both [own, other's action]."""
    payoffs = game.payoffs[..., seat]
    following = 1 + np.arange(payoffs.size).reshape(payoffs.shape)
    return (payoffs.T, following.T) if seat else (payoffs, following)


def _best(game: RepeatedMatrix, seat: int, weights: np.ndarray, shares: np.ndarray) -> float:
    payoffs, following = _from_seat(game, seat)
    values = np.zeros(1 + payoffs.size)
    for _ in range(game.rounds):
        values = (shares[0] @ (payoffs + values[following]).T).max(axis=1)
    return float(values[0])


def _best_against_mix(
    game: RepeatedMatrix, seat: int, weights: np.ndarray, shares: np.ndarray
) -> float:
    """List each round's (situation, belief) pairs, merging those that are alike; then go back."""
    payoffs, following = _from_seat(game, seat)
    # Situations in which every member acts alike are one. [kind, other's action, member].
    kinds, kind_of = np.unique(shares.transpose(1, 2, 0), axis=0, return_inverse=True)
    kind_of = kind_of.ravel()
    kind, beliefs, rounds, branches = kind_of[:1], weights[None], [], 0
    for _ in range(game.rounds):
        branches += max(beliefs.size * payoffs.size, 100)
        if branches > MAX_BRANCHES:
            raise NotExact("a best response to this mix has too many histories to tell apart")
        joint = kinds[kind] * beliefs[:, None]  # [pair, other's action, member]
        chances = joint.sum(axis=2)
        after = joint / np.where(chances > 0, chances, 1)[..., None]
        shape = (len(kind), *payoffs.shape)
        pairs = np.empty((*shape, 1 + len(weights)))
        pairs[..., 0], pairs[..., 1:] = kind_of[following], after[:, None]
        pairs = pairs.reshape(-1, 1 + len(weights))
        _, kept, children = np.unique(
            pairs.round(11), axis=0, return_index=True, return_inverse=True
        )
        rounds.append((chances, children.reshape(shape)))
        kind, beliefs = pairs[kept, 0].astype(np.int64), pairs[kept, 1:]
    values = np.zeros(len(kind))
    for chances, children in reversed(rounds):
        values = ((payoffs + values[children]) * chances[:, None]).sum(axis=2).max(axis=1)
    return float(values[0])


def _own(
    game: RepeatedMatrix, weights: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> list[float]:
    """Return each seat's expected return when each draws a member of its own."""
    totals = np.zeros(2)
    for weight, row in zip(weights, rows, strict=True):
        reach = np.zeros(columns.shape[:2])  # [the column seat's member, situation]
        reach[:, 0] = weight * weights
        for _ in range(game.rounds):
            joint = row.T @ (reach[..., None] * columns)
            totals += np.tensordot(joint.sum(axis=0), game.payoffs)
            reach[:, 0], reach[:, 1:] = 0, joint.reshape(len(joint), -1)
    return totals.tolist()
