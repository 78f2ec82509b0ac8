"""Test the last commit with every dependency at its lower bound, or at the newest version allowed.

    python benchmarks/bounds.py lowest|newest FOLDER [PYTEST OPTIONS...]

FOLDER gets a clone and an environment of about 7 GB, and a second run brings both up to date: add
`--last-failed` to it. The tests need the programs that `.ci/run` installs, and a skip fails.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
# What only the tests import. These have the versions in requirements/test.txt.
TOOLS = ("gguf", "hatchling", "onnxruntime", "playwright", "pytest", "pytest-xdist", "trl")
BARE_TOOL = "atroposlib"  # Without its dependencies: that file says why.
# These ask for a later NumPy or Gymnasium than the oldest that users without them may have.
DEMANDING = ("poke-env", "pysc2-evolved")
EXPORTS = "onnx or export.md"  # The tests of the onnx extra, which asks for a later torch.


def at_bound(requirements):
    """Return `name>=1.2,<2` as `name==1.2`. Extras that name sparring's own are left out."""
    others = (need for need in requirements if not need.startswith("sparring["))
    return [re.fullmatch(r"([\w-]+)>=([\d.]+)(,<.*)?", need).expand(r"\1==\2") for need in others]


def run(*words, **options):
    subprocess.run(list(map(str, words)), check=True, **options)


def update_clone(clone):
    if not clone.exists():
        run("git", "init", "--quiet", clone)
        (clone.parent / "shared").symlink_to(ROOT.parent / "shared")
    run("git", "fetch", "--quiet", ROOT, "HEAD", cwd=clone)
    run("git", "checkout", "--quiet", "--force", "FETCH_HEAD", cwd=clone)


def install(which, clone, python):
    """Yield, whenever the environment is ready for some tests, pytest's options for those."""
    project = tomllib.loads((clone / "pyproject.toml").read_text())["project"]
    pins = (clone / "requirements" / "test.txt").read_text().splitlines()
    pinned = {pin.partition("==")[0]: pin for pin in pins}
    tools = [pinned[name] for name in TOOLS]
    run(python, "-m", "pip", "install", "--quiet", "uv")
    pip_install = (python, "-m", "uv", "pip", "install")
    run(*pip_install, "--no-deps", pinned[BARE_TOOL])
    if which == "newest":
        run(*pip_install, "--upgrade", *tools, "--editable", f"{clone}[all]")
        yield ()
        return
    extras = project["optional-dependencies"]
    exporting = at_bound(extras.pop("onnx"))
    bounds = at_bound(itertools.chain(project["dependencies"], *extras.values()))
    run(*pip_install, *(bound for bound in bounds if bound.startswith(DEMANDING)))
    others = (bound for bound in bounds if not bound.startswith(DEMANDING))
    for_export = (bound for bound in exporting if not bound.startswith("torch"))
    run(*pip_install, *tools, "--editable", clone, *others, *for_export)
    yield "-k", f"not ({EXPORTS})"
    run(*pip_install, *exporting)
    yield "-k", EXPORTS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("which", choices=("lowest", "newest"))
    parser.add_argument("folder", type=Path, help="A place outside the checkout.")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="For pytest.")
    given = parser.parse_args()
    folder = given.folder.absolute() / given.which
    clone, python = folder / "clone", folder / "venv" / "bin" / "python"
    update_clone(clone)
    if not python.exists():
        run(sys.executable, "-m", "venv", folder / "venv")
    settings = os.environ | {"CI": "1", "PYTHONDONTWRITEBYTECODE": ""}  # As in .ci/run.
    pytest, failed = [python, "-P", "-m", "pytest", "-q", *given.options], False
    for chosen in install(given.which, clone, python):
        failed |= subprocess.run([*pytest, *chosen], cwd=clone, env=settings).returncode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
