"""A fight as a picture, in drawings of our own: `scenery`, `fighters`, `shots`, then `scene`."""

from sparring.games.evoman.picture.scene import draw

__all__ = ["draw"]
