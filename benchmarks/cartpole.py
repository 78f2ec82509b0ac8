"""CPU seconds to solve CartPole-v1: sparring's defaults against Stable-Baselines3's zoo settings.

Both train PPO on Gymnasium's own environment, on one thread, after a warm-up, and leave a snapshot
every 2,048 steps. The same evaluation then finds the first that averages 475 over 100 episodes,
once taking the likeliest action (as the zoo does) and once sampling. Evaluating is not timed.

    python benchmarks/cartpole.py
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import math
import sys
import tempfile
import time

import numpy as np
import torch
from cartpole_judge import solves
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import sparring

EVERY = 2048
MODES = ("greedy", "sampling")


class Record:
    """The CPU seconds and steps after which each of `MODES` first solved the task."""

    def __init__(self):
        self.solved, self.began = {}, time.process_time()

    def evaluate(self, seconds, steps, actor):
        for mode in MODES:
            if mode not in self.solved and solves(actor(mode == "greedy")):
                self.solved[mode] = (seconds, steps)
        return len(self.solved) == len(MODES)


def ours(seed, **settings):
    record, snapshots = Record(), []

    def note(row, share):
        if row["kind"] == "evaluation":
            snapshots.append((time.process_time() - record.began, row["step"]))

    with tempfile.TemporaryDirectory() as folder:
        # A snapshot is kept at each evaluation. Its match and its files are in our time.
        options = {"evaluate_every": EVERY, "evaluate_matches": 1, "final_matches": 1, **settings}
        sparring.train("gym:CartPole-v1", seed=seed, out=folder, on_progress=note, **options)
        for seconds, steps in snapshots:

            def actor(greedy, steps=steps):
                agent = sparring.load(f"{folder},at={steps},greedy={greedy}", seed=0)
                return lambda observations: agent.predict(observations)[0]

            if record.evaluate(seconds, steps, actor):
                break
    return record.solved


class EvaluateSnapshots(BaseCallback):
    def __init__(self, record):
        super().__init__()
        self.record, self.finished = record, False

    def _on_rollout_start(self):
        if self.num_timesteps and self.num_timesteps % EVERY == 0:
            paused, policy = time.process_time(), self.model.policy
            with torch.random.fork_rng():
                self.finished = self.record.evaluate(
                    paused - self.record.began,
                    self.num_timesteps,
                    lambda greedy: lambda seen: policy.predict(seen, deterministic=greedy)[0],
                )
            self.record.began += time.process_time() - paused

    def _on_step(self):
        return not self.finished


def peer(seed, steps=100_000):
    record = Record()
    PPO(
        "MlpPolicy",
        make_vec_env("CartPole-v1", n_envs=8, seed=seed),
        n_steps=32,
        batch_size=256,
        gae_lambda=0.8,
        gamma=0.98,
        n_epochs=20,
        ent_coef=0.0,
        learning_rate=lambda left: 0.001 * left,
        clip_range=lambda left: 0.2 * left,
        seed=seed,
        device="cpu",
    ).learn(steps, callback=EvaluateSnapshots(record))
    return record.solved


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)

    torch.set_num_threads(1)
    ours(0, steps=EVERY), peer(0, steps=256)
    runs = [(ours(seed), peer(seed)) for seed in seeds]
    ratios = []
    for mode in MODES:
        medians = []
        for side, name in enumerate(("sparring", "Stable-Baselines3")):
            seconds, steps = np.array([run[side].get(mode, (math.inf, math.inf)) for run in runs]).T
            medians.append(np.median(seconds))
            print(
                f"{mode:9}{name:18}{medians[-1]:6.2f} s ({seconds.min():.2f} to "
                f"{seconds.max():.2f}) {np.median(steps):8,.0f} steps"
            )
        ratios.append(medians[1] / medians[0])
        print(f"{mode:9}ratio {ratios[-1]:.1f}")
    if not all(ratio >= 1 for ratio in ratios):
        sys.exit("The target, no more CPU time than the peer, was missed.")


if __name__ == "__main__":
    main()
