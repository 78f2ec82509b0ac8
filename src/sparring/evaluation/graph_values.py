"""Best responses on a graph of positions.

Where observations tell the position and the player is no mix, the past does not matter, and
backward induction visits each position once. Otherwise the graph is unrolled into its histories.
"""

import numpy as np

from sparring.core.abilities import NotExact
from sparring.core.game import Game, Table
from sparring.core.graph import ROOT, Explorer, Graph, explore
from sparring.core.tree import Histories
from sparring.evaluation.policies import Members, policy
from sparring.evaluation.sequence_form import MAX_NODES, Values, tree_values
from sparring.support.compiled import jit


def graph_values(game: Game, explorer: Explorer, members: Members) -> Values:
    """Return, by seat, a best response's expected return and the player's own."""

    def table_at(seat: int, nodes: np.ndarray) -> Table:
        return explorer.table_at(seat, [graph.positions[node] for node in nodes.tolist()])

    graph = explore(game, explorer)
    order = _topological(graph.first, graph.count, graph.targets)
    if len(order) < len(graph.first):
        raise NotExact(f"a position of {game.name} can recur, so its histories have no end")
    if not graph.is_observed or len(members) > 1:
        tree, nodes = _unrolled(graph, game.name)
        return tree_values(tree, lambda seat, own: table_at(seat, nodes[own]), members)

    # By node and seat: how many actions it has, and where their probabilities begin in `shares`.
    # A seat that is not to move has a single one, whose probability is shares[0].
    widths, starts = np.ones((len(order), 2), np.int64), np.zeros((len(order), 2), np.int64)
    shares = np.ones(1)
    for seat in range(game.seats):
        nodes = np.flatnonzero(graph.obs_ids[:, seat] >= 0)
        widths[nodes, seat] = own = graph.legal.sum(axis=1)[graph.obs_ids[nodes, seat]]
        starts[nodes, seat] = len(shares) + own.cumsum() - own
        shares = np.append(shares, policy(members[0][1], table_at(seat, nodes), seat, nodes))
    edges = (graph.first, graph.count, graph.targets, graph.chance, graph.rewards)
    best, played = _induction(order, *edges, widths, starts, shares)
    return best[ROOT].tolist(), played[ROOT].tolist()


def _unrolled(graph: Graph, name: str) -> tuple[Histories, np.ndarray]:
    """Return every history, and the graph's node for each."""
    nodes, parents, chance = [np.array([ROOT])], [np.zeros(1, np.int64)], [np.ones(1)]
    returns, size = [np.zeros((1, graph.rewards.shape[1]))], 1
    while (counts := graph.count[nodes[-1]]).any():
        if size + counts.sum() > MAX_NODES:
            raise NotExact(f"{name} has too many histories to list (over {MAX_NODES:,})")
        rows = np.arange(len(counts)).repeat(counts)
        edges = (graph.first[nodes[-1]] - counts.cumsum() + counts)[rows] + np.arange(len(rows))
        nodes.append(graph.targets[edges])
        parents.append(size - len(counts) + rows)
        chance.append(graph.chance[edges])
        returns.append(returns[-1][rows] + graph.rewards[edges])
        size += len(rows)
    joined = np.concatenate(nodes)
    count, obs_ids = graph.count[joined], graph.obs_ids[joined]
    tree = Histories(
        first=1 + count.cumsum() - count,
        count=count,
        parent=np.concatenate(parents),
        chance=np.concatenate(chance),
        returns=np.concatenate(returns),
        obs_ids=obs_ids,
        legal=graph.legal,
        knowledge=np.zeros_like(obs_ids),  # A seat knows only what it has observed and done.
    )
    return tree, joined


@jit
def _topological(first: np.ndarray, count: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the nodes with each before those that it leads to. Those on a cycle are left out."""
    arrivals, order, size = np.zeros(len(first), np.int64), np.zeros(len(first), np.int64), 1
    for target in targets:
        arrivals[target] += 1
    for done in range(len(first)):
        if done == size:
            break
        for edge in range(first[order[done]], first[order[done]] + count[order[done]]):
            arrivals[targets[edge]] -= 1
            if not arrivals[targets[edge]]:
                order[size] = targets[edge]
                size += 1
    return order[:size]


@jit
def _induction(
    order: np.ndarray,
    first: np.ndarray,
    count: np.ndarray,
    targets: np.ndarray,
    chance: np.ndarray,
    rewards: np.ndarray,
    widths: np.ndarray,
    starts: np.ndarray,
    shares: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return what a best response and the player expect from each node on, [nodes, seats]."""
    best = np.zeros((len(order), rewards.shape[1]))
    played = np.zeros_like(best)
    for node in order[::-1]:
        for seat in range(rewards.shape[1]):
            values = np.zeros(widths[node, seat])
            for branch in range(count[node]):
                actions = (branch // widths[node, 1] % widths[node, 0], branch % widths[node, 1])
                edge, own = first[node] + branch, shares[starts[node, seat] + actions[seat]]
                weight = chance[edge] * shares[starts[node, 1 - seat] + actions[1 - seat]]
                reward, target = rewards[edge, seat], targets[edge]
                values[actions[seat]] += weight * (reward + best[target, seat])
                played[node, seat] += own * weight * (reward + played[target, seat])
            best[node, seat] = values.max()
    return best, played
