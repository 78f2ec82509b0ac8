"""The nodes and edges of a batch of search trees, and the compiled steps of a simulation.

Values are whole returns: what a seat has earned on the way to a node, and what is still to come.
A node is solved once the rules alone fix its value, and no simulation enters it after that.
"""

from typing import Any

import numpy as np

from sparring.core.game import OVER, RUNNING
from sparring.core.seeds import uniform
from sparring.support.compiled import jit

NODE = np.dtype(
    [
        ("first", np.int32),  # Its edges are one for each legal action, side by side.
        ("count", np.int32),
        ("parent", np.int32),
        ("edge", np.int32),  # The parent's that leads here.
        ("visits", np.int32),
        ("seat", np.int8),
        ("solved", np.bool_),
        ("outcomes", np.int8, 2),  # For each seat, if it is solved and has two seats.
        ("estimates", np.float32, 2),  # The network's values.
        ("values", np.float32, 2),
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("child", np.int32),
        ("visits", np.int32),
        ("logit", np.float32),
        ("prior", np.float32),
        ("values", np.float32, 2),  # The child's, copied so that choosing reads only edges.
        ("solved", np.bool_),
        ("outcome", np.int8),  # For the seat that chooses.
    ],
    align=True,
)
CANDIDATES = 16  # At the root, before the first halving.
# A value counts as a logit times VALUE_WEIGHT * (BASE_VISITS + the most visits of any sibling).
VALUE_WEIGHT, BASE_VISITS = 0.3, 50
# Logits are divided by this. Else self-play would sharpen them until no value could overrule them.
PRIOR_TEMPERATURE = 1.5
_NEVER = np.float32(-1e30)


@jit
def expand(
    nodes: np.ndarray,
    edges: np.ndarray,
    used: int,
    leaves: np.ndarray,
    seat: int,
    legal: np.ndarray,
    outputs: np.ndarray,
    earned: np.ndarray,
    scale: float,
    total: float,
) -> int:
    """Give leaves their edges and values, and return how many edges are now in use.

    The other seat's value is what the mover's leaves of `total`, the sum of both returns.
    """
    choices = legal.shape[1]
    for row, leaf in enumerate(leaves):
        node, top, mass = nodes[leaf], _NEVER, np.float32(0)
        node.first, node.seat = used, seat
        for action in range(choices):
            if legal[row, action]:
                edges[used].action = action
                edges[used].logit = outputs[row, action] / np.float32(PRIOR_TEMPERATURE)
                top = max(top, edges[used].logit)
                used += 1
        node.count = used - node.first
        for i in range(node.first, used):
            edges[i].prior = np.exp(max(edges[i].logit - top, np.float32(-30)))
            mass += edges[i].prior
        for i in range(node.first, used):
            edges[i].prior /= mass
        value = earned[row] + outputs[row, choices] / scale
        node.values[seat] = node.estimates[seat] = value
        node.values[1 - seat] = node.estimates[1 - seat] = total - value
    return used


@jit
def settle(
    nodes: np.ndarray,
    leaves: np.ndarray,
    status: np.ndarray,
    returns: np.ndarray,
    outcomes: np.ndarray,
) -> None:
    """Solve the leaves at which the match has ended. A win alone at a table may not be its best."""
    seats = returns.shape[1]
    for row, leaf in enumerate(leaves):
        if status[row] != RUNNING:
            nodes[leaf].solved = True
            for seat in range(seats):
                nodes[leaf].values[seat] = returns[row, seat]
                nodes[leaf].outcomes[seat] = outcomes[row, seat] * (
                    seats > 1 and status[row] == OVER
                )


@jit
def _score(
    node: Any, edges: np.ndarray, scale: float, scores: np.ndarray, values: np.ndarray
) -> None:
    """Fill in each edge's logit under the improved policy, and its value.

    An edge without a visit gets a mix of the network's value and its visited siblings'.
    """
    f, seat, most = np.float32, node.seat, 0
    mass, weighted = f(1e-20), f(0)
    for i in range(node.first, node.first + node.count):
        edge = edges[i]
        if edge.visits and not edge.solved:
            mass += edge.prior
            weighted += edge.prior * edge.values[seat]
        most = max(most, edge.visits)
    visits = f(node.visits if mass > f(1e-19) else 0)
    unknown = (node.estimates[seat] + visits * weighted / mass) / (f(1) + visits)
    weight = f(scale * VALUE_WEIGHT * (BASE_VISITS + most))
    for j in range(node.count):
        edge = edges[node.first + j]
        values[j] = edge.values[seat] if edge.visits else unknown
        scores[j] = edge.logit + weight * (values[j] - unknown)


@jit
def _softmax(scores: np.ndarray, count: int) -> None:
    top, mass = _NEVER, np.float32(0)
    for j in range(count):
        top = max(top, scores[j])
    for j in range(count):
        scores[j] = np.exp(scores[j] - top) if scores[j] - top > np.float32(-30) else np.float32(0)
        mass += scores[j]
    for j in range(count):
        scores[j] /= mass


@jit
def _halve(
    node: Any, edges: np.ndarray, scores: np.ndarray, noise: np.ndarray, progress: float
) -> int:
    """Return the least visited of the root's best edges, whose number halves in even stages."""
    open_ = 0
    for j in range(node.count):
        scores[j] += noise[edges[node.first + j].action]
        open_ += scores[j] > _NEVER / 2
    most = min(CANDIDATES, node.count)
    stage = int(progress * np.ceil(np.log2(most)))
    chosen = -1
    for _ in range(min(open_, max(2, -(-most >> stage)))):
        best = 0
        for j in range(node.count):
            best = j if scores[j] > scores[best] else best
        scores[best] = _NEVER
        if chosen < 0 or edges[node.first + best].visits < edges[node.first + chosen].visits:
            chosen = best
    return max(chosen, 0)


