"""Pokémon's speed beside poke-env with its own Showdown server, in gen9randombattle.

    python benchmarks/pokemon_speed.py [battles] [training] [own]

`battles`: CPU time a battle, Node included, with 10 battles at once. `training`: PPO's steps a
second of wall-clock time against SimpleHeuristics. `own`: the same for DQN in gen9ou, with the
features and the reward of examples/pokemon_dqn.py. Run these two on an idle machine. Both sides are
warmed up before they are timed. The server's idle chat processes are off, which favours it.
"""

import asyncio
import json
import logging
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
sys.path.extend(str(Path(__file__).resolve().parents[1] / name) for name in ("tests", "examples"))

import numpy as np
import pokemon_dqn
import psutil
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation
from poke_env.environment import SingleAgentWrapper, SinglesEnv
from poke_env.player import MaxBasePowerPlayer, RandomPlayer, SimpleHeuristicsPlayer
from showdown_server import showdown_server

import sparring
from sparring.games.pokemon.showdown.formats import find_format, shipped_team

GAME, AT_ONCE = "pokemon:gen9randombattle", 10
# The same poke-env classes play on both sides of the comparison: (first, second, battles).
PAIRS = ((SimpleHeuristicsPlayer, MaxBasePowerPlayer, 200), (RandomPlayer, RandomPlayer, 70))
OUR_STEPS, PEER_STEPS, ROLLOUT = 36_864, 4_000, 2_000


def cpu_seconds():
    """Return the CPU time of this process and of every one that runs below it."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def peer_battles(server, kinds, count):
    players = [
        kind(server_configuration=server, max_concurrent_battles=AT_ONCE, log_level=logging.ERROR)
        for kind in kinds
    ]
    asyncio.run(players[0].battle_against(players[1], n_battles=count))
    began = cpu_seconds()
    asyncio.run(players[0].battle_against(players[1], n_battles=count))
    spent = cpu_seconds() - began
    for player in players:
        asyncio.run(player.ps_client.stop_listening())
    return spent / count


def our_battles(kinds, count):
    names = [f"poke-env:poke_env.player:{kind.__name__}" for kind in kinds]
    marks = {}

    def mark(done, total):
        if done >= count:
            marks[done] = cpu_seconds()

    options = {"matches": 2 * count + AT_ONCE, "slots": AT_ONCE, "seat": 0, "on_progress": mark}
    assert not sparring.evaluate(GAME, *names, **options).errors
    # The window ends while every slot is still busy, as it began.
    first, last = min(marks), max(done for done in marks if done <= 2 * count)
    return (marks[last] - marks[first]) / (last - first)


def battles(server):
    for *kinds, count in PAIRS:
        theirs, ours = peer_battles(server, kinds, count), our_battles(kinds, count)
        print(
            f"{kinds[0].__name__} against {kinds[1].__name__}: poke-env {theirs * 1e3:.0f} ms, "
            f"sparring {ours * 1e3:.0f} ms a battle: {ours / theirs:.2f} of the CPU time",
            flush=True,
        )


class SmallEnv(SinglesEnv):
    """Ten cheap features, so that poke-env pays far less than we do for an observation."""

    def __init__(self, **options):
        super().__init__(**options)
        self.observation_spaces = {agent: Box(0, 8, (10,)) for agent in self.possible_agents}

    def calc_reward(self, battle):
        return self.reward_computing_helper(battle, victory_value=1)

    def embed_battle(self, battle):
        features = np.zeros(10, np.float32)
        for i, move in enumerate(battle.available_moves[:4]):
            features[i] = move.base_power / 100
            features[4 + i] = battle.opponent_active_pokemon.damage_multiplier(move)
        for i, team in enumerate((battle.team, battle.opponent_team)):
            features[8 + i] = sum(pokemon.fainted for pokemon in team.values())
        return features


class ExampleEnv(SinglesEnv):
    calc_reward = pokemon_dqn.calc_reward

    def __init__(self, **options):
        team = shipped_team(find_format("gen9ou")).read_text("utf-8")
        super().__init__(battle_format="gen9ou", team=team, **options)
        self.observation_spaces = {agent: Box(0, 8, (23,)) for agent in self.possible_agents}

    def embed_battle(self, battle):
        if battle.teampreview:
            return np.zeros(23, np.float32)
        return np.array(pokemon_dqn.embed_battle(battle), np.float32)


def make_env(server, kind=SmallEnv):
    # Without `strict`, a random move stands in for an illegal one, so the learner needs no mask.
    options = {"strict": False, "log_level": logging.CRITICAL, "open_timeout": None}
    env = kind(server_configuration=server, **options)
    opponent = SimpleHeuristicsPlayer(battle_format=env.agent1.format, start_listening=False)
    env = SingleAgentWrapper(env, opponent)
    space = env.observation_space["observation"]
    return TransformObservation(env, lambda seen: seen["observation"], space)


def peer_training(server, count):
    """Stable-Baselines3's PPO, with our passes and minibatch: a third of its default's work."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    envs = (DummyVecEnv if count == 1 else SubprocVecEnv)([partial(make_env, server)] * count)
    model = PPO(
        "MlpPolicy", envs, n_steps=ROLLOUT // count, batch_size=250, n_epochs=3, device="cpu"
    )
    return timed(model, envs)


