"""Training an agent, and going on with a run."""

import os
from dataclasses import dataclass
from typing import Any

from sparring.core.errors import InputError
from sparring.evaluation.summary import Evaluation
from sparring.registry import GameLike, PlayerLike
from sparring.storage.run import Run
from sparring.workflows.training.driver import Driver, OnProgress
from sparring.workflows.training.matchmaking import Matchmaker, SelfPlay
from sparring.workflows.training.plan import Plan
from sparring.workflows.training.trainee import Trainee, new_agent


@dataclass(frozen=True)
class Training(os.PathLike[str]):
    """A finished run. It also stands for its folder, and so for its agent."""

    run: str
    steps: int
    seconds: float  # In the training loop, without start-up or evaluation.
    evaluation: Evaluation

    def __fspath__(self) -> str:
        return self.run

    def as_json(self) -> dict[str, Any]:
        figures = {"run": self.run, "steps": self.steps, "seconds": self.seconds}
        return {**figures, "evaluation": self.evaluation.as_json()}


def train(
    game: GameLike,
    *,
    algo: str = "ppo",
    against: PlayerLike | None = None,
    seat: int | None = None,
    teacher: PlayerLike | None = None,
    start_from: PlayerLike | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    workers: int = 1,
    device: str = "cpu",
    out: str | os.PathLike[str] | None = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Training:
    """Train an agent in the folder `out`, by default a new one under runs/.

    `against` is a player, or "self"; by default `random`. Training ends after `steps` decisions
    or `minutes`, whichever comes first; with neither, after the game's own number of steps.
    `settings` are those of `--set`. `on_progress` is given each row of metrics as it is logged,
    and the share of the run that is done.
    """
    plan = Plan(
        game=game,
        algo=algo,
        against=against,
        seat=seat,
        teacher=teacher,
        start_from=start_from,
        steps=steps,
        minutes=minutes,
        seed=seed,
        workers=workers,
        device=device,
        settings=settings,
    )
    return begin(plan, out, on_progress)


def begin(
    plan: Plan, out: str | os.PathLike[str] | None, on_progress: OnProgress | None
) -> Training:
    """Carry out a new plan. Nothing is written until all of it has been checked."""
    if out is not None:
        Run(out).require_empty()
    plan.complete()
    matchmaker = _matchmaker(plan, fresh=True)
    run = Run.fresh(f"{plan.rules.name} {plan.algo}") if out is None else Run(out)
    with run.locked():
        run.require_empty()
        run.write_plan(plan.document())
        return _drive(Driver(run, matchmaker, on_progress, str(run.folder)), None)


def resume(
    folder: str | os.PathLike[str],
    *,
    steps: int | None = None,
    minutes: float | None = None,
    on_progress: OnProgress | None = None,
) -> Training:
    """Go on with a run from its last checkpoint. `steps` or `minutes` sets a new total."""
    shown = Run(folder)
    run = Run(shown.folder.absolute())
    shown.plan()
    with run.locked(), run.where_it_began():
        document, state = run.plan(), run.rewind()
        plan = Plan.read(document, shown.folder)
        if steps is not None or minutes is not None:
            plan.set_budget(steps, minutes)
            done = state[0]["position"]["step"] if state else 0
            if plan.steps is not None and plan.steps < done:
                raise InputError(
                    f"{shown.folder} has made {done:,} steps already, and --steps is its new "
                    f"total. To add {plan.steps:,}, give {done + plan.steps}."
                )
            run.write_plan({**document, "steps": plan.steps, "minutes": plan.minutes})
        matchmaker = _matchmaker(plan, fresh=state is None)
        return _drive(Driver(run, matchmaker, on_progress, str(shown.folder)), state)


def _matchmaker(plan: Plan, fresh: bool) -> Matchmaker:
    trainees = [Trainee(plan, new_agent(plan, plan.start if fresh else None))]
    return (SelfPlay if plan.self_play else Matchmaker)(plan, trainees)


def _drive(driver: Driver, state: Any) -> Training:
    evaluation = driver.drive(state)
    return Training(driver.agent.name, driver.at.step, driver.at.seconds, evaluation)
