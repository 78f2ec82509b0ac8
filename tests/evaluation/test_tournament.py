import csv
import json

import numpy as np
import pytest
from evaluation.toys import Broken, Lottery, fixed_agent, moody_agent
from support import ROOT, cli

from sparring import InputError, evaluate, tournament
from sparring.evaluation.labels import player_label
from sparring.evaluation.nash import nash_equilibrium
from sparring.evaluation.ratings import ELO, bradley_terry
from sparring.registry import make_game, make_player
from sparring.reporting.crossplay import format_crossplay

HANDS = [f"random,actions={hand}" for hand in ("rock", "paper", "scissors")]
RPS = np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def test_a_cycle_is_named_though_the_ratings_are_level():
    table = tournament("rps", HANDS)

    np.testing.assert_array_equal(np.nan_to_num(table.scores, nan=0.5), (1 + RPS) / 2)
    np.testing.assert_allclose(table.ratings[0], 0, atol=1e-6)
    np.testing.assert_allclose(table.nash, [[1 / 3] * 3, [0.5] * 3], atol=1e-6)
    assert table.cycles == [[0, 2, 1]]
    assert f"{HANDS[0]} > {HANDS[2]} > {HANDS[1]} > {HANDS[0]}" in format_crossplay(table)


def test_equal_players_show_no_cycle():
    assert not tournament("rps", [fixed_agent("rps", [k] * 3) for k in range(10)]).cycles


def test_ratings_find_known_strengths_and_their_intervals_hold_them():
    truth, random = np.array([-150.0, -50, 50, 150]), np.random.default_rng(0)
    pairs, matches = np.transpose(np.triu_indices(4, 1)), np.full(6, 200)
    chances = 1 / (1 + np.exp((truth[pairs[:, 1]] - truth[pairs[:, 0]]) / ELO))
    inside = []
    for _ in range(15):
        scores = random.binomial(matches, chances) / matches
        ratings, spans = bradley_terry(4, pairs, scores, matches, matches)
        assert ratings == pytest.approx(truth, abs=45) and np.ptp(spans, axis=1).max() < 60
        inside += list((spans[:, 0] <= truth) & (truth <= spans[:, 1]))

    assert np.mean(inside) >= 0.88


def test_a_player_that_never_lost_has_a_finite_rating():
    ratings, spans = tournament("rps", [HANDS[0], "random,actions=0+1"]).ratings

    assert np.isfinite(spans).all() and spans[1, 0] > 200 and abs(ratings.sum()) < 1e-6


def test_the_nash_mixture_splits_copies_and_ignores_weak_players():
    table = RPS[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])]
    table = np.block([[table, np.ones((4, 1))], [-np.ones((1, 4)), 0]])

    assert nash_equilibrium(table).rows == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6, 0], abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (12, 12), (30, 5)])
def test_no_reply_beats_the_equilibrium(shape):
    table = np.random.default_rng(0).integers(0, 5, shape) / 4

    found = nash_equilibrium(table)

    assert (table @ found.columns).max() - (found.rows @ table).min() < 1e-4


def test_adding_a_player_plays_only_the_new_pairs(tmp_path):
    first = tournament("rps", [*HANDS[:2], "random"], out=tmp_path)

    second = tournament("rps", ["random", *HANDS], out=tmp_path)

    assert (first.played, second.played) == (3, 3)
    assert second.scores[0, 1] == first.scores[2, 0]
    assert second.pairs == tournament("rps", ["random", *HANDS], workers=2).pairs


