"""No file of the user's is destroyed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from defaults.common import PAPER, ROCK, SCISSORS, SEARCH, SETTINGS, TINY, contents, load, write
from llm_rewards import HEAD, fenced
from support import ROOT, cli, cli_json

import sparring
from sparring import InputError
from sparring.workflows.rewards.search import resume_search, search_rewards
from sparring.workflows.watch import watch

RELEASED = ROOT / "tests" / "promises" / "format-1"


@pytest.mark.parametrize(
    "out", ["best.txt", "link.txt", "run/run.json", "notes.txt", "report.html"]
)
def test_watch_replaces_no_input_and_no_other_file(out):
    np.savetxt("best.txt", np.zeros(265))
    Path("link.txt").symlink_to("best.txt")
    write({"notes.txt": "mine", "report.html": "<p>"})
    shutil.copytree(RELEASED / "run", "run")
    before = contents()
    with pytest.raises(InputError, match=out):
        watch("evoman:2", "course:best.txt", out=out)
    assert contents() == before


def test_watch_replaces_its_own_file_until_that_is_edited():
    texts = [cli("watch", "rps", "random", "--seed", seed, "--out", "m.txt") for seed in (0, 1)]
    assert "seed 1" in Path("m.txt").read_text() and "Wrote" in texts[1].stdout
    write({"m.txt": "with my remarks"})
    cli("watch", "rps", "random", "--out", "m.txt", status=2)


def test_a_tournament_moves_the_users_files_aside_and_updates_its_own():
    write({"t/ratings.csv": "mine", "t/tournament.json": "[]"})
    sparring.tournament("rps", [ROCK, PAPER], matches=4, out="t")
    write({"t/crossplay.csv": "edited"})
    sparring.tournament("rps", [ROCK, PAPER, "random"], matches=4, out="t")

    aside = {path.name: path.read_text() for path in Path("t").glob("[!n]*.1.*")}
    assert aside == {
        "ratings.1.csv": "mine",
        "tournament.1.json": "[]",
        "crossplay.1.csv": "edited",
    }
    assert len(load("t/tournament.json")["players"]) == 3


def test_a_second_tournament_keeps_the_first_ones_mixture():
    first = Path(cli_json("tournament", "rps", ROCK, PAPER, "--matches", 4)["out"])
    before = contents(first)
    second = cli_json("tournament", "rps", ROCK, SCISSORS, "--matches", 4)["out"]
    assert contents(first) == before and second != str(first)

    sparring.tournament("rps", [ROCK, SCISSORS], matches=4, out=first)
    assert set(before.values()) - set(contents(first).values()) == {
        before[first / ".tournament.written.json"]
    }
    with pytest.raises(InputError, match="an input"):
        sparring.tournament("rps", [f"mix:{first}/nash.toml", PAPER], out=first)


def test_a_tournament_leaves_a_league_alone_and_updates_a_released_folder():
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    with pytest.raises(InputError, match="is a league"):
        sparring.tournament("rps", [ROCK, PAPER], out="league")
    players = load("tournament/tournament.json")["players"]
    sparring.tournament("rps", [*players, SCISSORS], matches=4, out="tournament")
    assert not list(Path("tournament").glob("tournament.*.json"))
    assert SCISSORS in load("tournament/tournament.json")["players"]


def test_an_audit_keeps_the_users_table():
    run = sparring.train("rps", steps=64, **TINY)
    write({"out/audit.csv": "mine"})
    for seed in (0, 1):
        sparring.audit(run, at="last", matches=4, seed=seed, out="out")
    assert {path.name: path.read_text() for path in Path("out").glob("*.?.*")} == {
        "audit.1.csv": "mine"
    }


def test_the_finaldata_export_keeps_tables_that_are_the_users_or_were_edited():
    write({"s.toml": f'game = "evoman:2"\nsteps = 64\n{SETTINGS}'})
    place = Path("out/FinalData/StaticIni/PPO/run0/AirMan")
    write({place / "Training_rewards.csv": "mine"})
    sparring.study("s.toml", out="out", finaldata=True)
    write(
        {
            place / "Training_lengths.csv": "edited",
            "s.toml": f'game = "evoman:1"\nsteps = 64\n{SETTINGS}',
        }
    )
    sparring.study("s.toml", out="out", finaldata=True)
    assert sorted(contents(place).values()) == [b"edited", b"mine"]


def test_an_export_whose_ledger_has_no_digests_is_updated():
    write({"s.toml": f'game = "evoman:2"\nsteps = 64\n{SETTINGS}'})
    sparring.study("s.toml", out="out", finaldata=True)
    before, ledger = contents("out/FinalData"), "out/FinalData/.written.json"
    names = [entry.partition(" ")[2] for entry in load(ledger)["files"]]
    write({ledger: json.dumps({"format": 1, "files": names})})
    sparring.study("s.toml", out="out", finaldata=True)
    assert contents("out/FinalData") == before


def test_a_study_does_not_take_over_a_folder_with_the_users_file():
    write({"s.toml": 'game = "rps"', "out/failures.json": "mine"})
    with pytest.raises(InputError, match="neither a study nor an empty folder"):
        sparring.study("s.toml", out="out")


def test_a_search_keeps_an_edited_best_reward(scripted):
    author = scripted(fenced(HEAD + "1.0 * (current.own_action == 3)\n")).player()
    search_rewards("rps-w", author, seat=1, steps=4000, out="s", settings=SEARCH)
    best = Path("s/best.py").read_text()
    write({"s/best.py": "tuned"})
    resume_search("s")
    assert [Path("s", name).read_text() for name in ("best.py", "best.1.py")] == [best, "tuned"]


def test_transcripts_are_added_to_no_other_file(scripted):
    write({"data.json": "{}"})
    for _ in range(2):
        sparring.evaluate("rps,rounds=1", scripted("rock").player(transcripts="t.jsonl"), matches=1)
    with pytest.raises(InputError, match="holds no transcripts"):
        sparring.evaluate("rps", scripted("rock").player(transcripts="data.json"), matches=1)
    assert Path("data.json").read_text() == "{}"
