"""Runs as a report needs them: their curves as arrays, and how far each has come."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sparring.evaluation.summary import is_measured, no_estimate, read_evaluation
from sparring.reporting.page.reading import shown, sound
from sparring.storage import tensors
from sparring.storage.run import Run
from sparring.storage.study import FAILED, FINISHED, RESULT, UNFINISHED, WAITING, StudyFolder
from sparring.support.errors import InputError

DAMAGED = "damaged"
WIN_RATE, MEAN_RETURN = "win_rate", "mean_return"
ENDS = {WIN_RATE: ("low", "high"), MEAN_RETURN: ("return_low", "return_high")}  # Of intervals.
COUNTS = ("matches", "wins", "draws", "losses", "errors")
STRETCHES = 50  # Into which training's rows are pooled; one row may hold only a few matches.
_NOT_THE_LEARNER_S = {"kind", "step", "seconds", "member", "stats", "mean_decisions", *COUNTS}
Row = Mapping[str, Any]


@dataclass(frozen=True)
class Curve:
    steps: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Task:
    """What an agent was evaluated on. Only scores on the same task are set side by side."""

    game: str
    version: str
    opponent: str | None
    seat: int | None
    content: str = ""  # Tells apart games or opponents that went by one name.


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
    plan: dict[str, Any] = field(default_factory=dict)
    task: Task | None = None  # Known from its first evaluation on.
    step: int = 0
    seconds: float = 0.0
    evaluations: dict[str, np.ndarray] = field(default_factory=dict)  # Columns; NaN for none.
    stats: tuple[str, ...] = ()  # The game's own figures among them.
    last: dict[str, Any] = field(default_factory=dict)  # The last one's seed and warnings.
    training: dict[str, Curve] = field(default_factory=dict)
    late: dict[str, float] = field(default_factory=dict)  # Means over training's last tenth.
    learner: dict[str, Curve] = field(default_factory=dict)
    members: dict[str, Curve] = field(default_factory=dict)  # A league's, by training win rate.
    met: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)

    @property
    def changed_midway(self) -> list[str]:
        """What changed after some of the run's training, and before the rest."""
        changes = self.plan.get("changes", ())
        return [text for x in changes if 0 < x["step"] < self.step for text in x["changed"]]

    def evaluation(self, metric: str) -> Curve | None:
        if metric not in self.evaluations:
            return None
        return _known(self.evaluations["step"], self.evaluations[metric])

    def final(self, metric: str) -> float:
        """Return the last evaluation's figure, never the best one's: that would be the luckiest."""
        return float(self.evaluations[metric][-1]) if metric in self.evaluations else np.nan


def read_run(folder: Path, name: str) -> RunRecord:
    """Return a run. One that is damaged is marked so, and spoils no other."""
    listed: dict[str, Any] = {"folder": folder, "name": name, "source": name, "seed": 0}
    try:
        _fill(record := RunRecord(status=UNFINISHED, **listed))
    except InputError as error:
        record = RunRecord(status=DAMAGED, error=str(error), **listed)
    return record


def read_study(study: StudyFolder, source: str) -> list[RunRecord]:
    """Return all of a study's runs. One that is damaged is marked so, and spoils no other."""
    with sound(study.listing_path):
        listing, records = study.listing(), []
        for run in study.runs(listing):
            listed: dict[str, Any] = {
                "folder": run.folder,
                "name": f"{source}/{run.folder.relative_to(study.folder).as_posix()}",
                "source": source,
                "seed": run.seed,
                "factors": ", ".join(
                    f"{k}={v}" for k, v in shown(run.factors).items() if v is not None
                ),
                "planned": listing.seeds,
            }
            record = RunRecord(status=run.status, error=run.error, **listed)
            try:
                if run.status == FINISHED or (
                    run.status != WAITING and Run(run.folder).plan_path.exists()
                ):
                    _fill(record)
                    record.status = FAILED if record.status == FAILED else run.status
                with sound(run.folder / RESULT):
                    if (result := run.result()) and record.final("step") < result["steps"]:
                        raise InputError(_lost(run.folder))
                if record.status == FINISHED and not record.task:
                    raise InputError(_lost(run.folder))
            except InputError as error:
                record = RunRecord(status=DAMAGED, error=str(error), **listed)
            records.append(record)
    return records


