"""Set up .venv at the tested versions, and run the demo, the tests or the linters in it.

It needs only Python, so it also serves where there is no `make`, as on Windows.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

VENV = Path(".venv")
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# pip's options for each list in requirements/. Why it is not to resolve them is said there.
LISTS = {"core": ["--no-deps"], "torch": [], "test": ["--no-deps"]}
PYTEST = "pytest -q -n 2 --dist loadfile"
# These folders need no other program. The files that are left out train for long, or in processes.
QUICK = """
    tests/core tests/evaluation tests/training
    --ignore tests/evaluation/test_audit.py
    --ignore tests/evaluation/test_jobs.py
    --ignore tests/training/test_actors.py
    --ignore tests/training/test_league.py
    --ignore tests/training/test_learning.py
    --ignore tests/training/test_runs.py
"""
# For each target: the lists that it installs, and the modules that it then runs.
TARGETS = {
    "demo": (["core"], ["sparring train evoman:2,start=random"]),
    "quick": (LISTS, [f"{PYTEST} {QUICK}"]),
    "test": (LISTS, [PYTEST]),
    "lint": (LISTS, ["ruff check .", "ruff format --check .", "mypy"]),
}


def run(*words):
    with subprocess.Popen([PYTHON, "-P", "-m", *words]) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:  # The command gets it too, and may be saving its work.
                continue
    if process.returncode:
        sys.exit(process.returncode)


def install(source, *options):
    """Run pip, unless it has run since `source` last changed."""
    stamp = VENV / f".{source.stem}"
    if not stamp.exists() or stamp.stat().st_mtime < source.stat().st_mtime:
        print(f"Installing {source} into {VENV}.", flush=True)
        run("pip", "install", "--quiet", "--disable-pip-version-check", *options)
        stamp.touch()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    lists, commands = TARGETS[target := parser.parse_args().target]
    small = ["--no-compile"] * (target == "demo")  # Most modules are never imported.
    if sys.version_info < (3, 11):  # noqa: UP036
        parser.error(f"sparring needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    os.chdir(Path(__file__).absolute().parent)
    if not PYTHON.with_stem("pip").exists():
        venv.create(VENV, symlinks=sys.platform != "win32", with_pip=True)
    for name in lists:
        source = Path("requirements", f"{name}.txt")
        install(source, *LISTS[name], *small, "--requirement", source)
    # Last and without dependencies, or pip would bring torch to the demo.
    install(Path("pyproject.toml"), "--no-deps", "--editable", ".")
    for command in commands:
        run(*command.split())


if __name__ == "__main__":
    main()
