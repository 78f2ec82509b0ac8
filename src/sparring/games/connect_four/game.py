"""Connect Four as a game, its table and its forward model."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW, RUNNING, Deals, Game, Space, Table
from sparring.games.connect_four import rules
from sparring.games.connect_four.rules import COLUMNS, PLANES, ROWS
from sparring.support.errors import InputError
from sparring.support.names import Name

_NAMES = tuple("1234567")
_SPACE = Space("connect-four/1", (PLANES, COLUMNS, ROWS), (COLUMNS,), action_names=_NAMES)
_DISCS = "XO"


def make(name: Name) -> "ConnectFour":
    name.allow("opening")
    if name.variant:
        raise InputError("connect-four has no variants. For a position, add ,opening=4453.")
    return ConnectFour(str(name), after(name.options.get("opening", "")))


def after(opening: str) -> np.ndarray:
    """Return the board after these columns have been played."""
    boards, slots = np.zeros((1, 2), np.int64), np.zeros(1, np.int64)
    for number, column in enumerate(opening):
        if column not in _NAMES:
            raise InputError(f"opening is {opening!r}. Write columns from 1 to 7, as in 4453.")
        move = f"Move {number + 1} of opening={opening}"
        if not rules.legal(boards, slots, number % 2)[0, action := _NAMES.index(column)]:
            raise InputError(f"{move} is in column {column}, which is full. Choose another.")
        rules.drop(boards, slots, number % 2, np.array([[action]]))
        if rules.lines(boards[0, number % 2]) or number + 1 == COLUMNS * ROWS:
            raise InputError(f"{move} ends the match. Stop the opening before it.")
    return boards[0]


class ConnectFour(Game):
    compiled = winnable = zero_sum = True
    rules = (
        "Two seats take turns to drop a disc into one of 7 columns, each 6 high. Seat 0 has X and "
        "begins; seat 1 has O. Four in a row, a column or a diagonal win. A full board is a draw."
    )
    facts = MappingProxyType(
        {
            "discs": "Discs on the board.",
            "own_threats": "Empty cells that would give this seat four in a line.",
            "opponent_threats": "Empty cells that would give the other seat four in a line.",
        }
    )

    def __init__(self, name: str, opening: np.ndarray) -> None:
        self.name, self.opening = name, opening

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return _SPACE

    def open(self, slots: int) -> "Boards":
        return Boards(self, slots)

    def worst_return(self, seat: int) -> float:
        return -1.0

    def defaults(self, algo: str) -> Mapping[str, Any]:
        if algo == "alphazero":
            return {
                "hidden": (192, 192),
                "simulations": 16,
                "reward_scale": 1.0,
                "steps": 1_000_000,
            }
        return {"discount": 1.0, "hidden": (128, 128), "steps": 3_000_000}

    def symmetries(self, seat: int) -> list[tuple[np.ndarray, np.ndarray]]:
        mirrored = np.arange(_SPACE.size).reshape(_SPACE.shape)[:, ::-1]
        return [(mirrored, np.arange(COLUMNS)[::-1])]

    def forward_model(self) -> "BoardModel":
        return BoardModel(self)


class Boards(Table):
    game: ConnectFour

    def __init__(self, game: ConnectFour, slots: int) -> None:
        super().__init__(game, slots)
        self.boards = np.zeros((slots, 2), np.int64)

    def start(self, deals: Deals) -> None:
        self.boards[deals.slots] = opening = self.game.opening
        self.waiting[deals.slots, rules.to_move(opening[0] | opening[1])] = True

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return rules.observe(self.boards, slots, seat)

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        return rules.legal(self.boards, slots, seat)

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        rules.drop(self.boards, slots, seat, actions)

    def advance(self) -> None:
        rules.advance(self.boards, self.status, self.waiting, self.returns, self.outcomes)

    def text(self, seat: int, slot: int) -> str:
        first, second = map(rules.grid, self.boards[slot])
        cells = np.where(first, _DISCS[0], np.where(second, _DISCS[1], "."))
        board = "\n".join(" ".join(row) for row in (*cells, _NAMES))
        return f"You have {_DISCS[seat]}. Discs fall towards the columns' numbers.\n{board}"

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        counts = self.observe(seat, DEFAULT_VIEW, slots).reshape(-1, PLANES, COLUMNS * ROWS).sum(2)
        return np.column_stack([counts[:, :2].sum(axis=1), counts[:, 2:4]]).astype(np.float64)

    def picture(self, slot: int) -> np.ndarray:
        from sparring.games.connect_four.picture import draw

        return draw(self.boards[slot])

    def save(self) -> dict[str, np.ndarray]:
        return {"boards": self.boards.copy()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.boards[...] = state["boards"]


class BoardModel:
    """The forward model. A seat knows the whole board."""

    deterministic = True

    def __init__(self, game: ConnectFour) -> None:
        self.game = game

    def knowledge(self, table: Any, seat: int, slots: np.ndarray) -> np.ndarray:
        return table.boards.take(slots, axis=0)

    def determinise(self, seat: int, knowledge: np.ndarray, keys: np.ndarray) -> Table:
        table = Boards(self.game, len(knowledge))
        table.boards[:], table.status[:], table.waiting[:, seat] = knowledge, RUNNING, True
        return table
