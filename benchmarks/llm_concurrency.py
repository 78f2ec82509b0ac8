"""32 matches at once against the longest of them alone, with a fixed delay for each reply.

python benchmarks/llm_concurrency.py
"""

import argparse
import sys
import time
from pathlib import Path

import sparring

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from llm_servers import Scripted, offered

MATCHES, TARGET = 32, 2.0
GAMES = {"rps": "random", "pokemon:gen9randombattle": "bot:max-damage"}


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def ratio(game, opponent, server, delay):
    def answer(request, number):
        time.sleep(delay)
        return (moves := offered(request))[request["seed"] % len(moves)]

    player = server.player(transcripts="none")
    server.script = lambda request, number: offered(request)[0]
    sparring.evaluate(game, player, opponent, matches=1, seat=0)  # Imports and compiled code.
    server.script = answer
    result, together = timed(
        lambda: sparring.evaluate(game, player, opponent, matches=MATCHES, seat=0)
    )
    replies = [report["replies"] for report in result.results.reports[:, 0]]
    longest, before = replies.index(max(replies)), len(server.requests)
    _, alone = timed(lambda: sparring.rollout(game, player, opponent, seed=0, match=longest))
    assert not result.errors and len(server.requests) - before == max(replies)
    print(
        f"{game}: {MATCHES} matches ({sum(replies)} replies) took {together:.1f} s, and the "
        f"longest alone ({max(replies)} replies) {alone:.1f} s: {together / alone:.2f} times."
    )
    return together / alone


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--delay", type=float, default=0.5, help="seconds for each reply")
    delay = parser.parse_args().delay
    with Scripted("") as server:
        return max(ratio(*match, server, delay) for match in GAMES.items()) < TARGET


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
