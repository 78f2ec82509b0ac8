"""Run folders survive kills, full disks and bad numbers, and resume exactly."""

import errno
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import cli, cli_json, command
from training import puzzles

import sparring
from sparring.storage.run import Run
from sparring.support import files

PUZZLE = f"py:{puzzles.__file__}:Puzzle"
QUICK = {"evaluate_matches": 4, "final_matches": 4}
RUNS = {
    "evoman": ("evoman:1+2,start=random", {"steps": 100_000}),
    "self-play": (
        "rps-w",
        {"against": "self", "steps": 150_000, "snapshot_every": 2, "snapshots": 3, "average": 0.8},
    ),
    "dqn": ("rps-w", {"algo": "dqn", "steps": 20_000, "buffer": 3000}),
    "vtrace": ("rps", {"algo": "vtrace", "steps": 100_000, "refresh": 3, "normalise": True}),
    "lstm": ("rps", {"network": "lstm", "steps": 6000, "slots": 32, "rollout": 7, "magnet": 1}),
    "alphazero": (
        "connect-four",
        {"algo": "alphazero", "steps": 6000, "slots": 32, "buffer": 2500, "hidden": 32},
    ),
    "clone": ("rps", {"algo": "clone", "teacher": "random,actions=0+1", "steps": 60_000}),
}


def last_agent(folder):
    return Run(folder).find_agent().read_bytes()


def history(folder):
    timings = ("seconds", "steps_per_second", "players")
    return [{k: v for k, v in row.items() if k not in timings} for row in Run(folder).metrics()]


class Crash(BaseException):
    pass


def crash_at(share):
    def on_progress(row, done):
        if done > share:
            raise Crash

    return on_progress


@pytest.mark.parametrize("name", RUNS)
def test_a_broken_run_ends_as_an_unbroken_one(name, tmp_path):
    game, settings = RUNS[name]
    sparring.train(game, out=tmp_path / "whole", **settings, **QUICK)
    with pytest.raises(Crash):
        sparring.train(game, out=tmp_path / "broken", on_progress=crash_at(0), **settings, **QUICK)
    for share in (0.35, 0.75):
        with pytest.raises(Crash):
            sparring.resume(tmp_path / "broken", on_progress=crash_at(share))
    assert sparring.resume(tmp_path / "broken").steps == settings["steps"]
    assert last_agent(tmp_path / "broken") == last_agent(tmp_path / "whole")
    assert history(tmp_path / "broken") == history(tmp_path / "whole")


def test_a_full_disk_at_any_write_loses_no_checkpoint(tmp_path, monkeypatch):
    settings = {"seat": 1, "steps": 20_000, "evaluate_every": 8000, **QUICK}
    sync, calls, failing = os.fsync, [0], [0]

    def fsync(descriptor):
        calls[0] += 1
        if calls[0] == failing[0]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    sparring.train("rps-w", out=tmp_path / "whole", **settings)
    whole = {path.name: path.read_bytes() for path in (tmp_path / "whole" / "agents").iterdir()}
    assert calls[0] > 12
    for failing[0] in range(2, calls[0] + 1):
        calls[0], folder = 0, tmp_path / str(failing[0])
        with pytest.raises(sparring.Failure, match="No space left"):
            sparring.train("rps-w", out=folder, **settings)
        assert not list(folder.rglob(f"*{files.PARTIAL}"))
        sparring.resume(folder)
        assert {path.name: path.read_bytes() for path in (folder / "agents").iterdir()} == whole
        assert history(folder) == history(tmp_path / "whole")


