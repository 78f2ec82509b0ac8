"""Games that are written as one match in plain Python."""

from sparring.games.adapters.simple.base import SimpleGame

__all__ = ["SimpleGame"]
