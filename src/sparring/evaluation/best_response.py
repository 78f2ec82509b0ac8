"""Exact best responses, from a player's action probabilities.

A seat's *gain* is what its best response earns against the player, less what the player itself
earns there. The gains sum to NashConv, which is zero exactly at an equilibrium. All figures are
in the game's own return for a whole match: chips in poker, the sum over a matrix game's rounds.
"""

from dataclasses import dataclass

import numpy as np

from sparring.core.abilities import GameTree, Modelled, NotExact, RepeatedMatrix, ability
from sparring.core.game import Game
from sparring.core.graph import Explorable
from sparring.core.player import Player
from sparring.evaluation.graph_values import graph_values
from sparring.evaluation.model_explorer import ModelExplorer
from sparring.evaluation.policies import Members, pure_members
from sparring.evaluation.repeated import matrix_values
from sparring.evaluation.schedules import fitting_seats
from sparring.evaluation.sequence_form import MAX_NODES, Values, tree_values


@dataclass(frozen=True)
class BestResponses:
    """Expected returns against the player, by the seat that earns them."""

    best: dict[int, float]  # Of a best response.
    # Of the player itself; or, if it has just one seat, the game's value where that is known.
    baseline: dict[int, float]

    @property
    def exploitability(self) -> float | None:
        """The mean gain of a seat: NashConv / 2 in a two-sided game."""
        if not self.baseline:
            return None
        return max(0.0, float(np.mean([self.best[s] - self.baseline[s] for s in self.best])))


def exact_exploitability(game: Game, player: Player) -> float:
    """Return NashConv / 2, or raise `NotExact` with the reason why it cannot be computed."""
    if (exploitability := best_responses(game, player).exploitability) is None:
        raise NotExact(f"{player.name} plays one seat only, and the game's value is not known")
    return exploitability


def best_responses(game: Game, player: Player) -> BestResponses:
    seats = fitting_seats(game, player, range(game.seats))
    if matrix := ability(game, RepeatedMatrix):
        best, own = matrix_values(matrix, pure_members(player), seats)
        return BestResponses(best, own or known_value(game))
    listed, explorable = ability(game, GameTree), ability(game, Explorable)
    if not (listed or explorable or ability(game, Modelled)):
        raise NotExact(f"{game.name} is neither a matrix game nor one that lists its histories")
    if len(seats) < game.seats:
        raise NotExact(f"{player.name} plays one seat only")
    members = pure_members(player)
    if listed:
        values = _listed_values(listed, game.name, members)
    else:
        explorer = explorable.explorer() if explorable else ModelExplorer(game)
        values = graph_values(game, explorer, members)
    return BestResponses(*(dict(enumerate(by_seat)) for by_seat in values))


def _listed_values(game: GameTree, name: str, members: Members) -> Values:
    if (tree := game.tree(MAX_NODES)) is None:
        raise NotExact(f"{name} has too many histories to list (over {MAX_NODES:,})")
    if tree.knowledge is None:
        raise NotExact(f"{name} does not say what its players know")
    return tree_values(tree, lambda seat, nodes: game.table_at(tree, nodes), members)


def known_value(game: Game) -> dict[int, float]:
    """Return what each seat can secure in a constant-sum matrix game; for any other, nothing."""
    if (matrix := ability(game, RepeatedMatrix)) is None:
        return {}
    from sparring.evaluation.nash import nash_equilibrium

    sums = matrix.payoffs.sum(axis=2)
    if np.ptp(sums) > matrix.tie_tolerance:
        return {}
    value = nash_equilibrium(matrix.payoffs[..., 0]).value
    return {0: matrix.rounds * value, 1: matrix.rounds * (float(sums.mean()) - value)}
