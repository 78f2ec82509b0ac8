"""Policy-space response oracles (Lanctot et al., 2017) on Kuhn poker.

Each round trains a best response to the population's Nash mixture, adds it, and solves again.

    python examples/psro.py [ROUNDS]
"""

import sys
from pathlib import Path

import sparring

GAME, FOLDER = "openspiel:kuhn_poker", Path("runs/psro")
rounds = int(sys.argv[1]) if sys.argv[1:] else 12

population, mixture = ["random"], {"random": 1.0}
for number in range(rounds):
    out = FOLDER / f"response-{number}"
    sparring.train(GAME, against=mixture, steps=400_000, seed=number, out=out, final_matches=0)
    population.append(f"{out},greedy=true")
    # Poker is zero-sum, but how much is won matters, and not how often. Earlier pairs are kept.
    table = sparring.tournament(
        GAME, population, matches=50_000, by="returns", out=FOLDER / "table"
    )
    weights, _ = table.nash
    mixture = {player: weight for player, weight in zip(population, weights, strict=True) if weight}
    result = sparring.exploit(GAME, mixture)
    print(f"{len(population)} players, {len(mixture)} in the mixture: {result.exploitability:.4f}")
