"""Each compiled update against autograd's gradient of its learner's `loss`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import sparring
from sparring.core.game import Space
from sparring.core.trajectory import Trajectory
from sparring.learners import LEARNERS
from sparring.learners.base import Setup
from sparring.learners.fast.optimiser import CompiledOptimiser
from sparring.learners.tensors import Batch, Outputs
from sparring.learners.torch_optimiser import TorchOptimiser
from sparring.networks import Architecture, make_network, sampling
from sparring.networks.fast import repeats

BLOCKS = (("state", (4,)), ("strategy", (3,)))
SPACE = Space("test/1", (7,), (3, 5, 2), BLOCKS, arguments=((1,), (2,), ()))
SIZES, ROWS = np.array(SPACE.actions), 150
SETTINGS = {
    "ppo": {"magnet": 0.7, "entropy": 0.3, "entropy_left": 0.5, "barrier": 0.4},
    "a2c": {"entropy": 0.3},
    "dqn": {"warm_up": 0, "reuse": 1, "reward_scale": 3},
    "vtrace": {"entropy": 0.3, "teacher_kl": 0.7, "bonus_weight": 0.5, "sequence": 4},
    "clone": {},
    "alphazero": {"reuse": 1},
}


def sharp_network(seed):
    """Return a network whose policy is far from uniform."""
    network = make_network(SPACE, Architecture(hidden=(16,)), seed)
    weights = network.weights()
    weights["layers.1.weight"][:-1] *= 100
    network.set_weights(weights)
    return network


def steps_of(network, count, random):
    """Return random masked steps, played by a policy that is a little off the network's."""
    observations = random.normal(size=(count, SPACE.size)).astype(np.float32)
    actions, legal = random.integers(SIZES, size=(count, 3)), random.random((count, 10)) < 0.7
    np.put_along_axis(legal, actions + np.cumsum(SIZES) - SIZES, True, axis=1)
    outputs = network.infer(observations, None)[0]
    logs = sampling.chosen(sampling.softmax(outputs, legal, SIZES)[1], actions, SIZES)
    return {
        "observations": observations,
        "legal": legal,
        "actions": actions,
        "log_probs": (logs + random.normal(0, 0.2, logs.shape)).astype(np.float32),
        "values": outputs[:, SPACE.choices].copy(),
        "memory": np.zeros((count, 0), np.float32),
        "policies": sampling.softmax(outputs[::-1].copy(), legal, SIZES)[0],
        "explored": np.arange(count) % 7 == 0,
    }


def updated(algo, device, **settings):
    """Return a learner after one gradient step, and its metrics."""
    network, random, kind = sharp_network(1), np.random.default_rng(0), LEARNERS[algo]
    steps, tails = steps_of(network, ROWS, random), steps_of(network, 15, random)
    rewards, bonus = random.normal(size=(2, ROWS)).astype(np.float32)
    trajectory = Trajectory(SPACE, steps, rewards, tails, np.full(15, 10), np.arange(15) % 2 == 0)
    settings = {"epochs": 1, "minibatch": ROWS, "max_gradient": 1e6, **SETTINGS[algo], **settings}
    setup = Setup(device=device, bonuses=("more",), teacher=sharp_network(2))
    learner = kind(network, kind.Settings.pick(settings), setup)
    if getattr(learner, "magnet", None):
        learner.magnet.load(sharp_network(3).tensors())
    return learner, learner.learn(trajectory, 0.25, {"more": bonus})


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        *((algo, {}) for algo in LEARNERS),
        ("vtrace", {"critics": False, "clip": 0.1, "epochs": 2, "strategy_kl": 2.0}),
    ],
)
def test_a_compiled_update_has_the_gradient_and_the_metrics_of_the_loss(algo, settings):
    compiled, metrics = updated(algo, "cpu", **settings)
    reference, expected = updated(algo, "cpu:0", **settings)
    assert compiled.compiled and not reference.compiled
    assert metrics == pytest.approx(expected, rel=1e-3, abs=1e-5)
    gradient = compiled.network.named(compiled.optimiser.gradient)
    for name, parameter in reference.module.named_parameters():
        assert parameter.grad.abs().max() > 1e-3
        np.testing.assert_allclose(gradient[name], parameter.grad, atol=1e-5, rtol=1e-3)


def test_ppo_clips_only_the_ratios_outside_its_range():
    assert 0.05 < updated("ppo", "cpu")[1]["clipped"] < 0.5
    assert updated("ppo", "cpu", clip=10)[1]["clipped"] == 0


