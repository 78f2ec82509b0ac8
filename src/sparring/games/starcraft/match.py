"""One match on an engine: what each seat knows, and who must decide next.

`begin` and `step` run in a thread, and the table reads a match only between those calls.
"""

import functools
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from pysc2_evolved.env import sc2_env
from s2clientprotocol import common_pb2, raw_pb2, sc2api_pb2

from sparring.core.game import OVER, RUNNING, TIME_LIMIT
from sparring.games.starcraft.builds import Builds
from sparring.games.starcraft.catalogue import UNITS, UPGRADES
from sparring.games.starcraft.controls import DELAY, TYPE, Controls
from sparring.games.starcraft.engine import Engine
from sparring.games.starcraft.frame import Frame, Query
from sparring.games.starcraft.options import Options
from sparring.games.starcraft.terrain import Terrain
from sparring.games.strategy import Strategy
from sparring.support.files import cannot_write

OUTCOMES: dict[Any, int] = {sc2api_pb2.Victory: 1, sc2api_pb2.Tie: 0, sc2api_pb2.Defeat: -1}


class Seat:
    """What one player has seen and done."""

    frame: Frame

    def __init__(self, info: Any, observation: Any, controls: Controls) -> None:
        self.terrain, self.controls = Terrain(info), controls
        own = observation.player_common.player_id
        self.player, self.races = own, [common_pb2.NoRace] * 2
        for entry in info.player_info:
            if entry.player_id == own:
                known = entry.HasField("race_actual")
                self.races[0] = entry.race_actual if known else entry.race_requested
            elif entry.type != sc2api_pb2.Observer:
                self.races[1] = entry.race_requested  # A random race is the opponent's secret.
        self.builds, self.began = Builds(), observation.game_loop
        self.next_loop = 0  # The game loop of its next decision.
        self.last: Sequence[int] | None = None
        self.commands = self.dropped = 0

    @property
    def race(self) -> str:
        return str(common_pb2.Race.Name(self.races[0]))

    def count(self, observation: Any) -> None:
        """Note what has been built."""
        loop, raw = observation.game_loop - self.began, observation.raw_data
        for unit in raw.units:
            if unit.alliance == raw_pb2.Self and unit.tag and unit.unit_type in UNITS:
                self.builds.see(loop, unit.tag, UNITS[unit.unit_type])
        for upgrade in raw.player.upgrade_ids:
            if upgrade in UPGRADES:
                self.builds.research(loop, UPGRADES[upgrade])

    def observe(self, observation: Any, query: Query | None) -> None:
        self.count(observation)
        self.frame = Frame.of(observation, self.terrain, self.controls.rows, query)


class Match(ABC):
    def __init__(self, options: Options, engine: Engine) -> None:
        self.options, self.engine = options, engine
        self.seats: list[Seat] = []  # The game's own bot has none.
        self.loop, self.status, self.outcome = 0, RUNNING, 0  # The outcome is the first seat's.
        self.strategy: Strategy | None = None  # The one that a recorded player followed.

    @abstractmethod
    def begin(self) -> None:
        """Play to the first decision."""

    @abstractmethod
    def act(self, seat: int, action: Sequence[int]) -> None:
        """Take a decision, without calling the game."""

    @abstractmethod
    def step(self) -> None:
        """Play to the next decision, or to the end."""


class LiveMatch(Match):
    """The game stands still while a player decides, and each seat has its own delay."""

    def __init__(
        self, options: Options, engine: Engine, players: Sequence[Any], deal: int, seed: int
    ) -> None:
        super().__init__(options, engine)
        self.players, self.deal, self.seed = players, deal, seed
        self._orders: list[list[Any]] = [[] for p in players if isinstance(p, sc2_env.Agent)]

    def begin(self) -> None:
        options = self.options
        self.env = self.engine.live(
            options.sc2_map,
            self.players,
            self.seed % 2**32,
            game_steps_per_episode=options.loops,
            disable_fog=not options.fog,
        )
        steps = self.env.reset()
        self.seats = [
            Seat(info, step.observation.observation, options.controls)
            for info, step in zip(self.env.game_info, steps, strict=True)
        ]
        self._observe(steps)

    def act(self, seat: int, action: Sequence[int]) -> None:
        own = self.seats[seat]
        own.last, own.next_loop = action, self.loop + action[DELAY] + 1
        if (command := self.options.controls.command(own.frame, action)) is not None:
            self._orders[seat].append(command)
            own.commands += 1
        elif action[TYPE]:
            own.dropped += 1

    def step(self) -> None:
        until = min(self.options.loops, *(seat.next_loop for seat in self.seats))
        orders, self._orders = self._orders, [[] for _ in self.seats]
        steps = self.env.step(orders, step_mul=until - self.loop)
        self.loop = until
        self._observe(steps)

    def _observe(self, steps: Sequence[Any]) -> None:
        results = {r.player_id: r.result for s in steps for r in s.observation.player_result}
        for index, (seat, step) in enumerate(zip(self.seats, steps, strict=True)):
            query = None if results else functools.partial(self.env.query, index)
            seat.observe(step.observation.observation, query)
        if steps[0].last():
            self._end(results)

    def _end(self, results: dict[int, Any]) -> None:
        result = results.get(self.seats[0].player)
        if results and result not in OUTCOMES and len(self.players) == 2:
            raise RuntimeError("it ended the match without saying who won")
        self.status, self.outcome = OVER if results else TIME_LIMIT, OUTCOMES.get(result, 0)
        if folder := self.options.record:
            # pysc2 adds the time in seconds, which matches that end together would share.
            prefix = f"{self.options.sc2_map.name}_deal{self.deal}_{uuid.uuid4().hex[:8]}"
            try:
                self.env.save_replay(str(folder), prefix)
            except OSError as error:
                raise cannot_write(folder, error) from error
