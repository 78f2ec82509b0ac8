import itertools

import numpy as np
import pytest

import sparring
from sparring.games.matrix.payoffs import read_payoffs

CLEAN = "0,-1.5,2\n1,0,-1\n"
VALUES = [[0, -1.5, 2], [1, 0, -1]]


def saved(tmp_path, data):
    (path := tmp_path / "table.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return str(path)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        "# payoffs, to the row\n\n0, -1.5, 2\n\n1, 0, -1",
        "0;-1,5;2\n1;0;-1\n",
        "sep=;\n0;-1,5;2\n1;0;-1\n;;\n",
        "0\t-1.5\t2\n1\t0\t-1\n",
        '"0","-1,5","2"\n"1","0","-1"\n',
        ",left,middle,right\nup,0,-1.5,2\ndown,1,0,-1\n",
        "My game,,,\n,a,b,c\nup,0,\u22121.5,+2\ndown,1,0,-1\n",
    ],
)
def test_a_table_reads_as_people_save_it(data, tmp_path):
    values = read_payoffs(saved(tmp_path, data)).values
    assert values[..., 0].tolist() == (-values[..., 1]).tolist() == VALUES


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "no payoffs"),
        ("1,(2)\n3,4\n", "minus sign"),
        ("a,1,2\nTotal,1,2\n", "become an action"),
        ("1,2\n3\n", "line 2"),
        ("1,2\n3,x\n", "line 2"),
        ("1,2\n3,nan\n", "line 2"),
    ],
)
def test_a_bad_table_is_refused_by_line(data, message, tmp_path):
    with pytest.raises(sparring.InputError, match=message):
        read_payoffs(saved(tmp_path, data))


def test_a_general_sum_match_goes_to_the_higher_total(tmp_path):
    game = "matrix:" + saved(tmp_path, ",keep,tell\nkeep,3/3,0/5\ntell,5/0,1/1")
    match = sparring.rollout(game, "random,actions=keep", "random,actions=tell")
    assert (list(match.returns), list(match.outcomes)) == ([0, 100], [-1, 1])
    result = sparring.evaluate(game, "random,actions=tell", "random,actions=1", matches=4)
    assert (result.draws, result.mean_return) == (4, 20)
    assert result.stats["tell/tell"] == pytest.approx(1)


def test_each_joint_action_looks_different_with_ones_own_first():
    seen = {}
    for own, other in itertools.product(range(4), range(3)):
        env = sparring.to_gymnasium("rps-w", opponent=f"random,actions={other}", seat=1)
        assert not env.reset(seed=0)[0].any()
        observation, reward, *_ = env.step(own)
        assert reward == (1 if own == 3 else (own - other + 1) % 3 - 1)
        seen[own, other] = tuple(np.flatnonzero(observation))
    assert all(places == (own, 4 + other) for (own, other), places in seen.items())


def test_a_restriction_goes_by_names_that_are_numbers(tmp_path):
    (tmp_path / "bids.csv").write_text("bid,1,2,10\n1,0,-1,-1\n2,1,0,-1\n10,1,1,0\n")
    game = f"matrix:{tmp_path / 'bids.csv'},rounds=1"
    match = sparring.rollout(game, "random,actions=1", "random,actions=10")
    assert [own.actions.tolist() for own in match.decisions] == [[0], [2]]
