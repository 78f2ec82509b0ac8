"""PPO on a compiled CartPole, beside rejax, whose whole training is one JAX program.

    pip install rejax gymnax==0.0.9
    python benchmarks/rejax_speed.py

Both get one core, ReLU layers of 64+64, and the same batches, epochs and coefficients. rejax has
two networks where we have one, so it also runs with one, as `Shared`, and is credited with the
better. Neither side's compiling is timed. A run has solved the task with the first batch after
which its policy, sampling, averages 475 over 100 episodes of Gymnasium's own CartPole-v1. That
judging is not timed.
"""

import math
import os
import statistics
import time

from timing import UNJUDGED, steps_per_second, trained  # isort: skip

import distrax
import jax
import numpy as np
import optax
import rejax
from cartpole_judge import solves
from compiled_cartpole import CartPole
from flax import linen as nn
from flax.training.train_state import TrainState
from jax import numpy as jnp
from rejax.algos.algorithm import register_init

SETTINGS = {
    "large batches": {"slots": 1024, "rollout": 16, "minibatch": 512, "epochs": 1},
    "small batches": {"slots": 64, "rollout": 32, "minibatch": 256, "epochs": 4},
}
COMMON = {"learning_rate": 0.003, "decay": False, "discount": 0.99, "lam": 0.95, "clip": 0.2}
COMMON |= {"entropy": 0.01, "value_weight": 0.5, "max_gradient": 0.5, "reward_scale": 0.1}
SEEDS, ROUNDS, MOST_STEPS = range(9), 5, 1_500_000


class Network(nn.Module):
    """Ours: policy and value share the layers. Called, it is rejax's critic."""

    @nn.compact
    def outputs(self, x):
        for width in (64, 64):
            x = nn.relu(nn.Dense(width, kernel_init=nn.initializers.orthogonal(math.sqrt(2)))(x))
        x = nn.Dense(3, kernel_init=nn.initializers.orthogonal(0.02))(x)
        return distrax.Categorical(logits=x[:, :2]), x[:, 2]

    def __call__(self, x):
        return self.outputs(x)[1]

    def action_log_prob(self, x, rng):
        return self.outputs(x)[0].sample_and_log_prob(seed=rng)


class Shared(rejax.PPO):
    @classmethod
    def create_agent(cls, config, env, env_params):
        del config["agent_kwargs"]
        return {"actor": Network(), "critic": Network()}

    @register_init
    def initialize_network_params(self, rng):
        clip = optax.clip_by_global_norm(self.max_grad_norm)
        optimiser = optax.chain(clip, optax.adam(self.learning_rate))
        weights = self.actor.init(rng, jnp.zeros((1, 4)))
        critic = TrainState(0, (), weights, None, ())
        return {
            "actor_ts": TrainState.create(apply_fn=(), params=weights, tx=optimiser),
            "critic_ts": critic,
        }

    def calculate_gae(self, trajectories, last_val):
        scaled = trajectories.replace(reward=COMMON["reward_scale"] * trajectories.reward)
        return super().calculate_gae(scaled, last_val)

    def update(self, ts, batch):
        def loss(weights):
            steps, raw = batch.trajectories, batch.advantages
            policy, values = self.actor.apply(weights, steps.obs, method="outputs")
            ratio = jnp.exp(policy.log_prob(steps.action) - steps.log_prob)
            advantages = (raw - raw.mean()) / (raw.std() + 1e-8)
            clipped = ratio.clip(1 - self.clip_eps, 1 + self.clip_eps)
            gain = jnp.minimum(ratio * advantages, clipped * advantages)
            error = jnp.square(values - batch.targets) / 2
            return (self.vf_coef * error - gain - self.ent_coef * policy.entropy()).mean()

        actor = ts.actor_ts.apply_gradients(grads=jax.grad(loss)(ts.actor_ts.params))
        return ts.replace(actor_ts=actor, critic_ts=ts.critic_ts.replace(params=actor.params))


def solved_by(layers):
    """Judge a policy, given each layer's [inputs, outputs] matrix and bias."""
    random = np.random.default_rng(0)

    def act(x):
        for matrix, bias in layers[:-1]:
            x = np.maximum(x @ matrix + bias, 0)
        logits = (x @ layers[-1][0] + layers[-1][1])[:, :2]
        return (logits + random.gumbel(size=logits.shape)).argmax(axis=1)

    return solves(act)


