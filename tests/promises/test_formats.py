"""Files of every format that was ever released open whole and act as they did."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import support
from llm_servers import Scripted
from promises.make_fixtures import PLAYED, RUNS, STEPS, answers, returns

import sparring
from sparring.games.matrix.game import MatrixGame
from sparring.games.microrts.replays import read_replays
from sparring.games.starcraft.strategies import winners
from sparring.registry import make_game
from sparring.storage.run import Run
from sparring.storage.tensors import FORMAT
from sparring.workflows.rewards.search import resume_search
from sparring.workflows.watch import watch_replay

HERE = Path(__file__).parent
PROGRAMS = {"scorer": "node", "rts": "javac", "microrts": "javac", "orders": "javac"}


@pytest.fixture(params=range(1, FORMAT + 1))
def expected(request, tmp_path, monkeypatch):
    """Work in a copy of one format's files, and return what they did when they were made."""
    monkeypatch.chdir(shutil.copytree(HERE / f"format-{request.param}", tmp_path / "files"))
    return load("expected.json")


def load(path):
    return json.loads(Path(path).read_text("utf-8"))


def need(name):
    if name in PROGRAMS:
        support.need_program(PROGRAMS[name])


def test_every_agent_gives_its_probabilities(expected):
    assert {sparring.load(path).info["algo"] for path in expected["agents"]} >= {"ppo", "dqn"}
    for path, probabilities in expected["agents"].items():
        np.testing.assert_allclose(answers(path), probabilities, atol=1e-5, err_msg=path)


@pytest.mark.parametrize("name", ["restricted", "lstm", "conv", "scorer", "rts"])
def test_an_agent_of_each_network_still_fits_its_game(name, expected):
    need(name)
    agent = sparring.load(f"agents/{name}.safetensors")
    assert make_game(agent.info["game"]).space(0) in agent.networks


@pytest.mark.parametrize("player", PLAYED)
def test_runs_and_mixes_play_the_same_matches(player, expected):
    np.testing.assert_allclose(returns(player), expected["returns"][player], atol=1e-5)


@pytest.mark.parametrize("name", [*RUNS, "league"])
def test_a_run_goes_on_from_where_it_was(name, expected):
    before, logged = sparring.load(name), Run(name).metrics()

    # With nothing left to do, it measures the weights in its state on the same matches again.
    again, last = sparring.resume(name).evaluation, Run(name).metrics("evaluation")[-1]
    assert (again.wins, again.mean_return) == (last["wins"], pytest.approx(last["mean_return"]))
    np.testing.assert_equal(sparring.load(name).tensors(), before.tensors())

    assert sparring.resume(name, steps=before.step + STEPS).steps == before.step + STEPS
    assert Run(name).metrics()[: len(logged)] == logged
    old, new = (agent.tensors()[0] for agent in (before, sparring.load(name)))
    assert 0 < max(np.abs(new[key] - old[key]).max() for key in old if "weights" in key) < 0.1


def test_a_finished_study_has_nothing_left_to_do(expected):
    study = sparring.study("study.toml", out="study")
    assert (study.finished, study.trained) == (2, 0)
    results = sorted(Path("study").rglob("result.json"), key=lambda path: "a2c" in str(path))
    assert [run.evaluation for run in study.runs] == [load(path)["evaluation"] for path in results]


def test_a_changed_default_leaves_a_stored_study_its_cells(expected, monkeypatch):
    monkeypatch.setattr(MatrixGame, "defaults", lambda *_: {"discount": 0.5})
    file = Path("study.toml")
    edited = file.with_stem("edited")
    edited.write_text(file.read_text().replace('hidden = "8"', ""))  # That was no default.
    assert sparring.study(edited, out="study", dry_run=True).finished == 0
    study = sparring.study(file, out="study")
    assert (study.finished, study.trained) == (2, 0)


