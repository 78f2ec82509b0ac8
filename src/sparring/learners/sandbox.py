"""Running Python that nobody has reviewed, in Monty: an interpreter of its own, in a child process.

It is given no files, no network and no environment. Its limits are off unless they are set.
"""

import ast
import contextlib
import re
import sys
import warnings
from typing import Any

from sparring.support.errors import require

MAX_SOURCE = 100_000  # Characters.
MAX_MEMORY = 256 * 2**20
SECONDS = 5.0  # For one call.
# Monty would run these safely too, but they hide what the code reads and imports.
_REFLECTION = ("eval", "exec", "compile", "locals", "globals", "vars", "__import__")
_HARMLESS = ("math", "typing", "__future__")


class CodeError(Exception):
    """What is wrong with the code, in words for its author."""


def parse(source: str) -> ast.Module:
    """Return the syntax tree of code that keeps the rules."""
    if len(source) > MAX_SOURCE:
        raise CodeError(f"it is longer than {MAX_SOURCE:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError as error:
        raise CodeError(f"line {error.lineno or 1}: SyntaxError: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise CodeError(f"it cannot be read as Python ({type(error).__name__})") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in _REFLECTION:
            raise CodeError(f"line {node.lineno}: {node.id} is not available")
        if isinstance(node, ast.Import | ast.ImportFrom):
            named = [node.module] if isinstance(node, ast.ImportFrom) else []
            for module in named or [alias.name for alias in node.names]:
                if module not in _HARMLESS:
                    raise CodeError(f"line {node.lineno}: {module} cannot be imported; math can")
    return tree


class Sandbox:
    """One session: what `run` defines stays defined. After an error it is good for nothing."""

    def __init__(self) -> None:
        self._monty = monty = require("pydantic_monty", "llm")
        self._stack = contextlib.ExitStack()
        self._fed, self._theirs = 0, -1
        # CPU time where it can be had, so that a busy machine does not fail sound code.
        clock = "cpu" if sys.platform == "linux" else "wall"
        pool = monty.Monty(max_processes=1, request_timeout=20 * SECONDS, execution_clock=clock)
        limits = {"max_feed_duration_secs": SECONDS, "max_memory": MAX_MEMORY}
        self._session = self._stack.enter_context(
            self._stack.enter_context(pool).checkout(limits=limits, os_policy={"sleep": "zero"})
        )

    def load(self, source: str) -> None:
        """Run the untrusted code. Errors, now and later, are told by its line numbers."""
        self._theirs = self._fed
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
        return (f"line {lines[-1]}: " if lines else "") + error.display("type-msg")[:300]
