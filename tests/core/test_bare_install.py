"""The command where torch is absent, as after `make demo`, or where nothing has metadata."""

import json
import sys

import pytest
import support

BARE = """
import sys
from importlib import metadata

def absent(name):
    raise metadata.PackageNotFoundError(name)

sys.modules["torch"], metadata.version = None, absent
from sparring.cli import main
main()
"""
TRAIN = ("train", "rps", "--steps", 1000, "--out", "run")


@pytest.fixture
def bare(tmp_path):
    def run(*words, status=0):
        return support.run([sys.executable, "-c", BARE, *words], status, cwd=tmp_path)

    return run


def test_the_default_training_needs_neither(bare, tmp_path):
    bare(*TRAIN)
    versions = json.loads((tmp_path / "run" / "run.json").read_text())["versions"]
    assert versions["torch"] == versions["sparring"] == "not installed"


def test_a_torch_network_says_how_to_get_torch(bare, tmp_path):
    assert "pip install torch" in bare(*TRAIN, "--set", "network=lstm", status=2).stderr
    assert not (tmp_path / "run").exists()
