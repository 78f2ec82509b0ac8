"""PPO on EvoMan's enemy 2, side by side with Stable-Baselines3.

    python benchmarks/training_speed.py [speed] [cores] [ceiling] [start] [race] [memory] [release]

`cores` and `start` are in wall time on two cores, and need an idle machine. The others are in CPU
time on one thread.

A step is a decision. Ours and the tuned peer's hold an action for 3 frames; `sparring/EvoMan-v0`,
on which the peer runs at its defaults, has one frame a step. The race stops the peer after
`PEER_SECONDS` of CPU time, 600 by default. `release` takes the first release to compare with
from git's history.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from itertools import pairwise

from timing import measured_with, sources, steps_per_second, trained  # isort: skip

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv

from sparring.core.game import DEFAULT_VIEW, RUNNING, Deals
from sparring.learners import LEARNERS
from sparring.registry import make_game
from sparring.training.resolve import defaults

GAME, FRAMES_A_STEP, GOAL = "evoman:2,start=random", 3, 0.95
PEER_LIMIT = float(os.environ.get("PEER_SECONDS", 600))
OURS = defaults(make_game(GAME), LEARNERS["ppo"], "train")


class Batched(VecEnv):
    """Our batched simulator, with our features and actions, as the peer's vector environment."""

    def __init__(self):
        game, count = make_game(GAME), OURS["slots"]
        self.table, self.slots, self.dealt = game.open(count), np.arange(count), 0
        self.infos = [{} for _ in range(count)]
        seen = gymnasium.spaces.Box(-np.inf, np.inf, game.space(0).shape)
        super().__init__(count, seen, gymnasium.spaces.Discrete(game.space(0).choices))

    def restart(self, slots):
        numbers = np.arange(self.dealt, self.dealt + len(slots))
        self.dealt += len(slots)
        self.table.status[slots], self.table.returns[slots] = RUNNING, 0
        views = np.zeros((len(slots), 1), np.int64)
        self.table.start(Deals(slots, numbers, numbers.astype(np.uint64), views))

    def reset(self):
        self.restart(self.slots)
        return self.table.observe(0, DEFAULT_VIEW, self.slots)

    def step_async(self, actions):
        self.table.waiting[:] = False
        self.table.act(0, DEFAULT_VIEW, self.slots, actions[:, None])

    def step_wait(self):
        table, before = self.table, self.table.returns[:, 0].copy()
        table.advance()
        rewards, over = (table.returns[:, 0] - before) * 0.1, table.status != RUNNING
        if over.any():
            self.restart(np.flatnonzero(over))
        return table.observe(0, DEFAULT_VIEW, self.slots), rewards, over, self.infos

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def close(self):
        self.table.close()

    set_attr = env_method = env_is_wrapped = None


class Trunk(BaseFeaturesExtractor):
    """Our network: ReLU layers that policy and value share."""

    def __init__(self, space):
        super().__init__(space, OURS["hidden"][-1])
        widths = [space.shape[0], *OURS["hidden"]]
        self.layers = torch.nn.Sequential()
        for inputs, outputs in pairwise(widths):
            self.layers.extend([torch.nn.Linear(inputs, outputs), torch.nn.ReLU()])

    def forward(self, x):
        return self.layers(x)


def plain_environment():
    return gymnasium.make("sparring/EvoMan-v0", enemy=2, start="random")


def peer_at_its_defaults():
    return PPO("MlpPolicy", plain_environment(), seed=0, device="cpu")


def peer_at_its_best():
    """With our simulator, network, batch and epochs, a fused Adam, and no checks of logits."""
    torch.distributions.Distribution.set_default_validate_args(False)
    batch = {
        "n_steps": OURS["rollout"],
        "batch_size": OURS["minibatch"],
        "n_epochs": OURS["epochs"],
    }
    network = {"features_extractor_class": Trunk, "net_arch": []}
    network["optimizer_kwargs"] = {"fused": True, "eps": 1e-5}
    rates = {"learning_rate": OURS["learning_rate"], "ent_coef": OURS["entropy"]}
    return PPO(
        "MlpPolicy", Batched(), policy_kwargs=network, seed=0, device="cpu", **batch, **rates
    )


def learn(model, steps, clock=time.process_time):
    """Return the steps that the peer made, and their seconds."""
    before, began = model.num_timesteps, clock()
    model.learn(steps, reset_num_timesteps=False)
    return model.num_timesteps - before, clock() - began


def speed():
    peers = {"defaults": (peer_at_its_defaults(), 4096), "best": (peer_at_its_best(), 300_000)}
    for model, _ in peers.values():
        learn(model, 1)
    rates = {"sparring": [], "defaults": [], "best": []}
    for _ in range(5):  # In turns, so that a change in the machine's load touches all alike.
        rates["sparring"].append(steps_per_second(GAME, 1_000_000))
        for name, (model, steps) in peers.items():
            rates[name].append(np.divide(*learn(model, steps)))
    ours, default, best = map(statistics.median, rates.values())
    print(f"sparring: {ours:,.0f} steps, {ours * FRAMES_A_STEP:,.0f} frames a CPU-second")
    print(f"peer at its defaults: {default:,.0f} steps and frames; ratio {ours / default:.0f}")
    print(
        f"peer at its best: {best:,.0f} steps, {best * FRAMES_A_STEP:,.0f} frames; "
        f"ratio {ours / best:.2f}"
    )


