"""Reading runs for a report: their curves as arrays, and how far each has come."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.display.plots import WIN_RATE
from sparring.evaluation.curves import INTERVAL_COLUMNS, MEAN_RETURN
from sparring.evaluation.summary import is_measured, no_estimate, read_evaluation
from sparring.reporting.page.reading import blame_damage_on, redacted
from sparring.storage import tensors
from sparring.storage.run import Run
from sparring.storage.study import FAILED, FINISHED, RESULT, UNFINISHED, WAITING, StudyFolder
from sparring.support.errors import InputError

DAMAGED = "damaged"
COUNTS = ("matches", "wins", "draws", "losses", "errors")
BINS = 50  # Training's rows are pooled into so many, as one row may hold only a few matches.
_NOT_LEARNER_METRICS = {
    "kind",
    "step",
    "seconds",
    "member",
    "stats",
    "opponents",
    "mean_decisions",
    *COUNTS,
}
Row = Mapping[str, Any]


class Curve(NamedTuple):
    steps: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Task:
    """What an agent was evaluated on. Only scores on the same task are compared."""

    game: str
    version: str
    opponent: str | None
    seat: int | None
    content: str = ""  # A digest, where different games or opponents had the same name.


@dataclass(kw_only=True, eq=False)
class RunRecord:
    folder: Path
    name: str
    source: str  # The folder that was named: the run's own, or its study's.
    status: str
    seed: int
    error: str | None = None
    factors: str = ""  # Of its study's cell.
    planned: int = 0  # Seeds in that cell.
    config: dict[str, Any] = field(default_factory=dict)
    task: Task | None = None  # Known from its first evaluation on.
    step: int = 0
    seconds: float = 0.0
    evaluations: dict[str, np.ndarray] = field(default_factory=dict)  # Columns; NaN for none.
    stats: tuple[str, ...] = ()  # Those of the columns that are the game's statistics.
    last: dict[str, Any] = field(default_factory=dict)  # The last evaluation's seed and warnings.
    training: dict[str, Curve] = field(default_factory=dict)
    last_tenth: dict[str, float] = field(default_factory=dict)  # Means at the end of training.
    learner: dict[str, Curve] = field(default_factory=dict)
    # Training's results, by metric and opponent, where there were several.
    opponents: dict[str, dict[str, Curve]] = field(default_factory=dict)
    members: dict[str, Curve] = field(default_factory=dict)  # A league's, by training win rate.
    # A league's wins, draws and losses, by member and opponent.
    matchups: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)

    @property
    def changed_midway(self) -> list[str]:
        """What changed after some of the run's training, and before the rest."""
        changes = self.config.get("changes", ())
        return [text for x in changes if 0 < x["step"] < self.step for text in x["changed"]]

    def evaluation(self, metric: str) -> Curve | None:
        if metric not in self.evaluations:
            return None
        known = np.isfinite(values := self.evaluations[metric])
        return Curve(self.evaluations["step"][known], values[known])

    def final(self, metric: str) -> float:
        """Return the last evaluation's value. The best one's would be biased upwards."""
        return float(self.evaluations[metric][-1]) if metric in self.evaluations else np.nan


def read_run(folder: Path, name: str) -> RunRecord:
    """Return a run. If it is damaged, its status says so and no error is raised."""
    listed: dict[str, Any] = {"folder": folder, "name": name, "source": name, "seed": 0}
    try:
        _fill(record := RunRecord(status=UNFINISHED, **listed))
    except InputError as error:
        record = RunRecord(status=DAMAGED, error=str(error), **listed)
    return record


