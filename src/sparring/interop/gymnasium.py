"""Any game as a Gymnasium environment, with an opponent seated."""

import logging
from dataclasses import replace
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from sparring.evaluation.schedules import Pairing, Seat, pair_up
from sparring.interop import external
from sparring.registry import GameLike, PlayerLike
from sparring.support.errors import InputError
from sparring.support.trust import takes_trust

IllegalReward = float | Literal["worst"] | None

log = logging.getLogger(__name__)


@takes_trust
def to_gymnasium(
    game: GameLike,
    opponent: PlayerLike | None = None,
    seat: Seat = None,
    *,
    illegal_reward: IllegalReward = "worst",
    render_mode: str | None = None,
    trust: bool = False,
) -> "SeatEnv":
    """Return one seat of a game as an environment. The default opponent is `random`.

    Its observations and actions are an agent's. After `reset(seed=S)`, its episodes are the
    matches 0, 1, 2, ... of an evaluation with that seed. Without `seat`, it takes both in turn if
    they look alike. `info` has `action_mask` and `seat`, and at the end `outcome`.

    An action that the mask forbids is never played. It ends the episode with `illegal_reward` and
    no outcome, so that learners without masks can train. By default that is the game's worst
    return. Where that is not known, or with None, the action raises.
    """
    pairing = pair_up(game, external.ExternalPlayer(), opponent, seat, warn=True)
    env = SeatEnv(pairing, illegal_reward, render_mode)
    arguments = {"game": game, "opponent": opponent, "seat": seat, "illegal_reward": illegal_reward}
    env.spec = EnvSpec("sparring/Seat-v0", f"{__name__}:to_gymnasium", kwargs=arguments)
    return env


class SeatEnv(gymnasium.Env[np.ndarray, Any]):
    metadata = {"render_modes": ["ansi"], "render_fps": 2}  # noqa: RUF012

    def __init__(
        self, pairing: Pairing, illegal_reward: IllegalReward, render_mode: str | None
    ) -> None:
        self._space = pairing.game.space(pairing.seats[0])
        if self._space != pairing.game.space(pairing.seats[-1]):
            pairing = replace(pairing, seats=pairing.seats[:1])
        self.observation_space = external.observation_space(self._space)
        self.action_space = external.action_space(self._space)
        self.render_mode = external.check_render_mode(render_mode)
        self._matches, self._seat = external.Matches(pairing), pairing.seats[0]
        self._illegal_reward = illegal_reward
        self._running = self._warned = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._running = False
        self._matches.begin(seed)
        self._seat, self._running = self._matches.seats[0], True
        return self._matches.observation(self._seat), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gymnasium.error.ResetNeeded(external.NO_MATCH)
        matches, seat = self._matches, self._seat
        actions = matches.read(seat, action)
        # A match can end before this seat's first move. It still counts, as an episode of one step.
        if not matches.ending:
            if reason := matches.why_illegal(seat, actions):
                return self._refuse(reason)
            matches.answer(seat, actions)
            matches.run()
        ending, seen, reward = matches.ending, matches.observation(seat), matches.reward(seat)
        if not ending:
            return seen, reward, False, False, self._info()
        self._running = False
        info = self._info() | ending.info(seat)
        return seen, reward, ending.terminated, not ending.terminated, info

    def action_masks(self) -> np.ndarray:
        """Return the flat mask, as sb3-contrib's MaskablePPO asks for it."""
        return self._matches.legal(self._seat) | (self._matches.ending is not None)

    def render(self) -> Any:
        return self._matches.text(self._seat) if self.render_mode else None

    def close(self) -> None:
        self._running = False
        self._matches.close()

    def _info(self) -> dict[str, Any]:
        mask = external.as_mask(self.action_masks(), self._space)
        return {"action_mask": mask, "seat": self._seat}

    def _refuse(self, reason: str) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._illegal_reward is None:
            raise InputError(reason)
        reward = self._illegal_reward
        paid = self._matches.worst_reward(self._seat) if reward == "worst" else float(reward)
        if paid is None:
            raise InputError(
                f"{reason} Or give to_gymnasium an illegal_reward= below any return of legal "
                f"play: this game does not state its worst, and more would pay for quitting."
            )
        if not self._warned:
            log.warning("%s Each such action ends its episode as an error.", reason)
        self._running, self._warned = False, True
        info = self._info() | {"outcome": None, "error": reason}
        return self._matches.observation(self._seat), paid, True, False, info
