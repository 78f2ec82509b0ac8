"""Training a league."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sparring.registry import GameLike
from sparring.support.names import SELF
from sparring.support.trust import takes_trust
from sparring.training.callbacks import Callbacks
from sparring.training.config import LEAGUE, Request, takes_options
from sparring.training.loop import OnProgress
from sparring.workflows.train import Training, start_training


@takes_trust
@takes_options(LEAGUE)
def league(
    game: GameLike,
    *,
    out: str | os.PathLike[str] | None = None,
    trust: bool = False,
    callback: Callbacks = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Training:
    """Train main agents and their exploiters, and end with a cross-play table and its Nash mix.

    `bots` are fixed players that take part. `steps` counts all members' together. The run's own
    agent is the first main one. The rest is as for `train`.
    """
    return start_league(Request.of(LEAGUE, game, settings), out, on_progress, callback)


def start_league(
    request: Request,
    out: str | os.PathLike[str] | None,
    on_progress: OnProgress | None,
    callback: Callbacks = None,
) -> Training:
    bots: Any = () if request.bots is None else request.bots
    bots = list(bots) if isinstance(bots, Iterable) and not isinstance(bots, str) else [bots]
    return start_training(replace(request, against=SELF, bots=bots), out, on_progress, callback)
