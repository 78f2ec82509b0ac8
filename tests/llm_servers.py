"""Servers for the language-model tests and benchmarks. Each is on loopback and calls nobody."""

import contextlib
import copy
import functools
import importlib.util
import inspect
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import types
import urllib.request
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOST = "127.0.0.1"
SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
_MODEL_FILES = (
    *("config.json", "generation_config.json", "model.safetensors", "special_tokens_map.json"),
    *("tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt"),
)
QUIET = {
    **{"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"},
    **{"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "OMP_NUM_THREADS": "1"},
}


@dataclass
class Raw:
    """An answer that is not a completion. Status 0 drops the connection."""

    status: int
    body: str = '{"error": {"message": "Scripted trouble."}}'
    headers: dict = field(default_factory=dict)


def completion(text, finish="stop", usage=(10, 2), **choice):
    message = {"role": "assistant", "content": text}
    document = {"choices": [{"index": 0, "message": message, "finish_reason": finish, **choice}]}
    if usage:
        document["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return document


def generated(request, text, ids, logprobs, finish="stop"):
    """Return what `/generate` answers. It has token ids only if log-probabilities were asked."""
    document = {"text": [text], "finish_reasons": [finish]}
    if request.get("logprobs") is not None:
        document["prompt_token_ids"] = request["prompt"]["prompt_token_ids"]
        document["token_ids"] = [ids]
        document["logprobs"] = [[[{i: value}] for i, value in zip(ids, logprobs, strict=True)]]
    return document


def offered(request):
    """Return the moves that the request's first prompt lists."""
    listing = request["messages"][0]["content"].partition("Legal moves:\n")[2].partition("\n\n")[0]
    return [line.partition(": ")[2] for line in listing.split("\n")]


class Scripted(ThreadingHTTPServer):
    """An endpoint that answers with `script(request, number)`: a text, a completion or a `Raw`."""

    request_queue_size = 256

    def __init__(self, script, route="/v1/chat/completions", port=0):
        super().__init__((HOST, port), _Handler)
        self.script = script if callable(script) else lambda request, number: script
        self.route = route
        self.url = f"http://{HOST}:{self.server_port}{route.removesuffix('/chat/completions')}"
        self.requests, self.keys, self.busy, self.busiest = [], set(), 0, 0
        self.lock, self.dead = threading.Lock(), False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def player(self, model="scripted", **options):
        options = {"url": self.url, "backoff": 0.001, **options}
        return ",".join([f"llm:{model}", *(f"{key}={value}" for key, value in options.items())])

    def die(self):
        if not self.dead:
            self.dead = True
            self.shutdown()
            self.socket.close()

    def __exit__(self, *exception):
        self.die()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            number = len(server.requests)
            server.requests.append(request)
            server.keys.add(self.headers["Authorization"])
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        try:
            if server.dead or self.path != server.route:
                answer = Raw(0) if server.dead else Raw(404, '{"detail": "Not Found"}')
            else:
                answer = server.script(request, number)
        finally:
            with server.lock:
                server.busy -= 1
        if not isinstance(answer, Raw):
            answer = Raw(200, json.dumps(completion(answer) if isinstance(answer, str) else answer))
        if not answer.status:
            self.close_connection = True
            return
        self.send_response(answer.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(answer.body.encode())}
        for name, value in (headers | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer.body.encode())

    def log_message(self, *arguments):
        pass


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def call(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=30) as response:
        text = response.read().decode()
    return json.loads(text) if text.startswith("{") else text


@contextlib.contextmanager
def running(command, ready, port=None):
    """Start a server on loopback, and yield its address once the path `ready` answers."""
    port = port or free_port()
    command = [*map(str, command), "--host", HOST, "--port", str(port)]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | QUIET)
        try:
            deadline = time.monotonic() + 300
            while True:
                with contextlib.suppress(OSError):
                    call(f"http://{HOST}:{port}{ready}")
                    break
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command} did not start:\n{log.read().decode()[-2000:]}")
                time.sleep(0.1)
            yield f"http://{HOST}:{port}"
        finally:
            process.kill()
            process.wait()


def atropos(port=None):
    return running([sys.executable, "-m", "atroposlib.cli.run_api"], "/info", port)


@functools.cache
def stock_trainer(name):
    """Return a module of the trainer that comes with Atropos: `data` or `training`.

    Its package would import every training mode, and their dependencies. Only the call that
    fetches a batch is replaced, since it needs a retry library.
    """
    package, api = types.ModuleType("stock_trainer"), types.ModuleType("stock_trainer.api")
    package.__path__ = importlib.util.find_spec("example_trainer").submodule_search_locations
    api.get_batch = lambda url: call(f"{url}/batch")
    sys.modules.setdefault(package.__name__, package)
    sys.modules.setdefault(api.__name__, api)
    return importlib.import_module(f"{package.__name__}.{name}")


def generate_server(network, tokenizer, processed=False):
    """Serve a real model in the form of that trainer's server, which itself needs vLLM and a GPU.

    As in vLLM, log-probabilities are from before the temperature unless `processed`.
    """
    import torch

    lock = threading.Lock()
    renamed = "cache" in inspect.signature(network.forward).parameters
    cache = "cache" if renamed else "past_key_values"

    @functools.cache
    def read(prompt):
        return network(torch.tensor([prompt]), logits_to_keep=1)

    def script(request, number):
        temperature, ids, logprobs = request["temperature"], [], []
        draws = torch.Generator().manual_seed(request["seed"])
        with lock, torch.no_grad():
            output = copy.deepcopy(read(tuple(request["prompt"]["prompt_token_ids"])))
            while True:
                logits = output.logits[0, -1]
                token = torch.multinomial((logits / temperature).softmax(0), 1, generator=draws)
                reported = logits / temperature if processed else logits
                ids.append(token.item())
                logprobs.append(reported.log_softmax(0)[token].item())
                stopped = ids[-1] in request["stop_token_ids"]
                if stopped or len(ids) == request["max_tokens"]:
                    break
                output = network(token[None], **{cache: output[cache]})
            text = tokenizer.decode(ids, skip_special_tokens=True)
        return generated(request, text, ids, logprobs, "stop" if stopped else "length")

    return Scripted(script, "/generate")


def transformers_serve(folder):
    """It ignores schemas and log-probabilities, and refuses fields that it does not know."""
    serve = [sys.executable, "-m", "transformers.cli.transformers", "serve", folder]
    return running([*serve, "--device", "cpu", "--dtype", "float32"], "/health")


@contextlib.contextmanager
def llama_server(folder):
    """It honours schemas, and gives a reply's token ids with their log-probabilities."""
    from llm_gguf import convert

    with tempfile.TemporaryDirectory() as scratch:
        convert(Path(folder), path := Path(scratch, "model.gguf"))
        options = ["--offline", "--no-webui", "--threads", 1, "--ctx-size", 8192, "--cache-ram", 0]
        with running(["llama-server", "--model", path, *options], "/health") as url:
            yield url


def model_folder(name=SMALLEST):
    """Return a model's folder. Downloading it, once, counts as installing it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # File by file, as `from_pretrained` does: a mirror of the hub need not list a repository.
    for file in _MODEL_FILES:
        if not isinstance(path := try_to_load_from_cache(name, file), str):
            path = hf_hub_download(name, file)
    return str(Path(path).parent)