def _fill(record: RunRecord) -> None:
    run = Run(record.folder)
    with sound(run.plan_path):
        record.plan = plan = shown(run.plan())
        plan |= {"game": str(plan["game"]), "algo": str(plan["algo"]), "seat": plan["seat"]}
        plan |= {key: dict(plan[key]) for key in ("settings", "versions")}
        for change in plan.get("changes", ()):
            change |= {"step": int(change["step"]), "changed": list(map(str, change["changed"]))}
        record.seed, budget = int(plan["seed"]), float(plan["steps"] or "inf")
        open_ended = bool(plan["minutes"] or plan["settings"].get("max_matches"))
    saved, closed = _saved_steps(run)  # First, as a run under way logs before it saves.
    with sound(run.metrics_path):
        rows: dict[str, list[Row]] = defaultdict(list)
        for row in run.metrics():
            rows[row["kind"]].append(row)
            record.step, record.seconds = max(record.step, int(row["step"])), float(row["seconds"])
        _read_training(record, rows["train"])
        _read_league(record, rows)
        if rows["evaluation"]:
            # An evaluation that failed and was made again stands once.
            by_step = {row["step"]: read_evaluation(row) for row in rows["evaluation"]}
            _read_evaluations(record, evaluations := list(by_step.values()))
            last = evaluations[-1]
            closing = open_ended and last["matches"] == plan["settings"].get("final_matches")
            if last["step"] == record.step and (record.step >= budget or closing):
                record.status = FINISHED if is_measured(last) else FAILED
                record.error = record.error or (None if is_measured(last) else no_estimate(last))
            if len(last["players"]) == 1 and not np.isfinite(record.evaluations[WIN_RATE]).any():
                record.training.pop(WIN_RATE, None)
                record.late.pop(WIN_RATE, None)
        if record.step < saved or (closed and not record.final("step") >= closed):
            record.error = record.error or _lost(run.folder)


def _saved_steps(run: Run) -> tuple[int, int]:
    """Return the steps of a run's checkpoint and of its closing evaluation, or 0 for unknown."""
    try:
        position = tensors.read_header(run.state_path, "state")["position"]
        return int(position["step"]), int(position["examined"])
    except (OSError, InputError, LookupError, TypeError):
        return 0, 0


def _lost(folder: Path) -> str:
    return (
        f"{Run(folder).metrics_path} has lost its last rows. Restore it, or have the run "
        f"measured again with: sparring resume {shlex.quote(str(folder))}"
    )


def _read_evaluations(record: RunRecord, rows: Sequence[Row]) -> None:
    last = shown(rows[-1])
    opponent = str(last["players"][1]) if len(last["players"]) > 1 else None
    seat = int(last["by_seat"][0]["seat"]) if opponent and not last["paired"] else None
    record.task = Task(str(last["game"]), str(last["game_version"]), opponent, seat)
    record.last = {"seed": int(last["seed"]), "warnings": list(map(str, last["warnings"]))}
    columns = {key: _column(rows, key, whole=True) for key in ("step", *COUNTS)}
    for metric, key in ((WIN_RATE, "interval"), (MEAN_RETURN, "return_interval")):
        columns[metric] = _column(rows, metric)
        ends = np.array([row.get(key) or [np.nan] * 2 for row in rows], float)
        columns |= dict(zip(ENDS[metric], ends.T, strict=True))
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
        record.training[name] = _pooled(steps, values, matches)
        late = (steps > 0.9 * steps[-1]) & np.isfinite(values) & (matches > 0)
        if late.any():
            record.late[name] = float(np.average(values[late], weights=matches[late]))
    for name in rows[-1]:
        if name not in _NOT_THE_LEARNER_S and name not in columns:
            record.learner[name] = _pooled(steps, _column(rows, name), np.ones(len(rows)))


def _read_league(record: RunRecord, rows: Mapping[str, Sequence[Row]]) -> None:
    members: dict[str, list[Row]] = defaultdict(list)
    for row in rows["member"]:
        members[str(row["member"])].append(row)
    for name, own in members.items():
        columns = _column(own, "step", True), _column(own, WIN_RATE), _column(own, "matches", True)
        record.members[name] = _pooled(*columns)
    for pair in (pair for row in rows["league"] for pair in shown(row["pairs"])):
        tally = record.met.setdefault((str(pair["member"]), str(pair["opponent"])), Counter())
        tally.update({key: int(pair[key]) for key in ("wins", "draws", "losses")})


def _column(rows: Sequence[Row], key: str, whole: bool = False) -> np.ndarray:
    if whole:
        return np.array([int(row[key]) for row in rows], np.int64)
    return np.fromiter((row.get(key) for row in rows), float, len(rows))


def _known(steps: np.ndarray, values: np.ndarray) -> Curve:
    known = np.isfinite(values)
    return Curve(steps[known], values[known])


def _pooled(steps: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Curve:
    """Return the weighted means of up to `STRETCHES` runs of rows, each at its mean step."""
    known = np.isfinite(values) & (weights > 0)
    stretch = (np.arange(len(steps)) * STRETCHES // len(steps))[known]
    total, *sums = (
        np.bincount(stretch, weights[known] * column) for column in (1, steps[known], values[known])
    )
    return Curve(*(column[total > 0] / total[total > 0] for column in sums))
