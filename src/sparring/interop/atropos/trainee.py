"""The model that is trained: its default options, and whether its log-probabilities will do."""

import logging
from dataclasses import replace

from sparring.interop.atropos.sequences import Logprobs
from sparring.interop.atropos.settings import AtroposSettings
from sparring.players.llm import model_class
from sparring.players.llm.generate import GenerateEndpoint
from sparring.support.errors import InputError
from sparring.support.names import Name

_RESTART_SECONDS = 600  # Atropos's trainer starts vLLM anew to give it new weights.

log = logging.getLogger(__name__)


def with_defaults(name: Name, mode: str, settings: AtroposSettings) -> Name:
    # Training needs the model's own tokens, which servers misreport under a JSON schema.
    defaults = {"schema": "false"}
    if name.kind == "llm" and mode != "evaluate":
        defaults["logprobs"] = "true"
    if name.kind == "hf" and mode == "serve":
        log.warning(
            "An hf: model never gets the trainer's weights, so all the data will come from it as "
            "it is now. Name the server that the trainer updates: llm:MODEL,url=URL."
        )
    if model_class(name) is GenerateEndpoint:
        if settings.tokenizer:
            defaults["tokenizer"] = settings.tokenizer
        if mode == "serve":
            defaults["patience"] = str(_RESTART_SECONDS)
    return replace(name, options=defaults | name.options)


def logprobs_of(name: Name, temperature: float, mode: str, settings: AtroposSettings) -> Logprobs:
    """Return what becomes of the model's log-probabilities, or refuse ones that would mislead."""
    if mode == "evaluate" or not name.flag("logprobs", True):
        return "omitted"
    # A trainer divides its logits by the temperature, unless that is 0. `hf:` does so too.
    if name.kind == "llm" and temperature not in (0, 1) and not settings.processed_logprobs:
        cause = (
            f"temperature is {temperature:g}, and servers report log-probabilities from before the "
            f"temperature, so a trainer's probability ratios would be wrong."
        )
        fix = (
            "Use temperature=1, or start vLLM with --logprobs-mode processed_logprobs and add "
            "--set processed_logprobs=true."
        )
        if mode == "serve":
            raise InputError(f"{cause} {fix} If your trainer needs none, add logprobs=false.")
        log.warning(f"{cause} The groups go without them. {fix}")
        return "omitted"
    return "required" if mode == "serve" else "optional"
