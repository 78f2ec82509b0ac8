"""The game's processes for one slot. They are kept from match to match, as a launch is slow."""

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pysc2_evolved import maps
from pysc2_evolved.env import sc2_env
from pysc2_evolved.lib.get_replay_version import get_replay_version
from s2clientprotocol import sc2api_pb2

from sparring.games.starcraft.library import installation
from sparring.support.errors import Failure, SparringError, describe

# Given these in place of its own format, pysc2 hands the game's messages through untouched.
INTERFACE = sc2api_pb2.InterfaceOptions(
    raw=True, score=True, show_cloaked=True, show_burrowed_shadows=True
)
# The game prints to stderr, away from results. A new session shields it from Ctrl-C while the run
# saves. A worker already leads a session, and the game stays in that one to be killed with it.
_PROCESS = {"stdout": 2, "start_new_session": os.name == "posix" and os.getsid(0) != os.getpid()}


class MapFile(maps.lib.Map):
    """A map for two players that pysc2 does not list."""

    players = 2
    game_steps_per_episode = maps.ladder.Ladder.game_steps_per_episode

    def __init__(self, file: Path) -> None:
        self.file, self.filename = file, f"{file.stem}.SC2Map"

    @property
    def name(self) -> str:
        return self.file.stem

    def data(self, run_config: Any) -> bytes:
        return self.file.read_bytes()


class Env(sc2_env.SC2Env):
    """Exposes two things that pysc2's environment keeps private: reseeding, and queries."""

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except BaseException:
            self.close()  # pysc2 would leave the game running until this object is collected.
            raise

    def _launch_game(self) -> None:
        config: Any = self._run_config
        config.start = functools.partial(config.start, **_PROCESS)
        super()._launch_game()

    def rematch(self, players: Sequence[Any], seed: int) -> None:
        """Set who plays the match that the next `reset` begins."""
        self._players, self._random_seed = players, seed

    def query(self, agent: int, request: Any) -> Any:
        return self._controllers[agent].query(request)


class Engine:
    def __init__(self) -> None:
        self._running: Any = None
        self._launched_for: Any = None

    def live(self, sc2_map: Any, players: Sequence[Any], seed: int, **options: Any) -> Env:
        """Return an environment whose next `reset` begins this match."""
        agents = sum(isinstance(player, sc2_env.Agent) for player in players)
        if self._launched_for == agents:
            self._running.rematch(players, seed)
            return self._running
        with self._launching(agents):
            self._running = Env(
                # With one map and one player, pysc2 would restart on the first match's seed.
                map_name=[sc2_map, sc2_map],
                players=players,
                agent_interface_format=INTERFACE,
                random_seed=seed,
                **options,
            )
        return self._running

    def replay_controller(self, replay: bytes) -> tuple[Any, Any]:
        """Return the installation, and a controller of the one build that can play `replay`."""
        # With `binary` set, pysc2 accepts a version that is not in its own list.
        config = installation(get_replay_version(replay)._replace(binary="SC2"))
        if self._launched_for != config.version:
            with self._launching(config.version):
                self._running = config.start(want_rgb=False, **_PROCESS)
        return config, self._running.controller

    def close(self) -> None:
        running, self._running, self._launched_for = self._running, None, None
        if running is not None:
            with contextlib.suppress(Exception):  # It may have crashed already.
                running.close()

    @contextlib.contextmanager
    def _launching(self, launched_for: Any) -> Iterator[None]:
        self.close()
        try:
            yield
        except SparringError:
            raise
        except Exception as error:
            raise Failure(
                f"StarCraft II did not start a match ({describe(error)}). Its own output is "
                f"above. Check that the game runs by itself, and that SC2PATH names its folder."
            ) from error
        self._launched_for = launched_for
