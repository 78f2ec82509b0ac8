"""A model behind `/generate`, the one route of the vLLM server that Atropos's trainer updates."""

from typing import Any

from sparring.players.llm.endpoint import Endpoint
from sparring.players.llm.local import end_of_turn, load_tokenizer, prompt_ids
from sparring.players.llm.model import Reply, Request
from sparring.support.errors import InputError
from sparring.support.names import Name

ROUTE = "/generate"


class GenerateEndpoint(Endpoint):
    """The server takes tokens and returns tokens, so the chat template is applied here."""

    options = (*Endpoint.options, "tokenizer")
    answer = "generated tokens"

    def __init__(self, name: Name) -> None:
        super().__init__(name)
        if name.flag("schema", False):
            raise InputError(
                f"A {ROUTE} server cannot hold a reply to a schema; leave out schema=."
            )
        self.source = name.options.get("tokenizer", self.model)
        self._client.base_url = self.url.removesuffix(ROUTE)

    def prepare(self) -> None:
        try:
            self._tokenizer = load_tokenizer(self.source)
        except InputError as error:
            raise InputError(
                f"{error} A {ROUTE} server needs the model's tokenizer: llm:MODEL names it, "
                f"or tokenizer= does."
            ) from error
        self._end = end_of_turn(self._tokenizer)

    def _send(self, request: Request) -> Any:
        with self._lock:  # A tokenizer serves one thread at a time.
            prompt = prompt_ids(self._tokenizer, request.messages)
        body: dict[str, Any] = {"prompt": {"prompt_token_ids": prompt}, "seed": request.seed}
        body |= {"temperature": self.temperature, "max_tokens": self.max_tokens}
        # 0 asks for the drawn token's log-probability alone. Without it there are no token ids.
        body |= {"logprobs": 0, "stop_token_ids": [self._end]}
        return self._call(lambda: self._client.post(ROUTE, body=body, cast_to=bytes))

    def _read(self, document: Any, request: Request) -> Reply:
        [text], [ending] = document["text"], document["finish_reasons"]
        self._require_finished(ending)
        [ids], [steps] = document["token_ids"], document["logprobs"]
        prompt = list(map(int, document["prompt_token_ids"]))
        return Reply(
            text=self._clean(text),
            cut_off=ending == "length",
            prompt_tokens=len(prompt),
            completion_tokens=len(ids),
            prompt_ids=prompt,
            ids=list(map(int, ids)),
            logprobs=[float(step[str(token)]) for token, [step] in zip(ids, steps, strict=True)],
        )