def test_a_finished_search_asks_its_model_nothing(expected, monkeypatch):
    stored = load("search/result.json")
    with Scripted("Nothing is to be asked.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        result = resume_search("search")
    assert server.requests == []
    assert stored["best"]["win_rate"] == result["best"]["win_rate"]
    assert stored["candidates"] == result["candidates"]


@pytest.mark.parametrize("name", ["evoman", "rps-w", "microrts", "orders", "study"])
def test_a_replay_plays_back_to_its_result(name, expected):
    need(name)
    places = {"orders": "orders/*.json", "study": "study/**/replays/*.json"}
    path = min(Path().glob(places.get(name, f"replays/{name}.json")))
    match, stored = watch_replay(path).match, load(path)
    assert match.error is None
    if name == "orders":
        assert match.outcomes[stored["winner"]] == 1
    else:
        assert (match.outcomes, match.returns) == (stored["outcomes"], stored["returns"])


def test_strategies_are_read_from_both_kinds_of_file(expected):
    [replay] = read_replays("orders")
    assert (
        list(replay.strategies[0].order)
        == load(min(Path("orders").iterdir()))["strategies"][0]["build_order"]
    )
    assert winners(Path("strategies.json").absolute())["terran"][0].order == ("SupplyDepot",)


def test_one_report_opens_every_folder(expected):
    report = sparring.report(["run", "league", "tournament", "search", "study"], videos=0)
    page = Path(report.out).read_text("utf-8")
    assert all(words in page for words in ("evoman:2", "random,actions=1", "own_action", "a2c"))


def test_the_files_name_no_machine(expected):
    for path in filter(Path.is_file, Path().rglob("*")):
        data = path.read_bytes()
        text = data[8 : 8 + int.from_bytes(data[:8], "little")] if "safet" in path.suffix else data
        assert not re.search(rb"""["'=: ](/|~/|[A-Z]:\\\\)\w|https?:""", text), path


def report(folder):
    return lambda path: sparring.report(folder, videos=0)


def study(path):
    return sparring.study("study.toml", out="study")


# Each kind of file, and each way in which it is read.
READERS = [
    ("agents/lstm.safetensors", sparring.load),
    ("run/agents/best.safetensors", lambda path: sparring.evaluate("evoman:2", "run,at=best")),
    ("run/run.json", lambda path: sparring.resume("run")),
    ("run/run.json", lambda path: sparring.audit("run")),
    ("run/run.json", report("run")),
    ("run/state.safetensors", lambda path: sparring.resume("run")),
    ("league/start.safetensors", lambda path: sparring.resume("league")),
    ("league/league/*.safetensors", sparring.load),
    ("league/tournament.json", report("league")),
    ("tournament/tournament.json", report("tournament")),
    ("search/search.json", lambda path: resume_search("search")),
    ("search/search.json", report("search")),
    ("study.toml", study),
    ("study/study.json", study),
    ("study/study.json", report("study")),
    ("study/runs/*/*/result.json", study),
    ("replays/rps-w.json", watch_replay),
    ("orders/*.json", watch_replay),
    ("orders/*.json", lambda path: read_replays("orders")),
    ("mix.toml", lambda path: sparring.evaluate("rps", f"mix:{path}")),
    ("strategies.json", lambda path: winners(path.absolute())),
]


def from_the_future(path):
    """Give a file the next format, in which nothing but its kind need be as it is now."""
    if path.suffix == ".toml":
        path.write_text(f'format = {FORMAT + 1}\nnovelty = "yes"\n')
    elif path.suffix == ".json":
        path.write_text(json.dumps({"format": FORMAT + 1, "kind": load(path).get("kind")}))
    else:
        header = {"sparring": json.dumps({"format": FORMAT + 1})}
        path.write_bytes(safetensors.numpy.save({"novelty": np.zeros(1)}, header))


@pytest.mark.parametrize(("pattern", "read"), READERS, ids=[pattern for pattern, _ in READERS])
@pytest.mark.usefixtures("undrawn")
def test_a_later_format_is_refused_as_such_and_left_alone(pattern, read, expected, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "none")  # A search that got further would stop here.
    from_the_future(path := min(Path().glob(pattern)))
    data = path.read_bytes()
    with pytest.raises(sparring.InputError, match=f"format {FORMAT + 1}, from a later sparring"):
        read(path)
    assert path.read_bytes() == data


JSON_READERS = [
    *(reader for reader in READERS if reader[0].endswith(".json")),
    ("search/**/score.json", lambda path: resume_search("search")),
    ("search/**/reply.json", lambda path: resume_search("search")),
    ("search/**/screening.json", lambda path: resume_search("search")),
]


@pytest.mark.parametrize("text", ["", "[" * 100_000, "[1]\n"], ids=["empty", "deep", "list"])
@pytest.mark.parametrize(("pattern", "read"), JSON_READERS, ids=[one for one, _ in JSON_READERS])
@pytest.mark.usefixtures("undrawn")
def test_a_damaged_document_is_named(pattern, read, text, expected, monkeypatch):
    with Scripted("Nothing is to be asked.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        (path := min(Path().glob(pattern))).write_text(text)
        with pytest.raises(sparring.InputError, match=re.escape(path.name)):
            read(path)
    assert path.read_text() == text
