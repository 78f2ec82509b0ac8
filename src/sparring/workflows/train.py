"""Training an agent, and going on with a run."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.evaluation import identity
from sparring.interop.wandb import WandbFailure
from sparring.learners import learner_name
from sparring.learners.shaping import Shaper
from sparring.parallel.pool import capacity
from sparring.registry import GameLike, warn_of_other_games
from sparring.reporting.live import Dashboards
from sparring.storage.curricula import as_name
from sparring.storage.run import Run, State
from sparring.support.errors import InputError
from sparring.support.loading import code_pinned
from sparring.support.mirror import locate, origin
from sparring.support.trust import Untrusted, require_host, stored_in, storing, takes_trust
from sparring.training import stored
from sparring.training.callbacks import Callback, Callbacks, as_list
from sparring.training.config import TRAIN, Request, TrainConfig, takes_options
from sparring.training.inputs import Inputs, identity_of, open_evaluation, open_inputs, open_reward
from sparring.training.league import League, LeagueSettings
from sparring.training.loop import OnProgress, TrainingLoop
from sparring.training.matchmaking import Matchmaker, Stages
from sparring.training.resolve import budget, resolve, with_reward
from sparring.training.trainee import Trainee
from sparring.training.variants import on_best_variant
from sparring.workflows.training_result import Training

_WANDB = "the Weights & Biases project "

log = logging.getLogger(__name__)


@takes_trust
@takes_options(TRAIN)
def train(
    game: GameLike,
    *,
    out: str | os.PathLike[str] | None = None,
    trust: bool = False,
    callback: Callbacks = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Training:
    """Train an agent in the folder `out`, by default a new one under runs/.

    The keywords are the options of `sparring train`, and the settings of its `--set`. `algo` may
    be a learner's class, and `reward` a function. Training ends after `steps` decisions or
    `minutes`, whichever comes first; with neither, after the game's own number of steps.
    `callback` is given a `LiveRun` after each batch. `on_progress` is given each row of metrics
    as it is logged, and the share of the run that is done. `trust` lets somebody else's agent
    import its network's code.
    """
    return start_training(Request.of(TRAIN, game, settings), out, on_progress, callback)


def start_training(
    request: Request,
    out: str | os.PathLike[str] | None,
    on_progress: OnProgress | None,
    callback: Callbacks = None,
) -> Training:
    """Start a run that stands alone. Runs that are compared, as a study's, keep their game."""
    capacity(request.ray)  # A wrong address is refused before a folder is made.
    request = on_best_variant(replace(request, against=as_name(request.against)))
    return start_run(request, out, on_progress, callbacks=as_list(callback))


@takes_trust
def resume(
    folder: str | os.PathLike[str],
    *,
    steps: int | None = None,
    minutes: float | None = None,
    ray: str | None = None,
    trust: bool = False,
    allow_changes: bool = False,
    callback: Callbacks = None,
    on_progress: OnProgress | None = None,
    **objects: Any,
) -> Training:
    """Go on with a run or a league from its last checkpoint.

    `steps` or `minutes` is a new total, which takes the place of the run's earlier limits.
    `ray` is the address of a cluster for its actors. `trust` runs the code and uses the hosts
    that somebody else's run names. `allow_changes` goes on although its game, its learner or a
    player has changed, and records that. What the run was given as a Python object is not stored,
    so give it again under the same keyword, such as `game=` or `against=`, and any `callback`.
    """
    changes: dict[str, Any] = {"ray": ray}
    if steps is not None or minutes is not None:
        changes["steps"], changes["minutes"] = budget(steps, minutes)
    given: dict[str, Any] = {"objects": objects, "callbacks": as_list(callback)}
    return resume_run(folder, on_progress, changes, allow_changes=allow_changes, **given)


def prepare(request: Request) -> tuple[TrainConfig, Inputs, identity.Stored]:
    """Open and check all that a request names, and write nothing."""
    _dashboards(request).check()
    inputs = open_inputs(request)
    config = resolve(request, inputs)
    inputs = open_evaluation(config, inputs)
    return config, inputs, identity_of(config, inputs)


def check_trainable(config: TrainConfig, inputs: Inputs) -> None:
    """Raise what the reward or the learner would as the run starts."""
    with open_reward(config, inputs):
        Trainee(config, inputs)


def start_run(
    request: Request,
    out: str | os.PathLike[str] | None,
    on_progress: OnProgress | None = None,
    *,
    pause: float = math.inf,
    expected: identity.Stored | None = None,
    changed: Sequence[str] = (),
    warn: bool = True,
    callbacks: Sequence[Callback] = (),
    baseline: bool = False,
) -> Training:
    """Carry out a request, or its first `pause` matches. It is checked before any writing.

    A run of a study or a search must have the `expected` identity. It records what has `changed`
    since others like it were made. `warn` logs which agents were trained on another game.
    A reward search's `baseline` may train on a game that gives no reward of its own.
    """
    if out is not None:
        Run(out).require_empty()
    with storing():
        config, inputs, now = prepare(request)
        _require_expected(now, expected)
        if config.wandb:
            require_host(_WANDB + config.wandb, None)
    if warn:
        warn_of_other_games(inputs.game, inputs.players)
    with open_reward(config, inputs) as shaper:
        trainees = _trainees(config, inputs)
        algo = learner_name(config.algo).rpartition(":")[2]
        run = Run.fresh(f"{inputs.game.name} {algo}") if out is None else Run(out)
        with run.beginning(refusals=(InputError, WandbFailure), fresh=out is None):
            stored.write(run, config, inputs, now)
            if changed:
                run.record_changes(changed, 0)
            return _run(
                run, run.folder, trainees, shaper, None, on_progress, pause, callbacks, baseline
            )


