"""Trains the Pokémon agents, and measures them on fresh battles.

    python benchmarks/pokemon_training.py [ppo] [dqn]

`ppo` clones SimpleHeuristics and goes on with PPO, as `zoo:pokemon-general` was made. `dqn`
learns the gen8ubers mirror match. The times include start-up and training's own evaluations.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from pokemon_checks import GAME, zoo

import sparring


def within(minutes, *trainings):
    began, cpu = time.perf_counter(), sum(os.times()[:4])
    steps = sum(sparring.train(**training).steps for training in trainings)
    spent, cpu = (time.perf_counter() - began) / 60, (sum(os.times()[:4]) - cpu) / 60
    print(f"{steps:,} steps in {spent:.1f} minutes, {cpu:.1f} of CPU time with Node's", flush=True)
    return spent <= minutes


def ppo(folder):
    common = {"game": GAME, "against": "bot:heuristics"}
    cloning = {"algo": "clone", "teacher": "bot:heuristics", "out": folder / "clone"}
    improving = {"start_from": folder / "clone", "steps": 250_000, "out": folder / "ppo"}
    improving["evaluate_matches"] = 0
    return within(45, common | cloning, common | improving) & zoo(str(folder / "ppo"))


def dqn(folder):
    game = "pokemon:gen8ubers"
    training = {"game": game, "algo": "dqn", "against": "random", "steps": 30_000}
    in_time = within(10, training | {"evaluate_matches": 0, "out": folder / "dqn"})
    result = sparring.evaluate(game, folder / "dqn", "random", matches=1000, seed=2026)
    low, high = result.interval
    print(f"DQN against random: {result.win_rate:.1%} ({low:.1%} to {high:.1%})")
    return in_time and result.win_rate >= 0.95


if __name__ == "__main__":
    parts = {"ppo": ppo, "dqn": dqn}
    with tempfile.TemporaryDirectory() as folder:
        missed = [name for name in sys.argv[1:] or parts if not parts[name](Path(folder))]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
