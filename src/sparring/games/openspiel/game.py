"""An OpenSpiel game as a sparring `Game`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW, RUNNING, Game, Space, Table
from sparring.core.player import Player
from sparring.core.tree import Tree
from sparring.games.openspiel import bots
from sparring.games.openspiel.engine import Engine
from sparring.games.openspiel.model import OpenSpielModel
from sparring.games.openspiel.table import StateTable
from sparring.games.openspiel.tree import enumerate_tree
from sparring.games.openspiel.tree_table import TreeTable
from sparring.support.errors import InputError
from sparring.support.names import Name

SMALL_TREE = 30_000  # Histories that can be listed in a fifth of a second, to play from arrays.


class OpenSpielGame(Game):
    def __init__(self, text: str) -> None:
        self.engine = engine = Engine(text)
        self.name = str(Name("openspiel", engine.text))
        self.version = f"1+openspiel-{engine.pyspiel.__version__}"
        self.seats, self.winnable = engine.seats, engine.winnable
        self.zero_sum = engine.zero_sum
        self.rules = f"{engine.type.long_name}, by OpenSpiel's rules."
        self.bots = bots.offered(engine)
        features = f"openspiel:{engine.type.short_name}/1"
        self._space = Space(features, engine.shape, (engine.actions,))

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return self._space

    def open(self, slots: int) -> Table:
        tree = self.tree(SMALL_TREE)
        return StateTable(self, slots) if tree is None else TreeTable(self, slots, tree)

    def bot(self, name: Name) -> Player:
        return bots.make(name, self, self.engine)

    def worst_return(self, seat: int) -> float | None:
        return worst if math.isfinite(worst := self.engine.game.min_utility()) else None

    def defaults(self, algo: str) -> Mapping[str, Any]:
        if algo not in ("ppo", "vtrace"):
            return {"discount": 1.0}
        league = {"steps": 8_000_000}
        if (tree := self.tree(SMALL_TREE)) is None:
            board = {"discount": 1.0, "lam": 0.8, "hidden": (128, 128), "steps": 3_000_000}
            own: dict[str, Any] = {"steps": 4_000_000}
            if self._space.size > 100:
                # Equilibrium is out of reach on a large board; sharp play and quick wins are not.
                own = {"steps": 5_000_000, "discount": 0.93, "entropy": 0.1, "learning_rate": 0.002}
            return {**board, "self": own, "league": league}
        # In short games of chance a hand's return is far noisier than the critic, hence a low lam.
        cards = {"discount": 1.0, "lam": 0.2, "slots": 1024, "rollout": 8, "epochs": 1}
        situations = len(tree.observations)
        own = {"steps": min(max(50_000 * situations, 10_000_000), 100_000_000)}
        if algo == "ppo":
            own = _equilibrium_defaults(situations)
        return {**cards, "learning_rate": 0.003, "self": own, "league": league}

    def tree(self, limit: int) -> Tree | None:
        return enumerate_tree(self.engine, limit)

    def table_at(self, tree: Tree, nodes: np.ndarray) -> Table:
        table = TreeTable(self, len(nodes), tree)
        table.nodes[:], table.status[:] = nodes, RUNNING
        table.waiting[:], table.returns[:] = tree.obs_ids[nodes] >= 0, tree.returns[nodes]
        return table

    def forward_model(self) -> OpenSpielModel:
        return OpenSpielModel(self)


def _equilibrium_defaults(situations: int) -> dict[str, Any]:
    """Return the self-play settings that bring PPO near the equilibrium of a small game."""
    many = situations > 100
    steps = min(max(300_000 * situations, 25_000_000), 300_000_000)
    slots, rollout = 8192 if many else 2048, 4
    own: dict[str, Any] = {"steps": steps, "slots": slots, "rollout": rollout, "minibatch": slots}
    own["live_share"] = 1
    own |= {"entropy": 0.1, "entropy_left": 0.05, "average": 0.5, "lam": 0.5, "value_weight": 0.25}
    # The magnet catches up about 80 times in a run. A long game has rare situations, which are
    # learnt only if the barrier keeps them in play.
    own["magnet_rate"] = round(min(80 * slots * rollout / steps, 0.03), 3)
    return own | ({"barrier": 0.006, "hidden": (96, 96, 96)} if many else {"barrier": 0.001})


def make(name: Name) -> Game:
    if name.options:
        parameters = ",".join(f"{key}={value}" for key, value in name.options.items())
        raise InputError(
            f"OpenSpiel's parameters go in brackets: "
            f"openspiel:{name.variant.partition('(')[0]}({parameters})."
        )
    return OpenSpielGame(name.variant)
