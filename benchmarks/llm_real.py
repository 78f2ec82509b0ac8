"""A real model plays whole matches with the default prompt, and runs a reward search.

It does so in this process (hf:) and behind a real server on loopback. Such small models choose at
chance level, so this tests the integration and says nothing about strength.

    python benchmarks/llm_real.py [--through hf|transformers|llama.cpp ...] [--only play|search]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

import sparring
from sparring.reporting.rewards import format_search
from sparring.workflows.rewards.search import search_rewards

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import llm_servers

SERVERS = {"transformers": llm_servers.transformers_serve, "llama.cpp": llm_servers.llama_server}
GAMES = {"rps-w,rounds=5": "random", "pokemon:gen9randombattle": "bot:max-damage"}
REWARD_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # The smallest that writes code that runs.


@contextlib.contextmanager
def serving(model, through):
    folder = llm_servers.model_folder(model)
    if through == "hf":
        yield f"hf:{folder}"
    else:
        with SERVERS[through](folder) as url:
            yield f"llm:{folder},url={url}/v1,timeout=3600"


def play(through):
    with serving(llm_servers.SMALLEST, through) as model:
        player, errors = f"{model},illegal=random,max_tokens=24,transcripts=none", 0
        for game, opponent in GAMES.items():
            result = sparring.evaluate(game, player, opponent, matches=1)
            totals = ", ".join(f"{key} {n:,}" for key, n in result.reports[0].items() if n)
            print(f"{through}, {game}: outcome {result.outcomes[0]}; {totals}", flush=True)
            errors += result.errors
    return not errors


def search(through):
    settings = {"rounds": 1, "candidates": 3, "repairs": 0, "confirmations": 2}
    with serving(REWARD_MODEL, through) as model, tempfile.TemporaryDirectory() as folder:
        result = search_rewards(
            "rps-w,rounds=5",
            f"{model},max_tokens=160,temperature=0.7",
            "tree",
            seat=1,
            steps=50_000,
            workers=1,
            out=folder,
            settings=settings,
        )
        print(f"{through}: {format_search(result)}", flush=True)
        if result["best"]:
            print(Path(result["best"]["file"]).read_text())
    return result["finished"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--through", nargs="+", choices=["hf", *SERVERS], default=["hf", "llama.cpp"]
    )
    parser.add_argument("--only", choices=["play", "search"])
    options = parser.parse_args()
    parts = [part for part in (play, search) if options.only in (None, part.__name__)]
    passed = [part(through) for part in parts for through in options.through]
    return all(passed)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
