"""What an Atropos environment can be told."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from sparring.support.errors import unknown
from sparring.support.settings import Settings, plain_key, setting


@dataclass(frozen=True, kw_only=True)
class AtroposSettings(Settings):
    url: str = setting("http://127.0.0.1:8000", "The Atropos server.")
    tokenizer: str = setting("", "The model's tokenizer, for an endpoint that gives no token ids.")
    score: str = setting("win", "win, margin, return, a fact, or FACT-FACT.")
    group_size: int = setting(8, "Matches on one deal.", 2, 1024)
    groups: int = setting(0, "Stop after so many useful groups; 0 for the mode's own end.")
    token_limit: int = setting(
        4096, "Most tokens in a sequence; the trainer's limit also holds.", 2
    )
    decisions: int = setting(0, "Most sequences from one match, evenly spaced; 0 for all that fit.")
    max_flat: int = setting(32, "Stop after so many groups in a row with equal scores.", 1)
    replays: int = setting(5, "How often a failed match is played again.", 0, 100)
    ahead: int = setting(3, "Most batches that wait on the server.", 1)
    processed_logprobs: bool = setting(
        False, "The endpoint's log-probabilities are those after the temperature."
    )
    weight: float = setting(1.0, "This environment's weight among the trainer's.", 1e-6)
    patience: float = setting(60.0, "Seconds to wait for an Atropos server that does not answer.")
    evaluate_every: int = setting(25, "Trainer steps between evaluations; 0 for none.")
    matches: int = setting(100, "Matches in an evaluation.", 1, 1_000_000)
    sample_every: int = setting(10, "Groups between sample rollouts.", 1)
    wandb: str = setting("", "The Weights & Biases project to log to; none by default.")

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        given = {plain_key(key): value for key, value in values.items()}
        known = [column.name for column in fields(cls)]
        for key in given:
            if key not in known:
                raise unknown("atropos setting", key, known)
        return cls.pick(given)
