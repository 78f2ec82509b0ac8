"""What a shaped reward costs DQN on Pokémon: building the facts, and the sandbox.

The cost is their share of the CPU time of the learner and the sandbox, within one training, so a
busy machine moves it little. The simulator's time is left out, which makes the share larger: with
a second core it runs beside the learner. The same training without a reward is timed too.

    python benchmarks/reward_sandbox.py
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil

import sparring
from sparring.games.pokemon.features import details
from sparring.games.pokemon.table import PokemonTable
from sparring.learners.shaping import Shaper

TARGET = 0.10
REWARDS = {
    "none": None,
    "5 components": """
def reward(previous, current):
    return {
        "damage": 0.1 * (previous.opponent_team_hp - current.opponent_team_hp),
        "health": 0.1 * (current.team_hp - previous.team_hp),
        "knockouts": 0.1 * (current.opponent_fainted - previous.opponent_fainted),
        "losses": 0.1 * (previous.fainted - current.fainted),
        "statuses": 0.03 * (current.opponent_statused - previous.opponent_statused),
    }
""",
    # A helper hides which facts are read, so all 24 go into the sandbox.
    "all facts": """
def potential(s):
    lead = s.team_hp - s.opponent_team_hp + s.opponent_fainted - s.fainted
    return 0.1 * lead + 0.03 * (s.opponent_statused - s.statused) + 0.02 * math.tanh(s.boosts)

def reward(previous, current):
    return {"potential": 0.99 * potential(current) - potential(previous)}
""",
    "the battle": """
def reward(previous, current):
    immune = current.move is not None and current.move.result == "immune"
    statused = sum(each.status is not None for each in current.opponent_team)
    return {"immune": -0.1 * immune, "statused": 0.01 * statused, "hp": 0.01 * current.active.hp}
""",
}


def measure(source, steps, folder):
    """Return CPU seconds per step, in all and for shaping, after the first fifth of a training."""
    shaping, marks = [0.0], []

    def timed(function):
        def call(*arguments):
            began = time.process_time()
            result = function(*arguments)
            shaping[0] += time.process_time() - began
            return result

        return call

    def mark(row, progress):
        if row["kind"] == "train" and progress >= 0.2:
            children = [c for c in psutil.Process().children() if "monty" in c.name()]
            assert bool(children) == bool(source)
            sandbox = sum(sum(child.cpu_times()[:2]) for child in children)
            marks.append((row["step"], time.process_time() + sandbox, shaping[0] + sandbox))

    reward = source and folder / "reward.py"
    if reward:
        reward.write_text(source)
    with (
        mock.patch.object(Shaper, "shape", timed(Shaper.shape)),
        mock.patch.object(details, "column", timed(details.column)),
        mock.patch.object(PokemonTable, "facts", timed(PokemonTable.facts)),
    ):
        sparring.train(
            "pokemon:gen9randombattle,engine=showdown",
            algo="dqn",
            steps=steps,
            reward=reward,
            out=folder / "run",
            on_progress=mark,
            **{"log_every": steps // 5, "evaluate_every": 10 * steps, "final_matches": 1},
        )
    done, total, own = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
    return total / done, own / done


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=50_000)
    steps, shares = parser.parse_args().steps, []
    for name, source in REWARDS.items():
        with tempfile.TemporaryDirectory() as folder:
            total, own = measure(source, steps, Path(folder))
        shares.append(own / total)
        print(
            f"{name}: {total * 1e6:.0f} µs a step, of which shaping {own * 1e6:.1f} "
            f"({shares[-1]:.1%})",
            flush=True,
        )
    return max(shares[:-1]) < TARGET  # The battle has no target.


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
