"""A damaged folder is named, and spoils the report on no other."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT

import sparring
from sparring.workflows import report as workflow

pytestmark = pytest.mark.usefixtures("undrawn")
STUDY_RUN = "study/runs/rps-a2c-fcbdbaa501/seed-0"


def wrong_types(text):
    documents = [json.loads(text)] if text.startswith("{\n") else map(json.loads, text.splitlines())
    spoilt = ({key: [[]] for key in document} | {"format": 1} for document in documents)
    return "".join(f"{json.dumps(document)}\n" for document in spoilt)


DAMAGE = {
    "empty": lambda text: "",
    "cut": lambda text: text[:-20],
    "a list": lambda text: "[]\n",
    "wrong types": wrong_types,
}


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/promises/format-1", tmp_path / "files"))


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "name",
    [
        "run/run.json",
        "run/metrics.jsonl",
        "league/run.json",
        "league/metrics.jsonl",
        "league/tournament.json",
        "tournament/tournament.json",
        "search/search.json",
        "search/result.json",
        "study/study.json",
        f"{STUDY_RUN}/run.json",
        f"{STUDY_RUN}/metrics.jsonl",
        f"{STUDY_RUN}/result.json",
    ],
)
def test_a_damaged_file_is_named_and_the_others_are_scored(name, damage, monkeypatch):
    monkeypatch.setattr(workflow, "render", lambda *arguments: b"")
    monkeypatch.setattr(workflow.Destination, "write", lambda *arguments: None)
    Path(name).write_text(DAMAGE[damage](Path(name).read_text()))
    made = sparring.report([name.partition("/")[0], "run-dqn"], metrics="mean_return", videos=0)
    last = json.loads(Path("run-dqn/metrics.jsonl").read_text().splitlines()[-1])
    assert last["mean_return"] in [row["iqm"] for row in made.scores if "dqn" in row["setup"]]
    assert any(name in warning for warning in made.warnings), made.warnings


def test_the_page_names_each_damaged_run_of_a_folder():
    for number in range(3):
        shutil.copytree("run", f"all/{number}")
    Path("all/0/run.json").write_text('{"format": 99}')
    Path("all/1/run.json").unlink()
    made = sparring.report("all", videos=0)
    page = Path(made).read_text()
    assert "1 of 3 runs finished (2 damaged)" in page
    assert "all/0/run.json has format 99" in page and "all/1 is not a run folder" in page


def test_a_report_replaces_one_whose_line_ends_git_has_changed():
    made = sparring.report("run", videos=0)
    for path in map(Path, (made.out, *(file for file in made.files if file.endswith(".csv")))):
        data = path.read_bytes()
        crlf = b"\r\n" in data
        path.write_bytes(data.replace(b"\r\n", b"\n") if crlf else data.replace(b"\n", b"\r\n"))
    assert "dqn" in Path(sparring.report("run-dqn", videos=0)).read_text()