def wait_for_agents(process, folder, count):
    while len(Run(folder).agents()) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def test_kills_in_mid_save_and_ctrl_c_lose_nothing(tmp_path):
    # With a checkpoint after every small batch, most of the time goes into saving.
    settings = {"checkpoint_every": 128, "slots": 16, "rollout": 8, **QUICK}
    sparring.train("rps-w", seat=1, steps=60_000, out=tmp_path / "whole", **settings)
    folder = tmp_path / "broken"
    sets = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    arguments = ("train", "rps-w", "--seat", 1, "--steps", 60_000, "--out", folder, *sets)
    for number in (signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True) as process:
            wait_for_agents(process, folder, len(Run(folder).agents()) + 5)
            with pytest.raises(sparring.InputError, match="in use"):
                sparring.resume(folder)
            process.send_signal(number)
            message = process.stderr.read()
        if number != signal.SIGKILL:
            assert process.returncode == 130
            assert f"saved at step {sparring.load(folder).step:,}" in message
        arguments = ("resume", folder)
    assert cli_json("resume", folder)["steps"] == 60_000
    assert last_agent(folder) == last_agent(tmp_path / "whole")


def test_ctrl_c_during_a_save_keeps_the_agent_of_the_step_that_it_names(tmp_path, monkeypatch):
    save, signals = Run.save_state, [signal.SIGINT]

    def interrupted(*arguments):
        if signals:
            signal.raise_signal(signals.pop())
        save(*arguments)

    monkeypatch.setattr(Run, "save_state", interrupted)
    settings = {"checkpoint_every": 128, "slots": 16, "rollout": 8, **QUICK}
    with pytest.raises(KeyboardInterrupt) as stop:
        sparring.train("rps-w", seat=1, steps=60_000, out=tmp_path, **settings)
    assert f"saved at step {sparring.load(tmp_path).step:,}." in str(stop.value)


def test_resume_takes_a_new_total_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text("1,0\n0,1\n")
    run = sparring.train("matrix:table.csv", steps=10_000)
    assert Path(run).parent == Path("runs")
    assert sparring.resume(run).evaluation == run.evaluation
    monkeypatch.chdir("runs")
    assert sparring.resume(Path(run).name, steps=25_000).steps == 25_000
    with pytest.raises(sparring.InputError, match="To add 5,000, give 30000"):
        sparring.resume(Path(run).name, steps=5000)


def test_a_run_keeps_its_metrics_and_its_best_agent(tmp_path):
    result = cli_json("train", "rps-w", "--seat", 1, "--steps", "2e5", "--out", tmp_path)
    run = Run(tmp_path)
    evaluations = run.metrics("evaluation")
    assert set(result) == {"run", "steps", "seconds", "evaluation"}
    assert [row["step"] for row in evaluations] == list(run.agents())
    assert len({row["seed"] for row in evaluations}) == len(evaluations) == 10
    best = max(evaluations, key=lambda row: (row["win_rate"], row["mean_return"]))
    assert sparring.load(f"{tmp_path},at=best").step == best["step"]
    assert {"entropy", "value_loss", "win_rate", "steps_per_second"} < set(run.metrics("train")[0])


def test_nothing_is_overwritten(tmp_path):
    sparring.train("rps", steps=1000, out=tmp_path / "run")
    before = last_agent(tmp_path / "run")
    assert "sparring resume" in cli("train", "rps", "--out", tmp_path / "run", status=2).stderr
    with pytest.raises(sparring.InputError, match="not an empty folder"):
        sparring.train("rps", steps=1000, out=tmp_path)
    assert last_agent(tmp_path / "run") == before


@pytest.mark.parametrize("length", [1, 100])
def test_a_nan_reward_stops_the_run_and_spares_its_agents(length, tmp_path):
    poison, folder = tmp_path / "poison", tmp_path / "run"
    game = f"{PUZZLE},length={length},poison={poison}"
    sparring.train(game, steps=3000, out=folder)
    before = {path: path.read_bytes() for path in folder.rglob("*.safetensors")}
    poison.touch()
    with pytest.raises(sparring.Failure, match="NaN"):
        sparring.resume(folder, steps=6000)
    assert {path: path.read_bytes() for path in folder.rglob("*.safetensors")} == before
    poison.unlink()
    assert sparring.resume(folder).steps == 6000


@pytest.mark.parametrize("network", ["mlp", "lstm"])
def test_a_nan_loss_is_never_saved(network, tmp_path):
    with pytest.raises(sparring.Failure, match="loss became NaN"):
        sparring.train("rps", network=network, learning_rate=1e30, steps=50_000, out=tmp_path)
    assert not Run(tmp_path).agents()


