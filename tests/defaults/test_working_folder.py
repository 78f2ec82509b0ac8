"""Stored work goes on from any folder, and the library never moves its caller's process."""

import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from defaults.common import SETTINGS, TINY, load, write
from support import ROOT, cli_json, run

import sparring
from sparring.parallel.job import Job
from sparring.parallel.pool import run_jobs
from sparring.storage.inputs import module_of
from sparring.support.mirror import locate, working_folder, working_in
from sparring.support.names import parse

TABLE = ",a,b\na,{0},{0}\nb,{0},{0}\n"  # Seat 0 earns this, whatever anybody plays.
GAME = """
import os, pathlib
import gymnasium, numpy as np

class Paid(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def __init__(self, file=None):
        self.pay = float({reading})

    def reset(self, seed=None, options=None):
        return 0, {{}}

    def step(self, action):
        return 0, self.pay, True, False, {{}}
"""


@pytest.fixture(autouse=True)
def own_modules():
    yield
    sys.modules.pop("paid", None)


def trained(folder, game, files, **options):
    """Train a little in `folder`, and come back."""
    write({f"{folder}/{name}": text for name, text in files.items()})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        sparring.train(game, steps=64, out="run", **TINY, **options)
    return f"{folder}/run"


def forbid_chdir(monkeypatch):
    monkeypatch.setattr(os, "chdir", lambda path: pytest.fail(f"The process entered {path}."))


def test_two_threads_resume_runs_from_different_folders_at_once():
    runs = [
        trained(f"f{pay}", "matrix:t.csv,rounds=1", {"t.csv": TABLE.format(pay)}, seat=0)
        for pay in (1, 2)
    ]
    write({"t.csv": TABLE.format(9)})
    both, here = threading.Barrier(2, timeout=120), Path.cwd()

    def resume(folder):
        seen = []

        def meet(*_):
            if not seen:
                both.wait()
            seen.append(Path.cwd())

        result = sparring.resume(folder, steps=256, on_progress=meet)
        return result.evaluation.mean_return, set(seen)

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(resume, runs)) == [(1, {here}), (2, {here})]


def test_threads_each_get_their_own_folders_module_of_one_name():
    runs = [trained(f"f{n}", "py:paid:Paid", {"paid.py": GAME.format(reading=n)}) for n in (1, 2)]
    with ThreadPoolExecutor(2) as threads:
        results = threads.map(lambda folder: sparring.resume(folder, steps=256), runs)
        assert [result.evaluation.mean_return for result in results] == [1, 2]


def test_an_audit_and_a_study_find_their_files_without_entering_the_folder():
    folder = trained("there", "matrix:t.csv,rounds=1", {"t.csv": TABLE.format(3)}, seat=0)
    grid = f'game = "matrix:t.csv,rounds=1"\nseat = 0\nseeds = 1\nsteps = 64\n{SETTINGS}'
    write({"t.csv": TABLE.format(9), "there/grid.toml": grid})
    with pytest.MonkeyPatch.context() as patch:
        forbid_chdir(patch)
        assert sparring.audit(folder, matches=4).passed
        [done] = sparring.study("there/grid.toml", out="study", workers=1).runs
    assert done.evaluation["mean_return"] == 3


@pytest.mark.parametrize("file", ["pay.txt", "data/pay", "pay"])
def test_a_path_among_a_factorys_options_leads_where_it_did(file):
    files = {"paid.py": GAME.format(reading="open(file).read()"), file: "3"}
    folder = trained("there", f"py:paid.py:Paid,file={file}", files)
    write({file: "9"})
    assert sparring.resume(folder, steps=128).evaluation.mean_return == 3
    assert load(f"{folder}/run.json")["game"] == f"py:paid.py:Paid,file={file}"


