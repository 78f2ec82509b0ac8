"""What a report costs as a study grows, and how often its intervals hold the truth.

Six real EvoMan runs are trained, each with 200 evaluations and 100 replays, as in the example
study. Copies of them under other seeds and names stand in for a large study. It grows in two ways:
by seeds of ten cells, and by games of two setups and five seeds, which adds plots too. It passes if
a run costs no more among 300 than among fewer, and the page stays small and quick to open. Opening
is timed by the clock, so it needs an idle machine.

    python benchmarks/report.py
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats

import sparring
from sparring.evaluation.aggregates import band, estimate
from sparring.storage.study import Cell, Listing, StudyFolder

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser import PLAY, chromium, visit

STUDY = """game = "evoman:2,start=random"
algo = ["ppo", "a2c"]
seeds = 3
steps = 100_000
[settings]
slots = 16
evaluate_every = 500
evaluate_matches = 5
checkpoint_every = 100_000
video_every = 1_000
"""
MOST_MEGABYTES, MOST_SECONDS = 25, 3


def enlarge(real, folder, games, seeds):
    cells = [
        Cell(f"runs/{game}-{algo}", {"game": game, "algo": algo})
        for game in range(games)
        for algo in ("ppo", "a2c")
    ]
    StudyFolder(folder).write_listing(Listing("copies", STUDY, cells, 0, seeds))
    for run in StudyFolder(folder).runs():
        alike = [one for one in real if one.factors["algo"] == run.factors["algo"]]
        source = alike[(run.seed + run.factors["game"]) % len(alike)].folder
        run.folder.mkdir(parents=True)
        plan = json.loads((source / "run.json").read_text())
        (run.folder / "run.json").write_text(json.dumps(plan | {"seed": run.seed}))
        metrics, game = (source / "metrics.jsonl").read_text(), f"game-{run.factors['game']}"
        (run.folder / "metrics.jsonl").write_text(metrics.replace(plan["game"], game))
        for name in ("replays", "result.json"):
            (run.folder / name).symlink_to(source / name)
    return folder


def build(study, videos):
    began = time.process_time()
    made = sparring.report(study, out=study.with_suffix(".html"), videos=videos)
    return made, time.process_time() - began


def usable(study, browser):
    made, seconds = build(study, 6)
    megabytes, began = Path(made).stat().st_size / 1e6, time.perf_counter()
    with visit(browser, made) as seen:
        loaded = time.perf_counter() - began
        videos, plots = seen.page.evaluate(PLAY), seen.page.locator("img").count()
    print(
        f"  with {len(videos)} videos: {seconds:.1f} CPU-s; {megabytes:.1f} MB, {plots} plots, "
        f"opens in {loaded:.2f} s, {len(seen.messages) + len(seen.requests)} errors or requests"
    )
    return megabytes < MOST_MEGABYTES and loaded < MOST_SECONDS and not seen.messages


def costs(sizes):
    passed = True
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        (file := Path(name, "study.toml")).write_text(STUDY)
        sparring.study(file, out=Path(name, "real"), workers=1)
        real = StudyFolder(Path(name, "real")).runs()
        build(Path(name, "real"), 0)  # Imports and fonts are loaded once.
        for growth in ("seeds", "games"):
            each = []
            for runs in sizes:
                shape = (5, runs // 10) if growth == "seeds" else (runs // 10, 5)
                study = enlarge(real, Path(name, f"{growth}-{runs}"), *shape)
                each.append(build(study, 0)[1] / runs)
                print(f"By {growth}, {runs} runs: {each[-1] * runs:.1f} CPU-s", flush=True)
            passed &= usable(study, browser) and each[-1] <= 1.25 * min(each[:-1])
    return passed


def coverage(trials=1_000):
    """Print the share of intervals that hold the true IQM, beside that of plain percentiles."""
    rng = np.random.default_rng(0)
    print("scores  games  seeds  ours   plain percentiles")
    for name, draw in (("normal", rng.normal), ("skewed", rng.exponential)):
        for games, seeds in ((1, 2), (1, 3), (1, 5), (1, 10), (1, 30), (4, 2), (4, 3), (4, 5)):
            shifts = np.arange(games)[:, None] / 2
            truth = stats.trim_mean((draw(size=(games, 10**6)) + shifts).ravel(), 0.25)
            scores = draw(size=(trials, games, seeds)) + shifts
            if games == 1:
                ours = band(scores[:, 0].T)[1:].T
            else:
                ours = [(e.low, e.high) for e in map(estimate, scores)]
            starts = seeds * np.arange(games)[:, None]
            picks = (starts + rng.integers(seeds, size=(1_000, games, seeds))).reshape(1_000, -1)
            means = (stats.trim_mean(np.sort(one.ravel()[picks]), 0.25, axis=1) for one in scores)
            plain = [np.quantile(mean, (0.025, 0.975)) for mean in means]
            held = [np.mean([low <= truth <= high for low, high in ends]) for ends in (ours, plain)]
            print(f"{name}  {games:5}  {seeds:5}  {held[0]:.1%}  {held[1]:.1%}", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, nargs="+", default=[30, 100, 300])
    parser.add_argument("--coverage", action="store_true", help="Measure the intervals instead.")
    options = parser.parse_args()
    return coverage() if options.coverage else costs(options.runs)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
