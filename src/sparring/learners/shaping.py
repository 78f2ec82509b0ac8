"""Shaped rewards: `reward(previous, current)` over a game's facts.

The function returns a number, or a dictionary of named components that are summed. Source code
runs in the sandbox; a function that the user gives as an object is simply called.
"""

import ast
import keyword
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from sparring.learners.sandbox import CodeError, Sandbox, parse
from sparring.support.errors import InputError, describe

LARGEST = 1e9  # Its square still fits a float32.
MAX_COMPONENTS = 32
_CHUNK = 4096  # Transitions in one call, which is what the time limit applies to.

_SNAPSHOT = """\
import math
from dataclasses import dataclass as _dataclass

@_dataclass(frozen=True)
class Snapshot:
{fields}
    def __getitem__(self, name):
        return getattr(self, name)
    def get(self, name, default=None):
        return getattr(self, name, default)
"""
_BATCH = """\
def _number(value):
    value = value.item() if hasattr(value, "item") else value
    if not isinstance(value, (int, float)):
        raise TypeError("a reward is a number or a dict of numbers, not " + repr(value)[:60])
    return float(value)

def _shape(values, width, before, after, counts):
    states = [Snapshot(*values[i : i + width]) for i in range(0, len(values), width)]
    totals, sums = [], {}
    for i, j, count in zip(before, after, counts):
        total, parts = reward(states[i], states[j]), None
        if isinstance(total, dict):
            total, parts = None, total
        elif isinstance(total, tuple) and len(total) == 2 and isinstance(total[1], dict):
            total, parts = total
        added = 0.0
        if parts is not None:
            for name, value in parts.items():
                if type(value) is not float:
                    value = _number(value)
                added += value
                sums[name] = sums.get(name, 0.0) + value * count
        totals.append(added if total is None and parts is not None else _number(total))
    return totals, {str(name)[:40]: value for name, value in sums.items()}
"""


class RewardError(InputError):
    """A reward function that cannot be used. `reason` is the part that its author needs."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"The reward {name} cannot be used: {reason}. Correct it and run again.")
        self.name, self.reason = name, reason

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.name, self.reason)


class Shaper:
    """A reward function, ready to be called on batches.

    The function must depend on its arguments alone. It is called once for each distinct
    transition of a batch, in no order, and only the facts that it reads count as distinct.
    """

    def __init__(
        self, reward: str | Callable[..., Any], facts: Mapping[str, str], name: str
    ) -> None:
        self.name, self._facts = name, list(facts)
        if not facts:
            raise InputError("This game has no named facts for a reward to read; choose another.")
        for fact in facts:
            if not fact.isidentifier() or keyword.iskeyword(fact):
                raise InputError(f"The game's fact {fact!r} is not a Python name; rename it.")
        try:
            self._read = (
                self._facts if callable(reward) else _facts_read(parse(reward), self._facts)
            )
        except CodeError as error:
            raise RewardError(name, str(error)) from None
        self._columns = [self._facts.index(fact) for fact in self._read]
        sandbox: Any = _InProcess if callable(reward) else Sandbox
        self._sandbox = sandbox()
        try:
            fields = "\n".join(f"    {fact}: float" for fact in self._read)
            self._sandbox.run(_SNAPSHOT.format(fields=fields) + _BATCH)
            self._sandbox.load(reward)
        except CodeError as error:
            self.close()
            raise RewardError(name, str(error)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._sandbox.close()

    def shape(
        self, previous: np.ndarray, current: np.ndarray
    ) -> tuple[np.ndarray, dict[str, float]]:
        """Return float64 [N] rewards for [N, F] facts, and each component's mean per step."""
        if not (count := len(previous)):
            return np.zeros(0), {}
        states, state_of = _distinct(np.concatenate([previous, current])[:, self._columns])
        pairs, pair_of, counts = np.unique(
            state_of[:count] * len(states) + state_of[count:],
            return_inverse=True,
            return_counts=True,
        )
        rewards, means = np.empty(len(pairs)), dict[str, float]()
        for start in range(0, len(pairs), _CHUNK):
            rows = slice(start, start + _CHUNK)
            rewards[rows], sums = self._call(
                states, *divmod(pairs[rows], len(states)), counts[rows]
            )
            for component, total in sums.items():
                means[component] = means.get(component, 0.0) + total / count
        rewards = rewards[pair_of]
        if len(wild := np.flatnonzero(~(np.abs(rewards) <= LARGEST))):
            where = ", ".join(
                f"{fact} {previous[wild[0], column]:g} -> {current[wild[0], column]:g}"
                for fact, column in zip(self._read, self._columns, strict=True)
            )
            value = "NaN" if np.isnan(rewards[wild[0]]) else f"{rewards[wild[0]]:g}"
            raise RewardError(
                self.name, f"it returned {value}, not a number within {LARGEST:g}, for {where}"
            )
        if len(means) > MAX_COMPONENTS:
            raise RewardError(self.name, f"it has over {MAX_COMPONENTS} components")
        if not all(map(math.isfinite, means.values())):
            raise RewardError(self.name, "one of its components is NaN or infinite")
        return rewards, means or {"total": float(rewards.mean())}

    def _call(
        self, states: np.ndarray, before: np.ndarray, after: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, dict[str, float]]:
        needed, places = np.unique(np.concatenate([before, after]), return_inverse=True)
        try:
            totals, sums = self._sandbox.run(
                "_shape(_values, _width, _before, _after, _counts)",
                _values=states[needed].ravel().tolist(),
                _width=states.shape[1],
                _before=places[: len(before)].tolist(),
                _after=places[len(before) :].tolist(),
                _counts=counts.tolist(),
            )
            # The code shares its namespace with `_shape`, so the answer is not trusted either.
            rewards = np.array(totals, np.float64).reshape(len(before))
            return rewards, {str(name): float(total) for name, total in sums.items()}
        except CodeError as error:
            reason = str(error)
            if "'Snapshot' object has no attribute" in reason:
                reason += f". The facts are {', '.join(self._facts)}"
            raise RewardError(self.name, reason) from None
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise RewardError(self.name, "it did not return one number for each step") from None


