"""A payoff table as a game of several rounds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np

from sparring.core import seeds
from sparring.core.abilities import NotExact
from sparring.core.game import DEFAULT_VIEW, OVER, RUNNING, Deals, Game, Space, Table
from sparring.core.player import Player, Turn
from sparring.games.matrix.payoffs import read_payoffs
from sparring.games.matrix.tables import Payoffs
from sparring.support.compiled import jit
from sparring.support.errors import InputError
from sparring.support.mirror import locate
from sparring.support.names import Name

_HANDS = ("rock", "paper", "scissors")
_RPS = np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])
_ROSHAMBO = "One of the 43 RoShamBo bots, all of which play here; needs the openspiel extra."

_LEAGUE = {"steps": 2_000_000, "slots": 1024, "rollout": 4, "table_matches": 1000}
_MAX_JOINT_STATS = 400  # A larger table reports each seat's own frequencies instead.


def make(name: Name) -> "MatrixGame":
    name.allow("rounds")
    files = []
    if name.kind == "matrix":
        if not name.variant:
            raise InputError("A matrix game needs its payoff table: write matrix:FILE.csv.")
        payoffs, files = read_payoffs(name.variant), [locate(name.variant).absolute()]
    elif name.variant:
        raise InputError(f"{name.kind} has no variants. Write {name.kind} or {name.kind},rounds=N.")
    else:
        rigged = name.kind == "rps-w"
        row = np.column_stack([_RPS, -np.ones(3)]) if rigged else _RPS
        columns = (*_HANDS, "winner") if rigged else _HANDS
        payoffs = Payoffs(np.stack([row, 0 - row], axis=2), (_HANDS, columns))
    return MatrixGame(str(name), payoffs, name.integer("rounds", 20, 1, 100_000), files)


class MatrixGame(Game):
    """Both seats move at once, `rounds` times. The higher total wins.

    A seat sees the last joint action as two one-hot blocks, its own action first; before the
    first round it sees zeros.
    """

    facts = MappingProxyType(
        {
            "round": "Rounds played so far.",
            "own_total": "This seat's total payoff.",
            "opponent_total": "The other seat's total payoff.",
            "own_action": "This seat's last action, or -1 before the first round.",
            "opponent_action": "The other seat's last action, or -1 before the first round.",
        }
    )

    def __init__(
        self, name: str, payoffs: Payoffs, rounds: int, files: Sequence[Path] = ()
    ) -> None:
        self.name, self.rounds, self._files = name, rounds, files
        self.payoffs, self.actions = payoffs.values, payoffs.actions
        rows, columns = self.actions
        self.winnable = not np.array_equal(self.payoffs[..., 0], self.payoffs[..., 1])
        self.symmetric = np.array_equal(self.payoffs[..., 0], self.payoffs[..., 1].T)
        if np.array_equal(self.payoffs, np.stack([_RPS, -_RPS], axis=2)):
            self.bots = dict.fromkeys(("greenberg", "iocainebot", "rotatebot"), _ROSHAMBO)
        # Totals such as 0.1 + 0.2 and 0.3 are a draw, whatever binary rounding makes of them.
        self.tie_tolerance = 1e-11 * rounds * float(np.abs(self.payoffs).max())
        self.zero_sum = bool(np.ptp(self.payoffs.sum(axis=2)) <= self.tie_tolerance)
        self.joint_stats = len(rows) * len(columns) <= _MAX_JOINT_STATS
        if self.joint_stats:
            self.stats = tuple(f"{row}/{column}" for row in rows for column in columns)
        else:
            self.stats = (*(f"{row}/*" for row in rows), *(f"*/{column}" for column in columns))

    @property
    def rules(self) -> str:  # type: ignore[override]
        rows, columns = self.actions
        cells = (
            f"{row} against {column}: {self.payoffs[i, j, 0]:g} and {self.payoffs[i, j, 1]:g}"
            for i, row in enumerate(rows)
            for j, column in enumerate(columns)
        )
        return (
            f"Both seats choose at once, for {self.rounds} round(s). The higher total wins. "
            f"Payoffs to seat 0 and seat 1, with seat 0's action first: {'; '.join(cells)}."
        )

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        role = "" if self.symmetric else ("-row", "-column")[seat]
        own, size = self.actions[seat], sum(map(len, self.actions))
        return Space(f"matrix{role}/1", (size,), (len(own),), action_names=own)

    def open(self, slots: int) -> "MatrixTable":
        return MatrixTable(self, slots)

    def bot(self, name: Name) -> Player:
        if not self.bots:
            return super().bot(name)
        from sparring.games.openspiel.bots import RoShamBo

        return RoShamBo(name, self.rounds, _last_throws)

    def worst_return(self, seat: int) -> float:
        return self.rounds * float(self.payoffs[..., seat].min())

    def defaults(self, algo: str) -> Mapping[str, Any]:
        own = {"steps": 500_000, "discount": 0.9, "hidden": (32, 32), "learning_rate": 0.003}
        if algo in ("ppo", "vtrace"):
            own |= {
                "lam": 0.5,
                "rollout": 16,
                "self": {"steps": 2_000_000},
                "league": _LEAGUE,
            }
        return own

    def source_files(self) -> Sequence[Path]:
        return self._files

    def situations(self) -> Table:
        last = np.array([(-1, -1), *np.ndindex(self.payoffs.shape[:2])])
        table = _Situations(self, len(last))
        table.last[:], table.waiting[:] = last, True
        return table

    def forward_model(self) -> "MatrixModel":
        return MatrixModel(self)


class MatrixTable(Table):
    game: MatrixGame

    def __init__(self, game: MatrixGame, slots: int) -> None:
        super().__init__(game, slots)
        self.round = np.zeros(slots, np.int64)
        self.last = np.zeros((slots, 2), np.int64)
        self.chosen = np.zeros((slots, 2), np.int64)

    def start(self, deals: Deals) -> None:
        self.round[deals.slots], self.last[deals.slots] = 0, -1
        self.waiting[deals.slots] = True

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        sizes = self.game.payoffs.shape
        return _observe(self.last, slots, seat, sizes[seat], sizes[1 - seat])

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return np.ones((len(slots), self.game.payoffs.shape[seat]), np.bool_)

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        self.chosen[slots, seat] = actions[:, 0]

    def advance(self) -> None:
        game = self.game
        arrays = (self.status, self.waiting, self.returns, self.outcomes, self.stats)
        rules = (game.payoffs, game.rounds, game.joint_stats, game.tie_tolerance)
        _advance(*arrays, self.round, self.last, self.chosen, *rules)

    def text(self, seat: int, slot: int) -> str:
        played, names = self.round[slot], self.game.actions
        text = f"You are seat {seat}. {played} of {self.game.rounds} round(s) have been played."
        if played:
            own, other = (names[s][self.last[slot, s]] for s in (seat, 1 - seat))
            text += (
                f" Last round you played {own} and your opponent played {other}. You have "
                f"{self.returns[slot, seat]:g}; your opponent has {self.returns[slot, 1 - seat]:g}."
            )
        return text

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        sides = [seat, 1 - seat]
        totals, last = self.returns[slots][:, sides], self.last[slots][:, sides]
        return np.column_stack([self.round[slots], totals, last])

    def save(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name).copy() for name in ("round", "last", "chosen")}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name, values in state.items():
            getattr(self, name)[...] = values


class _Situations(MatrixTable):
    """Shows observations only. Totals and round numbers are no part of a situation."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise NotExact("the player reads more of the match than its observation")

    text = facts = _refuse


