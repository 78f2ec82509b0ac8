"""Default self-play: how near it comes to equilibrium, how it plays board games, and its speed.

python benchmarks/self_play.py [kuhn] [leduc] [tic-tac-toe] [connect-four] [speed]

With `KEEP=FOLDER`, the poker agents are saved there.
"""

import os
import statistics
import sys

from timing import steps_per_second, trained

import sparring


def poker(name):
    game, figures = f"openspiel:{name}_poker", []
    for seed in range(3):
        with trained(game, against="self", seed=seed) as (run, seconds):
            figures.append(sparring.exploit(game, run).exploitability)
            if folder := os.environ.get("KEEP"):
                sparring.load(run).save(f"{folder}/{name}-{seed}.safetensors")
        print(f"{name}, seed {seed}: {figures[-1]:.4f} ({run.steps:,} steps, {seconds:.0f} CPU-s)")
    print(f"{name}: median exploitability {statistics.median(figures):.4f}")


def board(name, counts):
    game = f"openspiel:{name}"
    for seed in range(3):
        with trained(game, against="self", seed=seed) as (run, seconds):
            for opponent, matches in counts.items():
                result = sparring.evaluate(game, run, opponent, matches=matches, seed=1)
                print(
                    f"{name}, seed {seed} ({seconds:.0f} CPU-s), against {opponent}: wins "
                    f"{result.win_rate:.2%}, loses {result.losses / matches:.2%} of {matches:,}"
                )


def speed():
    rates = {"random": [], "self": []}
    for _ in range(3):
        for against, seen in rates.items():
            seen.append(steps_per_second("rps", 1_000_000, against=against))
    fixed, own = map(statistics.median, rates.values())
    print(f"rps: {fixed:,.0f} steps a CPU-second against random, {own:,.0f} in self-play")
    print(f"ratio {own / fixed:.2f}")


sys.stdout.reconfigure(line_buffering=True)
PARTS = {
    "kuhn": lambda: poker("kuhn"),
    "leduc": lambda: poker("leduc"),
    "tic-tac-toe": lambda: board("tic_tac_toe", {"random": 10_000, "bot:mcts": 1000}),
    "connect-four": lambda: board("connect_four", {"random": 5000}),
    "speed": speed,
}
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
