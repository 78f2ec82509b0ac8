"""A model behind an OpenAI-compatible endpoint, through the official client."""

import json
import logging
import math
import os
import random
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from sparring.players.llm.model import Model, NoReply, Reply, Request, guess_tokens
from sparring.support import trust
from sparring.support.errors import InputError, require
from sparring.support.names import Name

_OPENAI = "https://api.openai.com/v1"
_LONGEST_WAIT = 60.0
# Once so many requests in a row have used up their retries, the server counts as down, and is
# tried only so often. Otherwise a thousand matches would each wait out their own back-off.
_DOWN_AFTER, _PROBE_SECONDS = 10, 2.0
_SHORTEST_KEY = 8  # Anything shorter is a placeholder, and may well occur in a reply.
# The finish reasons that mean a fault of the provider, and not a choice of the model.
_ABORTED = {
    reason: f"finish_reason is {reason}"
    for reason in ("error", "abort", "content_filter", "insufficient_system_resource")
}

log = logging.getLogger(__name__)


class _FailedAttempt(Exception):
    def __init__(self, reason: str, status: int = 0, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.status, self.wait = status, wait
        self.transient = status in (0, 408, 409, 429) or status >= 500


class Endpoint(Model):
    options = (
        *Model.options,
        *("url", "key_env", "timeout", "retries", "backoff", "schema", "logprobs"),
    )

    def __init__(self, name: Name) -> None:
        self.url, variable = endpoint_of(name), name.options.get("key_env")
        usual = _origin(self.url) == _origin(_usual_endpoint())
        if variable or not usual:
            trust.require_host(self.url, variable)
        super().__init__(name, max_tokens=1024, concurrency=32)
        if not name.variant:
            raise InputError("Name the endpoint's model, as in llm:MODEL,url=http://HOST:PORT/v1.")
        self.model = name.variant
        self.timeout = name.number("timeout", 120.0, 0.001, 86_400)
        self.retries = name.integer("retries", 4, 0, 100)
        self.backoff = name.number("backoff", 0.5, 0, _LONGEST_WAIT)
        self.schema, self.logprobs = name.flag("schema", True), name.flag("logprobs", False)
        self._key = _read_key(variable, needed=self.url == _OPENAI) if variable or usual else ""
        self._openai = require("openai", "llm")
        self._client = self._openai.OpenAI(
            base_url=self.url, api_key=self._key or "none", timeout=self.timeout, max_retries=0
        )
        if not usual:  # The client also reads these from the environment, for the usual endpoint.
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}
        self._refused: frozenset[str] = frozenset()  # Fields that this server does not take.
        self._lock = threading.Lock()
        self._answered = False
        self._failures, self._last_failure, self._probe_at = 0, "", 0.0

    def prepare(self) -> None:
        # The client imports this on first use, which is not safe in many threads at once.
        self._client.chat.completions.with_raw_response  # noqa: B018

    def generate(self, request: Request) -> Reply:
        allowed = self._retries_allowed()
        for retries in range(allowed + 1):
            try:
                reply = self._read(self._send(request), request, retries)
            except _FailedAttempt as failure:
                reason = self._redact(f"{self.url} {failure}")
                if failure.status in (401, 403, 404, 405) and not self._answered:
                    raise InputError(
                        f"{reason}. Check the model's name, the url (it usually ends in /v1) "
                        f"and the key: OPENAI_API_KEY goes only to the host of OPENAI_BASE_URL, "
                        f"else to OpenAI's, and any other takes key_env=VARIABLE."
                    ) from None
                if not failure.transient:
                    raise NoReply(reason, retries) from None
                if retries < allowed:
                    # Jitter keeps the requests that failed together from returning together.
                    wait = self.backoff * 2**retries * random.uniform(0.75, 1.25)
                    time.sleep(min(max(wait, failure.wait), _LONGEST_WAIT))
            else:
                self._answered, self._failures = True, 0
                return reply
        with self._lock:
            self._failures, self._last_failure = self._failures + 1, reason
            self._probe_at = time.monotonic() + _PROBE_SECONDS
        raise NoReply(f"{reason} (tried {allowed + 1} time{'s' * (allowed > 0)})", allowed)

    def _retries_allowed(self) -> int:
        with self._lock:
            if self._failures < _DOWN_AFTER:
                return self.retries
            if time.monotonic() < self._probe_at:
                raise NoReply(f"the server is down: {self._last_failure}")
            self._probe_at = time.monotonic() + _PROBE_SECONDS
            return 0

    def _send(self, request: Request) -> Any:
        """Send the request, without the optional fields that the server turns out to refuse."""
        refused = self._refused
        while True:
            fields = self._fields(request, refused)
            try:
                document = self._post(request, fields)
            except _FailedAttempt as failure:
                if failure.status not in (400, 422):
                    raise
                named = {field for field in fields if field in str(failure)}
                if "max_completion_tokens" not in str(failure):
                    named.discard("max_tokens")
                extras = fields.keys() - {"max_tokens", "temperature"}
                if not (dropped := (named or extras) - {"max_completion_tokens"}):
                    raise
                refused |= dropped
            else:
                # Only now is it known that the fields were at fault, and not this one prompt.
                with self._lock:
                    added, self._refused = refused - self._refused, refused | self._refused
                if added := added - {"max_tokens", "return_token_ids"}:
                    log.info(f"{self.url} refuses {', '.join(sorted(added))}; going on without.")
                return document

    def _fields(self, request: Request, refused: frozenset[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {"temperature": self.temperature, "seed": request.seed}
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        fields[limit] = self.max_tokens
        if self.schema and request.choices:
            fields["response_format"] = _schema(request.choices)
        if self.logprobs:
            fields |= {"logprobs": True, "return_token_ids": True}
        return {field: value for field, value in fields.items() if field not in refused}

    def _post(self, request: Request, fields: Mapping[str, Any]) -> Any:
        openai = self._openai
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.model, messages=list(request.messages), extra_body=fields
            )
            return json.loads(response.content)
        except openai.APITimeoutError:
            raise _FailedAttempt(f"gave no answer in {self.timeout:g} s") from None
        except openai.APIConnectionError as error:
            raise _FailedAttempt(f"cannot be reached: {error.__cause__ or error}") from None
        except openai.APIStatusError as error:
            said = " ".join(self._redact(error.response.text).split())[:400]
            wait = _seconds(error.response.headers.get("retry-after", ""))
            status = error.status_code
            raise _FailedAttempt(f"answered {status}: {said}", status, wait) from None
        except (ValueError, RecursionError):
            raise _FailedAttempt("answered with something that is not JSON") from None

    def _read(self, document: Any, request: Request, retries: int) -> Reply:
        try:
            choice, usage = document["choices"][0], document.get("usage") or {}
            ending = choice.get("finish_reason")
            if problem := document.get("error") or choice.get("error") or _ABORTED.get(ending):
                said = self._redact(json.dumps(problem))[:400]
                raise _FailedAttempt(f"answered with an error: {said}")
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part.get("text") or "" for part in content)
            # JSON can spell half a surrogate pair, which no file or tokenizer takes.
            text = self._redact(content.encode(errors="replace").decode())
            tokens = (choice.get("logprobs") or {}).get("content") or []
            prompt_ids = document.get("prompt_token_ids") or choice.get("prompt_token_ids")
            asked = guess_tokens(*(message["content"] for message in request.messages))
            return Reply(
                text=text,
                cut_off=ending in ("length", "max_tokens"),
                prompt_tokens=int(usage.get("prompt_tokens") or asked),
                completion_tokens=int(usage.get("completion_tokens") or guess_tokens(text)),
                counted=bool(usage.get("prompt_tokens")),
                retries=retries,
                prompt_ids=_all(int, prompt_ids),
                ids=_all(int, choice.get("token_ids") or [token.get("id") for token in tokens]),
                pieces=_all(str, [token.get("token") for token in tokens]),
                logprobs=_all(int | float, [token.get("logprob") for token in tokens]),
            )
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            said = self._redact(json.dumps(document))[:200]
            raise _FailedAttempt(f"answered without a chat completion: {said}") from None

    def _redact(self, text: str) -> str:
        """Remove the API key, which some servers repeat in their error messages."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY else text


def endpoint_of(name: Name) -> str:
    return _checked(name.options.get("url") or _usual_endpoint())


def _usual_endpoint() -> str:
    """Return the endpoint that OPENAI_API_KEY belongs to."""
    return os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI


def _origin(url: str) -> tuple[str, str | None, int] | None:
    if not is_web_address(url):
        return None
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(valid) and url.isprintable()


def _checked(url: str) -> str:
    """Return the address. It is never echoed here, since a refused one may hold a secret."""
    if not is_web_address(url := url.strip()):
        raise InputError("The endpoint's url is not valid. Write it as http://127.0.0.1:8000/v1.")
    if "@" in (parts := urlsplit(url)).netloc or parts.query:
        raise InputError(
            "The endpoint's url holds a login or a query, and names are stored in results. "
            "Take that part out, and name the key's variable by key_env=."
        )
    return url.rstrip("/").removesuffix("/chat/completions")


def _read_key(variable: str | None, needed: bool) -> str:
    key = os.environ.get(variable or "OPENAI_API_KEY", "").strip()
    if not key and variable:
        raise InputError("key_env takes the name of an environment variable that is set.")
    if not key and needed:
        raise InputError("Set OPENAI_API_KEY, or name another endpoint: llm:MODEL,url=URL.")
    if not (key.isascii() and key.isprintable()):
        raise InputError("The API key holds characters that no key has; copy it again.")
    return key


def _schema(choices: Sequence[str]) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": {"move": {"type": "string", "enum": list(choices)}},
        "required": ["move"],
        "additionalProperties": False,
    }
    named = {"name": "move", "strict": True, "schema": schema}
    return {"type": "json_schema", "json_schema": named}


def _seconds(text: str) -> float:
    try:
        return seconds if math.isfinite(seconds := float(text)) else 0.0
    except ValueError:
        return 0.0


def _all(kind: Any, values: Any) -> Any:
    """Return a list that is all of one kind, or None for anything else."""
    whole = isinstance(values, list) and values and all(isinstance(x, kind) for x in values)
    return values if whole else None
