"""microRTS: the research RTS and its competition bots, on the real engine."""

from sparring.games.microrts.game import make

__all__ = ["make"]