def test_vtrace_without_critics_has_ppos_value_targets():
    settings = {"lam": 0.9, "reward_scale": 1, "sequence": 10}
    ours = updated("vtrace", "cpu", critics=False, **settings)[1]
    assert ours["value_loss.game"] == pytest.approx(
        updated("ppo", "cpu", **settings)[1]["value_loss"]
    )


def test_vtraces_clip_stops_only_the_ratios_that_have_gone_their_advantages_way():
    kind, ratios = LEARNERS["vtrace"], np.tile([0.7, 0.9, 1.1, 1.3], 2)[:, None]
    settings = kind.Settings.pick({"critics": False, "clip": 0.2, "upgo": 0})
    batch = {"rewards.game": np.repeat([1.0, -1.0], 4), "used": np.ones((8, 1), bool)}
    batch |= {"values.game": np.zeros(8), "discounts.game": np.zeros(8), "log_probs": 0 * ratios}
    weights, _ = kind(sharp_network(1), settings, Setup())._advantages(np.log(ratios), batch)
    np.testing.assert_allclose(weights[:, 0], [0.7, 0.9, 1, 0, 0, -0.9, -1, -1])


@pytest.mark.parametrize(
    ("given", "done", "held"), [(1, 0, True), (1, 0.9, True), (1, 1, False), (0, 0, False)]
)
def test_strategy_kl_acts_only_while_a_build_order_lasts(given, done, held):
    kind, random, gradients = LEARNERS["vtrace"], np.random.default_rng(0), []
    steps, tails = (steps_of(sharp_network(1), count, random) for count in (10, 1))
    steps["observations"][:, 4:6] = given, done
    trajectory = Trajectory(
        SPACE, steps, np.zeros(10, "f4"), tails, np.array([10]), np.ones(1, "?")
    )
    for weight in (0, 1):
        settings = kind.Settings.pick({"strategy_kl": weight, "max_gradient": 1e6})
        learner = kind(sharp_network(1), settings, Setup(teacher=sharp_network(2)))
        learner.learn(trajectory, 0)
        gradients.append(learner.optimiser.gradient)
    assert np.array_equal(*gradients) != held


def test_a_discount_by_the_clock_does_not_care_how_often_the_agent_decides():
    kind, network, random = LEARNERS["ppo"], sharp_network(1), np.random.default_rng(0)
    settings = kind.Settings.pick({"discount": 0.9, "discount_per": "ticks", "reward_scale": 1})
    learner = kind(network, settings, Setup(facts=("score", "ticks")))
    # Two matches are lost by a decision at tick 9: the second of one, and the fourth of the other.
    ticks = np.array([0, 9, 0, 0, 4, 9])
    steps = steps_of(network, 6, random) | {"facts": np.column_stack([np.ones(6), ticks])}
    tails = steps_of(network, 2, random) | {"facts": np.array([[1, 10], [1, 10]])}
    rewards, lengths = -(ticks == 9).astype(np.float32), np.array([2, 4])
    trajectory = Trajectory(SPACE, steps, rewards, tails, lengths, np.ones(2, bool))
    found = learner.advantages(trajectory, 1.0, np.zeros(6, np.float32))
    np.testing.assert_allclose(found, -(0.9 ** (9 - ticks)), 1e-6)
    with pytest.raises(sparring.InputError, match="Did you mean tick"):
        kind(network, settings, Setup(facts=("tick",)))


def test_outputs_give_the_policy_over_legal_choices_and_used_parts():
    space = Space("test/1", (1,), (2, 3), arguments=((1,), ()))
    columns = {
        "legal": np.array([[1, 1, 1, 0, 1]] * 2, bool),
        "actions": np.array([[0, 2], [1, 2]]),
    }
    batch = Batch(columns | {"used": space.used(columns["actions"])}, "cpu")
    outputs = Outputs(torch.tensor([[1.0, 3, 1, 50, 1, 7]] * 2).log(), batch, space)
    np.testing.assert_allclose(outputs.policy[0], [1 / 4, 3 / 4, 1 / 2, 0, 1 / 2], rtol=1e-6)
    np.testing.assert_allclose(outputs.log_prob.exp(), [1 / 8, 3 / 4], rtol=1e-6)
    np.testing.assert_allclose(outputs.entropy[0] - outputs.entropy[1], np.log(2), rtol=1e-6)
    np.testing.assert_allclose(outputs.kl(outputs.log_policy), 0)


