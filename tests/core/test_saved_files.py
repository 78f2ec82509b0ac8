"""Weight files, studies, strategies and replays that went through a spreadsheet or an editor."""

import json

import pytest
from support import ROOT

from sparring import InputError
from sparring.games.evoman.course import read_weights
from sparring.games.starcraft.strategies import winners
from sparring.storage.replay import read_replay
from sparring.workflows.study.file import read_study

STORED = ROOT / "tests" / "promises" / "format-1"
WEIGHTS = [n / 8 - 3 for n in range(57)]  # Two hidden units. One has 31 weights.
WORDS = list(map(str, WEIGHTS))


def saved(path, text):
    path.write_text(text, "utf-8")
    return path


@pytest.mark.parametrize(
    "text",
    [
        "weight,name\n" + "\n".join(f"{word},w{i}" for i, word in enumerate(WORDS)),
        "name,weight,note\n" + "\n".join(f"w{i},{word},checked" for i, word in enumerate(WORDS)),
        "```csv\n" + ",".join(WORDS) + "\n```",
        "#####\n# Best!\n#####\n" + "\n".join(WORDS),
    ],
    ids=["names last", "notes", "fenced", "banner"],
)
def test_names_and_notes_around_weights_are_left_out(tmp_path, text):
    assert read_weights(str(saved(tmp_path / "best.csv", text))).tolist() == WEIGHTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",".join([*WORDS[:31], "#DIV/0!", *WORDS[32:]]), "line 1: '#DIV/0!' is a spreadsheet's"),
        ("\n".join(WORDS[:31] + ["#N/A"] * 26), "line 32: '#N/A' is a spreadsheet's"),
        ("w0,n/a\n" + "\n".join(f"w{i},1" for i in range(1, 57)), "line 1: 'n/a' is not a number"),
        ("\n".join(f"w{i},{'1' * (i < 31)}" for i in range(57)), "line 32: 'w31' is not a number"),
    ],
    ids=["row", "column", "first", "empty"],
)
def test_missing_weights_do_not_leave_a_smaller_controller(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_weights(str(saved(tmp_path / "best.csv", text)))


def test_a_study_may_be_pasted_with_its_fence(tmp_path):
    study = read_study(saved(tmp_path / "study.toml", '```toml\ngame = "rps"\nseeds = 3\n```\n'))
    assert (study.training["game"], study.seeds) == (["rps"], 3)


def test_stray_spaces_do_not_lose_a_winners_strategy(tmp_path):
    side = {"race": " Terran", "result": "Win ", "build_order": ["SupplyDepot"]}
    path = saved(tmp_path / "z.json", json.dumps({"replays": [{"players": [side]}]}))
    assert [strategy.order for strategy in winners(path)["terran"]] == [("SupplyDepot",)]


def test_a_replay_with_a_line_added_is_refused_by_that_line(tmp_path):
    text = "// Round one\n" + (STORED / "replays" / "rps-w.json").read_text()
    with pytest.raises(InputError, match=r"not valid JSON \(line 1\)"):
        read_replay(saved(tmp_path / "match.json", text))
