"""The engine's maps by name, and the user's own."""

from pathlib import Path

import numpy as np
import pytest
from microrts.test_game import bare, blocks, play
from support import cli_json

import sparring
from sparring.games.microrts import maps
from sparring.games.microrts.picture import Grid
from sparring.games.microrts.replays import read_replays
from sparring.registry import make_game
from sparring.workflows.watch import watch, watch_replay

pytestmark = pytest.mark.usefixtures("engine")

UNIT = '<rts.units.Unit type="{}" ID="{}" player="{}" x="{}" y="{}" resources="{}" hitpoints="{}"/>'
UNITS = [("Resource", 1, -1, 0, 3, 9, 1), ("Worker", 2, 0, 1, 0, 0, 1), ("Base", 3, 1, 5, 0, 0, 2)]
UNITS += [("Light", 4, 0, 0, 2, 0, 4)]
OWN = f"""<rts.PhysicalGameState width="6" height="4">
<terrain>001000 001000 001000 000000</terrain>
<players><rts.Player ID="0" resources="3"/><rts.Player ID="1" resources="0"/></players>
<units>{"".join(UNIT.format(*unit) for unit in UNITS)}</units>
</rts.PhysicalGameState>"""


@pytest.fixture(autouse=True)
def own_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.xml").write_text(OWN)


@pytest.mark.parametrize(
    "name", ["NoWhereToRun9x8", "FourBasesWorkers8x8", "TwoBasesBarracks16x16", "DoubleGame24x24"]
)
def test_bots_end_as_on_the_map_that_the_engine_loads_itself(name):
    bots = ("light-rush", "worker-rush")
    _, [replay] = play(f"microrts:{name},ticks=3000", *(f"bot:{bot}" for bot in bots))
    assert (replay.winner if replay.winner is not None else -1, replay.ticks) == bare(
        name, bots, False
    )


def test_every_map_of_the_engine_is_read_unless_it_is_too_large_or_has_one_player():
    refused = {}
    for name in maps._engine_maps():
        try:
            make_game(f"microrts:{name}").sites[0].layout  # noqa: B018
        except sparring.InputError as error:
            refused[name] = str(error)
    assert len(maps._engine_maps()) - len(refused) > 90
    del refused["melee4x4Mixed2"]  # Its units are in a format that the engine no longer reads.
    assert all("from 2 to 64" in text or "has no units" in text for text in refused.values())


@pytest.mark.parametrize(
    ("given", "name", "ticks"),
    [
        ("BasesWorkers8x8", "8x8", 3000),
        ("nowheretorun9x8", "NoWhereToRun9x8", 3000),
        ("basesWorkers16x16A", "basesWorkers16x16A", 4000),
        ("(4)BloodBath.scmB", "(4)BloodBath.scmB", 8000),
    ],
)
def test_a_map_has_one_name_and_the_competitions_limit(given, name, ticks):
    game = make_game(f"microrts:{given}")
    assert (game.name, game.sites[0].ticks) == (f"microrts:{name}", ticks)


@pytest.mark.parametrize(
    ("names", "trace"), [("8x8+FourBasesWorkers8x8", 0.9), ("8x8+NoWhereToRun9x8", 0.99)]
)
def test_vtraces_trace_is_short_only_if_every_map_is_small(names, trace):
    assert make_game(f"microrts:{names}").defaults("vtrace")["trace"] == trace


def test_each_deal_draws_one_of_several_maps_with_its_own_limit_and_replays():
    game = "microrts:own.xml + BasesWorkers16x16"
    assert make_game(game).name == "microrts:own.xml+16x16"
    idle = sparring.evaluate(game, "bot:passive", "bot:passive", matches=12, warn=False)
    ticks = idle.results.stats[np.argsort(idle.results.deals), 0].reshape(-1, 2)
    assert set(ticks[:, 0]) == {3000, 4000} and (ticks[:, 0] == ticks[:, 1]).all()

    won = {"seat": 0, "matches": 8, "warn": False}
    sparring.evaluate(f"{game},record=kept", "bot:light-rush", "bot:passive", **won)
    assert {replay.map for replay in read_replays("kept")} == {"own.xml", "16x16"}
    assert sparring.evaluate(f"{game},replays=kept", "bot:winner", "bot:loser", **won).wins == 8
    with pytest.raises(sparring.InputError, match="has a winner on 8x8"):
        make_game(f"{game}+8x8,replays=kept")
    with pytest.raises(sparring.InputError, match="no name beside it"):
        make_game("microrts:8x8+")
    Path("a+b.xml").write_text(OWN)
    assert [site.name for site in make_game("microrts:a+b.xml").sites] == ["a+b.xml"]


