"""Exact best responses, from a player's action probabilities.

A seat's *gain* is what its best response earns against the player, less what the player itself
earns there. The gains sum to NashConv, which is zero exactly at an equilibrium. All figures are
in the game's own return for a whole match: chips in poker, the sum over a matrix game's rounds.
"""

from dataclasses import dataclass

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player
from sparring.evaluation.policies import NotExact, pure_members
from sparring.evaluation.sequence_form import tree_values
from sparring.games.openspiel import OpenSpielGame

__all__ = ["BestResponses", "NotExact", "best_responses", "exact_exploitability"]


@dataclass(frozen=True)
class BestResponses:
    """Expected returns by seat, each against the player in the other seat."""

    best: tuple[float, ...]  # Of a best response.
    own: tuple[float, ...]  # Of the player itself.

    @property
    def exploitability(self) -> float:
        """The mean gain of a seat: NashConv / 2 in a two-sided game."""
        return max(0.0, float(np.mean(np.subtract(self.best, self.own))))


def exact_exploitability(game: Game, player: Player) -> float:
    """Return NashConv / 2, or raise `NotExact` with the reason why it cannot be computed."""
    return best_responses(game, player).exploitability


def best_responses(game: Game, player: Player) -> BestResponses:
    for seat in range(game.seats):
        player.check(game, seat)
    if isinstance(game, OpenSpielGame):
        best, own = tree_values(game, pure_members(player))
    else:
        raise NotExact(f"{game.name} is neither a matrix game nor one of OpenSpiel's")
    return BestResponses(tuple(best), tuple(own))
