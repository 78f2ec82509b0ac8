"""Simulations a CPU-second in self-play at Connect Four, beside mctx on Pgx's game.

    pip install mctx pgx
    python benchmarks/search_speed.py

Both run Gumbel's search on one core, and learn nothing. Pgx shows two planes and sparring eight, so
the peer's two hidden layers are wider, for as many weights. Each side has its best batch, and the
two then take turns. sparring stops searching a solved position, and only the simulations that it
ran are counted.
"""

import os
import statistics
import time
from functools import partial
from itertools import pairwise

import timing  # isort: skip
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
from pgx.experimental import auto_reset

import sparring
from sparring.core.arena import Arena
from sparring.core.results import FixedSchedule, Matches
from sparring.players.search import tree_kernels
from sparring.registry import make_game, make_player

# The default of `--algo alphazero` in this game has 103,304 weights, and the peer's 99,560.
HIDDEN, PEERS_HIDDEN = (192, 192), (272, 272)
SIMULATIONS, BATCHES = (16, 32, 64, 128, 600), (1, 4, 16, 64, 256, 1024, 4096)
TRIAL, ROUND, ROUNDS = 1.0, 2.0, 3  # Seconds.


def rate(move, seconds):
    """`move` plays once in every match, and returns the number of simulations."""
    began, count = time.process_time(), 0
    while (spent := time.process_time() - began) < seconds:
        count += move()
    return count / spent


def ours(agent, simulations, batch):
    game, numbers, ran = make_game("connect-four"), np.arange(10**6), [0]
    player = make_player(f"{agent},search={simulations}", game)
    schedule = FixedSchedule([player], Matches(numbers, numbers, np.zeros((len(numbers), 2), int)))
    arena = Arena(game, schedule, seed=0, slots=batch)

    def move():
        def counted(*arguments):
            ran[0] += len(leaves := select(*arguments))
            return leaves

        ran[0], select, tree_kernels.select = 0, tree_kernels.select, counted
        arena.step()
        tree_kernels.select = select
        return ran[0]

    move()
    return move


def theirs(simulations, batch):
    game, random = pgx.make("connect_four"), np.random.default_rng(0)
    sizes = pairwise((int(np.prod(game.observation_shape)), *PEERS_HIDDEN, game.num_actions + 1))
    layers = [(jnp.asarray(random.normal(0, n**-0.5, (n, m))), jnp.zeros(m)) for n, m in sizes]

    def network(layers, state):
        x = state.observation.reshape(batch, -1).astype(jnp.float32)
        for weights, biases in layers[:-1]:
            x = jax.nn.relu(x @ weights + biases)
        x = x @ layers[-1][0] + layers[-1][1]
        return jnp.where(state.legal_action_mask, x[:, :-1], -1e9), jnp.tanh(x[:, -1])

    def expand(layers, key, action, state):
        mover, state = state.current_player, jax.vmap(game.step)(state, action)
        logits, value = network(layers, state)
        going = 1.0 - state.terminated
        reward = state.rewards[jnp.arange(batch), mover]
        found = {"reward": reward, "discount": -going, "value": value * going}
        return mctx.RecurrentFnOutput(prior_logits=logits, **found), state

    @jax.jit
    def play(layers, key, state):
        key, searching, dealing = jax.random.split(key, 3)
        logits, value = network(layers, state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        found = mctx.gumbel_muzero_policy(
            layers, searching, root, expand, simulations, ~state.legal_action_mask
        )
        step = jax.vmap(auto_reset(game.step, game.init))
        return key, step(state, found.action, jax.random.split(dealing, batch))

    key = jax.random.PRNGKey(0)
    carried = [key, jax.vmap(game.init)(jax.random.split(key, batch))]

    def move():
        carried[:] = jax.block_until_ready(play(layers, *carried))
        return batch * simulations

    move()
    return move


def best(make, simulations):
    moves = {
        batch: make(simulations, batch) for batch in BATCHES if 200 < batch * simulations < 300_000
    }
    return max(moves.items(), key=lambda item: rate(item[1], TRIAL))


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX starts its threads.
    print(f"mctx {mctx.__version__}, Pgx {pgx.__version__}, JAX {jax.__version__}")
    settings = {"algo": "alphazero", "steps": 50_000, "hidden": HIDDEN, **timing.UNJUDGED}
    with timing.trained("connect-four", sparring.train, **settings) as (run, _):
        for n in SIMULATIONS:
            sides = best(partial(ours, run.run), n), best(theirs, n)
            rounds = [[rate(move, ROUND) for _, move in sides] for _ in range(ROUNDS)]
            own, peer = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"{n} simulations: sparring {own:,.0f} (batch {sides[0][0]}), "
                f"mctx {peer:,.0f} (batch {sides[1][0]}): {own / peer:.1f}x",
                flush=True,
            )
