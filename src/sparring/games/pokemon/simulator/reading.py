"""The compiled engine's knowledge and features for battles on Showdown or on a server."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.simulator.dex.names import SHOWDOWN_VERSION
from sparring.games.pokemon.simulator.ready import get_ready
from sparring.support.errors import InputError

if TYPE_CHECKING:
    from sparring.games.pokemon.simulator.protocol import Reader


def observe(viewpoints: Sequence[Viewpoint]) -> np.ndarray:
    """A name that the engine lacks is read as none. It plays no battle, so no rule is broken."""
    get_ready(to_play=False)
    from sparring.games.pokemon.simulator.table import observations_of

    return observations_of(_rows([_caught_up(viewpoint) for viewpoint in viewpoints]))


def knowledge(viewpoints: Sequence[Viewpoint]) -> np.ndarray:
    """Return what a forward model needs, or refuse a battle that it would play wrongly."""
    get_ready(to_play=False)
    readers = [_caught_up(viewpoint) for viewpoint in viewpoints]
    if unknown := sorted({name for reader in readers for name in reader.unknown}):
        raise InputError(
            f"The compiled engine follows Showdown {SHOWDOWN_VERSION}, and has no rules for "
            f"{', '.join(unknown)} in this battle. Play without search."
        )
    return _rows(readers)


def _rows(readers: Sequence["Reader"]) -> np.ndarray:
    from sparring.games.pokemon.simulator.request import Knowledge

    return np.frombuffer(bytearray().join(each.knowledge.data for each in readers), Knowledge.dtype)


def _caught_up(viewpoint: Viewpoint) -> "Reader":
    from sparring.games.pokemon.simulator.protocol import Reader

    reader = viewpoint.reader = viewpoint.reader or Reader()
    for lines in viewpoint.messages[reader.batches :]:
        reader.read(lines)
    reader.take_request(viewpoint.request)
    return reader
