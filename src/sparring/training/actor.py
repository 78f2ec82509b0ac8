"""An actor: the arena with recorders, playing on from one order to the next.

Orders and harvests are plain data, so an actor works the same in this process or in another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.core.arena import Arena
from sparring.core.game import DEFAULT_VIEW, ERROR, IDLE, OVER, Table
from sparring.core.player import Player
from sparring.core.results import Matches, Results
from sparring.core.trajectory import Extra, Recorder, Trajectory
from sparring.evaluation.schedules import seat_error
from sparring.players.agent import Agent, AgentPlayer, Weights
from sparring.players.agent_file import from_bytes
from sparring.players.shadow import Shadowed
from sparring.registry import GameLike, PlayerLike, make_game, make_player
from sparring.support.errors import Failure
from sparring.support.state import Arrays, numbered, prefixed, section, sections

LIVE = "self"  # The opponent that is the learning agent itself.
_BARREN_MATCHES = 20_000  # So many without one decision of the learner's means there are none.


def _figures(kind: str, table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
    """Return the table's facts or bonuses. A failed match has none, and reaches no learner."""
    figures = np.zeros((len(slots), len(getattr(table.game, kind))))
    if (good := table.status[slots] != ERROR).any():
        figures[good] = getattr(table, kind)(seat, slots[good])
    return figures


