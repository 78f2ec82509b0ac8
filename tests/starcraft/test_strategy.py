import json
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from starcraft.archives import BEGUN, BORN, CHANGE, setup, unit, upgrade, write_replay
from support import cli, cli_json, shared

from sparring.games.starcraft.replays import protocol, read_replay
from sparring.support.errors import InputError
from sparring.workflows.strategy import strategy

START = [unit(0, BORN, 1, "SCV", 1), unit(0, BORN, 2, "Drone", 2), unit(0, BORN, 3, "Overlord", 2)]
DEPOT = [*START, unit(400, BEGUN, 4, "SupplyDepot", 1)]


def test_real_replays_give_the_reference_orders():
    reference = json.loads(shared("starcraft", "build_orders.json").read_text())

    found = cli_json("strategy", *(shared("starcraft", name) for name in reference))

    assert len(found["replays"]) == 2
    for replay, expected in zip(found["replays"], reference.values(), strict=True):
        assert all(replay[key] == expected[key] for key in ("map", "base_build", "game_loops"))
        for side, wanted in zip(replay["players"], expected["players"].values(), strict=True):
            assert (side["race"], side["result"]) == (wanted["race"], wanted["result"])
            order = zip(side["build_loops"], side["build_order"], strict=True)
            assert list(map(list, order)) == wanted["tracker_order"]
    zerg, protoss = found["replays"][0]["players"][1], found["replays"][1]["players"][0]
    assert (zerg["units"]["Zergling"], zerg["units"]["Ravager"], zerg["upgrades"]) == (30, 4, [])
    assert protoss["upgrades"] == ["WarpGateResearch", "Charge"]


def test_morphs_count_once_and_stay_out_of_the_build_order(tmp_path):
    events = [
        *START,
        upgrade(0, "RewardDanceMule", 1),
        unit(10, BEGUN, 4, "CommandCenter", 1),
        unit(20, CHANGE, 4, "OrbitalCommand"),
        unit(30, CHANGE, 4, "OrbitalCommandFlying"),
        unit(40, CHANGE, 4, "OrbitalCommand"),
        unit(50, BORN, 5, "MULE", 1),
        unit(50, BORN, 6, "SCV", 1),
        unit(60, CHANGE, 3, "Overseer"),
        upgrade(70, "SprayTerran", 1),
        upgrade(80, "Stimpack", 1),
    ]

    terran, zerg = read_replay(write_replay(tmp_path / "a", events)).players

    assert (terran.build_order, terran.upgrades) == (["CommandCenter"], ["Stimpack"])
    assert terran.units == {"CommandCenter": 1, "OrbitalCommand": 1, "SCV": 1}
    assert (zerg.build_order, zerg.units) == ([], {"Overseer": 1})


def test_races_are_named_in_english_whatever_the_players_language(tmp_path):
    players = [("&lt;Clan&gt;<sp/>하나", "테란", 3), ("二", "异虫", 0)]

    sides = read_replay(write_replay(tmp_path / "a", START, players)).players

    assert [(side.name, side.race, side.result) for side in sides] == [
        ("하나", "Terran", "Tie"),
        ("二", "Zerg", "Undecided"),
    ]


def test_players_are_found_where_the_lobby_has_gaps(tmp_path):
    events = [setup(1, 0), setup(3, 2, kind=2), *START[:1], unit(9, BEGUN, 7, "Extractor", 3)]

    sides = read_replay(write_replay(tmp_path / "a", events)).players

    assert [(side.player, side.build_order) for side in sides] == [(1, []), (3, ["Extractor"])]


@pytest.mark.parametrize("build", [38749, 100_001])
def test_builds_that_s2protocol_has_no_module_for_are_read(tmp_path, build):
    path = write_replay(tmp_path / "a", DEPOT, build=build, details="replay.details.backup")

    assert read_replay(path).players[0].build_order == ["SupplyDepot"]


