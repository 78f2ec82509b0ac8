"""A search's job, as a worker does it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.display.results import flat_row
from sparring.evaluation.identity import Stored
from sparring.evaluation.summary import Evaluation
from sparring.reporting.live import Dashboards
from sparring.storage.tuning import COMPLETE, PRUNED, RUNNING
from sparring.training.callbacks import LiveRun
from sparring.workflows.study.work import train_run

Curve = Sequence[tuple[float, float]]
_FEWEST_TRIALS = 4  # That are complete, before any is pruned.
_EARLIEST, _LATEST = 0.25, 0.85  # Shares of the budget between which a trial may be pruned.


@dataclass
class MedianStopping:
    """A callback that ends a trial whose best score so far is below the complete ones' median.

    It is given their curves as it begins, so it needs no word from the search, wherever it runs.
    """

    metric: str
    curves: Sequence[Curve]
    pruned: bool = False
    _best: float = -np.inf
    _seen: Evaluation | None = None
    _progress: float = 0.0  # At the last call, which was no later than a new evaluation.

    def __call__(self, run: LiveRun) -> None:
        share, self._progress = self._progress, run.progress
        if run.evaluation is self._seen or len(self.curves) < _FEWEST_TRIALS:
            return
        self._seen = run.evaluation
        self._best = np.fmax(
            self._best, np.float64(flat_row(vars(run.evaluation)).get(self.metric))
        )
        others = [np.interp(share, *np.transpose(curve)) for curve in self.curves]
        if _EARLIEST <= share <= _LATEST and self._best < np.median(others):
            self.pruned = True
            run.stop()


def run_trial(
    arguments: Mapping[str, Any],
    seed: int,
    expected: Stored | None,
    metric: str,
    curves: Sequence[Curve],
    folder: Path,
) -> str:
    """Begin or resume a run, and return its status."""
    stopping = MedianStopping(metric, curves)
    if not train_run(arguments, seed, Dashboards(False, None), expected, (), folder, [stopping]):
        return RUNNING
    return PRUNED if stopping.pruned else COMPLETE
