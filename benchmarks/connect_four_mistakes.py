"""The share of Connect Four positions in which a player's move is worse than the best one.

python benchmarks/connect_four_mistakes.py POSITIONS.csv [PLAYER ...]

The file has the columns `set`, `moves` (as 4453) and `columns`: for each of the seven, W, D or L
under perfect play, or - if it is full.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from sparring.core import seeds
from sparring.core.game import DEFAULT_VIEW
from sparring.core.player import Turn, as_choice
from sparring.games.connect_four.game import after
from sparring.registry import make_game, make_player

PLAYERS = ("zoo:connect-four,search=600", "zoo:connect-four,greedy=true", "zoo:connect-four")


def read(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def mistakes(name, positions):
    """Return for each position whether the player's one move there is a mistake."""
    game = make_game("connect-four")
    player, wrong = make_player(name, game), np.zeros(len(positions), bool)
    for seat in range(2):
        rows = np.flatnonzero([len(position["moves"]) % 2 == seat for position in positions])
        boards = np.array([after(positions[row]["moves"]) for row in rows])
        keys, slots = seeds.keys(0, rows), np.arange(len(rows))
        table = game.forward_model().determinise(seat, boards, keys)
        legal, memory = table.legal(seat, DEFAULT_VIEW, slots), np.zeros((len(rows), 0), np.float32)
        turn = Turn(table, seat, DEFAULT_VIEW, game.space(seat), slots, keys, legal, memory)
        actions = as_choice(player.act(turn), len(rows), turn.space).actions[:, 0]
        for row, action in zip(rows, actions, strict=True):
            results = ["-LDW".index(result) for result in positions[row]["columns"]]
            wrong[row] = results[action] < max(results)
    return wrong


if __name__ == "__main__":
    positions = read(sys.argv[1])
    sets = np.array([position["set"] for position in positions])
    for name in sys.argv[2:] or PLAYERS:
        wrong = mistakes(name, positions)
        each = ", ".join(f"{one} {wrong[sets == one].mean():.1%}" for one in dict.fromkeys(sets))
        print(f"{name}: {wrong.mean():.2%} of {len(wrong):,} ({each})")
