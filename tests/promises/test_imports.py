"""What `import sparring` and the command offer, and what they load for it."""

import sys

import support

import sparring

HEAVY = {"numba", "torch", "scipy", "matplotlib"}


def test_every_public_name_is_where_the_stub_says():
    assert {"train", "Game", "returns"} <= set(sparring.__all__)
    assert [name for name in sparring.__all__ if not hasattr(sparring, name)] == []


def test_importing_registers_the_environment_and_loads_nothing_heavy():
    script = "import sys, gymnasium, sparring; print(*gymnasium.registry, *sys.modules)"
    found = set(support.run([sys.executable, "-c", script]).stdout.split())
    assert "sparring/EvoMan-v0" in found and not found & HEAVY


def imported_by(*arguments, **options):
    """Return the modules that a command leaves loaded."""
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    script += "from sparring.cli import main; main()"
    done = support.run([sys.executable, "-c", script, *arguments], **options)
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_nothing_heavy():
    assert not imported_by("--help") & HEAVY


def test_the_main_job_loads_neither_torch_nor_plots_nor_solvers(tmp_path):
    loaded = imported_by("train", "evoman:2,start=random", "--steps", 1000, cwd=tmp_path)
    assert "sparring.games.evoman" in loaded
    # Numba itself looks for SciPy's linear algebra.
    assert not loaded & {"torch", "matplotlib", "scipy.optimize", "scipy.stats", "scipy.special"}
