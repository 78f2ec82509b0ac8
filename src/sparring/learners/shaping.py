"""Shaped rewards: `reward(previous, current)` over a game's facts.

The function returns a number, or a dictionary of named components that are summed. Source code
runs in the sandbox; a function that the user gives as an object is simply called.
"""

import difflib
import keyword
import logging
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from sparring.core.trajectory import DETAILS, LARGEST_REWARD, LAST_ACTIONS, Columns, Trajectory
from sparring.learners import reward_runtime as runtime
from sparring.learners.reward_inputs import Facts, Reward, trees_of
from sparring.learners.reward_source import (
    NUMPY,
    is_made_of_the_others,
    names_used,
    parse,
    runnable,
)
from sparring.learners.sandbox import CodeError, Sandbox
from sparring.support.errors import InputError, describe

MAX_COMPONENTS = 32
_CHUNK = 4096  # Transitions in one call, which is what the time limit applies to.
_DETAILED_CHUNK = 512  # The same where each snapshot holds many objects.
_TOTAL = re.compile(
    r"(?i)(total|sum|overall|combined|final|net|shaped)([ _]?reward)?|reward(_total)?"
)
_NO_ATTRIBUTE = re.compile(r"'(\w+)' object has no attribute '(\w+)'")
log = logging.getLogger(__name__)


