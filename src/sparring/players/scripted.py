"""The random player, and the restriction of any player to some of its actions."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from sparring.core.game import Game, Space
from sparring.core.player import Choice, Player, Turn, as_choice, is_async
from sparring.networks import sampling
from sparring.support.errors import InputError, unknown
from sparring.support.names import Name


class RandomPlayer(Player):
    name = "random"

    def act(self, turn: Turn) -> np.ndarray:
        return _draw_uniformly(turn)[0]

    def probabilities(self, turn: Turn) -> np.ndarray:
        return sampling.uniform_policy(turn.legal, turn.space.actions)


def _draw_uniformly(turn: Turn) -> tuple[np.ndarray, np.ndarray]:
    """Return uniformly drawn legal actions, and their log-probabilities."""
    sizes = turn.space.actions
    return sampling.sample(sampling.uniform_policy(turn.legal, sizes), np.array(sizes), turn.keys)


def make_random(name: Name, game: Game) -> Player:
    name.allow("actions")
    if name.variant:
        raise InputError("random has no variants. To restrict it, write random,actions=0+1+2.")
    return RandomPlayer()


def read_actions(text: str) -> tuple[str, ...]:
    """Return the numbers or names in `0+1+2`."""
    words = tuple(word.strip() for word in text.split("+"))
    if not all(words):
        raise InputError(f"actions is {text!r}; write numbers or names joined by +, as in 0+1+2.")
    return words


def allowed_mask(actions: Sequence[str | int], space: Space) -> np.ndarray:
    """Return a bool [choices] mask of the actions given by number or name."""
    if len(space.actions) > 1:
        raise InputError(
            f"actions= cannot restrict {space}, whose actions have several parts. Leave it out."
        )
    names = [name.lower() for name in space.action_names]
    mask = np.zeros(space.choices, np.bool_)
    for word in map(str, actions):
        if word.lower() in names:  # Names come first, since an action's name may be a number.
            mask[names.index(word.lower())] = True
        elif word.isdecimal() and int(word) < space.choices:
            mask[int(word)] = True
        elif word.lstrip("-").isdecimal():
            raise InputError(
                f"There is no action {word} in {space}; choose from 0 to {space.choices - 1}."
            )
        else:
            raise unknown("action", word, names or map(str, range(space.choices)))
    return mask


class Restricted(Player):
    """A player for whom only some actions are legal.

    Where a scripted player chooses another one anyway, an allowed one is drawn in its place.
    """

    def __init__(self, player: Player, actions: tuple[str, ...]) -> None:
        self.player, self.actions = player, actions
        self.name = f"{player.name},actions={'+'.join(actions)}"
        self.view, self.memory_size = player.view, player.memory_size
        self.copyable = player.copyable
        self._masks: dict[Space, np.ndarray] = {}

    def check(self, game: Game, seat: int) -> None:
        self.player.check(game, seat)
        allowed_mask(self.actions, game.space(seat, self.view))

    def members(self) -> Sequence[tuple[float, Player]]:
        members = self.player.members()
        if members[0][1] is self.player:
            return [(1.0, self)]
        return [(weight, Restricted(member, self.actions)) for weight, member in members]

    def act(self, turn: Turn) -> Choice | list[Future[Any]]:
        legal, turn.legal = turn.legal, turn.legal & self._mask(turn.space)
        answer: Any = self.player.act(turn)
        if is_async(answer):
            return answer
        choice = as_choice(answer, len(turn), turn.space)
        chosen = choice.actions == np.arange(turn.space.choices)
        outside = (chosen & legal & ~turn.legal).any(axis=1, keepdims=True)
        if outside.any():
            drawn = _draw_uniformly(turn)
            choice = replace(choice, actions=np.where(outside, drawn[0], choice.actions))
            if choice.log_probs is not None:
                choice.log_probs = np.where(outside, drawn[1], choice.log_probs)
        return choice

    def restrict_legal(self, space: Space, legal: np.ndarray) -> np.ndarray:
        return self.player.restrict_legal(space, legal & self._mask(space))

    def probabilities(self, turn: Turn) -> np.ndarray | None:
        legal = turn.legal & self._mask(turn.space)
        probabilities = self.player.probabilities(replace(turn, legal=legal))
        if probabilities is None:
            return None
        outside = (probabilities * ~legal).sum(axis=1, keepdims=True)
        return probabilities * legal + outside * sampling.uniform_policy(legal, turn.space.actions)

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        return self.player.finish(notes, outcome)

    def _mask(self, space: Space) -> np.ndarray:
        if space not in self._masks:
            self._masks[space] = allowed_mask(self.actions, space)
        return self._masks[space]
