"""Peak memory of a long evaluation and of a DQN run. It fails above either limit. Linux only.

    python benchmarks/memory.py [--matches N] [--before CHECKOUT]

An evaluation must stay under 500 MB, its workers included. A DQN run, saved and resumed, must stay
under 1.5 times its buffer plus the peak of a run with next to no buffer. With `--before`, an
earlier checkout does the same work, and its evaluation must give the same figures.
"""

import argparse
import json
import math
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil

from sparring.learners.replay import Replay
from sparring.registry import make_game

MB, EVALUATION_LIMIT, BUFFER_LIMIT = 10**6, 500 * 10**6, 1.5
EVALUATION = ("eval", "rps,rounds=10", "random", "random", "--json")  # Most matches are distinct.
GAME, ROWS = "evoman:2,start=random", 2_000_000
# Few gradient steps, as they take time and no memory.
SETTINGS = {"reuse": 0.01, "evaluate_matches": 0, "final_matches": 0}


def measure(checkout, *words):
    """Run a command. Return its output, its peak resident bytes and the bytes that it wrote.

    The peak is that of the command and its workers together, with shared pages counted once
    and sampled ten times a second, or the system's exact figure for the largest if that is more.
    """
    env = os.environ | ({"PYTHONPATH": str(Path(checkout, "src").absolute())} if checkout else {})
    with tempfile.TemporaryFile("w+") as output:
        command = [sys.executable, "-m", "sparring", *map(str, words)]
        process, peak = psutil.Popen(command, stdout=output, env=env), 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.1)
        _, process.returncode, usage = ended
        assert process.returncode == 0, command
        output.seek(0)
        return output.read(), max(peak, usage.ru_maxrss * 1024), usage.ru_oublock * 512


def agree(one, other):
    """Return whether two JSON values are equal, but for the rounding of sums."""
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(agree(one[key], other[key]) for key in one)
    if isinstance(one, list):
        return len(one) == len(other) and all(map(agree, one, other))
    return math.isclose(one, other, rel_tol=1e-12) if isinstance(one, float) else one == other


def evaluations(matches, before):
    """Return whether they keep to the limit, and agree."""
    good, figures = True, []
    for checkout, workers in [(None, 1), (None, 2), *([(before, 1)] if before else [])]:
        measure(checkout, *EVALUATION, "--matches", 2)  # Compiling takes memory too.
        words = (*EVALUATION, "--matches", matches, "--workers", workers)
        output, peak, written = measure(checkout, *words)
        figures.append(json.loads(output))
        good &= bool(checkout) or peak < EVALUATION_LIMIT
        print(
            f"{checkout or 'now'}: {matches:,} matches, --workers {workers}: "
            f"{peak / MB:,.0f} MB, and {written / MB:,.0f} MB of temporary file"
        )
    same = figures[0] == figures[1] and agree(figures[0], figures[-1])
    print(f"The figures {'agree' if same else 'DIFFER'}.")
    return good and same


def training(checkout):
    """Return the highest peak over the base, in buffers, as one fills, wraps and is resumed."""
    columns = Replay(make_game(GAME).space(0), ROWS).columns
    buffer = sum(column.nbytes for column in columns.values())

    def train(folder, rows, steps):
        settings = SETTINGS | {"buffer": rows, "checkpoint_every": ROWS // 10}
        flags = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        return ("train", GAME, "--algo", "dqn", "--steps", steps, "--out", folder, *flags)

    with tempfile.TemporaryDirectory() as folder:
        for name in ("compiling", "base"):
            base = measure(checkout, *train(Path(folder, name), 1000, 50_000))[1]
        print(f"{checkout or 'now'}: DQN, buffer {buffer / MB:,.0f} MB, base {base / MB:,.0f} MB")
        run, ratios = Path(folder, "run"), []
        for label, words in {
            "to 45% full": train(run, ROWS, ROWS * 45 // 100),
            "resumed, to 85%": ("resume", run, "--steps", ROWS * 85 // 100),
            "resumed, to 120%": ("resume", run, "--steps", ROWS * 120 // 100),
            "resumed, to 160%": ("resume", run, "--steps", ROWS * 160 // 100),
        }.items():
            _, peak, written = measure(checkout, *words)
            ratios.append((peak - base) / buffer)
            print(f"  {label}: base + {ratios[-1]:.2f} buffers; wrote {written / buffer:.2f}")
    return max(ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--matches", type=int, default=10_000_000)
    parser.add_argument("--before", metavar="CHECKOUT")
    options = parser.parse_args()
    good = evaluations(options.matches, options.before)
    good &= training(None) < BUFFER_LIMIT
    if options.before:
        training(options.before)
    sys.exit(not good)
