"""A study does only what is missing, survives failures and Ctrl-C, and never mixes settings."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from study import studies
from study.studies import content, small, stamps, write
from support import cli, command

import sparring
from sparring.storage.run import Run
from sparring.storage.study import StudyFolder

FRAGILE = f"""
game = "py:{studies.__file__}:fragile"
steps = 500
{{seeds}}
[options]
fault = {{faults}}
[settings]
evaluate_matches = 0
final_matches = 2
"""


def test_a_study_is_its_runs_and_does_each_only_once(tmp_path, caplog):
    out = tmp_path / "out"
    first = sparring.study(small(tmp_path, "seeds = 2\nfirst_seed = 3"), out=out, workers=2)
    assert [(run.seed, run.status) for run in first.runs] == [(3, "finished"), (4, "finished")]
    settings = {"slots": 16, "evaluate_every": 1000, "evaluate_matches": 5, "final_matches": 10}
    alone = sparring.train(
        "rps-w", seat=1, steps=4000, seed=4, keep_matches=True, out=tmp_path / "alone", **settings
    )
    assert content(first.runs[1]) == content(alone) != content(first.runs[0])
    assert first.runs[1].evaluation["win_rate"] == alone.evaluation.win_rate

    before = stamps(out / "runs")
    assert sparring.study(tmp_path / "study.toml", out=out).trained == 0
    grown = small(tmp_path, "seeds = 3\nfirst_seed = 3", "max_gradient = [0.5, 1]")
    second = sparring.study(grown, out=out, workers=1)
    assert (second.trained, second.finished) == (4, 6)
    assert [run.run for run in second.runs[0:4:2]] == [run.run for run in first.runs]
    assert "no longer" not in caplog.text

    third = sparring.study(small(tmp_path, "first_seed = 3", "clip = 0.31"), out=out)
    assert "6 runs of settings or seeds that the file no longer has" in caplog.text
    assert [run.folder for run in StudyFolder(out).runs()] == [Path(third.runs[0])]
    assert Run(third.runs[0]).config()["settings"]["clip"] == 0.31
    assert before.items() <= stamps(out / "runs").items()

    sparring.resume(third.runs[0], steps=5000)
    with pytest.raises(sparring.InputError, match="steps = 5000, but the study asks for 4000"):
        sparring.study(tmp_path / "study.toml", out=out)


def test_a_failed_run_is_reported_and_the_others_go_on(tmp_path, monkeypatch):
    file = write(tmp_path, FRAGILE.format(seeds="", faults=["error", "crash", "none"]))
    monkeypatch.setenv("BROKEN", "1")
    done = cli("study", file, "--out", tmp_path / "out", "--workers", 1, "--json", status=1)
    error, crash, sound = json.loads(done.stdout)["runs"]
    assert [run["status"] for run in (error, crash, sound)] == ["failed", "failed", "finished"]
    assert "the engine is away" in error["error"]
    assert "status 3" in crash["error"]
    assert "fault=crash, seed 0: FAILED" in done.stderr
    monkeypatch.delenv("BROKEN")
    again = sparring.study(file, out=tmp_path / "out", workers=1)
    assert (again.trained, again.finished, again.failed) == (2, 3, 0)


def test_an_endless_study_whose_runs_all_fail_comes_to_an_end(tmp_path, monkeypatch):
    file = write(tmp_path, FRAGILE.format(seeds='seeds = "until stopped"', faults=["error"]))
    monkeypatch.setenv("BROKEN", "1")
    result = sparring.study(file, out=tmp_path / "out", workers=1)
    assert [run.status for run in result.runs] == ["failed"] * 3


def test_an_endless_study_loses_nothing_when_it_is_stopped(tmp_path):
    # No checkpoint is scheduled, so all that is saved is owed to the signal.
    text = studies.SMALL.replace("4000", "200_000").replace("1000", "50_000").replace("16", "64")
    settings = "checkpoint_every = 1e9"
    file = write(tmp_path, text.format(top='seeds = "until stopped"', settings=settings))
    out = tmp_path / "out"
    [cell] = {Path(run).parent for run in sparring.study(file, out=out, dry_run=True).runs}
    for seed, number in enumerate((signal.SIGINT, signal.SIGTERM)):
        arguments, run = ("study", file, "--out", out, "--workers", 1), Run(cell / f"seed-{seed}")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command(*arguments), **pipes) as process:
            while not run.metrics():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.002)
            reached = run.metrics()[-1]["step"]
            process.send_signal(number)
            printed, said = process.communicate()
        assert process.returncode == 130
        assert "The same command goes on" in said
        assert "Traceback" not in said
        assert f"{seed} of {seed + 1} runs are finished" in printed
        assert reached <= sparring.load(run.folder).step < 200_000
    plan = Run(cell / "seed-0").config()
    whole = sparring.train(
        "rps-w", seat=1, steps=200_000, out=tmp_path / "whole", **plan["settings"]
    )
    assert content(cell / "seed-0") == content(whole)
