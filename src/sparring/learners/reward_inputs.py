"""What a reward may read of a game, and which of that a given reward does read."""

import ast
import contextlib
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

from sparring.core.abilities import Detailed, DetailedElsewhere, ability
from sparring.core.game import Game, Space
from sparring.core.trajectory import LAST_ACTIONS
from sparring.learners.reward_source import facts_named, names_looked_up, parse, syntax_tree
from sparring.learners.sandbox import CodeError
from sparring.support.user_code import is_own

ACTION = "action"
Reward = str | Callable[..., Any]  # Source code, or the user's function.
_MOST_LISTED = 40  # Names of actions.


@dataclass(frozen=True)
class Facts:
    """Names with their descriptions. Only `numbers` are free; the rest is recorded on demand."""

    numbers: Mapping[str, str]
    action: str = ""  # Empty where it is not given.
    details: Mapping[str, str] = field(default_factory=dict)
    elsewhere: str = field(default="", compare=False)  # Where the game has more.

    @classmethod
    def of(cls, game: Game, seat: int = 0) -> Self:
        detailed, other = ability(game, Detailed), ability(game, DetailedElsewhere)
        return cls(
            dict(game.facts),
            "" if ACTION in game.facts else _about_actions(game.space(seat)),
            dict(detailed.details) if detailed else {},
            f". {other.details_elsewhere}" if other else "",
        )

    @property
    def described(self) -> dict[str, str]:
        return {**self.numbers, **({ACTION: self.action} if self.action else {}), **self.details}

    @property
    def columns(self) -> list[str]:
        """What a recorder must keep for these, besides the details."""
        return ["facts", *[LAST_ACTIONS] * bool(self.action)]

    def read_by(self, reward: Reward) -> Self:
        """Return the part that a reward can read. Code that does not parse reads the numbers."""
        known, trees = self.described, trees_of(reward)
        named = facts_named(trees[0], known) if trees and isinstance(reward, str) else None
        if named is None:
            named = set(self.numbers).union(*(names_looked_up(tree, known) for tree in trees))
        numbers, details = (
            {name: about for name, about in part.items() if name in named}
            for part in (self.numbers, self.details)
        )
        return type(self)(numbers, self.action if ACTION in named else "", details)


def trees_of(reward: Reward) -> list[ast.Module]:
    """Return the syntax of source code, or of a function and the user's code that it reaches."""
    if isinstance(reward, str):
        with contextlib.suppress(CodeError):
            return [parse(reward)]
        return []
    return [_tree(function) for function in _reached(reward)]


def _about_actions(space: Space) -> str:
    about = "The action that led to this snapshot, or None before the first: "
    if len(space.actions) > 1:
        sizes = ", ".join(map(str, space.actions))
        return f"{about}a tuple of choices from 0, among {sizes} in turn."
    if not 0 < len(space.action_names) <= _MOST_LISTED:
        return f"{about}0 to {space.actions[0] - 1}."
    return f"{about}{', '.join(f'{i} {name}' for i, name in enumerate(space.action_names))}."


def _tree(function: FunctionType) -> ast.Module:
    try:
        return syntax_tree(textwrap.dedent(inspect.getsource(function)))
    except (OSError, CodeError):  # As at a prompt: any of its words may be a fact's name.
        words = _words(function.__code__)
        return syntax_tree("\n".join(f"_[{word!r}]" for word in words))


def _words(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _words(constant)
        elif isinstance(constant, str):
            yield constant


def _reached(reward: Callable[..., Any]) -> list[FunctionType]:
    functions, pending, seen = [], [reward, type(reward)], set()
    for thing in pending:  # The list grows meanwhile.
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, FunctionType):
            if thing is not reward and not is_own(thing.__code__.co_filename):
                continue
            functions.append(thing)
            words = list(_words(thing.__code__))
            near = [thing.__globals__.get(word) for word in words]
            near += inspect.getclosurevars(thing).nonlocals.values()
            modules = [vars(each) for each in near if isinstance(each, ModuleType)]
            near += [module.get(word) for module in modules for word in words]
            pending += [each if callable(each) else type(each) for each in near]
        elif isinstance(thing, type):
            members = (member for kind in thing.__mro__ for member in vars(kind).values())
            pending += [x for x in members if isinstance(x, FunctionType | staticmethod)]
        elif isinstance(thing, functools.partial):
            pending.append(thing.func)
        elif inner := getattr(thing, "__func__", getattr(thing, "__wrapped__", None)):
            pending += [inner, type(getattr(thing, "__self__", None))]
    return functions
