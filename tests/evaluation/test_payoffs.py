"""Tables that go by returns."""

import numpy as np
import pytest
import support

import sparring
from sparring.evaluation.general_sum import WHOLE, equilibrium
from sparring.evaluation.standings import CrossPlay

DILEMMA = "matrix:dilemma.csv,rounds=10"
KIND, MEAN = "random,actions=cooperate", "random,actions=defect"


@pytest.fixture(autouse=True)
def dilemma(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = ',cooperate,defect\ncooperate,"(3, 3)","(0, 5)"\ndefect,"(5, 0)","(1, 1)"\n'
    (tmp_path / "dilemma.csv").write_text(text)


def tit_for_tat(observation):
    return int(observation[3])


def test_an_evaluation_keeps_both_returns():
    result = sparring.evaluate(DILEMMA, KIND, MEAN, matches=4)
    assert (result.mean_return, result.opponent_return) == (0, 50)
    assert "opponent's return" in support.cli("eval", DILEMMA, KIND, MEAN, "--matches", 4).stdout


def test_a_dilemma_is_ranked_and_solved_by_returns():
    table = sparring.tournament(DILEMMA, [KIND, MEAN, tit_for_tat], matches=2)
    assert table.by == "returns"
    assert table.returns.tolist() == [[30, 0, 30], [50, 10, 14], [30, 9, 30]]
    assert table.mean_returns[0] == pytest.approx([20, 74 / 3, 23])
    weights, averages = table.nash
    assert weights[1] == 0 and weights @ averages == pytest.approx(30) == averages.max()
    by_wins = sparring.tournament(DILEMMA, [KIND, MEAN, tit_for_tat], matches=2, by="wins")
    assert by_wins.nash[0].tolist() == [0, 1, 0]


def test_a_table_by_returns_is_kept_shown_and_reported(tmp_path):
    words = ["tournament", DILEMMA, KIND, MEAN, "random", "--out", "t"]
    lines = support.cli(*words).stdout.splitlines()
    assert "mean return" in lines[2] and MEAN in lines[3] and "50, 0" in "".join(lines)
    again = sparring.tournament(DILEMMA, [KIND, MEAN, "random"], out="t")
    assert (again.played, again.kept) == (0, 6)
    assert np.array_equal(CrossPlay.from_json(again.as_json()).returns, again.returns)
    low, high = again.mean_returns[1][2]
    assert low < (40 + 5 + 22.5) / 3 < high < low + 2
    assert "highest mean return" in sparring.report("t", videos=0).findings[0]


def test_a_zero_sum_game_goes_by_wins_unless_asked():
    players = [f"random,actions={move}" for move in ("rock", "paper", "scissors")]
    assert sparring.tournament("rps", players, matches=2).by == "wins"
    table = sparring.tournament("rps", players, matches=2, by="returns")
    assert table.nash[0] == pytest.approx([1 / 3] * 3) and not table.mirrors


def test_a_game_that_does_not_say_is_judged_by_its_returns():
    from sparring.registry import make_game

    for name, by in ((DILEMMA, "returns"), ("rps", "wins")):
        game = make_game(name)
        game.zero_sum = game.winnable = None
        players = ["random", "random,actions=0", "random,actions=1"]
        assert sparring.tournament(game, players, matches=10).by == by


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("size", [1, 4, WHOLE + 2])
def test_nobody_gains_by_leaving_the_equilibrium(size, symmetric):
    random = np.random.default_rng(size)
    first = random.integers(0, 5, (size, size if symmetric else 3)).astype(float)
    second = first if symmetric else random.normal(size=first.T.shape)
    rows, columns = equilibrium(first, second, symmetric)
    for own, table, other in ((rows, first, columns), (columns, second, rows)):
        assert own.sum() == pytest.approx(1) and own.min() >= 0
        assert own @ table @ other == pytest.approx((table @ other).max(), abs=1e-4)