@pytest.mark.parametrize("hidden", [(), (5,), (64, 64), (40, 70, 33), (200, 170)])
@pytest.mark.parametrize(
    ("rows", "distinct", "space"),
    [(1, 1, SPACE), (67, 67, SPACE), (200, 200, SPACE), (203, 70, Space("few/1", (7,), (2,)))],
)
def test_the_compiled_network_learns_as_torch_does(hidden, rows, distinct, space):
    random, architecture = np.random.default_rng(0), Architecture(hidden=hidden)
    ours, theirs = (make_network(space, architecture, 1) for _ in range(2))
    compiled, reference = CompiledOptimiser(ours), TorchOptimiser(theirs, "cpu")
    width = space.choices + 1

    def gradient(outputs, batch):
        return np.pad(batch["weights"], ((0, 0), (0, outputs.shape[1] - width))), {}

    def loss(outputs, batch):
        return (torch.column_stack([outputs.logits, outputs.values]) * batch.weights).sum(), {}

    for _ in range(3):
        inputs = random.normal(size=(distinct, space.size)).astype(np.float32)
        inputs = inputs[np.arange(rows) * distinct // rows]
        batch = {"observations": inputs, "weights": random.normal(size=(rows, width)).astype("f4")}
        np.testing.assert_allclose(
            compiled.infer(inputs)[:, :width], reference.infer(inputs), 0, 1e-4
        )
        metrics = compiled.step(gradient, batch, 1e-3, 2.0)
        assert metrics == pytest.approx(reference.step(loss, batch, 1e-3, 2.0), rel=1e-4)
        clipped = ours.named(compiled.gradient * min(1, 2 / metrics["gradient_norm"]))
        for name, parameter in reference.module.named_parameters():
            np.testing.assert_allclose(clipped[name], parameter.grad, atol=1e-5)
        reference.publish()
        for name, values in theirs.weights().items():
            np.testing.assert_allclose(ours.weights()[name], values, atol=1e-4)
        ours.set_weights(theirs.weights())  # Or rounding could put a unit across its kink.


def test_either_optimiser_goes_on_from_the_state_of_the_other():
    compiled, reference = (updated("ppo", device)[0].optimiser for device in ("cpu", "cpu:0"))
    saved, fresh = compiled.save(), CompiledOptimiser(compiled.network)
    reference.restore(saved)
    fresh.restore(reference.save())
    np.testing.assert_equal(fresh.save(), saved)


@pytest.mark.parametrize("against", ["random", "self"])  # Self-play has a magnet.
def test_ppos_compiled_epochs_take_the_steps_that_autograd_does(against, tmp_path):
    def weights(device, out):
        sizes = {"steps": 1000, "slots": 33, "minibatch": 200, "evaluate_matches": 0}
        run = sparring.train("rps", against=against, device=device, out=tmp_path / out, **sizes)
        return sparring.load(run).tensors()[0]

    compiled = weights("cpu", "compiled")
    for name, values in weights("cpu:0", "torch").items():
        np.testing.assert_allclose(compiled[name], values, atol=1e-4)


def test_a_row_gets_the_same_output_in_any_batch():
    network = make_network(SPACE, Architecture(), 0)
    inputs = np.random.default_rng(0).normal(size=(77, SPACE.size)).astype(np.float32)
    together = network.infer(inputs, None)[0]
    alone = np.concatenate([network.infer(row[None], None)[0] for row in inputs])
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("name", ["mlp", "lstm", "py:training.own_networks:Forgetful"])
def test_a_network_gives_each_thread_its_own_answer(name):
    network = make_network(SPACE, Architecture(network=name, hidden=(128, 128)), 0)
    inputs = np.random.default_rng(0).normal(size=(40, 2000, SPACE.size)).astype(np.float32)
    inputs = inputs if name == "mlp" else inputs[:, :50]
    memory = np.zeros((inputs.shape[1], network.memory_size), np.float32)
    expected = [network.infer(batch, memory)[0] for batch in inputs]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda batch: network.infer(batch, memory)[0], inputs))
    np.testing.assert_array_equal(found, expected)


def test_equal_rows_are_found_and_no_others():
    random = np.random.default_rng(0)
    inputs = np.float32(random.random((3000, 9)) < 0.1)
    rows, places = repeats.distinct(inputs)
    assert len(rows) == len(np.unique(inputs, axis=0)) < 300
    np.testing.assert_array_equal(rows[places], inputs)
    assert not len(repeats.distinct(random.random((3000, 9), np.float32))[1])
