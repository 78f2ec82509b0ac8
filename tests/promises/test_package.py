"""What is installed. benchmarks/install.py goes on to install it and use it."""

import ast
import re
import sys
import tomllib
import zipfile
from importlib import metadata

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

from sparring.support.errors import install_hint

PACKAGE = ROOT / "src" / "sparring"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
# Imported by the package, and brought by one of its declared dependencies.
INDIRECT = {"llvmlite": "numba", "onnx_ir": "onnxscript", "s2clientprotocol": "pysc2-evolved"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    [path] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path_factory.mktemp("wheel")))
    with zipfile.ZipFile(path) as archive:
        yield archive


@pytest.fixture(scope="module")
def needs(wheel):
    [name] = (name for name in wheel.namelist() if name.endswith("/METADATA"))
    return list(map(Requirement, re.findall(r"Requires-Dist: (.*)", wheel.read(name).decode())))


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    files = (path for path in PACKAGE.rglob("*") if "__pycache__" not in path.parts)
    own = {path.relative_to(PACKAGE.parent).as_posix() for path in files if path.is_file()}
    packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == own
    assert "sparring/__init__.pyi" in packed  # The public names are read from it.
    assert {name.rpartition(".")[2] for name in packed} >= {"js", "java", "safetensors", "html"}
    assert "sparring/games/pokemon/showdown/js/package-lock.json" in packed


def test_the_zoo_is_under_10_mb():
    assert sum(path.stat().st_size for path in (PACKAGE / "zoo").iterdir()) < 10**7


def test_no_extra_asks_an_index_for_the_name_sparring(needs):
    assert "sparring" not in {need.name for need in needs}


def test_all_is_every_extra(needs):
    def of(extra):
        return {
            need.name for need in needs if need.marker and need.marker.evaluate({"extra": extra})
        }

    assert of("all") == set().union(*map(of, EXTRAS.keys() - {"all"}))


def test_the_tested_versions_are_among_those_declared(needs):
    text = "".join(path.read_text() for path in (ROOT / "requirements").glob("*.txt"))
    pins = {canonicalize_name(name): pin for name, pin in re.findall(r"(?m)^(\S+)==(\S+)", text)}
    assert [
        str(n) for n in needs if pins.get(canonicalize_name(n.name), "0") not in n.specifier
    ] == []


def test_whatever_is_imported_is_declared(needs):
    imported, extras = set(), set()
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text("utf-8")
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
        for module, extra in re.findall(r'require\("([\w.]+)", "(\w+)"\)', text):
            imported.add(module)
            extras.add(extra)
    tops = {name.partition(".")[0] for name in imported} - {"sparring", *sys.stdlib_module_names}
    owners, declared = metadata.packages_distributions(), {canonicalize_name(n.name) for n in needs}
    brought = {top: [INDIRECT.get(top, top), *owners.get(top, ())] for top in tops}
    assert [top for top in tops if not declared & set(map(canonicalize_name, brought[top]))] == []
    assert extras <= EXTRAS.keys()


def test_a_missing_extra_is_installed_from_where_sparring_came(tmp_path, monkeypatch):
    (info := tmp_path / "sparring-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: sparring\nVersion: 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert install_hint("video") == 'In a clone of sparring, run: pip install ".[video]"'
    origin = '{"url": "file:///src", "vcs_info": {"vcs": "git", "commit_id": "abc"}}'
    (info / "direct_url.json").write_text(origin)
    assert install_hint("video").endswith(
        'install "sparring[video] @ git+file://localhost/src@abc"'
    )
