import pytest
from support import need_program

from sparring.games.pokemon import table
from sparring.games.pokemon.showdown.bridge import Bridge


@pytest.fixture(scope="session")
def _bridge():
    need_program("node")
    bridge = Bridge()
    bridge.close = lambda: [bridge.receive() for _ in range(len(bridge))]
    yield bridge
    Bridge.close(bridge)


@pytest.fixture
def simulator(_bridge, monkeypatch):
    """Let a test's tables use, one after another, a Node child that is already warm."""
    monkeypatch.setattr(table, "Bridge", lambda shortcuts: _bridge)
    yield _bridge
    _bridge.close()
