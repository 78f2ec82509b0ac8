"""microRTS: the research RTS and its competition bots, on the real engine."""

from sparring.games.microrts.game import MicroRTSGame as make
from sparring.games.microrts.playback import read_native

__all__ = ["make", "read_native"]
