"""How well a microRTS agent plays: on the competition's maps, against each bot, and by build order.

Every match is fresh, and the agent takes both seats in turn. All but `maps` are on 8x8. For
`orders`, it is given two build orders, and what it builds is measured against both.

    python benchmarks/microrts_agent.py maps bots
    python benchmarks/microrts_agent.py bots --bot tiamat --bot droplet --matches 4
    python benchmarks/microrts_agent.py orders
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import sys
import tempfile

import numpy as np

import sparring
from sparring.games.microrts.bots import ENGINE_BOTS
from sparring.games.microrts.replays import read_replays
from sparring.games.strategy import edit_distance

GAME = "microrts:8x8"
BASIC, STRONG = ("worker-rush", "light-rush", "random", "random-biased"), ("coac", "mayari")
SCRIPTS = [name for name, (_, about) in ENGINE_BOTS.items() if "searches" not in about]
# The competition's open maps, with the win rate that is aimed at against each strong bot.
MAPS = dict.fromkeys(("basesWorkers8x8A", "FourBasesWorkers8x8", "NoWhereToRun9x8"), 0.9)
MAPS |= {"basesWorkers16x16A": 0.7, "TwoBasesBarracks16x16": 0, "DoubleGame24x24": 0}
MAPS |= {"BWDistantResources32x32": 0, "(4)BloodBath.scmB": 0}
ORDERS = {"workers": ["worker"] * 6, "light units": ["barracks", *["light"] * 5]}


def row(name, result):
    low, high = result.interval
    seats = " and ".join(str(seat.wins) for seat in result.by_seat)
    print(
        f"| {name} | {result.wins}-{result.draws}-{result.losses}-{result.errors} | {seats} "
        f"| {result.win_rate:.1%} ({low:.0%} to {high:.0%}) | {result.distinct} |",
        flush=True,
    )
    return result.win_rate


def measure(arguments, opponent, game=GAME):
    return sparring.evaluate(
        game, arguments.agent, opponent, matches=arguments.matches, seed=arguments.seed, warn=False
    )


def bots(arguments):
    print("| Bot | Won-drew-lost-failed | Wins by seat | Win rate (95%) | Distinct |")
    names = arguments.bot or dict.fromkeys([*STRONG, *BASIC, *SCRIPTS])
    rates = {name: row(name, measure(arguments, f"bot:{name}")) for name in names}
    strong = np.mean([rates.get(name, 1) for name in STRONG])
    return all(rates.get(name, 1) >= 0.85 for name in BASIC) and strong >= 0.5


def maps(arguments):
    print("| Map, bot | Won-drew-lost-failed | Wins by seat | Win rate (95%) | Distinct |")
    met = [
        row(f"{name}, {bot}", measure(arguments, f"bot:{bot}", f"microrts:{name}")) >= MAPS[name]
        for name in arguments.map or MAPS
        for bot in arguments.bot or STRONG
    ]
    return all(met)


def orders(arguments):
    """Check that the agent follows a build order, against a bot that leaves it time to build."""
    closer = []
    for name, order in ORDERS.items():
        with tempfile.TemporaryDirectory() as folder:
            game = f"{GAME},build_order={'+'.join(order)},record={folder}"
            result = measure(arguments, "bot:random-biased", game)
            replays = read_replays(folder)
        built = [r.strategies[r.players.index("agent")].order[: len(order)] for r in replays]
        apart = {z: np.array([edit_distance(b, ORDERS[z]) for b in built]) for z in ORDERS}
        own, [other] = apart[name], [apart[z] for z in ORDERS if z != name]
        print(
            f"Told to build {name}: mean edit distance {own.mean():.2f} to that order and "
            f"{other.mean():.2f} to the other; nearer to its own in {(own < other).sum()} of "
            f"{len(built)} matches; won {result.wins}."
        )
        closer.append((own < other).mean() >= 0.9 and result.win_rate > 0.5)
    return all(closer)


def main():
    checks = {check.__name__: check for check in (maps, bots, orders)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--agent", default="zoo:microrts")
    parser.add_argument("--bot", action="append", help="By default, all that do not search.")
    parser.add_argument("--map", action="append", choices=MAPS)
    parser.add_argument("--matches", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2024)
    arguments = parser.parse_args()
    if missed := [name for name in arguments.checks if not checks[name](arguments)]:
        sys.exit(f"The target was missed for: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
