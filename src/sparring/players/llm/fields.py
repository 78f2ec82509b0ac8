"""Finding out which of a chat request's optional fields a server takes."""

import logging
import re
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

from sparring.players.llm.endpoint import FailedAttempt

# The order in which fields are left out when a refusal names none: the least useful first.
_SUSPECTS = (
    *("repetition_penalty", "min_p", "top_k", "top_p"),
    *("seed", "response_format", "return_token_ids", "logprobs"),
)
_EVIDENCE = 3  # Requests that passed only without a field, before it counts as refused.
_FIRST_RECHECK = 8  # This request offers the refused fields again, then the 16th, the 32nd, ...

log = logging.getLogger(__name__)


class OptionalFields:
    """A field that the server has taken once is always offered, since a refusal may be chance."""

    def __init__(self, url: str) -> None:
        self._url, self._lock, self._requests = url, threading.Lock(), 0
        self._taken: set[str] = set()
        self._evidence = Counter[str]()

    def send(
        self,
        post: Callable[[dict[str, Any]], Any],
        fields: Mapping[str, Any],
        needed: Collection[str] = (),
    ) -> Any:
        """Post as many of `fields` as the server takes, and return its answer."""
        without, repeated = self._left_out(), False
        named_alone: list[str] = []
        guessed: list[str] = []
        while True:
            sent = {field: value for field, value in fields.items() if field not in without}
            if "max_tokens" in without:
                sent["max_completion_tokens"] = fields["max_tokens"]
            try:
                answer = post(sent)
            except FailedAttempt as failure:
                if failure.status not in (400, 403, 422):
                    raise
                said = "" if failure.blames_prompt else failure.said.lower()
                named = [field for field in sent if re.search(rf"\b{field}\b", said)]
                if len(named) == 1:
                    if named[0] in needed or not _can_go(named[0], said):
                        raise
                    named_alone += named
                elif not repeated:
                    repeated = True
                elif failure.blames_prompt:
                    raise
                elif suspect := self._suspect(sent, named):
                    guessed.append(suspect)
                else:
                    raise _with_advice(failure) from None
                without.update(named_alone, guessed)
            else:
                # Of the guesses, only the last is known to have made a difference.
                self._learn(sent, Counter([*named_alone * _EVIDENCE, *guessed[-1:]]))
                return answer

    def _refused(self) -> set[str]:
        return {field for field, n in self._evidence.items() if n >= _EVIDENCE} - self._taken

    def _left_out(self) -> set[str]:
        with self._lock:
            self._requests += 1
            recheck = self._requests >= _FIRST_RECHECK and self._requests.bit_count() == 1
            return set() if recheck else self._refused()

    def _suspect(self, sent: Collection[str], named: Collection[str]) -> str | None:
        with self._lock:
            left = [field for field in _SUSPECTS if field in sent and field not in self._taken]
            return max(left, key=lambda x: (x in named, self._evidence[x]), default=None)

    def _learn(self, taken: Collection[str], evidence: Counter[str]) -> None:
        with self._lock:
            before = self._refused()
            self._taken.update(taken)
            self._evidence += evidence
            added = self._refused() - before - {"max_tokens", "return_token_ids"}
        if added:
            log.info(f"{self._url} refuses {', '.join(sorted(added))}; going on without.")


def _can_go(field: str, said: str) -> bool:
    """The limit on tokens is never left out, but may go by its other name."""
    if field == "max_tokens":
        return "max_completion_tokens" in said
    return field != "max_completion_tokens"


def _with_advice(failure: FailedAttempt) -> FailedAttempt:
    if failure.status != 400:
        return failure
    advice = "if this is a reasoning model, its tokens may have run out; raise max_tokens="
    return FailedAttempt(f"{failure} ({advice})", failure.status, failure.said)
