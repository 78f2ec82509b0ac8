"""Matches through pysc2's own environment and controller, with a stand-in behind them."""

import json
import os

import numpy as np
import pytest
import test_conformance
from pysc2_evolved.env import mock_sc2_env
from s2clientprotocol import common_pb2
from s2clientprotocol import sc2api_pb2 as api
from starcraft import standin
from starcraft.standin import StandIn
from support import cli, cli_json

import sparring
from sparring.core.player import RowPlayer
from sparring.games.starcraft import engine
from sparring.games.starcraft.catalogue import COMMANDS
from sparring.games.starcraft.controls import DELAY, FIRST_PICK, QUEUE, TYPE
from sparring.registry import make_game
from sparring.support.errors import Failure, InputError

GAME = "starcraft:Simple64,units=16,picks=2"
NAMES = [command.name for command in COMMANDS]


class Scripted(RowPlayer):
    """Gives one command with one unit, over and over."""

    def __init__(self, command="no_op", unit=0, delay=100):
        self.kind, self.unit, self.delay, self.loops = NAMES.index(command), unit, delay, []

    def choose(self, turn, row):
        self.loops.append(int(turn.table.facts(turn.seat, turn.slots)[row, 0]))
        action = np.zeros(len(turn.space.actions), np.int64)
        action[[TYPE, DELAY, QUEUE]] = self.kind, self.delay - 1, 1
        action[FIRST_PICK:] = self.unit, 16, 0, 33, 9
        return action


@pytest.mark.parametrize("options", ["", ",difficulty=easy,delay=64,build_order=SupplyDepot"])
def test_it_conforms(programs, options):
    test_conformance.test_conformance(make_game(GAME + options))
    test_conformance.test_every_seat_has_a_mask_at_a_time_limit(make_game(GAME + options))

    assert all(program.closed for program in programs)


def test_the_built_in_bot_is_asked_for_as_it_was_named(programs):
    game = f"{GAME},race=protoss,opponent_race=zerg,difficulty=VeryHard,build=rush,fog=false"

    result = sparring.evaluate(game, Scripted(), matches=3, slots=1)

    [program] = programs  # One launch serves all three.
    creates = program.asked("create_game")
    bot = creates[0].player_setup[1]
    assert (bot.type, bot.race) == (api.Computer, common_pb2.Zerg)
    assert (bot.difficulty, bot.ai_build, creates[0].disable_fog) == (api.VeryHard, api.Rush, True)
    assert program.asked("join_game")[0].race == common_pb2.Protoss
    assert len({create.random_seed for create in creates}) == 3
    assert (result.wins, result.mean_return) == (3, 1)
    wanted = {"game_loops": 300, "supply": 4, "minerals_collected": 300, "score": 1300}
    assert result.stats.items() >= wanted.items()


def test_a_mix_of_bots_changes_the_difficulty_from_match_to_match(programs, tmp_path):
    (mix := tmp_path / "bots.toml").write_text(
        '[players]\n"bot:easy" = 1\n"bot:cheat-insane" = 1\n'
    )

    result = sparring.evaluate(GAME, Scripted(), f"mix:{mix}", matches=8, slots=1)

    levels = {create.player_setup[1].difficulty for create in programs[0].asked("create_game")}
    assert levels == {api.Easy, api.CheatInsane}
    assert [tally.seat for tally in result.by_seat] == [0]
    assert result.stats["score_seat0"] == 1300 and result.stats["score_seat1"] is None


@pytest.mark.parametrize(("winner", "outcomes"), [(1, [1, -1]), (2, [-1, 1]), (0, [0, 0])])
def test_two_agents_keep_their_own_delays_and_results(programs, monkeypatch, winner, outcomes):
    monkeypatch.setattr(StandIn, "winner", winner)
    quick, slow = Scripted("Build_SupplyDepot_pt", delay=70), Scripted("Train_SCV_quick", 4, 128)

    match = sparring.rollout(GAME, quick, slow)

    assert (quick.loops, slow.loops) == ([0, 70, 140, 210, 280], [0, 128, 256])
    assert list(match.outcomes) == list(match.returns) == outcomes
    # Cell 33 and step 9 are each one across and one up, and a step is a quarter of a tile.
    depot = standin.command(standin.BUILD_DEPOT, [standin.TAG], at=(2.375, 2.375), queued=True)
    assert programs[0].commands == [(loop, depot.unit_command) for loop in quick.loops]
    assert [(loop, order.ability_id) for loop, order in programs[1].commands] == [
        (loop, standin.TRAIN_SCV) for loop in slow.loops
    ]


def test_a_fixed_delay_is_the_only_legal_one(programs):
    game = f"{GAME},difficulty=1,delay=100"

    assert sparring.evaluate(game, "random", matches=1).results.decisions.tolist() == [[3]]
    assert "illegal" in sparring.evaluate(game, Scripted(delay=5), matches=1).failures[0].reason
    assert make_game(game).space(0) == make_game(GAME).space(0)


def test_a_command_that_no_picked_unit_can_obey_is_counted_and_not_sent(programs):
    result = sparring.evaluate(f"{GAME},difficulty=1", Scripted("Train_SCV_quick", 0), matches=1)

    assert (result.stats["commands"], result.stats["dropped"], programs[0].commands) == (0, 3, [])


def test_the_time_limit_is_a_draw_on_its_very_loop(programs):
    result = sparring.evaluate(f"{GAME},difficulty=1,loops=150", Scripted(), matches=1)

    assert (result.draws, result.mean_return, result.stats["game_loops"]) == (1, 0, 150)


