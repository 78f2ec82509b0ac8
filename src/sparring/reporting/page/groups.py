"""Grouping runs that differ only in their seed, and naming each group by what sets it apart.

Runs are pooled only if their settings and their identities (see `evaluation/identity.py`) agree.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from sparring.display.plots import Band
from sparring.evaluation.aggregates import Estimate, estimate
from sparring.evaluation.curves import INTERVAL_COLUMNS, limits_of, over_seeds
from sparring.evaluation.digests import digest_of
from sparring.evaluation.history import evaluation_roles
from sparring.evaluation.identity import roles_of
from sparring.registry import game_title
from sparring.reporting.page.reading import as_typed
from sparring.reporting.page.runs import Curve, RunRecord, Task
from sparring.storage.study import FINISHED
from sparring.support.errors import InputError
from sparring.support.names import parse

_T = TypeVar("_T")
_K = TypeVar("_K", bound=Hashable)
# Keys of run.json that are not settings to compare runs by.
_NOT_SETTINGS = {
    *("format", "settings", "versions", "working_folder", "objects", "seats", "seed"),
    *("id", "group", "tensorboard", "wandb", "identity", "changes", "imitates"),
}
# What is measured and saved, and when: these do not change what is learnt.
_SCHEDULE = {
    *("log_every", "evaluate_every", "checkpoint_every", "video_every", "keep_matches"),
    *("evaluate_matches", "final_matches", "evaluate_against", "evaluate_on"),
}
_UNUSED = {(key, as_typed(0.0)) for key in ("stop_at", "barrier", "average")}
_UNUSED |= {("matchmaking", as_typed(None))}
_CODE = ("the learner", "the network")  # The roles in an identity that are the user's own code.


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in their seeds."""

    game: str  # With its opponent, as the page names it.
    setup: str
    runs: list[RunRecord]

    @property
    def title(self) -> str:
        """The game, for plots and tables."""
        return game_title(self.game)

    @property
    def finished(self) -> list[RunRecord]:
        return [run for run in self.runs if run.status == FINISHED]

    @property
    def planned(self) -> int:
        return sum({(run.source, run.factors): run.planned or 1 for run in self.runs}.values())

    def scores(self, metric: str) -> np.ndarray:
        scores = np.array([run.final(metric) for run in self.finished])
        return scores[np.isfinite(scores)]

    def score(self, metric: str) -> Estimate:
        """Return the IQM of the final scores, with its interval over seeds.

        One seed, or seeds that agree exactly, give no such interval. They get that of their
        evaluations' matches instead.
        """
        runs = [run for run in self.finished if np.isfinite(run.final(metric))]
        if not runs:
            return Estimate(np.nan)
        found = estimate([self.scores(metric)], limits_of(metric))
        if metric in INTERVAL_COLUMNS and not found.low < found.high:
            ends = np.array([[run.final(key) for key in INTERVAL_COLUMNS[metric]] for run in runs])
            return Estimate(found.value, *ends.mean(axis=0).tolist())
        return found

    def evaluation(self, metric: str) -> Band | None:
        found = self.band(lambda run: run.evaluation(metric), metric)
        if found and metric in INTERVAL_COLUMNS and len(self.runs) == 1:
            columns = self.runs[0].evaluations
            for row, key in enumerate(INTERVAL_COLUMNS[metric], 1):
                found.values[row] = np.interp(found.steps, columns["step"], columns[key])
        return found

    def band(self, curve_of: Callable[[RunRecord], Curve | None], metric: str) -> Band | None:
        """Aggregate the runs' curves, each as far as it goes, up to the shortest finished one."""
        curves = {run: c for run in self.runs if (c := curve_of(run)) and len(c.steps)}
        if not curves:
            return None
        ends = [curve.steps[-1] for run, curve in curves.items() if run.status == FINISHED]
        return over_seeds(list(curves.values()), metric, min(ends, default=None))


