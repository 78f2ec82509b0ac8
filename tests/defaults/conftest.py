import sys

import pytest


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch, offline_and_keyless):
    """Work in an empty folder, as a user who has approved nothing and has no key."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".mine"))
