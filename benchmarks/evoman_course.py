"""Our share of a frame's time when the course's standard controller, in NumPy, plays `Environment`.

    python benchmarks/evoman_course.py

The controller is timed alone on the sensors that it met. All the rest of `play` counts as ours.
"""

import statistics
import time

import timing  # isort: skip  # noqa: F401
import numpy as np

from sparring.evoman import Controller, Environment


class Standard(Controller):
    def set(self, weights, n_inputs):
        self.first, self.second = weights[10:210].reshape(20, 10), weights[215:].reshape(10, 5)
        self.first_bias, self.second_bias = weights[:10], weights[210:215]

    def control(self, sensors, weights):
        low = sensors.min()
        x = (sensors - low) / (sensors.max() - low)
        x = 1 / (1 + np.exp(-(x @ self.first + self.first_bias)))
        x = 1 / (1 + np.exp(-(x @ self.second + self.second_bias)))
        return [1 if output > 0.5 else 0 for output in x.tolist()]


class Keeping(Standard):
    def control(self, sensors, weights):
        met.append(sensors)
        return super().control(sensors, weights)


def play_all(controller):
    keywords = {"enemies": range(1, 9), "multiplemode": "yes", "logs": "off"}
    env, began = Environment(player_controller=controller, **keywords), time.process_time()
    for weights in population:
        env.play(pcont=weights)
    return time.process_time() - began


def decide_all(controller):
    controller.set(population[0], 20)
    began = time.process_time()
    for sensors in met:
        controller.control(sensors, None)
    return time.process_time() - began


met, population = [], np.random.default_rng(0).uniform(-1, 1, (10, 265))
play_all(Keeping())
rounds = [(play_all(Standard()), decide_all(Standard())) for _ in range(9)]
whole = statistics.median(whole for whole, _ in rounds)
share = statistics.median(1 - alone / whole for whole, alone in rounds)
print(f"{len(met) / whole:,.0f} decisions a CPU-second; our share of the time is {share:.0%}")
