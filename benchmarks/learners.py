"""Each learner's CPU time from a command's start to its end: compiled, and by autograd.

    python benchmarks/learners.py [CHECKOUT]

With another checkout, such as the last release, both are also given as ratios to its times.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
COMMAND = ("train", "evoman:2,start=random", "--steps", "3e5")
LEARNERS = {
    "ppo": (),
    "a2c": (),
    "dqn": (),
    "vtrace": (),
    "clone": ("--teacher", "random"),
}
PATHS = {"compiled": (), "autograd": ("--device", "cpu:0")}


def seconds(checkout, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(
            [sys.executable, "-m", "sparring", *COMMAND, *arguments, "--out", out],
            env=os.environ | {"PYTHONPATH": str(Path(checkout, "src"))},
            capture_output=True,
            check=True,
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


checkouts = [Path(__file__).parent.parent, *sys.argv[1:2]]
for algo, needs in LEARNERS.items():
    best = {}
    for path, flags in PATHS.items():
        # In turns, and the least of each, which also leaves out compiling.
        rounds = [
            [seconds(c, "--algo", algo, *needs, *flags) for c in checkouts] for _ in range(ROUNDS)
        ]
        best[path] = [min(times) for times in zip(*rounds, strict=True)]
    shown = [
        f"{path} {ours:.2f} s" + "".join(f" ({ours / x:.2f} of the other's)" for x in other)
        for path, (ours, *other) in best.items()
    ]
    ratio = best["autograd"][0] / best["compiled"][0]
    print(f"{algo:7}{', '.join(shown)}; autograd takes {ratio:.1f} times as long", flush=True)