def cores():
    """The peer may use one thread or two, and is credited with the faster."""
    model, clock, rates = peer_at_its_best(), time.perf_counter, []
    learn(model, 1)
    for _ in range(5):
        rates.append([steps_per_second(GAME, 1_500_000, clock, workers=2)])
        for threads in (1, 2):
            torch.set_num_threads(threads)
            rates[-1].append(np.divide(*learn(model, 160_000, clock)))
    torch.set_num_threads(1)
    ours, one, two = np.median(rates, axis=0)
    each = [own / max(peers) for own, *peers in rates]
    print(
        f"two cores: sparring {ours:,.0f} steps a second; peer at its best {one:,.0f} on one "
        f"thread, {two:,.0f} on two; ratio {ours / max(one, two):.1f} "
        f"({min(each):.1f} to {max(each):.1f} by round)"
    )


def ceiling():
    """All of training's time counts, but only the network's own arithmetic, without padding."""
    size, choices = make_game(GAME).space(0).size, make_game(GAME).space(0).choices
    square, shares = np.ones((1536, 1536), np.float32), []
    for hidden in (OURS["hidden"], (128, 128)):
        products = [2 * n * m for n, m in pairwise([size, *hidden, choices + 1])]
        # Acting is one pass. Learning is three, less the gradient in the observations.
        work = sum(products) + OURS["epochs"] * (3 * sum(products) - products[0])
        for _ in range(3):
            quickest = min(
                timeit.repeat(lambda: square @ square, timer=time.process_time, number=1)
            )
            best = 2 * len(square) ** 3 / quickest
            shares.append((work * steps_per_second(GAME, 1_000_000, hidden=hidden), best))
        ours, best = np.median(shares[-3:], axis=0) / 1e9
        print(f"hidden {hidden}: {ours:.0f} of OpenBLAS's {best:.0f} GFLOPS, or {ours / best:.0%}")


def start():
    """A whole command that trains for one step, without and with the cache of compiled code."""

    def seconds(*arguments, **variables):
        began = time.perf_counter()
        command = [sys.executable, *arguments]
        subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
        return time.perf_counter() - began

    peer = (
        "import gymnasium, sparring, stable_baselines3 as s; "
        "s.PPO('MlpPolicy', gymnasium.make('sparring/EvoMan-v0', enemy=2))"
    )
    with tempfile.TemporaryDirectory() as folder:
        train = ("-m", "sparring", "train", GAME, "--steps", "1", "--out")
        first, *later = (seconds(*train, f"{folder}/{n}", NUMBA_CACHE_DIR=folder) for n in range(6))
    ours, theirs = statistics.median(later), statistics.median(seconds("-c", peer) for _ in "abc")
    print(
        f"start-up: {first:.1f} s the first time, then {ours:.2f} s; the peer makes its model in "
        f"{theirs:.2f} s; ratio {theirs / ours:.1f}"
    )


def peer_win_rate(model, fights=100):
    """Play the peer's policy, sampling as ours does. Stops once the goal is out of reach."""
    envs = [plain_environment() for _ in range(fights)]
    seen = {i: env.reset(seed=10**6 + i)[0] for i, env in enumerate(envs)}
    lost = 0
    while seen and lost <= (1 - GOAL) * fights:
        for i, action in zip(
            list(seen), model.predict(np.array(list(seen.values())))[0], strict=True
        ):
            seen[i], _, ended, cut, info = envs[i].step(action)
            if ended or cut:
                lost += info["enemy_life"] > 0
                del seen[i]
    return 1 - lost / fights


def race():
    """CPU seconds of training until 95 of 100 fresh fights are won. Judging is not timed."""
    firsts = []
    for seed in range(3):
        rows, judging = [], {"evaluate_every": 50_000, "evaluate_matches": 100}
        with trained(GAME, seed=seed, on_progress=lambda row, _: rows.append(row), **judging):  # noqa: B023
            won = next(r for r in rows if r["kind"] == "evaluation" and r["win_rate"] >= GOAL)
        firsts.append((won["seconds"], won["step"]))  # Wall time, which is at least the CPU's.
    ours, steps = max(firsts)
    print(f"sparring, slowest of 3 seeds: {ours:.1f} s, {steps:,} steps")
    model, seconds, won = peer_at_its_defaults(), 0.0, False
    while seconds < PEER_LIMIT and not won:
        seconds += learn(model, 20_000)[1]
        won = peer_win_rate(model) >= GOAL
    state = "reached it after" if won else "had not reached it after"
    print(
        f"peer {state} {seconds:.0f} CPU-s, {model.num_timesteps:,} steps; "
        f"ratio {seconds / ours:.0f}"
    )


def memory():
    code = (
        "import sparring, sys; sparring.train(sys.argv[1], steps=int(sys.argv[2]), "
        "out=sys.argv[3]); print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    for steps in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder:
            peak = subprocess.check_output([sys.executable, "-c", code, GAME, str(steps), folder])
        print(f"peak memory over {steps:,} steps: {int(peak) / 1024:.0f} MB")


def release():
    """The first release and today's code take turns, at their defaults, which are the same."""

    def rate(source, settings):
        call = f"steps_per_second({GAME!r}, 3_000_000, hidden='64+64', **{settings!r})"
        return measured_with(source, "timing", call)

    with sources() as (first, today):
        sides = {"the release": (first, {}), "today": (today, {})}
        sides["today, with slots=1024"] = (today, {"slots": 1024})
        rounds = np.array([[rate(*side) for side in sides.values()] for _ in range(8)])[1:]
    for name, own in zip(sides, rounds.T, strict=True):
        ratios = own / rounds[:, 0]
        print(
            f"{name}: {np.median(own):,.0f} steps a CPU-second; ratio {np.median(ratios):.2f} "
            f"({ratios.min():.2f} to {ratios.max():.2f} by round)"
        )


sys.stdout.reconfigure(line_buffering=True)
PARTS = {part.__name__: part for part in (speed, cores, ceiling, start, race, memory, release)}
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
