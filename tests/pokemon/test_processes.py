"""Node.js: absent, installed, killed, hung and orphaned."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from support import cli, need_program

import sparring
from sparring.core.arena import Arena
from sparring.evaluation.schedules import pair_up
from sparring.games.pokemon.showdown import bridge, engine
from sparring.registry import make_game

GAME = "pokemon:gen9randombattle,turns=12"


@pytest.fixture(autouse=True)
def _node():
    need_program("node")


def play(upsets):
    """Play six battles, and give `upsets[n]` Node's process id at the arena's nth turn."""
    game, pids, turns = make_game(GAME), set(), iter(range(10**6))

    def interfere(turn, actions):
        pids.add(turn.table.bridge.pid)
        if upset := upsets.get(next(turns)):
            upset(turn.table.bridge.pid)

    schedule = pair_up(game, "random", "random", 0).schedule(np.arange(6), 0)
    with Arena(game, schedule, seed=0, slots=4, on_turn=interfere) as arena:
        results = arena.play()
        logs = [arena.table.transcript(slot) for slot in range(4)]
    assert not results.failed.any() and not any(map(psutil.pid_exists, pids))
    return (results.fingerprints.tolist(), logs), len(pids)


def test_battles_survive_a_killed_or_hung_node_unchanged(monkeypatch):
    stopped, read = set(), bridge._Child.read

    def stop(pid):
        stopped.add(pid)
        os.kill(pid, signal.SIGSTOP)

    def impatiently(child):
        monkeypatch.setattr(bridge, "TIMEOUT", 0.1 if child.process.pid in stopped else 120)
        return read(child)

    monkeypatch.setattr(bridge._Child, "read", impatiently)
    upsets = {
        5: lambda pid: os.kill(pid, signal.SIGINT),  # Ctrl-C is not for Node, and changes nothing.
        15: lambda pid: os.kill(pid, signal.SIGKILL),
        40: stop,
    }
    assert play(upsets) == (play({})[0], 3)


def test_a_node_that_always_dies_is_reported(monkeypatch):
    game = make_game(GAME)
    game.dex  # noqa: B018
    dying = [sys.executable, "-c", "raise SystemExit('no memory')"]
    monkeypatch.setattr(engine, "command", lambda *arguments: dying)
    with pytest.raises(sparring.Failure, match=r"stopped 4 times in a row.*no memory"):
        sparring.evaluate(game, "random", matches=1)


def test_node_does_not_outlive_a_killed_parent_whose_fork_holds_its_pipes():
    script = (
        "import os, sys\n"
        "from sparring.games.pokemon.showdown.bridge import Bridge\n"
        "bridge = Bridge(); bridge.send([]); bridge.receive()\n"
        "if os.fork(): print(bridge.pid, flush=True)\n"
        "sys.stdin.read(); os._exit(0)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        node = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        for _ in range(100):
            if psutil.wait_procs([node], 0.2)[0] or node.status() == psutil.STATUS_ZOMBIE:
                return
        node.kill()
        pytest.fail("Node outlived its parent")


def test_workers_change_no_result():
    alone, spread = (sparring.evaluate(GAME, "random", matches=6, workers=n) for n in (1, 2))
    np.testing.assert_array_equal(alone.results.fingerprints, spread.results.fingerprints)


def test_without_node_the_message_says_what_to_install(tmp_path):
    done = cli("eval", GAME, "random", status=2, env=os.environ | {"PATH": str(tmp_path)})
    assert "Install Node.js 18 or later" in " ".join(done.stderr.split())


@pytest.fixture
def npm(tmp_path, monkeypatch):
    """Return a function that puts a stand-in for npm first on the path, with an empty cache."""
    monkeypatch.setenv("SPARRING_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def write(script):
        (tmp_path / "npm").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "npm").chmod(0o755)

    return write


def test_a_failed_install_leaves_nothing_and_a_race_installs_once(npm, tmp_path):
    unpack = "mkdir -p node_modules/pokemon-showdown; cp package.json node_modules/*/"
    npm(f"{unpack}; echo 'network is down' >&2; exit 1")
    with pytest.raises(sparring.Failure, match="network is down"):
        engine.package()
    assert not engine.home().exists()

    npm(f'echo "$@" >> {tmp_path}/calls; sleep 0.2; {unpack}')
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda _: engine.package(), range(4)))) == 1
    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert call.startswith("ci --omit=optional --ignore-scripts")