class MatrixModel:
    """The forward model. A seat's facts are all that it knows and all that later rounds need."""

    def __init__(self, game: MatrixGame) -> None:
        self.game = game

    def knowledge(self, table: Table, seat: int, slots: np.ndarray) -> np.ndarray:
        return table.facts(seat, slots)

    def determinise(self, seat: int, knowledge: np.ndarray, keys: np.ndarray) -> Table:
        table, other = self.game.open(len(knowledge)), 1 - seat
        table.status[:], table.waiting[:, seat], table.round[:] = RUNNING, True, knowledge[:, 0]
        table.returns[:, [seat, other]] = knowledge[:, 1:3]
        table.last[:, [seat, other]] = knowledge[:, 3:5]
        table.chosen[:, other] = seeds.uniforms(keys, 0) * len(self.game.actions[other])
        return table


def _last_throws(turn: Turn, row: int) -> list[int]:
    assert isinstance(turn.table, MatrixTable)
    return turn.table.last[turn.slots[row]].tolist()


@jit
def _observe(last: np.ndarray, slots: np.ndarray, seat: int, own: int, other: int) -> np.ndarray:
    observations = np.zeros((len(slots), own + other), np.float32)
    for row in range(len(slots)):
        if last[slots[row], seat] >= 0:
            observations[row, last[slots[row], seat]] = 1
            observations[row, own + last[slots[row], 1 - seat]] = 1
    return observations


@jit
def _advance(
    status: np.ndarray,
    waiting: np.ndarray,
    returns: np.ndarray,
    outcomes: np.ndarray,
    stats: np.ndarray,
    played: np.ndarray,
    last: np.ndarray,
    chosen: np.ndarray,
    payoffs: np.ndarray,
    rounds: int,
    joint_stats: bool,
    tie_tolerance: float,
) -> None:
    rows, columns, _ = payoffs.shape
    for slot in range(len(status)):
        if status[slot] != RUNNING or waiting[slot, 0] or waiting[slot, 1]:
            continue
        row, column = chosen[slot, 0], chosen[slot, 1]
        if joint_stats:
            stats[slot, row * columns + column] += 1 / rounds
        else:
            stats[slot, row] += 1 / rounds
            stats[slot, rows + column] += 1 / rounds
        played[slot] += 1
        for seat in range(2):
            last[slot, seat] = chosen[slot, seat]
            returns[slot, seat] += payoffs[row, column, seat]
            waiting[slot, seat] = played[slot] < rounds
        if played[slot] == rounds:
            lead = returns[slot, 0] - returns[slot, 1]
            outcomes[slot, 0] = int(lead > tie_tolerance) - int(lead < -tie_tolerance)
            outcomes[slot, 1] = -outcomes[slot, 0]
            status[slot] = OVER
