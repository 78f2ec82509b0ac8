"""Each search method on Pokémon with a strong model's recorded replies, beside a plain reward.

The replies in reward_replies/ are model-written, each from its prompt alone. They are given in
order, whatever the prompt now says. A reply that is missing is waited for: its prompt is written to
prompt.md in the method's folder, for another model to answer. A run with `--out` can be resumed.

    python benchmarks/reward_search.py [--out DIR] [--methods plain sequential tree live]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from sparring.reporting.rewards import format_search
from sparring.workflows.rewards.search import search_rewards

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from llm_servers import Scripted

REPLIES = Path(__file__).parent / "reward_replies"
TARGET = 0.10
TRAINING = {"against": "bot:max-damage", "steps": 12_000, "seed": 0, "workers": 1}
COUNTS = {"matches": 300, "confirmations": 6}
METHODS = {
    "plain": ("sequential", {"rounds": 1}),
    "sequential": ("sequential", {"rounds": 3}),
    "tree": ("tree", {"rounds": 2, "candidates": 3}),
    "live": ("live", {"every": 40, "rounds": 3, "finalists": 3}),
}
PLAIN = """```python
def reward(previous, current):
    gained = current.team_hp - previous.team_hp
    return {"hp": (gained + previous.opponent_team_hp - current.opponent_team_hp) / 6}
```"""


def share_baselines(folder):
    """All searches have the same unshaped agents, which need be trained only once."""
    for pattern in ("baseline/score.json", "confirmation/baseline-*/score.json"):
        for score in folder.parent.glob(f"*/{pattern}"):
            copy = folder.joinpath(*score.relative_to(folder.parent).parts[1:])
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(score, copy)


def search(name, folder):
    def answer(request, _):
        share_baselines(folder)
        if name == "plain":
            return PLAIN
        number = len(list(folder.glob("candidates/*/reply.json"))) + 1
        if not (reply := REPLIES / f"{name}-{number}.md").exists():
            prompt = "\n\n---\n\n".join(message["content"] for message in request["messages"])
            (folder / "prompt.md").write_text(prompt, "utf-8")
            print(f"Waiting for {reply}", flush=True)
        while not reply.exists():
            time.sleep(1)
        return reply.read_text("utf-8")

    method, counts = METHODS[name]
    with Scripted(answer) as server:
        author = server.player(concurrency=1, timeout=3600)
        options = {**TRAINING, "out": folder, "settings": COUNTS | counts}
        result = search_rewards("pokemon:gen9randombattle", author, method, **options)
    print(f"{name}\n{format_search(result)}\n", flush=True)
    check = result["confirmation"]
    return name == "plain" or (check["verdict"] == "better" and check["gain"] >= TARGET)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        passed = [search(name, Path(options.out or temporary, name)) for name in options.methods]
    return all(passed)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
