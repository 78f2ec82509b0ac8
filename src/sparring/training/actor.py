"""An actor: the arena with recorders, whose matches run on from one rollout to the next.

Requests and rollouts are plain data, so an actor works the same in this process or in another.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.core.abilities import Detailed, ScoresBattles, ability
from sparring.core.arena import Arena
from sparring.core.game import DEFAULT_VIEW, ERROR, IDLE, OVER, Game, Table
from sparring.core.player import Player
from sparring.core.results import Matches, Results
from sparring.core.trajectory import DETAILS, LAST_ACTIONS, Extra, Recorder, Trajectory, no_actions
from sparring.evaluation.schedules import seat_error
from sparring.players.agent import Agent, AgentPlayer, Weights, as_teacher
from sparring.players.agent_file import from_bytes
from sparring.players.observer import WithObserver
from sparring.registry import (
    GameLike,
    PlayerLike,
    load_function,
    make_game,
    make_opponents,
    make_player,
)
from sparring.support.errors import Failure
from sparring.support.names import SELF
from sparring.support.settings import Settings, setting
from sparring.support.state import Arrays, numbered, prefixed, section, sections

_MAX_EMPTY_MATCHES = 20_000  # So many without one decision of the learner's means there are none.


def _columns(kind: str, table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
    """Return the table's facts or bonuses. A failed match has none, and reaches no learner."""
    columns = np.zeros((len(slots), len(getattr(table.game, kind))))
    if columns.size and (good := table.status[slots] != ERROR).any():
        columns[good] = getattr(table, kind)(seat, slots[good])
    return columns