def test_a_kept_result_is_not_used_once_it_is_stale(tmp_path):
    path, payoffs = tmp_path / "agent.safetensors", tmp_path / "table.csv"
    np.savetxt(payoffs, RPS, delimiter=",")
    game = f"matrix:{payoffs}"
    moody_agent(game).save(path)

    def played(**options):
        return tournament(game, [path, "random"], out=tmp_path / "out", **options).played

    assert [played(), played(), played(seed=1), played(matches=20)] == [1, 0, 1, 1]
    moody_agent(game, seed=1).save(path)
    assert played() == 1
    np.savetxt(payoffs, -RPS, delimiter=",")
    assert played() == 1
    for kept in (tmp_path / "out" / "pairs").iterdir():
        kept.write_text(kept.read_text()[:30])
    assert [played(), played(), played(fresh=True)] == [1, 0, 1]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("run-self-play", "0eb383718f11f2c1a31962ff"),
        ("random,actions=0+1", "ed993155bc5eb01d90fdaf0e"),
        ("mix:mix.toml", "1030e44cffab846424102f09"),
    ],
)
def test_the_labels_that_seed_pairs_are_those_of_the_first_release(name, label, monkeypatch):
    monkeypatch.chdir(ROOT / "tests/promises/format-1")

    assert player_label(name, make_player(name, make_game("rps-w"))) == label


def test_evaluate_plays_a_pair_again():
    players = ["random", "random,actions=0+1"]
    ((pair, result),) = tournament("rps", players).pairs.items()

    again = evaluate("rps", *(players[i] for i in pair), matches=200, seed=result.seed)

    assert (again.wins, again.draws) == (result.wins, result.draws)


def test_a_run_folder_stands_for_its_snapshots(tmp_path):
    for step in (10, 200, 3000):
        moody_agent("rps", seed=step).save(tmp_path / "agents" / f"{step}.safetensors")

    def names(*players):
        return [entrant.name for entrant in tournament("rps", players, matches=2).entrants]

    assert names(tmp_path) == [f"{tmp_path},at={step}" for step in (10, 200, 3000)]
    assert names(f"{tmp_path},at=all", "random") == [*names(tmp_path), "random"]
    assert names(tmp_path, "random") == [str(tmp_path), "random"]


def test_seats_that_differ_are_rated_apart():
    table = tournament("rps-w", ["random", fixed_agent("rps-w", [0, 0, 0, 20], seat=1)])

    assert [(e.player, e.seat) for e in table.entrants] == [(0, 0), (0, 1), (1, 1)]
    assert table.scores[2, 0] == 1 and np.isnan(table.scores[1, 2])
    assert table.nash[0].tolist() == [1, 0, 1]


def test_failed_matches_are_in_no_score():
    table = tournament("rps", [Broken(), *HANDS[:2]], matches=4)

    assert np.isnan(table.scores[0]).all() and table.scores[2, 1] == 1
    assert "4 of 4 matches ended in an error" in table.warnings[0]
    json.dumps(table.as_json(), allow_nan=False)


@pytest.mark.parametrize(
    ("game", "players", "message"),
    [
        ("rps", ["random", "random"], "two different players"),
        ("rps", ["random", "RANDOM"], "two different players"),
        ("rps", [], "two different players"),
        (Lottery(seats=1), HANDS, "one seat"),
    ],
)
def test_a_field_that_cannot_play_is_refused(game, players, message):
    with pytest.raises(InputError, match=message):
        tournament(game, players)


def test_the_command_writes_tables_in_which_names_stay_text(tmp_path):
    name = "=1+$x^$[bold].safetensors"
    moody_agent("rps").save(tmp_path / name)

    done = cli("tournament", "rps", name, *HANDS, "--json", cwd=tmp_path)

    printed = json.loads(done.stdout)
    folder = tmp_path / printed.pop("out")
    assert printed.items() <= json.loads((folder / "tournament.json").read_text()).items()
    assert (printed["players"], printed["played"]) == ([name, *HANDS], 6)
    with (folder / "ratings.csv").open(newline="") as file:
        assert {row["player"] for row in csv.DictReader(file)} == {f"'{name}", *HANDS}
    assert (folder / "crossplay.png").read_bytes().startswith(b"\x89PNG")
    mix = f"mix:{folder / 'nash.toml'}"
    assert "Win rate" in cli("eval", "rps", mix, "--matches", 10, cwd=tmp_path).stdout