def read_study(study: StudyFolder, source: str) -> list[RunRecord]:
    """Return all of a study's runs, with those that are damaged marked as in `read_run`."""
    with blame_damage_on(study.listing_path):
        listing, records = study.listing(), []
        for run in study.runs(listing):
            factors = (f"{k}={v}" for k, v in redacted(run.factors).items() if v is not None)
            listed: dict[str, Any] = {
                "folder": run.folder,
                "name": f"{source}/{run.folder.relative_to(study.folder).as_posix()}",
                "source": source,
                "seed": run.seed,
                "factors": ", ".join(factors),
                "planned": listing.seeds,
            }
            record = RunRecord(status=run.status, error=run.error, **listed)
            try:
                begun = run.status != WAITING and Run(run.folder).config_path.exists()
                if begun or run.status == FINISHED:
                    _fill(record)
                    record.status = FAILED if record.status == FAILED else run.status
                with blame_damage_on(run.folder / RESULT):
                    if (result := run.result()) and record.final("step") < result["steps"]:
                        raise InputError(_truncated_log(run.folder))
                if record.status == FINISHED and not record.task:
                    raise InputError(_truncated_log(run.folder))
            except InputError as error:
                record = RunRecord(status=DAMAGED, error=str(error), **listed)
            records.append(record)
    return records


def _fill(record: RunRecord) -> None:
    run = Run(record.folder)
    with blame_damage_on(run.config_path):
        record.config = config = redacted(run.config())
        config |= {"game": str(config["game"]), "algo": str(config["algo"]), "seat": config["seat"]}
        config |= {key: dict(config[key]) for key in ("settings", "versions")}
        for change in config.get("changes", ()):
            change |= {"step": int(change["step"]), "changed": list(map(str, change["changed"]))}
        record.seed, budget = int(config["seed"]), float(config["steps"] or "inf")
        open_ended = bool(config["minutes"] or config["settings"].get("max_matches"))
    # A running job logs before it saves, so reading the state first cannot make rows seem lost.
    saved, evaluated, stopped = _saved_steps(run)
    with blame_damage_on(run.metrics_path):
        rows: dict[str, list[Row]] = defaultdict(list)
        for row in run.metrics():
            rows[row["kind"]].append(row)
            record.step, record.seconds = max(record.step, int(row["step"])), float(row["seconds"])
        _read_training(record, rows["train"])
        _read_league(record, rows)
        if rows["evaluation"]:
            # Where a failed evaluation was repeated, only the repeat counts.
            by_step = {row["step"]: read_evaluation(row) for row in rows["evaluation"]}
            _read_evaluations(record, evaluations := list(by_step.values()))
            last = evaluations[-1]
            # Without a budget of steps, the final evaluation is known by its number of matches.
            is_final = open_ended and last["matches"] == config["settings"].get("final_matches")
            is_final |= stopped and evaluated == record.step
            if last["step"] == record.step and (record.step >= budget or is_final):
                record.status = FINISHED if is_measured(last) else FAILED
                record.error = record.error or (None if is_measured(last) else no_estimate(last))
            # In a game that nobody wins, older logs have a training win rate of 0.
            if len(last["players"]) == 1 and not np.isfinite(record.evaluations[WIN_RATE]).any():
                record.training.pop(WIN_RATE, None)
                record.last_tenth.pop(WIN_RATE, None)
        if record.step < saved or (evaluated and not record.final("step") >= evaluated):
            record.error = record.error or _truncated_log(run.folder)


def _saved_steps(run: Run) -> tuple[int, int, bool]:
    """Return the steps of a run's checkpoint and final evaluation, and whether it ended early."""
    try:
        position = tensors.read_header(run.state_path, "state")["position"]
        return int(position["step"]), int(position["examined"]), bool(position.get("stopped"))
    except (OSError, InputError, LookupError, TypeError):
        return 0, 0, False


def _truncated_log(folder: Path) -> str:
    return (
        f"{Run(folder).metrics_path} has lost its last rows. Restore it, or have the run "
        f"measured again with: sparring resume {shlex.quote(str(folder))}"
    )


