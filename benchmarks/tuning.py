"""Whether `tune` finds what there is to gain, and claims nothing where there is none.

python benchmarks/tuning.py [recovery] [nothing]
"""

import logging
import statistics
import sys
import tempfile

from timing import trained  # isort: skip

import sparring

GAME, STEPS, DEFAULT_RATE = "evoman:2,start=random", 1_000_000, 0.003


def recovery():
    vary = {"learning_rate": (1e-5, 1e-1)}
    with tempfile.TemporaryDirectory() as folder:
        low = {"steps": STEPS, "learning_rate": DEFAULT_RATE / 100}
        found = sparring.tune(GAME, vary=vary, out=folder, **low)
    pruned = sum(trial.status == "pruned" for trial in found.trials)
    print(found, f"{pruned} of {len(found.trials)} trials were pruned.", sep="\n")
    returns = []
    for seed in range(1, 6):  # The seeds that confirmed the best trial.
        with trained(GAME, steps=STEPS, seed=seed) as (run, _):
            returns.append(run.evaluation.mean_return)
    print(f"The defaults on those seeds: {statistics.fmean(sorted(returns)[1:-1]):.4g}")


def nothing(searches=20):
    """Against `random` at `rps`, every policy has the same expected return."""
    vary, claims = {"learning_rate": (1e-4, 1e-1)}, 0
    small = {"steps": 2000, "slots": 16, "evaluate_matches": 0, "trials": 10, "workers": 1}
    for search in range(searches):
        with tempfile.TemporaryDirectory() as folder:
            claims += sparring.tune("rps", vary=vary, seed=10 * search, out=folder, **small).better
    print(f"With nothing to gain, {claims} of {searches} searches claimed a gain.")


if __name__ == "__main__":
    logging.getLogger("sparring").setLevel(logging.ERROR)
    PARTS = {"recovery": recovery, "nothing": nothing}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
