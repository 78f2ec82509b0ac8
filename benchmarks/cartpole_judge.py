"""Whether a policy has solved Gymnasium's CartPole-v1."""

import gymnasium
import numpy as np

EPISODES, LIMIT, SOLVED = 100, 500, 475


def solves(act):
    """Return whether `act`, from a batch of observations to actions, reaches the threshold."""
    envs = gymnasium.make_vec("CartPole-v1", EPISODES)
    observations, _ = envs.reset(seed=2**20)
    upright, missed = np.ones(EPISODES, bool), 0
    for step in range(1, LIMIT):
        observations, _, fallen, _, _ = envs.step(act(observations))
        missed += (LIMIT - step) * (upright & fallen).sum()
        upright &= ~fallen
        if missed > (LIMIT - SOLVED) * EPISODES:
            return False
    return True
