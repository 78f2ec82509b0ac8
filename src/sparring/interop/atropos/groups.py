"""Atropos's scored groups: made from matches, and checked, since its server checks little."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from sparring.interop.atropos.sequences import MASKED, NO_LOGPROB, Encoded
from sparring.support.errors import Failure

Scored = dict[str, Any]


def scored_groups(
    matches: Sequence[Sequence[Encoded]], scores: Sequence[float], most: int, offset: float
) -> list[Scored]:
    """Return scored groups, each with one decision from every match, under that match's score.

    There are as many as the longest match has decisions, up to `most`. A shorter match repeats
    some, which gives every match the same weight. A longer one gives evenly spaced decisions, and
    an `offset` that is uniform in [0, 1) gives each of them the same chance.
    """
    count = min(max(map(len, matches)), most)
    groups = []
    for index in range(count):
        taken = [match[int((index + offset) * len(match) / count)] for match in matches]
        group: Scored = {
            "tokens": [sequence.tokens for sequence in taken],
            "masks": [sequence.mask for sequence in taken],
            "scores": list(scores),
            "messages": [sequence.messages for sequence in taken],
        }
        if all(sequence.logprobs for sequence in taken):
            group["inference_logprobs"] = [sequence.logprobs for sequence in taken]
        groups.append(group)
    return groups


def check(group: Mapping[str, Any], size: int, limit: int) -> None:
    """Refuse a group that the server would reject, hold for ever, or pass on to harm a trainer."""
    try:
        fault = _fault(group, size, limit)
    except (KeyError, TypeError) as error:
        fault = f"it lacks a part, or has one of the wrong type ({error})"
    if fault:
        raise Failure(f"A group was not sent to Atropos, because {fault}.")


def _fault(group: Mapping[str, Any], size: int, limit: int) -> str | None:
    tokens, masks, scores = group["tokens"], group["masks"], group["scores"]
    logprobs, messages = group.get("inference_logprobs"), group.get("messages")
    parts = [part for part in (tokens, masks, scores, logprobs, messages) if part is not None]
    if any(len(part) != size for part in parts):
        return f"it does not have {size} sequences in each of its parts"
    if not all(map(math.isfinite, scores)):
        return "a score is NaN or infinite"
    if len(set(scores)) == 1:
        return "its scores are all equal"
    for row, (sequence, mask) in enumerate(zip(tokens, masks, strict=True)):
        if len(mask) != len(sequence) or (logprobs and len(logprobs[row]) != len(sequence)):
            return "its tokens, masks and log-probabilities differ in length"
        if len(sequence) > limit:
            return f"a sequence is longer than {limit} tokens"
        if not all(type(token) is int and token >= 0 for token in sequence):
            return "a token is not an id"
        if any(shown not in (MASKED, token) for shown, token in zip(mask, sequence, strict=True)):
            return f"a mask holds something other than {MASKED} or the token"
        if all(shown == MASKED for shown in mask):
            return "a sequence has no token to learn from"
        if logprobs and not all(
            value == NO_LOGPROB if shown == MASKED else math.isfinite(value)
            for shown, value in zip(mask, logprobs[row], strict=True)
        ):
            return "a log-probability is not finite, or not in step with the mask"
        if messages and not all(m["role"] and isinstance(m["content"], str) for m in messages[row]):
            return "a message lacks its role or its text"
    return None
