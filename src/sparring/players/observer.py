"""A player with an observer: a second network that sees its matches but never acts.

In imitation, a recurrent student needs its own hidden state for the teacher's matches, and a
recurrent teacher needs one for the student's.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sparring.core.game import Space
from sparring.core.player import Player, Turn, as_choice, is_async
from sparring.players.agent import Agent
from sparring.support.errors import InputError


class WithObserver(Player):
    """Acts as `player`. Its memory holds the student's hidden state, then the teacher's."""

    def __init__(self, player: Player, observer: Agent, *, is_student: bool) -> None:
        self.player, self.observer, self.is_student = player, observer, is_student
        self.name, self.view = player.name, player.view
        self.width = max(network.memory_size for network in observer.networks.values())
        self.memory_size = player.memory_size + self.width
        cut = player.memory_size if is_student else self.width
        student, teacher = slice(0, cut), slice(cut, None)
        self._own: slice = student if is_student else teacher
        self._other: slice = teacher if is_student else student

    def act(self, turn: Turn) -> Any:
        own = replace(turn, memory=turn.memory[:, self._own], seen=turn.observations)
        answer = self.player.act(own)
        # A teacher's narrower mask is not recorded: the student must learn to avoid those actions.
        if self.is_student:
            turn.legal = own.legal
        if is_async(answer):
            if self.width:
                raise InputError(f"{self.name} cannot teach a network with memory; choose mlp.")
            return answer
        choice = as_choice(answer, len(turn), turn.space)
        memory = turn.memory.copy()
        if choice.memory is not None:
            memory[:, self._own] = choice.memory
        if self.width:
            network = self.observer.networks[turn.space]
            memory[:, self._other] = network.infer(turn.observations, memory[:, self._other])[1]
        return replace(choice, memory=memory)

    def restrict_legal(self, space: Space, legal: np.ndarray) -> np.ndarray:
        return self.player.restrict_legal(space, legal) if self.is_student else legal

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        return self.player.finish(notes, outcome)
