"""Training an agent, and going on with a run."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sparring.evaluation import identity
from sparring.evaluation.schedules import Seat
from sparring.evaluation.standings import CrossPlay
from sparring.evaluation.summary import Evaluation
from sparring.interop.wandb import WandbFailure
from sparring.registry import GameLike, PlayerLike
from sparring.reporting.live import Boards
from sparring.storage.run import Run
from sparring.support.errors import InputError
from sparring.support.loading import code_pinned
from sparring.support.mirror import origin
from sparring.support.state import Arrays
from sparring.support.trust import Untrusted, require_host, stored_in, storing, takes_trust
from sparring.training.config import Plan
from sparring.training.league import League
from sparring.training.loop import Driver, OnProgress
from sparring.training.matchmaking import Matchmaker, SelfPlay
from sparring.training.settings import LeagueSettings
from sparring.training.trainee import Trainee, new_agent

_WANDB = "the Weights & Biases project "

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training(os.PathLike[str]):
    """A finished run. It also stands for its folder, and so for its agent."""

    run: str
    steps: int
    seconds: float  # In the training loop, without start-up or evaluation.
    evaluation: Evaluation | None  # None only with final_matches=0.
    table: CrossPlay | None = None  # A league's closing cross-play.

    def __fspath__(self) -> str:
        return self.run

    def as_json(self) -> dict[str, Any]:
        figures = {"run": self.run, "steps": self.steps, "seconds": self.seconds}
        table = {"table": self.table.as_json()} if self.table else {}
        return {**figures, "evaluation": self.evaluation and self.evaluation.as_json(), **table}


@takes_trust
def train(
    game: GameLike,
    *,
    algo: str = "ppo",
    against: PlayerLike | None = None,
    seat: Seat = None,
    teacher: PlayerLike | None = None,
    start_from: PlayerLike | None = None,
    reward: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    workers: int = 1,
    device: str = "cpu",
    out: str | os.PathLike[str] | None = None,
    tensorboard: bool = False,
    wandb: str | None = None,
    trust: bool = False,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Training:
    """Train an agent in the folder `out`, by default a new one under runs/.

    `against` is a player, or "self"; by default `random`. `reward` is a file whose shaped reward
    is added to the game's. Training ends after `steps` decisions
    or `minutes`, whichever comes first; with neither, after the game's own number of steps.
    `settings` are those of `--set`. `on_progress` is given each row of metrics as it is logged,
    and the share of the run that is done. The rows also go to the run's folder for TensorBoard
    with `tensorboard`, and to the Weights & Biases project `wandb`. `trust` lets somebody else's
    agent import its network's code.
    """
    return begin(Plan.of(locals()), out, on_progress)


@takes_trust
def resume(
    folder: str | os.PathLike[str],
    *,
    steps: int | None = None,
    minutes: float | None = None,
    ray: str | None = None,
    trust: bool = False,
    allow_changes: bool = False,
    on_progress: OnProgress | None = None,
) -> Training:
    """Go on with a run or a league from its last checkpoint.

    `steps` or `minutes` is a new total, which takes the place of the run's earlier limits.
    `ray` is the address of a cluster for its actors. `trust` runs the code and uses the hosts
    that somebody else's run names. `allow_changes` goes on although its game or a player has
    changed, and records that.
    """
    return carry_on(
        folder, on_progress, steps=steps, minutes=minutes, ray=ray, allow_changes=allow_changes
    )


def begin(
    plan: Plan,
    out: str | os.PathLike[str] | None,
    on_progress: OnProgress | None = None,
    *,
    pause: float = math.inf,
    expected: identity.Stored | None = None,
    changed: Sequence[str] = (),
) -> Training:
    """Carry out a new plan, or its first `pause` matches. It is checked before any writing.

    A run of a study or a search must have the `expected` identity. It records what has `changed`
    since others like it were made.
    """
    if out is not None:
        Run(out).require_empty()
    with storing():
        plan.complete()
        _require_expected(plan, expected)
        if plan.wandb:
            require_host(_WANDB + plan.wandb, None)
    trainees = new_trainees(plan)
    run = Run.fresh(f"{plan.rules.name} {plan.algo}") if out is None else Run(out)
    with run.beginning(refusals=(InputError, WandbFailure), fresh=out is None):
        plan.store(run)
        if changed:
            run.record_changes(changed, 0)
        return _drive(run, str(run.folder), trainees, None, on_progress, pause)


def carry_on(
    folder: str | os.PathLike[str],
    on_progress: OnProgress | None = None,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    reward: str | os.PathLike[str] | None = None,
    pause: float = math.inf,
    ray: str | None = None,
    boards: Boards | None = None,
    allow_changes: bool = False,
    expected: identity.Stored | None = None,
) -> Training:
    """Resume a run, perhaps with another `reward`, until it has played `pause` matches in all.

    A study or a search gives the `expected` identity, and has allowed what that changes.
    """
    shown = Run(folder)
    shown.plan()
    run, reward = Run(shown.folder.absolute()), reward and Path(reward).absolute()
    with run.locked(), run.where_it_began():
        plan, then = Plan.read(run, shown.folder), run.plan().get("identity")
        _require_expected(plan, expected)
        changed = identity.changes(then, plan.identity)
        if changed and not (allow_changes or expected):
            raise identity.refusal(shown.folder, changed, identity.GO_ON)
        state, changes, plan.ray = run.state(), dict[str, Any](), ray
        done = state[0]["position"]["step"] if state else 0
        if plan.wandb and not boards:
            _check_wandb(plan, shown.folder)
        if boards and boards != plan.boards:
            changes |= asdict(boards)
            vars(plan).update(changes)
        plan.boards.check()
        if steps is not None or minutes is not None:
            plan.set_budget(steps, minutes)
            if plan.steps is not None and plan.steps < done:
                raise InputError(
                    f"{shown.folder} has made {done:,} steps already, and --steps is its new "
                    f"total. To add {plan.steps:,}, give {done + plan.steps}."
                )
            plan.settings["max_matches"] = 0
            changes |= {"steps": plan.steps, "minutes": plan.minutes, "settings": plan.settings}
        if reward:
            plan.set_reward(reward)
            plan.shaper  # noqa: B018  Making it checks it.
            changes |= {"reward": plan.reward, "reward_source": plan.reward_source}
        trainees = new_trainees(plan)
        run.rewind(state)
        if changes:
            run.write_plan(run.plan() | changes)
        if changed or not identity.roles_of(then):
            run.record_changes(changed, done, identity=plan.identity)
        return _drive(run, str(shown.folder), trainees, state, on_progress, pause)


def _require_expected(plan: Plan, expected: identity.Stored | None) -> None:
    if changed := identity.changes(expected, plan.identity):
        raise identity.refusal("the command", changed, "run the command again.")


def _check_wandb(plan: Plan, folder: Path) -> None:
    """Training needs no live metrics, so it goes on without a project that is somebody else's."""
    try:
        with stored_in(folder):
            require_host(f"{_WANDB}{plan.wandb}", None)
    except Untrusted as refusal:
        log.warning(f"Going on without live metrics there. {refusal}")
        plan.wandb = None


def new_trainees(plan: Plan) -> list[Trainee]:
    count = 1 if plan.bots is None else LeagueSettings.pick(plan.settings).members
    return [Trainee(plan, new_agent(plan, index), index) for index in range(count)]


def _drive(
    run: Run,
    name: str,
    trainees: list[Trainee],
    state: tuple[dict[str, Any], Arrays] | None,
    on_progress: OnProgress | None,
    pause: float,
) -> Training:
    plan, name = trainees[0].plan, str(origin(name))
    if plan.bots is None:
        matchmaker = (SelfPlay if plan.self_play else Matchmaker)(plan, trainees)
    else:
        matchmaker = League(plan, trainees, run)
    with plan.boards.opened(run) as show, code_pinned():

        def tell(row: Mapping[str, Any], done: float) -> None:
            show(row)
            if on_progress:
                on_progress(row, done)

        driver = Driver(run, matchmaker, tell, name)
        evaluation = driver.drive(state, pause)
        table = matchmaker.conclude() if isinstance(matchmaker, League) else None
    return Training(name, driver.at.step, driver.at.seconds, evaluation, table)
