"""From a real prompt and its reply to tokens, a mask and log-probabilities."""

import logging
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from sparring.players.llm.local import decode, end_of_turn, load_tokenizer, prompt_ids
from sparring.players.llm.model import Message, Reply
from sparring.players.llm.player import Exchange
from sparring.support.errors import InputError

MASKED, NO_LOGPROB = -100, 1.0  # What Atropos's trainers expect at a prompt's positions.
# Whether a sequence must have log-probabilities, has them where it can, or never has them.
Logprobs = Literal["required", "optional", "omitted"]
_WITHOUT_LOGPROBS = {
    "required": "Such decisions are left out and counted.",
    "optional": "Its group goes without inference_logprobs, which some trainers need.",
}
_WARNINGS = {
    "too_long": "A prompt and its reply have {detail} tokens. Such decisions are left out whole "
    "and counted. Raise the limit, or shorten the prompt.",
    "unusable": "A reply has no tokens, or none that decode to it. Such decisions are left out "
    "and counted.",
    "without_logprobs": "A reply came without log-probabilities that fit its tokens. {detail}",
    "miscounted": "The tokenizer finds {detail}. It may not be the model's own, or the server "
    "may use another chat template.",
}


@dataclass(frozen=True)
class Encoded:
    tokens: list[int]
    mask: list[int]
    logprobs: list[float] | None
    messages: list[Message]


class Encoder:
    """The model's own token ids are used where it gives them, and the tokenizer for the rest."""

    def __init__(self, tokenizer: str, logprobs: Logprobs) -> None:
        self.logprobs, self._had_logprobs = logprobs, False
        self.tokenizer: Any = load_tokenizer(tokenizer) if tokenizer else None
        self._end = end_of_turn(self.tokenizer) if tokenizer else 0
        self.counts = Counter(dict.fromkeys(_WARNINGS, 0))

    def check(self, reply: Reply) -> None:
        self._had_logprobs |= bool(reply.logprobs)
        if self.logprobs == "required" and reply.text and not self._had_logprobs:
            raise InputError(
                "The endpoint returns no log-probabilities, and Atropos's trainer fails on a group "
                "without them. Use the trainer's own server, as in url=http://127.0.0.1:9001/"
                "generate. If your trainer needs none, add logprobs=false to the model's name."
            )
        if self.tokenizer is None and not (reply.prompt_ids and (reply.ids or not reply.text)):
            raise InputError(
                "The endpoint does not return the token ids of its prompts and replies. "
                "Name the model's tokenizer: --tokenizer NAME or FOLDER."
            )

    def encode(self, exchange: Exchange, limit: int) -> Encoded | None:
        """Return the whole exchange, or None if it cannot be had whole within `limit` tokens."""
        reply = exchange.reply
        self.check(reply)
        prompt = reply.prompt_ids or prompt_ids(self.tokenizer, exchange.messages)
        if not reply.prompt_ids and reply.counted and len(prompt) != reply.prompt_tokens:
            theirs = f"the server counts {reply.prompt_tokens}"
            self._count("miscounted", f"{len(prompt)} tokens in a prompt where {theirs}")
        ids, logprobs = self._reply(reply)
        if not ids:
            self._count("unusable")
            return None
        if (length := len(prompt) + len(ids)) > limit:
            self._count("too_long", f"{length:,} of the {limit:,} allowed")
            return None
        if self.logprobs == "omitted":
            logprobs = None
        elif logprobs and len(logprobs) == len(ids) and all(map(math.isfinite, logprobs)):
            logprobs = [NO_LOGPROB] * len(prompt) + logprobs
        else:
            logprobs = None
            self._count("without_logprobs", _WITHOUT_LOGPROBS[self.logprobs])
            if self.logprobs == "required":
                return None
        messages = [*exchange.messages, {"role": "assistant", "content": reply.text}]
        return Encoded(prompt + ids, [MASKED] * len(prompt) + ids, logprobs, messages)

    def _reply(self, reply: Reply) -> tuple[list[int], list[float] | None]:
        if self.tokenizer is None or (reply.prompt_ids and reply.ids):
            return reply.ids or [], reply.logprobs
        # Ids that come with the log-probabilities can lack the first part of a wide character.
        known = reply.ids and min(reply.ids) >= 0 and max(reply.ids) < len(self.tokenizer)
        if reply.ids and known and reply.text.strip() in decode(self.tokenizer, reply.ids):
            return reply.ids, reply.logprobs
        ids = self.tokenizer.encode(reply.text, add_special_tokens=False)
        if decode(self.tokenizer, ids) != reply.text:
            return [], None
        pieces, ending = [decode(self.tokenizer, [token]) for token in ids], [self._end]
        if reply.pieces == pieces:  # The server gave no log-probability for the end token.
            return ids, reply.logprobs
        fits = reply.pieces is not None and reply.pieces[:-1] == pieces
        return ids + ending * (not reply.cut_off), reply.logprobs if fits else None

    def _count(self, what: str, detail: str = "") -> None:
        if not self.counts[what]:
            logging.getLogger(__name__).warning(_WARNINGS[what].format(detail=detail))
        self.counts[what] += 1
