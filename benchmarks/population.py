"""`evoman_fitness` against a NumPy controller that steps the Gymnasium environment.

Both play random 265-weight controllers against all eight enemies, on one thread. They take turns,
so that a busy machine slows both, and are timed in CPU seconds after a warm-up.

    python benchmarks/population.py
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import sys
import time

import gymnasium
import numpy as np

import sparring

ENEMIES = range(1, 9)
TARGET = 100


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def numpy_frames(population, envs):
    """Play as a careful NumPy user would, and return the number of frames."""
    frames = 0
    for weights in population:
        hidden_biases, first = weights[:10], weights[10:210].reshape(20, 10)
        output_biases, second = weights[210:215], weights[215:].reshape(10, 5)
        for env in envs:
            sensors, _ = env.reset()
            done = False
            while not done:
                low = sensors.min()
                inputs = (sensors - low) / (sensors.max() - low)
                hidden = sigmoid(inputs @ first + hidden_biases)
                action = sigmoid(hidden @ second + output_biases) > 0.5
                sensors, _, terminated, truncated, _ = env.step(action)
                done = terminated or truncated
                frames += 1
    return frames


def compiled_frames(population):
    return int(sparring.evoman_fitness(population, enemies=ENEMIES).frames.sum())


def rate(play, *arguments):
    began = time.process_time()
    frames = play(*arguments)
    return frames / (time.process_time() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--individuals", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    envs = [gymnasium.make("sparring/EvoMan-v0", enemy=enemy) for enemy in ENEMIES]
    rates = []
    for _ in range(1 + arguments.rounds):
        population = random.uniform(-1, 1, (arguments.individuals, 265))
        rates.append((rate(compiled_frames, population), rate(numpy_frames, population[:4], envs)))
    ours, peer = np.array(rates[1:]).T
    ratios = ours / peer

    print(f"evoman_fitness       {np.median(ours):12,.0f} frames a second")
    print(f"NumPy and Gymnasium  {np.median(peer):12,.0f} frames a second")
    print(f"ratio {np.median(ratios):.0f} (rounds from {ratios.min():.0f} to {ratios.max():.0f})")
    if np.median(ratios) < TARGET:
        sys.exit(f"The target of {TARGET} was missed.")


if __name__ == "__main__":
    main()
