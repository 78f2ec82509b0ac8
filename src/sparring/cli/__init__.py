"""The `sparring` command. A subcommand's module is imported only when it is named."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Container
from importlib import import_module
from typing import Annotated

import typer

from sparring.display.tables import printable
from sparring.support.errors import SparringError, describe, lacks_torch
from sparring.support.mirror import own_process

# Each is the function `command` in the module of its name. `sparring --help` shows these lines.
COMMANDS = {
    "games": "List the games, or one game's options, bots and settings.",
    "train": "Train an agent, and measure it on fresh matches.",
    "resume": "Go on with a run from its last checkpoint.",
    "eval": "Measure a player's win rate, with its 95% interval.",
    "tournament": "Play every player against every other, and rate them.",
    "exploit": "Measure how much a best response gains against a player.",
    "audit": "Check that a run's agents score what training said they did.",
    "watch": "Show one match, or a stored replay.",
    "export": "Write an agent as an ONNX file.",
    "league": "Train a league, and find its Nash mixture.",
    "rewards": "Have a language model write shaped rewards.",
    "atropos": "Play a language model's matches for an Atropos trainer.",
    "openenv": "Serve a game as an OpenEnv environment, for trainers such as TRL.",
    "strategy": "Read build orders from StarCraft II replays.",
    "study": "Train a grid of games, learners, settings and seeds.",
    "tune": "Search for better settings, and check the best on new seeds.",
    "report": "Write one web page with curves, scores, tables and videos.",
}


def make_app(loaded: Container[str] = COMMANDS) -> typer.Typer:
    """Return the command line. Commands that are not `loaded` are only listed in its help."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_options)
    for name, summary in COMMANDS.items():
        command = import_module(f"{__name__}.{name}").command if name in loaded else lambda: None
        app.command(name, short_help=summary)(command)
    return app


def main() -> None:
    own_process()
    # Imports make many objects and little garbage, and a last collection outlasts a small job.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # The networks are small; idle threads of the numerical libraries would only take up cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # A name that the output's encoding lacks, such as a team's, must not cost a finished result.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("sparring").addHandler(_Notes())
    logging.getLogger("sparring").setLevel(logging.INFO)
    logging.getLogger("sparring").propagate = False
    try:
        words = [word for word in sys.argv[1:] if not word.startswith("-")]
        make_app(loaded=words[:1])(prog_name="sparring")
    except Exception as error:
        expected = isinstance(error, SparringError | OSError | MemoryError) or lacks_torch(error)
        if not expected or os.environ.get("SPARRING_DEBUG"):
            raise
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 2 if lacks_torch(error) else 1))


class _Notes(logging.Handler):
    """Writes to whatever standard error is at the time: a progress bar may stand in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(*map(printable, record.getMessage().split("\n")), sep="\n", file=sys.stderr)


def _print_version(asked: bool) -> None:
    if asked:
        from sparring.support import installed

        print(f"sparring {installed.version('sparring')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train agents for two-sided games, with win rates that can be trusted."""
