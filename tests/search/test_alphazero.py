"""AlphaZero's targets, and what it learns. tests/training has its loss and `resume`."""

import numpy as np
import pytest
from adapters import simple_games as games

import sparring
from sparring.core.game import Space
from sparring.core.trajectory import Trajectory
from sparring.learners.base import Setup
from sparring.networks import Architecture, make_network

QUIET = {"algo": "alphazero", "evaluate_matches": 0}
SPACE = Space("test/1", (2,), (2,))


def learner(setup=None, **settings):
    network = make_network(SPACE, Architecture(hidden=(16,)), 0)
    settings = sparring.AlphaZero.Settings.pick({"reward_scale": 1, **settings})
    return sparring.AlphaZero(network, settings, setup or Setup())


def won_match(explored=(False, False, False)):
    """Three decisions that all look alike. Each search liked action 0."""
    steps = {
        "observations": np.array([[1, 0]] * 3, np.float32),
        "legal": np.ones((3, 2), bool),
        "policies": np.array([[1, 0]] * 3, np.float32),
        "values": np.array([0.1, 0.2, 0.4], np.float32),
        "explored": np.array(explored),
        "memory": np.zeros((3, 1), np.float32),
    }
    tails, rewards = {name: x[:1] for name, x in steps.items()}, np.array([0, 0, 1], np.float32)
    return Trajectory(SPACE, steps, rewards, tails, np.array([3]), np.array([True]))


@pytest.mark.parametrize(
    ("lam", "explored", "targets"),
    [
        (0, (0, 0, 0), (0.1, 0.2, 0.4)),
        (1, (0, 0, 0), (1, 1, 1)),
        (0.5, (0, 0, 0), (0.275, 0.45, 0.7)),
        (1, (0, 1, 0), (0.2, 0.2, 1)),  # What follows a random move says nothing of the position.
    ],
)
def test_a_value_target_lies_between_the_search_and_the_result(lam, explored, targets):
    found = learner(lam=lam).targets(won_match(np.array(explored, bool)))
    np.testing.assert_allclose(found, targets, rtol=1e-6)


def test_a_symmetry_teaches_a_position_that_was_never_played():
    swapped = np.array([1, 0])
    own = learner(Setup(symmetries=((swapped, swapped),)), reuse=1000, minibatch=16)
    own.learn(won_match(), 0)
    logits = own.network.infer(np.eye(2, dtype=np.float32), None)[0]
    assert logits[0, 0] > logits[0, 1] + 2 and logits[1, 1] > logits[1, 0] + 2


def test_it_learns_nim_perfectly(tmp_path):
    settings = {"steps": 4000, "slots": 32, "simulations": 8, "reuse": 16, "final_matches": 0}
    run = sparring.train(games.NIM, out=tmp_path, **QUIET, **settings)
    won = [stones for stones in range(1, 11) if stones % 4]
    legal = np.array(won)[:, None] >= [1, 2, 3]
    moves = sparring.load(run).probabilities(np.eye(11)[won], legal).argmax(axis=1)
    assert (moves + 1).tolist() == [stones % 4 for stones in won]
    assert sparring.exploit(games.NIM, f"{run.run},greedy=true").exploitability == 0


def test_it_learns_connect_four_from_itself_on_workers(tmp_path):
    settings = {"steps": 30_000, "slots": 128, "final_matches": 400}
    run = sparring.train("connect-four", workers=2, out=tmp_path, **QUIET, **settings)
    assert run.evaluation.win_rate > 0.8


def test_it_learns_where_the_seats_move_at_once(tmp_path):
    settings = {"steps": 3000, "slots": 16, "seat": 1, "against": "random", "reuse": 16}
    run = sparring.train("rps-w,rounds=2", out=tmp_path, **QUIET, **settings)
    assert run.evaluation.win_rate > 0.9


@pytest.mark.parametrize(
    ("game", "settings", "reason"),
    [
        ("evoman:2", {}, "no forward model"),
        ("connect-four", {"network": "lstm"}, "a network with memory"),
        ("connect-four", {"actions": "1+2"}, "restricted actions"),
        ("connect-four", {"reward": lambda previous, current: 0}, "Leave --reward out"),
    ],
)
def test_what_it_cannot_search_is_refused_before_anything_is_written(
    game, settings, reason, tmp_path
):
    with pytest.raises(sparring.InputError, match=reason):
        sparring.train(game, out=tmp_path / "run", **QUIET, **settings)
    assert not (tmp_path / "run").exists()
