"""Does a league beat training against bots, and plain self-play, on opponents that it never met?

All three go on from one supervised start on microRTS 8x8, for the same CPU time. Coac, Mayari and
Rojo have no part in the replays or the training. A fresh exploiter, from the same start, then
trains against each agent for a tenth of that time.

Runs are kept in the folder, and the script goes on from what it finds there. So after `start`,
several copies of it can share the work, by `--method` and `--seeds`.

    python benchmarks/microrts_league.py runs/comparison start train exploit report
"""

from timing import UNJUDGED  # isort: skip

import argparse
import shutil
import statistics
import time
from collections import defaultdict
from pathlib import Path

import sparring
from sparring.training.process import Clock

GAME = "microrts:8x8"
SHAPED = f"{GAME},damage=0.3"
BOTS = [f"bot:{kind}-rush" for kind in ("worker", "light", "heavy", "ranged")]
UNMET = ("bot:coac", "bot:mayari", "bot:rojo")
MATCHES, TARGET = 200, 0.6
REPLAYS = [("bot:worker-rush", "bot:worker-rush", 400)]
REPLAYS += [(bot, "bot:random-biased", 60) for bot in BOTS]
REPLAYS += [(bot, "bot:worker-rush", 40) for bot in BOTS[1:]]
CLONING = {"algo": "clone", "teacher": "bot:winner", "against": "bot:loser", "steps": 1_000_000}
CLONING |= UNJUDGED
LEAGUE = {"algo": "vtrace", "table_players": 2, "table_matches": 1}


def start(folder, arguments):
    replays = folder / "replays"
    if (folder / "start").exists():
        sparring.resume(folder / "start")
        return
    for bot, opponent, matches in REPLAYS:
        game = f"{GAME},noise=0.02,record={replays}"
        sparring.evaluate(game, bot, opponent, matches=matches, warn=False)
    sparring.train(f"{GAME},replays={replays},blank=0.5", out=folder / "start", **CLONING)


def against_bots(folder, **common):
    mix = folder / "bots.toml"
    weights = (f'"{bot}" = {5 if "worker" in bot else 1}\n' for bot in BOTS)
    mix.write_text("[players]\n" + "".join(weights))
    sparring.train(SHAPED, against=f"mix:{mix}", **common)


def self_play(folder, **common):
    """With the league's learner and teacher."""
    sparring.train(SHAPED, against="self", algo="vtrace", live_share=1, **common)


def league(folder, **common):
    """Strategies only vary its matches here, so it need not stay as near to its teacher."""
    game = f"{SHAPED},replays={folder / 'replays'},blank=0.8,follow=2"
    sparring.league(game, bots=BOTS, strategy_kl=0.05, **LEAGUE, **common)


METHODS = {"bots": against_bots, "self-play": self_play, "league": league}


def runs(folder, arguments):
    for method in arguments.method or METHODS:
        for seed in arguments.seeds:
            yield method, seed, folder / f"{method}-{seed}"


def train(folder, arguments):
    for method, seed, run in runs(folder, arguments):
        if run.exists():
            sparring.resume(run)
        else:
            common = {"start_from": folder / "start", "minutes": arguments.minutes, "seed": seed}
            METHODS[method](folder, out=run, **common, **UNJUDGED)


def exploit(folder, arguments):
    for _, seed, run in runs(folder, arguments):
        if (out := exploiter(run)).exists():
            sparring.resume(out)
        else:
            common = {"start_from": folder / "start", "minutes": arguments.minutes / 10}
            common |= {"algo": "vtrace", "seed": 100 + seed}
            sparring.train(SHAPED, against=run, out=out, **common, **UNJUDGED)


def exploiter(run):
    return run.with_name(f"{run.name}-exploiter")


def report(folder, arguments):
    def play(agent, opponent):
        return sparring.evaluate(GAME, agent, opponent, matches=MATCHES, seed=2024, warn=False)

    def show(name, steps, results):
        tallies = (f"{x.wins}-{x.draws}-{x.losses}-{x.errors} ({x.distinct})" for x in results)
        print(name, f"{steps / 1e6:.1f}", *tallies, sep=" | ", flush=True)

    print("Won-drew-lost-failed (distinct) | Million steps", *UNMET, "exploiter", sep=" | ")
    show("start", 0, [play(folder / "start", bot) for bot in UNMET])
    won, lost = defaultdict(list), defaultdict(list)
    for method, _, run in runs(folder, arguments):
        results = [play(run, opponent) for opponent in (*UNMET, exploiter(run))]
        show(run.name, sparring.load(run).step, results)
        won[method] += [result.win_rate for result in results[:2]]
        lost[method].append(results[-1].losses / MATCHES)
    won, lost = ({name: statistics.mean(x) for name, x in by.items()} for by in (won, lost))
    for name in won:
        print(
            f"{name}: {won[name]:.1%} won of Coac and Mayari, {lost[name]:.1%} lost to exploiters"
        )
    if {max(won, key=won.get), min(lost, key=lost.get)} != {"league"}:
        raise SystemExit("The target was missed: the league is not the best by both measures.")
    if won["league"] < TARGET:
        raise SystemExit(f"The target was missed: the league is best, but wins under {TARGET:.0%}.")


def obey(folder, arguments):
    """Make `zoo:microrts-league`: a slower league, whose main agent then practises build orders."""
    shaped = f"{GAME},damage=0.03"
    gently = {"learning_rate": 5e-4, "minibatch": 512, "epochs": 2, "slots": 256}
    gently |= {"teacher_kl": 0.003, **LEAGUE, **UNJUDGED}
    game = f"{shaped},replays={folder / 'replays'},blank=0.8,follow=2"
    common = {"start_from": folder / "start", "minutes": arguments.minutes, "bots": BOTS}
    sparring.league(game, out=folder / "gentle", **common, **gently)

    replays = shutil.copytree(folder / "replays", folder / "more")
    for bot in BOTS[1:]:
        game = f"{GAME},noise=0.02,record={replays}"
        sparring.evaluate(game, bot, "bot:random-biased", matches=250, seed=1, warn=False)
    cloning = {"start_from": folder / "start", "learning_rate": 1e-3, **CLONING}
    teacher = sparring.train(
        f"{GAME},replays={replays},blank=0.2", out=folder / "teacher", **cloning
    )
    settings = gently | {"learning_rate": 3e-4, "strategy_kl": 0.01, "lam": 0.97, "trace": 0.97}
    settings |= {"bots": ["bot:random-biased"], "bot_share": 0.7, "main_exploiters": 0}
    settings |= {"start_from": folder / "gentle", "teacher": teacher, "steps": 3_000_000}
    game = f"{shaped},replays={replays},blank=0.25,follow=4"
    sparring.league(game, out=folder / "obedient", **settings)


def main():
    stages = {stage.__name__: stage for stage in (start, train, exploit, report, obey)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("stages", nargs="+", choices=stages)
    parser.add_argument("--method", action="append", choices=METHODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[3, 4, 5])
    parser.add_argument("--minutes", type=float, default=20, help="Of CPU time, for each run.")
    arguments = parser.parse_args()
    # Budgets then count all of the process's threads, and nothing else that the machine does.
    Clock.now = lambda clock: time.process_time()
    for stage in arguments.stages:
        stages[stage](arguments.folder, arguments)


if __name__ == "__main__":
    main()
