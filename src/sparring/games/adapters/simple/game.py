"""A `SimpleGame` as a `Game`."""

import functools
import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW, OVER, Game, Space, Table
from sparring.games.adapters.simple.base import SimpleGame
from sparring.games.adapters.simple.explorer import SimpleExplorer
from sparring.games.adapters.simple.match import Match
from sparring.games.adapters.simple.model import SimpleModel
from sparring.games.adapters.simple.rules import Rules
from sparring.games.adapters.simple.table import SimpleTable
from sparring.games.adapters.simple.trial import try_out
from sparring.support.deadline import Deadline
from sparring.support.names import Name
from sparring.support.user_calls import call

_SHORT = 16  # Steps.
# In a short game of luck a match's return is far noisier than the critic, hence a low lam. Its
# equilibrium is mixed, and many small updates with a strong magnet get nearest to it.
_CARDS = {
    "lam": 0.2,
    "rollout": 8,
    "learning_rate": 0.003,
    "self": {"entropy": 0.1, "entropy_left": 0.15, "magnet": 0.5, "magnet_rate": 0.01},
}
_BOARD = {"lam": 0.8, "rollout": 8, "hidden": (128, 128)}


class AdaptedGame(Game):
    made_from: Any = None  # The class, instance or function that was given in place of a name.

    def __init__(self, name: Name, given: Any) -> None:
        self.simple = Rules(name, given)
        self.name, self.seats = str(name), int(self.simple.seats)
        self.version = str(getattr(given, "version", Game.version))
        own = [kind for kind in type(given).__mro__ if kind not in (SimpleGame, object)]
        self.rules = inspect.cleandoc(next((kind.__doc__ for kind in own if kind.__doc__), ""))
        with Deadline(self.simple.timeout, self.name):
            self.trial = try_out(self.simple)
        # A subclass that sees the same as its parent can use its agents.
        observer = next((kind for kind in own if "observe" in vars(kind)), type(given))
        self._spaces = [
            Space(
                f"simple:{observer.__name__}/{self.version}",
                self.simple.shapes[seat] or (1,),
                (self.simple.actions,),
                action_names=self.simple.action_names,
            )
            for seat in range(self.seats)
        ]
        self.zero_sum = getattr(given, "zero_sum", self._has_one_sum())
        self.winnable = getattr(given, "winnable", self._has_winners())

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return self._spaces[seat]

    def open(self, slots: int) -> Table:
        return SimpleTable(self, slots)

    def defaults(self, algo: str) -> Mapping[str, Any]:
        own: dict[str, Any] = {"normalise": self.trial.largest > 1}
        if self.seats == 2 and not self.simple.max_steps:
            own["discount"] = 1.0  # Matches end by themselves, and only their result counts.
        short = max(match.steps for match in self.trial.matches) <= _SHORT
        if self.seats == 2 and algo in ("ppo", "vtrace"):
            own |= _CARDS if short and self.trial.has_luck else _BOARD
        return own

    def source_files(self) -> Iterable[Path]:
        own = getattr(self.simple.template, "source_files", list)
        return list(call(f"{self.name}'s source_files()", self.simple.timeout, own))

    def forward_model(self) -> SimpleModel:
        return self._model

    def explorer(self) -> SimpleExplorer:
        return SimpleExplorer(self)

    def symmetries(self, seat: int) -> Iterable[tuple[Any, Any]]:
        if "symmetries" not in self.simple.takes:
            return ()
        with self.limit("symmetries"):
            return list(Match(self.simple, 0).call("symmetries", seat) or ())

    def limit(self, method: str) -> Deadline:
        """Return the time limit on each call of one of the game's methods."""
        return Deadline(self.simple.timeout, f"{self.name}'s {method}()")

    @functools.cached_property
    def _model(self) -> SimpleModel:
        return SimpleModel(self)

    def _has_one_sum(self) -> bool | None:
        sums = [sum(match.returns) for match in self.trial.matches]
        return bool(np.allclose(sums, sums[0])) if self.seats == 2 else None

    def _has_winners(self) -> bool | None:
        """Alone, payoffs of one sign are a score, unless they are those of a win or a loss."""
        ended = [match for match in self.trial.matches if match.status == OVER]
        if self.seats == 2:
            return any(any(match.outcomes()) for match in ended) or None
        payoffs = {match.payoffs[0] for match in ended}
        return None if payoffs <= {-1, 0, 1} or min(payoffs) < 0 < max(payoffs) else False
