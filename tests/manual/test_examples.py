"""The example programs run, show what they say they show, and import public names alone."""

import ast
import os
import re
import sys
from pathlib import Path

import llm_servers
import pytest
import support
from safetensors import safe_open
from support import ROOT

import sparring

EXAMPLES = sorted((ROOT / "examples").rglob("*.py"))


def private_names(text):
    """Return what a program takes from sparring beyond its public names."""
    used = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            used += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            used += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            used.append(ast.unparse(node))
    parts = (name.split(".") for name in used if name.startswith("sparring."))
    return sorted({part[1] for part in parts} - set(sparring.__all__))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_uses_public_names_alone(path):
    assert private_names(path.read_text("utf-8")) == []


def test_a_private_name_is_found():
    text = "import sparring.core.game\nfrom sparring import train, registry\n"
    text += "from sparring.players.agent import Agent\nsparring.cli.main(sparring.returns.gae)"
    assert private_names(text) == ["cli", "core", "players", "registry"]


def test_every_example_is_named_by_a_test():
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert [path.name for path in (ROOT / "examples").glob("*.*") if path.name not in tests] == []


@pytest.fixture
def run(tmp_path):
    def run(name, *arguments, status=0):
        words = [sys.executable, ROOT / "examples" / name, *arguments]
        return support.run(words, status, cwd=tmp_path, env=os.environ | llm_servers.QUIET).stdout

    return run


def percentages(text):
    return [float(found) for found in re.findall(r"(?m)^\w+(?::| wins) ([\d.]+)%", text)]


def test_an_agent_learns_the_own_game(run):
    random, trained, perfect = percentages(run("own_game.py"))
    assert random < 10 and trained > perfect - 5 and perfect == 50


def test_neat_evolves_a_winner(run):
    assert (ROOT / "examples" / "evoman_neat.ini").exists()
    assert re.search(r"Player's life [1-9][\d.]*, enemy's life 0$", run("evoman_neat.py"))


def test_psro_lowers_the_exploitability(run):
    figures = [float(line.split()[-1]) for line in run("psro.py", 3).splitlines()]
    assert len(figures) == 3 and figures[-1] < 0.15  # That of `random` is 0.458.


def test_the_audit_names_the_wrong_mask(run):
    story = " ".join(run("wrong_mask.py").split())
    assert "another action mask" in story and story.endswith("Failed.")


def test_one_step_of_the_atropos_trainer_improves_the_model(run):
    model = llm_servers.model_folder()
    # One step falls short of the 90% for which the example exits with 0.
    before, after = percentages(run("atropos_trainer.py", "--model", model, "--steps", 1, status=1))
    assert after > before + 10


def test_one_step_of_grpo_trains_the_model_through_openenv(run, tmp_path):
    model, small = llm_servers.model_folder(), ("--steps", 1, "--group", 8, "--matches", 8)
    shown = run("openenv_grpo.py", "--model", model, "--out", "out", *small, status=1)
    assert len(percentages(shown)) == 2
    # Weights move only if the server gave the group's replies different scores.
    name, folders = "model.layers.29.mlp.up_proj.weight", (Path(model), tmp_path / "out")
    before, after = (safe_open(x / "model.safetensors", "pt").get_tensor(name) for x in folders)
    assert 0 < (after - before.float()).abs().max() < 1e-3
