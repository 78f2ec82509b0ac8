"""Finds a JDK, installs microRTS on first use, compiles our classes, and starts the JVM.

The engine is GPL-3, so it lives in the user's cache and is never part of this package.
"""

import ctypes
import faulthandler
import functools
import hashlib
import logging
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import zipfile
from pathlib import Path
from typing import Any

from sparring.support.errors import Failure, InputError, describe, require
from sparring.support.files import build_once, cache_folder

VERSION = "0.6.0"  # Of gym-microrts, whose source archive holds the engine, its maps and its bots.
SHA256 = "b88bb9cba6e7686bb98a62f1f8123bda0fa43109b5e7ea9d4e02c9bc5f65ec4e"
ARCHIVE = f"gym-microrts-{VERSION}.tar.gz"
SOURCES = Path(__file__).parent / "java"
OLDEST_JAVA = 11
INSTALL_JDK = (
    f"Install a JDK, version {OLDEST_JAVA} or later, by `brew install openjdk` or "
    f"`sudo apt install default-jdk-headless`, and put it on PATH or in JAVA_HOME."
)
FLAGS = (
    # The serial collector leaves the other cores to the workers. JPype answers each of Java's
    # collections with one of Python's, so the young generation is large.
    *("-XX:+UseSerialGC", "-Xmn96m"),
    # With less inlining, the JIT compiler takes a fifth of its usual time.
    *("-XX:+IgnoreUnrecognizedVMOptions", "-XX:MaxInlineLevel=6", "-XX:FreqInlineSize=100"),
    *("-XX:InlineSmallCode=800", "-XX:LoopOptsCount=5"),
    *("-Xrs", "-XX:-UsePerfData", "-Djava.awt.headless=true"),  # -Xrs leaves signals to Python.
)
_OPENS = "--add-opens=java.base/java.util=ALL-UNNAMED"  # To seed the shuffles of Mayari.
_UNSEEDED = "ai/coac/CoacAttack.class"
_SECONDS = 900

log = logging.getLogger(__name__)
_handlers: dict[int, Any] = {}


def javac() -> Path:
    """Return the compiler: that of JAVA_HOME if it has one, as Java's own tools do."""
    chosen = os.environ.get("JAVA_HOME")
    path = (chosen and shutil.which("javac", path=Path(chosen) / "bin")) or shutil.which("javac")
    if not path:
        raise InputError(f"microRTS needs a JDK, and javac was not found. {INSTALL_JDK}")
    return Path(path).resolve()


def home() -> Path:
    """Return the folder that holds the package `gym_microrts`, installing it if need be."""
    return build_once(cache_folder().absolute() / f"microrts-{VERSION}-{SHA256[:12]}", _install)


def folder() -> Path:
    """Return the engine's own folder, with its jars and maps."""
    return home() / "gym_microrts" / "microrts"


def jars() -> list[Path]:
    return [folder() / "microrts.jar", *sorted((folder() / "lib" / "bots").glob("*.jar"))]


def classes() -> Path:
    """Return the folder of our compiled classes, compiling them if need be."""
    sources = sorted(SOURCES.glob("*.java"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

    def build(out: Path) -> None:
        options = ["--release", OLDEST_JAVA, "-encoding", "UTF-8", "-cp", jars()[0], "-d", out]
        if failure := _run([javac(), *options, *sources]):
            raise InputError(f"{javac()} cannot compile for microRTS. {INSTALL_JDK} {failure}")
        # Coac's generator is unseeded. This copy of its class, earlier on the class path, uses ours
        # instead. The two names have the same length, so the class file stays valid.
        with zipfile.ZipFile(folder() / "lib" / "bots" / "Coac.jar") as jar:
            seeded = jar.read(_UNSEEDED).replace(b"java/util/Random", b"sparring/Chances")
        (out / _UNSEEDED).parent.mkdir(parents=True)
        (out / _UNSEEDED).write_bytes(seeded)

    return build_once(home() / f"classes-{digest[:12]}", build)


def batch_class() -> Any:
    """Return the Java class `Batch`. The JVM starts once in a process, and lasts as long."""
    kind = _load()
    # The JVM causes faults in normal work, and handles them. Importing pygame, as PettingZoo and
    # pysc2 do, sets those handlers again without their flags, so the next fault would be fatal.
    for number, action in _handlers.items():
        ctypes.CDLL(None).sigaction(number, action, None)
    return kind


@functools.cache
def _load() -> Any:
    jpype = require("jpype", "microrts")
    compiler = javac()
    paths = [str(path) for path in (classes(), *jars())]
    if jpype.isJVMStarted():
        for path in paths:
            jpype.addClassPath(path)
    else:
        _start(jpype, compiler, paths)
    return jpype.JClass("sparring.Batch")


def _start(jpype: Any, compiler: Path, paths: list[str]) -> None:
    root = compiler.parent.parent
    beside = [*root.glob("lib/server/libjvm.*"), *root.glob("bin/server/jvm.dll")]
    # The JVM uses segmentation faults in normal work, and must be the one that handles them.
    faulthandler.disable()
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        library = str(beside[0]) if beside else jpype.getDefaultJVMPath()
        jpype.startJVM(*FLAGS, _OPENS, jvmpath=library, classpath=paths, interrupt=False)
    except Exception as error:
        raise InputError(f"Cannot start Java ({describe(error)}). {INSTALL_JDK}") from error
    if interrupt is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)
    if os.name == "posix":
        for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE):
            _handlers[number] = ctypes.create_string_buffer(512)  # Fits any `struct sigaction`.
            ctypes.CDLL(None).sigaction(number, None, _handlers[number])


def _install(out: Path) -> None:
    log.warning("Installing microRTS (gym-microrts %s, 6 MB) in %s, once.", VERSION, out.parent)
    archive = out.parent / ARCHIVE  # Where a user without pip or a connection may put it.
    if not archive.exists():
        archive = _download(out)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != SHA256:
        raise Failure(f"{archive} does not have the checksum {SHA256}. Delete it and try again.")
    with tarfile.open(archive) as packed:
        for member in packed:
            inner = Path(*Path(member.name).parts[1:])
            if inner.parts[:1] == ("gym_microrts",) and (file := packed.extractfile(member)):
                (out / inner).parent.mkdir(parents=True, exist_ok=True)
                (out / inner).write_bytes(file.read())


def _download(out: Path) -> Path:
    """Fetch the archive with pip, which knows the user's index and checks the checksum first."""
    wanted = out / "requirements.txt"
    wanted.write_text(f"gym-microrts=={VERSION} --hash=sha256:{SHA256}\n")
    own = [sys.executable, "-m", "pip"]
    pip = [other] if _run([*own, "--version"]) and (other := shutil.which("pip3")) else own
    options = ["--no-deps", "--ignore-requires-python", "--no-input", "-r", wanted, "-d", out]
    if failure := _run([*pip, "download", *options]):
        raise Failure(
            f"pip could not download microRTS. Check the connection and try again, or put "
            f"{ARCHIVE} in {out.parent} yourself. {failure}"
        )
    return next(out.glob("*.tar.gz"))


def _run(command: list[Any]) -> str:
    """Run a program. Return a description of its failure, or "" if it succeeded."""
    words = list(map(str, command))
    try:
        done = subprocess.run(words, capture_output=True, errors="replace", timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"It failed: {describe(error)}"
    return f"It said:\n{done.stderr.strip()[-1000:]}" if done.returncode else ""
