"""What the training benchmarks share. Import it first: it limits every library to one thread."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sparring

RELEASE = "59500b4896810b19c7a3658defa4c54a138e8030"
HERE = Path(__file__).parent
UNJUDGED = {"evaluate_matches": 0, "evaluate_every": 10**12, "final_matches": 1}


@contextlib.contextmanager
def trained(game, start=sparring.train, **arguments):
    """Yield a run in a folder that is removed afterwards, and the CPU seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        run = start(game, out=folder, **arguments)
        yield run, time.process_time() - began


def steps_per_second(game, steps, clock=time.process_time, **arguments):
    """Return the rate between the first row of metrics and the last, so without start-up."""
    marks = []

    def mark(row, done):
        if row["kind"] == "train":
            marks.append((row["step"], clock()))

    with trained(game, steps=steps, on_progress=mark, **UNJUDGED, **arguments):
        return (marks[-1][0] - marks[1][0]) / (marks[-1][1] - marks[1][1])


@contextlib.contextmanager
def sources():
    """Yield the source folders of the first release, from git's history, and of today."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "src.tar")
        subprocess.check_call(["git", "archive", "-o", archive, RELEASE, "src"], cwd=HERE.parent)
        shutil.unpack_archive(archive, folder)
        yield Path(folder, "src"), HERE.parent / "src"


def measured_with(source, module, call):
    """Return the number that a benchmark's function gives in a new process, on that source."""
    command = [sys.executable, "-c", f"import {module}; print({module}.{call})"]
    env = os.environ | {"PYTHONPATH": str(source)}
    return float(subprocess.check_output(command, cwd=HERE, env=env))