def _opponent_view(table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
    other = table.game.opponent_seat(seat)
    seen = np.zeros((len(slots), table.game.space(other).size), np.float32)
    if (live := (table.status[slots] != OVER) & (table.status[slots] != ERROR)).any():
        seen[live] = table.observe(other, DEFAULT_VIEW, slots[live])
    return seen


EXTRAS: dict[str, Extra] = {
    "facts": partial(_columns, "facts"),
    LAST_ACTIONS: no_actions,
    "bonuses": partial(_columns, "bonuses"),
    "opponent": _opponent_view,
}


def extra_columns(game: Game, names: Sequence[str], details: Sequence[str]) -> dict[str, Extra]:
    extras = {name: EXTRAS[name] for name in names}
    if details and (detailed := ability(game, Detailed)):
        extras[DETAILS] = detailed.detail_column(details)
    return extras


@dataclass(frozen=True, kw_only=True)
class ActorSettings(Settings):
    slots: int = setting(256, "Matches played at once, over all workers.", 1, 2**16)
    actions: str = setting("", "Restrict the agent to these actions, as in 0+1+2.")
    match_steps: int = setting(0, "Cut a training match after so many decisions; 0 for never.")
    match_seconds: float = setting(0.0, "Cut a training match after so long; 0 for never.")
    act_on: str = setting("", "The torch device that acts; by default, --device if that pays.")


@dataclass(frozen=True)
class ActorConfig:
    """What an actor is given when it is made."""

    game: GameLike
    agent: bytes  # The learning agent's file. Requests bring its weights.
    seats: tuple[int, ...]
    fixed: Mapping[str, PlayerLike]  # Opponents that never change, by key.
    settings: ActorSettings
    player: Callable[[Agent, Game], AgentPlayer] = lambda agent, game: AgentPlayer(agent)
    device: str = "cpu"  # Where the learning agent, its snapshots and the observer compute.
    against: PlayerLike | None = None  # Its fixed players each have their own `fixed_key`.
    teacher: PlayerLike | None = None  # Plays, and is recorded, in the agent's place.
    observer: bytes | None = None  # An agent whose own memory of each match is recorded too.
    networks: tuple[str, ...] = ()  # Their architectures, whose code a cluster must be sent.
    extras: tuple[str, ...] = ()  # Further columns to record, from `EXTRAS`.
    facts: tuple[str, ...] = ()  # The names of that column's, as the learner's game has them.
    details: tuple[str, ...] = ()  # Those of the game's that are recorded.
    # A reward that reads the battle, with its name. It is recorded as the column `earned`.
    reward: tuple[str | Callable[..., Any], str] | None = None


def fixed_key(number: int) -> str:
    return f"player {number}"


@dataclass(frozen=True)
class Opponent:
    key: str  # SELF, a fixed opponent's key, or a lasting name for these `weights`.
    share: float
    weights: Weights | None = None


@dataclass(frozen=True)
class RolloutRequest:
    weights: Weights | None  # None: play on with the last ones.
    steps: int  # At least so many decisions.
    opponents: Sequence[Opponent]  # For matches that begin from now on.
    exploration: float = 0.0
    reward_scales: Sequence[float | None] | None = None  # Of the critics, for a search.
    max_errors: int = 0  # Come back early once more matches than this have failed.


@dataclass
class Rollout:
    trajectories: list[Trajectory]
    results: Results | None = None  # Of the matches that ended.
    seats: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # The agent's.
    # The rows of `results` that were played against each opponent.
    opponents: dict[str, np.ndarray] = field(default_factory=dict)
    seed: int = 0


class Actor:
    """It is also its arena's schedule: an endless draw among the request's line-ups."""

    def __init__(self, config: ActorConfig, seed: int) -> None:
        self.config, self.seed, self.drawn = config, seed, 0
        # Freeing a large block raises glibc's mmap threshold, so batches reuse their memory.
        np.empty(30 * 2**20, np.uint8)
        self.game = game = make_game(config.game)
        self.live = config.player(self._new_agent(), game)
        self.players: list[Player] = []
        self.keys: list[str] = []  # For each of `players`, the opponent that it belongs to.
        own: Sequence[tuple[float, Player]] = [(1.0, self.live)]
        if config.observer:
            (observer := from_bytes(config.observer)).move_to(config.device)
            own = [(1.0, WithObserver(self.live, observer, is_student=True))]
        if config.teacher is not None:
            own = [
                (share, WithObserver(member, self.live.agent, is_student=False))
                for share, member in as_teacher(make_player(config.teacher, game), game).members()
            ]
        fixed = {key: make_player(player, game) for key, player in config.fixed.items()}
        if config.against is not None:
            players = enumerate(make_opponents(config.against, game).players)
            fixed |= {fixed_key(number): player for number, player in players}
        self._members = {SELF: self._add_players(SELF, own)}
        self._members |= {key: self._add_players(key, p.members()) for key, p in fixed.items()}
        # For each fixed opponent, the seats from which the agent can face it.
        self._facing = {
            key: [
                seat
                for seat in config.seats
                if not seat_error(game, player, game.opponent_seat(seat))
            ]
            for key, player in fixed.items()
        }
        self._recorded = len(own)
        self._frozen: dict[int, Agent] = {}  # Players whose weights are swapped once they are idle.
        extras = self._extras()
        recorders = {
            (index, seat): Recorder(game.space(seat), extras)
            for index in range(self._recorded)
            for seat in config.seats
        }
        self.arena = Arena(
            game,
            self,
            seed=seed,
            slots=config.settings.slots,
            recorders=recorders,
            max_steps=config.settings.match_steps,
            max_seconds=config.settings.match_seconds,
        )
        self._lineup_seed = seeds.derive(seed, seeds.LINEUP)

    @property
    def compiled(self) -> bool:
        """Whether only our own code plays, which is safe in a thread and seldom holds the GIL."""
        return self.game.compiled and all(type(p) is AgentPlayer for p in self.players)

    def draw(self, count: int) -> Matches:
        numbers = np.arange(self.drawn, self.drawn + count)
        self.drawn += count
        draws = seeds.uniforms(seeds.keys(self._lineup_seed, numbers), 0)
        picks = self._edges.searchsorted(draws, side="right")
        return Matches(numbers, numbers, self._lineups.take(picks, axis=0))

    def collect(self, request: RolloutRequest) -> Rollout:
        if request.weights is not None:
            self.live.agent.load(request.weights)
        self.live.exploration = request.exploration
        self._set_lineups(request.opponents)
        for agent in (self.live.agent, *self._frozen.values()):
            agent.info["reward_scales"] = request.reward_scales
        recorders, step = list(self.arena.recorders.values()), self.arena.step
        parts, matches, errors, complete = [], 0, 0, 0
        while complete < request.steps and errors <= request.max_errors:
            results = step()
            complete = sum([recorder.complete for recorder in recorders])
            if results is not None:
                parts.append(results)
                matches, errors = matches + len(results), errors + int(results.failed.sum())
                if matches - errors > _MAX_EMPTY_MATCHES and not complete:
                    raise Failure(
                        f"{matches:,} matches of {self.game.name} ended without a decision from "
                        f"the learner. Choose another seat or opponent."
                    )
        taken = [trajectory for recorder in recorders if (trajectory := recorder.take())]
        if self.config.teacher is not None:  # Keep the student's memory, not the teacher's.
            for columns in [side for t in taken for side in (t.steps, t.tails)]:
                columns["memory"] = columns["memory"][:, : self.live.memory_size]
        return self._rollout(taken, Results.join(parts)) if parts else Rollout(taken)

    def save(self) -> tuple[dict[str, Any], Arrays]:
        """Return the state. Running matches are part of it where game and players allow."""
        arena = self.arena.save()
        header = {"drawn": self.drawn, "frozen": [self.keys[index] for index in self._frozen]}
        arrays = prefixed("arena", arena or {})
        for number, agent in enumerate(self._frozen.values()):
            arrays |= numbered(f"frozen.{number}", agent.tensors())
        return header, arrays

    def restore(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        self.drawn = header["drawn"]
        for number, key in enumerate(header["frozen"]):
            weights = sections(arrays, f"frozen.{number}", len(self.live.agent.networks))
            self._freeze(self._new_frozen(), key, weights)
        if arena := section(arrays, "arena"):
            self.arena.restore(arena)

    def close(self) -> None:
        self.arena.close()

    def _extras(self) -> dict[str, Extra]:
        config = self.config
        extras = extra_columns(self.game, config.extras, config.details)
        if config.facts and config.facts != tuple(self.game.facts):
            raise Failure(
                f"{self.game.name} has the facts {', '.join(config.facts)} in one instance, and "
                f"{', '.join(self.game.facts)} in another. Give them all in its first info."
            )
        if config.reward and (game := ability(self.game, ScoresBattles)):
            given, name = config.reward
            extras["earned"] = game.battle_reward(load_function(given, "reward"), name)
        return extras

    def _new_agent(self) -> Agent:
        agent = from_bytes(self.config.agent, "the learner")
        agent.move_to(self.config.device)
        for network in agent.networks.values():
            network.use_float32()
        return agent

    def _add_players(
        self, key: str, members: Sequence[tuple[float, Player]]
    ) -> list[tuple[float, int]]:
        first = len(self.players)
        self.players += [player for _, player in members]
        self.keys += [key] * len(members)
        return [(share, first + i) for i, (share, _) in enumerate(members)]

    def _new_frozen(self) -> int:
        agent = self._new_agent()
        [(_, index)] = self._add_players("", [(1.0, self.config.player(agent, self.game))])
        self._frozen[index] = agent
        return index

    def _freeze(self, index: int, key: str, weights: Weights) -> None:
        self._members.pop(self.keys[index], None)
        self._frozen[index].load(weights)
        self.keys[index] = self.players[index].name = key
        self._members[key] = [(1.0, index)]

    def _set_lineups(self, opponents: Sequence[Opponent]) -> None:
        """Make the table that `draw` picks from. No running match has its player changed."""
        if missing := {o.key: o.weights for o in opponents if o.key not in self._members}:
            wanted = {opponent.key for opponent in opponents}
            busy = set(self.arena.lineups[self.arena.table.status != IDLE].ravel().tolist())
            idle = [i for i in self._frozen if i not in busy and self.keys[i] not in wanted]
            for key, weights in missing.items():
                assert weights is not None
                self._freeze(idle.pop() if idle else self._new_frozen(), key, weights)
        table: list[tuple[float, tuple[int, ...]]] = []
        for own_share, own in self._members[SELF]:
            if self.game.seats == 1:
                table.append((own_share, (own,)))
            for opponent in opponents:
                seats = self._facing.get(opponent.key, self.config.seats)
                share = own_share * opponent.share / len(seats)
                table += [
                    (share * part, (other, own) if seat else (own, other))
                    for part, other in self._members[opponent.key]
                    for seat in seats
                ]
        edges = np.cumsum([share for share, _ in table])
        self._edges, self._lineups = edges / edges[-1], np.array([lineup for _, lineup in table])

    def _rollout(self, trajectories: list[Trajectory], results: Results) -> Rollout:
        own = results.lineups < self._recorded
        # Against itself, the agent's result is read from each seat in turn.
        seats = np.where(own[:, 0] & own[:, -1], results.numbers % self.game.seats, own[:, -1])
        rollout = Rollout(trajectories, results, seats, seed=self.seed)
        if self.game.seats == 2:
            others = results.lineups[np.arange(len(seats)), 1 - seats]
            for key, members in self._members.items():
                first, last = members[0][1], members[-1][1]
                if len(rows := np.flatnonzero((others >= first) & (others <= last))):
                    rollout.opponents[key] = rows
        return rollout
