"""Pokémon's long checks. Each prints what it measured, and fails if that misses its target.

python benchmarks/pokemon_checks.py [references] [soak] [shortcuts] [zoo] [server]
"""

import asyncio
import math
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

import numpy as np
import psutil
from poke_env.player import SimpleHeuristicsPlayer
from showdown_server import showdown_server
from showdown_twin import compared_with_stock

import sparring
from sparring.core.arena import Arena
from sparring.core.game import TIME_LIMIT, Deals
from sparring.evaluation.schedules import pair_up
from sparring.games.pokemon import text
from sparring.games.pokemon.features.encode import encoder_for
from sparring.games.pokemon.table import PokemonTable
from sparring.registry import make_game

GAME = "pokemon:gen9randombattle"
# Win rates in % with their 95% margins, of poke-env 0.16.1's players on Showdown 0.11.11.
REFERENCES = (
    ("gen9randombattle", "bot:max-damage", "random", 91.2, 1.7),
    ("gen9randombattle", "bot:heuristics", "random", 99.4, 0.7),
    ("gen9randombattle", "bot:heuristics", "bot:max-damage", 87.8, 2.9),
    ("gen8randombattle", "bot:max-damage", "random", 87.0, 2.9),
    ("gen8randombattle", "bot:heuristics", "random", 99.4, 0.7),
    ("gen8randombattle", "bot:heuristics", "bot:max-damage", 96.0, 1.7),
)
# Out of every 50 battles.
MIXTURE = {
    **{"gen9randombattle": 20, "gen8randombattle": 13, "gen8ubers": 5, "gen9ou": 5},
    **{f"gen{gen}randombattle": 1 for gen in range(1, 8)},
}


def standard_error(rate, matches):
    return math.sqrt(rate * (1 - rate) / matches)


def references():
    passed = True
    for format, player, opponent, expected, margin in REFERENCES:
        result = sparring.evaluate(f"pokemon:{format}", player, opponent, matches=1000, seed=1)
        error = math.hypot(100 * standard_error(result.win_rate, result.matches), margin / 1.96)
        distance = (100 * result.win_rate - expected) / error
        print(
            f"{format}, {player} against {opponent}: {result.win_rate:.1%}, reference "
            f"{expected}%, {distance:+.1f} standard errors, {result.errors} errors",
            flush=True,
        )
        passed &= abs(distance) <= 3 and not result.errors
    return passed


class MixedTable(PokemonTable):
    """Deals every format in turn, so that one Node child plays them all."""

    def start(self, deals):
        for row, number in enumerate(deals.numbers):
            self.game = self.games[number % len(self.games)]
            self.dex = self.game.dex
            columns = (deals.slots, deals.numbers, deals.seeds, deals.views)
            super().start(Deals(*(column[row : row + 1] for column in columns)))


def play_mixture(matches, on_turn=None, on_results=None):
    games = {format: make_game(f"pokemon:{format}") for format in MIXTURE}
    game = make_game(GAME)
    game.open = lambda slots: MixedTable(game, slots)
    schedule = pair_up(game, "random", "random", 0).schedule(np.arange(matches), 0)
    with Arena(game, schedule, seed=0, slots=64, on_turn=on_turn) as arena:
        arena.table.games = [games[format] for format in Counter(MIXTURE).elements()]
        return arena.play(on_results and (lambda results: on_results(arena.table, results)))


def soak(matches=10_000):
    sizes, done, failed = {}, 0, 0

    def build_features(turn, actions):
        """Build the features of one decision in eight, and the text of one in 64."""
        for slot, key in zip(turn.slots, turn.keys.tolist(), strict=True):
            viewpoint = turn.table.viewpoint(turn.seat, slot)
            if key % 8 == 0:
                assert np.abs(encoder_for(viewpoint.dex).observe([viewpoint])).max() < 100
            if key % 64 == 0:
                assert text.describe(viewpoint)

    def record_memory(table, results):
        nonlocal done, failed
        done, failed = done + len(results), failed + results.failed.sum()
        processes = (psutil.Process(), psutil.Process(table.bridge.pid))
        megabytes = [process.memory_info().rss >> 20 for process in processes]
        if (tenth := min(done * 10 // matches, 9)) not in sizes:
            print(f"{done:,} battles, {failed} errors, {megabytes} MB", file=sys.stderr, flush=True)
        sizes.setdefault(tenth, []).append(megabytes)

    results = play_mixture(matches, build_features, record_memory)
    print(
        f"{len(results):,} battles, {results.decisions.sum():,} decisions, "
        f"{results.failed.sum()} errors, {(results.status == TIME_LIMIT).sum()} at the turn limit"
    )
    for reason, count in Counter(results.errors[results.failed]).items():
        print(f"  {count} times: {reason}")
    means = np.array([np.mean(tenth, axis=0) for tenth in sizes.values()])
    for name, column in zip(("Python", "Node"), means.T, strict=True):
        print(f"{name}, mean MB in each tenth: {' '.join(f'{size:.0f}' for size in column)}")
    # The first tenths load data and fill bounded caches.
    return not results.failed.any() and (means[-3:].mean(0) < 1.1 * means[2:5].mean(0)).all()


def shortcuts(matches=1000):
    with compared_with_stock() as counts:
        play_mixture(matches)
    print(
        f"{counts['battles']:,} battles, {counts['bytes'] / 1e6:.0f} MB of protocol, "
        f"{len(counts['differences'])} differences from the stock simulator"
    )
    return counts["battles"] == matches and not counts["differences"]


def zoo(agent="zoo:pokemon"):
    passed = True
    for opponent, target in (("bot:heuristics", 0.7), ("bot:max-damage", 0.9)):
        result = sparring.evaluate(GAME, agent, opponent, matches=2000, seed=2026)
        low, high = result.interval
        print(
            f"{agent} against {opponent}: {result.win_rate:.1%} ({low:.1%} to {high:.1%}), "
            f"{result.errors} errors",
            flush=True,
        )
        passed &= result.win_rate >= target and not result.errors
    return passed


def server(agent="zoo:pokemon-general", matches=500):
    with showdown_server() as configuration:
        options = {"server_configuration": configuration, "max_concurrent_battles": 10}
        ours = sparring.to_poke_env(agent, seed=0, **options)
        theirs = SimpleHeuristicsPlayer(**options)
        for first, second in ((ours, theirs), (theirs, ours)):
            asyncio.run(first.battle_against(second, n_battles=matches // 2))
        for player in (ours, theirs):
            asyncio.run(player.ps_client.stop_listening())
    served = ours.n_won_battles / matches
    direct = sparring.evaluate(GAME, agent, "bot:heuristics", matches=matches, seed=7).win_rate
    error = math.hypot(standard_error(served, matches), standard_error(direct, matches))
    print(
        f"{agent} against SimpleHeuristics, {matches:,} battles each: {served:.1%} on a server, "
        f"{direct:.1%} without, {(served - direct) / error:+.1f} standard errors"
    )
    return abs(served - direct) <= 3 * error


if __name__ == "__main__":
    checks = {check.__name__: check for check in (references, soak, shortcuts, zoo, server)}
    missed = [name for name in sys.argv[1:] or checks if not checks[name]()]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