class RewardError(InputError):
    """A reward function that cannot be used. `reason` is the part that its author needs."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"The reward {name} cannot be used: {reason}. Correct it and run again.")
        self.name, self.reason = name, reason

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.name, self.reason)


def transitions(trajectory: Trajectory) -> tuple[Columns, Columns]:
    """Return the columns that a reward reads, from before and after each step."""
    names = [name for name in ("facts", LAST_ACTIONS, DETAILS) if name in trajectory.steps]
    previous = {name: trajectory.steps[name] for name in names}
    return previous, {name: trajectory.following(name) for name in names}


class Shaper:
    """A reward function, ready to be called on batches.

    The function must depend on its arguments alone. It is called once for each distinct
    transition of a batch, in no order, and only the facts that it reads count as distinct.
    With `strict`, asking for anything that a snapshot lacks is an error, even with a default.
    """

    def __init__(self, reward: Reward, facts: Facts, name: str, strict: bool = False) -> None:
        self.name, self._facts, self._strict = name, facts, strict
        for fact in facts.numbers:
            if not fact.isidentifier() or keyword.iskeyword(fact):
                raise InputError(f"The game's fact {fact!r} is not a Python name; rename it.")
        self._reward, self._read = reward, facts.read_by(reward)
        self._columns = [list(facts.numbers).index(fact) for fact in self._read.numbers]
        self._totals: dict[str, bool] = {}  # Whether each component so named is the whole reward.
        self._told: set[str] = set()
        sandbox: Any = _InProcess if callable(reward) else Sandbox
        self._sandbox = sandbox()
        try:
            fields = "\n".join(f"    {fact}: float" for fact in self._read.described)
            self._sandbox.run(runtime.SNAPSHOT.format(fields=fields or "    pass") + runtime.BATCH)
            if callable(reward):
                self._sandbox.load(reward)
            else:
                if {"np", NUMPY} & names_used(tree := parse(reward)):
                    self._sandbox.run(runtime.NUMPY)
                self._sandbox.load(*runnable(tree))
        except CodeError as error:
            self.close()
            raise self._error(str(error)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._sandbox.close()

    def shape(self, previous: Columns, current: Columns) -> tuple[np.ndarray, dict[str, float]]:
        """Return float64 [N] rewards for N `transitions`, and each component's mean per step."""
        if not (count := len(previous["facts"])):
            return np.zeros(0), {}
        states, state_of = self._states(previous, current)
        size = len(states["facts"])
        pairs, pair_of, counts = np.unique(
            state_of[:count] * size + state_of[count:], return_inverse=True, return_counts=True
        )
        rewards, means = np.empty(len(pairs)), dict[str, float]()
        chunk = _DETAILED_CHUNK if self._read.details else _CHUNK
        for start in range(0, len(pairs), chunk):
            rows = slice(start, start + chunk)
            rewards[rows], sums = self._rewards(states, *divmod(pairs[rows], size), counts[rows])
            for component, total in sums.items():
                means[component] = means.get(component, 0.0) + total / count
        rewards = rewards[pair_of]
        if len(wild := np.flatnonzero(~(np.abs(rewards) <= LARGEST_REWARD))):
            before, after = previous["facts"][wild[0]], current["facts"][wild[0]]
            where = ", ".join(
                f"{fact} {before[column]:g} -> {after[column]:g}"
                for fact, column in zip(self._read.numbers, self._columns, strict=True)
            )
            value = "NaN" if np.isnan(rewards[wild[0]]) else f"{rewards[wild[0]]:g}"
            raise RewardError(
                self.name,
                f"it returned {value}, not a number within {LARGEST_REWARD:g}"
                + f", for {where}" * bool(where),
            )
        if len(means) > MAX_COMPONENTS:
            raise RewardError(self.name, f"it has over {MAX_COMPONENTS} components")
        if not all(map(math.isfinite, means.values())):
            raise RewardError(self.name, "one of its components is NaN or infinite")
        return rewards, means or {"total": float(rewards.mean())}

    def _states(self, previous: Columns, current: Columns) -> tuple[Columns, np.ndarray]:
        """Return the distinct states, and which of them each previous and each current one is."""
        names = self._read.columns + [DETAILS] * bool(self._read.details)
        both = {name: np.concatenate([previous[name], current[name]]) for name in names}
        both["facts"] = both["facts"][:, self._columns]
        keys = [
            np.unique(column, return_inverse=True)[1] if name == DETAILS else column
            for name, column in both.items()
        ]
        # The first column keeps the rows from being empty.
        rows = np.column_stack([np.zeros(len(keys[0])), *keys]).astype(np.float64, order="C")
        whole = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
        _, first, inverse = np.unique(whole, return_index=True, return_inverse=True)
        return {name: column[first] for name, column in both.items()}, inverse

    def _rewards(
        self, states: Columns, before: np.ndarray, after: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, dict[str, float]]:
        """Call the reward. A component that is the total of the others is counted once."""
        needed, places = np.unique(np.concatenate([before, after]), return_inverse=True)
        rows = {name: column[needed].tolist() for name, column in states.items()}
        actions = rows.get(LAST_ACTIONS, [])
        inputs = {
            "_rows": rows["facts"],
            "_actions": [None if x[0] < 0 else tuple(x) if x[1:] else x[0] for x in actions],
            "_details": [text.decode() for text in rows.get(DETAILS, [])],
            "_names": list(self._read.details),
            "_before": places[: len(before)].tolist(),
            "_after": places[len(before) :].tolist(),
            "_counts": counts.tolist(),
        }
        whole = next((name for name, is_whole in self._totals.items() if is_whole), None)
        rewards, sums, summed = self._call(inputs, whole)
        for name in sums if summed and whole is None and rewards.any() else ():
            if _TOTAL.fullmatch(name) and name not in self._totals and len(sums) > 1:
                alone = self._call(inputs, name)[0]
                self._totals[name] = np.allclose(2 * alone, rewards, atol=1e-12) or any(
                    is_made_of_the_others(tree, name) for tree in trees_of(self._reward)
                )
                if self._totals[name]:
                    return alone, sums
        return rewards, sums

    def _call(
        self, inputs: dict[str, Any], whole: str | None
    ) -> tuple[np.ndarray, dict[str, float], bool]:
        """Return the rewards, the components' sums, and whether the rewards were dictionaries."""
        states = "_states(_rows, _actions, _details, _names)"
        code = f"_shape({states}, _before, _after, _counts, _whole)"
        try:
            totals, sums, summed, missed = self._sandbox.run(code, **inputs, _whole=whole)
            # The code shares its namespace with `_shape`, so the answer is not trusted either.
            rewards = np.array(totals, np.float64).reshape(len(inputs["_before"]))
            sums = {str(name): float(total) for name, total in sums.items()}
            missed = [str(reason)[:300] for reason in missed[:20]]
        except CodeError as error:
            raise self._error(str(error)) from None
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise RewardError(self.name, "it did not return one number for each step") from None
        for reason in missed:
            self._object_to(reason)
        return rewards, sums, bool(summed)

    def _object_to(self, reason: str) -> None:
        """Refuse code that caught its own misspelling, which leaves a component always zero."""
        found = _NO_ATTRIBUTE.search(reason)
        if not found or found[1] not in ("Snapshot", "_Record", "_NumPy") or reason in self._told:
            return
        near = difflib.get_close_matches(found[2], self._facts.described, cutoff=0.75)
        if self._strict or near or found[1] != "Snapshot":
            raise self._error(f"it hides the error that {reason}")
        self._told.add(reason)  # A reward for several games may ask each for another's facts.
        log.warning(f"The reward {self.name} asks for {found[2]}, which this game does not have.")

    def _error(self, reason: str) -> RewardError:
        """Return the error, with what the code could have asked for instead."""
        found, facts = _NO_ATTRIBUTE.search(reason), self._facts.described
        kind, name = found.groups() if found else ("", "")
        if kind == "Snapshot" and name in facts:
            reason += f". It is recorded only for code that spells it out, as in current.{name}"
        elif kind == "Snapshot":
            near = difflib.get_close_matches(name, facts, n=1)
            reason += "".join(f" (did you mean {fact}?)" for fact in near)
            reason += f". The facts are {', '.join(facts)}{self._facts.elsewhere}"
        elif kind == "_NumPy":
            reason = reason.replace("'_NumPy' object", "np") + f". {runtime.NUMPY_HAS}"
        return RewardError(self.name, reason.replace("'_Record' object", "that part of a snapshot"))


class _InProcess:
    """Runs this module's own code around the user's function, as a `Sandbox` does around source."""

    def __init__(self) -> None:
        self._names: dict[str, Any] = {"__name__": __name__}

    def load(self, reward: Callable[..., Any]) -> None:
        self.run(runtime.NOTE_MISSES)
        self._names["reward"] = reward

    def run(self, code: str, **inputs: Any) -> Any:
        try:
            return eval(code, self._names, inputs) if inputs else exec(code, self._names)
        except Exception as error:
            raise CodeError(describe(error)) from error

    def close(self) -> None:
        """There is nothing to release."""


def screen(
    source: str, facts: Facts, name: str, batches: Sequence[tuple[Columns, Columns]]
) -> None:
    """Try a reward on recorded `transitions`, and raise a `RewardError` if it is of no use."""
    with Shaper(source, facts, name, strict=True) as shaper:
        rewards, again = (
            np.concatenate([shaper.shape(*batch)[0] for batch in batches]) for _ in range(2)
        )
    if not rewards.any():
        raise RewardError(name, f"it is zero on all of {len(rewards):,} recorded transitions")
    if not np.array_equal(rewards, again):
        raise RewardError(name, "it keeps state between calls, but may use only its arguments")
