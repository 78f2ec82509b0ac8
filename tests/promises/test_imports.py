"""What `import sparring` and the command offer, and what they load for it."""

import sys
import tomllib
from importlib import metadata

import support
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import sparring

HEAVY = {"numba", "torch", "scipy", "matplotlib"}


def python(script):
    return support.run([sys.executable, "-c", script]).stdout


def test_every_public_name_is_where_the_stub_says():
    assert {"train", "Game", "returns"} <= set(sparring.__all__)
    assert [name for name in sparring.__all__ if not hasattr(sparring, name)] == []


def test_importing_registers_the_environment_and_loads_nothing_heavy():
    script = "import sys, gymnasium, sparring; print(*gymnasium.registry, *sys.modules)"
    found = set(python(script).split())
    assert "sparring/EvoMan-v0" in found and not found & HEAVY


def imported_by(*arguments, **options):
    """Return the modules that a command leaves loaded."""
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    script += "from sparring.cli import main; main()"
    done = support.run([sys.executable, "-c", script, *arguments], **options)
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_nothing_heavy():
    assert not imported_by("--help") & HEAVY


def test_no_commands_help_loads_torch_or_an_extra():
    assert not imported_by("eval", "--help") & {"sparring.cli.study", "sparring.cli.report"}
    script = "import sys; from sparring.cli import make_app; make_app(); print(*sys.modules)"
    loaded = {name.partition(".")[0] for name in python(script).split()}
    owners = metadata.packages_distributions()
    project = tomllib.loads((support.ROOT / "pyproject.toml").read_text())["project"]
    needs = (need for extra in project["optional-dependencies"].values() for need in extra)
    optional = {canonicalize_name(Requirement(need).name) for need in needs} - {"sparring"}
    found = {canonicalize_name(owner) for name in loaded for owner in owners.get(name, ())}
    assert "typer" in found and not found & {"torch", *optional}


def test_the_main_job_loads_neither_torch_nor_plots_nor_solvers(tmp_path):
    loaded = imported_by("train", "evoman:2,start=random", "--steps", 1000, cwd=tmp_path)
    assert "sparring.games.evoman" in loaded
    assert not loaded & {"torch", "matplotlib", "scipy.linalg", "scipy.stats", "scipy.special"}