def test_a_mini_game_is_played_for_its_score_on_each_matchs_seed(programs):
    game = "starcraft:movetobeacon,units=16,picks=2"

    result = sparring.evaluate(game, Scripted(), matches=2, slots=1)

    assert result.mean_return == 1300
    assert len({create.random_seed for create in programs[0].asked("create_game")}) == 2


def test_a_map_may_be_a_file(programs, tmp_path):
    (path := tmp_path / "My Map.SC2Map").write_bytes(b"mine")

    sparring.evaluate(f"starcraft:{path},difficulty=1", "random", matches=1)

    assert programs[0].asked("create_game")[0].local_map.map_data == b"mine"


def test_every_match_gets_its_own_replay(programs, tmp_path):
    sparring.evaluate(f"{GAME},record={tmp_path / 'kept'}", "random", matches=4)

    saved = [path.read_text() for path in (tmp_path / "kept").glob("Simple64_deal*.SC2Replay")]
    assert saved == ["a replay of 300 loops"] * 4


def test_a_crash_costs_one_match_and_is_neither_win_nor_loss(programs, monkeypatch):
    step = StandIn.on_step

    def crashing(self, request, response):
        if self is programs[0] and self.loop:
            raise ConnectionResetError
        step(self, request, response)

    monkeypatch.setattr(StandIn, "on_step", crashing)

    result = sparring.evaluate(f"{GAME},difficulty=1", Scripted(), matches=3, slots=1)

    assert result.outcomes == [None, 1, 1]
    assert "StarCraft II failed at loop 100" in result.failures[0].reason
    assert [program.closed for program in programs] == [True, True]


def test_a_game_that_cannot_start_stops_the_job(programs, monkeypatch):
    def refusing(self, request, response):
        response.error = api.ResponseCreateGame.InvalidMapData

    monkeypatch.setattr(StandIn, "on_create_game", refusing)

    with pytest.raises(Failure, match=r"did not start.*InvalidMapData"):
        sparring.evaluate(GAME, "random", matches=100, slots=1)
    assert [program.closed for program in programs] == [True, True]


def test_pysc2s_mock_environment_is_played_to_its_end(installed, monkeypatch):
    class Mock(mock_sc2_env.SC2TestEnv):
        def query(self, agent, request):
            raise AssertionError("the mock has no units to ask about")

    monkeypatch.setattr(engine, "Env", Mock)

    result = sparring.evaluate(f"{GAME},difficulty=1", "random", matches=1)

    assert (result.draws, result.results.decisions.tolist()) == (1, [[10]])
    assert (result.stats["supply"], result.stats["minerals_collected"]) == (21, 2130)


def test_the_command_launches_a_program_and_keeps_its_output_apart(installed, tmp_path):
    pytest.importorskip("websockets")
    # pysc2 finds a free port by listening on every interface for a moment. Tests keep to loopback.
    (tmp_path / "portpicker.py").write_text(
        "import socket\n"
        "def pick_unused_port():\n"
        "    with socket.create_server(('127.0.0.1', 0)) as server:\n"
        "        return server.getsockname()[1]\n"
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}

    done = cli("eval", GAME, "random", "bot:easy", "--matches", 1, "--json", env=environment)

    assert json.loads(done.stdout)["wins"] == 1
    assert "Listening on 127.0.0.1" in done.stderr and "TIMEOUT" not in done.stderr


def test_a_missing_game_is_explained_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("SC2PATH", str(tmp_path / "nowhere"))

    done = cli("train", "starcraft:Simple64", "--out", tmp_path / "run", status=2)

    assert "StarCraft II is not installed" in done.stderr and "SC2PATH" in done.stderr
    assert not done.stdout and not list(tmp_path.iterdir())
    assert "not installed" in cli_json("games", "starcraft")["missing"][0]
    with pytest.raises(InputError, match="not installed"):
        sparring.evaluate("starcraft:Simple64", "random")


@pytest.mark.parametrize(
    ("game", "players", "message"),
    [
        ("starcraft:Abyssal Reef LE", ["random"], "AbyssalReef is not installed.*Season4"),
        ("starcraft:AbysalReef", ["random"], "Did you mean abyssalreef"),
        (f"{GAME},race=elf", ["random"], "Unknown race"),
        (f"{GAME},difficulty=11", ["random"], "Unknown difficulty"),
        (f"{GAME},delay=0", ["random"], "from 1 to 128"),
        (f"{GAME},replays=absent", ["random"], "does not exist"),
        (f"{GAME},build_order=Pylon+Gatway", ["random"], "Did you mean gateway"),
        ("starcraft:MoveToBeacon,difficulty=easy", ["random"], "for one player"),
        (GAME, ["bot:easy", "bot:hard"], "seat 1 only"),
        (GAME, ["random", "bot:hardd"], "Did you mean hard"),
        (GAME, ["bot:replay"], "playback=FOLDER"),
    ],
)
def test_bad_names_are_explained(installed, game, players, message):
    with pytest.raises(InputError, match=message):
        sparring.evaluate(game, *players)


def test_a_build_without_the_general_move_command_is_refused(installed):
    [versions] = (installed / "Versions").iterdir()
    versions.rename(versions.with_name("Base69232"))  # Version 4.6.2.
    with pytest.raises(InputError, match=r"build 69232.*4\.7\.1 or later"):
        sparring.evaluate("starcraft:Simple64,difficulty=easy", "random", matches=1)
