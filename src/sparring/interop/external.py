"""Matches in which the caller's own training loop plays a seat, one action at a time.

The arena treats that loop as a player that answers asynchronously. So an exported environment
plays the same matches as an evaluation with the same seed.
"""

import contextlib
import logging
import secrets
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from sparring.core.arena import Arena
from sparring.core.game import DEFAULT_VIEW, OVER, RUNNING, Space
from sparring.core.player import Player, Turn, as_actions
from sparring.evaluation.schedules import Pairing
from sparring.games.adapters.spaces import shown
from sparring.support.errors import Failure, InputError
from sparring.support.names import whole_number

MAX_FAILURES = 100  # In a row. Beyond that a learner would be training on nothing.
NO_MATCH = "No match is under way. Call reset() to begin one."
# Games state no bounds, and the libraries' checks warn of infinite ones.
_LARGEST = float(np.finfo(np.float32).max)

log = logging.getLogger(__name__)


class ExternalPlayer(Player):
    """Answers each decision with a future, which the caller's `step` completes."""

    name = "the outside player"

    def __init__(self) -> None:
        self.asked: dict[int, tuple[Turn, Future[np.ndarray]]] = {}

    def act(self, turn: Turn) -> list[Future[Any]]:
        turn.observations  # noqa: B018  It is lazy, and must be read before the other seat moves.
        self.asked[turn.seat] = (turn, Future())
        return [self.asked[turn.seat][1]]


class Outcome(int):
    """+1, 0 or -1. Vector environments put plain ints in an array that has no room for None."""


@dataclass(frozen=True)
class EpisodeEnd:
    terminated: bool  # Otherwise it was truncated, by a time limit or an error.
    outcomes: list[int | None]
    stats: dict[str, float]
    error: str | None

    def info(self, seat: int) -> dict[str, Any]:
        details = {"error": self.error} if self.error else {"stats": dict(self.stats)}
        return {"outcome": self.outcomes[seat], **details}


