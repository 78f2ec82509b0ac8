"""One OpenSpiel game: loading it, checking that it is supported, and reading its states."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sparring.support.errors import InputError, require, unknown

State = Any  # A pyspiel.State.
CHANCE, SIMULTANEOUS, TERMINAL = -1, -2, -4  # What `State.current_player` gives besides seats.
NO_MOVE = -1  # For a seat that has nothing to choose at a simultaneous move.


class Engine:
    """An OpenSpiel game that sparring can play, and the features that its seats see."""

    def __init__(self, text: str) -> None:
        self.pyspiel = pyspiel = require("pyspiel", "openspiel")
        self.text = _canonical(pyspiel, text)
        self.game = _load(pyspiel, self.text)
        self.type, kinds = self.game.get_type(), pyspiel.GameType
        self.seats: int = self.game.num_players()
        self.actions: int = self.game.num_distinct_actions()
        self.hidden = self.type.information == kinds.Information.IMPERFECT_INFORMATION
        self.simultaneous = self.type.dynamics == kinds.Dynamics.SIMULTANEOUS
        # Such a game keeps a generator of its own instead of listing its chance outcomes.
        self.samples_chance = self.type.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC
        constant = self.type.utility in (kinds.Utility.ZERO_SUM, kinds.Utility.CONSTANT_SUM)
        self.zero_sum: bool | None = constant if self.seats == 2 else None
        self.competitive = self.seats == 2 and self.type.utility != kinds.Utility.IDENTICAL
        # OpenSpiel's C++ algorithms cannot run a game that is written in Python, or wraps one.
        self._python_observer = hasattr(self.game, "make_py_observer")
        self.in_python = type(self.game).__module__ != "pyspiel" or "python_" in self.text
        self._refuse_unsupported()
        self.winnable = self.competitive or self.game.min_utility() < 0 < self.game.max_utility()

        self._observer, shape = self._choose_tensor()
        self._own_size = self._tensor().size
        # One network plays both seats, so the seat is appended unless the tensor has it already.
        add_seat = self.seats == 2 and "player" not in self._observer.dict
        if len(shape) == 3 and np.prod(shape) == self._own_size:
            self.shape: tuple[int, ...] = (shape[0] + add_seat, *shape[1:])
        else:
            self.shape = (self._own_size + add_seat,)
        self.size = int(np.prod(self.shape))

    def begin(self, seed: int = 0) -> State:
        """Return a first state. `seed` matters only to a game that samples its own chance."""
        if not self.samples_chance:
            return self.game.new_initial_state()
        parameters = self.game.get_parameters() | {"rng_seed": seed % (2**31 - 1)}
        return self.pyspiel.load_game(self.type.short_name, parameters).new_initial_state()

    def first_decision(self) -> State:
        """Return the state in which a seat first moves, after chance's first outcome each time."""
        state = self.begin()
        while state.is_chance_node():
            state.apply_action(state.chance_outcomes()[0][0])
        return state

    def observe(self, states: Sequence[State], seat: int) -> np.ndarray:
        out = np.full((len(states), self.size), seat, np.float32)
        own, look, tensor = out[:, : self._own_size], self._observer.set_from, self._tensor
        for row, state in enumerate(states):
            look(state, seat)
            own[row] = tensor()
        return out

    def tensor_bytes(self, state: State, seat: int) -> bytes:
        self._observer.set_from(state, seat)
        return self._tensor().tobytes()

    def hides_chance(self) -> bool:
        """Return whether the first draw is kept from the players, whatever the game declares."""
        state = self.begin()
        if not (state.is_chance_node() and self.type.provides_observation_string):
            return False
        children = [state.child(outcome) for outcome, _ in state.chance_outcomes()[:64]]
        dealt = [child for child in children if child.current_player() >= 0]
        seen = {child.observation_string(child.current_player()) for child in dealt}
        return len(seen) < len(set(map(str, dealt)))

    def outcomes(self, returns: np.ndarray) -> np.ndarray:
        """Return each seat's result, from the final returns, [n, seats].

        Between opponents the higher return wins. Alone or as a team, the return's sign decides if
        the game has both signs; a game that only keeps a score has no winner.
        """
        if self.competitive:
            return np.sign(returns - returns[:, ::-1]).astype(np.int8)
        return (np.sign(returns) * self.winnable).astype(np.int8)

    def describe(self, state: State, seat: int) -> str:
        """Return what `seat` may know of a state."""
        if self.hidden and self.type.provides_information_state_string:
            known = state.information_state_string(seat)
        elif self.type.provides_observation_string:
            known = state.observation_string(seat)
        elif self.hidden:
            raise InputError(f"OpenSpiel cannot put {self.text} in words; choose another game.")
        else:
            known = str(state)
        return f"You are player {seat}.\n{known}".rstrip()

    def replay(self, history: Sequence[int], seed: int = 0) -> Iterator[tuple[State, list[int]]]:
        """Yield one state as it moves along a history, with the moves about to be made in it."""
        state, done = self.begin(seed), 0
        while done < len(history):
            joint = state.is_simultaneous_node()
            moves = list(history[done : done + (self.seats if joint else 1)])
            yield state, moves
            if joint:
                state.apply_actions(moves)
            else:
                state.apply_action(moves[0])
            done += len(moves)
        yield state, []

    def state_after(self, history: Sequence[int], seed: int = 0) -> State:
        *_, (state, _) = self.replay(history, seed)
        return state

    def _tensor(self) -> np.ndarray:
        if not self._python_observer:
            return self._observer.tensor
        # Some observers update only `dict`, which OpenSpiel itself reads, and leave `tensor` stale.
        pieces = map(np.ravel, self._observer.dict.values())
        return np.concatenate([*pieces] or [self._observer.tensor], dtype=np.float32)

    def _refuse_unsupported(self) -> None:
        name = f"openspiel:{self.text}"
        if self.seats > 2:
            fix = "Choose another game."
            if self.type.min_num_players <= 2 and "players" in self.type.parameter_specification:
                fix = f"Try openspiel:{self.type.short_name}(players=2)."
            raise InputError(f"{name} has {self.seats} players; sparring seats one or two. {fix}")
        if self.type.dynamics == self.pyspiel.GameType.Dynamics.MEAN_FIELD:
            raise InputError(f"{name} is a mean-field game; choose one for one or two players.")
        if self.samples_chance and "rng_seed" not in self.type.parameter_specification:
            raise InputError(
                f"{name} makes random draws that cannot be seeded, so its matches could not be "
                f"repeated. Choose another game."
            )
        if self.in_python:
            state = self.first_decision()
            highest = max(state.legal_actions(max(state.current_player(), 0)), default=0)
            if highest >= self.actions:
                raise InputError(
                    f"{name} declares {self.actions} actions, and then offers action {highest}. "
                    f"Choose another game."
                )

    def _choose_tensor(self) -> tuple[Any, tuple[int, ...]]:
        """Return an observer of all that a seat knows, or failing that of what it sees now."""
        observation = importlib.import_module("open_spiel.python.observation")
        recalls = self.type.provides_information_state_tensor
        observes = self.type.provides_observation_tensor
        with contextlib.suppress(RuntimeError), quiet():
            if recalls and (self.hidden or not observes):
                observer = observation.make_observation(self.game, observation.INFO_STATE_OBS_TYPE)
                shape = self.game.information_state_tensor_shape()
            elif observes:
                observer = observation.make_observation(self.game)
                shape = self.game.observation_tensor_shape()
            else:
                observer = None
            if observer is not None and observer.tensor is not None:
                return observer, tuple(shape)
        raise InputError(
            f"openspiel:{self.text} has no observation or information-state tensor, so a network "
            f"could not see it. Choose another game."
        )


def _canonical(pyspiel: Any, text: str) -> str:
    """Return the game string as OpenSpiel wants it, or the error for an unknown game."""
    head, bracket, rest = text.partition("(")
    head = head.strip()
    if not head:
        raise InputError("Name one of OpenSpiel's games, as in openspiel:kuhn_poker.")
    if "python_" in text.lower() or head.lower() not in map(str.lower, pyspiel.registered_names()):
        require("open_spiel.python.games", "openspiel")  # Importing them registers them.
    known = {name.lower(): name for name in pyspiel.registered_names()}
    if head.lower() not in known:
        raise unknown("OpenSpiel game", head, known.values())
    return known[head.lower()] + bracket + rest.replace(", ", ",")


def _load(pyspiel: Any, text: str) -> Any:
    try:
        with quiet():
            game = pyspiel.load_game(text)
            game.new_initial_state()
    except Exception as error:  # Its Python games raise anything.
        reason = " ".join(str(error).split())[:400].rstrip(".")
        raise InputError(
            f"OpenSpiel cannot load {text}: {reason}. Check the parameters in its brackets."
        ) from error
    return game


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Silence standard error, where OpenSpiel's C++ repeats each exception that it raises."""
    sys.stderr.flush()
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)
