"""The cache of compiled code."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher

import sparring
from sparring.support import compiled
from sparring.support.fingerprint import fingerprint

CALLER = """
from sparring.support.compiled import jit
from elsewhere import called

@jit
def twice(x):
    return called.step(called.step(x))
"""
CALLED = "from sparring.support.compiled import jit\n\n@jit\ndef step(x):\n    return x + {}\n"
PROGRAM = """
import sys
from numba.core import event
from caller import twice
with event.install_recorder("numba:compile") as seen:
    print(twice(1), twice(0.5), bool(seen.buffer), "numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    source = tmp_path / "source"
    (source / "elsewhere").mkdir(parents=True)
    (source / "caller.py").write_text(CALLER)
    (source / "elsewhere" / "called.py").write_text(CALLED.format(1))
    usual = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}

    def run(cache=tmp_path / "cache"):
        environment = usual | {"SPARRING_CACHE": str(cache)}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=source, env=environment, text=True).strip()

    return run


def test_code_is_compiled_again_only_if_what_it_calls_changes_or_its_file_is_damaged(run, tmp_path):
    assert run() == "3 2.5 True True"
    assert run() == "3 2.5 False False"  # Nor is the compiler imported.
    for path in tmp_path.rglob("caller.twice-*"):
        path.write_bytes(path.read_bytes()[:100])
    assert run() == "3 2.5 True True"
    (tmp_path / "source" / "elsewhere" / "called.py").write_text(CALLED.format(2))
    assert run() == "5 4.5 True True"


def test_an_install_that_cannot_be_written_to_uses_the_users_cache_or_none(run, tmp_path):
    (blocked := tmp_path / "source" / "__pycache__").touch()  # Permissions do not stop root.
    assert run(cache=blocked) == "3 2.5 True True"
    run()
    assert run() == "3 2.5 False False"


KERNELS = """
import collections, enum
import numpy as np
from numba import types
from numba.extending import intrinsic, overload, register_jitable
from sparring.support.compiled import jit

SCALE, TABLE, UNUSED = 2, np.array([1, 2, 3]), 7
RECORD = np.dtype([("a", "i8"), ("b", "i8")])
Pair = collections.namedtuple("Pair", "left right")
Given = collections.namedtuple("Given", "first second")
Kind = enum.IntEnum("Kind", {"ONE": 1})

def constant(number):
    @intrinsic
    def give(typing):
        return types.int64(), lambda context, *_: context.get_constant(types.int64, number)
    return give

eleven = constant(11)

@register_jitable(fastmath=False)
def plain(x, offset=5):
    return x + offset

def stub(): ...

@overload(stub)
def _():
    return lambda: 13

@jit(signature="int64(int64)")
def fixed(x):
    return x

@jit(inline="always")
def inner(x):
    return sum([TABLE[i] * SCALE for i in range(x)])

@jit
def outer(given):
    records = np.zeros(1, RECORD)
    parts = inner(2) + plain(1) + eleven() + stub() + fixed(1) + Kind.ONE.value
    return parts + Pair(1, 2).left + given.first + records[0].a

@jit
def unrelated():
    return UNUSED

def adder(number):
    return jit(lambda x: x + number)
"""


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    """Return a function that runs source as the module `kernels`, with a cache of its own."""
    monkeypatch.setattr(compiled, "_folder", lambda package: tmp_path)

    def load(source=KERNELS):
        module = type(sys)("kernels")
        monkeypatch.setitem(sys.modules, "kernels", module)
        exec(compile(source, "kernels.py", "exec"), vars(module))
        return module

    return load


def key_of(module):
    return fingerprint((module.outer, module.outer.typeof_pyval(module.Given(1, 2))))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("UNUSED = 2,", "UNUSED = 3,"),
        ("UNUSED = 2,", "UNUSED = 2.0,"),
        ("[1, 2, 3]", "[1, 2, 4]"),
        ('("b", "i8")', '("b", "i4")'),
        ("left right", "right left"),
        ("first second", "second first"),
        ('"ONE": 1', '"ONE": 2'),
        ("constant(11)", "constant(12)"),
        ("int64, number)", "int64, -number)"),
        ("fastmath=False", "fastmath=True"),
        ("offset=5", "offset=6"),
        ("lambda: 13", "lambda: 14"),
        ("int64(int64)", "int8(int64)"),
        ('inline="always"', "fastmath=True"),
        ("] * SCALE", "] + SCALE"),
    ],
)
def test_a_change_to_anything_that_a_function_reaches_changes_its_key(kernels, old, new):
    before, after = key_of(kernels()), key_of(kernels(KERNELS.replace(old, new)))
    assert before and after and before != after


def test_an_edit_elsewhere_in_the_file_compiles_nothing_else(kernels):
    first = kernels()
    assert (first.outer(first.Given(1, 2)), first.unrelated()) == (40, 7)
    second = kernels("# A comment that moves every line.\n" + KERNELS.replace("), 7", "), 8"))
    assert (second.outer(second.Given(1, 2)), second.unrelated()) == (40, 8)
    assert second.outer.stats.cache_hits and not second.unrelated.stats.cache_hits


def test_a_global_counts_in_a_function_with_hundreds_of_names(kernels):
    names = [f"N{number}" for number in range(300)]
    source = f"{KERNELS}{' = '.join(names)} = 0\n@jit\ndef wide():\n    return {', '.join(names)}\n"
    assert fingerprint(kernels(source).wide) != fingerprint(kernels(f"{source}N299 = 1").wide)


def test_closures_are_cached_by_what_they_hold(kernels):
    assert [kernels().adder(number)(10) for number in (1, 2)] == [11, 12]
    again = kernels().adder(1)
    assert again(10) == 11 and again.stats.cache_hits


def test_code_compiled_after_a_global_has_changed_is_not_kept(kernels):
    first = kernels()
    fingerprint(first.unrelated)
    first.UNUSED = 8
    assert first.unrelated() == 8
    assert kernels().unrelated() == 7


def test_a_function_that_reaches_what_cannot_be_described_is_not_cached(kernels, tmp_path):
    source = KERNELS + "@jit\ndef apply(function):\n    return function()\n"
    module = kernels(source)
    assert module.apply(module.unrelated) == 7
    assert list(tmp_path.glob("*unrelated*")) and not list(tmp_path.glob("*apply*"))


def test_the_files_used_longest_ago_make_room(kernels, tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "MAX_FOLDER_BYTES", 2_500_000)
    for age, name in enumerate(("newer", "old", "oldest")):
        (tmp_path / name).write_bytes(bytes(1_000_000))
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    kernels()
    left = {path.name.partition("-")[0] for path in tmp_path.iterdir()}
    assert {"newer", "old", "kernels.fixed"} <= left and "oldest" not in left


def test_every_compiled_function_of_ours_can_be_cached():
    package, found = Path(sparring.__file__).parent, {}
    for path in package.rglob("*.py"):
        source = path.read_text()
        assert "@overload_" not in source, f"The fingerprint cannot follow the methods in {path}."
        if "@jit" in source:
            name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            found |= {f"{name}.{k}": v for k, v in vars(importlib.import_module(name)).items()}
    functions = {name: value for name, value in found.items() if isinstance(value, Dispatcher)}
    assert len(functions) > 20
    assert [name for name, function in functions.items() if not fingerprint(function)] == []
