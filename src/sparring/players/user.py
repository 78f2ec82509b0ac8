"""The user's own player, by `py:MODULE:ATTR` or as an object."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player, RowPlayer, Turn, row_by_row
from sparring.games.adapters.environments import build, keywords, name_of, timeout
from sparring.games.adapters.spaces import codec_of, shown
from sparring.players import sb3
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.guarded import GuardedPlayer
from sparring.support import deadline, generators
from sparring.support.errors import InputError
from sparring.support.loading import load_object
from sparring.support.names import Name
from sparring.support.user_calls import located

# What a plain policy may ask for after the observation, by the name of its parameter.
_OFFERED = {
    **dict.fromkeys(("legal", "mask", "action_mask", "action_masks"), "legal"),
    **dict.fromkeys(("memory", "state"), "memory"),
    "rng": "rng",
    "seat": "seat",
}
# A `predict` with none of these parameters expects the environment's raw observations.
_OWN_PARAMETERS = {"legal", "memory", "rng", "seat"}


def make(name: Name, game: Game) -> Player:
    return _open(name, build(name, lambda: load_object(name)), game)


def from_object(given: Any, game: Game) -> Player:
    """Return what `py:` would give for a function, a class or an object with `predict`."""
    player = _open(name_of(given), given, game)
    if inspect.isclass(given) and player.inner.name != Player.name:
        player.name = player.inner.name
    player.made_from = given
    return player


def _open(name: Name, found: Any, game: Game) -> GuardedPlayer:
    """Return a `Player`, an object with `predict` or a function of the observation as a player.

    A class, or a function that needs no observation, is called with the name's options first.
    """
    options = keywords(name)
    if inspect.isclass(found) or not _is_player(found):
        # A function that loads a Stable-Baselines3 model need not take the player's options.
        others = {key: value for key, value in options.items() if key not in sb3.OPTIONS}
        fitting = [given for given in (options, others) if _accepts(found, given)]
        if fitting or inspect.isclass(found):
            given = fitting[0] if fitting else options
            found = build(name, partial(found, **given))
            options = {key: value for key, value in options.items() if key not in given}
    if sb3.is_model(found):
        found = sb3.of_model(found, game, name)
        options = {key: value for key, value in options.items() if key not in sb3.OPTIONS}
    if _is_player(found) and options:
        raise InputError(f"{name.variant} is already made, so it takes no options; leave them out.")
    if isinstance(found, Agent):
        found = AgentPlayer(found, game)
    elif not isinstance(found, Player):
        if not (callable(found) or _is_player(found)):
            raise InputError(
                f"{name} gives {repr(found)[:80]}, which is not a player. Name a sparring.Player, "
                f"an object with predict(observation, legal), or a function like it."
            )
        found = Policy(str(name), found, options)
    return GuardedPlayer(found, str(name), timeout(name))


def _is_player(found: Any) -> bool:
    return isinstance(found, Player) or hasattr(found, "predict")


def _accepts(function: Any, options: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(**options)
    except (TypeError, ValueError):
        return False
    return True


class Policy(RowPlayer):
    """A function of one observation, or an object whose `predict` returns (action, memory)."""

    def __init__(self, name: str, policy: Any, options: Mapping[str, Any]) -> None:
        self.name, self._returns_pairs = name, hasattr(policy, "predict")
        self.timeout = getattr(policy, "timeout", deadline.DEFAULT_SECONDS)
        self._predict = _Caller(name, policy.predict if self._returns_pairs else policy, options)
        method = getattr(policy, "probabilities", None)
        self._probabilities = _Caller(name, method, {}) if callable(method) else None
        self._has_memory: bool | None = None
        self._wants_original = (
            self._returns_pairs and not self._predict.wanted.keys() & _OWN_PARAMETERS
        )
        self._seeded = generators.Generators()  # The global generators that it has drawn from.

    def act(self, turn: Turn) -> np.ndarray:
        """Ask row by row. If that draws from a global generator, ask again with it seeded."""
        memories = [self._memory(turn, row) for row in range(len(turn))]
        while True:
            self._row = -1
            found = generators.global_generators()
            watch = generators.Watch({path: found[path] for path in found.keys() - self._seeded})
            with generators.preserved(self._seeded.values()):
                actions = row_by_row(self, turn, located)
            if not (used := watch.used()):
                return actions
            self._seeded |= used
            turn.failures.clear()
            for row, memory in enumerate(memories if self._has_memory else ()):
                turn.notes(row)["memory"] = memory

    def choose(self, turn: Turn, row: int) -> Any:
        if self._seeded and self._row != row:  # A retry of the same row is not seeded again.
            self._row = row
            generators.seed_all(self._seeded, int(turn.keys[row]))
        action, memory = self._decide(turn, row)
        if self._has_memory:
            turn.notes(row)["memory"] = memory
        codec = codec_of(turn.space)
        if codec and (self._wants_original or isinstance(action, Mapping)):
            return codec.choices(action)
        return action

    def probabilities(self, turn: Turn) -> np.ndarray | None:
        if self._probabilities is None:
            return None
        if self._has_memory is None:  # Exact methods must find out whether it keeps a memory.
            self._decide(turn, 0)
        rows = []
        for row in range(len(turn)):
            deadline.renew()
            given = self._probabilities(self._seen(turn, row), turn, row, self._memory(turn, row))
            rows.append(np.ravel(given))
        return np.array(rows)

    def _memory(self, turn: Turn, row: int) -> Any:
        return turn.notes(row).get("memory") if self._has_memory else None

    def _seen(self, turn: Turn, row: int) -> Any:
        if self._wants_original and turn.space.environment:
            return copy.deepcopy(turn.table.original(turn.seat, int(turn.slots[row])))
        return shown(turn.space, turn.observations[row])

    def _decide(self, turn: Turn, row: int) -> tuple[Any, Any]:
        answer = self._predict(self._seen(turn, row), turn, row, self._memory(turn, row))
        paired = self._returns_pairs and isinstance(answer, tuple) and len(answer) == 2
        action, memory = answer if paired else (answer, None)
        self._has_memory = self._has_memory or memory is not None
        return action, memory


class _Caller:
    """Calls a function with one row's observation, and whatever else its parameters name."""

    def __init__(self, name: str, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self.function, self.options, self.wanted = function, options, {}
        try:
            signature = inspect.signature(function)
        except ValueError:  # Some compiled functions have none.
            return
        others = [key for key in list(signature.parameters)[1:] if key not in options]
        self.wanted = {key: _OFFERED[key] for key in others if key in _OFFERED}
        try:
            signature.bind(None, **self.wanted, **options)
        except TypeError as error:
            raise InputError(
                f"{name} cannot be called ({error}). Its first parameter takes the "
                f"observation; it may also have legal, memory, rng, seat and its options."
            ) from None

    def __call__(self, observation: Any, turn: Turn, row: int, memory: Any) -> Any:
        offered = {"legal": turn.legal[row], "memory": memory, "seat": turn.seat}
        if "rng" in self.wanted:
            offered["rng"] = np.random.default_rng(int(turn.keys[row]))
        given = {key: offered[meaning] for key, meaning in self.wanted.items()}
        return self.function(observation, **given, **self.options)
