import contextlib

import llm_servers
import pytest


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    """Work in an empty folder, without the user's own key or endpoint."""
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("WANDB_MODE", "WANDB_ERROR_REPORTING"):
        monkeypatch.setenv(name, llm_servers.QUIET[name])


@pytest.fixture
def scripted():
    with contextlib.ExitStack() as stack:
        yield lambda script: stack.enter_context(llm_servers.Scripted(script))


@pytest.fixture(scope="session")
def smallest():
    return llm_servers.model_folder()
