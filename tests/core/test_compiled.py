"""The cache of compiled code."""

import os
import subprocess
import sys

import pytest

CALLER = """
from sparring.support.compiled import jit
from elsewhere import called

@jit(calls=[called])
def twice(x):
    return called.step(called.step(x))
"""
CALLED = "from sparring.support.compiled import jit\n\n@jit\ndef step(x):\n    return x + {}\n"
PROGRAM = """
import sys
from numba.core import event
from caller import twice
with event.install_recorder("numba:compile") as seen:
    print(twice(1), twice(0.5), bool(seen.buffer), "numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    source = tmp_path / "source"
    (source / "elsewhere").mkdir(parents=True)
    (source / "caller.py").write_text(CALLER)
    (source / "elsewhere" / "called.py").write_text(CALLED.format(1))
    usual = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}

    def run(cache=tmp_path / "cache"):
        environment = usual | {"SPARRING_CACHE": str(cache)}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=source, env=environment, text=True).strip()

    return run


def test_code_is_compiled_again_only_if_what_it_calls_changes_or_its_file_is_damaged(run, tmp_path):
    assert run() == "3 2.5 True True"
    assert run() == "3 2.5 False False"  # Nor is the compiler imported.
    for path in tmp_path.rglob("caller.twice-*"):
        path.write_bytes(path.read_bytes()[:100])
    assert run() == "3 2.5 True True"
    (tmp_path / "source" / "elsewhere" / "called.py").write_text(CALLED.format(2))
    assert run() == "5 4.5 True True"


def test_an_install_that_cannot_be_written_to_uses_the_users_cache_or_none(run, tmp_path):
    (blocked := tmp_path / "source" / "__pycache__").touch()  # Permissions do not stop root.
    assert run(cache=blocked) == "3 2.5 True True"
    run()
    assert run() == "3 2.5 False False"
