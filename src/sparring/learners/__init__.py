"""Learners: from trajectories to new weights."""

from collections.abc import Mapping
from typing import Any

from sparring.learners.alphazero import AlphaZero
from sparring.learners.base import Learner
from sparring.learners.clone import Clone
from sparring.learners.dqn import DQN
from sparring.learners.ppo import A2C, PPO
from sparring.learners.vtrace import VTrace
from sparring.support.errors import InputError, unknown
from sparring.support.loading import load_object
from sparring.support.names import parse

LEARNERS: dict[str, type[Learner]] = {
    "ppo": PPO,
    "a2c": A2C,
    "dqn": DQN,
    "vtrace": VTrace,
    "clone": Clone,
    "alphazero": AlphaZero,
}
LearnerLike = str | type[Learner]


def find_learner(algo: LearnerLike) -> type[Learner]:
    """Return a built-in learner by its name, the user's by `py:MODULE:CLASS`, or the class."""
    found: Any = algo
    if isinstance(algo, str) and algo.strip().lower().startswith("py:"):
        (name := parse(algo, ["py"])).allow()
        found = load_object(name)
    elif isinstance(algo, str) and not (found := LEARNERS.get(algo.strip().lower())):
        raise unknown("algo", algo.strip().lower(), [*LEARNERS, "py:MODULE:CLASS"])
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise InputError(f"{algo} is no learner. Give a subclass of sparring.Learner, such as PPO.")
    return found


def learner_name(algo: LearnerLike) -> str:
    """Return the name under which a run stores its learner."""
    if isinstance(algo, str):
        kind, colon, rest = algo.strip().partition(":")
        return kind.lower() + colon + rest
    built_in = {kind: name for name, kind in LEARNERS.items()}
    return built_in.get(algo) or f"py:{algo.__module__}:{algo.__qualname__}"


def imitates(run: Mapping[str, Any]) -> bool:
    """Return from a run.json whether a teacher played in the agent's place. It imports nothing."""
    return bool(run.get("imitates", LEARNERS.get(run.get("algo", ""), Learner).imitates))
