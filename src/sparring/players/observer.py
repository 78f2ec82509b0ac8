"""A player with a second network that watches its matches only to update its own memory.

A recurrent student that learns from a teacher's matches needs its own memory of them, and so
does a recurrent teacher that judges a student's.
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
    """Plays as `lead`. Its memory is the lead's and the shadow's, with the student's first."""

    def __init__(self, lead: Player, shadow: Agent, *, is_student: bool) -> None:
        self.lead, self.shadow, self.is_student = lead, shadow, is_student
        self.name, self.view = lead.name, lead.view
        self.width = max(network.memory_size for network in shadow.networks.values())
        self.memory_size = lead.memory_size + self.width
        cut = lead.memory_size if is_student else self.width
        halves = (slice(0, cut), slice(cut, None))
        self._lead: slice = halves[not is_student]
        self._shadow: slice = halves[is_student]

    def act(self, turn: Turn) -> Any:
        own = replace(turn, memory=turn.memory[:, self._lead], seen=turn.observations)
        answer = self.lead.act(own)
        # A student must learn to avoid what its teacher is not allowed, so it sees the full mask.
        if self.is_student:
            turn.legal = own.legal
        if is_async(answer):
            if self.width:
                raise InputError(f"{self.name} cannot teach a network with memory; choose mlp.")
            return answer
        choice = as_choice(answer, len(turn), turn.space)
        memory = turn.memory.copy()
        if choice.memory is not None:
            memory[:, self._lead] = choice.memory
        if self.width:
            network = self.shadow.networks[turn.space]
            memory[:, self._shadow] = network.infer(turn.observations, memory[:, self._shadow])[1]
        return replace(choice, memory=memory)

    def restrict_legal(self, space: Space, legal: np.ndarray) -> np.ndarray:
        return self.lead.restrict_legal(space, legal) if self.is_student else legal

    def finish(self, notes: dict[str, Any], outcome: int | None) -> Mapping[str, Any]:
        return self.lead.finish(notes, outcome)
