"""A model behind OpenAI's chat completions, or a server that imitates them."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from sparring.players.llm.endpoint import Endpoint, FailedAttempt
from sparring.players.llm.fields import OptionalFields
from sparring.players.llm.model import Reply, Request, guess_tokens
from sparring.support.names import Name

# Servers cut off unlikely tokens by default, and a trainer assumes that none was.
_PLAIN_SAMPLING = {"top_p": 1.0, "top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}
# Some providers answer 400 when a reasoning model spends all its tokens on thinking.
_RAN_OUT = re.compile(
    r"could not finish|output limit|ran out of tokens|max_\w*tokens\W+(?:\w+ ){0,6}reached",
    re.IGNORECASE,
)


class ChatEndpoint(Endpoint):
    answer = "a chat completion"

    def __init__(self, name: Name) -> None:
        super().__init__(name)
        self.schema, self.logprobs = name.flag("schema", True), name.flag("logprobs", False)
        self._optional = OptionalFields(self.url)

    def prepare(self) -> None:
        # The client imports this on first use, which is not safe in many threads at once.
        self._client.chat.completions.with_raw_response  # noqa: B018

    def _send(self, request: Request) -> Any:
        fields: dict[str, Any] = {"temperature": self.temperature, "seed": request.seed}
        fields["max_tokens"] = self.max_tokens
        if self.schema and request.choices:
            fields["response_format"] = _schema(request.choices)
        if self.logprobs:
            fields |= {"logprobs": True, "return_token_ids": True}
        if self.on_policy:
            fields |= _PLAIN_SAMPLING
        needed = ["temperature"] if self.on_policy else []
        return self._optional.send(partial(self._post, request), fields, needed)

    def _post(self, request: Request, fields: dict[str, Any]) -> Any:
        create, messages = self._client.chat.completions.with_raw_response.create, request.messages
        try:
            return self._call(
                lambda: create(model=self.model, messages=list(messages), extra_body=fields).content
            )
        except FailedAttempt as failure:
            if failure.status != 400 or not _RAN_OUT.search(failure.said):
                raise
            usage = {"completion_tokens": self.max_tokens}
            return {"choices": [{"finish_reason": "length"}], "usage": usage}

    def _read(self, document: Any, request: Request) -> Reply:
        choice, usage = document["choices"][0], document.get("usage") or {}
        ending = str(choice.get("finish_reason")).lower()
        self._require_finished(ending, document.get("error") or choice.get("error"))
        cut_off = ending in ("length", "max_tokens")
        # A reply that ends while the model thinks may lack its message altogether.
        message = (choice.get("message") or {}) if cut_off else choice["message"]
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content)
        text = self._clean(content)
        tokens = (choice.get("logprobs") or {}).get("content") or []
        prompt_ids = document.get("prompt_token_ids") or choice.get("prompt_token_ids")
        asked = guess_tokens(*(message["content"] for message in request.messages))
        used = int(usage.get("completion_tokens") or guess_tokens(text))
        return Reply(
            text=text,
            cut_off=cut_off or (not text.strip() and used >= self.max_tokens),
            prompt_tokens=int(usage.get("prompt_tokens") or asked),
            completion_tokens=used,
            counted=bool(usage.get("prompt_tokens")),
            prompt_ids=_all(int, prompt_ids),
            ids=_all(int, choice.get("token_ids") or [token.get("id") for token in tokens]),
            pieces=_all(str, [token.get("token") for token in tokens]),
            logprobs=_all(int | float, [token.get("logprob") for token in tokens]),
        )


def _schema(choices: Sequence[str]) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": {"move": {"type": "string", "enum": list(choices)}},
        "required": ["move"],
        "additionalProperties": False,
    }
    named = {"name": "move", "strict": True, "schema": schema}
    return {"type": "json_schema", "json_schema": named}


def _all(kind: Any, values: Any) -> Any:
    """Return a list that is all of one kind, or None for anything else."""
    whole = isinstance(values, list) and values and all(isinstance(x, kind) for x in values)
    return values if whole else None
