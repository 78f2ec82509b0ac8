"""What a training returns."""

import os
from dataclasses import dataclass
from typing import Any

from sparring.display import plots
from sparring.display.results import Summarised, Summary, flat_row, frame
from sparring.evaluation.standings import CrossPlay
from sparring.evaluation.summary import Evaluation, read_evaluation
from sparring.registry import game_title
from sparring.storage.run import Run
from sparring.support.errors import InputError, unknown


@dataclass(frozen=True, repr=False)
class Training(Summarised, os.PathLike[str]):
    """A finished run. It also stands for its folder, and so for its agent."""

    run: str
    steps: int
    seconds: float  # In the training loop, without start-up or evaluation.
    evaluation: Evaluation | None  # None only with final_matches=0.
    table: CrossPlay | None = None  # A league's closing cross-play.

    def __fspath__(self) -> str:
        return self.run

    def __hash__(self) -> int:
        return hash(self.run)  # So that it can be one of a dictionary of opponents.

    def as_json(self) -> dict[str, Any]:
        figures = {"run": self.run, "steps": self.steps, "seconds": self.seconds}
        table = {"table": self.table.as_json()} if self.table else {}
        return {**figures, "evaluation": self.evaluation and self.evaluation.as_json(), **table}

    def summary(self) -> Summary:
        caption = f"{self.run}: {self.steps:,} steps in {self.seconds:,.1f} s."
        if not self.evaluation:
            return Summary(caption)
        last = self.evaluation.summary()
        return last._replace(caption=f"{caption} At the end, {last.caption}")

    def to_frame(self, kind: str = "evaluation") -> Any:
        """Return a pandas DataFrame with a row for each evaluation, or for "train" its metrics."""
        if kind not in ("evaluation", "train"):
            raise unknown("kind", str(kind), ("evaluation", "train"))
        if kind == "train":
            return frame([*map(flat_row, Run(self.run).metrics(kind))])
        return frame(evaluations_of(self.run))

    def plot(self, metric: str | None = None) -> Any:
        """Return a figure of the evaluations by step."""
        from sparring.evaluation.curves import choose_metric, evaluation_band

        rows = evaluations_of(self.run)
        band = evaluation_band([rows], metric := choose_metric(metric, rows))
        if not band:
            raise InputError(f"No evaluation of {self.run} has a {metric}; plot another metric.")
        config = Run(self.run).config()
        game = game_title(config["settings"].get("evaluate_on") or config["game"])
        return plots.curves(game, metric, [plots.Line(config["algo"], band, 0)])


def evaluations_of(run: str) -> list[dict[str, Any]]:
    """Return a run's evaluations as flat rows. Of two at one step, the later counts."""
    rows = Run(run).metrics("evaluation")
    return list({row["step"]: flat_row(read_evaluation(row)) for row in rows}.values())
