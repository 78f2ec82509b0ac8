"""Running Python that nobody has reviewed, in Monty: an interpreter of its own, in a child process.

It is given no files, no network and no environment. Its limits are off unless they are set.
"""

import contextlib
import re
import sys
from collections.abc import Mapping
from typing import Any

from sparring.support.errors import require

MAX_MEMORY = 256 * 2**20
SECONDS = 5.0  # For one call.


class CodeError(Exception):
    """What is wrong with the code, in words for its author."""


class Sandbox:
    """One session: what `run` defines stays defined. After an error it is good for nothing."""

    def __init__(self) -> None:
        self._monty = monty = require("pydantic_monty", "llm")
        self._stack = contextlib.ExitStack()
        self._fed, self._theirs = 0, -1
        self._lines: Mapping[int, int] = {}
        # CPU time where it can be had, so that a busy machine does not fail sound code.
        clock = "cpu" if sys.platform == "linux" else "wall"
        pool = monty.Monty(max_processes=1, request_timeout=20 * SECONDS, execution_clock=clock)
        limits = {"max_feed_duration_secs": SECONDS, "max_memory": MAX_MEMORY}
        self._session = self._stack.enter_context(
            self._stack.enter_context(pool).checkout(limits=limits, os_policy={"sleep": "zero"})
        )

    def load(self, source: str, lines: Mapping[int, int] | None = None) -> None:
        """Run the untrusted code. Errors, now and later, name its lines, renumbered by `lines`."""
        self._theirs, self._lines = self._fed, lines or {}
        self.run(source)

    def run(self, code: str, **inputs: Any) -> Any:
        """Return the value of the last expression in `code`."""
        self._fed += 1
        try:
            return self._session.feed_run(code, inputs=inputs, print_callback=lambda *_: None)
        except self._monty.MontyError as error:
            raise CodeError(self._explain(error)) from None

    def close(self) -> None:
        self._stack.close()

    def _explain(self, error: Any) -> str:
        if not hasattr(error, "display"):
            return f"it overran the sandbox's limits ({str(error)[:200]})"
        lines = re.findall(rf'"<python-input-{self._theirs}>", line (\d+)', error.display())
        place = f"line {self._lines.get(int(lines[-1]), lines[-1])}: " if lines else ""
        return place + error.display("type-msg")[:300]
