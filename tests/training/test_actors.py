"""Actors: who plays whom, what is recorded, and processes that die."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support import command
from training.puzzles import Puzzle, PuzzleTable

import sparring
from sparring.learners.vtrace import GAME
from sparring.storage.run import Run
from sparring.support.names import SELF
from sparring.support.state import section
from sparring.training.actor import Actor, Opponent, RolloutRequest
from sparring.training.actors import ActorPool
from sparring.training.config import Request
from sparring.training.matchmaking import Stages
from sparring.training.trainee import Trainee
from sparring.workflows.train import prepare

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def trainee_for(game, **arguments):
    return Trainee(*prepare(Request(game=game, **arguments))[:2])


def always(trainee, action):
    """Return weights that always take one action."""
    weights = trainee.agent.tensors()
    bias = max(name for name in weights[0] if name.endswith("bias"))
    weights[0][bias][action] = 100
    return weights


def collect(trainee, steps=2000, opponent="random"):
    fixed = {} if trainee.inputs.game.seats == 1 else {"other": opponent}
    actor = Actor(trainee.actor_config(fixed), seed=0)
    order = RolloutRequest(trainee.agent.tensors(), steps, [Opponent(key, 1) for key in fixed])
    return actor.collect(order).trajectories


def test_an_opponent_stays_the_same_for_a_whole_match():
    trainee = trainee_for("rps", against="self", settings={"slots": 16})
    actor, seen = Actor(trainee.actor_config({}), seed=0), set()
    for turn in range(200):  # Each rollout is far shorter than a match, and brings a new opponent.
        opponent = Opponent(f"always {turn % 3} {turn}", 1, always(trainee, turn % 3))
        rollout = actor.collect(RolloutRequest(trainee.agent.tensors(), 16 * 3, [opponent]))
        for key, rows in rollout.opponents.items():
            for row in rows:
                joint = rollout.results.stats[row].reshape(3, 3)
                theirs = joint.sum(axis=rollout.seats[row])
                assert theirs[int(key.split()[1])] == pytest.approx(1)
                seen.add(key)
    assert len(seen) > 20
    assert len(actor.players) < 6


def test_a_snapshot_shares_nothing_with_the_live_network():
    trainee = trainee_for("rps", against="self")
    pool = Stages(trainee.config, [trainee])
    before = {name: values.copy() for name, values in pool.pool[0][0].items()}
    trainee.learn(collect(trainee), 0)
    for name, live in trainee.agent.tensors()[0].items():
        np.testing.assert_array_equal(pool.pool[0][0][name], before[name])
        assert not np.array_equal(live, before[name])


def test_opponents_and_seats_come_up_at_their_shares():
    trainee = trainee_for("rps,rounds=1", against="self")
    actor = Actor(trainee.actor_config({"bot": "random"}), seed=0)
    shares = {SELF: 0.5, "bot": 0.2, "old": 0.3}
    opponents = [Opponent(key, share, always(trainee, 0)) for key, share in shares.items()]
    rollout = actor.collect(RolloutRequest(trainee.agent.tensors(), 30_000, opponents))
    matches = len(rollout.results)
    assert {k: len(v) / matches for k, v in rollout.opponents.items()} == pytest.approx(
        shares, abs=0.015
    )
    assert rollout.seats.mean() == pytest.approx(0.5, abs=0.015)
    assert sum(map(len, rollout.trajectories)) == matches + len(rollout.opponents[SELF])


def test_the_critic_sees_the_opponents_view_and_the_policy_does_not():
    trainee = trainee_for("rps", algo="vtrace", seat=0)
    [trajectory], learner = collect(trainee), trainee.learners[0]
    trainee.learn([trajectory], 0)
    steps = trajectory.steps
    np.testing.assert_array_equal(steps["opponent"], np.roll(steps["observations"], 3, axis=1))

    def outputs(columns):
        value = learner.critics[GAME].infer(learner.critic_inputs(columns))[:, 0]
        return learner.network.outputs_for(columns, learner.own_memory(columns)), value

    (policy, value), (same, other) = (
        outputs(steps),
        outputs(steps | {"opponent": 1 - steps["opponent"]}),
    )
    np.testing.assert_array_equal(policy, same)
    assert (value != other).all()
    assert trainee.agent.probabilities(steps["observations"]).shape == (len(trajectory), 3)


def test_a_warm_up_trains_the_critic_alone():
    trainee = trainee_for("rps", algo="vtrace", seat=0, settings={"warm_up": 1000})
    learner, trajectories = trainee.learners[0], collect(trainee)
    networks = (learner.network, learner.critics[GAME].network)
    for expected in ([False, True], [True, True]):
        before = [network.parameters.copy() for network in networks]
        metrics = trainee.learn(trajectories, 0)
        assert [
            (n.parameters != b).any() for n, b in zip(networks, before, strict=True)
        ] == expected
    terms = {"policy_loss.game", "value_loss.game", "upgo_loss", "entropy", "teacher_kl", "rho"}
    assert terms < set(metrics)


def test_a_win_on_the_last_step_of_a_piece_is_learnt_from(tmp_path):
    run = sparring.train(
        Puzzle(length=4), algo="vtrace", sequence=4, rollout=4, learning_rate=0.01, out=tmp_path
    )
    assert run.evaluation.win_rate > 0.95


def test_a_teacher_has_its_own_weights_and_its_own_memory(tmp_path):
    game = Puzzle(length=4, hidden=True)
    teacher = sparring.train(game, network="lstm", memory=8, learning_rate=0.01, out=tmp_path)
    settings = {"network": "lstm", "memory": 5, "teacher_kl": 1.0}
    trainee = trainee_for(game, algo="vtrace", teacher=teacher, settings=settings)
    [trajectory], agent = collect(trainee), sparring.load(teacher)
    memory = None
    for row in range(4):  # The first match.
        expected = np.zeros(16) if memory is None else memory
        np.testing.assert_allclose(trajectory.steps["memory"][row, 10:], expected, atol=1e-5)
        _, memory = agent.predict(trajectory.steps["observations"][row], memory=memory)
    assert trainee.learn([trajectory], 0)["teacher_kl"] > 0.1


def test_a_teacher_holds_the_agent_near(tmp_path):
    game = "rps-w,rounds=1"
    teacher = sparring.train(
        game, algo="clone", teacher="random,actions=0", seat=1, steps=50_000, out=tmp_path / "t"
    )
    for weight, action in ((0, 3), (20, 0)):
        settings = {"teacher": teacher, "teacher_kl": weight, "steps": 150_000}
        run = sparring.train(game, algo="vtrace", out=tmp_path / str(weight), **settings)
        assert sparring.load(run).probabilities(np.zeros(7))[action] > 0.85


def test_each_reward_has_its_own_critic():
    game = Puzzle()
    game.bonuses = ("cue",)
    table = type(game.open(1))
    game.open = lambda slots: type("Paying", (table,), {"bonuses": _paid_for_cue})(game, slots)
    trainee = trainee_for(game, algo="vtrace", settings={"reward_scale": 1, "learning_rate": 0.01})
    for _ in range(60):
        metrics = trainee.learn(collect(trainee, 1024), 0.5)
    values = {
        n: c.infer(np.float32([[1, 0, 1], [0, 1, 1]]))[:, 0]
        for n, c in trainee.learners[0].critics.items()
    }
    np.testing.assert_allclose(values["cue"], [0, 3], atol=0.15)
    np.testing.assert_allclose(values[GAME], [1, 1], atol=0.15)
    assert metrics["bonus.cue"] == pytest.approx(1.5, abs=0.2)
    assert section(trainee.save()[1], "learner.0.critic.cue")


def _paid_for_cue(table, seat, slots):
    return 3.0 * (table.cue * table.time)[slots, None]


def children(parent):
    return [int(pid) for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split()]


@linux_only
def test_a_dead_actor_is_replaced_and_lag_is_measured(tmp_path, caplog):
    before, killed = set(children(os.getpid())), []

    def kill_one(row, done):
        if done > 0.3 and not killed:
            killed.append(min(set(children(os.getpid())) - before))
            os.kill(killed[0], signal.SIGKILL)

    settings = {"workers": 2, "queue": 2, "evaluate_matches": 0, "evaluate_every": 10**9}
    run = sparring.train(
        "rps-w",
        algo="vtrace",
        seat=1,
        steps=100_000,
        out=tmp_path,
        on_progress=kill_one,
        **settings,
    )
    assert "An actor died" in caplog.text
    assert (run.steps, run.evaluation.win_rate) == (100_000, 1)
    assert max(row["lag"] for row in Run(run).metrics("train")) == 2
    assert set(children(os.getpid())) <= before


@linux_only
def test_actors_stop_when_the_learner_is_killed(tmp_path):
    arguments = ("--algo", "vtrace", "--workers", 2, "--steps", "1e9", "--set", "log_every=1")
    with subprocess.Popen(command("train", "rps", *arguments, "--out", tmp_path)) as learner:
        while not Run(tmp_path).metrics():
            assert learner.poll() is None
            time.sleep(0.05)
        actors = children(learner.pid)
        learner.kill()

    def alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while any(map(alive, actors)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(actors) == 2
    assert not any(map(alive, actors))


def test_a_new_actor_is_given_the_weights_that_the_dead_one_had():
    trainee = trainee_for("rps,rounds=1", against="self", settings={"slots": 8})
    paper, rock = always(trainee, 1), [Opponent("rock", 1, always(trainee, 0))]
    with closing(ActorPool([trainee.actor_config({})] * 2, seed=0, workers=2)) as actors:
        actors.start()
        for index, weights in ((0, paper), (1, paper), (0, None)):
            if index:  # It is replaced while nothing is requested of the first config.
                actors.hosts[0].worker.process.kill()
            actors.submit(index, RolloutRequest(weights, 200, rock))
            rollouts = actors.gather()

    assert actors.generations == [1, 0]
    for rollout in rollouts:
        outcomes = rollout.results.outcomes
        assert (outcomes[np.arange(len(outcomes)), rollout.seats] == 1).all()


def test_an_actor_that_dies_whenever_it_saves_is_not_replaced_for_ever(tmp_path, caplog):
    class Fatal(PuzzleTable):
        def save(self):
            os._exit(3)

    class Unsaveable(Puzzle):
        def open(self, slots):
            return Fatal(self, slots)

    with pytest.raises(sparring.Failure, match="died 3 times in a row"):
        sparring.train(Unsaveable(), steps=100, workers=2, evaluate_matches=0, out=tmp_path)
    assert caplog.text.count("An actor died") == 2
