import itertools
import sys
from types import SimpleNamespace

import pytest

pytest.importorskip("pysc2_evolved")

from starcraft import standin

from sparring.games.starcraft import library

library.load()


@pytest.fixture
def installed(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("the stand-in is laid out as the game is on Linux")
    monkeypatch.setenv("SC2PATH", str(standin.install(tmp_path / "StarCraftII")))
    return tmp_path / "StarCraftII"


@pytest.fixture
def programs(installed, monkeypatch):
    """The stand-ins that pysc2 has launched. They run in this process, and open no socket."""
    launched, ports = [], itertools.count(20_000)

    class Socket:
        sock = SimpleNamespace(getpeername=lambda: ("127.0.0.1", 0))

        def __init__(self, url, timeout):
            self.game = standin.StandIn()
            launched.append(self.game)

        def send(self, data):
            self.reply = self.game.answer(data)

        def recv(self):
            return self.reply

        def close(self):
            self.game.closed = True

    monkeypatch.setattr("websocket.create_connection", Socket)
    monkeypatch.setattr("portpicker.pick_unused_port", lambda: next(ports))
    monkeypatch.setattr("portpicker.return_port", lambda port: None)
    monkeypatch.setattr("pysc2_evolved.lib.sc_process.StarcraftProcess._launch", lambda *a, **k: 0)
    return launched
