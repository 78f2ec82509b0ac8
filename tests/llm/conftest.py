import llm_servers
import pytest


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch, offline_and_keyless):
    """Work in an empty folder, without the user's own key or endpoint."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def smallest():
    return llm_servers.model_folder()
