"""What tests share: skipping for what is absent (in CI, failing), and running the command."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def need_program(name):
    """Skip where `name` is not installed."""
    if shutil.which(name) is None:
        pytest.skip(f"{name} is not installed")


def shared(*parts):
    """Return a path in the reference material beside the checkout, or skip."""
    path = ROOT.parent.joinpath("shared", *parts)
    if not path.exists():
        pytest.skip(f"../shared/{'/'.join(parts)} is absent")
    return path


@functools.cache
def commands():
    """Return the real parser of each command, by name."""
    import typer

    from sparring.cli import make_app

    return typer.main.get_command(make_app()).commands


def command(*arguments):
    return [sys.executable, "-m", "sparring", *map(str, arguments)]


def cli(*arguments, **options):
    return run(command(*arguments), **options)


def run(words, status=0, **options):
    """Run a program, and check its exit status."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)