def group_by(items: Iterable[_T], key: Callable[[_T], _K]) -> dict[_K, list[_T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def by_game(groups: Iterable[Group]) -> dict[str, list[Group]]:
    return group_by(groups, lambda group: group.game)


def settings_of(run: RunRecord) -> dict[str, str]:
    """Return a run's settings as text, without its seed."""
    config = {key: value for key, value in run.config.items() if key not in _NOT_SETTINGS}
    if source := config.pop("reward_source", None):  # A file may change between two runs.
        digest = hashlib.sha256(str(source).encode(errors="replace")).hexdigest()[:6]
        config["reward"] = f"{config.get('reward')} ({digest})"
    return {str(key): as_typed(value) for key, value in (config | run.config["settings"]).items()}


def group(runs: Sequence[RunRecord]) -> list[Group]:
    """Return the groups of the runs that have begun, game by game."""
    tasks = _tasks([run for run in runs if run.config])
    setups = {run: _setup(run, task) for run, task in tasks.items()}
    varying: dict[str, set[str]] = defaultdict(set)  # By learner: the settings in its names.
    # A setup's scores are pooled over games, so its code must be the same on all of them.
    by_code = group_by(tasks, lambda run: (setups[run]["algo"], setups[run].get("network")))
    for (algo, _), alike in by_code.items():
        for run, content in _contents(alike, lambda _: _CODE).items():
            setups[run]["inputs"] = content
            varying[algo].add("inputs")
    for alike in group_by(tasks, lambda run: (tasks[run], frozenset(setups[run].items()))).values():
        for run, content in _contents(alike, _trained_by).items():
            setups[run]["inputs"] = content
    # Defaults depend on the learner and the game, so a setting must vary within both to count.
    for (_, algo), alike in group_by(tasks, lambda run: (tasks[run], setups[run]["algo"])).items():
        for key in set().union(*(setups[run] for run in alike)):
            if len({setups[run].get(key) for run in alike}) > 1:
                varying[algo].add(key)

    def name(run: RunRecord) -> str:
        algo = setups[run]["algo"]
        pairs = [f"{key}={value}" for key, value in setups[run].items() if key in varying[algo]]
        return f"{algo} ({', '.join(pairs)})" if pairs else algo

    titles, groups = _titles(list(dict.fromkeys(tasks.values()))), []
    for task, alike in group_by(tasks, tasks.__getitem__).items():
        for setup, seeds in group_by(alike, name).items():
            groups += [Group(titles[task], *part) for part in _split_repeated_seeds(setup, seeds)]
    return groups


def _tasks(runs: Sequence[RunRecord]) -> dict[RunRecord, Task]:
    """Return each run's task. One with no evaluation yet takes that of a run configured alike."""

    def requested(run: RunRecord) -> tuple[str, ...]:
        given = run.config | run.config["settings"]
        keys = ("game", "against", "seat", "evaluate_on", "evaluate_against")
        return tuple(str(given.get(key)) for key in keys)

    known = {requested(run): run.task for run in runs if run.task}
    tasks = {
        run: run.task or known.get(requested(run)) or Task(run.config["game"], "", None, None)
        for run in runs
    }
    for alike in group_by(runs, tasks.__getitem__).values():
        contents = _contents([run for run in alike if run.task], _evaluated_by)
        digests = {run: _digest(run, sorted(_roles(run))) for run in alike}
        by_identity = {digests[run]: content for run, content in contents.items()}
        for run in alike:
            tasks[run] = replace(tasks[run], content=by_identity.get(digests[run], ""))
    return tasks


def _roles(run: RunRecord) -> dict[str, dict[str, str]]:
    return roles_of(run.config.get("identity"))


def _evaluated_by(run: RunRecord) -> list[str]:
    game, opponent = evaluation_roles(_roles(run))
    # `random` has no contents, and has no role in the identity when it is self-play's default.
    return [game] if not run.task or run.task.opponent == "random" else [game, opponent]


def _trained_by(run: RunRecord) -> list[str]:
    return [role for role in sorted(_roles(run)) if role not in _SCHEDULE]


def _digest(run: RunRecord, wanted: Iterable[str]) -> str:
    roles = _roles(run)
    return digest_of([[*roles[role].values()] for role in wanted if role in roles])


def _contents(
    runs: Sequence[RunRecord], wanted: Callable[[RunRecord], Iterable[str]]
) -> dict[RunRecord, str]:
    """Return a short digest of each run's `wanted` roles, or nothing if all are the same."""
    found = {run: _digest(run, wanted(run))[:6] for run in runs if _roles(run)}
    return {run: found.get(run, "unknown") for run in runs} if len({*found.values()}) > 1 else {}


def _setup(run: RunRecord, task: Task) -> dict[str, str]:
    settings = {key: value for key, value in settings_of(run).items() if key not in _SCHEDULE}
    # Runs from before these existed lack them, and are no different for that.
    settings = {key: x for key, x in settings.items() if (key, x) not in _UNUSED}
    trained_elsewhere = run.config["settings"].get("evaluate_on")
    head, options = split_name(run.config["game"] if trained_elsewhere else task.game)
    algo = run.config["algo"] + ("" if run.config.get("bots") is None else " league")
    named = {f"game.{key}" if key in settings else key: value for key, value in options.items()}
    mixed = {"changed": "midway"} if run.changed_midway else {}
    return named | settings | mixed | {"algo": algo, "game": head}


def _split_repeated_seeds(setup: str, runs: list[RunRecord]) -> list[tuple[str, list[RunRecord]]]:
    """Split a group by folder if a seed occurs twice, since such runs are not independent."""
    if len({run.seed for run in runs}) == len(runs):
        return [(setup, runs)]
    parts = group_by(runs, lambda run: (run.source, run.factors))
    sources = Counter(source for source, _ in parts)
    return [
        (f"{setup} from {factors if sources[source] > 1 else source}", part)
        for (source, factors), part in parts.items()
    ]


def _titles(tasks: Sequence[Task]) -> dict[Task, str]:
    titles = {}
    for task in tasks:
        head, options = split_name(task.game)
        titles[task] = ", ".join([head, *(f"{key}={value}" for key, value in options.items())])
        titles[task] += f" against {task.opponent}" if task.opponent else ""
        titles[task] += "" if task.seat is None else f", seat {task.seat}"
        titles[task] += f" (inputs {task.content})" if task.content else ""
    taken = Counter(titles.values())
    return {
        task: f"{title}, version {task.version or '?'}" if taken[title] > 1 else title
        for task, title in titles.items()
    }


def split_name(game: str) -> tuple[str, dict[str, str]]:
    try:
        name = parse(game)
    except InputError:  # A game that was given as an object may have any name.
        return game, {}
    return str(name.without(*name.options)), name.options
