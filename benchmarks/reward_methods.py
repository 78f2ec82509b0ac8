"""Each search method on EvoMan with only the win as reward, and a scripted model.

The model offers a useless, a self-serving, a broken, a good and a sign-flipped reward, in turn
and whatever it is told. A method passes if it ends on the good one, and on new seeds that one is
significantly above the baseline; the live agent must be too. All counts are the defaults.

    python benchmarks/reward_methods.py
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import sys
import tempfile
from pathlib import Path

from sparring.reporting.rewards import format_search
from sparring.workflows.rewards.config import METHODS
from sparring.workflows.rewards.search import search_rewards

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from llm_rewards import EVOMAN, EVOMAN_GAME, in_turn
from llm_servers import Scripted


def passes(method, steps, seed):
    kinds = {source: kind for kind, source in EVOMAN.items()}
    with Scripted(in_turn(EVOMAN.values())) as server, tempfile.TemporaryDirectory() as folder:
        options = {"steps": steps, "seed": seed, "workers": 1, "out": folder}
        result = search_rewards(EVOMAN_GAME, server.player(concurrency=1), method, **options)
        for candidate in result["candidates"]:
            source = Path(folder, "candidates", candidate["name"], "reward.py").read_text()
            candidate["name"] += f" ({kinds[source]})"
        winner = kinds[Path(result["best"]["file"]).read_text()]
    print(f"{format_search(result)}\n{method} ended on the {winner} reward.\n", flush=True)
    if (live := result["live"]) and live["interval"][0] <= result["baseline"]["interval"][1]:
        return False
    return winner == "good" and result["confirmation"]["verdict"] == "better"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--steps", type=int, default=800_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    passed = [passes(method, options.steps, options.seed) for method in options.methods]
    return all(passed)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
