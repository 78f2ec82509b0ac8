"""Loads the simulator, and says what it is doing if it must compile it first."""

import functools
import logging
import threading

import numpy as np

_PATIENCE = 3.0  # Seconds. Loading a part from the cache takes less.

log = logging.getLogger(__name__)


@functools.cache
def get_ready(to_play: bool = True) -> None:
    """Load what reads battles and builds features and, if wanted, what plays them."""
    from sparring.games.pokemon.simulator import batch, table
    from sparring.games.pokemon.simulator.records.state import Battle
    from sparring.games.pokemon.simulator.request import Knowledge

    battles, slots, keys = Battle.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.uint64)
    known, flags = Knowledge.zeros(0), np.zeros((0, 2), np.int8)
    parts = {
        "the features": lambda: table.observations_of(known),
        "the protocol's reader": lambda: batch.note(Knowledge.zeros(1), slots.reshape(0, 4)),
    }
    if to_play:
        parts["the rules"] = lambda: batch.advance(battles, flags.ravel(), flags != 0, flags, 0)
        parts["the forward model"] = lambda: batch.sample(known, keys, battles)
    for number, (part, load) in enumerate(parts.items(), 1):
        message = f"Compiling the Pokémon simulator, once: {part} ({number} of {len(parts)})."
        timer = threading.Timer(_PATIENCE, log.warning, [message])
        timer.start()
        try:
            load()
        finally:
            timer.cancel()
