"""What a user's callback sees of a run, and may do to it."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

from sparring.evaluation.summary import Evaluation
from sparring.players.agent import Agent
from sparring.support.errors import InputError


class LiveRun:
    """A training, as a callback is given it after each batch."""

    def __init__(self, agent: Agent, log: Callable[[str, float], None]) -> None:
        self.agent = agent  # It goes on learning; `agent.save` keeps it as it is now.
        self.step = 0
        self.progress = 0.0  # The share of the budget that is spent.
        self.stage = 0  # Of a curriculum.
        self.evaluation: Evaluation | None = None  # The last since the run began or was resumed.
        self.stopped = False
        self._log = log

    def log(self, name: str, value: SupportsFloat) -> None:
        """Add a figure to the metrics. A row has the mean of those given since the last row."""
        try:
            number = float(value)
        except (TypeError, ValueError):
            raise InputError(f"run.log({name!r}) got {repr(value)[:60]}; give a number.") from None
        self._log(str(name), number)

    def stop(self) -> None:
        """End the training after this batch: it saves, evaluates and returns."""
        self.stopped = True


Callback = Callable[[LiveRun], Any]
Callbacks = Callback | Sequence[Callback] | None


def as_list(given: Callbacks) -> list[Callback]:
    callbacks = [] if given is None else [*given] if isinstance(given, list | tuple) else [given]
    for callback in callbacks:
        if not callable(callback):
            raise InputError(
                f"callback is {repr(callback)[:60]}. Give a function that takes the run, "
                f"or a list of them."
            )
    return callbacks  # type: ignore[return-value]
