"""OpenSpiel's own bots: Monte Carlo tree search, and the RoShamBo competitions' entrants."""

import ctypes
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player, RowPlayer, Turn
from sparring.games.openspiel.engine import Engine
from sparring.games.openspiel.table import OpenSpielTable
from sparring.support.errors import InputError, require, unknown
from sparring.support.names import Name

_MCTS = "OpenSpiel's Monte Carlo tree search with random rollouts; simulations= (default 1000)"
_ROSHAMBO = "an entrant of the RoShamBo programming competitions"
_REPEATED_RPS = "repeated_game(stage_game=matrix_rps(),num_repetitions={})"


def offered(engine: Engine) -> dict[str, str]:
    if _throws(engine):
        return dict.fromkeys(engine.pyspiel.roshambo_bot_names(), _ROSHAMBO)
    return {"mcts": _MCTS} if _can_search(engine) else {}


def make(name: Name, game: Game, engine: Engine) -> Player:
    if name.variant.lower() == "mcts" and "mcts" in game.bots:
        return Search(name, engine)
    if throws := _throws(engine):
        return RoShamBo(name, throws, _last_throws)
    if name.variant.lower() in map(str.lower, engine.pyspiel.roshambo_bot_names()):
        raise InputError(f"{name} plays rock, paper, scissors only. Try the game rps,rounds=1000.")
    raise unknown(f"{game.name} bot", name.variant, game.bots)


class Search(RowPlayer):
    """A new search for each decision, seeded by that decision's key."""

    def __init__(self, name: Name, engine: Engine) -> None:
        name.allow("simulations")
        self.simulations = name.integer("simulations", 1000, 2, 10**8)
        self.name = str(Name("bot", "mcts", name.options))
        self._engine = engine

    def check(self, game: Game, seat: int) -> None:
        if getattr(game, "engine", None) is None or game.engine.text != self._engine.text:  # type: ignore[attr-defined]
            raise InputError(f"This {self.name} was made for openspiel:{self._engine.text}.")

    def choose(self, turn: Turn, row: int) -> int:
        pyspiel, key = self._engine.pyspiel, int(turn.keys[row])
        if self._engine.in_python:
            mcts = require("open_spiel.python.algorithms.mcts", "openspiel")
            draws = np.random.RandomState(key >> 32)
            evaluator = mcts.RandomRolloutEvaluator(1, draws)
            bot = mcts.MCTSBot(self._engine.game, 2.0, self.simulations, evaluator, True, draws)
            return bot.step(_state(turn, row))
        rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=key >> 33)
        search = pyspiel.MCTSBot(
            self._engine.game,
            rollouts,
            uct_c=2.0,
            max_simulations=self.simulations,
            max_memory_mb=1000,
            solve=True,
            seed=key % 2**31,
            verbose=False,
        )
        return search.step(_state(turn, row))


class RoShamBo(RowPlayer):
    """One entrant, made anew for each match, for any game of repeated rock, paper, scissors.

    `last_throws(turn, row)` gives both seats' throws in the round before, in seat order.
    The entrants draw from the C library's one generator, which is therefore seeded before each
    call. Windows offers no way to reach it, and there their matches cannot be repeated.
    """

    def __init__(
        self, name: Name, throws: int, last_throws: Callable[[Turn, int], Sequence[int]]
    ) -> None:
        self._pyspiel = pyspiel = require("pyspiel", "openspiel")
        name.allow()
        entrants = {entrant.lower(): entrant for entrant in pyspiel.roshambo_bot_names()}
        if name.variant.lower() not in entrants:
            raise unknown("RoShamBo bot", name.variant, entrants)
        if throws > pyspiel.ROSHAMBO_NUM_THROWS:
            raise InputError(
                f"The RoShamBo bots were written for at most {pyspiel.ROSHAMBO_NUM_THROWS} "
                f"throws, and this match has {throws}. Play fewer."
            )
        self._entrant, self._last_throws = entrants[name.variant.lower()], last_throws
        self._game = pyspiel.load_game(_REPEATED_RPS.format(throws))
        self.name = f"bot:{self._entrant}"
        # Bots are always told the full length: greenberg corrupts memory if given a short one.
        self._throws = pyspiel.ROSHAMBO_NUM_THROWS

    def choose(self, turn: Turn, row: int) -> int:
        notes = turn.notes(row)
        _seeder()(int(turn.keys[row]) >> 33)
        if "bot" in notes:
            notes["state"].apply_actions(list(self._last_throws(turn, row)))
        else:
            notes["bot"] = self._pyspiel.make_roshambo_bot(turn.seat, self._entrant, self._throws)
            notes["state"] = self._game.new_initial_state()
        return notes["bot"].step(notes["state"])


@functools.cache
def _seeder() -> Callable[[int], Any]:
    return (lambda seed: None) if sys.platform == "win32" else ctypes.CDLL(None).srandom


def _state(turn: Turn, row: int) -> Any:
    assert isinstance(turn.table, OpenSpielTable)
    return turn.table.state(int(turn.slots[row]))


def _last_throws(turn: Turn, row: int) -> Sequence[int]:
    return _state(turn, row).history()[-2:]


def _throws(engine: Engine) -> int:
    """Return the length of a match of repeated rock, paper, scissors, or 0 for another game."""
    if engine.type.short_name != "repeated_game":
        return 0
    parameters = engine.game.get_parameters()
    return parameters["num_repetitions"] if parameters["stage_game"]["name"] == "matrix_rps" else 0


def _can_search(engine: Engine) -> bool:
    """OpenSpiel's search reads the true state, and needs turns and all rewards at the end."""
    secrets = engine.hidden or engine.hides_chance() or engine.samples_chance
    terminal = engine.type.reward_model == engine.pyspiel.GameType.RewardModel.TERMINAL
    return bool(terminal and not (secrets or engine.simultaneous))