@pytest.mark.parametrize("build", [26490, 28667, 51702, 75689])
def test_older_builds_number_their_fields_as_the_newest_does(build):
    def tags(types, root):
        return {name: tag for name, _, tag in types["typeinfos"][root][1][0]}

    new = protocol()
    old = runpy.run_path(str(Path(new["__file__"]).with_name(f"protocol{build}.py")))

    for key in ("replay_header_typeid", "game_details_typeid"):
        assert tags(old, old[key]).items() <= tags(new, new[key]).items()
    for event in (BORN, CHANGE, BEGUN):
        own, newest = (types["tracker_event_types"][event][0] for types in (old, new))
        assert tags(old, own).items() <= tags(new, newest).items()


def test_replays_are_read_where_python_has_no_imp(tmp_path):
    path = write_replay(tmp_path / "a.SC2Replay", DEPOT)
    code = "import sys; sys.modules['imp'] = None; from sparring.cli import main; main()"

    done = subprocess.run([sys.executable, "-c", code, "strategy", path], capture_output=True)

    assert b"Build order: SupplyDepot" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("version", "cause"), [((1, 4, 3), "only since version 2.0.8"), ((3, 16, 1), "anonymised")]
)
def test_a_replay_without_tracker_events_is_explained(tmp_path, version, cause):
    with pytest.raises(InputError, match=f"has no tracker events.*{cause}"):
        read_replay(write_replay(tmp_path / "a", None, version=version))


def test_damage_is_reported_or_changes_no_strategy(tmp_path):
    def strategies(path):  # The copy of the details that stands in for a lost one has no names.
        return [replace(side, name="") for side in read_replay(path).players]

    whole = shared("starcraft", "tvz_odyssey.SC2Replay")
    data, sides, path = whole.read_bytes(), strategies(whole), tmp_path / "a"
    index = len(data) - 49 * 16  # The archive's two tables.
    places = [*range(0, 40, 3), *range(1024, 1056, 2), *range(index, len(data), 16)]
    places += np.random.default_rng(0).integers(len(data), size=20).tolist()
    flipped = [data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :] for at in places]
    refused = 0
    for damaged in [*flipped, *(data[:size] for size in (3, 20, 1030, 30_000, -40))]:
        path.write_bytes(damaged)
        try:
            assert strategies(path) == sides
        except InputError as error:
            assert "damaged" in str(error)
            refused += 1
    assert refused > 30


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (b"hello", "not a StarCraft II replay"), (b"PK\3\4", "zip archive")],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)

    with pytest.raises(InputError, match=message):
        strategy(tmp_path / "a")


def test_missing_files_and_empty_folders_are_bad_input(tmp_path):
    done = cli("strategy", tmp_path / "absent.SC2Replay", tmp_path, "--json", status=2)

    assert "No such file" in done.stderr and "no .SC2Replay file in" in done.stderr
    assert not done.stdout


def test_one_bad_replay_costs_none_of_the_others(tmp_path):
    (tmp_path / "deep").mkdir()
    good = write_replay(tmp_path / "deep" / "good.sc2replay", DEPOT)
    shutil.copy(good, tmp_path / "notes.txt")
    (tmp_path / "bad.SC2Replay").write_bytes(good.read_bytes()[:1100])

    done = cli("strategy", tmp_path, "--json", status=2)

    found = json.loads(done.stdout)
    assert [replay["file"] for replay in found["replays"]] == [str(good)]
    assert [Path(error["file"]).name for error in found["errors"]] == ["bad.SC2Replay"]
    assert "1 of 2 replays could not be read" in done.stderr and "damaged" in done.stderr


def test_a_players_name_cannot_steer_the_terminal(tmp_path):
    path = write_replay(tmp_path / "a", START, [("\x1b[2J[bold]x", "Terran", 1)])

    assert "(\\x1b[2J[bold]x): Terran, Win" in cli("strategy", path).stdout
