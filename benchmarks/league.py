"""The league against naive self-play, its cost as it grows, and what V-trace's correction is worth.

python benchmarks/league.py [cycles] [growth] [lag]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import UNJUDGED, trained  # isort: skip

import numpy as np

import sparring

PLAIN = {"magnet": 0, "entropy": 0.01, "entropy_left": 1}  # PPO as in the league.


def random_tournament(folder, actions=30):
    """Return a one-round game in which a coin decides, for each two actions, which one wins."""
    upper = np.triu(np.random.default_rng(0).choice([-1, 1], (actions, actions)), 1)
    np.savetxt(path := Path(folder, "tournament.csv"), upper - upper.T, "%d", ",")
    return f"matrix:{path},rounds=1"


def cycles(game, steps=2_000_000):
    """All have the same steps, a league's counted over all its members."""
    print(f"random: exploitability {sparring.exploit(game, 'random').exploitability:.3f}")
    players = {
        "naive self-play": (sparring.train, {"against": "self", "live_share": 1, **PLAIN}, "{}"),
        "default self-play": (sparring.train, {"against": "self"}, "{}"),
        "league's mixture": (sparring.league, {}, "mix:{}/nash.toml"),
    }
    for name, (start, settings, player) in players.items():
        figures = []
        for seed in range(3):
            with trained(game, start, steps=steps, seed=seed, **settings, **UNJUDGED) as (run, _):
                figures.append(sparring.exploit(game, player.format(run.run)).exploitability)
        print(f"{name}: {np.round(figures, 3)}, mean {statistics.mean(figures):.3f}")


def growth(game):
    marks = []

    def mark(row, done):
        if row["kind"] == "league":
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096
            marks.append((row["snapshots"], row["step"], time.process_time(), resident))

    settings = {"snapshot_steps": 4096, "checkpoint_every": 160_000, "table_players": 4}
    with trained(game, sparring.league, steps=1_920_000, on_progress=mark, **settings, **UNJUDGED):
        pass
    for (few, first, began, _), (many, last, ended, resident) in zip(marks, marks[1:]):  # noqa: B905, RUF007
        rate = (last - first) / (ended - began)
        print(f"{few} to {many} snapshots: {rate:,.0f} steps a CPU-second, {resident >> 20} MB")


def lag(_):
    game = "evoman:2,start=random"
    cases = {
        "two actors": {"workers": 2},
        "forced lag": {"refresh": 32},
        "forced lag, no correction": {"refresh": 32, "correction": False},
    }
    for name, settings in cases.items():
        wins, lags = [], []

        def note(row, done):
            lags.extend([row["lag"]] if "lag" in row else [])  # noqa: B023

        for seed in range(3):
            options = {"algo": "vtrace", "seed": seed, "on_progress": note, "evaluate_matches": 0}
            with trained(game, **options, **settings) as (run, _):
                wins.append(
                    f"{run.evaluation.win_rate:.1%} (gain {run.evaluation.stats['gain']:.0f})"
                )
        print(f"{name}, {statistics.mean(lags):.1f} updates behind:", ", ".join(wins))


sys.stdout.reconfigure(line_buffering=True)
PARTS = {"cycles": cycles, "growth": growth, "lag": lag}
with tempfile.TemporaryDirectory() as scratch:
    for part in sys.argv[1:] or PARTS:
        PARTS[part](random_tournament(scratch))