class Peer:
    def __init__(self, kind, settings):
        self.batch = settings["slots"] * settings["rollout"]
        self.algo = kind.create(
            env="CartPole-v1",
            agent_kwargs={"activation": "relu"},
            num_envs=settings["slots"],
            num_steps=settings["rollout"],
            num_minibatches=self.batch // settings["minibatch"],
            num_epochs=settings["epochs"],
            learning_rate=COMMON["learning_rate"],
            max_grad_norm=COMMON["max_gradient"],
        )
        # Each state has a class and an optimiser of its own, so one is the pattern for all.
        pattern = jax.tree.structure(self.algo.init_state(jax.random.PRNGKey(0)))
        self.state_of = lambda leaves: jax.tree.unflatten(pattern, leaves)

        def train(leaves, batches):
            step = lambda _, state: self.algo.train_iteration(state)  # noqa: E731
            return jax.tree.leaves(jax.lax.fori_loop(0, batches, step, self.state_of(leaves)))

        self.train = jax.jit(train)
        self.timed(self.timed(self.begin(0), 1)[0], 1)

    def begin(self, seed):
        return jax.tree.leaves(self.algo.init_state(jax.random.PRNGKey(seed)))

    def timed(self, leaves, batches):
        began = time.process_time()
        leaves = jax.block_until_ready(self.train(leaves, batches))
        return leaves, time.process_time() - began

    def rate(self, steps):
        return steps // self.batch * self.batch / self.timed(self.begin(0), steps // self.batch)[1]

    def seconds_to_solve(self, seed):
        leaves, total = self.begin(seed), 0.0
        for _ in range(MOST_STEPS // self.batch):
            leaves, seconds = self.timed(leaves, 1)
            total, weights = total + seconds, self.state_of(leaves).actor_ts.params["params"]
            parts = [*weights.get("features", weights).values(), weights.get("action_logits")]
            if solved_by([(np.array(x["kernel"]), np.array(x["bias"])) for x in parts if x]):
                return total
        return math.inf


class Ours:
    def __init__(self, settings):
        self.settings = COMMON | settings
        self.rate(100_000)

    def rate(self, steps):
        return steps_per_second(CartPole(), steps, **self.settings)

    def seconds_to_solve(self, seed):
        """The time includes the run's set-up and its files."""
        began, solved = time.process_time(), math.inf

        def judge(run):
            nonlocal began, solved
            paused, weights = time.process_time(), list(run.agent.tensors()[0].values())
            if solved_by([(w.T, b) for w, b in zip(weights[::2], weights[1::2], strict=True)]):
                solved = paused - began
                run.stop()
            began += time.process_time() - paused

        options = {"steps": MOST_STEPS, "seed": seed, "callback": judge}
        with trained(CartPole(), **options, **UNJUDGED, **self.settings):
            return solved


def main():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Before JAX starts its threads.
    for title, settings in SETTINGS.items():
        sides = {"sparring": Ours(settings)}
        sides |= {"rejax": Peer(rejax.PPO, settings), "rejax, one network": Peer(Shared, settings)}
        steps = 3_000_000 // settings["epochs"] ** 2
        rates = np.median([[x.rate(steps) for x in sides.values()] for _ in range(ROUNDS)], axis=0)
        times = [[x.seconds_to_solve(seed) for x in sides.values()] for seed in SEEDS]
        medians = [statistics.median(column) for column in zip(*times, strict=True)]
        print(f"{title}: {settings}")
        for name, rate, median, own in zip(sides, rates, medians, np.transpose(times), strict=True):
            spread = f"{own.min():.2f} to {own.max():.2f}"
            print(f"  {name}: {rate:,.0f} steps a CPU-second; solved in {median:.2f} s ({spread})")
        ratios = rates[0] / rates[1:].max(), min(medians[1:]) / medians[0]
        print("  ratios: {:.2f} in steps, {:.2f} in time to solve".format(*ratios), flush=True)


if __name__ == "__main__":
    main()
