"""What a study returns."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from sparring.display import plots
from sparring.display.results import Summarised, Summary, flat_row, frame, with_columns
from sparring.display.tables import number, percent
from sparring.evaluation.summary import read_evaluation
from sparring.registry import game_title
from sparring.storage.run import Run
from sparring.storage.study import FAILED, FINISHED, StudyRun
from sparring.support.errors import InputError
from sparring.workflows.training_result import evaluations_of


@dataclass(frozen=True, kw_only=True)
class RunResult(os.PathLike[str]):
    """One of a study's runs. It also stands for its folder, and so for its agent."""

    run: str
    factors: dict[str, Any]
    seed: int
    status: str  # finished, unfinished, failed or waiting.
    error: str | None
    steps: int | None  # These three are None until it is finished.
    seconds: float | None
    evaluation: dict[str, Any] | None = field(repr=False)  # The last, as in `eval --json`.

    @classmethod
    def of(cls, run: StudyRun, shown: Path) -> "RunResult":
        result = run.result() or {}
        figures = {key: result.get(key) for key in ("steps", "seconds", "evaluation")}
        figures["evaluation"] = figures["evaluation"] and read_evaluation(figures["evaluation"])
        return cls(
            run=str(shown),
            factors=run.factors,
            seed=run.seed,
            status=run.status,
            error=run.error,
            **figures,
        )

    def __fspath__(self) -> str:
        return self.run

    @property
    def labels(self) -> tuple[str, ...]:
        """The factors' values, for a table."""
        return tuple("-" if value is None else str(value) for value in self.factors.values())


@dataclass(frozen=True, kw_only=True, repr=False)
class Study(Summarised, os.PathLike[str]):
    """How a study stands. It also stands for its folder."""

    study: str
    runs: list[RunResult]
    trained: int  # Runs that this call finished.
    until_stopped: bool

    @property
    def finished(self) -> int:
        return sum(run.status == FINISHED for run in self.runs)

    @property
    def failed(self) -> int:
        return sum(run.status == FAILED for run in self.runs)

    def __fspath__(self) -> str:
        return self.study

    def as_json(self) -> dict[str, Any]:
        return {"study": self.study, "finished": self.finished, "failed": self.failed} | asdict(
            self
        )

    def summary(self) -> Summary:
        """Return each cell's last evaluations, over its finished seeds."""
        rows = []
        for runs in self._cells():
            found = [run.evaluation for run in runs if run.evaluation]
            rates = [x for evaluation in found if (x := evaluation["win_rate"]) is not None]
            returns = [x for evaluation in found if (x := evaluation["mean_return"]) is not None]
            figures = [percent(pick(rates) if rates else None) for pick in (fmean, min, max)]
            mean_return = number(fmean(returns) if returns else None)
            rows.append((*runs[0].labels, f"{len(found)} of {len(runs)}", *figures, mean_return))
        names = tuple(self.runs[0].factors)
        header = (*names, "seeds", "win rate", "lowest", "highest", "mean return")
        caption = f"{self.study}: {self.finished:,} of {len(self.runs):,} runs are finished."
        return Summary(caption, header, rows, len(names))

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each run, and its last evaluation."""
        rows = []
        for run in self.runs:
            row = {key: getattr(run, key) for key in ("seed", "status", "steps", "seconds", "run")}
            row = with_columns(run.factors, row, "run")
            rows.append(with_columns(row, flat_row(run.evaluation or {}), "evaluation"))
        return frame(rows)

    def plot(self, metric: str | None = None) -> Any:
        """Return a figure of each cell's finished runs over seeds, with a panel for each game."""
        from sparring.evaluation.curves import choose_metric, evaluation_band

        done = ([run for run in runs if run.status == FINISHED] for runs in self._cells())
        cells = [(runs[0], [evaluations_of(run.run) for run in runs]) for runs in done if runs]
        metric = choose_metric(metric, [row for _, runs in cells for rows in runs for row in rows])
        panels, styles = dict[str, list[plots.Line]](), dict[str, int]()
        for first, runs in cells:
            config = Run(first.run).config()
            factors = {k: x for k, x in first.factors.items() if k != "game" and x is not None}
            name = ", ".join(f"{key}={value}" for key, value in factors.items()) or config["algo"]
            game = first.factors.get("game") or config["game"].partition(",")[0]
            if band := evaluation_band(runs, metric):
                line = plots.Line(name, band, styles.setdefault(name, len(styles)))
                panels.setdefault(game_title(game), []).append(line)
        if not panels:
            raise InputError(f"No finished run of {self.study} has a {metric} to plot.")
        return plots.curves_by_game(panels, metric)

    def _cells(self) -> list[list[RunResult]]:
        cells: dict[Path, list[RunResult]] = {}
        for run in self.runs:
            cells.setdefault(Path(run.run).parent, []).append(run)
        return list(cells.values())


class Stopped(KeyboardInterrupt):
    """The study was asked to stop, and its runs have saved."""

    def __init__(self, study: Study) -> None:
        super().__init__("Stopped, with every run saved. The same command goes on from here.")
        self.study = study
