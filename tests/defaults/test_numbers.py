"""A number is given only where it means something."""

from pathlib import Path

import numpy as np
import pytest
from defaults.common import PAPER, ROCK, SCISSORS, TINY, load, write
from llm_rewards import HEAD, fenced
from scipy import stats
from support import cli, need_program

import sparring
from sparring.evaluation.intervals import mean_interval
from sparring.reporting.rewards import format_search
from sparring.storage.run import Run
from sparring.workflows.rewards.search import search_rewards

pytestmark = pytest.mark.usefixtures("undrawn")

STRONG = "Mewtwo\nAbility: Pressure\nEVs: 252 SpA\n- Psychic\n"
WEAK = "Magikarp\nAbility: Swift Swim\nEVs: 4 HP\n- Splash\n"
TEAMS = "pokemon:gen9anythinggoes,team=strong.txt,opponent_team=weak.txt"


@pytest.mark.parametrize("game", ["gym:Blackjack-v1", "openspiel:2048", "matrix:team.csv"])
def test_a_game_without_winners_has_a_mean_return_and_no_win_rate(game):
    write({"team.csv": "1/1,0/0\n0/0,2/2\n"})
    result = sparring.evaluate(game, "random", matches=30)
    low, high = result.return_interval
    assert result.win_rate is result.interval is None and low < result.mean_return < high


def test_no_command_gives_blackjack_a_win_rate():
    shown = cli("train", "gym:Blackjack-v1", "--steps", 1024, "--out", "run")
    assert "Mean return" in shown.stdout and "95% interval" in shown.stdout
    assert "win" not in (shown.stdout + shown.stderr).lower()
    assert {row["win_rate"] for row in Run("run").metrics()} == {None}
    [score] = sparring.report("run").scores
    assert score["metric"] == "mean_return" and score["low"] < score["iqm"] < score["high"]
    assert sparring.audit("run", at="last", matches=20).checkpoints[0].predict.win_rate is None


def test_a_game_without_winners_has_no_verdict_and_no_ratings():
    write({"team.csv": "1/1,0/0\n0/0,2/2\n"})
    assert sparring.evaluate("matrix:team.csv", "random", sprt=True).sprt is None
    with pytest.raises(sparring.InputError, match="no winners"):
        sparring.tournament("matrix:team.csv", ["random", "random,actions=1"], by="wins")
    table = sparring.tournament("matrix:team.csv", ["random,actions=0", "random,actions=1"])
    assert table.by == "returns" and table.nash[0].tolist() == [0, 1]


def test_rivals_who_always_draw_have_a_win_rate():
    assert sparring.evaluate("rps", ROCK, ROCK, matches=4).win_rate == 0


@pytest.mark.parametrize("count", [2, 3, 5, 6, 40])
def test_the_interval_of_a_mean_is_student_s(count):
    values = np.random.default_rng(0).normal(size=count)
    peer = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values, np.arange(count)) == pytest.approx(peer, abs=0.01)


@pytest.mark.parametrize("game", ["evoman:2", "evoman:1+2+3"])
def test_a_fight_that_is_repeated_has_no_interval(game):
    result = sparring.evaluate(game, "zoo:evoman,greedy=true", matches=100)
    assert result.deterministic and result.interval is result.return_interval is None
    assert result.win_rate == 1


def test_the_command_says_that_nothing_is_random():
    shown = cli("eval", "rps", PAPER, ROCK).stdout
    assert "Win rate 100.0% (nothing is random" in shown and "99." not in shown
    table = sparring.tournament("rps", [ROCK, PAPER, SCISSORS], out="t")
    assert np.isnan(table.intervals).all() and np.isnan(table.ratings[1]).all() and table.cycles
    assert "nothing is random" in sparring.report("t").findings[0]


def test_a_draw_among_fixed_players_keeps_its_interval():
    write({"mix.toml": f'[players]\n"{ROCK}" = 1\n"{SCISSORS}" = 1'})
    low, high = sparring.evaluate("rps", PAPER, "mix:mix.toml", matches=200).interval
    assert low < 0.5 < high


def test_two_seeds_give_more_than_their_range():
    for seed in (0, 1):
        sparring.train(
            "rps", steps=64, seed=seed, out=f"runs/{seed}", **TINY | {"final_matches": 50}
        )
    score = next(row for row in sparring.report("runs").scores if row["metric"] == "win_rate")
    assert 0 <= score["low"] < score["min"] <= score["max"] < score["high"] <= 1


def test_the_player_keeps_its_team_and_others_go_by_seat():
    need_program("node")
    write({"strong.txt": STRONG, "weak.txt": WEAK})
    assert sparring.evaluate(TEAMS, "random", matches=8).win_rate == 1
    assert sparring.evaluate(TEAMS, "random", matches=8, seat="both").win_rate == 0.5
    assert sparring.tournament(TEAMS, ["random", "bot:max-damage"], matches=8).scores[0, 1] == 0.5

    small = TINY | {"steps": 16, "network": "mlp", "slots": 2}
    assert sparring.train(TEAMS, **small).evaluation.win_rate == 1
    assert sparring.train(TEAMS, against="self", **small).evaluation.win_rate == 0.5
    stored = sparring.train(TEAMS, seat="both", out="run", **small)
    write({"run/run.json": Path("run/run.json").read_text().replace('"both"', "null")})
    assert sparring.resume(stored, steps=32).evaluation.win_rate == 0.5


@pytest.mark.parametrize("confirmations", [0, 2])
def test_a_reward_that_does_harm_is_not_offered(scripted, confirmations):
    author = scripted(fenced(HEAD + "-9.0 * (current.own_action == 3)\n")).player()
    counts = {"rounds": 1, "matches": 50, "recorded": 8, "confirmations": confirmations}
    settings = counts | {"slots": 32, "rollout": 8, "learning_rate": 0.01}
    result = search_rewards("rps-w", author, seat=1, steps=4000, out="s", settings=settings)

    assert result["best"]["win_rate"] < result["baseline"]["win_rate"]
    assert load("s/result.json")["best"]["file"] is None and not Path("s/best.py").exists()
    assert "Train on it" not in format_search(result)
