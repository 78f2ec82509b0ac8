"""An environment's side of the Atropos protocol."""

import contextlib
import http.client
import json
import logging
import time
import urllib.error
import urllib.request
from typing import Any

from sparring.interop.atropos.groups import Scored, check
from sparring.interop.atropos.settings import AtroposSettings
from sparring.players.llm.endpoint import is_web_address
from sparring.support.documents import json_object
from sparring.support.errors import Failure, InputError, describe

_POLL_SECONDS, _ANSWER_SECONDS = 0.25, 30.0
log = logging.getLogger(__name__)


class _Rejected(Failure):
    """The server is there, and answered with an error."""


class Client:
    """`send` validates each group, and checks that a trainer is registered before it posts."""

    def __init__(self, settings: AtroposSettings, name: str) -> None:
        self.settings, self.name, self.url = settings, name, settings.url.rstrip("/")
        if not is_web_address(self.url) or "@" in self.url:
            raise InputError("The Atropos url is not valid. Write it as http://127.0.0.1:8000.")
        self.env_id: int | None = None
        self.step = self.last_step = self.queued = self.batch_size = self.limit = 0
        self._trainer: Any = None

    @property
    def room(self) -> int:
        """How many more scored groups may wait on the server, and will be trained on."""
        batches = self.settings.ahead
        if self.last_step > 0:
            batches = min(batches, self.last_step - self.step)
        return batches * self.batch_size // self.settings.group_size - self.queued

    @property
    def lacks_batch(self) -> bool:
        """Whether our queue is too short to make a batch."""
        return self.queued * self.settings.group_size < self.batch_size

    @property
    def finished(self) -> bool:
        """Whether the server has made all the batches that the trainer said it would take."""
        return 0 < self.last_step <= self.step

    def join(self) -> None:
        """Wait until a trainer has registered and asked for a batch, then register."""
        settings, logged = self.settings, False
        while True:
            self._trainer = trainer = self._call("GET", "/info", "batch_size", "max_token_len")
            if (size := trainer["batch_size"]) > 0:
                if size % settings.group_size:
                    raise InputError(
                        f"The trainer takes batches of {size}, which groups of "
                        f"{settings.group_size} can never fill. Choose a --group-size that "
                        f"divides {size}."
                    )
                theirs = trainer["max_token_len"]
                self.limit = min(settings.token_limit, theirs if theirs > 0 else 2**62)
                terms = {"max_token_length": self.limit, "desired_name": self.name}
                terms |= {"weight": settings.weight, "group_size": settings.group_size}
                if "env_id" in (answer := self._call("POST", "/register-env", body=terms)):
                    break
            if not logged:
                log.info(f"Waiting for a trainer to start at {self.url}.")
            logged = True
            time.sleep(_POLL_SECONDS)
        self.env_id, self.batch_size, self.queued = answer["env_id"], size, 0
        self.step, self.last_step = answer.get("starting_step", 0), answer.get("num_steps", 0)
        log.info(f"Joined {self.url} as environment {self.env_id}.")

    def refresh(self) -> None:
        """Read the trainer's step and our queue. A server that has forgotten us is joined anew."""
        if self.env_id is not None and self._call("GET", "/info") == self._trainer:
            with contextlib.suppress(_Rejected):
                wanted, body = ("current_step", "self_queue_size"), {"env_id": self.env_id}
                status = self._call("GET", "/status-env", *wanted, body=body)
                self.step, self.queued = (status[key] for key in wanted)
                return
        self.join()

    def send(self, group: Scored) -> None:
        self.refresh()
        check(group, self.settings.group_size, self.limit)
        # No retry here: a server that has restarted has no trainer, and must be joined first.
        answer = self._once("POST", "/scored_data", {**group, "env_id": self.env_id})
        if answer.get("status") != "received":
            raise Failure(f"Atropos did not queue a group, but answered {answer}.")
        self.queued += 1

    def leave(self) -> None:
        if self.env_id is not None:
            with contextlib.suppress(Failure):
                self._once("POST", "/disconnect-env", {"env_id": self.env_id}, seconds=2)
        self.env_id = None

    def _call(self, method: str, path: str, *keys: str, body: Any = None) -> dict[str, Any]:
        deadline, logged = time.monotonic() + self.settings.patience, False
        while True:
            try:
                answer = self._once(method, path, body)
                break
            except Unreachable as error:
                if time.monotonic() >= deadline:
                    raise
                if not logged:
                    log.warning(f"{error} Trying for {self.settings.patience:g} s.")
                logged = True
                time.sleep(_POLL_SECONDS)
        if not all(isinstance(answer.get(key), int) for key in keys):
            raise _Rejected(f"{self.url} is not an Atropos server; check --url.")
        return answer

    def _once(
        self, method: str, path: str, body: Any, seconds: float = _ANSWER_SECONDS
    ) -> dict[str, Any]:
        data = None if body is None else json.dumps(body, allow_nan=False).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=seconds) as response:
                return json_object(response.read())
        except urllib.error.HTTPError as error:
            error.close()
            raise _Rejected(
                f"{self.url}{path} answered {error.code}. Check that --url is the Atropos server."
            ) from None
        except (OSError, http.client.HTTPException) as error:
            cause = describe(getattr(error, "__context__", None) or error)
            raise Unreachable(
                f"The Atropos server at {self.url} does not answer ({cause}). "
                f"Start it with: run-api --host 127.0.0.1."
            ) from None
        except ValueError:
            raise _Rejected(f"{self.url} is not an Atropos server; check --url.") from None


class Unreachable(Failure):
    """The server did not answer."""