@jit
def select(
    nodes: np.ndarray,
    edges: np.ndarray,
    used: int,
    noise: np.ndarray,
    scales: np.ndarray,
    progress: float,
) -> np.ndarray:
    """Add a leaf to each unsolved tree, from node `used` on. The roots are the first nodes.

    Returns a row for each: its parent, the parent's seat and the action that leads to it.
    """
    trees, choices = noise.shape
    scores, values = np.empty(choices, np.float32), np.empty(choices, np.float32)
    steps, count = np.empty((trees, 3), np.int64), 0
    for root in range(trees):
        at = root
        while not nodes[root].solved:
            node = nodes[at]
            _score(node, edges, scales[node.seat], scores, values)
            for j in range(node.count):
                scores[j] = _NEVER if edges[node.first + j].solved else scores[j]
            if at == root:
                chosen = _halve(node, edges, scores, noise[root], progress)
            else:  # The edge whose share of the visits lags the improved policy most.
                _softmax(scores, node.count)
                chosen, lag = 0, _NEVER
                for j in range(node.count):
                    edge = edges[node.first + j]
                    own = scores[j] - np.float32(edge.visits) / np.float32(1 + node.visits)
                    if own > lag and not edge.solved:
                        chosen, lag = j, own
            edge = edges[node.first + chosen]
            if not edge.visits:
                edge.child = used + count
                nodes[edge.child].parent, nodes[edge.child].edge = at, node.first + chosen
                steps[count, 0], steps[count, 1], steps[count, 2] = at, node.seat, edge.action
                count += 1
                break
            at = edge.child
    return steps[:count]


@jit
def _revalue(node: Any, nodes: np.ndarray, edges: np.ndarray) -> None:
    """Take the better of the best solved edge and the mean of the others, by visits."""
    seat, best, open_, visits = node.seat, -1, 0, 0
    first, second = node.estimates[0], node.estimates[1]
    for i in range(node.first, node.first + node.count):
        edge = edges[i]
        if not edge.solved:
            open_, visits = open_ + 1, visits + edge.visits
            first += np.float32(edge.visits) * edge.values[0]
            second += np.float32(edge.visits) * edge.values[1]
        elif best < 0 or _beats(edge, edges[best], seat):
            best = i
    node.visits = visits
    node.values[0], node.values[1] = first / (1 + visits), second / (1 + visits)
    if best >= 0:
        node.solved = not open_ or edges[best].outcome > 0
        if node.solved or edges[best].values[seat] > node.values[seat]:
            for each in range(2):
                node.values[each] = edges[best].values[each]
                node.outcomes[each] = nodes[edges[best].child].outcomes[each]


@jit
def _beats(edge: Any, other: Any, seat: int) -> bool:
    """Compare solved edges. Of equal losses, the one that took longest to prove is best."""
    if edge.outcome != other.outcome:
        return edge.outcome > other.outcome
    if edge.values[seat] != other.values[seat]:
        return edge.values[seat] > other.values[seat]
    return edge.visits > other.visits


@jit
def back_up(nodes: np.ndarray, edges: np.ndarray, trees: int, first: int, stop: int) -> None:
    """Carry the values of the new leaves up to their roots."""
    for at in range(first, stop):
        while at >= trees:
            node = nodes[at]
            edge, parent = edges[node.edge], nodes[node.parent]
            edge.visits += 1
            edge.values[0], edge.values[1] = node.values[0], node.values[1]
            if node.solved:
                edge.solved, edge.outcome = True, node.outcomes[parent.seat]
            _revalue(parent, nodes, edges)
            at = node.parent


@jit
def conclude(
    nodes: np.ndarray, edges: np.ndarray, noise: np.ndarray, scale: float
) -> tuple[np.ndarray, ...]:
    """Return each root's action, improved policy and value, and the moves not proven worse."""
    trees, choices = noise.shape
    actions, policies = np.zeros(trees, np.int64), np.zeros((trees, choices), np.float32)
    expected, viable = np.zeros(trees), np.zeros((trees, choices), np.bool_)
    scores, values = np.empty(choices, np.float32), np.empty(choices, np.float32)
    for root in range(trees):
        node, best, chosen, top = nodes[root], -1, 0, _NEVER
        own = edges[node.first : node.first + node.count]
        _score(node, edges, scale, scores, values)
        for j in range(node.count):
            if own[j].solved and (best < 0 or _beats(own[j], own[best], node.seat)):
                best = j
        for j in range(node.count):
            # No prior can save a move that is proven to lose, or to be worse than another.
            worse = own[j].solved and (
                own[j].outcome < own[best].outcome or values[j] < values[best]
            )
            if worse or (not own[j].solved if node.solved else own[j].outcome < 0):
                scores[j] = _NEVER
            viable[root, own[j].action] = scores[j] > _NEVER
            tried = np.float32(0 if own[j].visits else -1e6)
            score = scores[j] + noise[root, own[j].action] + tried
            if score > top:
                chosen, top = j, score
        if node.solved and own[best].outcome < 0:
            chosen = best
        actions[root] = own[chosen].action
        _softmax(scores, node.count)
        for j in range(node.count):
            policies[root, own[j].action] = scores[j]
            expected[root] += scores[j] * values[j]
    return actions, policies, expected, viable


@jit
def gumbel(keys: np.ndarray, choices: int) -> np.ndarray:
    noise = np.empty((len(keys), choices), np.float32)
    for row, key in enumerate(keys):
        for action in range(choices):  # The first draws of a key are left for the player's own use.
            noise[row, action] = -np.log(-np.log(uniform(key, 2 + action) + 1e-300))
    return noise
