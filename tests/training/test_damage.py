"""Run folders that were cut, damaged, or saved again by git or an editor."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from llm_servers import Scripted
from support import ROOT, cli
from training.test_runs import Crash, crash_at, history

import sparring
from sparring.storage.run import Run
from sparring.workflows.rewards.search import resume_search

RELEASED = ROOT / "tests" / "promises" / "format-1"
SMALL = {"steps": 256, "slots": 4, "rollout": 8, "evaluate_matches": 2, "final_matches": 3}
SMALL |= {"evaluate_every": 64, "keep_matches": True}
RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "compact": lambda text: text.replace('": ', '":').encode(),
    "torn row": lambda text: text.encode() + b'{"kind": "tra',
    "zeros": lambda text: text.encode() + bytes(50),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A finished run, and its twin that crashed with rows logged since its checkpoint."""
    folder = tmp_path_factory.mktemp("made")
    sparring.train("rps,rounds=2", out=folder / "whole", **SMALL)
    with pytest.raises(Crash):
        sparring.train("rps,rounds=2", out=folder / "broken", on_progress=crash_at(0.7), **SMALL)
    return folder


@pytest.fixture(autouse=True)
def copies(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "copies"))


def logs(folder):
    return Run(folder).metrics_path, Run(folder).matches_path


def through_autocrlf(folder):
    for path in Path(folder).rglob("*"):
        if path.is_file() and b"\0" not in (data := path.read_bytes())[:8000]:
            path.write_bytes(data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("form", RESAVED)
def test_logs_that_were_saved_again_resume_as_clean_ones(form, caplog):
    clean = [path.read_bytes() for path in logs("whole")]
    for path in (*logs("whole"), *logs("broken")):
        path.write_bytes(RESAVED[form](path.read_text()))
    assert len(Run("whole").metrics()) == clean[0].count(b"\n")
    sparring.resume("whole"), sparring.resume("broken")
    assert [path.read_bytes() for path in logs("whole")] == clean
    assert history("broken") == history("whole")
    assert Run("broken").matches() == Run("whole").matches()
    assert not caplog.text


@pytest.mark.parametrize("share", [None, 0, 0.3])
def test_a_cut_log_keeps_its_whole_rows_and_gets_none_twice(share, caplog):
    run, whole = Run("broken"), history("whole")
    saved = run.state()[0]
    after = whole[run.metrics_path.read_bytes()[: saved["metrics_bytes"]].count(b"\n") :]
    left = run.metrics_path.read_bytes()[: int(saved["metrics_bytes"] * (share or 0))]
    run.metrics_path.unlink() if share is None else run.metrics_path.write_bytes(left)
    with pytest.raises(Crash):
        sparring.resume("broken", on_progress=crash_at(0.7))
    sparring.resume("broken")
    assert history("broken") == whole[: left.count(b"\n")] + after
    assert "metrics.jsonl has lost" in caplog.text


@pytest.mark.parametrize("which", [0, 1])
def test_a_last_evaluation_that_was_cut_off_is_made_again(which):
    before, path = (history("whole"), Run("whole").matches()), logs("whole")[which]
    path.write_bytes(path.read_bytes()[:-9])
    sparring.resume("whole")
    assert (history("whole"), Run("whole").matches()) == before


@pytest.mark.parametrize("last", [False, True])
def test_a_log_with_a_line_that_is_no_row_is_kept_aside(last):
    before, path = history("whole"), Run("whole").metrics_path
    lines = path.read_text().splitlines(keepends=True)
    lines.insert(place := len(lines) if last else 1, "my remark\n")
    path.write_text(text := "".join(lines))
    with pytest.raises(sparring.InputError, match=f"line {place + 1} "):
        Run("whole").metrics()
    sparring.resume("whole")
    assert history("whole") == before and Path("whole/metrics.1.jsonl").read_text() == text


def test_a_refused_resume_changes_nothing():
    before = {path: path.read_bytes() for path in Path("broken").glob("*.*")}
    with pytest.raises(sparring.InputError, match="already"):
        sparring.resume("broken", steps=1)
    assert {path: path.read_bytes() for path in before} == before


def test_a_project_goes_on_after_git_has_changed_its_line_ends():
    Path("table.csv").write_text("1,0\n0,1\n")
    Path("bot.py").write_text("def play(observation):\n    return 0\n")
    sparring.train("matrix:table.csv", against="py:bot.py:play", out="run", **SMALL)
    shutil.copytree(RELEASED / "league", "league")
    sparring.resume("league")
    rows, files = Run("league").metrics(), set(Path().rglob("*.*"))
    through_autocrlf(".")
    assert sparring.resume("run", steps=288).steps == 288
    assert sparring.resume("league").table.played == 0
    assert Run("league").metrics() == rows
    assert not [path for path in set(Path().rglob("*.*")) - files if ".1." in path.name]


@pytest.mark.parametrize("key", ["game", "settings", "steps", "seats", "seed", "working_folder"])
def test_a_plan_with_a_value_of_the_wrong_type_is_named(key):
    path = Run("whole").config_path
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: 0.5}))
    with pytest.raises(sparring.InputError, match=rf"run\.json is damaged \(its {key}"):
        sparring.resume("whole")


@pytest.mark.parametrize("content", [None, b"", b"not a state", "cut"])
def test_the_advice_on_a_damaged_state_names_an_agent_that_opens(content):
    run = Run("whole")
    *_, whole, last = run.agents().values()
    last.write_bytes(b"")
    data = run.state_path.read_bytes()[:-9] if content == "cut" else content
    run.state_path.unlink() if data is None else run.state_path.write_bytes(data)
    with pytest.raises(sparring.InputError, match=r"state\.safetensors is") as refusal:
        sparring.resume("whole")
    words = shlex.split(str(refusal.value).partition("with: sparring ")[2])
    assert words[-2:] == ["--from", str(whole.absolute())]
    if content == "cut":
        cli(*words, "--steps", 8, "--set", "final_matches=1")


def test_a_run_without_agents_starts_again_once_its_damaged_state_is_removed():
    shutil.rmtree("broken/agents")
    Run("broken").state_path.write_bytes(b"")
    with pytest.raises(sparring.InputError, match="remove it to have the run start again"):
        sparring.resume("broken")
    Run("broken").state_path.unlink()
    sparring.resume("broken")
    assert history("broken") == history("whole")


def test_another_agent_is_advised_only_where_there_is_one():
    Run("whole").best_path.write_bytes(b"")
    with pytest.raises(sparring.InputError, match="another of the agents"):
        sparring.load("whole,at=best")
    with pytest.raises(sparring.InputError, match=r"from a copy\.$"):
        sparring.load(shutil.copy(Run("whole").best_path, "lone.safetensors"))


def test_a_searchs_score_that_is_removed_as_advised_is_made_again(monkeypatch):
    shutil.copytree(RELEASED / "search", "search")
    score = Path("search/baseline/score.json")
    before = json.loads(score.read_text())
    score.unlink()
    with Scripted("Nothing is to be asked.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert resume_search("search")["baseline"]["win_rate"] == before["win_rate"]
