"""A Nash mixture plays the same players from any folder, and after its project has moved."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT

import sparring
from sparring.parallel import transfer
from sparring.parallel.job import Job
from sparring.registry import make_game, make_player
from sparring.support import trust

RELEASED = ROOT / "tests" / "promises" / "format-1"
ROCK = "random,actions=0"
PAPER_BOT = "def play(observation):\n    return 1\n"
FILES = {
    "bots/paper.py": PAPER_BOT,
    "bots/reader.py": "def make(file):\n    n = int(open(file).read())\n    return lambda _: n\n",
    "move.txt": "1",
    "mixed_bots/__init__.py": "MOVE = 1\n",
    "mixed_bots/paper.py": "from . import MOVE\n\ndef play(observation):\n    return MOVE\n",
    "paper.toml": '[players]\n"random,actions=1" = 1\n',
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def project(tmp_path, monkeypatch):
    write(folder := tmp_path / "project", FILES)
    shutil.copytree(RELEASED / "league", folder / "runs/a")
    shutil.copy(sorted((RELEASED / "league/agents").iterdir())[0], folder / "Best")
    write(tmp_path / "elsewhere", {"paper.toml": '[players]\n"random,actions=2" = 1\n'})
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(tmp_path / "nothing")  # The path is restored afterwards.
    return folder


def move(project, monkeypatch):
    """Move the project, and go on as a new process in another folder."""
    monkeypatch.chdir(project.with_name("elsewhere"))
    trust._approved.clear()
    (project.parent / "deeper").mkdir()
    return project.rename(project.parent / "deeper" / "moved")


def beats_rock(mix):
    return sparring.evaluate("rps", f"mix:{mix}", ROCK, matches=4).win_rate == 1


def forget_paths(folder):
    table = json.loads((folder / "tournament.json").read_text())
    del table["paths"]
    (folder / "tournament.json").write_text(json.dumps(table))


@pytest.mark.parametrize(
    "player",
    [
        "runs/a,at=best,actions=1",
        "Best,actions=1",
        "{project}/runs/a,actions=1",
        "mix:paper.toml",
        "py:bots/paper.py:play",
        "py:{project}/bots/paper.py:play",
        "py:bots/reader.py:make,file=move.txt",
        "py:mixed_bots.paper:play",
    ],
)
def test_a_mixture_moves_with_its_project(player, project, monkeypatch):
    sparring.tournament("rps", [player.format(project=project), ROCK], matches=2, out="runs/t")
    assert beats_rock("runs/t/nash.toml")
    assert beats_rock(move(project, monkeypatch) / "runs/t/nash.toml")


def test_a_mixture_outside_its_project_and_a_copy_inside_find_their_players(project, monkeypatch):
    sparring.tournament("rps", ["mix:paper.toml", ROCK], matches=2, out="../results")
    assert beats_rock(shutil.copy("../results/nash.toml", "opponents.toml"))
    monkeypatch.chdir("../elsewhere")
    assert beats_rock("../results/nash.toml")


def test_a_mixture_whose_table_has_no_paths_looks_in_the_folders_above_it(project, monkeypatch):
    sparring.tournament("rps", ["mix:paper.toml", ROCK], matches=2, out="runs/t")
    forget_paths(project / "runs/t")
    moved = move(project, monkeypatch)
    assert beats_rock(moved / "runs/t/nash.toml")

    shutil.copy("paper.toml", moved / "runs")
    with pytest.raises(sparring.InputError, match=r"paper\.toml, which is in both"):
        beats_rock(moved / "runs/t/nash.toml")
    monkeypatch.chdir(moved)
    assert beats_rock("runs/t/nash.toml")


def test_an_edit_to_a_members_file_is_noticed_from_another_folder(project, monkeypatch):
    sparring.tournament("rps", ["py:bots/reader.py:make,file=move.txt", ROCK], matches=2, out="t")
    monkeypatch.chdir("../elsewhere")
    small = {"slots": 4, "evaluate_matches": 0, "final_matches": 1}
    sparring.train("rps", against=f"mix:{project}/t/nash.toml", steps=64, out="run", **small)
    (project / "move.txt").write_text("2")
    with pytest.raises(sparring.InputError, match=r"move\.txt"):
        sparring.resume("run", steps=128)


def test_a_mixtures_players_travel_to_a_cluster_from_any_folder(project, monkeypatch):
    sparring.tournament("rps", ["mix:paper.toml", ROCK], matches=2, out="runs/t")
    monkeypatch.chdir("../elsewhere")
    packed = transfer.pack(Job("", reads=f"mix:{project}/runs/t/nash.toml")).files
    assert {f"{project}/paper.toml", f"{project}/runs/t/tournament.json"} <= packed.keys()


def test_a_leagues_mixture_finds_its_bots(project, monkeypatch):
    small = {"slots": 4, "evaluate_matches": 0, "final_matches": 1, "table_matches": 4}
    bots = ["mix:paper.toml"]
    sparring.league("rps", bots=bots, actions="0", steps=64, table_players=2, out="l", **small)
    assert "paper.toml" in Path("l/nash.toml").read_text()
    assert beats_rock(move(project, monkeypatch) / "l/nash.toml")


def test_code_is_looked_for_beside_a_mix_of_ones_own(project):
    write(project, {"bots/all.toml": '[players]\n"py:paper.py:play" = 1\n'})
    [(_, member)] = make_player("mix:bots/all.toml", make_game("rps")).members()
    assert member.name == f"py:{project}/bots/paper.py:play"
    assert beats_rock("bots/all.toml")


@pytest.mark.parametrize("name", ["", "random,rock"])
def test_a_member_that_is_no_name_is_refused_with_its_file(name, project):
    write(project, {"odd.toml": f'[players]\n"{name}" = 1\n'})
    with pytest.raises(sparring.InputError, match=r"^odd\.toml: "):
        beats_rock("odd.toml")
