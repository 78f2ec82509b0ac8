"""Strategies, playback and whole updates, with the stand-in as the game."""

import json

import numpy as np
import pytest
from starcraft import recorded, standin
from starcraft.archives import BEGUN, BORN, unit, upgrade, write_replay
from starcraft.standin import StandIn
from starcraft.test_matches import GAME, NAMES, Scripted
from support import shared

import sparring
from sparring.core.arena import Arena
from sparring.core.results import FixedSchedule, Matches
from sparring.games import strategy as z
from sparring.games.starcraft.catalogue import VOCABULARY
from sparring.games.starcraft.controls import DELAY, FIRST_PICK, QUEUE, TYPE
from sparring.learners import LEARNERS
from sparring.registry import make_game, make_player
from sparring.support.errors import InputError
from sparring.training.resolve import defaults
from sparring.workflows.strategy import strategy

SOLO = f"{GAME},difficulty=easy"
SMALL = {"hidden": (32, 32), "memory": 16, "channels": (4,), "entity_width": 16, "slots": 2}
SMALL |= {"evaluate_matches": 0, "final_matches": 2}


def pack(folder, build=standin.BUILD):
    """Write a Terran's win over a Zerg as Blizzard's packs have it, without tracker events."""
    folder.mkdir(exist_ok=True)
    races = [{"PlayerID": 1, "AssignedRace": "Terr"}, {"PlayerID": 2, "AssignedRace": "Zerg"}]
    summary = {"GameVersion": f"4.10.0.{build}", "BaseBuild": f"Base{build}", "Players": races}
    write_replay(folder / f"{build}.SC2Replay", None, build=build, summary=summary)
    return folder


def turns(name, player, matches=1):
    """Return each decision's loop, observation, action and bonuses, and the results."""
    game, log, numbers = make_game(name), [], np.arange(matches)

    def note(turn, actions):
        loop = int(turn.table.facts(0, turn.slots)[0, 0])
        bonuses = dict(zip(game.bonuses, turn.table.bonuses(0, turn.slots)[0], strict=True))
        log.append((loop, turn.observations[0], actions[0].tolist(), bonuses))

    player = make_player(player, game) if isinstance(player, str) else player
    schedule = FixedSchedule([player], Matches(numbers, numbers, np.zeros((matches, 1), int)))
    with Arena(game, schedule, seed=0, slots=1, on_turn=note) as arena:
        return log, arena.play()


def test_strategies_come_from_the_winners_of_the_seats_own_race(tmp_path):
    folder = shared("starcraft")
    (saved := tmp_path / "z.json").write_text(json.dumps(strategy(folder).as_json()))

    found = make_game(f"{SOLO},race=zerg,replays={folder}").strategies

    assert {race: [s.order[:4] for s in own] for race, own in found.items()} == {
        "protoss": [("Pylon", "Gateway", "Assimilator", "Nexus")],
        "zerg": [("Extractor", "Overlord", "SpawningPool", "Extractor")],
    }
    assert make_game(f"{SOLO},race=zerg,replays={saved}").strategies == found
    with pytest.raises(InputError, match="no match that a terran player won"):
        make_game(f"{SOLO},race=terran,replays={folder}")


def test_a_strategy_holds_only_what_an_agent_can_build(tmp_path, caplog):
    events = [
        unit(0, BORN, 1, "Drone", 1),
        unit(5, BORN, 2, "Broodling", 1),
        unit(6, BEGUN, 3, "SpawningPool", 1),
        upgrade(7, "ZerglingMovementSpeed", 1),
        upgrade(8, "MarineSkin", 1),
    ]
    path = write_replay(tmp_path / "a.SC2Replay", events)

    assert make_game(f"{SOLO},race=zerg,replays={path}").strategies["zerg"] == [
        z.Strategy(("SpawningPool",), {"SpawningPool": 1}, frozenset({"zerglingmovementspeed"}))
    ]
    assert "no command builds them: 'Broodling'" in caplog.text


@pytest.mark.parametrize("text", ["", "[]", '{"replays": [{"players": [{"result": "Win"}]}]}'])
def test_a_file_without_strategies_is_refused(tmp_path, text):
    (path := tmp_path / "z.json").write_text(text)

    with pytest.raises(InputError, match="does not hold strategies"):
        make_game(f"{SOLO},replays={path}")


def test_following_a_strategy_is_rewarded_and_never_alters_the_result(programs, monkeypatch):
    monkeypatch.setattr(z, "ACTIVE", 1.0)
    monkeypatch.setattr(StandIn, "winner", 2)
    game = f"{SOLO},build_order=supplydepot+barracks,score=0.01"

    log, results = turns(game, Scripted("Build_SupplyDepot_pt"), matches=2)

    # The first depot is the order's first item. The second is in the barracks' place.
    paid = {name: [bonuses[name] for *_, bonuses in log] for name in log[0][3]}
    np.testing.assert_allclose(paid["build_order"], [0, 4 / 20, 4 / 20] * 2)
    np.testing.assert_allclose(paid["unit_counts"], [0, 6 / 20, 0] * 2)
    np.testing.assert_allclose(paid["score"], [0, 1, 2] * 2)
    coming = [seen[2 : 2 + len(VOCABULARY.columns)].argmax() for _, seen, *_ in log[:2]]
    assert coming == [VOCABULARY.columns["SupplyDepot"], VOCABULARY.columns["Barracks"]]
    assert results.outcomes.tolist() == results.returns.tolist() == [[-1], [-1]]


