"""One session's matches, in OpenEnv's types."""

import secrets
import uuid
from typing import Any

from openenv.core.env_server import Action, Environment, Observation, State
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import Field

from sparring.interop.openenv.matches import Ending, Match, SharedArena
from sparring.support import installed
from sparring.support.errors import InputError, unknown
from sparring.support.names import whole_number
from sparring.support.privacy import publishable

_NO_MATCH = (
    "No match is under way. Call reset() to begin one, and step on the same WebSocket session: "
    "a plain HTTP request keeps no match."
)


class GameAction(Action):
    text: str = Field(description="The model's reply, unedited.")
    cut_off: bool = Field(False, description="Whether the reply reached the limit on tokens.")


class GameObservation(Observation):
    messages: list[dict[str, str]] = Field([], description="The conversation to reply to.")
    prompt: str = Field("", description="What that says after the model's last reply, as one text.")
    legal_moves: list[str] = Field([], description="The names of the moves that may be played.")
    outcome: int | None = Field(None, description="At the end: 1, 0 or -1; null after an error.")
    forfeit: bool = Field(False, description="Whether the model lost by naming no legal move.")
    error: str | None = Field(None, description="Why the match failed. It then has no reward.")


class GameState(State):
    game: str
    opponent: str | None = None
    seed: int | None = Field(None, description="The seed that deals this match again.")
    seat: int | None = None


class GameEnvironment(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, shared: SharedArena) -> None:
        super().__init__()
        self._shared = shared
        self._match: Match | None = None
        opponent = next((publishable(side.name) for side in shared.pairing.sides[1:]), None)
        self._state = GameState(game=publishable(shared.game.name), opponent=opponent)

    @property
    def state(self) -> GameState:
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        name, rules = self._state.game, self._shared.game.rules
        version = installed.version("sparring")
        return EnvironmentMetadata(name=name, description=rules or name, version=version)

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **others: Any
    ) -> GameObservation:
        for key in others:
            raise unknown("argument of reset", key, ["seed", "episode_id"])
        # A JSON number above 2**53 does not come back the same from every client.
        seed = secrets.randbits(53) if seed is None else whole_number("seed", seed, 0)
        self._state.episode_id = str(uuid.uuid4()) if episode_id is None else episode_id
        self.close()
        self._match = match = self._shared.begin(seed)
        self._state.seed, self._state.seat, self._state.step_count = seed, match.seat, 0
        return self._observe(match, reward=None)

    def step(
        self, action: GameAction, timeout_s: float | None = None, **others: Any
    ) -> GameObservation:
        if (match := self._match) is None:
            raise InputError(_NO_MATCH)
        self._state.step_count += 1
        match.answer(action.text, action.cut_off)
        return self._observe(match, reward=0.0)

    def close(self) -> None:
        match, self._match = self._match, None
        if match:
            match.abandon()

    def _observe(self, match: Match, reward: float | None) -> GameObservation:
        event = match.next()
        if isinstance(event, Ending):
            self._match = None
            result = {"outcome": event.outcome, "forfeit": event.forfeit, "error": event.error}
            return GameObservation(done=True, reward=event.score, **result)
        messages = list(event.messages)
        replied = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        new = messages[max(replied, default=-1) + 1 :]
        return GameObservation(
            reward=reward,
            messages=messages,
            prompt="\n\n".join(message["content"] for message in new),
            legal_moves=list(event.choices),
        )
