"""An EvoMan study in the FinalData layout, which existing analysis scripts read."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from sparring.core.abilities import ability
from sparring.registry import make_game
from sparring.storage.outputs import Outputs
from sparring.storage.run import Run
from sparring.storage.study import StudyRun
from sparring.support.errors import InputError

NAME = "FinalData"
Row = list[Any]


class _Fights(Protocol):
    """What the layout needs of a game."""

    only_enemy: str
    options: Any  # With `start`, `player_weight` and `enemy_weight`.


@dataclass(frozen=True)
class Entry:
    """One cell of a study."""

    game: str
    algo: str
    settings: Mapping[str, Any]
    factors: Mapping[str, Any]

    @cached_property
    def rules(self) -> _Fights:
        if (game := ability(make_game(self.game), _Fights)) is None:
            raise InputError(
                f"game is {self.game}, but {NAME} has a place only for EvoMan against one "
                f"scripted enemy. `sparring report` gives any study's tables as CSV."
            )
        return game

    @property
    def enemy(self) -> str:
        return self.rules.only_enemy

    @property
    def weights(self) -> tuple[float, float]:
        return self.rules.options.player_weight, self.rules.options.enemy_weight

    def folder(self, seed: int) -> Path:
        start = "StaticIni" if self.rules.options.start == "fixed" else "RandomIni"
        return Path(start, self.algo.upper(), f"run{seed}", self.enemy)


def check(entries: Sequence[Entry]) -> None:
    """Refuse a study that the layout has no room for."""
    places: dict[tuple[Path, tuple[float, float]], Entry] = {}
    for entry in entries:
        other = places.setdefault((entry.folder(0), entry.weights), entry)
        if keys := [key for key, value in entry.factors.items() if value != other.factors[key]]:
            raise InputError(
                f"{NAME} tells runs apart only by start, algo, enemy and the two weights, but "
                f"this study also varies {' and '.join(keys)}. Make a study of each value."
            )
        if not entry.settings["keep_matches"]:
            raise InputError(f"keep_matches is false, but {NAME} lists every fight. Leave it out.")


def export(folder: Path, runs: Iterable[tuple[Entry, StudyRun]]) -> None:
    """Make `folder` show these runs and no others. Files that it did not write are kept."""
    groups: dict[Path, list[tuple[Entry, Run]]] = defaultdict(list)
    for entry, run in runs:
        groups[entry.folder(run.seed)].append((entry, Run(run.folder)))
    Outputs(folder).write(
        {
            (place / path).as_posix(): data
            for place, group in groups.items()
            for path, data in _files(group)
        }
    )
    for place, group in groups.items():
        for entry, _ in group:
            (folder / place / "videos" / _braced(entry)).mkdir(parents=True, exist_ok=True)


def _files(group: Sequence[tuple[Entry, Run]]) -> Iterator[tuple[Path, bytes | Path]]:
    """Yield what one enemy's folder holds. Its four tables have a row for each pair of weights."""
    tables: dict[str, list[Row]] = defaultdict(list)
    for entry, run in group:
        settings, (player, enemy), own = entry.settings, entry.weights, _braced(entry)
        rows = run.matches()
        training = [row for row in rows if row["kind"] == "train"]
        # The final evaluation is longer. Only its first fights are comparable with the others.
        fights = slice(settings["evaluate_matches"] or None)
        evaluations = [row for row in rows if row["kind"] == "evaluation"]
        wins: list[Row] = [
            _numbers(x and int(x == 1) for x in row["outcomes"][fights]) for row in evaluations
        ]
        returns: list[Row] = [_numbers(row["returns"][fights]) for row in evaluations]
        for name, table in (("wins", wins), ("rewards", returns)):
            lines = zip(evaluations, table, strict=True)
            data = _as_csv([row["step"], len(values), "", *values] for row, values in lines)
            yield Path("raw-data", own, f"{name}.csv"), data

        lengths = [entry.enemy, ""]
        rewards = [f"{entry.enemy} ({player}, {enemy})", str(round(100 * (enemy - player), 9))]
        tables["Training_lengths"].append(lengths + [x for r in training for x in r["decisions"]])
        tables["Training_rewards"].append(
            rewards + _numbers(x for row in training for x in row["returns"])
        )
        tables["Evaluation_lengths"].append(
            lengths + [_mean(row["decisions"][fights]) for row in evaluations]
        )
        tables["Evaluation_rewards"].append(rewards + list(map(_mean, returns)))

        agents, every = run.agents(), settings["checkpoint_every"] or settings["evaluate_every"]
        for step, path in agents.items():
            if step % (every or 1) == 0 or step == max(agents):  # Skip saves made by Ctrl-C.
                yield Path("models", own, path.name), path
        for step, replay in run.replays().items():
            path = video if (video := run.video_path(step)).exists() else replay
            yield Path("videos", own, path.name), path
    for name, table in tables.items():
        yield Path(f"{name}.csv"), _as_csv(table)


def _braced(entry: Entry) -> str:
    return "({{{}}}, {{{}}})".format(*entry.weights)


def _numbers(values: Iterable[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]


def _mean(values: Sequence[float]) -> float:
    return round(math.fsum(values) / len(values), 9)


def _as_csv(rows: Iterable[Row]) -> bytes:
    file = io.StringIO()
    csv.writer(file, quotechar="'", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return file.getvalue().encode()
