"""What the EvoMan study costs beside bare training, how it scales, and what it learns.

    python benchmarks/study.py [overhead] [workers] [ppo] [a2c]

Each part runs the `sparring study` command on examples/evoman_study.toml, cut down to the learners,
starts and seeds that it needs. `workers` needs two idle cores. STEPS and SEEDS change the sizes.
"""

import functools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from statistics import fmean

EXAMPLE = Path(__file__).parent.parent / "examples" / "evoman_study.toml"
STEPS, SEEDS = int(os.environ.get("STEPS", 2_500_000)), int(os.environ.get("SEEDS", 2))
# The final gains that one published run of this study logged, with Stable-Baselines3.
PUBLISHED = {"evoman:1": 74, "evoman:2": 76, "evoman:4": 94, "evoman:7": 29}
SETTINGS = tomllib.loads(EXAMPLE.read_text())["settings"]["ppo"]
# The same four trainings in one process, with no evaluation or checkpoint before the end.
BARE = """
import json, sys, sparring
seconds = 0
for game in sys.argv[4:]:
    seconds += sparring.train(
        f"{game},start=random,player_weight=0.5,enemy_weight=0.5", steps=int(sys.argv[2]),
        out=f"{sys.argv[1]}/{game[-1]}", evaluate_every=10**12, final_matches=1,
        **json.loads(sys.argv[3]),
    ).seconds
print(seconds)
"""


def timed(*arguments):
    """Return what Python prints, and its seconds by the clock and on the CPU, workers included."""
    settings = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    began, before = time.perf_counter(), os.times()
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, env=settings
    )
    if done.returncode:
        sys.exit(done.stderr)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return json.loads(done.stdout), time.perf_counter() - began, cpu


@functools.cache
def study(workers=1, **changes):
    text = EXAMPLE.read_text()
    for key, value in ({"steps": STEPS} | changes).items():
        text, count = re.subn(rf"(?m)^{key} = .*", f"{key} = {json.dumps(value)}", text)
        assert count == 1
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "study.toml")).write_text(text)
        options = ("--out", Path(folder, "out"), "--workers", workers, "--json")
        return timed("-m", "sparring", "study", file, *options)


def seeded(workers, algo):
    return study(workers, algo=algo, start="random", seeds=SEEDS)


def overhead():
    with tempfile.TemporaryDirectory() as folder:
        loop, bare, bare_cpu = timed("-c", BARE, folder, STEPS, json.dumps(SETTINGS), *PUBLISHED)
    _, whole, whole_cpu = study(algo="ppo", start="random")
    print(f"four bare trainings: {bare:.1f} s, {bare_cpu:.1f} CPU-s, {loop:.1f} s in their loops")
    print(f"the study: {whole:.1f} s, {whole_cpu:.1f} CPU-s")
    print(f"ratio {whole / bare:.2f}, in CPU time {whole_cpu / bare_cpu:.2f} (target: at most 2)")


def workers():
    (alone, one, _), (shared, two, cpu) = (seeded(count, "ppo") for count in (1, 2))
    stats = [[run["evaluation"]["stats"] for run in found["runs"]] for found in (alone, shared)]
    assert stats[0] == stats[1], "the number of workers has changed the results"
    print(f"{len(alone['runs'])} runs: {one:.1f} s with one worker, {two:.1f} s with two")
    print(f"ratio {one / two:.2f} (target: at least 1.7); two kept {cpu / two:.2f} cores busy")


def gains(algo):
    runs = seeded(2, algo)[0]["runs"]
    for game, published in PUBLISHED.items():
        own = [run["evaluation"] for run in runs if run["factors"]["game"] == game]
        found = [evaluation["stats"]["gain"] for evaluation in own]
        print(
            f"{algo} {game}: gain {fmean(found):.1f} ({', '.join(f'{x:.1f}' for x in found)}), "
            f"wins {fmean(evaluation['win_rate'] for evaluation in own):.1%}; published {published}"
        )


sys.stdout.reconfigure(line_buffering=True)
PARTS = {
    "overhead": overhead,
    "workers": workers,
    "ppo": lambda: gains("ppo"),
    "a2c": lambda: gains("a2c"),
}
study(steps=30_000, game="evoman:2", start="random")  # A warm-up, which compiles.
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
