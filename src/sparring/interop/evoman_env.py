"""Plain EvoMan for Gymnasium, as `sparring/EvoMan-v0`: one frame a step, raw sensors."""

import itertools
from typing import Any

import gymnasium
import numpy as np

from sparring.games.evoman import describe
from sparring.games.evoman.options import Options, enemy_number, new_fights
from sparring.games.evoman.rules import frame
from sparring.games.evoman.rules.state import BUTTONS, SCREEN_WIDTH, SENSORS, WIDTH
from sparring.games.evoman.views import PLAYER
from sparring.support.errors import InputError, unknown

# One look-up checks an action and packs it. 1, 1.0 and True are the same key.
_BITS = {
    pressed: sum(down << bit for bit, down in enumerate(pressed))
    for pressed in itertools.product((0, 1), repeat=len(BUTTONS))
}
_FASTEST = 30  # Pixels a frame, of a fighter that has left the screen.


class EvoManEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """A fight against one scripted enemy. The options are those of the game `evoman`.

    An action is five binary buttons: left, right, jump, shoot, release. An observation is the 20
    sensors at the end of the frame. Frozen frames are steps too, whose action is ignored.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(
        self,
        enemy: int | str = 2,
        *,
        edition: str = "modern",
        level: int = 2,
        contact_hurts: str = "player",
        start: str = "fixed",
        rounding: str | None = None,
        volley: str | None = None,
        player_weight: float = 1.0,
        enemy_weight: float = 1.0,
        max_frames: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode is {render_mode!r}; choose 'rgb_array', 'ansi' or None.")
        self.render_mode = render_mode
        self._options = Options.of(
            edition=edition,
            level=level,
            contact_hurts=contact_hurts,
            start=start,
            rounding=rounding,
            volley=volley,
            player_weight=player_weight,
            enemy_weight=enemy_weight,
            max_frames=max_frames,
        )
        self._opening = new_fights((enemy_number(enemy),), self._options)
        self._fights = self._opening.copy()
        self._volleys = np.zeros(0, np.int64)
        self._lives = (100.0, 100.0)
        self._running = False
        # An enemy that starts inside a wall can go through it, and then falls without end.
        reach = SCREEN_WIDTH + _FASTEST * int(self._opening["frame_limit"][0])
        bounds = np.full(SENSORS, reach, np.float32)
        bounds[2:4] = 1  # The facings.
        self.observation_space = gymnasium.spaces.Box(-bounds, bounds, dtype=np.float32)
        self.action_space = gymnasium.spaces.MultiBinary(len(BUTTONS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin a fight. `start_x` and `volley_sizes` in `options` replace the random draws.

        As in the original, this observation is taken before the enemy moves to a random start.
        """
        start_x, self._volleys = _read_draws(options or {})
        super().reset(seed=seed)
        self._fights[:] = self._opening
        sensors = np.empty(SENSORS, np.float32)
        frame.begin(self._fights, self.np_random.integers(2**63, dtype=np.uint64), sensors)
        if start_x is not None:
            self._fights["enemy"]["x"] = self._opening["enemy"]["x"] if start_x == -1 else start_x
        self._lives, self._running = (100.0, 100.0), True
        return sensors, {"player_life": 100.0, "enemy_life": 100.0}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("No fight is under way. Call reset() to begin one.")
        try:
            buttons = _BITS[tuple(np.asarray(action).tolist())]
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"The action is {repr(action)[:80]}. Give five values, each 0 or 1, "
                f"for {', '.join(BUTTONS)}."
            ) from None
        sensors = np.empty(SENSORS, np.float32)
        player, enemy, over = frame.play(self._fights, buttons, self._volleys, sensors)
        reward = self._options.enemy_weight * (self._lives[1] - enemy)
        reward -= self._options.player_weight * (self._lives[0] - player)
        self._lives, self._running = (player, enemy), not over
        terminated = player == 0 or enemy == 0
        info = {"player_life": player, "enemy_life": enemy}
        return sensors, reward, terminated, over and not terminated, info

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            from sparring.games.evoman.picture.scene import draw

            return draw(self._fights[0])
        return describe.text(self._fights[0], PLAYER) if self.render_mode else None


def _read_draws(options: dict[str, Any]) -> tuple[int | None, np.ndarray]:
    for key in options:
        if key not in ("start_x", "volley_sizes"):
            raise unknown("reset option", str(key), ("start_x", "volley_sizes"))
    start_x, sizes = options.get("start_x"), options.get("volley_sizes")
    last = SCREEN_WIDTH - WIDTH
    if start_x is not None and not _all_within(start_x, 0, range(-1, last + 1)):
        raise InputError(
            f"start_x is {start_x!r}. Give the enemy's left edge, a whole number from 0 to "
            f"{last}, or -1 for the fixed start."
        )
    if sizes is not None and not _all_within(sizes, 1, range(1, 4)):
        raise InputError(f"volley_sizes is {sizes!r}. Give a list of 1s, 2s and 3s.")
    volleys = np.array([] if sizes is None else sizes, np.int64)
    return None if start_x is None else int(start_x), volleys


def _all_within(values: Any, dimensions: int, allowed: range) -> bool:
    array = np.asarray(values, dtype=object)
    return array.ndim == dimensions and all(value in allowed for value in array.flat)