def test_a_stored_match_among_several_maps_plays_back_on_its_own():
    ticks = set()
    for seed in range(4):
        players = ("bot:worker-rush", "bot:passive")
        played = watch("microrts:own.xml+8x8", *players, seat=0, seed=seed, out=f"{seed}.json")
        assert watch_replay(f"{seed}.json").match.stats == played.match.stats
        ticks.add(played.match.stats["ticks"])
    assert len(ticks) == 2


def test_the_shipped_agent_plays_the_largest_map():
    game = "microrts:(4)BloodBath.scmB,ticks=100"
    result = sparring.evaluate(game, "zoo:microrts", "bot:passive", matches=2, warn=False)
    assert (result.draws, result.errors) == (2, 0)


def test_walls_are_in_the_features_the_masks_the_text_and_the_picture():
    def look(turn, actions):
        seen.setdefault("first", (turn.observations[0], turn.legal[0], turn.table.text(0, 0)))
        seen.setdefault("picture", turn.table.picture(0))

    seen = {}
    play("microrts:own.xml,ticks=2", "random", "bot:passive", on_turn=look)
    observation, legal, text = seen["first"]
    assert blocks(observation)["map"][0, 3:, 4].tolist() == [1, 1, 1, 0]  # Right of the worker.
    assert legal[15:19].tolist() == [False, False, True, True]  # Up, right, down and left.
    assert "to (5, 3)" in text and "Walls: (2, 0) to (2, 2)." in text
    cell, left, top = Grid.of(maps.read("own.xml"))
    brightness = [
        seen["picture"][top + cell * 3 // 2, left + cell * x + 20].sum() for x in range(6)
    ]
    assert np.argmax(brightness) == 2 and top + 4 * cell < seen["picture"].shape[0] - 80


def test_replays_of_the_own_map_play_back_and_are_known_by_its_content():
    result = sparring.evaluate(
        "microrts:own.xml,record=kept",
        "bot:light-rush",
        "bot:passive",
        seat=0,
        matches=1,
        warn=False,
    )
    assert result.wins == 1
    [replay] = Path("kept").iterdir()
    assert cli_json("watch", replay, "--out", "match.txt")["outcomes"] == [1, -1]
    Path("own.xml").rename("moved.xml")
    game = "microrts:moved.xml,replays=kept"
    assert (
        sparring.evaluate(game, "bot:winner", "bot:loser", seat=0, matches=1, warn=False).wins == 1
    )
    Path("own.xml").write_text(OWN.replace('resources="9"', 'resources="8"'))
    with pytest.raises(sparring.InputError, match=r"No replay in kept has a winner on own\.xml"):
        make_game("microrts:own.xml,replays=kept")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_map_as_an_editor_saves_it_reads_the_same(encoding):
    text = f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- Mine -->\n{OWN}\n'
    Path("saved.XML").write_text(text, encoding, newline="\r\n")
    assert maps.read("saved.XML") == maps.read("own.xml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</rts.PhysicalGameState>", "", "no element found: line"),
        ("rts.PhysicalGameState", "html", "begins with <html>"),
        ('width="6"', 'width="65"', "width is '65', and needs a whole number from 2 to 64"),
        (" 000000", "", "must be 6 x 4 digits"),
        ('<rts.Player ID="1" resources="0"/>', "", "two players"),
        ('"Worker"', '"Tank"', "type is 'tank'"),
        ('x="5"', 'x="6"', "Base's x is '6'"),
        ('x="5"', 'x="2"', r"base at \(2, 0\) stands on"),
        ('x="5"', 'x="1"', r"base at \(1, 0\) stands on"),
        ('player="1"', 'player="0"', "player 1 has no units"),
        ('player="-1"', 'player="0"', "Resource's player is '0'"),
        ('ID="3"', 'ID="2"', "same ID"),
        ('hitpoints="2"', 'hitpoints="0"', "hitpoints is '0'"),
        (
            "<rts.PhysicalGameState",
            '<!DOCTYPE a [<!ENTITY b "c">]><rts.PhysicalGameState',
            "DOCTYPE",
        ),
    ],
)
def test_a_damaged_map_is_refused(old, new, message):
    Path("own.xml").write_text(OWN.replace(old, new))
    with pytest.raises(sparring.InputError, match=f"own.xml cannot be played: .*{message}"):
        make_game("microrts:own.xml")


def test_an_unknown_or_oversized_map_is_refused():
    with pytest.raises(sparring.InputError, match="Did you mean nowheretorun9x8"):
        make_game("microrts:NowhereToRun")
    with pytest.raises(sparring.InputError, match="width is '128'"):
        make_game("microrts:(2)Benzene.scxA")
    Path("own.xml").write_text(OWN + " " * 2**20)
    with pytest.raises(sparring.InputError, match="too large for a map"):
        make_game("microrts:own.xml")
