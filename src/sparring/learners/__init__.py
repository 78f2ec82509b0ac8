"""Learners: from trajectories to new weights."""

from sparring.learners.base import Learner
from sparring.learners.clone import Clone
from sparring.learners.dqn import DQN
from sparring.learners.ppo import A2C, PPO
from sparring.learners.vtrace import VTrace

LEARNERS: dict[str, type[Learner]] = {
    "ppo": PPO,
    "a2c": A2C,
    "dqn": DQN,
    "vtrace": VTrace,
    "clone": Clone,
}
