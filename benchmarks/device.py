"""Check a GPU: each learner and network trains there, agrees with the CPU, and is timed beside it.

    python benchmarks/device.py cuda [LEARNER|NETWORK ...] [--small]

It needs no extra. The exit status is 1 if a check fails. The device `cpu:0` runs the same code on
the CPU, and `--small` takes tiny networks, whose times mean nothing.
"""

import argparse
import math
import sys
import tempfile
import time

import numpy as np
import torch

import sparring
from sparring.learners import LEARNERS
from sparring.networks import on_device
from sparring.networks.base import MODULES

# The most that outputs may differ, and that one batch's change of the weights may as a share of it.
OUTPUTS, UPDATE = 1e-4, 0.02
WIN_RATE, MATCHES = 0.65, 500  # Untrained, an agent wins half at Connect Four, and few quizzes.
SECONDS = 2.0  # Of each timing.
UNJUDGED = {"evaluate_matches": 0, "evaluate_every": 10**12, "final_matches": 0}


def space(actions, pointers=(), **blocks):
    size = sum(map(math.prod, blocks.values()))
    return sparring.Space("quiz/1", (size,), actions, tuple(blocks.items()), pointers=pointers)


PLAIN = space((8,), features=(128,))
TOKENS = {"pokemon_tokens": (12, 15), "pokemon_weights": (12, 15)}
# For each network: what it reads, and its large shape.
NETWORKS = {
    "mlp": (PLAIN, {"hidden": (1024, 1024)}),
    "lstm": (PLAIN, {"hidden": (512, 512), "memory": 512}),
    "conv": (sparring.Space("quiz/1", (4, 8, 8), (8,)), {"channels": (64, 64, 64)}),
    "scorer": (
        space((14,), field=(40,), sides=(2, 30), moves=(8, 40), team=(6, 60), foes=(6, 60)),
        {"hidden": (256, 512)},
    ),
    "embedding": (
        space((14,), field=(131,), pokemon=(12, 41), **TOKENS, moves=(14, 26), move_tokens=(14,)),
        {"hidden": (256, 512, 512)},
    ),
    "pointer": (
        space((8, 32), ("", "units"), state=(64,), units=(32, 32)),
        {"hidden": (128, 512, 512)},
    ),
    "rts": (
        space((8, 32, 256), ("", "units", "map"), state=(64,), units=(32, 32), map=(8, 16, 16)),
        {"hidden": (256, 256), "memory": 256, "entity_width": 64},
    ),
}
SMALL = {"hidden": (32, 32), "memory": 8, "channels": (4,), "entity_width": 8}


class Quiz(sparring.Game):
    """Four times, one of four observations is shown, and its number is the right action."""

    name, seats = "quiz", 1

    def __init__(self, space):
        self._space = space
        self.cards = np.random.default_rng(0).uniform(-2, 1, (4, space.size)).clip(0).astype("f4")

    def space(self, seat, view="default"):
        return self._space

    def open(self, slots):
        return QuizTable(self, slots)

    def teacher(self, observation, legal):
        return int((self.cards == observation.ravel()).all(axis=1).argmax())


class QuizTable(sparring.Table):
    def __init__(self, game, slots):
        super().__init__(game, slots)
        self.cards, self.asked = np.zeros((slots, 4), np.int64), np.zeros(slots, np.int64)

    def start(self, deals):
        self.cards[deals.slots] = deals.seeds[:, None] >> np.arange(0, 8, 2, np.uint64) & 3
        self.asked[deals.slots], self.waiting[deals.slots] = 0, True

    def observe(self, seat, view, slots):
        return self.game.cards[self.cards[slots, self.asked[slots] % 4]]

    def act(self, seat, view, slots, actions):
        right = actions[:, 0] == self.cards[slots, self.asked[slots]]
        self.returns[slots, 0] += right
        self.asked[slots] += 1

    def advance(self):
        running = self.status == sparring.RUNNING
        ended = running & (self.asked == 4)
        self.outcomes[ended, 0] = np.where(self.returns[ended, 0] >= 3, 1, -1)
        self.status[ended], self.waiting[running & ~ended] = sparring.OVER, True


