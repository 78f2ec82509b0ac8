"""A real Showdown server on loopback, for the tests and benchmarks that compare with one."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from poke_env.ps_client import ServerConfiguration
from websockets.sync.client import connect

from sparring.games.pokemon.showdown import engine

# Left alone, the server binds every interface, calls its login server and looks up each client's
# address in the DNS. Every one of its processes reads this file.
CONFIG = """
exports.bindaddress = '127.0.0.1';
exports.noNetRequests = true;
exports.loginserver = 'http://127.0.0.1:%(port)d/';
exports.startuphook = () => { LoginServer.disabled = true; };
require('dns').reverse = (ip, done) => done(null, ['localhost']);
exports.repl = exports.backdoor = exports.watchconfig = false;
exports.consoleips = [];
exports.subprocesses = {
  network: 1, simulator: 1, validator: 1, verifier: 0, localartemis: 0, remoteartemis: 0,
  friends: 0, chatdb: 0, modlog: 0, pm: 0, battlesearch: 0, datasearch: 0,
};
const parent = process.ppid;
setInterval(() => process.ppid === parent || process.exit(), 1000).unref();
"""


@contextlib.contextmanager
def showdown_server():
    """Yield poke-env's configuration for a fresh server."""
    with tempfile.TemporaryDirectory() as temporary, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        folder = _copy_package(Path(temporary))
        (folder / "config" / "config.js").write_text(CONFIG % {"port": port})
        command = [engine.node(), "pokemon-showdown", "start", "--skip-build", "--no-security"]
        with (folder / "logs" / "output.txt").open("w") as output:
            process = subprocess.Popen(
                [*command, str(port)],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            address = f"127.0.0.1:{port}"
            urls = (f"ws://{address}/showdown/websocket", f"http://{address}/")
            _await_greeting(process, Path(output.name), urls[0])
            yield ServerConfiguration(*urls)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _copy_package(root):
    """The server writes into its own folder, so it runs from a copy."""
    package, folder = engine.package(), root / "server"
    (root / "node_modules").symlink_to(package.parent)
    shutil.copytree(package, folder, ignore=shutil.ignore_patterns("*.map", "*.ts"))
    for name in ("logs/repl", "config/chat-plugins"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    return folder


def _await_greeting(process, output, url):
    """The server says that it listens before it does, and listens before it can answer."""
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        if "listening on 127.0.0.1:" in output.read_text():
            with contextlib.suppress(ConnectionRefusedError):
                with connect(url, proxy=None, open_timeout=120) as client:
                    client.recv(120)
                return
        time.sleep(0.1)
    raise RuntimeError(f"The Showdown server did not start:\n{output.read_text()}")