def _opponent_view(table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
    seen = np.zeros((len(slots), table.game.space(1 - seat).size), np.float32)
    if (live := (table.status[slots] != OVER) & (table.status[slots] != ERROR)).any():
        seen[live] = table.observe(1 - seat, DEFAULT_VIEW, slots[live])
    return seen


EXTRAS: dict[str, Extra] = {
    "facts": partial(_figures, "facts"),
    "bonuses": partial(_figures, "bonuses"),
    "opponent": _opponent_view,
}


@dataclass(frozen=True)
class Brief:
    """What an actor is told once."""

    game: GameLike
    agent: bytes  # The learning agent's file. Orders bring its weights.
    seats: tuple[int, ...]
    fixed: Mapping[str, PlayerLike]  # Opponents that never change, by key.
    slots: int
    teacher: PlayerLike | None = None  # Plays, and is recorded, in the agent's place.
    shadow: bytes | None = None  # An agent whose own memory of each match is recorded too.
    networks: tuple[str, ...] = ()  # Those that the two name, whose code an actor may need.
    extras: tuple[str, ...] = ()  # Further columns to record, from `EXTRAS`.
    match_steps: int = 0
    match_seconds: float = 0


@dataclass(frozen=True)
class Opponent:
    key: str  # LIVE, a key of `Brief.fixed`, or any other that stands for these `weights` for good.
    share: float
    weights: Weights | None = None


@dataclass(frozen=True)
class Order:
    weights: Weights | None  # None: play on with the last ones.
    steps: int  # At least so many decisions.
    opponents: Sequence[Opponent]  # For matches that begin from now on.
    exploration: float = 0.0
    max_errors: int = 0  # Come back early once more matches than this have failed.


@dataclass
class Harvest:
    trajectories: list[Trajectory]
    results: Results | None = None  # Of the matches that ended.
    seats: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # The agent's.
    # The rows of `results` that were played against each opponent.
    opponents: dict[str, np.ndarray] = field(default_factory=dict)
    seed: int = 0


class Actor:
    """It is also its arena's schedule: an endless draw among the order's line-ups."""

    def __init__(self, brief: Brief, seed: int) -> None:
        self.brief, self.seed, self.drawn = brief, seed, 0
        # Once glibc has freed a block this large, it keeps the pages of each batch for the next.
        np.empty(30 * 2**20, np.uint8)
        self.game = game = make_game(brief.game)
        self.live = AgentPlayer(self._new_agent())
        self.players: list[Player] = []
        self.keys: list[str] = []  # For each of `players`, the opponent that it belongs to.
        own: Sequence[tuple[float, Player]] = [(1.0, self.live)]
        if brief.shadow:
            own = [(1.0, Shadowed(self.live, from_bytes(brief.shadow), lead_is_student=True))]
        if brief.teacher is not None:
            own = [
                (share, Shadowed(member, self.live.agent, lead_is_student=False))
                for share, member in make_player(brief.teacher, game).members()
            ]
        fixed = {key: make_player(player, game) for key, player in brief.fixed.items()}
        self._members = {LIVE: self._enlist(LIVE, own)}
        self._members |= {key: self._enlist(key, p.members()) for key, p in fixed.items()}
        # For each fixed opponent, the seats from which the agent can face it.
        self._facing = {
            key: [seat for seat in brief.seats if not seat_error(game, player, 1 - seat)]
            for key, player in fixed.items()
        }
        self._recorded = len(own)
        self._frozen: dict[int, Agent] = {}  # Players whose weights are swapped once they are idle.
        recorders = {
            (index, seat): Recorder(game.space(seat), {name: EXTRAS[name] for name in brief.extras})
            for index in range(self._recorded)
            for seat in brief.seats
        }
        self.arena = Arena(
            game,
            self,
            seed=seed,
            slots=brief.slots,
            recorders=recorders,
            max_steps=brief.match_steps,
            max_seconds=brief.match_seconds,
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

    def collect(self, order: Order) -> Harvest:
        if order.weights is not None:
            self.live.agent.load(order.weights)
        self.live.exploration = order.exploration
        self._line_up(order.opponents)
        recorders, step = list(self.arena.recorders.values()), self.arena.step
        parts, matches, errors, complete = [], 0, 0, 0
        while complete < order.steps and errors <= order.max_errors:
            results = step()
            complete = sum([recorder.complete for recorder in recorders])
            if results is not None:
                parts.append(results)
                matches, errors = matches + len(results), errors + int(results.failed.sum())
                if matches - errors > _BARREN_MATCHES and not complete:
                    raise Failure(
                        f"{matches:,} matches of {self.game.name} ended without a decision from "
                        f"the learner. Choose another seat or opponent."
                    )
        taken = [trajectory for recorder in recorders if (trajectory := recorder.take())]
        if self.brief.teacher is not None:  # Teachers' memories differ in width, and are no use.
            for columns in [side for t in taken for side in (t.steps, t.tails)]:
                columns["memory"] = columns["memory"][:, : self.live.memory_size]
        return self._harvest(taken, Results.join(parts)) if parts else Harvest(taken)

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

    def _new_agent(self) -> Agent:
        agent = from_bytes(self.brief.agent, "the learner")
        for network in agent.networks.values():
            network.use_float32()
        return agent

    def _enlist(self, key: str, members: Sequence[tuple[float, Player]]) -> list[tuple[float, int]]:
        first = len(self.players)
        self.players += [player for _, player in members]
        self.keys += [key] * len(members)
        return [(share, first + i) for i, (share, _) in enumerate(members)]

    def _new_frozen(self) -> int:
        agent = self._new_agent()
        [(_, index)] = self._enlist("", [(1.0, AgentPlayer(agent))])
        self._frozen[index] = agent
        return index

    def _freeze(self, index: int, key: str, weights: Weights) -> None:
        self._members.pop(self.keys[index], None)
        self._frozen[index].load(weights)
        self.keys[index] = self.players[index].name = key
        self._members[key] = [(1.0, index)]

    def _line_up(self, opponents: Sequence[Opponent]) -> None:
        """Make the table that `draw` picks from. No running match has its player changed."""
        if missing := {o.key: o.weights for o in opponents if o.key not in self._members}:
            wanted = {opponent.key for opponent in opponents}
            busy = set(self.arena.lineups[self.arena.table.status != IDLE].ravel().tolist())
            idle = [i for i in self._frozen if i not in busy and self.keys[i] not in wanted]
            for key, weights in missing.items():
                assert weights is not None
                self._freeze(idle.pop() if idle else self._new_frozen(), key, weights)
        table: list[tuple[float, tuple[int, ...]]] = []
        for own_share, own in self._members[LIVE]:
            if self.game.seats == 1:
                table.append((own_share, (own,)))
            for opponent in opponents:
                seats = self._facing.get(opponent.key, self.brief.seats)
                share = own_share * opponent.share / len(seats)
                table += [
                    (share * part, (other, own) if seat else (own, other))
                    for part, other in self._members[opponent.key]
                    for seat in seats
                ]
        edges = np.cumsum([share for share, _ in table])
        self._edges, self._lineups = edges / edges[-1], np.array([lineup for _, lineup in table])

    def _harvest(self, trajectories: list[Trajectory], results: Results) -> Harvest:
        own = results.lineups < self._recorded
        # Against itself, the agent's result is read from each seat in turn.
        seats = np.where(own[:, 0] & own[:, -1], results.numbers % self.game.seats, own[:, -1])
        harvest = Harvest(trajectories, results, seats, seed=self.seed)
        if self.game.seats == 2:
            others = results.lineups[np.arange(len(seats)), 1 - seats]
            for key, members in self._members.items():
                first, last = members[0][1], members[-1][1]
                if len(rows := np.flatnonzero((others >= first) & (others <= last))):
                    harvest.opponents[key] = rows
        return harvest
