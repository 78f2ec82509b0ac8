"""Searching for a learner's settings, and checking the best on new seeds."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sparring.display.plots import WIN_RATE
from sparring.evaluation import identity
from sparring.evaluation.curves import MEAN_RETURN
from sparring.evaluation.digests import digest_of
from sparring.parallel.pool import capacity, count_workers
from sparring.registry import GameLike
from sparring.reporting.folders import output_folder
from sparring.storage.curricula import as_name
from sparring.storage.run import Run
from sparring.storage.tuning import FILE, Record, holds_tuning, read_record, write_record
from sparring.support.errors import InputError, require, unknown
from sparring.support.names import whole_number
from sparring.support.settings import plain_key
from sparring.support.trust import storing, takes_trust
from sparring.training import stored
from sparring.training.config import STUDY, Request, TrainConfig, options, takes_options
from sparring.training.inputs import Inputs
from sparring.training.process import Interrupted, termination_interrupts
from sparring.training.resolve import has_human, resolve
from sparring.workflows.study.grid import declared_defaults
from sparring.workflows.train import check_trainable, prepare
from sparring.workflows.tune.ranges import Range, read_ranges
from sparring.workflows.tune.results import Setup, Tuning
from sparring.workflows.tune.search import OnProgress, Search

MAX_TRIALS = 10_000
FEWEST_SEEDS = 4  # With fewer, the test could never tell two setups apart.


@takes_trust
@takes_options(STUDY)
def tune(
    game: GameLike,
    *,
    vary: Mapping[str, Any],
    trials: int = 20,
    seeds: int = 5,
    metric: str = MEAN_RETURN,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    out: str | os.PathLike[str] | None = None,
    trust: bool = False,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Tuning:
    """Search for the settings with the highest `metric`, in the folder `out`.

    `vary` gives each setting a range, as (low, high), or a list of choices. The other keywords are
    as for `train`, and make the baseline. The best of the `trials` is also the luckiest, so it and
    the baseline are then trained on `seeds` new seeds, and only those runs count. Called again, it
    does what is missing. `on_progress` is told whether "trials" or "runs" are being made, how many
    are done, and of how many.
    """
    require("optuna", "tune")
    trials = whole_number("trials", trials, 1, MAX_TRIALS)
    seeds = whole_number("seeds", seeds, FEWEST_SEEDS, 1000)
    workers = count_workers(workers, ray, default=capacity())
    request = Request.of(STUDY, game, settings)
    request = replace(request, seed=seed, against=as_name(request.against))
    with storing():
        config, inputs, rests_on = prepare(request)
        ranges, metric = read_ranges(vary, config.settings), _metric(metric, inputs)
        _check(request, config, inputs, ranges)
    asked = _asked(request, config, inputs, ranges) | {"metric": metric}
    record = Record(*_as_json([asked, dict(config.settings), config.steps, rests_on]))
    shown = output_folder(out) or Run.fresh(f"tune {inputs.game.name}").folder
    run = Run(shown.absolute())
    if not holds_tuning(shown):
        Run(shown).require_empty()
    with run.locked(), termination_interrupts():
        if holds_tuning(shown):
            record = _continued(shown, record, ranges)
            record.settings = declared_defaults(config, inputs) | record.settings
        write_record(run.folder, record)
        arguments, tell = _arguments(request, config, record), on_progress or (lambda *_: None)
        search = Search(
            run.folder, record, arguments, ranges, metric, config.seed, workers, ray, tell
        )
        try:
            best = search.best_trial(trials)
            sides = search.confirm(best, seeds)
        except KeyboardInterrupt:
            raise Interrupted(
                f"Stopped, with every run saved. The same command with --out {shown} goes on."
            ) from None
    found, baseline = (
        Setup.of(own, [shown / path.relative_to(run.folder) for path in runs], metric)
        for own, runs in zip((best.settings, search.baseline), sides, strict=True)
    )
    return Tuning(
        out=str(shown), metric=metric, evaluation=found, baseline=baseline, trials=record.trials
    )


def _metric(given: str, inputs: Inputs) -> str:
    game = inputs.evaluation_game
    names = (MEAN_RETURN, *[WIN_RATE] * (game.winnable is not False), *game.stats)
    known = {plain_key(name): name for name in names}
    if plain_key(given) not in known:
        raise unknown("metric", str(given), names)
    return known[plain_key(given)]


def _check(request: Request, config: TrainConfig, inputs: Inputs, ranges: dict[str, Range]) -> None:
    """Refuse, before anything is written, what a trial would refuse."""
    if not config.settings["final_matches"]:
        raise InputError("final_matches is 0, but a search compares final scores. Give 1 or more.")
    if has_human(config):
        raise InputError("human needs the terminal, which a search's workers lack.")
    check_trainable(config, inputs)
    given = {plain_key(key): value for key, value in request.settings.items()}
    for key, own in ranges.items():
        for value in own.values:
            resolve(replace(request, settings=given | {key: value}), inputs)


def _asked(
    request: Request, config: TrainConfig, inputs: Inputs, ranges: dict[str, Range]
) -> dict[str, Any]:
    """Return the request as plain data. It holds no default, as a later version's may differ."""
    document = stored.document(config, inputs)
    asked = {key: document[key] for key in ("game", "seed", *options(STUDY))}
    asked["steps"] = request.steps and config.steps
    asked["reward's text"] = config.reward_source and digest_of(config.reward_source)
    asked |= {key: document["settings"][key] for key in map(plain_key, request.settings)}
    return asked | {"vary": {key: asdict(own) for key, own in ranges.items()}}


def _continued(folder: Path, now: Record, ranges: dict[str, Range]) -> Record:
    then = read_record(folder)
    keys = dict.fromkeys([*then.request, *now.request])
    if other := [key for key in keys if then.request.get(key) != now.request.get(key)]:
        raise InputError(
            f"{folder} holds a search with another {' and '.join(other)}, whose trials would not "
            f"compare. Give what it had, or choose another --out."
        )
    if changed := identity.changes(then.identity, now.identity):
        raise identity.refusal(folder, changed, "choose another --out.")
    # Text may name code, so none is taken from the folder unless the caller has given it too.
    for number, trial in enumerate(then.trials):
        within = (_is_within(own, trial.settings.get(key)) for key, own in ranges.items())
        if trial.number != number or len(trial.settings) != len(ranges) or not all(within):
            raise InputError(
                f"{folder / FILE} is damaged: trial {number} is not of this search. Restore the "
                f"file, or choose another --out."
            )
    texts = {key: value for key, value in now.settings.items() if isinstance(value, str)}
    return replace(then, settings=then.settings | texts)


def _is_within(own: Range, value: Any) -> bool:
    return (own.is_choice or isinstance(value, int | float)) and own.holds(value)


def _arguments(request: Request, config: TrainConfig, record: Record) -> dict[str, Any]:
    """Return the baseline's request, with the defaults that the search began with."""
    kept = {
        key: value
        for key, value in record.settings.items()
        if key in config.settings and not isinstance(value, str)
    }
    settings = {plain_key(key): value for key, value in request.settings.items()}
    arguments = {key: getattr(request, key) for key in ("game", *options(STUDY))}
    return arguments | {"steps": record.steps, "settings": kept | settings}


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value))
