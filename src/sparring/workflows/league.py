"""Training a league."""

import os
from collections.abc import Sequence
from typing import Any

from sparring.evaluation.schedules import fitting_seats
from sparring.parallel.pool import capacity
from sparring.registry import GameLike, PlayerLike, make_player
from sparring.support.errors import InputError
from sparring.support.trust import storing, takes_trust
from sparring.training.actor import LIVE
from sparring.training.config import Plan
from sparring.training.loop import OnProgress
from sparring.workflows.train import Training, begin

_ALGOS = ("ppo", "vtrace")


@takes_trust
def league(
    game: GameLike,
    *,
    algo: str = "ppo",
    bots: Sequence[str | os.PathLike[str]] = (),
    teacher: PlayerLike | None = None,
    start_from: PlayerLike | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    workers: int = 1,
    ray: str | None = None,
    device: str = "cpu",
    out: str | os.PathLike[str] | None = None,
    tensorboard: bool = False,
    wandb: str | None = None,
    trust: bool = False,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Training:
    """Train main agents and their exploiters, and end with a cross-play table and its Nash mix.

    `bots` names fixed players that take part. `steps` counts all members' together. The run's own
    agent is the first main one. With `ray`, the address of a cluster, the `workers` actors play
    there. The rest is as for `train`.
    """
    bots = [bots] if isinstance(bots, str | os.PathLike) else list(bots)
    return found(Plan.of(locals()), out, on_progress)


def found(
    plan: Plan, out: str | os.PathLike[str] | None, on_progress: OnProgress | None
) -> Training:
    with storing():
        game, plan.against = plan.rules, LIVE
    if str(plan.algo).strip().lower() not in _ALGOS:
        raise InputError(f"A league learns with {' or '.join(_ALGOS)}, not {plan.algo}.")
    if game.seats == 1:
        raise InputError(f"{game.name} has one seat, so a league has nobody to play. Use train.")
    for bot in plan.bots or ():
        if not isinstance(bot, str | os.PathLike):
            raise InputError("Give a league's bots by name; your own are py:MODULE:ATTR.")
        fitting_seats(game, make_player(bot, game), (0, 1))
    capacity(plan.ray)  # A wrong address is refused before a folder is made.
    return begin(plan, out, on_progress)
