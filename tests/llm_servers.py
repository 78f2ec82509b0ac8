"""Servers for the language-model tests and benchmarks. Each is on loopback and calls nobody."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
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


def offered(request):
    """Return the moves that the request's first prompt lists."""
    listing = request["messages"][0]["content"].partition("Legal moves:\n")[2].partition("\n\n")[0]
    return [line.partition(": ")[2] for line in listing.split("\n")]


class Scripted(ThreadingHTTPServer):
    """An endpoint that answers with `script(request, number)`: a text, a completion or a `Raw`."""

    request_queue_size = 256

    def __init__(self, script):
        super().__init__((HOST, 0), _Handler)
        self.script = script if callable(script) else lambda request, number: script
        self.url = f"http://{HOST}:{self.server_port}/v1"
        self.requests, self.keys, self.busy, self.busiest = [], set(), 0, 0
        self.lock, self.dead = threading.Lock(), False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def player(self, **options):
        options = {"url": self.url, "backoff": 0.001, **options}
        return ",".join(["llm:scripted", *(f"{key}={value}" for key, value in options.items())])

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
            answer = Raw(0) if server.dead else server.script(request, number)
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
