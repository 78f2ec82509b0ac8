"""microRTS through sparring, against the stock gym-microrts wrapper and the bare engine.

Speed: a uniformly random agent plays WorkerRush, and gets its observation and mask at each
decision. The two take turns, and are timed in CPU seconds after a warm-up. Only the wrapper's own
calls count for it; for sparring the whole arena counts, with the agent.

Winners: bots play each other through sparring, and in the engine's own loop in a process that has
none of our classes. Where neither bot draws random numbers, the length must be equal too.

    python benchmarks/microrts_engine.py
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import itertools
import json
import subprocess
import sys
import time
from collections import Counter

import gymnasium
import jpype
import numpy as np
from scipy.stats import fisher_exact

import sparring
from sparring.core.arena import Arena
from sparring.core.results import FixedSchedule, Matches
from sparring.games.microrts import engine, maps
from sparring.games.microrts.bots import ENGINE_BOTS
from sparring.players.scripted import RandomPlayer
from sparring.registry import make_game, make_player

TICKS = {name: maps.time_limit(name) for name in maps.ALIASES}
TARGET = 10
WRAPPER_SLOTS = 24  # As in its own training scripts.
SPEED_MATCHES = {"8x8": 1024, "16x16": 256}
DETERMINISTIC = ("worker-rush", "light-rush", "heavy-rush", "ranged-rush")
STOCHASTIC = [*itertools.permutations(("coac", "mayari", "worker-rush"), 2)]


class ObservingRandom(RandomPlayer):
    """Reads its observations, as an agent would, so that building them is timed."""

    def act(self, turn):
        assert len(turn.observations) == len(turn)
        return super().act(turn)


def our_rate(size, seed):
    matches = SPEED_MATCHES[size]
    game, numbers = make_game(f"microrts:{size}"), np.arange(matches)
    players = [ObservingRandom(), make_player("bot:worker-rush", game)]
    schedule = FixedSchedule(players, Matches(numbers, numbers, np.tile([0, 1], (matches, 1))))
    began = time.process_time()
    with Arena(game, schedule, seed=seed) as arena:
        ticks = arena.play().stats[:, game.stats.index("ticks")].sum()
    return ticks / (time.process_time() - began)


def wrapper(size):
    sys.modules.setdefault("gym", gymnasium)  # It takes only its spaces from the old package.
    sys.path.append(str(engine.home()))
    from gym_microrts import microrts_ai
    from gym_microrts.envs import vec_env

    vec_env.registerDomain("ts", alias="tests")
    vec_env.registerDomain("ai")
    env = vec_env.MicroRTSGridModeVecEnv(
        0,
        WRAPPER_SLOTS,
        max_steps=TICKS[size],
        ai2s=[microrts_ai.workerRushAI] * WRAPPER_SLOTS,
        map_paths=[f"maps/{size}/basesWorkers{size}.xml"],
    )
    env.reset()
    return env


def wrapper_rate(env, random, steps=200):
    seconds, cuts = 0.0, np.cumsum(env.action_space_dims)[:-1]
    for _ in range(steps):
        began = time.process_time()
        mask = env.get_action_mask()
        seconds += time.process_time() - began
        idle = env.source_unit_mask == 1
        scores = np.split(mask[idle] * random.random(mask[idle].shape), cuts, axis=1)
        actions = np.zeros((*idle.shape, len(scores)), np.int32)
        actions[idle] = np.stack([part.argmax(axis=1) for part in scores], axis=1)
        began = time.process_time()
        env.step(actions)
        seconds += time.process_time() - began
    return steps * WRAPPER_SLOTS / seconds


def speed(size, rounds):
    engine.batch_class()
    env, random = wrapper(size), np.random.default_rng(0)
    rates = [(our_rate(size, seed), wrapper_rate(env, random)) for seed in range(1 + rounds)]
    ours, stock = np.array(rates[1:]).T
    ratios = ours / stock
    print(
        f"{size:6} sparring {np.median(ours):,.0f} and the wrapper {np.median(stock):,.0f} ticks a "
        f"second: ratio {np.median(ratios):.1f} ({ratios.min():.1f} to {ratios.max():.1f})"
    )
    return np.median(ratios) >= TARGET


def bare(fixtures):
    """Return the winner and the length of each (map, bot, bot), from the engine alone."""
    jpype.startJVM(*engine.FLAGS, classpath=list(map(str, engine.jars())))
    java, results = jpype.JClass, []
    silence = java("java.io.PrintStream")(java("java.io.OutputStream").nullOutputStream())
    java("java.lang.System").setOut(silence)
    java("java.lang.System").setErr(silence)
    for size, *names in fixtures:
        java("rts.units.Unit").next_ID = 0  # As in a new process.
        types = java("rts.units.UnitTypeTable")()
        path = engine.folder() / "maps" / size / f"basesWorkers{size}.xml"
        state = java("rts.GameState")(java("rts.PhysicalGameState").load(str(path), types), types)
        bots, over = [java(ENGINE_BOTS[name][0])(types) for name in names], False
        while not over and state.getTime() < TICKS[size]:
            for orders in [bot.getAction(seat, state) for seat, bot in enumerate(bots)]:
                state.issueSafe(orders)
            over = state.cycle()
        results.append((int(state.winner()), int(state.getTime())))
    return results


def ours(size, first, second, matches):
    result = sparring.evaluate(
        f"microrts:{size}", f"bot:{first}", f"bot:{second}", seat=0, matches=matches, warn=False
    )
    winners = [{1: 0, 0: -1, -1: 1}[outcome] for outcome in result.outcomes]
    return list(zip(winners, result.results.stats[:, 0].astype(int).tolist(), strict=True))


def winners(matches):
    exact = [(size, *pair) for size in TICKS for pair in itertools.product(DETERMINISTIC, repeat=2)]
    stochastic = [("8x8", *pair) for pair in STOCHASTIC]
    fixtures = json.dumps([*exact, *(pair for pair in stochastic for _ in range(matches))])
    done = subprocess.run(
        [sys.executable, __file__, "--bare", fixtures], stdout=subprocess.PIPE, check=True
    )
    theirs = map(tuple, json.loads(done.stdout))
    same = sum(ours(*fixture, 1) == [next(theirs)] for fixture in exact)
    print(f"Bots without chance: {same} of {len(exact)} matches have the same winner and length.")
    agree = same == len(exact)
    for fixture in stochastic:
        sides = (ours(*fixture, matches), itertools.islice(theirs, matches))
        counts = [Counter(winner for winner, _ in side) for side in sides]
        here, there = ([count[winner] for winner in (0, -1, 1)] for count in counts)
        print(f"{fixture[1]} against {fixture[2]}: won, drew, lost {here}; bare engine {there}")
        agree &= fisher_exact([[side[0], matches - side[0]] for side in (here, there)])[1] > 0.001
    return agree


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", action="append", choices=[*TICKS, "winners"])
    parser.add_argument("--matches", type=int, default=10, help="For each pair with chance.")
    parser.add_argument("--bare", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.bare:
        return print(json.dumps(bare(json.loads(arguments.bare))))
    parts = arguments.only or [*TICKS, "winners"]
    fast = [speed(size, arguments.rounds) for size in TICKS if size in parts]
    if "winners" in parts and not winners(arguments.matches):
        sys.exit("The results differ from the bare engine's.")
    if not all(fast):
        sys.exit(f"The target of {TARGET} was missed.")


if __name__ == "__main__":
    main()
