"""Players that look ahead in a game's forward model."""

from sparring.players.search.player import MOST, SearchPlayer

__all__ = ["MOST", "SearchPlayer"]
