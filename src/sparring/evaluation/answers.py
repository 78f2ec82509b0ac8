"""Asking a copy of an agent about the very decisions that the saved agent faces."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from sparring.core.arena import Arena
from sparring.core.game import DEFAULT_VIEW
from sparring.core.player import Choice, Player, Turn, as_actions, is_slow
from sparring.evaluation.schedules import Pairing
from sparring.players.agent import AgentPlayer
from sparring.support.errors import InputError, SparringError, describe

_SLOTS = 16  # Few, so that slots are used again and memory that is never reset shows.
_MAX_NUMBERS = 2**23  # Of observations and masks kept for one seat.


@dataclass(frozen=True)
class Answers:
    """Decisions in one seat, a row each, in the order of play."""

    observations: np.ndarray  # float32 [n, size]
    legal: np.ndarray  # bool [n, choices]
    memory: np.ndarray  # float32 [n, memory_size]: the saved agent's, before the decision.
    depth: np.ndarray  # int64 [n]: how many decisions the seat had made in this match.
    reused: np.ndarray  # bool [n]: whether an earlier match had been played in this slot.
    saved: np.ndarray  # float32 [n, choices]: the saved agent's probabilities.
    given: np.ndarray  # float32 [n, choices]: the copy's, or NaN if it gives none.
    actions: np.ndarray  # int64 [n, parts]: the copy's, or -1 where it failed.


class Shadow(Player):
    """Plays as the saved agent does. The copy follows along, with a memory of its own."""

    def __init__(self, saved: AgentPlayer, copy: Player) -> None:
        if copy.view != DEFAULT_VIEW or len(copy.members()) > 1:
            raise InputError(
                f"{copy.name} is not one player that sees what {saved.name} sees, so it cannot be "
                f"a copy of it. To compare their strength, use `sparring eval`."
            )
        self.saved, self.copy, self.name = saved, copy.members()[0][1], saved.name
        self.memory_size = saved.memory_size + self.copy.memory_size + 1  # The last counts moves.
        self.parts: list[Answers] = []
        self.numbers = 0
        self._matches = np.zeros(_SLOTS, np.int64)

    def act(self, turn: Turn) -> Choice:
        own, other, depth = np.split(turn.memory, [self.saved.memory_size, -1], axis=1)
        for_saved, for_copy = (
            replace(turn, seen=turn.observations.copy(), legal=turn.legal.copy(), memory=m.copy())
            for m in (own, other)
        )
        for_copy.failures = {}
        given, copied = self._ask_copy(for_copy)
        saved, choice = self.saved.probabilities(for_saved), self.saved.act(for_saved)
        self._matches[turn.slots] += depth[:, 0] == 0
        position = (depth[:, 0].astype(np.int64), self._matches[turn.slots] > 1)
        self.parts.append(
            Answers(turn.observations, turn.legal, own, *position, saved, given, copied.actions)
        )
        self.numbers += turn.observations.size + turn.legal.size
        own = own if choice.memory is None else choice.memory
        other = other if copied.memory is None or not other.size else copied.memory
        return Choice(choice.actions, np.hstack([own, other, depth + 1]))

    def finish(self, notes: dict[str, Any], outcome: int | None) -> dict[str, Any]:
        self.copy.finish(notes, outcome)
        return {}

    def _ask_copy(self, turn: Turn) -> tuple[np.ndarray, Choice]:
        given = np.full(turn.legal.shape, np.nan, np.float32)
        try:
            if (probabilities := self.copy.probabilities(turn)) is not None:
                stated = np.asarray(probabilities, np.float32)
                if stated.size != given.size or not np.isfinite(stated).all():
                    raise ValueError(
                        f"its probabilities must be {turn.space.choices} finite numbers for each "
                        f"observation, but begin {stated.ravel()[:6].tolist()} and have the shape "
                        f"{stated.shape}"
                    )
                given[...] = stated.reshape(given.shape)
            answer: Any = self.copy.act(turn)
            if is_slow(answer):
                answer = [future.result() for future in answer]
            choice = answer if isinstance(answer, Choice) else Choice(answer)
            actions = as_actions(choice.actions, len(turn), turn.space).copy()
        except SparringError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.copy.name} cannot answer the saved agent's decisions: {describe(error)}"
            ) from error
        actions[list(turn.failures)] = -1
        return given, replace(choice, actions=actions)


def ask_both(pairing: Pairing, copy: Player, matches: int, seed: int) -> Answers | None:
    """Play a pairing whose first side is an agent in one seat. None if it was never asked."""
    saved = pairing.sides[0]
    assert isinstance(saved, AgentPlayer)
    shadow = Shadow(saved, copy)
    shadowed = replace(pairing, sides=(shadow, *pairing.sides[1:]))
    fixtures, slots = shadowed.fixtures(np.arange(matches), seed), min(pairing.game.slots, _SLOTS)
    with Arena(pairing.game, fixtures, seed=seed, slots=min(slots, -(-matches // 2))) as arena:
        while (arena.step() is not None or arena.busy) and shadow.numbers < _MAX_NUMBERS:
            pass
    if not shadow.parts:
        return None
    columns = ([getattr(part, column.name) for part in shadow.parts] for column in fields(Answers))
    return Answers(*map(np.concatenate, columns))