def _read_evaluations(record: RunRecord, rows: Sequence[Row]) -> None:
    last = redacted(rows[-1])
    opponent = str(last["players"][1]) if len(last["players"]) > 1 else None
    seat = int(last["by_seat"][0]["seat"]) if opponent and not last["paired"] else None
    record.task = Task(str(last["game"]), str(last["game_version"]), opponent, seat)
    record.last = {"seed": int(last["seed"]), "warnings": list(map(str, last["warnings"]))}
    columns = {key: _column(rows, key, whole=True) for key in ("step", *COUNTS)}
    for metric, key in ((WIN_RATE, "interval"), (MEAN_RETURN, "return_interval")):
        columns[metric] = _column(rows, metric)
        ends = np.array([row.get(key) or [np.nan] * 2 for row in rows], float)
        columns |= dict(zip(INTERVAL_COLUMNS[metric], ends.T, strict=True))
    record.stats = tuple(name for name in map(str, last["stats"].keys()) if name not in columns)
    stats = [row["stats"] for row in rows]
    record.evaluations = columns | {name: _column(stats, name) for name in record.stats}


def _read_training(record: RunRecord, rows: Sequence[Row]) -> None:
    if not rows:
        return
    steps, matches = (_column(rows, key, whole=True) for key in ("step", "matches"))
    stats = [row["stats"] for row in rows]
    columns = {name: _column(stats, name) for name in stats[-1]}
    columns |= {name: _column(rows, name) for name in (WIN_RATE, MEAN_RETURN)}
    for name, values in columns.items():
        record.training[name] = _binned(steps, values, matches)
        late = (steps > 0.9 * steps[-1]) & np.isfinite(values) & (matches > 0)
        if late.any():
            record.last_tenth[name] = float(np.average(values[late], weights=matches[late]))
    tallies = [row.get("opponents", {}) for row in rows]
    for name in dict.fromkeys(name for row in tallies for name in row):
        own = [row.get(name, {"matches": 0}) for row in tallies]
        for metric in (WIN_RATE, MEAN_RETURN):
            curve = _binned(steps, _column(own, metric), _column(own, "matches", whole=True))
            if len(curve.steps):
                record.opponents.setdefault(metric, {})[str(name)] = curve
    # A user's learner may log a metric in some rows only, and values that are not numbers.
    numbers = [{k: x for k, x in row.items() if isinstance(x, int | float)} for row in rows]
    for name in dict.fromkeys([*rows[-1], *(name for row in numbers for name in row)]):
        if name not in _NOT_LEARNER_METRICS and name not in columns:
            record.learner[name] = _binned(steps, _column(numbers, name), np.ones(len(rows)))


def _read_league(record: RunRecord, rows: Mapping[str, Sequence[Row]]) -> None:
    members: dict[str, list[Row]] = defaultdict(list)
    for row in rows["member"]:
        members[str(row["member"])].append(row)
    for name, own in members.items():
        columns = _column(own, "step", True), _column(own, WIN_RATE), _column(own, "matches", True)
        record.members[name] = _binned(*columns)
    for pair in (pair for row in rows["league"] for pair in redacted(row["pairs"])):
        tally = record.matchups.setdefault((str(pair["member"]), str(pair["opponent"])), Counter())
        tally.update({key: int(pair[key]) for key in ("wins", "draws", "losses")})


def _column(rows: Sequence[Row], key: str, whole: bool = False) -> np.ndarray:
    if whole:
        return np.array([int(row[key]) for row in rows], np.int64)
    return np.fromiter((row.get(key) for row in rows), float, len(rows))


def _binned(steps: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Curve:
    """Return the weighted means of up to `BINS` bins of consecutive rows, each at its mean step."""
    known = np.isfinite(values) & (weights > 0)
    bins = (np.arange(len(steps)) * BINS // len(steps))[known]
    total, *sums = (
        np.bincount(bins, weights[known] * column) for column in (1, steps[known], values[known])
    )
    return Curve(*(column[total > 0] / total[total > 0] for column in sums))
