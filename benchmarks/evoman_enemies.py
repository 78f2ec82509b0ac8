"""Win rates against all eight enemies: the defaults, a random start, three seeds, 500 fresh fights.

python benchmarks/evoman_enemies.py [ALGO [ENEMY...]]
"""

import sys

from timing import trained

import sparring

algo, *enemies = sys.argv[1:] or ["ppo"]
for enemy in enemies or range(1, 9):
    game, cells = f"evoman:{enemy},start=random", []
    for seed in range(3):
        with trained(game, algo=algo, seed=seed, evaluate_matches=0) as (run, seconds):
            result = sparring.evaluate(game, run, matches=500, seed=1000 + seed)
            cells.append(f"{result.win_rate:6.1%} ({seconds:.1f} CPU-s)")
    print(f"enemy {enemy}, {run.steps:,} steps:", *cells, flush=True)
