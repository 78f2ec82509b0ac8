"""How often the 95% intervals cover the truth, and how often the sequential test errs.

Coverage is exact: every possible count is weighed by its probability. The sequential test is
simulated. Run: python benchmarks/calibration.py
"""

import numpy as np
from scipy.stats import binom, multinomial

from sparring.evaluation.intervals import rate_interval
from sparring.evaluation.sequential import BETTER, NOT_BETTER, SPRT, UNDECIDED, SequentialTest

RATES = np.linspace(0.05, 0.95, 91)
# How often a pair of matches on one deal is split one each, as a function of the win rate.
SPLITS = {
    "pairs, independent": lambda rate: 2 * rate * (1 - rate),
    "pairs, always alike": lambda rate: 0 * rate,
    "pairs, the deal decides": lambda rate: 1.8 * min(rate, 1 - rate),
}
# Draws, whether matches come in pairs, and the share of pairs that the deal alone decides.
KINDS = {
    "wins and losses": (0.0, False, 0.0),
    "60% draws": (0.6, False, 0.0),
    "pairs, half decided by the deal": (0.0, True, 0.5),
}


def coverage(matches, split=None):
    """Return for each of RATES the probability that the interval holds it."""
    if split is None:
        counts = np.arange(matches + 1)
        samples = [np.arange(matches) < wins for wins in counts]
        chances = [binom.pmf(counts, matches, rate) for rate in RATES]
    else:
        pairs = matches // 2
        counts = [(a, pairs - a - b, b) for a in range(pairs + 1) for b in range(pairs + 1 - a)]
        samples = [np.repeat([[0, 0], [1, 0], [1, 1]], n, axis=0).ravel() > 0 for n in counts]
        shares = ([1 - r - split(r) / 2, split(r), r - split(r) / 2] for r in RATES)
        chances = [multinomial.pmf(np.array(counts), pairs, share) for share in shares]
    low, high = np.transpose([rate_interval(sample, split is not None) for sample in samples])
    covered = (low <= RATES[:, None]) & (RATES[:, None] <= high)
    return (np.array(chances) * covered).sum(axis=1)


def sequential(score, draws, paired, decided, tests, seed=0):
    """Return the shares of "better" and "not better", and the mean number of matches."""
    random, verdicts, lengths = np.random.default_rng(seed), [], []
    wins = 0.5 + (score - 0.5) / (1 - decided) - draws / 2
    for _ in range(tests):
        test = SequentialTest(SPRT(), paired)
        while test.verdict == UNDECIDED:
            luck = random.random((500, 2))
            outcomes = np.where(luck < wins, 1, np.where(luck < wins + draws, 0, -1))
            outcomes[random.random(500) < decided] = (1, -1)
            test.add(outcomes.ravel(), np.zeros(1000, bool))
        verdicts.append(test.verdict)
        lengths.append(test.matches)
    return verdicts.count(BETTER) / tests, verdicts.count(NOT_BETTER) / tests, np.mean(lengths)


def main():
    print("Coverage over win rates from 0.05 to 0.95: mean (lowest)")
    for name, split in {"one seat": None, **SPLITS}.items():
        figures = {matches: coverage(matches, split) for matches in (20, 50, 100, 200)}
        cells = (f"{n}: {c.mean():.1%} ({c.min():.1%})" for n, c in figures.items())
        print(f"  {name:<24}", *cells, sep="  ")
    print(f"{SPRT()}, 10,000 tests each: better, not better, mean matches")
    for name, kind in KINDS.items():
        for score in (0.5, 0.55, 0.7):
            better, not_better, length = sequential(score, *kind, tests=10_000)
            print(f"  {name:<32} score {score:.2f}: {better:.2%}  {not_better:.2%}  {length:.0f}")


if __name__ == "__main__":
    main()
