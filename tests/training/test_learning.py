"""Each learner reaches a known answer, and none falls into the well-known traps."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from support import cli_json
from training import puzzles
from training.puzzles import Pairs, Puzzle, Recaller, Treadmill

import sparring
from sparring.core.game import Space
from sparring.core.trajectory import Trajectory
from sparring.learners.replay import Replay
from sparring.storage.run import Run

FILE = Path(puzzles.__file__)


def value_of(run, observation):
    [network] = sparring.load(run).networks.values()
    outputs = network.infer(np.array([observation], np.float32), np.zeros((1, 0), np.float32))[0][0]
    return outputs[network.space.choices]


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "vtrace"])
def test_the_column_seat_finds_its_winning_action(algo, tmp_path):
    run = sparring.train("rps-w", algo=algo, seat=1, steps=100_000, out=tmp_path)
    assert run.steps == 100_000
    assert run.evaluation.win_rate >= 0.99


def test_a_network_learns_from_an_observation_of_zeros(tmp_path):
    run = sparring.train("rps-w,rounds=1", seat=1, steps=100_000, out=tmp_path)
    assert run.evaluation.win_rate > 0.9


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_evoman_is_beaten(algo, tmp_path):
    run = sparring.train("evoman:2,start=random", algo=algo, steps=1_000_000, out=tmp_path)
    assert run.evaluation.win_rate >= 0.9


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_a_time_limit_is_not_the_end_of_the_world(algo, tmp_path):
    own = {"target_every": 10} if algo == "dqn" else {}
    settings = {"discount": 0.8, "reward_scale": 1, "learning_rate": 0.01, **own}
    run = sparring.train(Treadmill(length=2), algo=algo, out=tmp_path, **settings)
    # 1 / (1 - 0.8). Were the limit terminal, it would be (1.8 + 1) / 2.
    assert value_of(run, [1, 1, 1]) == pytest.approx(5, abs=0.1)


def test_a_match_cut_short_is_a_draw_at_a_time_limit(tmp_path):
    settings = {"discount": 0.8, "reward_scale": 1, "learning_rate": 0.01, "match_steps": 3}
    run = sparring.train(Treadmill(length=50), out=tmp_path, **settings)
    row = Run(run).metrics("train")[-2]
    assert (row["mean_decisions"], row["draws"]) == (3, row["matches"])
    assert value_of(run, [1, 1, 1]) == pytest.approx(5, abs=0.1)


def test_a_match_is_cut_after_its_seconds(tmp_path):
    run = sparring.train(Treadmill(length=50), steps=2000, match_seconds=1e-9, out=tmp_path)
    assert Run(run).metrics("train")[0]["mean_decisions"] == 1


def test_training_stops_at_its_limit_of_matches_or_time(tmp_path):
    assert sparring.train(Puzzle(length=4), max_matches=1024, out=tmp_path / "a").steps == 4096
    timed = sparring.train(Puzzle(), minutes=0.003, out=tmp_path / "b")
    assert Run(timed).config()["steps"] is None
    assert timed.steps >= 1024


@pytest.mark.parametrize("algo", ["ppo", "vtrace"])
def test_memory_recalls_a_cue_from_the_first_step(algo, tmp_path):
    game = Puzzle(length=4, hidden=True)
    settings = {"memory": 8, "learning_rate": 0.01, "rollout": 6}
    run = sparring.train(game, algo=algo, network="lstm", out=tmp_path / "a", **settings)
    assert run.evaluation.win_rate > 0.95
    agent = sparring.load(f"{run.run},greedy=true")
    for cue in (0, 1):
        memory = None
        for observation in (np.eye(3)[cue], [0, 0, 0], [0, 0, 0], [0, 0, 1]):
            action, memory = agent.predict(observation, memory=memory)
        assert action == cue
    assert sparring.train(game, algo=algo, out=tmp_path / "b").evaluation.win_rate < 0.6


def test_a_recurrent_student_keeps_its_own_memory_of_its_teachers_matches(tmp_path):
    settings = {"network": "lstm", "memory": 8, "rollout": 3, "learning_rate": 0.01}
    game = Puzzle(length=4, hidden=True)
    run = sparring.train(game, algo="clone", teacher=Recaller(), out=tmp_path, **settings)
    assert run.evaluation.win_rate > 0.95


def test_the_normaliser_is_saved(tmp_path):
    game = f"py:{FILE}:Puzzle,scale=100,offset=5000"
    run = sparring.train(game, normalise=True, out=tmp_path)
    assert run.evaluation.win_rate > 0.95
    again = cli_json("eval", game, tmp_path, "--matches", 500, "--seed", run.evaluation.seed)
    assert again["wins"] == run.evaluation.wins


def test_convolutions_learn_on_a_board(tmp_path):
    pytest.importorskip("pyspiel")
    settings = {"network": "conv", "channels": 8, "learning_rate": 0.005, "minibatch": 256}
    run = sparring.train("openspiel:tic_tac_toe", seat=0, steps=60_000, out=tmp_path, **settings)
    assert run.evaluation.win_rate > 0.8  # A random first player wins 0.585.


@pytest.mark.parametrize("algo", ["ppo", "vtrace"])
def test_ones_own_autoregressive_network_never_breaks_its_mask(algo, tmp_path):
    settings = {"network": f"py:{FILE}:Chained", "learning_rate": 0.05}
    run = sparring.train(Pairs(), algo=algo, out=tmp_path, **settings)
    assert run.evaluation.win_rate > 0.95
    assert not any(row["errors"] for row in Run(run).metrics())
    actions, _ = sparring.load(run).predict(np.zeros((500, 3)))
    assert (actions[:, 0] != actions[:, 1]).all()


def test_exploration_is_off_in_evaluation(tmp_path):
    settings = {"algo": "dqn", "epsilon_end": 1, "seat": 1, "steps": 30_000}
    run = sparring.train("rps-w", out=tmp_path, **settings)
    rows = Run(run).metrics("train")
    assert {row["exploration"] for row in rows} == {1}
    assert sum(row["wins"] for row in rows) < 0.95 * sum(row["matches"] for row in rows)
    assert run.evaluation.win_rate == sparring.evaluate("rps-w", run).win_rate == 1


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_a_restriction_is_part_of_the_agent(algo, tmp_path):
    run = sparring.train(
        "rps-w", algo=algo, seat=1, actions="0+1+2", steps=20_000, out=tmp_path / "a"
    )
    later = sparring.train("rps-w", start_from=run, steps=20_000, out=tmp_path / "b")
    for folder in (run, later):
        assert sparring.load(folder).probabilities(np.zeros(7))[3] == 0
        assert sparring.evaluate("rps-w", folder, matches=200).stats["rock/winner"] == 0


def test_a_clone_copies_a_restricted_mix_and_can_be_trained_further(tmp_path):
    mix = tmp_path / "mix.toml"
    mix.write_text('[players]\n"random,actions=0" = 3\n"random,actions=1" = 1\n')
    game = "rps-w,rounds=1"
    clone = sparring.train(
        game, algo="clone", teacher=f"mix:{mix}", seat=1, steps=100_000, out=tmp_path / "a"
    )
    probabilities = sparring.load(clone).probabilities(np.zeros(7))
    np.testing.assert_allclose(probabilities, [0.75, 0.25, 0, 0], atol=0.02)
    settings = {"against": "random,actions=0", "start_from": clone, "steps": 100_000}
    assert sparring.train(game, out=tmp_path / "b", **settings).evaluation.win_rate > 0.95


def test_asymmetric_self_play_trains_a_network_for_each_seat(tmp_path):
    run = sparring.train("rps-w", against="self", steps=300_000, out=tmp_path)
    assert len(sparring.load(run).networks) == 2
    assert run.evaluation.by_seat[1].win_rate >= 0.99


def test_self_play_settles_where_plain_gradients_circle(tmp_path):
    table = tmp_path / "biased.csv"
    table.write_text("0,-1,2\n1,0,-1\n-2,1,0\n")  # Its equilibrium is 1/4, 1/2, 1/4.
    game = f"matrix:{table},rounds=1"

    def worst_late(name, **settings):
        run = sparring.train(game, against="self", steps=1_000_000, out=tmp_path / name, **settings)
        late = list(Run(run).agents().values())[5:]
        return max(sparring.exploit(game, agent).exploitability for agent in late)

    assert (
        worst_late("default") < 0.08 < 0.2 < worst_late("plain", magnet=0, entropy=0, live_share=1)
    )


def test_replay_holds_n_step_transitions_within_its_bound():
    def columns(*numbers):
        seen = np.array(numbers, np.float32)[:, None]
        return {
            "observations": seen,
            "legal": seen == seen,
            "actions": np.zeros((len(seen), 1), int),
        }

    space, rewards = Space("test/1", (1,), (1,)), np.array([1, 2, 4, 8, 16], np.float32)
    ends = (np.array([3, 2]), np.array([True, False]))
    trajectory = Trajectory(space, columns(0, 1, 2, 3, 4), rewards, columns(9, 5), *ends)
    # By state: the rewards of two steps at a discount of 1/2, the discount left, the state ahead.
    expected = {(0, 2, 0.25, 2), (1, 4, 0, 9), (2, 4, 0, 9), (3, 16, 0.25, 5), (4, 16, 0.5, 5)}
    for capacity, kept in ((10, expected), (3, {row for row in expected if row[0] > 2})):
        replay = Replay(space, capacity)
        for _ in range(5):
            replay.add(trajectory, n=2, discount=0.5)
        batch = replay.sample(200, np.random.default_rng(0))
        names = ("observations", "rewards", "discounts", "next_observations")
        assert set(zip(*(batch[name].ravel().tolist() for name in names), strict=True)) == kept
        assert len(replay) == capacity


def test_the_shipped_leduc_agent_is_near_equilibrium():
    pytest.importorskip("pyspiel")
    assert sparring.exploit("openspiel:leduc_poker", "zoo:leduc").exploitability < 0.05


def test_the_last_agent_has_the_mean_weights_of_the_last_share(tmp_path):
    def keep(run):
        history.append((run.progress, run.agent.tensors()[0]["weights.layers.0.weight"]))

    def last(run):
        return sparring.load(run).tensors()[0]["weights.layers.0.weight"]

    history, options = [(0, None)], {"seat": 1, "steps": 20_000, "slots": 32, "average": 0.5}
    run = sparring.train("rps-w", out=tmp_path / "whole", callback=keep, **options)
    late = [weights for (began, _), (_, weights) in pairwise(history) if began >= 0.5]
    assert 5 < len(late) < len(history) - 5 and np.abs(late[0] - late[-1]).max() > 1e-3
    np.testing.assert_allclose(last(run), np.mean(late, axis=0), atol=1e-6)
    np.testing.assert_array_equal(last(sparring.resume(run)), last(run))
    stop = [keep, lambda run: run.progress > 0.8 and run.stop()]
    run = sparring.train("rps-w", out=tmp_path / "stopped", callback=stop, **options)
    np.testing.assert_array_equal(last(run), history[-1][1])


def test_the_barrier_keeps_a_bad_action_in_play(tmp_path):
    def rarest(barrier):
        options = {"seat": 1, "steps": 150_000, "entropy": 0, "barrier": barrier}
        run = sparring.train("rps-w,rounds=1", out=tmp_path / str(barrier), **options)
        return sparring.load(run).probabilities([0] * 7).min()

    assert rarest(0) < 0.003 < 0.01 < rarest(0.5) < 0.2


def test_self_play_comes_near_the_equilibrium_of_kuhn_poker(tmp_path):
    pytest.importorskip("pyspiel")
    game = "openspiel:kuhn_poker"
    run = sparring.train(game, against="self", steps=3e6, evaluate_matches=0, out=tmp_path)
    assert sparring.exploit(game, run).exploitability < 0.015  # That of `random` is 0.458.


def test_an_agents_value_is_in_the_games_own_units(tmp_path):
    agent = sparring.load(sparring.train(Puzzle(), reward_scale=0.2, out=tmp_path / "ppo"))
    assert agent.value([1, 0, 1]) == pytest.approx(1, abs=0.1)
    assert agent.module()(torch.tensor([[1.0, 0, 1]]))[1].item() == pytest.approx(1, abs=0.1)
    run = sparring.train(Puzzle(), algo="vtrace", steps=100, out=tmp_path / "vtrace")
    with pytest.raises(sparring.InputError, match="has no values"):
        sparring.load(run).value([1, 0, 1])
