"""The main commands as a user types them, on whatever system this is. None needs torch or an extra.

Paths are absolute, so on Windows they have a drive letter and backslashes.
"""

import contextlib
import json
import shutil
import subprocess
import threading
import time

import pytest
from support import ROOT, cli, cli_json, command
from systems.console import OWN_CONSOLE, press_ctrl_c

from sparring.storage.run import Run
from sparring.support.files import write_atomically

GAME = ("rps-w", "--seat", 1)
ENDLESS = ("--steps", "1e10", "--set", "checkpoint_every=1e12", "--set", "log_every=1000")
STUDY = """
game = ["rps-w", "evoman:2,start=random"]
steps = {steps}
[settings]
checkpoint_every = 1e12
log_every = 1000
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "Zoë's (new) work").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("two words") / "run"
    return out, cli_json("train", *GAME, "--workers", 2, "--steps", 100_000, "--out", out)


@contextlib.contextmanager
def interrupted(*arguments):
    """Yield a function that waits for a condition, presses Ctrl-C, and returns what was said."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*arguments), **pipes, **OWN_CONSOLE) as process:

        def once(condition):
            while not condition():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.1)
            press_ctrl_c(process)
            said = process.communicate(timeout=120)[1]
            assert process.returncode == 130 and "Traceback" not in said, said
            return said

        try:
            yield once
        finally:
            process.kill()


def test_workers_train(trained):
    assert trained[1]["evaluation"]["win_rate"] > 0.95


def test_workers_evaluate_as_one_process_does(trained):
    words = ("eval", "rps", "random", "random", "--matches", 300)
    alone, shared = (cli_json(*words, "--workers", count) for count in (1, 2))
    assert 0 < alone["wins"] == shared["wins"] < 300


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_saves_a_training_and_resume_goes_on(folder, workers):
    run = Run(folder / "run")
    with interrupted("train", *GAME, *ENDLESS, "--workers", workers, "--out", run.folder) as once:
        said = once(run.metrics)
    assert "Stopped and saved" in said and "died" not in said
    saved = max(run.agents())
    assert saved >= run.metrics()[-1]["step"]
    resumed = cli_json("resume", run.folder, "--steps", saved + 5000)
    assert resumed["steps"] >= saved + 5000 and saved in run.agents()


def test_ctrl_c_has_a_studys_workers_save_and_the_study_goes_on(folder):
    (file := folder / "study.toml").write_text(STUDY.format(steps="1e10"))
    words = ("study", file, "--out", folder / "study", "--workers", 2)

    def runs():
        return [Run(path) for path in folder.glob("study/runs/*/seed-0")]

    saved = {}
    for _ in range(2):

        def further():
            logged = {run.folder: rows[-1]["step"] for run in runs() if (rows := run.metrics())}
            return sum(step > saved.get(path, 0) for path, step in logged.items()) == 2

        with interrupted(*words) as once:
            assert "The same command goes on" in once(further)
        for run in runs():
            assert saved.get(run.folder, -1) in (-1, *run.agents())
            saved[run.folder] = run.state()[0]["position"]["step"]
            assert saved[run.folder] >= run.metrics()[-1]["step"]


def test_ctrl_c_ends_an_evaluation_whose_workers_are_busy(folder):
    (folder / "slow.py").write_text(
        "import pathlib, time\n"
        "def play(observation, legal):\n"
        "    pathlib.Path('playing').touch()\n"
        "    time.sleep(1000)\n"
    )
    with interrupted("eval", "rps", "py:slow.py:play,timeout=0", "--workers", 2) as once:
        once((folder / "playing").exists)


def test_a_study_and_a_league_are_reported(folder, trained):
    (file := folder / "study.toml").write_text(STUDY.format(steps=20_000))
    assert cli_json("study", file, "--out", folder / "study", "--workers", 2)["finished"] == 2
    league = folder / "league"
    sizes = ("--steps", 30_000, "--set", "table_players=4", "--set", "table_matches=20")
    cli("league", "rps", "--bot", "random", *sizes, "--workers", 2, "--out", league)
    assert cli_json("eval", "rps", f"mix:{league / 'nash.toml'}", "--matches", 20)["matches"] == 20
    cli("report", trained[0], folder / "study", league, "--out", page := folder / "report.html")
    text = page.read_text("utf-8")
    assert all(word in text for word in ("rps-w", "evoman:2", "league", "<img"))


def test_absolute_paths_in_names(folder, trained):
    run = shutil.copytree(trained[0], folder / "a,b")
    agent = Run(run).find_agent()
    (mix := folder / "mix.toml").write_text(f"[players]\n{json.dumps(str(run))} = 1")
    names = [run, f"{run},greedy=true", f"{run.as_posix()},at=best", agent, f"mix:{mix}"]
    for name in names:
        assert cli_json("eval", "rps-w", name, "--seat", 1, "--matches", 100)["win_rate"] > 0.9
    nim = f"py:{shutil.copy(ROOT / 'examples' / 'nim.py', folder)}:Nim"
    cli("train", nim, "--steps", 2000, "--out", folder / "first")
    against = ("--against", f"{folder / 'first'},greedy=true", "--from", folder / "first")
    cli("train", nim, *against, "--steps", 2000, "--workers", 2, "--out", folder / "second")
    assert cli_json("resume", folder / "second", "--steps", 20_000)["steps"] >= 20_000
    cli("tournament", nim, folder / "first", folder / "second", "--out", folder / "table")
    assert cli_json("eval", nim, f"mix:{folder / 'table' / 'nash.toml'}")["matches"]


def test_an_absent_path_is_called_one(folder):
    assert "no run folder" in cli("eval", "rps", folder / "absent", status=2).stderr


def test_a_file_that_is_being_read_can_be_replaced(folder):
    """Windows refuses that for as long as the reader, or a virus scanner, has it open."""
    write_atomically(path := folder / "run.json", "old")
    with path.open() as reader:
        threading.Timer(0.5, reader.close).start()
        write_atomically(path, "new")
    assert path.read_text() == "new"