class _InProcess:
    """Runs this module's own code around the user's function, as a `Sandbox` does around source."""

    def __init__(self) -> None:
        self._names: dict[str, Any] = {"__name__": __name__}

    def load(self, reward: Callable[..., Any]) -> None:
        self._names["reward"] = reward

    def run(self, code: str, **inputs: Any) -> Any:
        try:
            return eval(code, self._names, inputs) if inputs else exec(code, self._names)
        except Exception as error:
            raise CodeError(describe(error)) from error

    def close(self) -> None:
        """There is nothing to release."""


def screen(
    source: str, facts: Mapping[str, str], name: str, previous: np.ndarray, current: np.ndarray
) -> dict[str, float]:
    """Try a reward on recorded transitions. Return its components, or raise a `RewardError`."""
    with Shaper(source, facts, name) as shaper:
        rewards, components = shaper.shape(previous, current)
        again, _ = shaper.shape(previous, current)
    if not rewards.any():
        raise RewardError(name, f"it is zero on all of {len(rewards):,} recorded transitions")
    if not np.array_equal(rewards, again):
        raise RewardError(name, "it keeps state between calls, but may use only its arguments")
    return components


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows, and which of them each row is."""
    rows = np.ascontiguousarray(rows, np.float64)
    whole = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
    _, first, inverse = np.unique(whole, return_index=True, return_inverse=True)
    return rows[first], inverse


def _facts_read(tree: ast.Module, facts: Sequence[str]) -> list[str]:
    """Return the facts that `reward` can read: all of them, unless it names each one outright."""
    found = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == "reward"]
    if not found:
        raise CodeError("it does not define the function reward(previous, current)")
    nodes = list(ast.walk(tree))
    arguments = found[-1].args
    snapshots = {argument.arg for argument in (*arguments.posonlyargs, *arguments.args)[:2]}
    rebound = any(isinstance(node, ast.Name) and node.id == "reward" for node in _outside(tree))
    if len(snapshots) < 2 or found[-1].decorator_list or rebound:
        return list(facts)
    named: dict[ast.AST, object] = {}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            named[node.value] = node.attr
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            named[node.value] = node.slice.value
    uses = [n for n in ast.walk(found[-1]) if isinstance(n, ast.Name) and n.id in snapshots]
    read = [named.get(use) for use in uses]
    if not all(fact in facts for fact in read):
        return list(facts)
    return [fact for fact in facts if fact in read] or list(facts[:1])


def _outside(tree: ast.Module) -> list[ast.AST]:
    """Return the nodes outside functions."""
    statements = (node for node in tree.body if not isinstance(node, ast.FunctionDef))
    return [node for statement in statements for node in ast.walk(statement)]
