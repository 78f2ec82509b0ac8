"""What a study returns."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sparring.evaluation.summary import read_evaluation
from sparring.storage.study import FAILED, FINISHED, StudyRun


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
    evaluation: dict[str, Any] | None  # The last one, as `eval --json` gives it.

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


@dataclass(frozen=True, kw_only=True)
class Study(os.PathLike[str]):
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


class Stopped(KeyboardInterrupt):
    """The study was asked to stop, and its runs have saved."""

    def __init__(self, study: Study) -> None:
        super().__init__("Stopped, with every run saved. The same command goes on from here.")
        self.study = study
