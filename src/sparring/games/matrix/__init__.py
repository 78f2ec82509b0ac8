"""Repeated matrix games: rock-paper-scissors, its rigged variant, and any payoff table."""

from sparring.games.matrix.game import MatrixGame, make

__all__ = ["MatrixGame", "make"]