class Case:
    def __init__(self, algo, network, small):
        kind, (space, shape) = LEARNERS[algo], NETWORKS[network]
        self.game = "connect-four" if kind.searches else Quiz(space)
        self.settings = {"algo": algo, "network": network, **(SMALL if small else shape)}
        self.settings |= {"slots": 64 if small else 256, "rollout": 8, **UNJUDGED}
        self.settings |= {"learning_rate": 0.01 if small else 5e-4}
        self.settings |= {"teacher": self.game.teacher} if kind.imitates else {}
        self.settings |= {} if kind.searches else {"discount": 0.5}
        self.settings |= {"warm_up": 0} if hasattr(kind.Settings, "warm_up") else {}
        self.steps, self.seconds = (15_000, 0) if small else (60_000, SECONDS)

    def train(self, **settings):
        """Return the trained agent and its last evaluation."""
        with tempfile.TemporaryDirectory() as folder:
            run = sparring.train(self.game, out=folder, **self.settings | settings)
            return sparring.load(run), run.evaluation

    def update_error(self, device):
        """Return how far the device's update from one batch is from the CPU's, as a share of it."""

        def weights(device, learning_rate):
            own = {"device": device, "act_on": "cpu", "learning_rate": learning_rate}
            [tensors] = self.train(steps=256, **own)[0].tensors()
            return np.concatenate([values.ravel() for values in tensors.values()])

        # By default cuDNN rounds products to 10 bits, which would hide a small fault.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            start, cpu, other = weights("cpu", 0), weights("cpu", 1e-4), weights(device, 1e-4)
        return float(np.linalg.norm(other - cpu) / np.linalg.norm(cpu - start))

    def steps_per_second(self, **settings):
        """Return the rate by the wall clock, without the first two batches."""
        marks = []

        def mark(run):
            marks.append((run.step, time.perf_counter()))
            if marks[2:] and marks[-1][1] - marks[1][1] > self.seconds:
                run.stop()

        self.train(steps=10**9, callback=mark, **settings)
        return (marks[-1][0] - marks[1][0]) / (marks[-1][1] - marks[1][1])


def output_errors(agent, device):
    """Return how far outputs on the device are from the CPU's, and from those of single rows."""
    [network], random = agent.networks.values(), np.random.default_rng(0)
    seen = network.probes[np.arange(64) % len(network.probes)] * random.random((64, 1), np.float32)
    memory = random.normal(0, 0.3, (len(seen), network.memory_size)).astype(np.float32)
    moved, width = on_device(network, device), network.space.choices + 1

    def outputs(network, rows=slice(None)):
        found, after = network.infer(seen[rows], memory[rows], lambda _, x: np.zeros(len(x), int))
        return found[:, :width] if after is None else np.hstack([found[:, :width], after])

    expected, together = outputs(network), outputs(moved)
    alone = np.concatenate([outputs(moved, [row]) for row in range(len(seen))])
    return [float(np.max(abs(x - together) / (1 + abs(together)))) for x in (expected, alone)]


def check(case, device):
    """Return a case's figures, and which of its checks failed."""
    there = {"device": device, "act_on": device}
    agent, evaluation = case.train(steps=case.steps, final_matches=MATCHES, **there)
    (outputs, batches), update = output_errors(agent, device), case.update_error(device)
    rates = [case.steps_per_second(**own) for own in ({}, there | {"act_on": "cpu"}, there)]
    passed = {
        "learning": evaluation.win_rate > WIN_RATE,
        "outputs": outputs < OUTPUTS,
        "batches": batches <= (OUTPUTS if device.startswith("mps") else 0),  # It has no float64.
        "update": update < UPDATE,
    }
    figures = [f"{evaluation.win_rate:.0%}", *(f"{x:.0e}" for x in (outputs, batches, update))]
    figures += [f"{rates[0]:,.0f}", *(f"{rate / rates[0]:.1f}x" for rate in rates[1:])]
    return figures, [name for name, good in passed.items() if not good]


def show(algo, network, figures, verdict=""):
    print(f"{algo:10}{network:10}{''.join(f'{x:>10}' for x in figures)}  {verdict}", flush=True)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device", help="such as cuda, cuda:1, mps or cpu:0")
    parser.add_argument("names", nargs="*", help="only these learners and networks")
    parser.add_argument("--small", action="store_true", help="take tiny networks")
    options = parser.parse_intermixed_args(arguments)
    if unknown := set(options.names) - {*LEARNERS, *MODULES}:
        parser.error(f"{', '.join(unknown)}: choose from {', '.join([*LEARNERS, *MODULES])}")
    pairs = [(algo, "mlp") for algo in LEARNERS] + [("ppo", x) for x in MODULES if x != "mlp"]
    print("Wins after training there; differences in outputs from the CPU's, between batch sizes")
    print("and in one update; the CPU's steps a second, and the speed-up if the device learns,")
    print("and if it also acts.\n")
    show("learner", "network", ["wins", "outputs", "batches", "update", "cpu", "learns", "acts"])
    failed = False
    for pair in pairs:
        if not options.names or set(options.names) & set(pair):
            figures, faults = check(Case(*pair, options.small), options.device)
            show(*pair, figures, f"FAILED: {', '.join(faults)}" if faults else "ok")
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except sparring.SparringError as error:
        sys.exit(f"Error: {error}")
