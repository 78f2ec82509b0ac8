"""Connect Four, compiled."""

from sparring.games.connect_four.game import make

__all__ = ["make"]
