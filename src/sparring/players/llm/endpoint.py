"""What models behind a web server share: the address, the key, retries and error messages."""

import json
import logging
import math
import os
import random
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import urlsplit

from sparring.players.llm.model import Model, NoReply, Reply, Request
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
_ABORTED = ("error", "abort", "content_filter", "insufficient_system_resource")
_BAD_PROMPT = re.compile(
    r"context[ _](?:length|window|size)|exceeds the (?:\w+ )?context"
    r"|(?:prompt|input).{0,20}too long|content.?(?:filter|policy|management)|moderation|flagged",
    re.IGNORECASE,
)
_KEY_ADVICE = (
    "OPENAI_API_KEY goes only to the host of OPENAI_BASE_URL, else to OpenAI's, and any other "
    "takes key_env=VARIABLE"
)
_URL_ADVICE = (
    "Check the model's name and the url. That usually ends in /v1, and for the server of "
    "Atropos's trainer in /generate"
)
# The answers that stop the command, unless the server has replied before.
_SETUP_ADVICE = {
    401: f"Check the key: {_KEY_ADVICE}",
    403: f"Check the model's name, and that the key may use that model: {_KEY_ADVICE}",
    404: _URL_ADVICE,
    405: _URL_ADVICE,
}

log = logging.getLogger(__name__)


class FailedAttempt(Exception):
    """One request brought no reply. `said` is the text of the server's refusal."""

    def __init__(self, reason: str, status: int = 0, said: str = "", wait: float = 0.0) -> None:
        super().__init__(reason)
        self.status, self.said, self.wait = status, said, wait
        self.transient = status in (0, 408, 409, 429) or status >= 500
        self.blames_prompt = bool(_BAD_PROMPT.search(said))


class _Unreachable(FailedAttempt):
    """The connection could not be made, or was dropped."""


class Endpoint(Model):
    """A subclass speaks one protocol, through OpenAI's client."""

    options: ClassVar[tuple[str, ...]] = (
        *Model.options,
        *("url", "key_env", "timeout", "retries", "backoff", "patience", "schema", "logprobs"),
    )
    answer: ClassVar[str]  # What the server is expected to send, for an error message.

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
        self.patience = name.number("patience", 0.0, 0, 86_400)
        self._key = _read_key(variable, needed=self.url == _OPENAI) if variable or usual else ""
        self._openai = require("openai", "llm")
        self._client = self._openai.OpenAI(
            base_url=self.url, api_key=self._key or "none", timeout=self.timeout, max_retries=0
        )
        if not usual:  # The client also reads these from the environment, for the usual endpoint.
            self._client.organization = self._client.project = self._client.admin_api_key = None
            self._client._custom_headers = {}
        self._lock = threading.Lock()
        self._answered = False
        self._failures, self._last_failure, self._probe_at = 0, "", 0.0
        self._absent_since: float | None = None

    @abstractmethod
    def _send(self, request: Request) -> Any:
        """Return the server's answer as plain data, or raise `FailedAttempt`."""

    @abstractmethod
    def _read(self, document: Any, request: Request) -> Reply:
        """Return the reply in an answer. One of another form may raise as it is picked apart."""

    def generate(self, request: Request) -> Reply:
        allowed = self._retries_allowed()
        for retries in range(allowed + 1):
            try:
                reply = replace(self._attempt(request), retries=retries)
            except FailedAttempt as failure:
                reason = self._redact(f"{self.url} {failure}")
                advice = _SETUP_ADVICE.get(failure.status)
                if advice and not self._answered and not failure.blames_prompt:
                    raise InputError(f"{reason}. {advice}.") from None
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

    def _attempt(self, request: Request) -> Reply:
        while True:
            try:
                document = self._send(request)
                break
            except _Unreachable as failure:
                if not self._still_waiting(failure):
                    raise
                time.sleep(min(self.backoff, _PROBE_SECONDS) or _PROBE_SECONDS)
        self._absent_since = None
        try:
            return self._read(document, request)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            said = self._redact(json.dumps(document))[:200]
            raise FailedAttempt(f"answered without {self.answer}: {said}") from None

    def _still_waiting(self, failure: FailedAttempt) -> bool:
        """Return whether a server that is starting or restarting has any of its `patience` left."""
        with self._lock:
            if (since := self._absent_since) is None:
                since = self._absent_since = time.monotonic()
                if self.patience:
                    log.info(f"{self.url} {failure}. Waiting for up to {self.patience:g} s.")
        return time.monotonic() < since + self.patience

    def _call(self, post: Callable[[], bytes]) -> Any:
        """Return the JSON that a call of the client fetches."""
        openai = self._openai
        try:
            return json.loads(post())
        except openai.APITimeoutError:
            raise FailedAttempt(f"gave no answer in {self.timeout:g} s") from None
        except openai.APIConnectionError as error:
            raise _Unreachable(f"cannot be reached: {error.__cause__ or error}") from None
        except openai.APIStatusError as error:
            said = " ".join(self._redact(error.response.text).split())
            wait = _seconds(error.response.headers.get("retry-after", ""))
            status = error.status_code
            raise FailedAttempt(f"answered {status}: {said[:400]}", status, said, wait) from None
        except (ValueError, RecursionError):
            raise FailedAttempt("answered with something that is not JSON") from None

    def _require_finished(self, ending: str, error: Any = None) -> None:
        if problem := error or (ending in _ABORTED and f"finish_reason is {ending}"):
            said = self._redact(json.dumps(problem))[:400]
            raise FailedAttempt(f"answered with an error: {said}")

    def _clean(self, text: str) -> str:
        # JSON can spell half a surrogate pair, which no file or tokenizer takes.
        return self._redact(text.encode(errors="replace").decode())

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


def _seconds(text: str) -> float:
    try:
        return seconds if math.isfinite(seconds := float(text)) else 0.0
    except ValueError:
        return 0.0