def peer_dqn(server, count):
    """Its DQN, with our network, minibatch and number of updates a step."""
    from stable_baselines3 import DQN
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    makers = [partial(make_env, server, ExampleEnv)] * count
    envs = (DummyVecEnv if count == 1 else SubprocVecEnv)(makers)
    options = {"batch_size": 256, "train_freq": 64 // count, "device": "cpu"}
    return timed(DQN("MlpPolicy", envs, policy_kwargs={"net_arch": [128, 128]}, **options), envs)


def timed(model, envs):
    model.learn(ROLLOUT)
    began, cpu = time.perf_counter(), cpu_seconds()
    model.learn(PEER_STEPS, reset_num_timesteps=False)
    rates = PEER_STEPS / (time.perf_counter() - began), PEER_STEPS / (cpu_seconds() - cpu)
    envs.close()
    return rates


def our_training(workers, game=GAME, steps=OUR_STEPS, **options):
    """The rate over the last two thirds of a run with the default settings."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"evaluate_matches": 0, "evaluate_every": 10**9, "final_matches": 1}
        run = Path(folder, "run")
        settings |= {"against": "bot:heuristics", "steps": steps, "workers": workers, **options}
        sparring.train(game, out=run, **settings)
        rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        rows = [row for row in rows if row["kind"] == "train" and 3 * row["step"] >= steps]
    return (rows[-1]["step"] - rows[0]["step"]) / (rows[-1]["seconds"] - rows[0]["seconds"])


def training(server):
    peers = {count: peer_training(server, count) for count in (1, AT_ONCE)}
    for count, (rate, per_cpu) in peers.items():
        print(f"poke-env, {count} at once: {rate:.0f} steps/s, {per_cpu:.0f} a CPU-second")
    for workers in (1, 2):
        rate = our_training(workers)
        ratios = (f"{rate / peer[0]:.1f} times {count} at once" for count, peer in peers.items())
        print(f"sparring, {workers} worker(s): {rate:.0f} steps/s, {', '.join(ratios)}", flush=True)


def own(server):
    peers = {count: peer_dqn(server, count)[0] for count in (1, 4, 8)}
    print("poke-env:", ", ".join(f"{n} at once {rate:.0f} steps/s" for n, rate in peers.items()))
    name = f"py:{pokemon_dqn.__file__}"
    game = f"pokemon:gen9ou,features={name}:embed_battle"
    rate = our_training(1, game, 24_000, algo="dqn", reward=f"{name}:calc_reward")
    print(f"sparring: {rate:.0f} steps/s, {rate / max(peers.values()):.1f} times its best")


if __name__ == "__main__":
    with showdown_server() as server:
        for part in sys.argv[1:] or ("battles", "training", "own"):
            {"battles": battles, "training": training, "own": own}[part](server)
