"""What the study tests share: small studies, and a game that fails on request."""

import os
from pathlib import Path

from sparring.games import matrix
from sparring.storage.run import Run
from sparring.support.names import Name

SMALL = """
game = "rps-w"
seat = 1
steps = 4000
{top}
[settings]
slots = 16
evaluate_every = 1000
evaluate_matches = 5
final_matches = 10
{settings}
"""


def small(folder, top="", settings=""):
    return write(folder, SMALL.format(top=top, settings=settings))


def write(folder, text):
    (path := Path(folder, "study.toml")).write_text(text)
    return path


def content(run):
    """Return all that a run found, without timings and paths."""
    run, skipped = Run(run), ("seconds", "players")
    rows = [{k: v for k, v in row.items() if k not in skipped} for row in run.metrics("evaluation")]
    returns = [x for row in run.matches("train") for x in row["returns"]]
    return rows, returns, run.matches("evaluation"), run.find_agent().read_bytes()


def stamps(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.stat().st_mtime_ns for path in files}


def fragile(fault="none"):
    """Return rock, paper, scissors, which breaks as `fault` says while BROKEN is set."""
    game = matrix.make(Name("rps"))
    whole = game.open

    def open_table(slots):
        if os.environ.get("BROKEN") and fault == "crash":
            os._exit(3)
        if os.environ.get("BROKEN") and fault == "error":
            raise RuntimeError("the engine is away")
        return whole(slots)

    game.open = open_table
    return game
