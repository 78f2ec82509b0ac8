"""Players that look ahead in a game's forward model."""

from sparring.players.search.guide import MOST
from sparring.players.search.player import SearchPlayer

__all__ = ["MOST", "SearchPlayer"]
