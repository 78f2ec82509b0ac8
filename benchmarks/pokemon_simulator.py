"""The compiled engine beside the real Showdown. Each check fails if it misses its target.

    python benchmarks/pokemon_simulator.py [agreement[=BATTLES]] [win_rates] [speed] [training]

`agreement` replays battles on Showdown under the same draws: half random, half by `zoo:pokemon`.
`win_rates` plays three pairs on each engine, under its own draws. `speed` and `training` compare
with Showdown and the general features in the same run; use an idle machine. If RELEASE names
another checkout, Showdown is played through that.
"""

import itertools
import math
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from timing import steps_per_second

sys.path.append(str(Path(__file__).parent.parent / "tests"))

import numpy as np
import psutil

import sparring
from sparring.core.arena import Arena
from sparring.core.results import Matches
from sparring.registry import make_game, make_player

SHOWDOWN, COMPILED = "pokemon:gen9randombattle", "pokemon:gen9randombattle,engine=compiled"
PAIRS = (
    ("zoo:pokemon", "zoo:pokemon,greedy=true"),
    ("zoo:pokemon", "zoo:pokemon,actions=0+1+2+3+9+10+11+12+13"),
    ("random", "random,actions=0+1+2+3+9+10+11+12+13"),
)


def agreement(battles=100_000):
    from pokemon import referee  # An earlier release, which `measured` may load, has no simulator.

    policies = (referee.at_random, sparring.load("zoo:pokemon").probabilities)
    acted, differences, decisions, first = Counter(), 0, 0, int(os.environ.get("FIRST_SEED", 10**6))
    with referee.Referee() as showdown:
        for done in range(100, battles + 100, 100):
            seeds = range(first + done - 100, first + done)
            common = {effect for effect, count in acted.items() if count >= 100}
            for played in referee.play(seeds, [policies[done // 100 % 2]] * 2):
                acted.update(referee.acted(played, common))
                decisions += played.waiting.sum()
                if found := showdown.difference(played):
                    differences += 1
                    print(found, flush=True)
            if done % 1000 == 0 or done >= battles:
                rare = sorted((acted[x], x[1]) for x in referee.dealt() if acted[x] < 100)
                print(
                    f"{done:,} battles, {decisions:,} decisions, {differences} differ. Of "
                    f"{len(referee.dealt())} moves, abilities and items, all acted 100 times but: "
                    f"{', '.join(f'{name} {count}' for count, name in rare)}",
                    flush=True,
                )
    return not differences


def win_rates():
    passed = True
    for pair in PAIRS:
        real = sparring.evaluate(SHOWDOWN, *pair, matches=600, seed=1)
        ours = sparring.evaluate(COMPILED, *pair, matches=6000, seed=2)
        error = math.sqrt(ours.win_rate * (1 - ours.win_rate) * (1 / 600 + 1 / 6000))
        distance = (ours.win_rate - real.win_rate) / error
        print(
            f"{' against '.join(pair)}: {real.win_rate:.1%} on Showdown, {ours.win_rate:.1%} "
            f"compiled, {distance:+.1f} standard errors",
            flush=True,
        )
        passed &= abs(distance) <= 3
    return passed


def cpu_seconds():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def steps_per_cpu_second(name, matches):
    """Play at random, building each decision's features. The first fifth is not timed."""
    game, steps, marks = make_game(name), 0, []

    def observe(turn, actions):
        nonlocal steps
        steps += len(turn.observations)

    def draw(count):  # The schedules of this clone and of a release share no other interface.
        numbers = np.fromiter(itertools.islice(left, count), np.int64)
        return Matches(numbers, numbers, np.zeros((len(numbers), 2), np.int64))

    left = iter(range(matches))
    schedule = SimpleNamespace(players=[make_player("random", game)], draw=draw)
    with Arena(
        game, schedule, seed=0, slots=min(game.slots, matches // 4), on_turn=observe
    ) as arena:
        while arena.step() is not None or arena.busy:
            if not marks and steps > 20 * matches:
                marks = [steps, cpu_seconds()]
        return (steps - marks[0]) / (cpu_seconds() - marks[1])


def measured(call):
    """Return the result of a call in this module, made on the code of RELEASE or of this clone."""
    here = Path(__file__).absolute().parent
    source = Path(os.environ.get("RELEASE", here.parent)).absolute() / "src"
    if not (source / "sparring").is_dir():
        sys.exit(f"{source.parent} is no checkout of sparring.")
    command = [sys.executable, "-c", f"from {Path(__file__).stem} import *; print({call})"]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return float(subprocess.check_output(command, cwd=here, env=environment))


def speed():
    real = measured("steps_per_cpu_second(SHOWDOWN, 250)")
    ours = steps_per_cpu_second(COMPILED, 5000)
    print(f"Steps a CPU-second: {real:,.0f} on Showdown, {ours:,.0f} compiled: {ours / real:.0f}x")
    return ours >= 100 * real


def training():
    real = measured(
        "steps_per_second(SHOWDOWN, 25_000, time.perf_counter, against='bot:heuristics')"
    )
    ours = steps_per_second(COMPILED, 600_000, time.perf_counter, against="self")
    print(f"Steps a second: {real:,.0f} on Showdown, {ours:,.0f} compiled: {ours / real:.0f}x")
    return ours >= 20 * real


if __name__ == "__main__":
    checks = {check.__name__: check for check in (agreement, win_rates, speed, training)}
    asked = [word.split("=") for word in sys.argv[1:] or checks]
    missed = [name for name, *size in asked if not checks[name](*map(int, size))]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