def test_an_option_that_only_looks_like_a_path_keeps_its_meaning():
    write({"there/easy/map.txt": "", "there/a.txt": ""})
    with working_in(Path("there")):
        given = parse("py:m:f,level=easy,other=hard,size=3,maps=['a.txt','b.txt']").keywords()
    level = pickle.loads(pickle.dumps(given["level"]))
    assert level == "easy" and {"easy": 1}[level] and Path(level, "map.txt").exists()
    assert (given["other"], given["size"]) == ("hard", 3)
    assert given["maps"] == [str(Path("there/a.txt").resolve()), "b.txt"]


@pytest.mark.parametrize(
    ("reading", "decoy"),
    [
        ("open('data/pay').read()", True),
        ("open('data/pay').read()", False),
        ("pathlib.Path('data/pay').resolve().read_text()", False),
        ("pathlib.Path('data/pay').resolve().read_text()", True),
        ("3 * len(os.listdir('data'))", True),
    ],
)
def test_code_that_opens_a_relative_path_itself_is_told_where_to_run(reading, decoy):
    files = {"paid.py": GAME.format(reading=reading), "data/pay": "3"}
    folder = trained("there", "py:paid.py:Paid", files)
    write({"data/pay": "9"} if decoy else {})
    with pytest.raises(sparring.InputError, match=f"Python ran in {Path('there').resolve()}"):
        sparring.resume(folder, steps=128)


def test_another_file_that_is_read_by_its_absolute_path_is_a_change_to_a_new_process():
    reading = "pathlib.Path('pay').resolve().read_text()"
    files = {"paid.py": GAME.format(reading=reading), "pay": "3"}
    folder = trained("there", "py:paid.py:Paid", files)
    write({"pay": "9"})
    script = f"import sparring\ntry: sparring.resume({folder!r})\nexcept ValueError as e: print(e)"
    assert "the file pay, which paid.py reads" in run([sys.executable, "-c", script]).stdout


def test_the_command_enters_the_folder_for_such_code():
    files = {"paid.py": GAME.format(reading="open('pay').read()"), "pay": "3"}
    folder = trained("there", "py:paid.py:Paid", files)
    grid = f'game = "py:paid.py:Paid"\nseeds = 1\nsteps = 64\n{SETTINGS}'
    write({"pay": "9", "there/grid.toml": grid})
    assert cli_json("resume", folder, "--steps", 128)["evaluation"]["mean_return"] == 3
    [done] = cli_json("study", "there/grid.toml", "--workers", 1)["runs"]
    assert done["evaluation"]["mean_return"] == 3


def test_a_worker_starts_in_the_working_folder_and_imports_nothing_from_it(monkeypatch):
    write({"there/cloudpickle.py": "raise SystemExit(7)"})
    monkeypatch.syspath_prepend("")
    with working_in(Path("there")):
        assert locate("a") == working_folder() / "a" == Path("there/a").resolve()
        assert list(run_jobs([Job("os:getcwd")], 1)) == [(0, str(working_folder()))]
    assert (locate("a"), working_folder()) == (Path("a"), Path.cwd())


def test_a_process_of_our_own_imports_nothing_from_a_folder_that_it_enters():
    write({"there/theirs.py": ""})
    script = """
import importlib.util, os
from sparring.support import mirror
mirror.own_process()
with mirror.working_in("there"):
    print(os.path.basename(os.getcwd()), importlib.util.find_spec("theirs"))
"""
    assert run([sys.executable, "-c", script]).stdout == "there None\n"


def test_only_one_module_moves_the_process():
    sources = (ROOT / "src").rglob("*.py")
    assert [path.name for path in sources if "chdir" in path.read_text()] == ["mirror.py"]


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("py:a/b.py:Game", "a/b.py"),
        ("poke-env:bots:Mine", "bots"),
        ("showdown:bots:Mine", "bots"),
        ("gym:my.envs:mine/Maze-v0", "my.envs"),
        ("gym:CartPole-v1", ""),
        ("llm:qwen:7b", ""),
        ("matrix:a:b.csv", ""),
    ],
)
def test_the_module_that_a_name_imports(name, module):
    write({"a:b.csv": ""})
    assert module_of(parse(name)) == module
