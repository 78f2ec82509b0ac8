"""A Hugging Face model in this process. Requests that wait together are generated as one batch."""

import atexit
import functools
import inspect
import logging
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.players.llm.model import Message, Model, NoReply, Reply, Request
from sparring.support.errors import InputError, describe, require
from sparring.support.mirror import locate
from sparring.support.names import Name

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_GATHER_SECONDS = 0.02  # For the rest of a turn's requests to arrive.
_generating, _exiting = threading.Lock(), threading.Event()


@dataclass
class _Sequence:
    """A reply that is being generated."""

    prompt: list[int]
    random: np.random.Generator
    endings: list[list[int]]  # For constrained decoding: the allowed replies, as tokens.
    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    done: Future[None] = field(default_factory=Future)


class LocalModel(Model):
    options = (*Model.options, "device", "schema")

    def __init__(self, name: Name) -> None:
        super().__init__(name, max_tokens=128, concurrency=8)
        self.source, self.device = name.variant or DEFAULT_MODEL, name.options.get("device", "cpu")
        self.schema = name.flag("schema", True)
        self._sequences: list[_Sequence] = []
        self._lock = threading.Lock()

    def prepare(self) -> None:
        self.tokenizer = load_tokenizer(self.source)
        self.network = _load_network(self.source, self.device.lower())
        stops = self.network.generation_config.eos_token_id
        self._end = end_of_turn(self.tokenizer)
        self._stops = {self._end, *(stops if isinstance(stops, list) else [stops])}
        self._context = getattr(self.network.config, "max_position_embeddings", 2**31)
        renamed = "cache" in inspect.signature(self.network.forward).parameters
        self._cache = "cache" if renamed else "past_key_values"

    def generate(self, request: Request) -> Reply:
        with self._lock:  # A tokenizer serves one thread at a time.
            prompt = prompt_ids(self.tokenizer, request.messages)
            endings = [
                [*self.tokenizer.encode(choice, add_special_tokens=False), self._end]
                for choice in (request.choices if self.schema else ())
            ]
            if len(prompt) >= self._context:
                raise NoReply(
                    f"the prompt has {len(prompt):,} tokens, and the model takes {self._context:,}"
                )
            sequence = _Sequence(prompt, np.random.default_rng(request.seed), endings)
            self._sequences.append(sequence)
        # Whichever thread gets the lock generates for all. The others return once it has.
        while not sequence.done.done():
            if _generating.acquire(timeout=_GATHER_SECONDS):
                try:
                    if not sequence.done.done():
                        self._generate_waiting()
                finally:
                    _generating.release()
        sequence.done.result()
        ended = sequence.ids[-1] in self._stops
        with self._lock:
            text = decode(self.tokenizer, sequence.ids[:-1] if ended else sequence.ids)
        return Reply(
            text=text,
            cut_off=not ended,
            prompt_tokens=len(prompt),
            completion_tokens=len(sequence.ids),
            prompt_ids=prompt,
            ids=sequence.ids,
            logprobs=sequence.logprobs,
        )

    def _generate_waiting(self) -> None:
        time.sleep(_GATHER_SECONDS)
        with self._lock:
            sequences, self._sequences = self._sequences, []
        try:
            self._generate_batch(sequences)
        except Exception as error:
            for sequence in sequences:
                sequence.done.set_exception(NoReply(f"the model failed: {describe(error)}"))
        else:
            for sequence in sequences:
                sequence.done.set_result(None)

    def _generate_batch(self, sequences: list[_Sequence]) -> None:
        """Extend the sequences a token at a time. Equal prompts, as in a group, are read once."""
        import torch

        device = self.network.device
        prompts = list(dict.fromkeys(tuple(sequence.prompt) for sequence in sequences))
        width = max(map(len, prompts))
        tokens = torch.tensor([[0] * (width - len(p)) + list(p) for p in prompts], device=device)
        mask = torch.tensor([[0] * (width - len(p)) + [1] * len(p) for p in prompts], device=device)
        rows, cache = [prompts.index(tuple(sequence.prompt)) for sequence in sequences], None
        with torch.inference_mode():
            while True:
                if _exiting.is_set():
                    raise InterruptedError("the program is ending")
                output = self.network(
                    input_ids=tokens,
                    attention_mask=mask,
                    position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
                    use_cache=True,
                    logits_to_keep=1,
                    **{self._cache: cache},
                )
                logits, cache = output.logits[:, -1].float().cpu().numpy(), output[self._cache]
                going = [i for i, one in enumerate(sequences) if self._extend(one, logits[rows[i]])]
                if not going:
                    return
                sequences, kept = [sequences[i] for i in going], [rows[i] for i in going]
                if kept != list(range(len(mask))):
                    cache.reorder_cache(torch.tensor(kept, device=device))
                mask = torch.nn.functional.pad(mask[kept], (0, 1), value=1)
                rows = list(range(len(kept)))
                tokens = torch.tensor([sequence.ids[-1:] for sequence in sequences], device=device)

    def _extend(self, sequence: _Sequence, logits: np.ndarray) -> bool:
        """Draw the next token, and return whether the reply goes on."""
        count = len(sequence.ids)
        endings = [ending for ending in sequence.endings if ending[:count] == sequence.ids]
        options = np.unique([ending[count] for ending in endings]) if endings else slice(None)
        scaled = logits[options].astype(np.float64) / (self.temperature or 1)
        scaled -= scaled.max()
        logprobs = scaled - np.log(np.exp(scaled).sum())
        noise = sequence.random.gumbel(size=len(logprobs)) if self.temperature else 0
        pick = int(np.argmax(logprobs + noise))
        sequence.ids.append(int(np.arange(len(logits))[options][pick]))
        sequence.logprobs.append(float(logprobs[pick]))
        left = [ending for ending in endings if ending[count] == sequence.ids[-1]]
        if len(left) == 1:  # One allowed reply is left, so its other tokens need no forward pass.
            sequence.logprobs += [0.0] * (len(left[0]) - len(sequence.ids))
            sequence.ids[:] = left[0]
        room = len(sequence.prompt) + len(sequence.ids) < self._context
        allowed = bool(endings) or len(sequence.ids) < self.max_tokens
        return sequence.ids[-1] not in self._stops and room and allowed


