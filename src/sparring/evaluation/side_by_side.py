"""Running a user's copy of an agent beside the saved agent, on the same observations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparring.core.arena import Arena
from sparring.core.game import DEFAULT_VIEW
from sparring.core.player import Choice, Player, Turn, as_actions, is_async
from sparring.evaluation.schedules import Pairing
from sparring.players.agent import AgentPlayer
from sparring.support.errors import InputError, SparringError, describe

_SLOTS = 16  # Few, so that slots are reused, which exposes a copy that never resets its memory.
_MAX_NUMBERS = 2**23  # Recording stops once the observations and masks hold this many.


@dataclass(frozen=True)
class SideBySide:
    """What the saved agent and its copy did at each decision of one seat, in order of play."""

    observations: np.ndarray  # float32 [n, size]
    legal: np.ndarray  # bool [n, choices]
    memory: np.ndarray  # float32 [n, memory_size]: the saved agent's, before the decision.
    move: np.ndarray  # int64 [n]: how many decisions the seat had made in this match.
    reused: np.ndarray  # bool [n]: whether an earlier match had been played in this slot.
    saved: np.ndarray  # float32 [n, choices]: the saved agent's probabilities.
    reported: np.ndarray  # float32 [n, choices]: the copy's, or NaN if it gives none.
    actions: np.ndarray  # int64 [n, parts]: the copy's, or -1 where it failed.


class _AgentAndCopy(Player):
    """Plays as the saved agent does. The copy follows along, with a memory of its own."""

    def __init__(self, saved: AgentPlayer, copy: Player) -> None:
        if copy.view != DEFAULT_VIEW or len(copy.members()) > 1:
            raise InputError(
                f"{copy.name} is not one player that sees what {saved.name} sees, so it cannot be "
                f"a copy of it. To compare their strength, use `sparring eval`."
            )
        self.saved, self.copy, self.name = saved, copy.members()[0][1], saved.name
        # A row of memory holds the saved agent's, the copy's, and a count of the decisions.
        self.memory_size = saved.memory_size + self.copy.memory_size + 1
        self.parts: list[tuple[np.ndarray, ...]] = []  # `SideBySide`'s columns, for each turn.
        self.numbers = 0
        self._matches = np.zeros(_SLOTS, np.int64)

    def act(self, turn: Turn) -> Choice:
        own, other, move = np.split(turn.memory, [self.saved.memory_size, -1], axis=1)
        for_saved, for_copy = (
            replace(turn, seen=turn.observations.copy(), legal=turn.legal.copy(), memory=m.copy())
            for m in (own, other)
        )
        for_copy.failures = {}
        reported, copied = self._ask_copy(for_copy)
        saved, choice = self.saved.probabilities(for_saved), self.saved.act(for_saved)
        self._matches[turn.slots] += move[:, 0] == 0
        before = (turn.observations, turn.legal, own, move[:, 0].astype(np.int64))
        self.parts.append((*before, self._matches[turn.slots] > 1, saved, reported, copied.actions))
        self.numbers += turn.observations.size + turn.legal.size
        own = own if choice.memory is None else choice.memory
        other = other if copied.memory is None or not other.size else copied.memory
        return Choice(choice.actions, np.hstack([own, other, move + 1]))

    def finish(self, notes: dict[str, Any], outcome: int | None) -> dict[str, Any]:
        self.copy.finish(notes, outcome)
        return {}

    def _ask_copy(self, turn: Turn) -> tuple[np.ndarray, Choice]:
        reported = np.full(turn.legal.shape, np.nan, np.float32)
        try:
            if (probabilities := self.copy.probabilities(turn)) is not None:
                values = np.asarray(probabilities, np.float32)
                if values.size != reported.size or not np.isfinite(values).all():
                    raise ValueError(
                        f"its probabilities must be {turn.space.choices} finite numbers for each "
                        f"observation, but begin {values.ravel()[:6].tolist()} and have the shape "
                        f"{values.shape}"
                    )
                reported[...] = values.reshape(reported.shape)
            answer: Any = self.copy.act(turn)
            if is_async(answer):
                answer = [future.result() for future in answer]
            choice = answer if isinstance(answer, Choice) else Choice(answer)
            actions = as_actions(choice.actions, len(turn), turn.space).copy()
        except SparringError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.copy.name} failed on the saved agent's observations: {describe(error)}"
            ) from error
        actions[list(turn.failures)] = -1
        return reported, replace(choice, actions=actions)


def play_side_by_side(pairing: Pairing, copy: Player, matches: int, seed: int) -> SideBySide | None:
    """Play a pairing's agent in one seat with `copy` beside it. None if it made no decision."""
    saved = pairing.sides[0]
    assert isinstance(saved, AgentPlayer)
    both = _AgentAndCopy(saved, copy)
    pairing = replace(pairing, sides=(both, *pairing.sides[1:]))
    schedule = pairing.schedule(np.arange(matches), seed)
    slots = min(pairing.game.slots, _SLOTS, -(-matches // 2))
    with Arena(pairing.game, schedule, seed=seed, slots=slots) as arena:
        while (arena.step() is not None or arena.busy) and both.numbers < _MAX_NUMBERS:
            pass
    if not both.parts:
        return None
    return SideBySide(*map(np.concatenate, zip(*both.parts, strict=True)))
