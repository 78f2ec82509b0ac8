"""OpenSpiel's games and bots: `openspiel:NAME(PARAMETERS)`."""

from sparring.games.openspiel.game import OpenSpielGame, make

__all__ = ["OpenSpielGame", "make"]
