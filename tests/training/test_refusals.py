"""A request works, or is refused by name and leaves nothing behind."""

import io
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import support

import sparring
from sparring.learners import LEARNERS
from sparring.storage import outputs
from sparring.support import compiled, files, trust
from sparring.training.actor import ActorSettings
from sparring.training.evaluator import EvaluationSettings
from sparring.training.loop import LoopSettings
from sparring.training.matchmaking import SelfPlaySettings
from sparring.workflows.rewards.search import search_rewards

pytestmark = pytest.mark.usefixtures("undrawn")

SMALL = {"steps": 16, "slots": 2, "rollout": 4, "evaluate_matches": 0, "final_matches": 1}
MODEL = "llm:none,url=http://127.0.0.1:9/v1"  # It is never asked.
EDGES = [
    (ActorSettings, {}),
    (LoopSettings, {}),
    (EvaluationSettings, {}),
    (SelfPlaySettings, {"against": "self"}),
    (LEARNERS["ppo"].Settings, {}),
    (LEARNERS["dqn"].Settings, {"algo": "dqn", "warm_up": 4, "minibatch": 4}),
]


@pytest.fixture(autouse=True)
def at_a_terminal(tmp_path, monkeypatch, offline_and_keyless):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\n" * 100))


@pytest.mark.parametrize(("kind", "options"), EDGES)
def test_each_edge_value_works_or_is_refused_by_name(kind, options):
    refused = set()
    for key in (column.name for column in fields(kind) if not isinstance(column.default, str)):
        for value in (-1, 0, 1):
            out, settings = Path(f"{key}{value}"), SMALL | options | {key: value}
            try:
                final = sparring.train("rps,rounds=2", out=out, **settings).evaluation
                assert final.measured if settings["final_matches"] else final is None
            except sparring.InputError as error:
                assert key in str(error) and not out.exists()
                refused.add((key, value))
    assert {key for key, value in refused if value == 1} <= {"buffer", "stop_at"}
    assert ("final_matches", 0) not in refused


def test_a_run_without_a_final_evaluation_plays_resumes_and_is_reported():
    arguments = ("--steps", 500, "--set", "final_matches=0", "--set", "evaluate_matches=0")
    assert support.cli_json("train", "rps", *arguments, "--out", "run")["evaluation"] is None
    assert sparring.resume("run", steps=1000).steps == sparring.load("run").step == 1000
    sparring.report("run", out="report.html")
    assert "stopped" in Path("report.html").read_text("utf-8")
    Path("study.toml").write_text('game = "rps"\n[settings]\nfinal_matches = 0\n')
    with pytest.raises(sparring.InputError, match="final_matches is 0"):
        sparring.study("study.toml")


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        (sparring.train, {"against": "human"}, "slots=1"),
        (sparring.train, {"against": "human,actions=0+1"}, "slots=1"),
        (sparring.train, {"algo": "clone", "teacher": "human"}, "slots=1"),
        (sparring.train, {"evaluate_against": "human", "workers": 2}, "terminal"),
        (sparring.league, {"bots": ["human"]}, "slots=1"),
        (sparring.train, {"wandb": "a/b/c"}, "TEAM/PROJECT"),
        (sparring.train, {"wandb": "team/"}, "TEAM/PROJECT"),
        (sparring.train, {"wandb": "x" * 129}, "128 characters"),
        (sparring.league, {"wandb": "why?"}, "TEAM/PROJECT"),
    ],
)
def test_a_run_is_refused_before_its_folder_is_made(command, options, message, monkeypatch):
    monkeypatch.delattr("sparring.storage.run.Run.beginning")
    with pytest.raises(sparring.InputError, match=message):
        command("rps", **SMALL, **options)
    assert not list(Path().iterdir())


def test_a_study_and_a_search_are_refused_before_their_folders_are_made():
    Path("s.toml").write_text('game = "rps"\nagainst = "human"\n[settings]\nslots = 1\n')
    with pytest.raises(sparring.InputError, match="terminal"):
        sparring.study("s.toml")
    with pytest.raises(sparring.InputError, match="TEAM/PROJECT"):
        sparring.study("s.toml", wandb="a:b")
    with pytest.raises(sparring.InputError, match="human"):
        search_rewards("rps", MODEL, against="human", settings={"slots": 1})
    with pytest.raises(sparring.InputError, match="Choose at most"):
        search_rewards("rps", MODEL, algo="dqn", settings={"buffer": 10**10})
    assert list(Path().iterdir()) == [Path("s.toml")]


def test_a_human_can_train_an_agent_in_one_slot():
    run = sparring.train("rps,rounds=2", against="human", **SMALL | {"slots": 1})
    assert run.steps == 16 and run.evaluation.players[1] == "human"


@pytest.mark.parametrize("out", ["new/run", "empty"])
def test_a_board_that_does_not_start_leaves_the_folder_as_it_was(out, monkeypatch):
    def refuse(**options):
        raise ConnectionError("No API key.")

    monkeypatch.setattr(pytest.importorskip("wandb"), "init", refuse)
    Path("empty").mkdir()
    with pytest.raises(sparring.Failure, match="wandb login"):
        sparring.train("rps", out=out, wandb="thesis", **SMALL)
    assert list(Path().rglob("*")) == [Path("empty")]
    assert sparring.train("rps", out=out, **SMALL).steps == 16


@pytest.fixture
def homeless(tmp_path, monkeypatch):
    """A home that is a file, as permissions do not stop root."""
    (tmp_path / "home").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("SPARRING_CACHE", "XDG_CACHE_HOME", "XDG_STATE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)


def test_an_engine_that_cannot_be_installed_names_the_variable(homeless, monkeypatch):
    with pytest.raises(sparring.Failure, match="Set SPARRING_CACHE"):
        files.build_once(files.cache_folder() / "engine", print)
    monkeypatch.setenv("SPARRING_CACHE", "cache")
    assert files.build_once(files.cache_folder() / "engine", print).is_dir()


def test_whatever_else_cannot_be_kept_names_its_variable(homeless, tmp_path, caplog):
    Path("__pycache__").touch()
    compiled._warn_of_no_cache.cache_clear()
    assert compiled._folder(tmp_path) is None
    outputs.note_written(Path("home"))
    with trust.storing():
        trust.require_host("first", None), trust.require_host("second", None)
    code, receipt, approvals = caplog.messages
    assert "Set SPARRING_CACHE" in code and "Set SPARRING_CACHE" in receipt
    assert "Set XDG_STATE_HOME" in approvals
