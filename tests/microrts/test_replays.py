"""Recording, playing back and learning from replays."""

import json

import numpy as np
import pytest

import sparring
from sparring.core.arena import Arena
from sparring.core.results import FixedSchedule, Matches
from sparring.games.microrts.layout import VOCABULARY
from sparring.games.microrts.replays import read_replay, read_replays
from sparring.games.strategy import Tracker
from sparring.registry import make_game, make_player

pytestmark = pytest.mark.usefixtures("engine")
BRIEF = {"slots": 8, "evaluate_matches": 0, "final_matches": 2, "hidden": (32, 32)}


def play_back(path, options="", on_turn=None):
    game = make_game(f"microrts:{read_replay(path).map},replays={path}{options}")
    seat = read_replay(path).winner
    players = [make_player(name, game) for name in ("bot:winner", "bot:loser")]
    matches = Matches(np.arange(1), np.arange(1), np.array([[seat, 1 - seat]]))
    with Arena(game, FixedSchedule(players, matches), seed=0, slots=1, on_turn=on_turn) as arena:
        arena.play()
        return arena.table.replay(0)


@pytest.mark.parametrize(
    ("game", "first", "second"),
    [
        ("8x8,noise=0.1", "bot:coac", "bot:worker-rush"),
        ("8x8", "bot:mayari", "bot:light-rush"),
        # Mayari changes the orders of busy units, and its workers stand between two mines.
        ("NoWhereToRun9x8,noise=0.02", "bot:mayari", "bot:coac"),
        ("16x16", "bot:ranged-rush", "random"),
        ("8x8,fog=true", "bot:po-heavy-rush", "bot:random"),
    ],
)
def test_a_replay_plays_back_through_an_agents_actions(tmp_path, game, first, second):
    sparring.evaluate(f"microrts:{game},record={tmp_path}", first, second, matches=2, warn=False)
    paths = list(tmp_path.iterdir())
    assert len(paths) == 2
    for path in paths:
        kept, again = read_replay(path), play_back(path)
        assert (again.winner, again.ticks) == (kept.winner, kept.ticks)
        assert again.strategies == kept.strategies
        np.testing.assert_array_equal(again.orders, kept.orders)


def test_copies_of_a_match_are_kept_once(tmp_path):
    game = f"microrts,record={tmp_path}"
    sparring.evaluate(game, "bot:worker-rush", "bot:light-rush", matches=6, warn=False)
    assert {replay.players for replay in read_replays(str(tmp_path))} == {
        ("worker-rush", "light-rush"),
        ("light-rush", "worker-rush"),
    }
    assert len(list(tmp_path.iterdir())) == 2


def test_z_comes_from_winners_and_a_teacher_gets_its_own_replays(replays):
    kept = read_replays(str(replays))
    winners = [replay.strategies[replay.winner] for replay in kept if replay.winner is not None]
    given = make_game(f"microrts,replays={replays}").sites[0].strategies
    assert sorted(z.order for z in given) == sorted(z.order for z in winners)
    assert {z.order[0] for z in given} == {"worker", "barracks"}

    path, seen = min(replays.glob("light-rush*")), []
    play_back(path, ",blank=0", lambda turn, _: seen.append(turn.observations[0]))
    expected = Tracker(VOCABULARY, 1)
    expected.start(0, read_replay(path).strategies[0], 0)
    np.testing.assert_array_equal(seen[0][-VOCABULARY.size :], expected.features[0])


@pytest.mark.parametrize("critics", [False, True])
def test_clone_then_league_with_strategies(replays, tmp_path, critics):
    game = f"microrts,replays={replays},ticks=400,score=0.1"
    clone = sparring.train(
        game,
        algo="clone",
        teacher="bot:winner",
        against="bot:loser",
        steps=2500,
        out=tmp_path / "clone",
        evaluate_against="bot:passive",
        **BRIEF,
    )
    rows = list(map(json.loads, (tmp_path / "clone" / "metrics.jsonl").read_text().splitlines()))
    agreement = [row["agreement"] for row in rows if row["kind"] == "train"]
    assert np.mean(agreement[-3:]) > max(0.5, agreement[0] + 0.15)

    small = {"rollout": 16, "table_matches": 1, "table_players": 2, "league_exploiters": 0}
    small |= {"critics": critics}
    sparring.league(
        game, algo="vtrace", start_from=clone, steps=512, out=tmp_path / "league", **BRIEF, **small
    )
    rows = list(map(json.loads, (tmp_path / "league" / "metrics.jsonl").read_text().splitlines()))
    last = [row for row in rows if row["kind"] == "train"][-1]
    for reward in ("game", *("build_order", "units", "unit_counts", "score") * critics):
        assert np.isfinite(last[f"value_loss.{reward}"])
    assert last["teacher_kl"] > 0


def test_the_winner_needs_the_loser(replays):
    with pytest.raises(sparring.InputError, match="opponent must be bot:loser"):
        sparring.evaluate(f"microrts,replays={replays}", "bot:winner", "bot:coac", matches=2)
    with pytest.raises(sparring.InputError, match="has a winner on 16x16"):
        make_game(f"microrts:16x16,replays={replays}")


def test_a_replay_reads_the_same_after_an_editor_saved_it(replays, tmp_path):
    path = min(replays.iterdir())
    text = json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n")
    (tmp_path / "MATCH.JSON").write_bytes(text.encode("utf-8-sig"))
    (tmp_path / "._MATCH.JSON").write_bytes(b"\0\5\26\7")
    [replay] = read_replays(str(tmp_path))
    np.testing.assert_array_equal(replay.orders, read_replay(path).orders)


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "replay"},
        {"winner": 2},
        {"map": 8},
        {"orders": [[0, 0, 1, 1, 1, 1]]},
        {"orders": [[0, 0, 1, 1, 99, 1, 2]]},
        {"orders": [[0, 0, 1, 1, 1, -1, 2]]},
        {"orders": [[2**40, 0, 1, 1, 1, 1, 2]]},
        {"orders": [[9, 0, 1, 1, 1, 1, 2], [0, 0, 1, 1, 1, 1, 2]]},
        {"strategies": [{"build_order": ["tank"]}] * 2},
        {"strategies": []},
        None,
    ],
)
def test_a_damaged_replay_is_named(replays, tmp_path, damage):
    text = min(replays.iterdir()).read_text()
    (tmp_path / "bad.json").write_text(
        json.dumps(json.loads(text) | damage) if damage else text[:99]
    )
    with pytest.raises(sparring.InputError, match=r"bad\.json is not a whole microRTS replay"):
        make_game(f"microrts,replays={tmp_path}")
