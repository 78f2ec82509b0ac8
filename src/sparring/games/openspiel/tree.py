"""Listing every history of a small game, to play it fast and for exact best responses."""

import contextlib
import itertools
import random
from collections.abc import Sequence

import numpy as np

from sparring.core.tree import Tree
from sparring.games.openspiel.engine import CHANCE, NO_MOVE, SIMULTANEOUS, TERMINAL, Engine, State

_PROBES = 32
_MAX_BYTES = 2**28  # Of the distinct observations and masks.
_trees: dict[str, Tree] = {}


def state_at(engine: Engine, tree: Tree, node: int) -> State:
    """Return OpenSpiel's state at a node."""
    path = []
    while node:
        path.append(node - tree.first[tree.parent[node]])
        node = tree.parent[node]
    state = engine.begin()
    for branch in reversed(path):
        state = _child(state, _branches(state, engine.seats)[branch])
    return state


def enumerate_tree(engine: Engine, limit: int) -> Tree | None:
    """Return the game's tree, or None if it has more than `limit` nodes."""
    tree = _trees.get(engine.text)
    if tree is None and not engine.samples_chance:
        # A game that breaks OpenSpiel's contract is played state by state, where that is reported.
        with contextlib.suppress(RuntimeError, IndexError):
            tree = None if _looks_larger(engine, 3 * limit) else _walk(engine, limit)
        if tree is not None:
            if len(_trees) >= 4:
                del _trees[next(iter(_trees))]
            _trees[engine.text] = tree
    return tree if tree is not None and len(tree) <= limit else None


def _looks_larger(engine: Engine, limit: int) -> bool:
    """Estimate the tree's size from random paths (Knuth, 1975), to skip a hopeless traversal."""
    generator, total = random.Random(0), 0
    for _ in range(_PROBES):
        state, width = engine.begin(), 1
        while not state.is_terminal():
            branches = _branches(state, engine.seats)
            width *= len(branches)
            total += width
            if total > limit * _PROBES:
                return True
            state = _child(state, generator.choice(branches))
    return False


def _choices(state: State, seats: int) -> list[list[int]]:
    return [sorted(state.legal_actions(seat)) for seat in range(seats)]


def _branches(state: State, seats: int) -> Sequence[int | tuple[int, ...]]:
    if state.is_chance_node():
        return [outcome for outcome, _ in state.chance_outcomes()]
    if state.is_simultaneous_node():
        return list(itertools.product(*(own or [NO_MOVE] for own in _choices(state, seats))))
    return sorted(state.legal_actions())


def _child(state: State, branch: int | tuple[int, ...]) -> State:
    if isinstance(branch, int):
        return state.child(branch)
    child = state.clone()
    child.apply_actions(list(branch))
    return child


def _walk(engine: Engine, limit: int) -> Tree | None:
    seats = engine.seats
    has_strings = engine.hidden and engine.type.provides_information_state_string
    first, count = np.zeros(limit, np.int64), np.zeros(limit, np.int64)
    chance, returns = np.ones(limit), np.zeros((limit, seats))
    obs_ids = np.full((limit, seats), -1)
    # With nothing hidden, a seat can tell each node from every other.
    knowledge = np.arange(limit).repeat(seats).reshape(limit, seats)
    seen: dict[tuple[int, bytes, tuple[int, ...]], int] = {}
    examples: list[tuple[State, int, list[int]]] = []
    known: dict[str, int] = {}
    most_sights = _MAX_BYTES // (8 * engine.size + 9 * engine.actions)

    size, stack = 1, [(0, engine.begin())]
    while stack:
        node, state = stack.pop()
        mover = state.current_player()
        returns[node] = state.returns()
        if mover == TERMINAL:
            continue
        branches = _branches(state, seats)
        if size + len(branches) > limit or len(seen) > most_sights:
            return None
        first[node], count[node] = size, len(branches)
        if mover == CHANCE:
            chance[size : size + len(branches)] = [p for _, p in state.chance_outcomes()]
        else:
            movers = enumerate(_choices(state, seats)) if mover == SIMULTANEOUS else None
            for seat, legal in movers or [(mover, branches)]:
                if not legal:
                    continue
                key = (seat, engine.tensor_bytes(state, seat), tuple(legal))
                obs_ids[node, seat] = obs_id = seen.setdefault(key, len(seen))  # type: ignore[arg-type]
                if obs_id == len(examples):
                    examples.append((state, seat, legal))  # type: ignore[arg-type]
                if has_strings:
                    info_state = state.information_state_string(seat)
                    knowledge[node, seat] = known.setdefault(info_state, len(known))
        stack += [(size + i, _child(state, branch)) for i, branch in enumerate(branches)]
        size += len(branches)

    observations = np.zeros((len(examples), engine.size), np.float32)
    masks = np.zeros((len(examples), engine.actions), np.bool_)
    for obs_id, (state, seat, actions) in enumerate(examples):
        observations[obs_id], masks[obs_id, actions] = engine.observe([state], seat), True
    inner = count[:size].nonzero()[0]
    inner = inner[np.argsort(first[inner])]
    return Tree(
        first=first[:size].copy(),
        count=count[:size].copy(),
        parent=np.concatenate([[0], inner.repeat(count[inner])]),
        chance=chance[:size].copy(),
        returns=returns[:size].copy(),
        outcomes=engine.outcomes(returns[:size]),
        obs_ids=obs_ids[:size].copy(),
        observations=observations,
        legal=masks,
        knowledge=knowledge[:size].copy() if has_strings or not engine.hidden else None,
    )
