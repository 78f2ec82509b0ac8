"""EvoMan's published records, by the measure of the WCCI 2020 competition.

    python benchmarks/evoman_records.py [generalist] [specialists] [four] [zoo] [--seeds S...]

The score is the harmonic mean, over the eight enemies, of 100.01 + player life - enemy life:
classic edition, level 2, and 100 sampled fights each, on a seed that training has not used. Each
agent is the last of its run. Records are for the fixed start; the random one is measured too.
`--keep FOLDER` saves the agents.
"""

import argparse
import logging
import statistics
import sys
import time

from timing import trained  # isort: skip

import sparring

ENEMIES, FIGHTS = range(1, 9), 100
# In training a lost life point counts threefold, as the score rewards winning unhurt.
TRAINING = "edition=classic,player_weight=3"
SPECIALIST = {"steps": 10_000_000, "entropy": 0.1, "entropy_left": 0.02, "discount": 0.99}
# Entrants trained on four enemies of their choice. docs/figures.md says how these were chosen.
FOUR = "1+4+6+7,edition=classic,start=any,vary=3"
FOUR_SETTINGS = {"steps": 40_000_000, "entropy": 0.05, "entropy_left": 0.3}
GENERALIST = (f"all,{TRAINING},start=any", {"steps": 70_000_000})
RECORDS = {"generalist": 185.57, "specialists": 198.19, "four": 146.88, "zoo": 185.57}


def train(variant, seed, **settings):
    with trained(f"evoman:{variant}", seed=seed, workers=2, **settings) as (run, cpu):
        return sparring.load(run), cpu


def agents_of(part, seed):
    """Return an agent for each enemy, and the CPU seconds of their training."""
    if part == "specialists":
        runs = [train(f"{enemy},{TRAINING}", seed, **SPECIALIST) for enemy in ENEMIES]
        return [agent for agent, _ in runs], sum(seconds for _, seconds in runs)
    if part == "zoo":
        return ["zoo:evoman"] * len(ENEMIES), 0
    variant, settings = (FOUR, FOUR_SETTINGS) if part == "four" else GENERALIST
    agent, seconds = train(variant, seed, **settings)
    return [agent] * len(ENEMIES), seconds


def score(agents, start):
    games = [f"evoman:{enemy},edition=classic,start={start}" for enemy in ENEMIES]
    results = [
        sparring.evaluate(game, agent, matches=FIGHTS, seed=2020, warn=False)
        for game, agent in zip(games, agents, strict=True)
    ]
    scores = [100.01 + result.stats["gain"] for result in results]
    print(
        f"  {start} start: {statistics.harmonic_mean(scores):.2f}; by enemy "
        f"{', '.join(f'{x:.1f}' for x in scores)}; won {sum(r.wins for r in results)} of "
        f"{FIGHTS * len(results)}, of which {sum(r.distinct for r in results)} were distinct",
        flush=True,
    )
    return statistics.harmonic_mean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(RECORDS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--keep", metavar="FOLDER")
    arguments, missed = parser.parse_args(), []
    logging.getLogger("sparring").setLevel(logging.ERROR)
    for part in arguments.parts or RECORDS:
        scores = []
        for seed in arguments.seeds:
            began = time.perf_counter()
            agents, cpu = agents_of(part, seed)
            print(f"{part}, seed {seed}: {time.perf_counter() - began:.0f} s, {cpu:.0f} CPU-s")
            if arguments.keep and part in ("generalist", "four"):
                agents[0].save(f"{arguments.keep}/{part}-{seed}.safetensors")
            scores.append([score(agents, start) for start in ("fixed", "random")])
        fixed, random = map(statistics.fmean, zip(*scores, strict=True))
        print(
            f"{part}: mean {fixed:.2f}, from random starts {random:.2f}; published {RECORDS[part]}"
        )
        missed += [part] * (fixed <= RECORDS[part])
    if missed:
        sys.exit(f"The record stands for: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
