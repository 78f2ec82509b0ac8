"""The whole Atropos loop on one CPU: SmolLM2-135M learns one-round rps-w by policy gradient.

    pip install ".[atropos]" fastapi uvicorn && pip install --no-deps atroposlib==0.4.0
    python examples/atropos_trainer.py

Three processes take part, all on loopback: the Atropos server, `sparring atropos serve`, and this
trainer, which also serves its own weights as the endpoint that the matches are played through.
In seat 1 the move `winner` always wins, and any other wins a third of the time.
"""

import argparse
import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import sparring

HOST, GAME = "127.0.0.1", "rps-w,rounds=1"
BATCH, TEMPERATURE = 32, 2.0  # At 1, the untrained model hardly ever tries `winner`.


class Policy:
    """A chat model that can only reply with a legal move."""

    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype="float32").eval()
        self.lock = threading.Lock()  # The endpoint's threads and the trainer take turns.
        self.logits = {}  # By context, for the present weights: most matches share a prompt.

    def reply(self, messages, moves, seed):
        """Return the prompt's tokens, the reply's, and the log-probability of each of those."""
        tokenizer, rng = self.tokenizer, np.random.default_rng(seed)
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        prompt, *spellings = tokenizer([text, *moves], add_special_tokens=False).input_ids
        replies, logprobs = [[*ids, tokenizer.eos_token_id] for ids in spellings], []
        while len(replies) > 1:
            place = len(logprobs)
            tokens = sorted({ids[place] for ids in replies})
            logits = self.next_logits((*prompt, *replies[0][:place]))[tokens]
            logs = (logits.double() / TEMPERATURE).log_softmax(0).numpy()
            drawn = np.argmax(logs + rng.gumbel(size=len(tokens)))
            logprobs.append(float(logs[drawn]))
            replies = [ids for ids in replies if ids[place] == tokens[drawn]]
        [ids] = replies
        return prompt, ids, logprobs + [0.0] * (len(ids) - len(logprobs))

    @torch.no_grad()
    def next_logits(self, context):
        if context not in self.logits:
            output = self.network(torch.tensor([context]), logits_to_keep=1, use_cache=False)
            self.logits[context] = output.logits[0, -1]
        return self.logits[context]


def serve_model(model):
    """Answer chat completions with token ids and log-probabilities, in the form that vLLM uses."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            moves = asked["response_format"]["json_schema"]["schema"]["properties"]["move"]["enum"]
            with model.lock:
                prompt, ids, logprobs = model.reply(asked["messages"], moves, asked["seed"])
                text = model.tokenizer.decode(ids[:-1])
            choice = {
                "message": {"role": "assistant", "content": text},
                "token_ids": ids,
                "logprobs": {"content": [{"logprob": value} for value in logprobs]},
            }
            body = json.dumps({"choices": [choice], "prompt_token_ids": prompt}).encode()
            with contextlib.suppress(ConnectionError):
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer((HOST, 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{HOST}:{server.server_port}/v1"


def learn(network, optimizer, batch):
    """Take one REINFORCE step, with each group's mean score as its baseline."""
    advantages, chosen = Counter(), {}
    for group in batch:
        baseline = sum(group["scores"]) / len(group["scores"])
        columns = (group[key] for key in ("tokens", "masks", "inference_logprobs", "scores"))
        for tokens, mask, logprobs, score in zip(*columns, strict=True):
            # Equal sequences need one pass between them. A token that the schema forced had a
            # probability of 1, and was no choice.
            advantages[key := tuple(tokens)] += (score - baseline) / BATCH
            chosen[key] = [i for i in range(len(tokens)) if mask[i] != -100 and logprobs[i] < 0]
    for tokens, advantage in advantages.items():
        if advantage and (places := chosen[tokens]):
            ids, before = torch.tensor(tokens), torch.tensor(places) - 1
            logits = network(ids[None], logits_to_keep=before, use_cache=False).logits[0]
            loss = torch.nn.functional.cross_entropy(
                logits / TEMPERATURE, ids[places], reduction="sum"
            )
            (advantage * loss).backward()
    optimizer.step()
    optimizer.zero_grad()


def call(url, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)


@contextlib.contextmanager
def started(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def register(server, url, steps):
    terms = {"wandb_group": "", "wandb_project": "", "checkpoint_dir": "", "starting_step": 0}
    terms |= {"batch_size": BATCH, "max_token_len": 512, "save_checkpoint_interval": steps}
    while server.poll() is None:
        with contextlib.suppress(OSError):
            return call(f"{url}/register", terms | {"num_steps": steps})
        time.sleep(0.2)
    sys.exit("The Atropos server did not start. The top of this file says how to install it.")


def measure(title, player, seed):
    result = sparring.evaluate(GAME, f"{player},transcripts=none", seat=1, matches=256, seed=seed)
    low, high = result.interval
    print(f"{title}: {result.win_rate:.1%} of 256 fresh matches won ({low:.1%} to {high:.1%})")
    return result.win_rate


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    model = Policy(options.model)
    # The last blocks are enough for this game, and spare most of the backward pass.
    trained = model.network.requires_grad_(False).model.layers[-4:].requires_grad_(True)
    optimizer = torch.optim.Adam(trained.parameters(), lr=2e-4)
    player = f"llm:policy,url={serve_model(model)},schema=true,concurrency=64"
    player += f",temperature={TEMPERATURE}"
    measure("Before", player, seed=options.seed + 1)

    with socket.socket() as probe:
        probe.bind((HOST, 0))
        url = f"http://{HOST}:{(port := probe.getsockname()[1])}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    quiet["env"] = os.environ | {"WANDB_MODE": "disabled"}
    # The server's own default is every interface.
    with started("atroposlib.cli.run_api", "--host", HOST, "--port", port, **quiet) as server:
        register(server, url, options.steps)
        flags = [f"--url={url}", "--seat=1", f"--seed={options.seed}"]
        flags += ["--set=ahead=1", "--set=evaluate_every=0"]
        flags += ["--set=processed_logprobs=true"]  # `Policy` reports them after the temperature.
        with started("sparring", "atropos", "serve", GAME, player, *flags) as environment:
            step = 0
            while step < options.steps:
                playing = environment.poll() is None
                if batch := call(f"{url}/batch")["batch"]:
                    with model.lock:
                        learn(model.network, optimizer, batch)
                        model.logits.clear()
                    step += 1
                    print(f"Step {step} taken.", flush=True)
                elif not playing:  # It stops once the model wins every match of its groups.
                    break
                else:
                    time.sleep(0.1)
            environment.wait()
    return measure("After", player, seed=options.seed + 2) > 0.9


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