class Matches:
    """One match after another, of a pairing whose first side is an `ExternalPlayer`."""

    def __init__(self, pairing: Pairing) -> None:
        assert isinstance(pairing.sides[0], ExternalPlayer)
        self.pairing, self.game, self.asked = pairing, pairing.game, pairing.sides[0].asked
        self.spaces = [self.game.space(seat) for seat in range(self.game.seats)]
        self.number = -1
        self.seats: list[int] = []  # Those that are played by the caller in this match.
        self.ending: EpisodeEnd | None = None
        self._arena: Arena | None = None
        self._failures = 0

    @property
    def arena(self) -> Arena:
        if self._arena is None:
            raise ResetNeeded(NO_MATCH)
        return self._arena

    def begin(self, seed: int | None) -> None:
        """Begin match 0 of `seed`, or with no seed the next match."""
        if self._arena and self._arena.busy:
            self._arena.table.fail(0, "it was abandoned")
            self._arena.step(block=False)
        if seed is not None or self._arena is None:
            seed = secrets.randbits(62) if seed is None else whole_number("seed", seed, 0)
            if self._arena is None or seed != self._arena.seed:
                self.close()
                nothing = self.pairing.schedule(np.zeros(0, np.int64), seed)
                self._arena = Arena(self.game, nothing, seed=seed, slots=1)
            self.number = -1
        self.number += 1
        schedule = self.pairing.schedule(np.array([self.number]), self.arena.seed)
        self.arena.schedule = schedule
        seated = (schedule.players[index] for index in schedule.matches.lineups[0])
        self.seats = [seat for seat, side in enumerate(seated) if isinstance(side, ExternalPlayer)]
        self.asked.clear()
        self.ending = None
        self._rewarded = np.zeros(self.game.seats)
        self._seen = [np.zeros(space.size, np.float32) for space in self.spaces]
        self.run()

    def read(self, seat: int, action: Any) -> np.ndarray:
        """Return an action as int64 [1, parts], or refuse one that is not in the seat's space."""
        space = self.spaces[seat]
        try:
            values = np.asarray(action)
            # Stable-Baselines3 gives its binary actions as floats.
            if values.dtype.kind == "f" and (values == np.round(values).clip(-1, 2**31)).all():
                values = values.astype(np.int64)
            actions = as_actions(values, 1, space)
            if (actions >= 0).all() and (actions < space.actions).all():
                return actions
        except (TypeError, ValueError):
            pass
        raise InputError(
            f"{repr(action)[:80]} is not an action of seat {seat} in {self.game.name}. "
            f"Choose one from {action_space(space)}."
        )

    def why_illegal(self, seat: int, actions: np.ndarray) -> str | None:
        """Return why the mask forbids an action, or None if it does not."""
        legal, starts = self.legal(seat), np.cumsum((0, *self.spaces[seat].actions[:-1]))
        if legal[starts + actions[0]].all():
            return None
        return (
            f"The action {actions.squeeze().tolist()} is illegal for seat {seat} of "
            f"{self.game.name} here. Choose among those that `action_mask` allows."
        )

    def answer(self, seat: int, actions: np.ndarray) -> None:
        self.asked.pop(seat)[1].set_result(actions)

    def run(self) -> None:
        """Play until an external seat must act, or the match has ended."""
        arena, table = self.arena, self.arena.table
        while True:
            # The arena may wait for a slow opponent, but never for the loop that is calling it.
            wait = table.status[0] == RUNNING and not table.waiting[0, self.seats].any()
            results = arena.step(block=bool(wait))
            if results is not None or self.asked:
                break
        for seat, (turn, _) in self.asked.items():
            self._seen[seat] = turn.observations[0]
        if results is None:
            return
        self.asked.clear()
        error, outcomes = results.errors[0], results.outcomes[0].tolist()
        stats = dict(zip(self.game.stats, results.stats[0].tolist(), strict=True))
        outcomes = [None if error else Outcome(outcome) for outcome in outcomes]
        self.ending = EpisodeEnd(bool(results.status[0] == OVER), outcomes, stats, error)
        self._failures = self._failures + 1 if error else 0
        if error:
            where = f"Match {self.number} of seed {arena.seed} ended in an error: {error}"
            if self._failures >= MAX_FAILURES:
                raise Failure(f"{where}. So did the {self._failures - 1} before it.")
            log.warning("%s", where)

    def observation(self, seat: int) -> np.ndarray:
        """Return what the seat sees now, or what it saw last if the game cannot say."""
        if seat not in self.asked and self._arena and not (self.ending and self.ending.error):
            # Tables need not be able to show a match that is over.
            with contextlib.suppress(*([Exception] if self.ending else [])):
                slots = np.zeros(1, np.int64)
                self._seen[seat] = self._arena.table.observe(seat, DEFAULT_VIEW, slots)[0]
        return shown(self.spaces[seat], self._seen[seat].copy())

    def legal(self, seat: int) -> np.ndarray:
        """Return the flat mask. Nothing is legal for a seat that is not to act."""
        if seat in self.asked:
            return self.asked[seat][0].legal[0].copy()
        return np.zeros(self.spaces[seat].choices, np.bool_)

    def reward(self, seat: int) -> float:
        """Return all that the seat has earned since this was last asked."""
        total = self.arena.table.returns[0, seat]
        if not np.isfinite(total):  # The arena ends such a match as an error.
            return 0.0
        earned, self._rewarded[seat] = total - self._rewarded[seat], total
        return float(earned)

    def worst_reward(self, seat: int) -> float | None:
        """Return the game's worst return, less what the seat has gained, or None if unknown."""
        worst = self.game.worst_return(seat)
        return None if worst is None else worst - max(float(self._rewarded[seat]), 0.0)

    def text(self, seat: int) -> str:
        try:
            return self.arena.table.text(seat, 0)
        except InputError:  # The game has no text view.
            return str(self.observation(seat))

    def close(self) -> None:
        arena, self._arena = self._arena, None
        if arena:
            arena.close()


def observation_space(space: Space) -> spaces.Box:
    return spaces.Box(-_LARGEST, _LARGEST, space.shape, np.float32)


def action_space(space: Space) -> spaces.Discrete | spaces.MultiDiscrete:
    if len(space.actions) == 1:
        return spaces.Discrete(space.actions[0])
    return spaces.MultiDiscrete(np.array(space.actions))


def as_mask(legal: np.ndarray, space: Space) -> Any:
    """Return a flat mask in the form that the action space's `sample` takes."""
    mask = legal.astype(np.int8)
    if len(space.actions) == 1:
        return mask
    return tuple(np.split(mask, np.cumsum(space.actions[:-1])))


def check_render_mode(mode: str | None) -> str | None:
    if mode not in (None, "ansi"):
        raise InputError(f"render_mode is {mode!r}; choose 'ansi' or None.")
    return mode