@functools.lru_cache(maxsize=2)
def load_tokenizer(source: str) -> Any:
    return _load("AutoTokenizer", source)


def prompt_ids(tokenizer: Any, messages: Sequence[Message]) -> list[int]:
    """Return the tokens that the model reads before it replies."""
    if not tokenizer.chat_template:
        return list(tokenizer.encode("".join(f"{message['content']}\n" for message in messages)))
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    return list(tokenizer.encode(text, add_special_tokens=False))


def end_of_turn(tokenizer: Any) -> int:
    """Return the token that ends a reply. In some models it is not the end-of-text token."""
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "REPLY"}]
        rest = tokenizer.apply_chat_template(chat, tokenize=False).rpartition("REPLY")[2]
        for token in tokenizer.encode(rest.lstrip(), add_special_tokens=False)[:1]:
            if token in tokenizer.added_tokens_decoder:
                return int(token)
    return int(tokenizer.eos_token_id)


def decode(tokenizer: Any, ids: Sequence[int]) -> str:
    return str(tokenizer.decode(ids, clean_up_tokenization_spaces=False))


@functools.lru_cache(maxsize=2)
def _load_network(source: str, device: str) -> Any:
    import torch

    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device is {device}, which torch cannot use here; try cpu.") from error
    logging.getLogger(__name__).info(f"Loading {source}.")
    # Most processors have no fast 16-bit arithmetic.
    network = _load("AutoModelForCausalLM", source, dtype="float32" if device == "cpu" else "auto")
    atexit.register(_wait_at_exit)
    return network.to(device).eval()


def _load(kind: str, source: str, **options: Any) -> Any:
    transformers = require("transformers", "llm")
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    path = locate(source)
    try:
        return getattr(transformers, kind).from_pretrained(
            path if path.is_dir() else source, trust_remote_code=False, **options
        )
    except Exception as error:
        raise InputError(
            f"Cannot load {source}: {describe(error).splitlines()[0][:300]} "
            f"Give a chat model's name on Hugging Face, or its folder."
        ) from error


def _wait_at_exit() -> None:
    """Wait for the current token: a thread that is ended inside torch aborts the process."""
    if not _exiting.is_set():
        _exiting.set()
        _generating.acquire()
