"""A real Ray cluster that can reach nothing, for the tests and for benchmarks/cluster.py.

Left to its defaults, Ray listens on every interface, probes an outside address and asks cloud
metadata services. So every node and every driver runs in one network namespace that has only
loopback, and is told not to try. The nodes also have their own mounts, in which the driver's
folder is hidden, and their own process numbers, so that none of them outlives the harness.
"""

import contextlib
import importlib.util
import json
import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import sparring
from sparring.support.files import cache_folder

ADDRESS = "127.0.0.1:6379"
PACKAGE = Path(sparring.__file__).parent
PROGRAMS = ("unshare", "nsenter", "mount", "ip")
_ISOLATED = [
    *("unshare", "--user", "--map-root-user", "--net"),
    *("--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"),
]
_SET_UP = "ip link set lo up && mount -t tmpfs none"


def obstacle():
    """Return why no such cluster can be had here, or None."""
    if importlib.util.find_spec("ray") is None:
        return "ray is not installed"
    if missing := [name for name in PROGRAMS if shutil.which(name) is None]:
        return f"{missing[0]} is not installed"
    trial = [*_ISOLATED, f"{_SET_UP} /tmp"]
    done = subprocess.run(trial, capture_output=True, text=True)
    return f"namespaces are unavailable ({done.stderr.strip()})" if done.returncode else None


def require_only_loopback(devices):
    """Check the text of /proc/PID/net/dev."""
    names = [line.partition(":")[0].strip() for line in devices.splitlines()[2:]]
    if names != ["lo"]:
        raise RuntimeError(f"Ray must not start in a namespace with the interfaces {names}.")


class Node:
    """Its processes are those that have its temporary folder, and their children."""

    def __init__(self, folder):
        self.folder = folder

    def processes(self):
        """Return each one's command line, by its number."""
        own, parents, lines = set(), {}, {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                pid, stat = int(folder.name), (folder / "stat").read_text()
                lines[pid] = (folder / "cmdline").read_bytes().decode(errors="replace")
                parents[pid] = int(stat.rpartition(")")[2].split()[1])
                if f"TMPDIR={self.folder}".encode() in (folder / "environ").read_bytes().split(
                    b"\0"
                ):
                    own.add(pid)
        while children := {pid for pid, parent in parents.items() if parent in own} - own:
            own |= children
        return {pid: lines[pid].replace("\0", " ") for pid in own if lines[pid]}

    def workers(self):
        return [pid for pid, line in self.processes().items() if "sparring.parallel.worker" in line]

    def kill(self):
        """Pull its plug. All stand still first, so that none can report another's end."""
        processes = self.processes()
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in processes:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)


class Cluster:
    """`disk` is the driver's own folder, which holds its HOME. No node can see into it."""

    def __enter__(self):
        with contextlib.ExitStack() as self._stack:
            # Its name is short, because the paths of Ray's sockets must be.
            self.root = Path(self._stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
            self.disk, self.nodes = self.root / "disk", []
            self._token = secrets.token_hex(32)
            self.library = self.install("library")
            self.environment = self._environment(self.disk / "home")
            self._log = self._stack.enter_context((self.root / "nodes.log").open("w+"))
            paths = os.pathsep.join(map(str, (self.library, Path(__file__).parent.parent)))
            start = shlex.join([sys.executable, "-m", "cluster.nodes"])
            # The shell is the namespace's first process. When it ends, so do all the others.
            self._site = subprocess.Popen(
                [*_ISOLATED, f"{_SET_UP} {self.disk} && {start}; true"],
                cwd=self.root,
                env=self._environment(self.root / "home") | {"PYTHONPATH": paths},
                text=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                start_new_session=True,
            )
            self._stack.enter_context(self._site)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def install(self, name):
        """Return a folder with a copy of sparring, which an edit to the checkout cannot change."""
        copy = self.root / name / "sparring"
        shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
        for compiled in PACKAGE.rglob("__pycache__"):
            (copy / compiled.relative_to(PACKAGE)).symlink_to(compiled)
        return copy.parent

    def add_node(self, cores=1, library=None):
        """Start a node. The first is the head, which is also the driver's."""
        node = Node(Path(tempfile.mkdtemp(dir=self.root)))
        settings = {"TMPDIR": str(node.folder), "PYTHONPATH": str(library or self.library)}
        print(json.dumps([cores, settings]), file=self._site.stdin, flush=True)
        if self._site.stdout.readline() != "up\n":
            raise RuntimeError(f"A node did not start:\n{Path(self._log.name).read_text()}")
        self.nodes.append(node)
        return node

    def inside(self, *command):
        """Return the command that runs `command` in the cluster's network."""
        pid = self._site.pid
        require_only_loopback(Path(f"/proc/{pid}/net/dev").read_text())
        enter = ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]
        return [*enter, *map(str, command)]

    def python(self, *arguments, cwd=None, env=None, **options):
        """Start a driver, with its output in pipes."""
        driver = subprocess.Popen(
            self.inside(sys.executable, *arguments),
            cwd=cwd or self.disk,
            env=self.environment | (env or {}),
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )
        self._stack.enter_context(driver)
        self._stack.callback(driver.kill)
        return driver

    def traffic(self):
        """Return the bytes that loopback has carried."""
        line = Path(f"/proc/{self._site.pid}/net/dev").read_text().splitlines()[2]
        return int(line.partition(":")[2].split()[0])

    def _environment(self, home):
        home.mkdir(parents=True)
        # With this file, Ray takes the cloud to be known, and asks no metadata service.
        (home / "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
        (home / ".ray").mkdir(0o700)
        (home / ".ray" / "auth_token").touch(0o600)
        (home / ".ray" / "auth_token").write_text(self._token)
        kept = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
        return kept | {
            "HOME": str(home),
            "PYTHONPATH": str(self.library),
            "SPARRING_CACHE": str(cache_folder()),
            "RAY_TMPDIR": str(self.root),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Every address is then 127.0.0.1.
        }
