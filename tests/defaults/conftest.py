import contextlib
import sys

import llm_servers
import pytest


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    """Work in an empty folder, as a user who has approved nothing and has no key."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".mine"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("WANDB_MODE", "WANDB_ERROR_REPORTING"):
        monkeypatch.setenv(name, llm_servers.QUIET[name])


@pytest.fixture
def scripted():
    with contextlib.ExitStack() as stack:
        yield lambda script: stack.enter_context(llm_servers.Scripted(script))
