"""Replays as matches, for behaviour cloning: `bot:replay` returns the recorded actions."""

import functools
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pysc2_evolved.lib.protocol import ProtocolError
from s2clientprotocol import raw_pb2, sc2api_pb2

from sparring.core.game import OVER, TIME_LIMIT
from sparring.core.player import Player, Turn
from sparring.games.starcraft.catalogue import buildable
from sparring.games.starcraft.controls import DELAY, LONGEST_DELAY
from sparring.games.starcraft.engine import INTERFACE, Engine
from sparring.games.starcraft.frame import abilities, by_side
from sparring.games.starcraft.library import installation
from sparring.games.starcraft.match import OUTCOMES, Match, Seat
from sparring.games.starcraft.options import Options
from sparring.games.starcraft.replays import read_bytes, read_replays
from sparring.games.strategy import Strategy
from sparring.support.errors import InputError

VIEW = "replay"
_SCAN_LOOPS = 16


class Recording(NamedTuple):
    path: Path
    player: int


@functools.lru_cache(maxsize=4)
def recordings(source: Path, race: str, versions: Path) -> list[Recording]:
    """Return the players of `race` in the 1v1 replays that an installed build can play back."""
    replays, unread = read_replays(source, builds=False)
    found, absent = [], set()
    for replay in replays:
        if not (versions / f"Base{replay.base_build:05}").is_dir():
            absent.add(replay.base_build)
        elif len(replay.players) == 2:
            sides = [side for side in replay.players if race in ("random", side.race.lower())]
            found += [Recording(Path(replay.file), side.player) for side in sides]
    notes = [f"{len(unread)} cannot be read, such as: {unread[0]}"] if unread else []
    if absent:
        builds = ", ".join(map(str, sorted(absent)))
        notes.append(f"A replay plays only on its own build, and {versions} lacks {builds}.")
    if not found:
        lack = f"{source} has no 1v1 replay of a {race} player that can be played back."
        raise InputError(" ".join([lack, *notes, "Choose other replays, or another race."]))
    if notes:
        logging.getLogger(__name__).warning(" ".join([f"Left out some of {source}.", *notes]))
    return found


def playable(options: Options) -> list[Recording]:
    assert options.playback
    versions = Path(installation().data_dir) / "Versions"
    return recordings(options.playback, options.races[0], versions)


class Playback(Match):
    """A decision falls on the loop of each command, and between them after the longest delay.

    The game reports a command only once it has been carried out. So a first pass collects the
    commands and the player's strategy, and a second stops just before each command.
    """

    recorded_action: list[int]  # What the recorded player does at this decision.

    def __init__(self, options: Options, engine: Engine, recording: Recording) -> None:
        super().__init__(options, engine)
        self.recording = recording
        self._commands = deque[tuple[int, Any]]()

    def begin(self) -> None:
        data, player = read_bytes(self.recording.path), self.recording.player
        config, self._game = self.engine.replay_controller(data)
        info = self._game.replay_info(data)
        request = sc2api_pb2.RequestStartReplay(
            replay_data=data,
            observed_player_id=player,
            options=INTERFACE,
            disable_fog=not self.options.fog,
        )
        if info.local_map_path.lower().endswith(".sc2map"):
            request.map_data = config.map_data(info.local_map_path)
        results = {entry.player_info.player_id: entry.player_result for entry in info.player_info}
        self._result, self._length = OUTCOMES.get(results[player].result), info.game_duration_loops
        self._scan(*self._start(request))
        seat, response = self._start(request)
        self.seats, self._query = [seat], self._working_query(response.observation)
        self._observe(response)

    def act(self, seat: int, action: Sequence[int]) -> None:
        self.seats[seat].last = self.recorded_action

    def step(self) -> None:
        if self._wait:
            self._game.step(self._wait)
            self.loop += self._wait
            self._observe(self._game.observe())
        else:
            self._decide()

    def _start(self, request: Any) -> tuple[Seat, Any]:
        self._game.start_replay(request)
        info, response = self._game.game_info(), self._game.observe()
        return Seat(info, response.observation, self.options.controls), response

    def _scan(self, seat: Seat, response: Any) -> None:
        for loop in range(0, self._length + _SCAN_LOOPS, _SCAN_LOOPS):
            if loop:
                self._game.step(_SCAN_LOOPS)
                response = self._game.observe()
            seat.count(response.observation)
            for action in response.actions:
                pieces = _split_command(action.action_raw, self.options.controls.picks)
                self._commands.extend((action.game_loop, piece) for piece in pieces)
            if response.player_result:
                break
        builds = seat.builds
        order = tuple(item.name for item in builds.order)
        self.strategy = buildable(Strategy(order, builds.units, frozenset(builds.upgrades)))

    def _working_query(self, observation: Any) -> Any:
        """Return the game's query, or None if this build answers none about a replay's units."""
        tags = [unit.tag for unit in by_side(observation.raw_data.units)[0]]
        try:
            return self._game.query if any(abilities(self._game.query, tags).values()) else None
        except ProtocolError:
            return None

    def _observe(self, response: Any) -> None:
        over = response.player_result or self.loop >= self._length
        self.seats[0].observe(response.observation, None if over else self._query)
        if over or self.loop >= self.options.loops:
            decided = over and self._result is not None
            self.status, self.outcome = (OVER, self._result or 0) if decided else (TIME_LIMIT, 0)
        else:
            self._decide()

    def _decide(self) -> None:
        seat, controls, commands = self.seats[0], self.options.controls, self._commands
        action = None
        while action is None and commands and commands[0][0] <= self.loop:
            action = controls.action(seat.frame, commands.popleft()[1])
            seat.commands += action is not None
            seat.dropped += action is None
        following = min(commands[0][0] if commands else self._length, self.options.loops)
        self._wait = min(max(following - self.loop, 0), controls.delay or LONGEST_DELAY)
        self.recorded_action = action or controls.idle(seat.frame)
        self.recorded_action[DELAY] = (controls.delay or max(self._wait, 1)) - 1


def _split_command(raw: Any, picks: int) -> Iterator[Any]:
    """Yield a command to units as commands to at most `picks` each."""
    if (field := raw.WhichOneof("action")) in ("unit_command", "toggle_autocast"):
        tags = sorted(getattr(raw, field).unit_tags)
        for first in range(0, len(tags), picks):
            piece = raw_pb2.ActionRaw()
            piece.CopyFrom(raw)
            getattr(piece, field).unit_tags[:] = tags[first : first + picks]
            yield piece


class RecordedPlayer(Player):
    """Its view makes the table play a replay back, and shows what an agent would see of it."""

    name, view, copyable = "bot:replay", VIEW, True

    def act(self, turn: Turn) -> np.ndarray:
        matches = turn.table.matches  # type: ignore[attr-defined]
        return np.array([matches[slot].recorded_action for slot in turn.slots])
