"""PPO on microRTS 8x8 against WorkerRush: the first release and today's code, at their defaults.

The two take turns, each in a new process, and CPU time counts all its threads, the JVM's too.
`speed` trains each for a minute, without its start. `race` trains from nothing until 90% of the
last 200 training matches are won, with its start.

    python benchmarks/microrts_training.py speed race
"""

from timing import UNJUDGED, measured_with, sources, steps_per_second, trained  # isort: skip

import argparse
import contextlib
import math
import time

GAME, AGAINST = "microrts:8x8,score=0.05", "bot:worker-rush"
TARGET, GOAL, MATCHES, STEPS = 4, 0.9, 200, 2_000_000


class Reached(Exception):
    pass


def rate(seed):
    return steps_per_second(GAME, None, minutes=1, against=AGAINST, seed=seed)


def seconds_to_goal(seed):
    rows = []

    def check(row, done):
        rows.extend([row] * (row["kind"] == "train"))
        wins = matches = 0
        for each in reversed(rows):
            if matches < MATCHES:
                wins, matches = wins + each.get("wins", 0), matches + each["matches"]
        if matches >= MATCHES and wins >= GOAL * matches:
            raise Reached

    with (
        contextlib.suppress(Reached),
        trained(GAME, against=AGAINST, steps=STEPS, seed=seed, on_progress=check, **UNJUDGED),
    ):
        return math.inf
    return time.process_time()


def main():
    parts = {"speed": (rate, "steps a CPU-second"), "race": (seconds_to_goal, "CPU-seconds")}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments, missed = parser.parse_args(), set()
    with sources() as sides:
        for source in sides:  # So that neither is timed while it compiles.
            call = f"steps_per_second({GAME!r}, 40_000, against={AGAINST!r})"
            measured_with(source, "timing", call)
        for part in arguments.parts:
            function, unit = parts[part]
            for seed in arguments.seeds:
                call = f"{function.__name__}({seed})"
                old, new = (measured_with(x, "microrts_training", call) for x in sides)
                gain = new / old if part == "speed" else old / new
                print(
                    f"Seed {seed}: {old:,.0f} {unit} then, {new:,.0f} now: {gain:.1f}x", flush=True
                )
                if not gain > (TARGET if part == "speed" else 1):
                    missed.add(part)
    if missed:
        raise SystemExit(f"The target was missed for: {', '.join(sorted(missed))}.")


if __name__ == "__main__":
    main()