def test_an_illegal_action_stops_training_unless_it_is_put_up_with(tmp_path):
    class Clumsy(sparring.RowPlayer):
        def choose(self, turn, row):
            return 7 if turn.uniform()[row] < 0.001 else 0

    with pytest.raises(sparring.Failure, match=r"seed \d+\) failed: .*illegal action 7"):
        sparring.train("rps", against=Clumsy(), steps=9000, out=tmp_path / "a")
    run = sparring.train("rps", against=Clumsy(), steps=9000, max_errors=99, out=tmp_path / "b")
    assert 0 < sum(row["errors"] for row in Run(run).metrics("train")) < 30
    with pytest.raises(sparring.InputError, match="Python object"):
        sparring.resume(run, steps=10_000)


@pytest.mark.parametrize(
    ("game", "arguments", "message"),
    [
        ("evomen:2", {}, "Did you mean evoman"),
        ("rps,round=3", {}, "Did you mean rounds"),
        ("rps", {"algo": "pp0"}, "Did you mean ppo"),
        ("rps", {"learnig_rate": 1}, "Did you mean learning_rate"),
        ("rps", {"clip": "wide"}, "clip is 'wide'"),
        ("rps", {"discount": 2}, "from 0 to 1"),
        ("rps", {"epochs": 1.5}, "whole number"),
        ("rps", {"learning_rate": float("nan")}, "finite"),
        ("rps", {"hidden": "64,0"}, "hidden is 0"),
        ("rps", {"network": "conv"}, "channels, height, width"),
        ("rps", {"steps": 0}, "steps is 0"),
        ("rps", {"minutes": -1}, "above 0"),
        ("rps", {"seat": 2}, "no seat 2"),
        ("rps", {"seed": -1}, "seed is -1"),
        ("rps", {"device": "abacus"}, "Cannot use the device"),
        ("rps", {"against": "nobody"}, "Unknown player"),
        ("rps", {"against": "self", "seat": 0}, "both seats"),
        ("rps", {"live_share": 0.5}, "against self"),
        ("rps", {"algo": "clone"}, "needs a teacher"),
        ("rps", {"teacher": "random"}, "takes no teacher"),
        ("rps", {"algo": "vtrace", "teacher": "random"}, "Clone it first"),
        ("rps", {"start_from": "random"}, "no weights"),
        ("rps", {"algo": "dqn", "network": "lstm"}, "cannot train"),
        ("rps", {"algo": "dqn", "buffer": 10**10}, "Choose at most"),
        ("rps", {"actions": "9"}, "no action 9"),
        ("rps", {"slots": 60_000, "rollout": 10**6, "steps": 10**12}, "Lower slots"),
        ("rps", {"evaluate_against": "nobody"}, "Unknown player"),
        ("evoman:2", {"against": "random"}, "one seat"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(game, arguments, message, tmp_path):
    with pytest.raises(sparring.InputError, match=message):
        sparring.train(game, out=tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


def test_any_torch_device_learns(tmp_path):
    # Only the name "cpu" takes the compiled path.
    run = sparring.train("rps-w", seat=1, steps=60_000, device="cpu:0", out=tmp_path)
    assert run.evaluation.win_rate >= 0.99


def test_a_damaged_run_is_named_as_such(tmp_path):
    sparring.train("rps", steps=1000, out=tmp_path)
    run = Run(tmp_path)
    plan = run.config_path.read_text()
    run.config_path.write_text(json.dumps(json.loads(plan) | {"format": 99}))
    with pytest.raises(sparring.InputError, match="later sparring"):
        sparring.resume(tmp_path)
    run.config_path.write_bytes(b"\xef\xbb\xbf" + plan.replace("\n", "\r\n").encode())
    assert sparring.resume(tmp_path).steps == 1000
    run.state_path.write_bytes(run.state_path.read_bytes()[:-9])
    with pytest.raises(sparring.InputError, match="cut short"):
        sparring.resume(tmp_path)
    assert np.isfinite(sparring.load(tmp_path).probabilities(np.zeros(6))).all()
