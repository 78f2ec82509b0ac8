"""TRL's own GRPO trainer teaches SmolLM2-135M one-round rps-w through OpenEnv, on one CPU.

    pip install ".[openenv]" trl
    python examples/openenv_grpo.py

`sparring openenv` runs beside the trainer, on loopback. It gives the prompts, reads the model's
free text and scores it. In seat 1 against `random` the move `winner` always wins, any other wins a
third of the time, and a reply that names no move forfeits.
"""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # TRL would report each training to Hugging Face.

import argparse
import contextlib
import subprocess
import sys
from pathlib import Path

import torch
from datasets import Dataset
from openenv.core import GenericEnvClient
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

import sparring

GAME, SEAT, MAX_TOKENS = "rps-w,rounds=1", 1, 5
# The default prompt also has the payoffs. It is four times as long, and under it this model hardly
# ever tries `winner`.
PROMPT = "You play a game.\n---\n{state}\n\nChoose one of these words:\n{moves}\n"


@contextlib.contextmanager
def served(prompt):
    """Start the server on a free port, and yield a client."""
    command = [sys.executable, "-m", "sparring", "openenv", GAME, "random", f"--seat={SEAT}"]
    command += ["--port=0", "--set=illegal=forfeit", f"--set=prompt={prompt}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (announced := server.stdout.readline()):
                sys.exit("The server did not start.")
            with GenericEnvClient(base_url=announced.split()[-1]).sync() as client:
                yield client
        finally:
            server.terminate()


def train(client, options):
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
    # The last blocks are enough for this game, and spare most of the backward pass.
    model.requires_grad_(False).model.layers[-4:].requires_grad_(True)

    # A row is a deal. GRPO draws a group of replies to its prompt, and each plays that deal.
    seeds = range(options.seed * options.steps, (options.seed + 1) * options.steps)
    rows = [{"seed": s, "prompt": client.reset(seed=s).observation["messages"]} for s in seeds]

    def won(completions, completion_ids, seed, **others):
        rewards = []
        for [reply], tokens, deal in zip(completions, completion_ids, seed, strict=True):
            client.reset(seed=deal)
            action = {"text": reply["content"], "cut_off": tokens[-1] != tokenizer.eos_token_id}
            rewards.append(client.step(action).reward)  # None, for a failed match, is left out.
        return rewards

    config = GRPOConfig(
        output_dir=str(options.out),
        max_steps=options.steps,
        num_generations=options.group,
        per_device_train_batch_size=options.group,
        max_completion_length=MAX_TOKENS,
        learning_rate=2e-4,
        seed=options.seed,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        pad_to_multiple_of=None,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    trainer = GRPOTrainer(
        model, won, config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
    )
    with contextlib.redirect_stdout(sys.stderr):
        trainer.train()
    trainer.save_model()


def measure(title, model, prompt, options):
    """Evaluate free text. A random move stands in for nonsense, or rambling would be an error."""
    player = f'hf:"{model}",prompt="{prompt}",schema=false,max_tokens={MAX_TOKENS},illegal=random'
    player += ",transcripts=none,concurrency=64"
    result = sparring.evaluate(GAME, player, seat=SEAT, matches=options.matches, seed=options.seed)
    (low, high), drawn = result.interval, result.reports[0]["random_moves"]
    print(f"{title}: {result.win_rate:.1%} of fresh matches won ({low:.1%} to {high:.1%})", end="")
    print(f"; {drawn:.0f} of {options.matches} replies named no move", flush=True)
    return result.win_rate


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--out", type=Path, default=Path("runs/openenv-grpo"))
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--group", type=int, default=32)
    parser.add_argument("--matches", type=int, default=256)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists already; give another --out.")

    torch.set_num_threads(1)
    options.out.mkdir(parents=True)
    (prompt := options.out / "prompt.txt").write_text(PROMPT)
    measure("Before", options.model, prompt, options)
    with served(prompt) as client:
        train(client, options)
    won = measure("After", options.out, prompt, options)
    print(f"It took {sum(os.times()[:4]) / 60:.1f} CPU-minutes. The model is in {options.out}.")
    return won > 0.9


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