def test_playback_stops_just_before_each_command(programs, tmp_path):
    log, results = turns(f"{SOLO},blank=0,playback={pack(tmp_path / 'pack')}", "bot:replay")

    picks = slice(FIRST_PICK, FIRST_PICK + 2)
    assert [(loop, NAMES[a[TYPE]], a[DELAY] + 1, a[QUEUE], a[picks]) for loop, _, a, _ in log] == [
        (0, "no_op", 5, 0, [0, 0]),
        (5, "Train_SCV_quick", 1, 0, [4, 16]),
        (5, "Build_SupplyDepot_pt", 35, 1, [0, 16]),
        (40, "no_op", 128, 0, [0, 0]),  # The command that no unit could obey.
        (168, "no_op", 32, 0, [0, 0]),
        (200, "Build_Refinery_pt", 60, 0, [1, 16]),
        (260, "Attack_unit", 1, 0, [0, 1]),  # Four units are two commands' worth.
        (260, "Attack_unit", 40, 0, [2, 3]),
    ]
    assert results.outcomes.tolist() == [[1]] and results.stats[0, -2:].tolist() == [5, 1]
    assert {start.observed_player_id for start in programs[0].asked("start_replay")} == {1}
    assert not programs[0].asked("action")
    # From the first decision, z is what this player is going to build.
    ahead = log[0][1][2 : VOCABULARY.size].reshape(-1, len(VOCABULARY.columns))[:2].argmax(axis=1)
    assert ahead.tolist() == [VOCABULARY.columns["SupplyDepot"], VOCABULARY.columns["Refinery"]]


def test_playback_needs_no_answers_to_queries(programs, monkeypatch, tmp_path):
    monkeypatch.setattr(StandIn, "answers_in_replays", False)

    _, results = turns(f"{SOLO},race=zerg,playback={pack(tmp_path / 'pack')}", "bot:replay")

    assert results.outcomes.tolist() == [[-1]] and results.stats[0, -2:].tolist() == [6, 0]


def test_replays_of_a_build_that_is_not_installed_are_named(installed, tmp_path):
    game = f"{SOLO},playback={pack(tmp_path / 'pack', 80949)}"

    with pytest.raises(InputError, match=r"only on its own build.*lacks 80949"):
        sparring.train(game, algo="clone", teacher="bot:replay", out=tmp_path / "run")


@pytest.mark.parametrize("algo", LEARNERS)
def test_no_learner_launches_more_than_two_slots_of_games_unasked(algo):
    assert defaults(make_game(GAME), LEARNERS[algo], "self")["slots"] == 2


def test_a_clone_learns_the_replay_and_then_plays_live(programs, tmp_path):
    game = f"{SOLO},playback={pack(tmp_path / 'pack')}"
    settings = {**SMALL, "rollout": 8, "epochs": 8, "learning_rate": 0.01, "steps": 96}

    run = sparring.train(game, algo="clone", teacher="bot:replay", out=tmp_path / "a", **settings)

    rows = [json.loads(line) for line in (tmp_path / "a/metrics.jsonl").read_text().splitlines()]
    losses = [row["policy_loss"] for row in rows if row["kind"] == "train"]
    assert losses[-1] < losses[0] / 2
    assert run.evaluation.errors == 0
    assert sum(len(program.asked("create_game")) for program in programs) == 2  # The evaluation's.


@pytest.mark.parametrize(("algo", "against"), [("vtrace", "self"), ("ppo", "bot:hard")])
def test_a_whole_update_moves_the_weights(programs, monkeypatch, tmp_path, algo, against):
    begin, real = StandIn.begin, recorded.match()[1][0][5].observation.raw_data.units

    def among_real_units(self, *arguments):
        begin(self, *arguments)
        self.units = list(real)

    monkeypatch.setattr(StandIn, "begin", among_real_units)
    game = f"{GAME},build_order=SupplyDepot,score=0.001"
    first = sparring.train(game, steps=1, learning_rate=0, out=tmp_path / "a", rollout=2, **SMALL)

    run = sparring.train(
        game, algo=algo, against=against, start_from=first, steps=24, out=tmp_path / "b", **SMALL
    )

    [before], [after] = (sparring.load(folder).tensors() for folder in (first, run))
    moved = {name.split(".")[1] for name in before if (before[name] != after[name]).any()}
    assert moved >= {"scalar", "entities", "spatial", "trunk", "core", "heads"}
    assert all(np.isfinite(weights).all() for weights in after.values())
    assert (run.steps, run.evaluation.errors) == (24, 0)
