"""Finds Node.js, installs the locked Showdown simulator on first use, and asks it questions."""

import contextlib
import functools
import hashlib
import json
import logging
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from sparring.support.errors import Failure, InputError
from sparring.support.files import build_once, cache_folder, write_atomically

SCRIPTS = Path(__file__).parent / "js"
_DEPENDENCIES = json.loads((SCRIPTS / "package.json").read_text())["dependencies"]
VERSION: str = _DEPENDENCIES["pokemon-showdown"]
OLDEST_NODE = 18
INSTALL_NODE = (
    f"Install Node.js {OLDEST_NODE} or later, with npm: from https://nodejs.org, or by "
    f"`brew install node` or `sudo apt install nodejs npm`."
)
_INSTALL_SECONDS = 1800
_PACKAGE = "node_modules/pokemon-showdown"

log = logging.getLogger(__name__)


def node() -> str:
    """Return the path of a Node.js that is new enough."""
    path = shutil.which("node")
    if path is None:
        raise InputError(f"Pokémon needs Node.js, which was not found. {INSTALL_NODE}")
    version = _version_of(path)
    major = version.removeprefix("v").partition(".")[0]
    if not major.isdigit() or int(major) < OLDEST_NODE:
        raise InputError(f"{path} is Node.js {version or 'of no known version'}. {INSTALL_NODE}")
    return path


@functools.cache
def _version_of(program: str) -> str:
    return subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()


def home() -> Path:
    """Return the folder for this lock file's installation, whether or not it exists yet."""
    digest = _digest((SCRIPTS / "package-lock.json").read_bytes())
    return cache_folder().absolute() / f"showdown-{VERSION}-{digest}"


def package() -> Path:
    """Return the folder of the `pokemon-showdown` package, installing it if need be."""
    return build_once(home(), _install, f"{_PACKAGE}/package.json") / _PACKAGE


def _install(out: Path) -> None:
    node()
    npm = shutil.which("npm")
    if npm is None:
        raise InputError(f"Installing Showdown needs npm, which was not found. {INSTALL_NODE}")
    log.warning("Installing Pokémon Showdown %s (155 MB) in %s, once.", VERSION, home())
    for name in ("package.json", "package-lock.json"):
        shutil.copyfile(SCRIPTS / name, out / name)
    # `ci` checks each package against the lock's checksum. The optional ones compile SQLite.
    command = [npm, "ci", "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"]
    with tempfile.TemporaryDirectory(dir=out) as downloads:  # The home folder may be read-only.
        command += ["--no-update-notifier", "--cache", downloads]
        done = _run(command, "", _INSTALL_SECONDS, out)
    if done.returncode:
        raise Failure(
            f"npm could not install Showdown. Check the connection and try again. "
            f"It said:\n{done.stderr.strip()[-1000:]}"
        )


def command(script: str, *options: str) -> list[str]:
    """Return the command that runs one of our scripts on the simulator."""
    return [node(), *options, str(SCRIPTS / script), str(package() / "dist" / "sim")]


def ask(about: str, **question: str) -> Any:
    """Return `ask.js`'s answer, which is kept on disk: it depends on nothing but the question."""
    asked = json.dumps({"about": about, **question})
    run = command("ask.js")
    scripts = b"".join((SCRIPTS / name).read_bytes() for name in ("ask.js", "teams.js"))
    digest = _digest(scripts + asked.encode())
    kept = home() / "answers" / f"{about}-{digest}.json"
    with contextlib.suppress(OSError, ValueError):
        return json.loads(kept.read_bytes())
    answer = _output(run, asked)
    try:
        write_atomically(kept, answer)
    except Failure:
        log.debug("Cannot keep %s; it will be asked for again.", kept)
    return json.loads(answer)


def run_script(script: str, *arguments: str) -> Any:
    """Return the JSON that one of our scripts writes."""
    return json.loads(_output([*command(script), *arguments], ""))


def _output(run: list[str], text: str) -> str:
    done = _run(run, text, 600)
    if done.returncode:
        raise Failure(
            f"Showdown failed. Delete {home()} to have it installed afresh. "
            f"It said:\n{done.stderr.strip()[-1000:]}"
        )
    return done.stdout


def _run(
    command: list[str], text: str, seconds: float, folder: Path | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, input=text, capture_output=True, encoding="utf-8", timeout=seconds, cwd=folder
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{command[0]} did not finish in {seconds} seconds. Try again.") from error


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
