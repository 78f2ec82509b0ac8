"""A run's metrics, as they are logged, in TensorBoard and in Weights & Biases."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sparring.interop.wandb import read_project, start_wandb
from sparring.storage.run import Run
from sparring.support.errors import require
from sparring.support.privacy import publishable

Show = Callable[[Mapping[str, Any]], None]
_NOT_METRICS = ("step", "seed")


@dataclass(frozen=True)
class Dashboards:
    """Where a run's metrics are shown. This does not affect the results."""

    tensorboard: bool = False
    wandb: str | None = None  # PROJECT or ENTITY/PROJECT.
    group: str | None = None  # The W&B group, which a study gives to the seeds of one setting.

    def check(self) -> None:
        if self.tensorboard:
            require("tensorboard.summary", "tensorboard")
        if self.wandb is not None:
            read_project(self.wandb)
            require("wandb", "wandb")

    @contextlib.contextmanager
    def opened(self, run: Run) -> Iterator[Show]:
        """Yield a function that logs a row of metrics to every dashboard."""
        with contextlib.ExitStack() as stack:
            dashboards = [stack.enter_context(_tensorboard(run))] if self.tensorboard else []
            if self.wandb:
                dashboards.append(stack.enter_context(_wandb(run, self.wandb, self.group)))

            def show(row: Mapping[str, Any]) -> None:
                for dashboard in dashboards:
                    dashboard(row)

            yield show


def _scalars(row: Mapping[str, Any]) -> dict[str, float]:
    """Return a row's numbers, under names such as evaluation/win_rate and train/stats.gain."""
    section = row.get("member", row["kind"])
    values = {**row, **{f"stats.{name}": x for name, x in row.get("stats", {}).items()}}
    for opponent, tally in row.get("opponents", {}).items():
        name = publishable(opponent)
        values |= {f"against.{name}.{key}": tally[key] for key in ("win_rate", "mean_return")}
    return {
        f"{section}/{name}": value
        for name, value in values.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
        if name not in _NOT_METRICS and math.isfinite(value)
    }


@contextlib.contextmanager
def _tensorboard(run: Run) -> Iterator[Show]:
    """Write the event file anew from the log, since `resume` may have dropped some of its rows."""
    folder = run.folder.absolute() / "tensorboard"
    for earlier in folder.glob("events.out.tfevents.*"):
        earlier.unlink()
    writer = require("tensorboard.summary", "tensorboard").Writer(os.fspath(folder))

    def show(row: Mapping[str, Any]) -> None:
        for name, value in _scalars(row).items():
            writer.add_scalar(name, value, row["step"])
        writer.flush()

    with contextlib.closing(writer):
        for row in run.metrics():
            show(row)
        yield show


@contextlib.contextmanager
def _wandb(run: Run, project: str, group: str | None) -> Iterator[Show]:
    config, folder = run.config(), run.folder.absolute()
    dashboard = start_wandb(
        project,
        name=f"{group}/{folder.name}" if group else folder.name,
        group=group,
        dir=os.fspath(folder),
        config={key: x for key, x in config.items() if key not in ("working_folder", "identity")},
        id=config["id"],
        resume="allow",
        settings={"quiet": True, "console": "off"},
    )
    # W&B's own step must always increase, but a resumed run goes back to its checkpoint.
    dashboard.define_metric("*", step_metric="step")
    status = 1
    try:
        yield lambda row: dashboard.log({"step": row["step"], **_scalars(row)})
        status = 0
    finally:
        dashboard.finish(exit_code=status)