def resume_run(
    folder: str | os.PathLike[str],
    on_progress: OnProgress | None,
    changes: Mapping[str, Any],
    *,
    objects: Mapping[str, Any] | None = None,
    pause: float = math.inf,
    allow_changes: bool = False,
    expected: identity.Stored | None = None,
    callbacks: Sequence[Callback] = (),
    baseline: bool = False,
) -> Training:
    """Resume a run with `changes` to its options, until it has played `pause` matches in all.

    A study or a search gives the `expected` identity, and has allowed what that changes.
    """
    shown = Run(folder)
    then, run = shown.config().get("identity"), Run(locate(shown.folder).absolute())
    with run.locked(), run.where_it_began():
        with stored_in(shown.folder):
            earlier, inputs = stored.read(run, shown.folder, objects or {})
            now = identity_of(earlier, inputs)
        _require_expected(now, expected)
        changed = identity.changes(then, now)
        if changed and not (allow_changes or expected):
            raise identity.refusal(shown.folder, changed, identity.GO_ON)
        state = run.state()
        done = state[0]["position"]["step"] if state else 0
        config = _changed(earlier, changes, done, shown.folder)
        if state and (config.steps, config.minutes) != (earlier.steps, earlier.minutes):
            state[0]["position"]["stopped"] = ""
        before, after = stored.document(earlier, inputs), stored.document(config, inputs)
        if config.wandb and "wandb" not in changes:
            config = _without_foreign_wandb(config, shown.folder)
        _dashboards(config).check()
        with open_reward(config, inputs) as shaper:
            trainees = _trainees(config, inputs)
            run.rewind(state)
            if edits := {key: value for key, value in after.items() if value != before[key]}:
                run.write_config(run.config() | edits)
            if changed or not identity.roles_of(then):
                run.record_changes(changed, done, identity=now)
            return _run(
                run, shown.folder, trainees, shaper, state, on_progress, pause, callbacks, baseline
            )


def _changed(
    config: TrainConfig, changes: Mapping[str, Any], done: int, shown: Path
) -> TrainConfig:
    config = replace(config, **changes)
    if "steps" in changes:
        if config.steps is not None and config.steps < done:
            raise InputError(
                f"{shown} has made {done:,} steps already, and --steps is its new "
                f"total. To add {config.steps:,}, give {done + config.steps}."
            )
        config = replace(config, settings={**config.settings, "max_matches": 0})
    return with_reward(config, config.reward) if "reward" in changes else config


def _require_expected(now: identity.Stored, expected: identity.Stored | None) -> None:
    if changed := identity.changes(expected, now):
        raise identity.refusal("the command", changed, "run the command again.")


def _without_foreign_wandb(config: TrainConfig, folder: Path) -> TrainConfig:
    """Training needs no live metrics, so it goes on without a project that is somebody else's."""
    try:
        with stored_in(folder):
            require_host(f"{_WANDB}{config.wandb}", None)
    except Untrusted as refusal:
        log.warning(f"Going on without live metrics there. {refusal}")
        return replace(config, wandb=None)
    return config


def _dashboards(request: Request) -> Dashboards:
    return Dashboards(request.tensorboard, request.wandb, request.group)


def _trainees(config: TrainConfig, inputs: Inputs) -> list[Trainee]:
    count = LeagueSettings.pick(config.settings).members if config.is_league else 1
    return [Trainee(config, inputs, index) for index in range(count)]


def _run(
    run: Run,
    shown: Path,
    trainees: list[Trainee],
    shaper: Shaper | None,
    state: State | None,
    on_progress: OnProgress | None,
    pause: float,
    callbacks: Sequence[Callback],
    baseline: bool,
) -> Training:
    config, name = trainees[0].config, str(origin(shown))
    if config.is_league:
        matchmaker: Matchmaker = League(config, trainees, run)
    else:
        matchmaker = (Stages if trainees[0].inputs.opponents else Matchmaker)(config, trainees)
    with _dashboards(config).opened(run) as show, code_pinned():

        def tell(row: Mapping[str, Any], done: float) -> None:
            show(row)
            if on_progress:
                on_progress(row, done)

        loop = TrainingLoop(run, matchmaker, shaper, tell, name, callbacks, baseline)
        evaluation = loop.run_until_done(state, pause)
        table = matchmaker.conclude() if isinstance(matchmaker, League) else None
    return Training(name, loop.at.step, loop.at.seconds, evaluation, table)
