"""The `sparring` command. Each subcommand imports its work only when it runs."""

import atexit
import gc
import importlib
import logging
import os
import sys
from typing import Annotated

import typer

from sparring.reporting.tables import printable
from sparring.support.errors import SparringError, describe
from sparring.support.mirror import own_process

COMMANDS = (
    "games",
    "train",
    "resume",
    "eval",
    "tournament",
    "exploit",
    "audit",
    "watch",
    "league",
    "rewards",
    "atropos",
    "strategy",
    "study",
    "report",
)


def make_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_options)
    for name in COMMANDS:
        app.command(name)(importlib.import_module(f"{__name__}.{name}").command)
    return app


def main() -> None:
    own_process()
    # Imports make many objects and little garbage, and a last collection outlasts a small job.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # The networks are small; idle threads of the numerical libraries would only take up cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    logging.getLogger("sparring").addHandler(_Notes())
    logging.getLogger("sparring").setLevel(logging.INFO)
    logging.getLogger("sparring").propagate = False
    try:
        make_app()(prog_name="sparring")
    except (SparringError, OSError, MemoryError) as error:
        if os.environ.get("SPARRING_DEBUG"):
            raise
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))


class _Notes(logging.Handler):
    """Writes to whatever standard error is at the time: a progress bar may stand in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(*map(printable, record.getMessage().split("\n")), sep="\n", file=sys.stderr)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(f"sparring {metadata.version('sparring')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train agents for two-sided games, with win rates that can be trusted."""
